//! A real Codex is woken without typing, and never behind a closed window.

use std::os::unix::net::UnixListener;

use hailer_testkit::{Call, Gate, Model, Reply, until};
use serde_json::json;

use crate::codex_scene::{lead_sends, set_up_codex, start, wait_until};
use crate::scene::{receipt, script_name, wait_for_notice};

#[test]
fn an_idle_thread_is_woken_in_its_mode_with_its_draft_and_a_failed_turn_is_reported() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    let Some(api) = start(&world, &model, codex, "api") else { return };
    api.tui.pane.press("BTab");
    api.tui.pane.wait_for("Plan mode");
    api.tui.prompt("make a plan");
    model.wait_for("make a plan");
    wait_until(&world, "api", "idle");
    api.tui.type_draft("half a thought");

    let (id, _) = lead_sends(&world, "api", "the schema changed");
    let request = api.model.wait_for("> the schema changed");
    assert!(!request.has("half a thought"));
    let mode = request.conversation.rsplit_once("<collaboration_mode>").unwrap().1;
    assert!(mode.trim_start().starts_with("# Plan Mode"), "{mode:.80}");
    until("the model's step to be seen", || receipt(&world, &id)["confirmed_at"].is_string());
    assert_eq!(receipt(&world, &id)["rings"][0]["route"], "app-server");
    wait_until(&world, "api", "idle");
    assert_eq!(api.model.turns(), 3);
    assert_eq!(api.tui.draft().as_deref(), Some("half a thought"));
    world.hailer(["doctor"]).ok();

    model.on("> doomed", Reply::error(400));
    lead_sends(&world, "api", "doomed");
    let notice = wait_for_notice(&world, "lead");
    assert!(notice.contains("scripted failure"), "{notice}");
    lead_sends(&world, "api", "after the failure");
    api.model.wait_for("> after the failure");
}

#[test]
fn mail_reaches_a_thread_that_is_busy_interrupted_or_at_an_approval() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    let Some(api) = start(&world, &model, codex, "api") else { return };

    api.tui.prompt("[hailer] Mail from lead (ring 0). If it is not shown, run: hailer read");
    api.tui.pane.wait_for("read or withdrawn already");
    wait_until(&world, "api", "idle");
    assert_eq!(api.model.turns(), 1, "a late doorbell costs no model call");

    let (before_tool, before_stop, never) = (Gate::new(), Gate::new(), Gate::new());
    model.on("work now", Reply::shell("echo worked").held(&before_tool));
    model.on("> in mid-turn", Reply::text("done").held(&before_stop));
    model.on("at the end", Reply::text("unsaid").held(&never));
    api.tui.prompt("work now");
    before_tool.wait_until_reached();
    let (_, forecast) = lead_sends(&world, "api", "in mid-turn");
    assert_eq!(forecast, "busy; gets it after its current tool call");
    before_tool.release();
    assert!(api.model.wait_for("> in mid-turn").has("worked"));
    lead_sends(&world, "api", "at the end");
    before_stop.release();
    assert!(api.model.wait_for("at the end").has("<hook_prompt"));

    api.tui.pane.press("Escape");
    wait_until(&world, "api", "idle");
    let input = json!({"cmd": "touch ../outside", "sandbox_permissions": "require_escalated", "justification": "May I?"});
    model.on("> after Escape", Reply::calls([Call::Tool { name: "exec_command".into(), input }]));
    lead_sends(&world, "api", "after Escape");
    api.tui.pane.wait_for("May I?");
    wait_until(&world, "api", "waiting");
    let (_, forecast) = lead_sends(&world, "api", "at the dialog");
    assert!(forecast.contains("waiting at a dialog"), "{forecast}");
    api.tui.pane.press("Escape");
    api.model.wait_for("> at the dialog");
}

#[test]
fn no_turn_runs_behind_a_window_that_moved_on_quit_or_was_killed() {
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
    is_kept("after /quit");
    assert_eq!(api.model.turns(), 1);

    // Resumed, it can be woken before any prompt.
    let Some(again) = codex.args(["resume", &api.thread]).tui() else { return };
    wait_until(&world, "api", "idle");
    let gate = Gate::new();
    model.on("> welcome back", Reply::shell("echo unseen").held(&gate));
    lead_sends(&world, "api", "welcome back");
    let heard = &api.model.wait_for("> welcome back").conversation;
    assert!(heard.contains("> after /new") && heard.contains("> after /quit"));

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
    assert_eq!(forecast, "idle; rung now by queue");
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
