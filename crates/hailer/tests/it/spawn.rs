//! `spawn` and `stop`, with a puppet for a client.

use hailer_testkit::{Iterm, Sealed, until};

use crate::codex_scene::wait_until;
use crate::scene::{mail, send};
use crate::spawn_scene::{AWKWARD, hears, lead, panes, puppets, quoted};
use crate::terminal::refused;

#[test]
fn a_prompt_and_a_folder_arrive_byte_for_byte_and_the_spawner_hears_of_a_dialog_and_a_death() {
    let world = crate::world();
    let config = "mail.deadline = '1s'\nevents.round = '200ms'";
    let Some((_tmux, puppets)) = puppets(&world, config) else { return };
    let folder = world.folder(world.project().join(AWKWARD));
    let spawn = lead(&world, &["spawn", "a.b", "--dir", AWKWARD, "--prompt", AWKWARD, "--tmux"]);
    let spawned = spawn.env("SECRET", "made up").json();
    let (agent, task) = (puppets.run(0), spawned["task"].as_str().unwrap());
    let prompt =
        serde_json::json!({"session_id": agent.session_id(), "prompt": agent.arguments[1]});
    let hook = puppets.hailer(&agent, &["hook", "UserPromptSubmit"]).stdin(prompt.to_string());
    let given = hook.ok().json()["hookSpecificOutput"]["additionalContext"].take();
    assert!(given.as_str().unwrap().contains(&quoted(AWKWARD)), "{given}");
    assert_eq!((&agent.cwd, agent.secret.as_str()), (&folder, "made up"));
    assert!(spawned["attach"].as_str().unwrap().ends_with("attach -t agent-a_b"));
    assert!(!folder.join("pwned").exists());
    world.program("grep").args(["-rlI", "made up"]).arg(world.hailer_home()).run().exits(1);

    puppets.hailer(&agent, &["ack", task]).ok();
    agent.set_status("waiting");
    assert!(hears(&world, "lead", task).contains("is waiting"));
    agent.kill();
    hears(&world, "lead", "so hailer resumed it");
}

#[test]
fn bad_input_is_refused_before_anything_is_made() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "") else { return };
    world.hailer(["spawn", "api"]).ok();
    for (args, cause) in [
        (&["api"][..], "is held by a session"),
        (&["human"], "reserved"),
        (&["web", "--dir", "nowhere"], "is no folder"),
        (&["web", "--client", "codex"], "no program 'codex'"),
        (&["web", "--client", "vim"], "is not known"),
        (&["web", "--cmd", "absent --x"], "no program 'absent'"),
        (&["web", "--cmd", "claude 'open"], "is no command"),
        (&["web", "--prompt", " "], "empty"),
        (&["web", "--worktree"], "no commit"),
        (&["web", "--tab"], "cannot be proven"),
        (&["web", "--tmux", "--pane"], "cannot be proven"),
    ] {
        refused(world.hailer(["spawn"]).args(args), cause);
    }
    refused(world.hailer(["spawn", "web"]).env("CLAUDE_CONFIG_DIR", world.folder("bare")), "hooks");
    refused(world.hailer(["spawn", "web"]).env("SANDBOX_RUNTIME", "1"), "sandbox");
    assert_eq!((puppets.count(), panes(&tmux)), (1, 1));
    refused(world.hailer(["status", "web"]), "no agent is named");
}

#[test]
fn a_client_that_does_not_start_shows_its_screen_and_leaves_nothing() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "") else { return };
    puppets.set("crash");
    let failed = lead(&world, &["spawn", "api", "--prompt", "work"]).run().exits(1);
    assert!(
        failed.stderr.contains("code 7") && failed.stderr.contains("| no such model"),
        "{failed}"
    );
    puppets.unset("crash");
    puppets.set("hang");
    crate::spawn_scene::configure(&world, "spawn.timeout = '6s'");
    let stuck = lead(&world, &["spawn", "api", "--prompt", "work"]).run().exits(3);
    assert!(stuck.stderr.contains("| Please log in"), "{stuck}");
    until("both panes to end", || panes(&tmux) == 0);
    assert!(!puppets.run(1).is_alive());
    assert_eq!(world.hailer(["tasks"]).json()["tasks"], serde_json::json!([]));
    refused(world.hailer(["status", "api"]), "no agent is named");
}

