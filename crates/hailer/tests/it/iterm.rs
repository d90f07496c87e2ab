//! iTerm2, against a recording stand-in for `osascript`. No AppleScript runs here.

use hailer_testkit::Iterm;

use crate::terminal::{quick, refused};

#[test]
fn a_doorbell_and_its_enter_are_two_writes_each_after_a_fresh_listing() {
    let world = crate::world();
    let Some(iterm) = Iterm::start(&world) else { return };
    quick(&world, "");
    let (web, api) = (iterm.dummy(&world, "web"), iterm.dummy(&world, "api"));
    world.hailer(["send", "hello", "--to", "api"]).ok();
    assert!(api.wait_for_line().starts_with("[hailer] Mail from script"));
    let calls = iterm.calls();
    let writes: Vec<_> = calls.windows(3).filter(|last| last[2].starts_with("write")).collect();
    assert!(writes.len() == 2 && writes.iter().all(|last| last[0] == "list"), "{calls:?}");
    assert!(writes[1][2].ends_with(":\r"), "{calls:?}");
    assert_eq!(web.keys(), "");
}

#[test]
fn the_commands_work_and_text_never_enters_the_script() {
    let world = crate::world();
    let Some(iterm) = Iterm::start(&world) else { return };
    quick(&world, "");
    let api = iterm.dummy(&world, "api");
    assert_eq!(world.hailer(["status", "api"]).json()["pane"]["terminal"], "iterm");
    let text = r#"" & (do shell script "true") & ""#;
    world.hailer(["type", "api", text]).ok();
    assert!(iterm.script().contains("write text") && !iterm.script().contains(text));
    api.pane.wait_for(text);
    assert!(world.hailer(["screen", "api"]).ok().stdout.contains(text));
    world.hailer(["key", "api", "enter"]).ok();
    assert_eq!(api.wait_for_line(), text);
    world.hailer(["attach", "api"]).on_terminal().ok();
    assert!(iterm.calls().last().unwrap().starts_with(&format!("attach {} /dev/", api.pane.id())));

    api.pane.wait_for("Try");
    iterm.set_key_age(19);
    refused(world.hailer(["nudge", "api"]), "someone is at its keyboard");
    iterm.set_key_age(20);
    world.hailer(["nudge", "api"]).ok();
    iterm.deny();
    refused(world.hailer(["key", "api", "escape"]), "Automation");
}
