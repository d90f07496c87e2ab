//! The page in headless Chromium. The steps are in the scripts of `web_browser/`.

use std::time::Duration;

use hailer_testkit::{Browser, Model, Reply, Signal, StandIn, until};

use crate::scene::{script_name, set_up_claude};
use crate::web_client::Served;

const SCRIPTS: [(&str, &str); 7] = [
    ("main", include_str!("web_browser/main.mjs")),
    ("rig", include_str!("web_browser/rig.mjs")),
    ("chat", include_str!("web_browser/chat.mjs")),
    ("demo", include_str!("web_browser/demo.mjs")),
    ("neighbour", include_str!("web_browser/neighbour.mjs")),
    ("presses", include_str!("web_browser/presses.mjs")),
    ("real", include_str!("web_browser/real.mjs")),
];
const SLOW: Duration = Duration::from_secs(400);

#[test]
fn the_page_is_live_and_what_is_posted_there_reaches_a_real_model() {
    let Some(browser) = Browser::find() else { return };
    let Some((world, other)) = crate::link_rig::two("prompt", "") else { return };
    let (model, far) = (Model::start(&world), StandIn::named(&other, "far"));
    model.script(|request| match request.tool_results.is_empty() {
        true if request.has("> make the file") => Reply::shell("touch made"),
        true => Reply::text("Noted."),
        false => Reply::text("The file is made."),
    });
    let build = "echo __init__.py; until [ -e go-on ]; do sleep 0.1; done; echo '2*3*4'; sleep 600";
    let _builder = world.hailer(["teammate", "build", "--name", "builder", "--cmd", build]).spawn();
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let Some(_api) = claude.name("api").tui() else { return };
    script_name(&world, "lead");
    for name in ["api", "builder"] {
        let status = || world.hailer(["status", name, "--json"]).run().json()["status"].take();
        until("it to be idle", || status()["state"] == "idle");
    }
    let page = Served::start(world.hailer(["web", "0"]));
    browser.script(&world, &SCRIPTS).args(["real", &page.url]).spawn().wait_within(SLOW).ok();
    assert!(model.wait_for("> @api the schema changed").has("your user"));
    assert!(world.project().join("made").exists());
    assert!(far.answer_ring().text().contains("> hello there"));

    // The dashboard shows the same real session.
    let Some(tmux) = world.tmux() else { return };
    let top = tmux.open(world.hailer(["top", "project/api"]));
    top.wait_for("Bash    touch made");
    top.press("Tab");
    top.wait_for("● The file is made");
}

#[test]
fn the_demo_is_accessible_answers_and_leaves_nothing_behind() {
    let Some(browser) = Browser::find() else { return };
    let world = crate::world();
    let temp = world.folder("t");
    let page = Served::start(world.hailer(["demo", "--web"]).env("TMPDIR", &temp));
    browser.script(&world, &SCRIPTS).args(["demo", &page.url]).spawn().wait_within(SLOW).ok();
    page.process.signal(Signal::INT);
    page.process.wait().ok();
    assert!(!world.hailer_home().exists());
    assert_eq!(temp.read_dir().unwrap().count(), 0);
}

#[test]
fn a_neighbour_gets_nothing_a_room_keeps_drafts_and_one_press_is_one_action() {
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
    browser
        .script(&world, &SCRIPTS)
        .args(["neighbour,chat,presses", &own, &other])
        .spawn()
        .wait_within(SLOW)
        .ok();
    assert!(!world.logs().contains(own.rsplit('=').next().unwrap()));
}
