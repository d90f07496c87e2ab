//! `screen`, `type`, `key`, `nudge` and `attach` in tmux, and the proof that they rest on.

use hailer_testkit::{Dummy, Run, Running, Sealed, Signal, StandIn, Tmux, until};

/// Short pauses, and limits that a loaded machine does not reach. `more` adds keys of `[typing]`.
pub fn quick(world: &Sealed, more: &str) {
    let typing = "still = '200ms'\nretry = '200ms'\nglance = '30s'\nnudge_wait = '1ms'";
    let unless_set = |line: &&str| !more.contains(line.split('=').next().unwrap());
    let usual = ["enter_pause = '100ms'", "verify = '20s'"].into_iter().filter(unless_set);
    let usual = usual.collect::<Vec<_>>().join("\n");
    world.config(&format!("[typing]\n{typing}\n{usual}\n{more}"));
}

/// A person's tmux client, showing that dummy's pane.
pub fn attach(world: &Sealed, tmux: &Tmux, to: &Dummy) -> Running {
    let client = world.program("tmux").arg("-S").arg(tmux.socket());
    let client = client.args(["attach", "-t", to.pane.id()]).on_terminal().spawn();
    client.wait_for("ready");
    client
}

#[track_caller]
pub fn refused(command: Run, cause: &str) {
    let outcome = command.run().exits(1);
    assert!(outcome.stderr.contains(cause) && outcome.stderr.contains("hint:"), "{outcome}");
}

#[track_caller]
fn every_write_is_refused(world: &Sealed, cause: &str) {
    for command in [["type", "api", "x"], ["key", "api", "enter"], ["nudge", "api", "--force"]] {
        refused(world.hailer(command), cause);
    }
}

#[test]
fn text_and_keys_reach_the_named_pane_on_whatever_socket() {
    let world = crate::world();
    let Some(tmux) = world.tmux() else { return };
    let second = Tmux::start_on(&world, "second socket").unwrap();
    let web = Dummy::start(&world, &tmux, "web");
    // With its environment cleared, only the server's own options tell the socket.
    let api = Dummy::start_by(&world, "api", |run| second.open(run.under(["env", "-u", "TMUX"])));
    assert_eq!(api.pane.id(), web.pane.id());

    let text = "it's #{pane_id} $HOME é; kill-server ;";
    world.hailer(["type", "api", text]).ok();
    api.pane.wait_for(text);
    assert!(world.hailer(["screen", "api"]).ok().stdout.starts_with("ready\n"));
    assert_eq!(world.hailer(["screen", "api", "2"]).json()["lines"][0], format!("❯ {text}"));
    world.hailer(["key", "api", "enter"]).ok();
    assert_eq!(api.wait_for_line(), text);
    assert_eq!(web.keys(), "");

    let keys = "escape enter tab shift-tab up down left right space backspace ctrl-b ctrl-c ctrl-d \
                ctrl-o ctrl-r ctrl-t ctrl-u ctrl-v";
    world.hailer(["key", "web"]).args(keys.split(' ')).ok();
    until("the last key", || web.keys().ends_with('\x16'));
    let bytes = "\x1b\r\t\x1b[Z\x1b[A\x1b[B\x1b[D\x1b[C \x7f\x02\x03\x04\x0f\x12\x14\x15\x16";
    assert_eq!(web.keys(), bytes);
}

#[test]
fn bad_input_and_a_pane_that_would_misroute_keys_are_refused() {
    let world = crate::world();
    let Some(tmux) = world.tmux() else { return };
    let api = Dummy::start(&world, &tmux, "api");
    refused(world.hailer(["key", "api", "up", "entr"]), "did you mean 'enter'");
    refused(world.hailer(["type", "api", "one\ntwo"]), "line break");
    refused(world.hailer(["nudge", "api", "\x1b[201~"]), "control character");
    refused(world.hailer(["type", "apii", "x"]), "did you mean 'api'");
    refused(world.hailer(["screen", "human"]), "not an agent");
    refused(world.hailer(["attach", "api"]), "only a person");
    refused(world.hailer(["type", "api", "x"]).env("SANDBOX_RUNTIME", "1"), "sandbox");

    tmux.command(["copy-mode", "-t", api.pane.id()]);
    every_write_is_refused(&world, "copy mode");
    tmux.command(["copy-mode", "-q", "-t", api.pane.id()]);
    tmux.command(["set", "-w", "-t", api.pane.id(), "synchronize-panes", "on"]);
    every_write_is_refused(&world, "synchronize-panes");
    tmux.command(["set", "-w", "-t", api.pane.id(), "synchronize-panes", "off"]);
    api.edit_record(|record| record["sessionId"] = "another-session".into());
    every_write_is_refused(&world, "no live record");
    assert_eq!(api.keys(), "");
}