#[test]
fn an_agent_passes_on_its_own_flags_and_no_wider_ones_to_panes_beside_it() {
    let world = crate::world();
    let config = "spawn.depth = 2\nflags.claude = ['--dangerously-skip-permissions', '--verbose']";
    let Some((tmux, puppets)) = puppets(&world, config) else { return };
    let (pane, settings) = (tmux.shell(), world.write("project/own.json", "{}"));
    pane.type_line(
        "SECRET=own HAILER_NAME=boss claude -n x --settings own.json --model opus 'go on'",
    );
    wait_until(&world, "boss", "idle");
    let boss = puppets.run(0);
    let spawned = puppets.hailer(&boss, &["spawn", "api", "--tmux", "--pane"]).ok();
    assert!(spawned.stderr.contains("did not get --dangerously-skip-permissions"), "{spawned}");
    let api = puppets.run(1);
    assert_eq!(api.flags(), format!("--verbose --settings {} --model opus --", settings.display()));
    assert_eq!(api.secret, "own");
    puppets.hailer(&api, &["spawn", "web", "--tab", "--model", "haiku"]).ok();
    assert!(puppets.run(2).flags().ends_with("own.json --model haiku --"));
    assert_eq!(tmux.command(["list-panes", "-a", "-F", "#S:#I.#P"]), "0:0.0\n0:0.1\n0:1.0\n");

    refused(puppets.hailer(&puppets.run(2), &["spawn", "deep"]), "chain of 2");
    let wide = ["spawn", "wide", "--cmd", "claude --permission-mode bypassPermissions"];
    refused(puppets.hailer(&boss, &wide), "more than boss was given");
    assert!(puppets.hailer(&boss, &["subscribe", "api"]).json()["approval"].is_null());
    assert!(puppets.hailer(&boss, &["subscribe", "web"]).json()["approval"].is_string());
    refused(puppets.hailer(&boss, &["watch", "web", "--respawn"]), "did not spawn web");
}

#[test]
fn a_command_of_the_users_own_is_run_again_and_a_stranger_has_its_kickoff_typed() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "typing.enter_pause = '200ms'") else { return };
    world.hailer(["spawn", "api", "--cmd", "SECRET=$SHELL claude --model 'a b'"]).ok();
    world.hailer(["respawn", "api"]).ok();
    for run in [puppets.run(0), puppets.run(1)] {
        assert_eq!((run.secret.as_str(), run.flags().as_str()), ("/bin/bash", "--model a b --"));
    }
    let script = "echo up; read -r line; echo \"$line\" >typed; hailer read >mail; read -r line";
    world.write("project/other", script);
    lead(&world, &["spawn", "other", "--cmd", "sh other", "--prompt", "count the files"]).ok();
    let file = |name| std::fs::read_to_string(world.project().join(name)).unwrap_or_default();
    until("it to read its task", || file("mail").contains("count the files"));
    assert!(file("typed").ends_with("run: hailer read\n"));
    refused(world.hailer(["spawn", "other"]), "still runs");
    world.hailer(["stop", "other"]).ok();
    until("its pane to end", || panes(&tmux) == 1);
}

#[test]
fn iterm_opens_a_window_or_refuses_loudly() {
    let world = crate::world();
    let Some((_tmux, _puppets)) = puppets(&world, "") else { return };
    let iterm = Iterm::start(&world).unwrap();
    let spawn =
        |name| world.hailer(["spawn", name, "--prompt", AWKWARD]).env("ITERM_SESSION_ID", "w0");
    spawn("api").ok();
    let calls = iterm.calls();
    assert!(
        calls[0].starts_with("window ") && calls[0].ends_with("/project+api.ticket"),
        "{calls:?}"
    );
    iterm.deny();
    refused(spawn("web"), "Automation");
    assert!(!world.hailer_home().join("launches/project+web.ticket").exists());
}

