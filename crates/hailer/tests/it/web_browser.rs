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

/// Runs that part of the script on a page of its own home, with the link of a second home's page.
fn drive(part: &str) {
    let Some(browser) = Browser::find() else { return };
    let (world, second) = (crate::world(), crate::world());
    script_name(&world, "lead");
    let link = |world: &hailer_testkit::Sealed| {
        let server = world.hailer(["web", "0", "--json"]).spawn();
        server.wait_for("}\n");
        let printed: serde_json::Value = serde_json::from_str(&server.stdout()).unwrap();
        (printed["url"].as_str().unwrap().to_owned(), server)
    };
    let ((own, _server), (other, _second)) = (link(&world), link(&second));
    browser.script(&world, SCRIPT).args([part, &own, &other]).spawn().wait_within(SLOW).ok();
    assert!(!world.logs().contains(own.rsplit('=').next().unwrap()));
}

#[test]
fn a_server_on_another_port_gets_nothing_that_opens_the_page() {
    drive("neighbour");
}

#[test]
fn a_double_press_acts_once_and_a_button_that_has_just_moved_takes_none() {
    drive("presses");
}
