//! The typed route: its guards, and panes that change in mid-nudge.

use hailer_testkit::{Dummy, Sealed, Signal, Tmux, until};

use crate::scene::{mail, receipt, script_name, send, wait_for_cause};
use crate::terminal::{attach, quick};

/// Long enough for a test to act between the text and its Enter.
const SLOW_ENTER: &str = "enter_pause = '8s'";

fn scene(typing: &str) -> Option<(Sealed, Tmux, Dummy)> {
    let world = crate::world();
    let tmux = world.tmux()?;
    quick(&world, typing);
    script_name(&world, "lead");
    let api = Dummy::start(&world, &tmux, "api");
    Some((world, tmux, api))
}

fn post(world: &Sealed, deadline: &str) -> String {
    send(world.hailer(["--as", "lead", "send", "the body", "--to", "api", "--deadline", deadline]))
}

/// Waits until a sender is told of this cause, which shows that the daemon's try is over.
#[track_caller]
fn wait_for_objection(world: &Sealed, cause: &str) {
    until(cause, || wait_for_cause(world, &post(world, "400ms")).contains(cause));
}

fn rings(world: &Sealed, id: &str) -> usize {
    receipt(world, id)["rings"].as_array().unwrap().len()
}

#[test]
fn a_person_who_types_is_waited_for_and_senders_are_merged() {
    let Some((world, tmux, api)) = scene("keyboard_quiet = '1h'") else { return };
    let person = attach(&world, &tmux, &api);
    person.press("half a sentence");
    api.pane.wait_for("half a sentence");
    let sent = world.hailer(["send", "a secret", "--to", "api"]).ok();
    assert!(sent.stdout.contains("someone is at its keyboard; the daemon keeps trying"), "{sent}");
    let id = post(&world, "300ms");
    assert!(wait_for_cause(&world, &id).contains("someone is at its keyboard"));

    // They walk off, and their client stays attached.
    quick(&world, "keyboard_quiet = '1ms'");
    wait_for_objection(&world, "a draft is in its input box");
    assert_eq!((api.keys().as_str(), rings(&world, &id)), ("half a sentence", 0));

    person.press("\x15");
    let line = api.wait_for_line();
    assert!(line.starts_with("[hailer] Mail from script, lead (ring"), "{line}");
    assert!(!api.keys().contains("secret") && !api.keys().contains("body"));
    until("the receipt", || receipt(&world, &id)["state"] == "rung");
}

#[test]
fn a_moving_screen_is_waited_for_and_mail_that_is_read_is_not_rung() {
    let Some((world, _tmux, api)) = scene("") else { return };
    world.config("[typing]\nstill = '3s'\nretry = '200ms'");
    api.set("ticker");
    api.pane.wait_for("tick");
    wait_for_objection(&world, "its screen is changing");
    assert!(mail(&world, "api").contains(&"the body".to_owned()));
    api.unset("ticker");
    // A nudge waits its turn behind any try of the daemon's.
    world.hailer(["nudge", "api", "only this", "--force"]).ok();
    assert_eq!(api.keys(), "\x1b[200~only this\x1b[201~\r");
}

#[test]
fn a_swallowed_enter_is_pressed_once_more() {
    let Some((world, _tmux, api)) = scene("verify = '3s'") else { return };
    api.set("swallow");
    post(&world, "2m");
    api.wait_for_line();
    assert!(api.keys().ends_with("hailer read\x1b[201~\r\r"), "{:?}", api.keys());
}

#[test]
fn a_dialog_between_text_and_enter_gets_no_enter_and_the_doorbell_is_erased_afterwards() {
    let Some((world, _tmux, api)) = scene("") else { return };
    api.set("dialog-on-text");
    let id = post(&world, "2m");
    api.pane.wait_for("proceed?");
    until("the ring to be taken back", || rings(&world, &id) == 0);
    assert!(api.keys().ends_with("\x1b[201~"), "{:?}", api.keys());

    mail(&world, "api");
    api.unset("dialog");
    api.pane.wait_for("Try");
    assert!(api.keys().ends_with('\x7f') && !api.keys().contains('\r'), "{:?}", api.keys());
}

#[test]
fn typing_is_given_up_in_the_end_and_the_mail_is_kept() {
    let Some((world, tmux, api)) = scene("give_up = '1ms'") else { return };
    tmux.command(["copy-mode", "-t", api.pane.id()]);
    wait_for_objection(&world, "typing was given up after 1ms, as its pane is in copy mode");
    assert_eq!((api.keys().as_str(), mail(&world, "api")[0].as_str()), ("", "the body"));
}

/// Each scene sits out the whole pause, so they do that together, each in a world of its own.
#[test]
fn what_changes_between_the_text_and_its_enter_is_heeded() {
    std::thread::scope(|scope| {
        for scene in [
            words_that_a_person_adds_to_the_doorbell_are_neither_submitted_nor_erased,
            enter_follows_a_pane_that_is_swapped_in_mid_nudge_and_timers_run_meanwhile,
            a_pane_that_is_reused_in_mid_nudge_gets_nothing,
            a_restarted_tmux_that_reuses_the_pane_id_in_mid_nudge_gets_nothing,
            a_shell_that_gets_the_pane_in_mid_nudge_gets_no_enter,
            another_conversation_behind_the_same_screen_gets_no_enter,
            a_doorbell_whose_mail_is_read_before_its_enter_is_erased,
        ] {
            scope.spawn(scene);
        }
    });
}

