//! Worktrees and panes, under what users have done to git and tmux.

use std::fs::{read_link, read_to_string};

use hailer_testkit::until;

use super::{repository, sh};
use crate::codex_scene::wait_until;
use crate::spawn_scene::{panes, puppets};
use crate::terminal::refused;

#[test]
fn a_worktree_gets_the_ignored_files_that_are_listed_however_the_list_was_saved() {
    let world = crate::world();
    let Some((_tmux, puppets)) = puppets(&world, "") else { return };
    world.write("project/.gitignore", ".env*\nkeys/\nbig/\n.worktreeinclude\n");
    repository(&world);
    sh(
        &world,
        &world.project(),
        "mkdir keys big; echo K=1 >.env; ln -s .env .env.test; touch keys/a keys/b big/c notes",
    );
    let list = "# secrets\r\n.env*\r\nkeys/*\r\n!keys/b\r\nnotes\r\na";
    let utf16: Vec<u8> =
        format!("\u{feff}{list}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (number, bytes) in [format!("\u{feff}{list}").into_bytes(), utf16].iter().enumerate() {
        world.write("project/.worktreeinclude", bytes);
        world.hailer(["spawn", &format!("api{number}"), "--worktree"]).ok();
        let tree = puppets.run(number).cwd;
        assert_eq!(sh(&world, &tree, "git ls-files --others"), ".env\n.env.test\nkeys/a\n");
        assert_eq!(
            (
                read_to_string(tree.join(".env")).unwrap(),
                read_link(tree.join(".env.test")).unwrap()
            ),
            ("K=1\n".into(), ".env".into())
        );
    }
}

#[test]
fn a_spawn_that_git_refuses_leaves_nothing_and_names_the_cause() {
    let world = crate::world();
    let Some((_tmux, puppets)) = puppets(&world, "") else { return };
    repository(&world);
    let (project, tree) = (world.project(), world.root().join("project.worktrees/api"));
    sh(
        &world,
        &project,
        "printf '#!/bin/sh\\ntouch junk; echo no lfs >&2; exit 1' >.git/hooks/post-checkout; chmod +x .git/hooks/*",
    );
    refused(world.hailer(["spawn", "api", "--worktree"]), "no lfs");
    assert_eq!(
        sh(
            &world,
            &project,
            "git branch; git worktree list | wc -l; ls .. | grep -c worktrees || true"
        ),
        "* main\n1\n0\n"
    );
    refused(world.hailer(["spawn", "api", "--worktree", "main"]), "is checked out in");

    sh(
        &world,
        &project,
        "rm .git/hooks/post-checkout; git branch agent; git config branch.autoSetupMerge always",
    );
    assert_eq!(
        world.hailer(["spawn", "api", "--worktree"]).json()["worktree"]["branch"],
        "agent-api"
    );
    world.hailer(["stop", "api"]).ok();
    std::fs::remove_dir_all(&tree).unwrap();
    world.hailer(["spawn", "api", "--worktree"]).ok();
    assert_eq!(puppets.run(1).cwd, tree);
    world.hailer(["stop", "api"]).ok();
    sh(&world, &project, "git worktree move ../project.worktrees/api ../moved");
    assert!(
        world.hailer(["stop", "api", "--clean"]).json()["worktree_kept"]
            .as_str()
            .unwrap()
            .contains("moved to")
    );
}

#[test]
fn a_branch_of_the_remote_is_checked_out_and_a_submodules_worktree_lies_beside_the_project() {
    let world = crate::world();
    let Some((_tmux, puppets)) = puppets(&world, "") else { return };
    repository(&world);
    let script = "git clone -q . ../theirs; git remote add origin ../theirs; git submodule -q add \"$PWD/../theirs\" lib; cd ../theirs; \
        git switch -qc fetched; git commit -q --allow-empty -m fetched; git -C ../project fetch -q; \
        git switch -qc unfetched; git commit -q --allow-empty -m unfetched";
    sh(&world, &world.project(), script);
    for (number, (branch, subject)) in
        [("fetched", "fetched\n"), ("unfetched", "unfetched\n"), ("new", "first\n")]
            .iter()
            .enumerate()
    {
        assert_eq!(
            world.hailer(["spawn", branch, "--worktree", branch]).json()["warnings"],
            serde_json::json!([])
        );
        assert_eq!(sh(&world, &puppets.run(number).cwd, "git log -1 --format=%s"), *subject);
    }
    world.hailer(["spawn", "inner", "--worktree", "--dir", "lib"]).ok();
    assert_eq!(puppets.run(3).cwd, world.root().join("project.worktrees/inner"));
    assert!(world.hailer(["stop", "inner", "--clean"]).json()["worktree_kept"].is_null());
}

#[test]
fn panes_stay_usable_and_the_users_tmux_options_break_nothing() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "") else { return };
    let pane = tmux.shell();
    tmux.command(["resize-window", "-x", "200", "-y", "50", "-t", pane.id()]);
    pane.type_line("HAILER_NAME=boss claude");
    wait_until(&world, "boss", "idle");
    for name in ["a", "b", "c", "d"] {
        puppets.hailer(&puppets.run(0), &["spawn", name, "--pane"]).ok();
    }
    let sizes = tmux.command(["list-panes", "-a", "-F", "#{pane_width}x#{pane_height}"]);
    assert_eq!(sizes, "100x25\n100x24\n99x50\n150x50\n150x50\n");

    tmux.command(["set", "-t", pane.id(), "destroy-unattached", "off"]);
    for option in [["destroy-unattached", "on"], ["base-index", "3"], ["synchronize-panes", "on"]] {
        tmux.command(["set", "-g"].iter().chain(&option));
    }
    world.hailer(["spawn", "api"]).ok();
    world.hailer(["respawn", "api"]).ok();
    assert_eq!(world.hailer(["stop", "api"]).json()["closed_pane"], true);
    until("its session to go", || {
        tmux.command(["list-sessions", "-F", "#S"]) == "0\n" && panes(&tmux) == 5
    });
}
