//! Agents that share a checkout. The real clients' hooks are proven in [`crate::conformance`].

use std::path::{Path, PathBuf};

use hailer_testkit::{Sealed, StandIn, until};
use serde_json::{Value, json};

use crate::scene::{NO_DAEMON, agents, mail, masks, receipt};
use crate::web_client::Served;

pub fn git(world: &Sealed, folder: &Path, line: &str) -> String {
    world
        .shell(&format!("git -c user.name=t -c user.email=t@localhost {line}"))
        .cwd(folder)
        .ok()
        .stdout
}

/// A repository whose one commit has these files, each with the text `old`.
pub fn repository(world: &Sealed, folder: PathBuf, files: &[&str]) -> PathBuf {
    for file in files {
        world.write(folder.join(file), "old");
    }
    world.write(folder.join(".gitignore"), "*.log\n");
    for line in ["init -q -b main", "add .", "commit -qm first"] {
        git(world, &folder, line);
    }
    folder
}

/// The command in a notice that brings files back.
pub fn way_back(notice: &str) -> &str {
    notice[notice.find("git -C ").unwrap()..].lines().next().unwrap()
}

fn team() -> (Sealed, [StandIn; 2]) {
    let world = crate::world();
    world.config(NO_DAEMON);
    repository(&world, world.project(), &["a", "b", "src/c", "docs/d"]);
    let team = agents(&world, ["api", "web"]);
    mail(&world, "api");
    (world, team)
}

fn before(agent: &StandIn, tool: &str, input: Value) -> Option<String> {
    let answer = agent.hook("PreToolUse", json!({"tool_name": tool, "tool_input": input})).answer;
    let own = &answer["hookSpecificOutput"];
    (own["permissionDecision"] == "deny")
        .then(|| own["permissionDecisionReason"].as_str().unwrap().into())
}

pub fn edit(world: &Sealed, agent: &StandIn, file: impl AsRef<Path>, text: &str) {
    let path = world.project().join(file);
    assert_eq!(before(agent, "Write", json!({"file_path": path, "content": text})), None);
    world.write(path, text);
}

fn refusal(agent: &StandIn, command: &str) -> Option<String> {
    before(agent, "Bash", json!({ "command": command }))
}

pub fn edited(world: &Sealed, name: &str) -> Value {
    world.hailer(["status", name]).json()["edited_files"].take()
}

fn read(world: &Sealed, file: &str) -> String {
    std::fs::read_to_string(world.project().join(file)).unwrap_or("(gone)".into())
}

#[test]
fn edits_are_shown_until_they_are_committed_or_undone() {
    let (world, [api, _web]) = team();
    for file in ["a", "src/../b", "new/e", "x.log"] {
        edit(&world, &api, file, "changed");
    }
    before(&api, "Edit", json!({"file_path": "src/c"}));
    assert_eq!(edited(&world, "api"), json!(["a", "b", "new/e"]));
    assert!(world.hailer(["status", "api"]).ok().stdout.contains("a, b, new/e (not committed)"));
    let page = Served::start(world.hailer(["web", "0"]));
    assert!(page.get("/agents/project/api").body.contains("a, b, new/e"));
    if let Some(tmux) = world.tmux() {
        tmux.open(world.hailer(["top"])).wait_for("a, b, new/e (not committed)");
    }

    git(&world, &world.project(), "commit -qm a a");
    world.write(world.project().join("b"), "old");
    // The edit that waited at a dialog is made only now.
    world.write(world.project().join("src/c"), "at last");
    assert_eq!(edited(&world, "api"), json!(["new/e", "src/c"]));
}