fn words_that_a_person_adds_to_the_doorbell_are_neither_submitted_nor_erased() {
    let Some((world, _tmux, api)) = scene(&format!("{SLOW_ENTER}\nverify = '1s'")) else { return };
    let id = post(&world, "2m");
    api.pane.wait_for("[hailer]");
    api.pane.type_text(" and mine");
    until("the ring to be taken back", || rings(&world, &id) == 0);
    wait_for_objection(&world, "a draft");
    assert!(api.keys().ends_with("\x1b[201~ and mine"), "{:?}", api.keys());
}

fn enter_follows_a_pane_that_is_swapped_in_mid_nudge_and_timers_run_meanwhile() {
    let Some((world, tmux, api)) = scene(SLOW_ENTER) else { return };
    let web = Dummy::start(&world, &tmux, "web");
    post(&world, "2m");
    api.pane.wait_for("[hailer]");
    tmux.command(["swap-pane", "-s", api.pane.id(), "-t", web.pane.id()]);
    wait_for_cause(&world, &send(world.hailer(["send", "x", "--to", "lead", "--deadline", "1ms"])));
    assert_eq!(api.submitted(), [""; 0], "the deadline was kept before the pause was over");
    api.wait_for_line();
    assert_eq!(web.keys(), "");
}

fn a_pane_that_is_reused_in_mid_nudge_gets_nothing() {
    let Some((world, tmux, api)) = scene(SLOW_ENTER) else { return };
    let id = post(&world, "2m");
    api.pane.wait_for("[hailer]");
    // The newcomer shows the very line, so only the proof can stop the Enter.
    let screen = world.write("screen", api.pane.capture().trim_end());
    let log = world.write("stray", "");
    let mimic = format!(
        "stty -icanon; cat {}; printf '\\033[3;3H'; cat >{}",
        screen.display(),
        log.display()
    );
    tmux.command(["respawn-pane", "-k", "-t", api.pane.id(), &mimic]);
    until("the ring to be taken back", || rings(&world, &id) == 0);
    assert_eq!(std::fs::read_to_string(log).unwrap(), "");
    assert_eq!(mail(&world, "api"), ["the body"]);
}

fn a_restarted_tmux_that_reuses_the_pane_id_in_mid_nudge_gets_nothing() {
    let Some((world, tmux, api)) = scene(SLOW_ENTER) else { return };
    let id = post(&world, "2m");
    api.pane.wait_for("[hailer]");
    let server = tmux.command(["display", "-p", "#{pid}"]);
    tmux.command(["kill-server"]);
    api.wait_until_gone();
    let probe = world.shell(&format!("kill -0 {}", server.trim()));
    until("the server to end", || probe.clone().run().code != 0);
    let restarted = Tmux::start_on(&world, "tmux").unwrap();
    let web = Dummy::start(&world, &restarted, "web");
    assert_eq!(web.pane.id(), api.pane.id());
    until("the ring to be taken back", || rings(&world, &id) == 0);
    world.hailer(["key", "api", "enter"]).run().exits(1);
    assert_eq!((web.keys().as_str(), mail(&world, "api")), ("", vec!["the body".to_owned()]));
}

fn a_shell_that_gets_the_pane_in_mid_nudge_gets_no_enter() {
    let world = crate::world();
    let Some(tmux) = world.tmux() else { return };
    quick(&world, SLOW_ENTER);
    script_name(&world, "lead");
    let api = Dummy::in_shell(&world, &tmux.shell(), "api");
    let id = post(&world, "2m");
    api.pane.wait_for("[hailer]");
    api.signal(Signal::KILL);
    let screen = api.pane.wait_for("$ ");
    until("the ring to be taken back", || rings(&world, &id) == 0);
    assert_eq!(api.pane.capture().matches('$').count(), screen.matches('$').count());
}

fn another_conversation_behind_the_same_screen_gets_no_enter() {
    let Some((world, _tmux, api)) = scene(SLOW_ENTER) else { return };
    let id = post(&world, "2m");
    api.pane.wait_for("[hailer]");
    api.edit_record(|record| record["sessionId"] = "another".into());
    until("the ring to end", || rings(&world, &id) == 0 || api.keys().contains('\r'));
    assert!(!api.keys().contains('\r'));
}

fn a_doorbell_whose_mail_is_read_before_its_enter_is_erased() {
    let Some((world, _tmux, api)) = scene(SLOW_ENTER) else { return };
    post(&world, "2m");
    api.pane.wait_for("[hailer]");
    mail(&world, "api");
    api.pane.wait_for("Try");
    assert!(!api.keys().contains('\r'), "{:?}", api.keys());
}