fn git(world: &Sealed, folder: &std::path::Path, line: &str) -> String {
    let git = format!("git -c user.name=t -c user.email=t@example.test {line}");
    world.shell(&git).cwd(folder).ok().stdout
}

#[test]
fn a_clean_up_keeps_unsaved_work_and_unread_mail() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "") else { return };
    let project = world.project();
    world.write("project/src/a", "a");
    for line in ["init -q", "add .", "commit -qm first"] {
        git(&world, &project, line);
    }
    refused(world.hailer(["spawn", "api", "--worktree", "a..b"]), "cannot name a branch");
    world.hailer(["spawn", "api", "--dir", "src", "--worktree"]).ok();
    let (api, tree) = (puppets.run(0), world.root().join("project.worktrees/api"));
    assert_eq!(api.cwd, tree.join("src"));
    assert_eq!(git(&world, &tree, "branch --show-current"), "agent/api\n");

    api.set_status("busy");
    refused(world.hailer(["stop", "api"]), "is busy");
    let letter = send(lead(&world, &["send", "--to", "api", "one more thing", "--deadline", "1s"]));
    world.write(tree.join("new"), "work");
    let stop = || world.hailer(["stop", "api", "--clean", "--force-busy"]).json();
    let stopped = stop();
    assert_eq!((&stopped["pid"], &stopped["unread"]), (&api.pid.into(), &1.into()));
    assert_eq!(stopped["worktree_kept"], "it holds 1 uncommitted change");
    assert!(!api.is_alive());
    until("its pane to end", || panes(&tmux) == 0);
    git(&world, &tree, "add .");
    git(&world, &tree, "commit -qm second");
    assert_eq!(stop()["worktree_kept"], "it holds 1 unmerged commit");
    git(&world, &project, "merge -q agent/api");
    let teammate =
        crate::teammates::stand_by(&world, "w", "cat", &["--dir", tree.to_str().unwrap()]);
    assert_eq!(stop()["worktree_kept"], "w is at work in it");
    world.hailer(["stop", "w"]).ok();
    teammate.wait();
    assert!(stop()["worktree_kept"].is_null() && !tree.exists());
    assert_eq!(git(&world, &project, "branch --list 'agent/*'"), "");

    hears(&world, "lead", &letter);
    assert_eq!(mail(&world, "api"), ["one more thing"]);
}

#[test]
fn a_stop_spares_the_launch_whose_session_took_another_name_and_clears_a_deleted_worktree() {
    let world = crate::world();
    let Some((_tmux, puppets)) = puppets(&world, "") else { return };
    for line in ["init -q", "commit --allow-empty -qm first"] {
        git(&world, &world.project(), line);
    }
    world.hailer(["spawn", "api", "--worktree"]).ok();
    let web = puppets.run(0);
    crate::scene::script_name(&world, "web");
    puppets.hailer(&web, &["register", "web"]).ok();
    hailer_testkit::StandIn::named(&world, "api").exit();
    assert!(world.hailer(["stop", "api"]).json()["pid"].is_null() && web.is_alive());

    world.hailer(["stop", "web"]).ok();
    std::fs::remove_dir_all(world.root().join("project.worktrees/api")).unwrap();
    world.hailer(["stop", "api", "--clean"]).ok();
    world.hailer(["spawn", "api", "--worktree"]).ok();
}

#[test]
fn the_spawner_is_told_at_once_of_an_agent_that_dies_before_it_has_its_task() {
    let world = crate::world();
    let config = "mail.deadline = '1h'\nwake.confirm = '30min'";
    let Some((_tmux, puppets)) = puppets(&world, config) else { return };
    let spawned = lead(&world, &["spawn", "api", "--prompt", "port it", "--tmux"]).json();
    puppets.run(0).kill();
    let notice = hears(&world, "lead", spawned["task"].as_str().unwrap());
    assert!(notice.starts_with("Unheard: api") && notice.contains("dead"), "{notice}");
}
