//! The first minute.

#[test]
fn the_demo_shows_a_handoff_a_wake_and_a_notice_and_leaves_nothing_behind() {
    let world = crate::world();
    let temp = world.folder("t");
    let shown = world.hailer(["demo"]).env("TMPDIR", &temp).ok().stdout;
    let mut rest = shown.as_str();
    for expected in [
        "scripted stand-ins",
        "reviewer: busy; gets it after its current tool call",
        "> The orders endpoint is ready.",
        "api: was idle, waking it now by inbox",
        "> Looks good",
        "delivered by UserPromptSubmit hook",
        "> Unheard: docs has not heard api's message",
        "Needs you",
    ] {
        rest = rest
            .split_once(expected)
            .unwrap_or_else(|| panic!("no {expected:?} in order in:\n{shown}"))
            .1;
    }
    assert!(!world.hailer_home().exists());
    assert_eq!(temp.read_dir().unwrap().count(), 0);
}
