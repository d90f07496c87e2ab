//! The real clients' screens, and the typed route as their models receive it.

use hailer_testkit::{Edition, Model, OpenCode, Pane, Reply, Sealed, Status, until};

use crate::codex_scene::{self, set_up_codex};
use crate::opencode;
use crate::scene::{receipt, send, set_up_claude, wait_for_cause};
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
    assert_eq!(routes(&world, &id), ["inbox", "inbox", "typed"]);
    assert!(receipt(&world, &id)["cause"].is_null(), "it was heard before its deadline");
}

#[test]
fn the_ladder_falls_from_codexs_queue_to_the_one_pane_with_its_thread_in_the_title() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    world.hailer(["setup-codex", "--title-id"]).ok();
    quick(&world, "enter_pause = '1s'\n[wake]\nconfirm = '1s'");
    let Some(api) = codex_scene::start(&world, &model, codex.args(["--no-daemon"]), "api") else {
        return;
    };
    let (tmux, pane) = (world.tmux().unwrap(), &api.tui.pane);
    until("its title", || world.hailer(["status", "api"]).json()["pane"]["id"] == pane.id());

    // The id in a shell's title proves nothing. In a second Codex's title it leaves no proof at all.
    let title = tmux.command(["display", "-p", "-t", pane.id(), "#{pane_title}"]);
    let entitle = |pane: &Pane| tmux.command(["select-pane", "-t", pane.id(), "-T", title.trim()]);
    entitle(&tmux.shell());
    world.hailer(["screen", "api"]).ok();
    let twin = world.folder("twin").join("codex");
    std::os::unix::fs::symlink("/bin/sh", &twin).unwrap();
    let twin = tmux.open(world.program(twin).args(["-c", "echo up; read -r line"]));
    twin.wait_for("up");
    entitle(&twin);
    refused(world.hailer(["nudge", "api", "--typed", "--force"]), "two panes could be its own");
    twin.close();

    api.tui.type_draft("half a sentence");
    refused(world.hailer(["nudge", "api", "--typed", "--force"]), "a draft");
    pane.press("C-u");
    // A queue that takes the ring and runs nothing.
    std::fs::remove_file(world.root().join("bin/codex")).unwrap();
    world.link_program("codex", "/usr/bin/true");
    let id = send(world.hailer(["send", "are you there", "--to", "api"]));
    assert!(!api.model.wait_for("> are you there").conversation.contains("half a sentence"));
    assert_eq!(routes(&world, &id), ["queue", "queue", "typed"]);

    codex_scene::wait_until(&world, "api", "idle");
    api.tui.prompt("/new");
    until("the proof to be gone", || world.hailer(["status", "api"]).json()["pane"].is_null());
    refused(world.hailer(["type", "api", "x"]), "nothing was typed");
}

fn opencode_takes_a_typed_line_only_in_its_own_empty_box(edition: Edition) {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(client) = OpenCode::find(&world, &model, edition) else { return };
    quick(&world, "enter_pause = '1s'\ngap = '1ms'");
    let (api, session) = opencode::start(&world, &model, client, edition, "api");
    let nudge = |text: &str| world.hailer(["nudge", "api", text, "--typed", "--force"]);
    until("its title", || world.hailer(["status", "api"]).json()["pane"]["id"] == api.pane.id());

    api.type_draft("half a sentence");
    refused(nudge("x"), "a draft");
    api.pane.press("C-u");
    until("an empty box", || !api.draft().contains("half"));
    api.pane.press("C-p");
    api.pane.wait_for("Search");
    refused(nudge("x"), "a dialog");
    api.pane.press("Escape");
    until("the dialog to close", || !api.pane.capture().contains("Search"));
    let folded = "a long line ".repeat(15) + "ends here";
    nudge(&folded).ok();
    assert!(!model.session(&session).wait_for(&folded).conversation.contains("half a sentence"));
    opencode::wait_for_state(&world, "api", "idle");

    if edition == Edition::Version1 {
        // Without the plugin's socket, typing is the only route.
        std::fs::remove_dir_all(world.home().join(".local/state/opencode/hailer")).unwrap();
        model.on("[hailer] Mail from", Reply::shell("hailer read"));
        let id = send(world.hailer(["send", "are you there", "--to", "api"]));
        model.session(&session).wait_for("> are you there");
        assert_eq!(routes(&world, &id), ["typed"]);
    } else {
        api.type_draft("/new");
        api.pane.wait_for("New session");
        api.pane.press("Enter");
        until("the proof to be gone", || world.hailer(["status", "api"]).json()["pane"].is_null());
        refused(nudge("x"), "does not name its conversation");
    }
}

#[test]
fn opencode_2_is_typed_at_until_its_window_leaves_the_conversation() {
    opencode_takes_a_typed_line_only_in_its_own_empty_box(Edition::Service);
}

#[test]
fn opencode_1_is_woken_by_typing_when_its_plugin_cannot_be_reached() {
    opencode_takes_a_typed_line_only_in_its_own_empty_box(Edition::Version1);
}

fn routes(world: &Sealed, id: &str) -> Vec<String> {
    let rings = receipt(world, id)["rings"].take();
    rings.as_array().unwrap().iter().map(|ring| ring["route"].as_str().unwrap().into()).collect()
}
