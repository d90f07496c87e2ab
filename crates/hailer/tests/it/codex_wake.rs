//! What only Codex does when it is woken. The rest is in [`crate::conformance`].

use std::os::unix::net::UnixListener;

use hailer_testkit::{Gate, Model, Reply};
use serde_json::json;

use crate::codex_scene::{lead_sends, set_up_codex, start, wait_until};
use crate::scene::{receipt, script_name, wait_for_notice};

#[test]
fn an_idle_thread_is_woken_in_its_mode() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    let Some(api) = start(&world, &model, codex, "api") else { return };
    api.tui.pane.press("BTab");
    api.tui.pane.wait_for("Plan mode");
    api.tui.prompt("make a plan");
    model.wait_for("make a plan");
    wait_until(&world, "api", "idle");

    lead_sends(&world, "api", "the schema changed");
    let request = api.model.wait_for("> the schema changed");
    let mode = request.conversation.rsplit_once("<collaboration_mode>").unwrap().1;
    assert!(mode.trim_start().starts_with("# Plan Mode"), "{mode:.80}");
}

#[test]
fn a_late_doorbell_costs_no_model_call() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    let Some(api) = start(&world, &model, codex, "api") else { return };

    api.tui.prompt("[hailer] Mail from lead (ring 0). If it is not shown, run: hailer read");
    api.tui.pane.wait_for("read or withdrawn already");
    wait_until(&world, "api", "idle");
    assert_eq!(api.model.turns(), 1);
}

#[test]
fn no_turn_runs_behind_a_window_that_moved_on_or_was_killed() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    let Some(api) = start(&world, &model, codex.clone(), "api") else { return };
    let is_kept = |text| {
        wait_until(&world, "api", "offline");
        let (id, forecast) = lead_sends(&world, "api", text);
        assert!(forecast.starts_with("gone, offline"), "{forecast}");
        assert_eq!(receipt(&world, &id)["rings"], json!([]));
    };
    api.tui.prompt("/new");
    is_kept("after /new");
    api.tui.quit();
    assert_eq!(api.model.turns(), 1);

    // Resumed, it can be woken before any prompt.
    let Some(again) = codex.args(["resume", &api.thread]).tui() else { return };
    wait_until(&world, "api", "idle");
    let gate = Gate::new();
    model.on("> welcome back", Reply::shell("echo unseen").held(&gate));
    lead_sends(&world, "api", "welcome back");
    let heard = &api.model.wait_for("> welcome back").conversation;
    assert!(heard.contains("> after /new"));

    again.kill();
    is_kept("after kill -9");
    gate.release();
    assert!(!api.model.wait_for("unseen").has("after kill -9"));
}

#[test]
fn a_tui_with_no_shared_server_is_woken_by_the_queue() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    let Some(api) = start(&world, &model, codex.args(["--no-daemon"]), "api") else { return };
    let (_, forecast) = lead_sends(&world, "api", "by the queue");
    assert_eq!(forecast, "was idle, waking it now by queue");
    api.model.wait_for("> by the queue");

    wait_until(&world, "api", "idle");
    if cfg!(target_os = "linux") {
        api.tui.prompt("/new");
        wait_until(&world, "api", "offline");
    }
    api.tui.kill();
    wait_until(&world, "api", "offline");
}

#[test]
fn a_frozen_server_and_a_queue_that_runs_nothing_end_in_a_notice() {
    let world = crate::world();
    world.config("[mail]\ndeadline = \"1s\"\n");
    let control = world.folder("home/.codex/app-server-control");
    let _frozen = UnixListener::bind(control.join("app-server-control.sock")).unwrap();
    let program = world.write("bin/codex", "#!/bin/sh\necho \"$*\" >>\"$CODEX_HOME/queued\"\n");
    world.program("chmod").arg("+x").arg(program).ok();
    let inside = world.hailer(["register", "api"]).env("CODEX_SANDBOX_NETWORK_DISABLED", "1");
    inside.env("CODEX_SESSION_ID", "abc").ok();
    script_name(&world, "lead");

    let (id, _) = lead_sends(&world, "api", "anyone there");
    let notice = wait_for_notice(&world, "lead");
    assert!(notice.contains("by queue"), "{notice}");
    assert!(receipt(&world, &id)["delivered_at"].is_null());
    let queued = std::fs::read_to_string(control.with_file_name("queued")).unwrap();
    assert!(queued.starts_with("queue --thread=abc --message=[hailer] Mail from lead"), "{queued}");
    assert!(!queued.contains("anyone there"));
}
