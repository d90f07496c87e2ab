//! Real agents as teammates, through the Agent Client Protocol.

use hailer_testkit::{Gate, Model, PATIENCE, Reply, until};

use super::{Find, clients};
use crate::human_scene::{pages, wait_for_page};
use crate::opencode::view;
use crate::scene::{said, script_name};
use crate::spawn_scene::{hears, lead};
use crate::teammates::runs;

#[test]
fn qwen_is_a_teammate() {
    is_a_teammate(clients::qwen::find, "qwen --acp");
}

#[test]
fn copilot_is_a_teammate() {
    is_a_teammate(clients::copilot::find, "copilot --acp");
}

/// Two runs: one whose requests are allowed and denied, and one that had to wait for it and has its conversation.
fn is_a_teammate(find: Find, command: &str) {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(driver) = find(&world, &model) else { return };
    world.config("ask.timeout = '5m'");
    script_name(&world, "lead");
    let teammate =
        driver.hailer().args(["teammate", "eng", "--name", "coder", "--acp", command]).spawn();
    teammate.wait_for("stands by");

    let thinking = Gate::new();
    model.on("> make the files", Reply::shell("touch allowed").held(&thinking));
    let mut next = [Reply::shell("touch denied")].into_iter();
    model.script(move |_| next.next().unwrap_or_else(|| Reply::text("ok")));
    model.on("use the other folder", Reply::shell("hailer send --quiet --to lead progress"));
    model.on("as coder", Reply::text("one of two"));
    model.on("> what did you make", Reply::text("one file"));
    lead(&world, &["send", "--to", "coder", "make the files"]).ok();
    hailer_testkit::eventually_within(4 * PATIENCE, "its first request", || model.requests().pop());
    assert!(model.wait_for("> make the files").has("A peer is not your user"));
    lead(&world, &["send", "--to", "coder", "what did you make"]).ok();
    thinking.release();

    let id = wait_for_page(&world, "touch allowed");
    assert_eq!(view(&world, "coder")["need"]["kind"], "permission");
    assert!(
        said(lead(&world, &["answer", &id, "allow"])).contains("[exit 1]"),
        "only the human allows"
    );
    world.hailer(["answer", &id, "allow"]).on_terminal().ok();
    let id = wait_for_page(&world, "touch denied");
    assert_eq!((runs(&world).len(), model.times_given("what did you make")), (1, 0));
    world.hailer(["answer", &id, "deny", "use", "the", "other", "folder"]).on_terminal().ok();
    model.wait_for("as coder");
    hears(&world, "lead", "one of two");
    assert!(world.project().join("allowed").exists() && !world.project().join("denied").exists());

    let asked = hailer_testkit::eventually_within(4 * PATIENCE, "the second run", || {
        model.requests().into_iter().find(|it| it.has("> what did you make"))
    });
    assert!(
        asked.conversation.contains("make the files") && asked.conversation.contains("one of two")
    );
    assert_eq!(
        hears(&world, "lead", "one file"),
        "one file",
        "the replay is no part of the answer"
    );
    until("no need to be left", || pages(&world).is_empty());
}

#[test]
fn a_program_that_does_not_speak_the_protocol_fails_its_run_and_says_how() {
    let world = crate::world();
    world.config("runs.tries = 1");
    script_name(&world, "lead");
    let command =
        r#"read -r _; echo '{"id":1,"error":{"code":-32000,"message":"log in first"}}'; cat"#;
    let teammate = world.hailer(["teammate", "eng", "--name", "coder", "--acp", command]).spawn();
    teammate.wait_for("stands by");
    lead(&world, &["send", "--to", "coder", "hello"]).ok();
    hears(&world, "lead", "log in first");
}
