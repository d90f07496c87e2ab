//! A terminal is the human's only where that can be proven.

use hailer_testkit::{Run, Sealed, StandIn, eventually, until};

use super::refusal;

const WHOAMI: &str = "hailer whereami --json";

fn name(whereami: Run) -> String {
    whereami.ok().json()["name"].as_str().unwrap().into()
}

/// A script on a terminal, in namespaces of its own. `None` where this user may make none.
fn unshared(world: &Sealed, options: &str, script: &str) -> Option<Run> {
    let run = |script| world.shell(script).under(options.split(' ')).under(["unshare"]);
    if !cfg!(target_os = "linux") || run("true").run().code != 0 {
        eprintln!("skipped: no namespaces can be made here");
        return None;
    }
    Some(run(script).on_terminal())
}

/// The command on a terminal whose session it leads.
fn on_own_terminal(command: &str) -> String {
    format!("script -qec '{command}' /dev/null")
}

#[test]
fn a_terminal_with_an_ancestor_that_cannot_be_read_is_not_the_humans() {
    let world = crate::world();
    let empty = world.folder("empty");
    let hide = |pid| format!("mount --bind {} /proc/{pid}", empty.display());
    for hidden in [hide("$$"), hide("$PPID"), "mount -t tmpfs none /proc".to_owned()] {
        let script =
            |command| unshared(&world, "--mount", &format!("{hidden} && {command}; exit $?"));
        let Some(whoami) = script(WHOAMI) else { return };
        assert_eq!(name(whoami), "script", "{hidden}");
        for command in ["hailer approve abc123", "hailer approve abc123 </dev/null 2>&1 | cat"] {
            let said = script(command).unwrap().run().stdout;
            assert!(said.contains("only the human can"), "{hidden}: {said}");
        }
    }
}

#[test]
fn a_pid_namespace_is_the_humans_only_as_a_containers_shell_is() {
    let world = crate::world();
    let inside = |script: &str| unshared(&world, "--pid --fork --mount-proc", script);
    let Some(whoami) = inside(WHOAMI) else { return };
    assert_eq!(name(whoami), "script");
    assert_eq!(name(inside(&on_own_terminal(WHOAMI)).unwrap()), "human");
    let cleared = on_own_terminal(&format!("env -u CODEX_SESSION_ID {WHOAMI}"));
    assert_eq!(name(inside(&cleared).unwrap().env("CODEX_SESSION_ID", "abc")), "script");
}

#[test]
fn under_hidepid_a_login_over_ssh_is_the_human_and_another_hidden_parent_is_not() {
    let world = crate::world();
    let open = world.shell(r#"cp "$(command -v hailer)" "$0/open" && chmod 755 "$0" "$0/open""#);
    open.arg(world.root()).ok();
    let home = world.folder("nobody");
    let whoami = |login: &str| {
        let user = "setpriv --reuid 65534 --regid 65534 --clear-groups";
        let command =
            format!("{login} exec {user} {}/open whereami --json", world.root().display());
        let script = format!(
            "chown 65534 {} && mount -t proc -o hidepid=2 proc /proc && cd / && {}; exit $?",
            home.display(),
            on_own_terminal(&command)
        );
        Some(name(unshared(&world, "--mount", &script)?.env("HAILER_HOME", &home)))
    };
    let Some(unknown) = whoami("") else { return };
    assert_eq!((unknown, whoami("SSH_TTY=$(tty)").unwrap()), ("script".into(), "human".into()));
}

#[test]
fn a_command_that_leaves_its_client_and_makes_a_terminal_is_still_the_agent() {
    let world = crate::world();
    let api = StandIn::named(&world, "api");
    let detached = |args: &[&str]| api.hailer(args).on_terminal();
    assert_eq!(name(detached(&["whereami", "--json"])), "api");
    assert!(detached(&["approve", "abc123"]).run().exits(1).stdout.contains("only the human can"));
    assert_eq!(refusal(api.hailer(["approvals"])), "human_only");
}

#[test]
fn a_tmux_server_that_an_agent_started_is_the_humans_once_they_attach() {
    let world = crate::world();
    let api = StandIn::named(&world, "api");
    world.set_env("CLAUDE_CODE_SESSION_ID", api.session_id());
    let Some(tmux) = world.tmux() else { return };
    let (pane, file) = (tmux.shell(), world.project().join("who"));
    let whoami = || {
        pane.type_line(&format!("{WHOAMI} > new && mv new who"));
        let said = eventually("an answer", || std::fs::read(&file).ok());
        std::fs::remove_file(&file).unwrap();
        serde_json::from_slice::<serde_json::Value>(&said).unwrap()["name"].take()
    };
    assert_eq!(whoami(), "api");
    let _person =
        world.program("tmux").arg("-S").arg(tmux.socket()).arg("attach").on_terminal().spawn();
    until("the person to attach", || !tmux.command(["list-clients"]).is_empty());
    assert_eq!(whoami(), "human");
}
