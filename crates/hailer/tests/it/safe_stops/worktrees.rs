//! `stop --clean`, and the undoing of a spawn that failed, delete only what can be made again.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use hailer_testkit::{Claude, Edition, Model, OpenCode, Puppets, Sealed, Tmux, until};
use serde_json::{Value, json};

use crate::codex_scene::set_up_codex;
use crate::mcp_client::Client;
use crate::night::sh;
use crate::spawn_scene::{hears, puppets, slowly, stage};

/// A repository with two commits, and the place of api's worktree.
fn repository(world: &Sealed) -> Option<(Tmux, Puppets<'_>, PathBuf)> {
    let (tmux, puppets) = puppets(world, "")?;
    world.write("project/.gitignore", ".env\n*.sqlite\nlink\nnode_modules\ntarget\nvendor\n");
    let script = "mkdir src; echo a >src/a; echo {} >package.json; git init -q; git add .; \
                  git commit -qm first; git commit -q --allow-empty -m second";
    sh(world, &world.project(), script);
    Some((tmux, puppets, world.root().join("project.worktrees/api")))
}

fn clean(world: &Sealed) -> Value {
    world.hailer(["stop", "api", "--clean"]).json()
}

#[test]
fn ignored_files_are_set_aside_and_caches_are_deleted() {
    let world = crate::world();
    let Some((_tmux, _puppets, tree)) = repository(&world) else { return };
    world.hailer(["spawn", "api", "--worktree"]).ok();
    let outside = world.write("outside/precious", "mine");
    let script = "echo KEY=1 >.env; echo rows >src/dev.sqlite; ln -s ../../outside link; \
        mkdir target node_modules empty; touch target/big node_modules/.package-lock.json; \
        ln -s ../../../outside target/out; \
        echo 'Signature: 8a477f597d28d172789f06886806bc55' >target/CACHEDIR.TAG; \
        mkdir src/target; echo notes >src/target/untagged; \
        git init -q vendor/lib; echo edit >vendor/lib/new; git init -q src";
    sh(&world, &tree, script);

    let stopped = clean(&world);
    assert!(!tree.exists() && outside.exists(), "{stopped}");
    assert_eq!(stopped["deleted_caches"], json!(["node_modules", "target"]));
    assert_eq!(
        stopped["set_aside"],
        json!([".env", "link", "src/.git", "src/dev.sqlite", "src/target", "vendor"])
    );
    let aside = Path::new(stopped["set_aside_in"].as_str().unwrap());
    assert!(!aside.starts_with(world.hailer_home()));
    let texts = [".env", "src/dev.sqlite", "vendor/lib/new", "link/precious"];
    let texts = texts.map(|file| read_to_string(aside.join(file)).unwrap());
    assert_eq!(texts, ["KEY=1\n", "rows\n", "edit\n", "mine"]);

    world.hailer(["spawn", "api", "--worktree"]).ok();
    world.write(tree.join(".env"), "KEY=2");
    let said =
        Client::named(&world, "boss").call("stop_agent", json!({"name": "api", "clean": true}));
    let second = said.split_once("(.env) to ").unwrap().1.trim_end().trim_end_matches('.');
    assert_eq!(read_to_string(Path::new(second).join(".env")).unwrap(), "KEY=2");
    assert_eq!(read_to_string(aside.join(".env")).unwrap(), "KEY=1\n");
}

#[test]
fn work_that_git_status_does_not_show_keeps_the_worktree() {
    let world = crate::world();
    let Some((_tmux, _puppets, tree)) = repository(&world) else { return };
    let script = "git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib; \
                  git submodule -q add ../lib lib; git commit -qm lib";
    sh(&world, &world.project(), script);
    world.hailer(["spawn", "api", "--worktree"]).ok();
    let hide = |mark: &str| format!("git update-index --{mark} src/a; echo edit >src/a");
    let show = |mark: &str| format!("git update-index --no-{mark} src/a; git checkout -q src/a");
    let cases: [(&str, &str, &str); 8] = [
        (
            "git worktree add -q --detach vendor/other; echo edit >vendor/other/src/a",
            "another worktree, 'vendor/other'",
            "git worktree remove --force vendor/other",
        ),
        (&hide("assume-unchanged"), "1 uncommitted change", &show("assume-unchanged")),
        (&hide("skip-worktree"), "1 uncommitted change", &show("skip-worktree")),
        ("git config status.showUntrackedFiles no; touch new", "1 uncommitted change", "rm new"),
        ("git rebase -q --exec false HEAD~ || true", "a rebase", "git rebase --abort"),
        (
            "git checkout -q --detach; git commit -q --allow-empty -m lost; git checkout -q -",
            "1 commit on no branch",
            "git branch found HEAD@{1}",
        ),
        ("git worktree lock .", "it is locked", "git worktree unlock ."),
        (
            "git submodule -q update --init; cd lib; git checkout -qb own; \
             git commit -q --allow-empty -m own; git checkout -q HEAD~",
            "1 unpushed commit in the submodule lib",
            "git -C lib push -q origin own; git -C lib config status.showUntrackedFiles no; \
             echo unseen >lib/unseen",
        ),
    ];
    for (make, why, undo) in cases {
        sh(&world, &tree, make);
        let stopped = clean(&world);
        assert!(stopped["worktree_kept"].to_string().contains(why), "{make}: {stopped}");
        sh(&world, &tree, undo);
    }
    assert!(clean(&world)["worktree_kept"].to_string().contains("1 uncommitted change"));
    sh(&world, &tree, "rm lib/unseen; git update-index --skip-worktree src/a; rm src/a");
    let stopped = clean(&world);
    assert!(!tree.exists() && stopped["set_aside_in"].is_null(), "{stopped}");
}