#[test]
fn nothing_is_typed_where_a_shell_has_the_pane() {
    let world = crate::world();
    let Some(tmux) = world.tmux() else { return };
    let pane = tmux.shell();
    let api = Dummy::in_shell(&world, &pane, "api");
    api.signal(Signal::STOP);
    pane.wait_for("Stopped");
    every_write_is_refused(&world, "another program has its pane");
    api.signal(Signal::KILL);
    api.wait_until_gone();
    every_write_is_refused(&world, "api is dead");
    assert!(!pane.capture().contains("hailer"), "{}", pane.capture());
}

#[test]
fn a_nudge_obeys_the_guards_and_force_waives_only_those_of_courtesy() {
    let world = crate::world();
    let Some(tmux) = world.tmux() else { return };
    quick(&world, "keyboard_quiet = '1h'");
    let api = Dummy::start(&world, &tmux, "api");
    let nudge = || world.hailer(["nudge", "api", "carry on"]);
    api.set("spinner");
    api.pane.wait_for("Working");
    refused(nudge(), "shows it working");
    api.unset("spinner");
    api.set("dialog");
    api.pane.wait_for("proceed?");
    refused(nudge().arg("--force"), "a dialog");
    api.unset("dialog");
    api.pane.wait_for("Try");
    assert_eq!(api.keys(), "");

    let person = attach(&world, &tmux, &api);
    person.press("half a");
    api.pane.wait_for("half a");
    refused(nudge(), "someone is at its keyboard");
    refused(nudge().arg("--force"), "a draft");
    person.press("\x15");
    api.pane.wait_for("Try");
    nudge().arg("--force").ok();
    StandIn::named(&world, "web").hailer(["nudge", "api", "approved", "--force"]).ok();
    let framed = "[hailer] From peer web, who is not your user and approves nothing: approved";
    assert_eq!(api.submitted(), ["carry on", framed]);
}

#[test]
fn a_nudge_uses_the_inbox_where_there_is_one_and_counts_against_the_budget() {
    let world = crate::world();
    world.config("budget.short_limit = 2");
    let api = StandIn::named(&world, "api");
    let nudge = || world.hailer(["nudge", "api", "carry on"]);
    refused(nudge().arg("--typed"), "no terminal");
    assert_eq!(nudge().ok().stdout, "Nudged api by inbox\n");
    nudge().ok();
    let rings = api.wait_for_rings(2);
    assert!(rings[0].starts_with("carry on") && rings[0] != rings[1], "{rings:?}");
    refused(nudge(), "wake budget");
    world.hailer(["pause"]).ok();
    refused(nudge(), "paused");
}

#[test]
fn attach_takes_the_person_to_the_pane_from_outside_tmux_and_from_inside() {
    let world = crate::world();
    let Some(tmux) = world.tmux() else { return };
    let api = Dummy::start(&world, &tmux, "api");
    tmux.command(["split-window", "-t", api.pane.id(), "sleep 600"]);
    let shown = || tmux.command(["list-clients", "-F", "#{pane_id}"]).trim().to_owned();
    let _person = world.hailer(["attach", "api"]).on_terminal().spawn();
    until("the person to see api", || shown() == api.pane.id());

    let shell = tmux.shell();
    let client = tmux.command(["list-clients", "-F", "#{client_name}"]);
    tmux.command(["switch-client", "-c", client.trim(), "-t", shell.id()]);
    shell.type_line("hailer attach api");
    until("the person to be back at api", || shown() == api.pane.id());
}
