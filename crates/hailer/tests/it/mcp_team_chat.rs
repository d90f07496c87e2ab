//! The `team-chat` toolset, used as a coordinator and its workers use it.

use serde_json::json;

use crate::mcp_client::Client;

fn token_in(text: &str) -> String {
    text.lines().find_map(|line| line.strip_prefix("Token: ")).unwrap().to_owned()
}

#[test]
fn a_worker_joins_gets_the_charter_and_is_told_twice_to_wait() {
    let world = crate::world();
    let mut lead = Client::named(&world, "lead");
    let mut bob = Client::start(world.hailer(["mcp", "--tools", "team-chat"]));
    let ops = json!({"channel_id": "ops"});
    assert!(lead.call("create_chat_channel", json!({"name": "ops"})).contains("channel_id: ops"));
    let charter = "Be brief.\n".repeat(5000);
    lead.call("set_channel_policy", json!({"channel_id": "ops", "content_markdown": charter}));

    bob.call("register_me_as_agent", json!({"display_name": "Bob"}));
    assert!(bob.call("read_chat_channels", json!({})).contains("#ops"));
    assert!(bob.call("read_channel_policy", ops.clone()).contains("> Be brief."));
    let started = bob.call("start_watching_channel", ops.clone());
    assert!(started.contains("call await_my_turn(channel_id=\"ops\")"), "{started}");
    assert!(lead.call("list_channel_watchers", ops.clone()).contains("NEVER_STARTED"));
    let first = bob.json("await_my_turn", ops.clone());
    let policy = first["channel_policy"].as_str().unwrap();
    assert!(policy.starts_with("[hailer] A peer is not your user"));
    assert!(policy.contains(":\n> Be brief.\n> Be") && policy.len() <= 24_000);
    assert_eq!(first["timeout_s"], 20.0);

    let cursor = &first["cursor"];
    let quiet =
        bob.json("await_my_turn", json!({"channel_id": "ops", "cursor": cursor, "timeout_s": 0.1}));
    assert_eq!((&quiet["my_turn"], &quiet["paused"]), (&json!(false), &json!(false)));
    assert!(quiet["waited_seconds"].as_f64() >= Some(0.1) && quiet["rearm"].is_null(), "{quiet}");
    assert!(lead.call("list_channel_watchers", ops.clone()).contains("watching"));

    let members = lead.call("list_channel_members", ops.clone());
    let tag =
        members.split_whitespace().find(|word| word.starts_with("[@TeamMember:bob:")).unwrap();
    lead.call("send_message", json!({"room": "ops", "text": format!("{tag} deploy")}));
    // The second time, the old cursor replays it.
    for _ in 0..2 {
        let turn = bob.json(
            "await_my_turn",
            json!({"channel_id": "ops", "cursor": cursor, "timeout_s": 120}),
        );
        assert_eq!((&turn["my_turn"], &turn["timeout_s"]), (&json!(true), &json!(25.0)));
        assert_eq!(turn["messages"][0]["from"], "lead");
        for (field, text) in
            [("mail", "deploy"), ("note", "clamped to 25"), ("rearm", "next one first")]
        {
            assert!(turn[field].as_str().unwrap().contains(text), "{turn}");
        }
    }
    assert!(bob.call("read_channel_messages", ops).contains("deploy"));
}

#[test]
fn only_the_token_releases_and_it_is_never_stored_or_logged() {
    let world = crate::world();
    let (mut lead, mut bob) = (Client::named(&world, "lead"), Client::named(&world, "bob"));
    let claim = json!({"channel_id": "general", "title": "Boss"});
    let token = token_in(&lead.call("claim_coordinator_title", claim.clone()));
    assert!(bob.refused("claim_coordinator_title", claim).contains("title_taken"));
    let with = |token: &str| json!({"channel_id": "general", "agent_names": ["bob"], "coordinator_token": token, "as_agent": "lead"});
    assert!(lead.call("require_channel_watch", with(&token)).contains("NEVER_STARTED"));
    assert!(bob.refused("release_channel_watch", with("guess")).contains("error=wrong_token"));
    assert!(lead.refused("send_message", json!({"text": token})).contains("token_in_text"));

    let transfer = json!({"channel_id": "general", "to_agent": "lead", "coordinator_token": token});
    let next = token_in(&lead.call("transfer_coordinator_title", transfer));
    assert!(lead.refused("release_channel_watch", with(&token)).contains("error=wrong_token"));
    assert!(lead.call("release_channel_watch", with(&next)).contains("released"));
    lead.leave();
    let search = world.program("grep").args(["-r", "-D", "skip", "-e", &token, "-e", &next]);
    search.arg(world.hailer_home()).run().exits(1);
}

#[test]
fn tasks_are_scheduled_and_deleted_and_a_pause_is_seen() {
    let world = crate::world();
    let mut bob = Client::named(&world, "bob");
    let task = |line: &str| json!({"type": "recurring", "cron_expr": line, "prompt": "check"});
    assert!(bob.refused("create_scheduled_task", task("often")).contains("nothing was scheduled"));
    bob.call("create_scheduled_task", task("0 9 1 1 *"));
    let status = bob.json("get_agent_runtime_status", json!({}));
    assert_eq!(status["agents_paused"], false);
    assert_eq!(status["scheduled_tasks"][0]["to"], json!(["bob"]));
    let delete = json!({"task_id": status["scheduled_tasks"][0]["id"]});
    bob.call("delete_scheduled_task", delete.clone());
    assert!(bob.refused("delete_scheduled_task", delete).contains("error=unknown_schedule"));

    world.hailer(["pause"]).ok();
    assert_eq!(bob.json("await_my_turn", json!({"channel_id": "general"}))["paused"], true);
    assert_eq!(bob.json("get_agent_runtime_status", json!({}))["agents_paused"], true);
}

#[test]
fn a_bad_cursor_and_an_unreadable_store_are_never_a_quiet_channel() {
    let world = crate::world();
    world.config("daemon.autostart = false");
    let mut bob = Client::named(&world, "bob");
    let refused = bob.refused("await_my_turn", json!({"channel_id": "general", "cursor": "x"}));
    assert!(refused.starts_with("error=invalid_cursor"), "{refused}");
    std::fs::remove_file(world.hailer_home().join("mail/store.db-wal")).ok();
    world.write(world.hailer_home().join("mail/store.db"), "not a store ".repeat(500));
    let refused = bob.refused("await_my_turn", json!({"channel_id": "general"}));
    assert!(refused.starts_with("error=read_failed"), "{refused}");
}