#[test]
fn both_editors_of_a_file_are_told_once_and_nobody_is_woken() {
    let (world, [api, web]) = team();
    edit(&world, &api, "a", "api's");
    edit(&world, &api, "b", "api's");
    git(&world, &world.project(), "commit -qm b b");
    for (file, text) in [("b", "web's"), ("a", "both"), ("a", "both, and more")] {
        edit(&world, &web, file, text);
    }
    let log = world.hailer(["log", "-n", "2"]).json();
    for notice in log["messages"].as_array().unwrap() {
        assert_eq!(receipt(&world, notice["id"].as_str().unwrap())["deadline"], Value::Null);
    }
    insta::assert_debug_snapshot!((mail(&world, "web"), mail(&world, "api")), @r#"
    (
        [
            "api has uncommitted edits in a, which you are editing too. Keep its changes. To ask: hailer send --to api \"…\"",
        ],
        [
            "web is editing a, where you have uncommitted edits. Read it again before you change it.",
        ],
    )
    "#);
}

#[test]
fn a_discarding_command_is_refused_once_and_then_runs_after_a_copy() {
    let (world, [api, web]) = team();
    let project = world.project();
    edit(&world, &api, "a", "api's");
    edit(&world, &api, "new folder/it's [1].txt", "api's too");
    edit(&world, &api, "big", &"x".repeat(11 << 20));
    edit(&world, &web, "b", "web's");
    world.write(project.join("secret.log"), "ignored");
    git(&world, &project, "add b");
    let state = || {
        ["ls-files -s", "stash list", "for-each-ref refs/heads"].map(|it| git(&world, &project, it))
    };
    let (command, earlier) = ("git reset --hard && git clean -fdq", state());

    let _masks = masks();
    insta::assert_snapshot!(refusal(&web, command).unwrap(), @r#"
    [hailer] Not run: it would take away other agents' uncommitted edits: api's in a, big, new folder/it's [1].txt.
    Name only your own files: git restore --staged --worktree -- [root]/project/b
    Or ask first: hailer send --to api "…"
    If it must be, run the same command again: hailer then saves their edits and tells them.
    "#);
    assert!(mail(&world, "api").is_empty());
    assert_eq!(refusal(&web, command), None);
    assert_eq!(state(), earlier);
    world.shell(command).ok();
    assert_eq!(read(&world, "a"), "old");

    let notice = mail(&world, "api").remove(0);
    let saved = git(&world, &project, "for-each-ref '--format=%(refname)' refs/hailer");
    insta::assert_snapshot!(notice.replace(saved.trim(), "[ref]"), @r#"
    web is running `git reset --hard && git clean -fdq`, which takes away your uncommitted edits in a, big, new folder/it's [1].txt.
    hailer saved them first. Once they are gone, this brings them back:
    git -C [root]/project --literal-pathspecs restore --source [ref] -- a "new folder/it's [1].txt"
    Where .git cannot be written: git show [ref]:FILE > FILE
    Too large to save: big
    "#);
    assert!(!git(&world, &project, &format!("ls-tree -r {saved}")).contains("secret"));
    world.shell(way_back(&notice)).cwd(world.home()).ok();
    assert_eq!(
        ["a", "new folder/it's [1].txt", "b"].map(|it| read(&world, it)),
        ["api's", "api's too", "old"]
    );
    assert!(refusal(&web, command).is_some(), "each time is refused once");
}

#[test]
fn only_commands_that_reach_anothers_edits_are_refused() {
    let (world, [api, web]) = team();
    git(&world, &world.project(), "branch src");
    edit(&world, &api, "src/c", "api's");
    edit(&world, &api, "fresh/e", "api's");
    edit(&world, &web, "a", "web's");
    let elsewhere = repository(&world, world.folder("other"), &["a"]);
    for command in [
        "git checkout a",
        "git checkout src",
        "git stash push -- a docs",
        "cd docs && git checkout .",
        "git clean -f",
        "git restore --staged .",
        "echo 'git reset --hard'",
        &format!("git -C {} reset --hard", elsewhere.display()),
    ] {
        assert_eq!(refusal(&web, command), None, "{command}");
    }
    for (command, file) in [
        ("git checkout .", "src/c"),
        ("git checkout -- src", "src/c"),
        ("cd docs && git stash", "src/c"),
        ("sh -c 'git -C src restore \"*\"'", "src/c"),
        ("git switch -f src", "src/c"),
        ("git clean -fd", "fresh/e"),
    ] {
        assert!(
            refusal(&web, command).is_some_and(|it| it.contains(&format!("api's in {file}."))),
            "{command}"
        );
    }
    assert!(refusal(&StandIn::start(&world), "git stash").is_some(), "a session with no name");
}

#[test]
fn a_hook_that_is_set_up_twice_does_not_take_one_call_for_two() {
    let (world, [api, web]) = team();
    edit(&world, &api, "a", "api's");
    let is_refused = |id: &str| {
        let call =
            json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": "git stash"}});
        !web.hook("PreToolUse", call).answer.is_null()
    };
    assert_eq!(["one", "one", "two", "two"].map(is_refused), [true, true, false, false]);
    assert_eq!(mail(&world, "api").len(), 1);
}

#[test]
fn an_agent_that_is_alone_is_never_refused_and_git_is_not_run_for_it() {
    let (world, [api, web]) = team();
    let (real, ran) = (world.shell("command -v git").ok().stdout, world.root().join("ran"));
    let script = world
        .write("spy", format!("#!/bin/sh\ntouch {}\nexec {} \"$@\"", ran.display(), real.trim()));
    world.program("chmod").arg("+x").arg(&script).ok();
    world.link_program("git", script);
    edit(&world, &api, "a", "api's");
    assert_eq!(refusal(&api, "git reset --hard"), None);
    edit(&world, &web, "b", "web's");
    assert_eq!(refusal(&web, "git status && make"), None);
    assert!(!ran.exists());

    // What an agent has left behind is still saved.
    api.kill();
    assert_eq!(refusal(&web, "git reset --hard"), None);
    assert!(ran.exists() && mail(&world, "web").is_empty());
    assert!(mail(&world, "api").iter().any(|it| it.contains("brings them back")));
}

#[test]
fn a_new_conversation_keeps_its_agents_edits() {
    let (world, [api, web]) = team();
    edit(&world, &api, "a", "api's");
    api.clear();
    assert_eq!(refusal(&api, "git checkout ."), None);
    assert!(refusal(&web, "git checkout .").is_some());
}

#[test]
fn the_call_goes_ahead_after_a_fault_or_with_the_guard_off() {
    let (world, [api, web]) = team();
    edit(&world, &api, "a", "api's");
    world.config("checkouts.guard = false\ndaemon.autostart = false");
    assert_eq!((refusal(&web, "git checkout ."), edited(&world, "api")), (None, json!([])));
    world.config(NO_DAEMON);
    for input in [json!(null), json!({"command": 3}), json!({"file_path": "/no/such\0file"})] {
        assert_eq!(
            (before(&web, "Bash", input.clone()), before(&web, "Edit", input)),
            (None, None)
        );
    }
    world.write(world.project().join(".git/index"), "broken");
    assert_eq!(refusal(&web, "git checkout ."), None);
    assert!(world.logs().contains("git failed"));
}

#[test]
fn old_copies_expire() {
    let (world, [api, web]) = team();
    let (project, name) = (world.project(), "refs/hailer/saved/20200101-000000-0000000");
    let old =
        world.shell("git -c user.name=t -c user.email=t@localhost commit-tree -m old HEAD^{tree}");
    let old = old.env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z").ok().stdout;
    git(&world, &project, &format!("update-ref {name} {old}"));
    edit(&world, &api, "a", "api's");
    until("the command to run", || refusal(&web, "git stash").is_none());
    let kept = git(&world, &project, "for-each-ref refs/hailer");
    assert!(kept.lines().count() == 1 && !kept.contains(name), "{kept}");
}
