//! What climbs the human's ladder, how far, and what ends the climb.

use hailer_testkit::{Signal, eventually, until};
use insta::assert_snapshot;
use serde_json::json;

use crate::human_scene::*;
use crate::mcp_client::Client as Mcp;
use crate::scene::{agents, mail, masks, receipt, said, script_name, send, wait_until_settled};

#[test]
fn each_priority_stops_at_its_rung_and_nobody_present_is_paged() {
    let world = crate::world();
    let endpoint = webhook(&world, "ladder.show = false");
    script_name(&world, "api");
    let api = |presence| world.hailer(["--as", "api"]).env("HAILER_PRESENCE", presence);
    let present = to_human(api("present"), "present", "critical");
    let low = to_human(api("absent"), "low", "low");
    let plain = send(api("absent").args(["send", "plain", "--to", "human"]));
    let critical = to_human(api("absent"), "critical", "critical");
    let _masks = masks();
    assert_snapshot!(wait_for_step(&world, &critical, "call").join("\n"), @r"
    chat: inbox
    warning: away (HAILER_PRESENCE)
    push: by webhook
    call failed: no phone line is set up
    ");
    assert!(mail(&world, "api")[0].contains("cannot be called"));
    let medium = to_human(api("absent"), "medium", "medium");
    wait_for_step(&world, &medium, "push");
    wait_out_a_climb(&world);
    assert_eq!([&present, &low, &plain, &medium].map(|id| steps(&world, id).len()), [1, 1, 0, 3]);
    let firsts: Vec<_> =
        pushed(&endpoint).iter().map(|it| it.lines().next().unwrap().to_owned()).collect();
    assert_eq!(firsts, ["critical", "medium"]);

    mail(&world, "human");
    wait_for_step(&world, &present, "is escalated no further: read");
    wait_until_settled(&world);
}

#[test]
fn a_return_suspends_a_question_and_its_answer_works_once() {
    let world = crate::world();
    world.config("ladder.look = '100ms'\nladder.confirm = '1h'\nladder.show = false");
    let [api] = agents(&world, ["api"]);
    leave(&world);
    let asking =
        api.hailer(["ask", "human", "Ship?", "--choice", "Yes", "--choice", "Not yet"]).spawn();
    asking.wait_for("no notifier is set up");
    let id = wait_for_page(&world, "Ship?");
    wait_for_step(&world, &id, "warning");
    world.hailer(["back"]).ok();
    wait_for_step(&world, &id, "suspended");
    let _masks = masks();
    assert_snapshot!(said(world.hailer(["answer"])), @r"
    [id] api asks (medium, [ago])
    > Ship?
      1. Yes
      2. Not yet
    → hailer answer ID TEXT, or: hailer ack ID
    ");
    assert!(said(world.hailer([""; 0])).contains("api asks: Ship? [Yes | Not yet]"));
    leave(&world);
    until("a second warning", || steps(&world, &id).len() == 4);

    for impostor in [api.hailer(["answer", &id, "1"]), world.hailer(["answer", &id, "1"])] {
        assert!(said(impostor).contains("only the human can"));
    }
    world.hailer(["answer", &id, "2"]).on_terminal().ok();
    let answer = asking.wait().ok().stdout;
    assert!(answer.contains("From your user") && answer.contains("> Not yet"), "{answer}");
    assert!(said(world.hailer(["answer", &id, "1"]).on_terminal()).contains("it was answered"));
    assert!(pages(&world).is_empty());
    assert!(
        said(api.hailer(["ask", "human", "x", "--choice", "a", "--choice", "a"])).contains("twice")
    );
}

#[test]
fn unheard_mail_climbs_with_its_senders_override_until_it_is_heard() {
    let world = crate::world();
    let endpoint = webhook(&world, "");
    script_name(&world, "api");
    let urgent =
        ["send", "the build is red", "--to", "api", "--deadline", "1ms", "--priority", "medium"];
    world.hailer(urgent).env("HAILER_PRESENCE", "absent").ok();
    assert_eq!(endpoint.wait_for("api has not heard").json()["title"], "Mail is unheard");
    assert_eq!(pages(&world).len(), 1);
    mail(&world, "api");
    assert!(pages(&world).is_empty());
}

#[test]
fn an_ask_that_gives_up_still_climbs_and_a_turn_that_fails_settles_nothing() {
    let world = crate::world();
    let endpoint = webhook(&world, "mail.deadline = '2s'\n");
    let [api] = agents(&world, ["api"]);
    script_name(&world, "lead");
    leave(&world);
    api.kill();
    let ask = ["--as", "lead", "ask", "api", "Ship?", "--priority", "medium"];
    world.hailer(ask).run().exits(1);
    endpoint.wait_for("api has not heard");

    let api = api.resume();
    assert!(api.prompt("go").text().contains("Ship?"));
    assert_eq!(pages(&world).len(), 1);
    api.fail_turn(500);
    let id = world.hailer(["search", "Ship"]).json()["messages"].take();
    let id =
        id.as_array().unwrap().iter().find(|it| it["kind"] == "question").unwrap()["id"].clone();
    until("the new cause", || {
        receipt(&world, id.as_str().unwrap())["cause"].to_string().contains("its turn failed")
    });
    assert_eq!(pages(&world).iter().filter(|it| it["matter"] == "unheard").count(), 1);
}

#[test]
fn a_page_does_not_expire_during_a_pause() {
    let world = crate::world();
    let endpoint = webhook(&world, "ladder.expire = '1h'\n");
    leave(&world);
    world.hailer(["pause"]).ok();
    let id = to_human(world.hailer([""; 0]), "the disk is full", "medium");
    let two_hours_back = "UPDATE pause SET since = since - 7200e6;
        UPDATE pages SET state = json_set(state, '$.raised_at', strftime('%FT%TZ', 'now', '-2 hours'))";
    crate::bad_input::store(&world).execute_batch(two_hours_back).unwrap();
    world.hailer(["resume"]).on_terminal().ok();
    wait_for_step(&world, &id, "push");
    assert_eq!(pushed(&endpoint), ["the disk is full"]);
}

#[test]
fn an_absent_member_and_an_agent_at_a_dialog_page_once_each() {
    let world = crate::world();
    let settings = "roster.absent = '500ms'\nevents.round = '200ms'";
    let endpoint = webhook(&world, settings);
    let [api, web] = agents(&world, ["api", "web"]);
    leave(&world);
    api.prompt("go");
    api.ask_permission();
    assert_eq!(
        endpoint.wait_for("hailer attach project/api").json()["title"],
        "project/api is waiting at a dialog"
    );
    world.hailer(["roster", "require", "web"]).on_terminal().ok();
    web.exit();
    endpoint.wait_for("web is ");
    wait_out_a_climb(&world);
    assert_eq!(pushed(&endpoint).len(), 2, "{:?}", pushed(&endpoint));

    api.tool_call();
    world.hailer(["roster", "release", "web"]).on_terminal().ok();
    until("both pages to close", || pages(&world).len() == 1);
}

#[test]
fn pages_that_fall_due_together_are_one_push_and_the_budget_keeps_room() {
    let world = crate::world();
    let endpoint = webhook(&world, "push.daily = 2\npush.reserve = 1\npush.text = false");
    let ids = ["one", "two", "three"].map(|text| to_human(world.hailer([""; 0]), text, "medium"));
    ids.iter().for_each(|id| drop(wait_for_step(&world, id, "chat")));
    leave(&world);
    let push = endpoint.wait_for("3 things need you").json();
    assert_eq!(push["ids"], json!(ids));
    assert!(!push.to_string().contains("three"), "{push}");
    wait_for_step(&world, &ids[2], "push: by");

    assert!(said(world.hailer(["alert", "spent"])).contains("the daily budget of pushes is spent"));
    let mut mcp = Mcp::start(world.hailer(["mcp", "--tools", "human"]));
    assert!(
        mcp.call("alert_me", json!({"message": "fire", "severity": "critical"}))
            .starts_with("Pushed")
    );
    assert!(mcp.call("presence", json!({})).starts_with("away"));
    assert_eq!(endpoint.hits().len(), 2);
}

/// A stopped daemon finds what one on a sleeping laptop does: that its clock has leapt.
#[test]
fn sleep_skips_no_rung_and_counts_against_no_agent() {
    let world = crate::world();
    let settings = "daemon.autostart = false\ndaemon.safety_net = '100ms'\ndaemon.sleep = '2s'\n\
        ladder.look = '100ms'\nroster.escalate = '500ms'\nladder.show = false\n\
        approve.subscribe_all = true\npacing.bundle = '100ms'";
    let configure = |wait| {
        world.config(&format!("{settings}\nladder.confirm = '{wait}'\nroster.absent = '{wait}'\nevents.stalled_after = '{wait}'"))
    };
    configure("1h");
    script_name(&world, "api");
    leave(&world);
    world.hailer(["roster", "require", "api"]).on_terminal().ok();
    let [busy] = agents(&world, ["busy"]);
    busy.prompt("work");
    let id = to_human(world.hailer([""; 0]), "before the lid closed", "medium");
    let daemon = world.hailer(["daemon", "run"]).spawn();
    wait_for_step(&world, &id, "warning");
    // It must not be stopped with the store locked.
    let store = rusqlite::Connection::open(world.hailer_home().join("mail/store.db")).unwrap();
    store.busy_timeout(hailer_testkit::PATIENCE).unwrap();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    daemon.signal(Signal::STOP);
    store.execute_batch("COMMIT").unwrap();
    configure("2s");
    let watch =
        ["watchdog", "arm", "x", "--priority", "low", "--agent", "busy", "--every", "100ms"];
    world.hailer(watch).ok();
    let subscribe = ["--as", "api", "subscribe", "busy", "--events", "stalled"];
    world.hailer(subscribe).ok();
    let lid_closed = std::time::Instant::now();
    until("the sleep to outlast both waits", || lid_closed.elapsed().as_secs() >= 3);
    let woke = jiff::Timestamp::now();
    daemon.signal(Signal::CONT);

    let absence = wait_for_page(&world, "Roster");
    wait_for_step(&world, &id, "push failed");
    let time =
        |value: &serde_json::Value| value.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let stall = wait_for_page(&world, "has shown no life");
    let told = eventually("the watcher's mail", || {
        let found = world.hailer(["search", "stalled"]).json()["messages"].take();
        Some(found[0]["id"].as_str()?.to_owned())
    });
    let raised = [absence, stall, told].map(|notice| time(&receipt(&world, &notice)["queued_at"]));
    for at in raised.into_iter().chain([time(&receipt(&world, &id)["ladder"][2]["at"])]) {
        assert!(at.duration_since(woke).as_secs() >= 2, "{at} is too soon after {woke}");
    }
}
