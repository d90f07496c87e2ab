//! A real Claude Code watches three real ones, and its model is told what matters.

use hailer_testkit::{Gate, Model, Reply, Status, eventually, until};

use crate::scene::set_up_claude;

#[test]
fn a_watcher_hears_a_dialog_and_an_error_at_once_and_the_reply_with_all_idle() {
    let world = crate::world();
    // With so long a bundle, whatever arrives was not held.
    world.config("pacing.bundle = '1h'");
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let start = |name| claude.clone().name(name).tui();
    let Some(lead) = start("lead") else { return };
    let [asks, fails, works] = ["asks", "fails", "works"].map(|name| start(name).unwrap());
    until("all four names", || {
        world.hailer(["who"]).json()["agents"].as_array().unwrap().len() == 4
    });
    let watcher = model.session(&lead.session_id());

    model.on("babysit them", Reply::shell("hailer subscribe asks fails works"));
    lead.prompt("babysit them");
    watcher.wait_for("is pending");
    let id = eventually("the request", || {
        world.hailer(["approvals"]).json()["approvals"][0]["id"].as_str().map(String::from)
    });
    world.hailer(["approve", &id]).on_terminal().ok();
    watcher.wait_for("was approved");

    let working = Gate::new();
    model.on("review it", Reply::text("Found 4 places without input checks.").held(&working));
    works.prompt("review it");
    working.wait_until_reached();

    model.on("make a file", Reply::shell("touch made"));
    asks.prompt("make a file");
    let told = watcher.wait_for("> asks: question_asked");
    assert!(told.has("touch made") && told.has("Automated, not from your user"), "{}", told.newest);

    model.on("call the model", Reply::error(429));
    fails.prompt("call the model");
    watcher.wait_for("> fails: error");

    asks.pane.wait_for("Do you want to proceed?");
    asks.pane.press("Escape");
    asks.wait_until(Status::Idle);
    working.release();
    until("the reply and all_idle to be held", || {
        world.hailer(["subscriptions"]).json()["subscriptions"][0]["held"] == 2
    });
    assert_eq!(watcher.times_given("Found 4 places"), 0);

    world.config("pacing.bundle = '1s'");
    // Any change to its subscriptions has the watcher's timer set anew.
    world.hailer(["--as", "lead", "subscribe", "works", "--events", "stalled"]).ok();
    let told = watcher.wait_for("> works: turn_end \"Found 4 places without input checks.\"");
    assert!(told.has("> all_idle (nothing runs in asks, fails, works)"), "{}", told.newest);
    let times = ["asks: question_asked", "fails: error", "Found 4 places", "> all_idle"];
    assert_eq!(times.map(|text| watcher.times_given(text)), [1; 4]);
}
