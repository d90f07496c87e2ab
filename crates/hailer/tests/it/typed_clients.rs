//! The real clients' screens, and the typed route as their models receive it.

use hailer_testkit::{Model, Reply, Status, until};

use crate::scene::{send, set_up_claude, wait_for_cause};
use crate::status::status;
use crate::terminal::{quick, refused};

#[test]
fn claude_that_bypasses_permissions_is_woken_by_typing_but_never_over_a_draft() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    quick(&world, "enter_pause = '1s'\ngap = '1ms'");
    let Some(api) = claude.name("api").bypass_permissions().tui() else { return };
    until("api to have its name", || world.hailer(["status", "api"]).run().code == 0);

    api.type_draft("half a sentence");
    let id = send(world.hailer(["send", "the schema changed", "--to", "api", "--deadline", "1s"]));
    assert!(wait_for_cause(&world, &id).contains("a draft is in its input box"));
    assert_eq!((api.draft().as_deref(), model.turns()), (Some("half a sentence"), 0));
    api.pane.press("C-u");
    let request = model.wait_for("> the schema changed");
    assert!(request.has("[hailer] Mail from script") && !request.has("half a sentence"));
    api.wait_until(Status::Idle);

    model.on("where are you", Reply::shell("hailer whereami"));
    world.hailer(["nudge", "api", "where are you", "--force"]).ok();
    model.wait_for(&format!("terminal tmux pane {} on", api.pane.id()));
    api.wait_until(Status::Idle);

    world.hailer(["type", "api", "/model"]).ok();
    until("the command", || api.draft().as_deref() == Some("/model"));
    world.hailer(["key", "api", "enter"]).ok();
    api.pane.wait_for("Select model");
    refused(world.hailer(["nudge", "api", "--force"]), "a dialog");
    api.pane.close();
    until("api to be offline", || status(&world, "api").starts_with("offline"));
}

#[test]
fn the_ladder_falls_from_claudes_silent_socket_to_typing() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    quick(&world, "enter_pause = '1s'\n[wake]\nconfirm = '1s'");
    let Some(api) = claude.name("api").tui() else { return };
    until("api to have its name", || world.hailer(["status", "api"]).run().code == 0);
    let socket = api.record()["messagingSocketPath"].as_str().unwrap().to_owned();
    std::fs::remove_file(&socket).unwrap();
    let _silent = std::os::unix::net::UnixListener::bind(&socket).unwrap();

    let id = send(world.hailer(["send", "are you there", "--to", "api"]));
    model.wait_for("> are you there");
    let receipt = crate::scene::receipt(&world, &id);
    let routes: Vec<_> =
        receipt["rings"].as_array().unwrap().iter().map(|it| &it["route"]).collect();
    assert_eq!(routes, ["inbox", "inbox", "typed"]);
    assert!(receipt["cause"].is_null(), "{receipt}");
}