#[test]
fn a_worktree_is_kept_while_any_process_works_in_it() {
    let world = crate::world();
    let Some((tmux, puppets, tree)) = repository(&world) else { return };
    world.hailer(["spawn", "api", "--worktree"]).ok();
    let pane = tmux.open(world.program("claude").cwd(tree.join("src")));
    let nameless = puppets.run(1);
    let is_kept_for = |pid: u32| {
        let stopped = clean(&world);
        assert!(
            stopped["worktree_kept"].to_string().contains(&format!("(pid {pid})")),
            "{stopped}"
        );
    };
    is_kept_for(nameless.pid);
    pane.close();

    let open = format!("exec 3<{}/src/a; echo opened; exec sleep 600", tree.display());
    let editor = world.shell(&open).spawn();
    editor.wait_for("opened");
    let stopped = clean(&world);
    assert!(stopped["worktree_kept"].to_string().contains("sleep (pid"), "{stopped}");
    editor.kill();
    until("it to be removed", || clean(&world)["worktree_kept"].is_null());
    assert!(!tree.exists());
}

#[test]
fn a_failed_spawn_and_an_agent_that_stops_itself_say_where_their_files_went() {
    let world = crate::world();
    let Some((_tmux, puppets, tree)) = repository(&world) else { return };
    let key_at = |said: &str| {
        let folder = said.split_once("(.env) to ").unwrap().1.lines().next().unwrap();
        read_to_string(Path::new(folder.trim_end_matches('.')).join(".env")).unwrap()
    };
    let cmd = "echo KEY=1 >.env; false";
    let failed = world.hailer(["spawn", "api", "--worktree", "--client", "claude", "--cmd", cmd]);
    assert_eq!(key_at(&failed.run().exits(1).stderr), "KEY=1\n");
    assert!(!tree.exists());

    world.hailer(["spawn", "api", "--worktree"]).ok();
    world.write(tree.join(".env"), "KEY=2");
    puppets.hailer(&puppets.run(0), &["stop", "api", "--clean"]).ok();
    assert_eq!(key_at(&hears(&world, "human", "Removed its worktree")), "KEY=2");
}

/// A client's servers and helpers do not count as working in the worktree of an agent that was stopped.
fn is_cleaned_twice(world: &Sealed, client: &str) {
    sh(world, &world.project(), "git init -q; git commit -q --allow-empty -m first");
    for _ in 0..2 {
        slowly(world.hailer(["spawn", "api", "--client", client, "--worktree", "--trust"]));
        // A window takes a moment to show its conversation's new title.
        until("its pane", || world.hailer(["status", "api"]).json()["pane"].is_object());
        let stopped = world.hailer(["stop", "api", "--clean", "--force-busy"]).json();
        assert!(stopped["worktree_kept"].is_null(), "{stopped}");
    }
}

#[test]
fn claude_code_leaves_its_worktree_free() {
    let world = crate::world();
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, "")) else { return };
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    world.hailer(["setup", "--client", "claude"]).ok();
    is_cleaned_twice(&world, "claude");
}

#[test]
fn codex_leaves_its_worktree_free() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    codex.for_spawning();
    let Some(_tmux) = stage(&world, "") else { return };
    is_cleaned_twice(&world, "codex");
}

#[test]
fn opencodes_service_leaves_a_worktree_free() {
    let world = crate::world();
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, "")) else { return };
    let Some(opencode) = OpenCode::find(&world, &model, Edition::Service) else { return };
    opencode.for_spawning();
    world.hailer(["setup", "--client", "opencode"]).ok();
    is_cleaned_twice(&world, "opencode");
}
