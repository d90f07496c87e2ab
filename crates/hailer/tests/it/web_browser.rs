//! The page in headless Chromium. The steps are in `web_browser.mjs`.

use std::time::Duration;

use hailer_testkit::{Browser, Model, Signal, until};

use crate::scene::{script_name, set_up_claude};
use crate::web_client::Served;

const SCRIPT: &str = include_str!("web_browser.mjs");
const SLOW: Duration = Duration::from_secs(400);

#[test]
fn the_page_is_live_and_what_is_posted_there_reaches_a_real_model() {
    let Some(browser) = Browser::find() else { return };
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let Some(_api) = claude.name("api").tui() else { return };
    script_name(&world, "lead");
    until("api to be idle", || {
        world.hailer(["who"]).json()["agents"][0]["status"]["state"] == "idle"
    });
    let page = Served::start(world.hailer(["web", "0"]));
    browser.script(&world, SCRIPT).args(["use", &page.url]).spawn().wait_within(SLOW).ok();
    assert!(model.wait_for("> @api the schema changed").has("your user"));
}

#[test]
fn the_demo_is_accessible_answers_and_leaves_nothing_behind() {
    let Some(browser) = Browser::find() else { return };
    let world = crate::world();
    let temp = world.folder("t");
    let page = Served::start(world.hailer(["demo", "--web"]).env("TMPDIR", &temp));
    browser.script(&world, SCRIPT).args(["audit", &page.url]).spawn().wait_within(SLOW).ok();
    page.process.signal(Signal::INT);
    page.process.wait().ok();
    assert!(!world.hailer_home().exists());
    assert_eq!(temp.read_dir().unwrap().count(), 0);
}
