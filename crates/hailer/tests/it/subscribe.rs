//! Subscriptions through the real binary and daemon, with stand-ins for the sessions.

use hailer_testkit::{InboxState, Sealed, StandIn, eventually, until};
use serde_json::{Value, json};

use crate::mcp_client::Client;
use crate::scene::{agents, said, script_name};

const ALLOWED: &str = "approve.subscribe_all = true\napprove.take_over = true\n";
const QUICK: &str = "pacing.bundle = '100ms'\nwake.turn_end = '200ms'\n";
const SLOW: &str = "pacing.bundle = '1h'\n";

fn world(config: &str) -> Sealed {
    let world = crate::world();
    world.config(&format!("{ALLOWED}{config}"));
    world
}

fn subscribe(watcher: &StandIn, words: &str) -> String {
    let subscribed = watcher.hailer(["subscribe"]).args(words.split(' ')).json();
    subscribed["subscriptions"][0]["id"].as_str().unwrap().to_owned()
}

/// Ends the turn that is running with these words.
pub fn reply(agent: &StandIn, text: &str) {
    agent.transcript().assistant_step();
    assert!(agent.hook("Stop", json!({ "last_assistant_message": text })).is_empty());
    agent.set_status(hailer_testkit::Status::Idle);
}

pub fn turn(agent: &StandIn, text: &str) {
    agent.prompt("go");
    reply(agent, text);
}

pub fn subscriptions(world: &Sealed) -> Vec<Value> {
    world.hailer(["subscriptions"]).json()["subscriptions"].as_array().unwrap().clone()
}

fn wait_until_held(world: &Sealed, events: usize) {
    until("the events to be held", || subscriptions(world)[0]["held"] == events);
}

/// The event mails that have been written, read or not.
fn event_mails(world: &Sealed, to: &str) -> Vec<String> {
    let log = world.hailer(["log", "--room", "project"]).json();
    let mails = log["messages"].as_array().unwrap().iter();
    let mails = mails
        .filter(|it| it["kind"] == "event" && it["to"].as_array().unwrap().contains(&json!(to)));
    mails.map(|it| it["text"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn held_events_are_listed_survive_the_daemon_and_go_with_the_next_urgent_one() {
    let world = world(SLOW);
    let [lead, api] = agents(&world, ["lead", "api"]);
    subscribe(&lead, "api --events turn_end,question_asked");
    turn(&api, "first");
    turn(&api, "second");
    wait_until_held(&world, 2);
    let listed = said(lead.hailer(["subscriptions"]));
    assert!(listed.contains("HELD") && listed.contains("active"), "{listed}");
    assert!(subscriptions(&world)[0]["due"].is_string());
    let who = said(world.hailer(["who"]));
    assert!(who.ends_with("\napi is watched by lead\nlead watches api\n"), "{who}");
    assert_eq!(lead.rings().len(), 0);

    world.hailer(["daemon", "stop"]).ok();
    api.prompt("go");
    api.ask_permission();
    let text = lead.answer_ring().text();
    assert!(text.starts_with("[hailer] Automated, not from your user"), "{text}");
    let lines =
        "> 3 events:\n> api: turn_end \"first\"\n> api: turn_end \"second\"\n> api: question_asked";
    assert!(text.contains(lines), "{text}");
}

#[test]
fn all_includes_later_agents_but_not_the_excluded_or_the_watcher() {
    let world = world(QUICK);
    let [lead, noisy] = agents(&world, ["lead", "noisy"]);
    subscribe(&lead, "--all --exclude noisy --events turn_end");
    let [late] = agents(&world, ["late"]);
    turn(&lead, "mine");
    turn(&noisy, "noise");
    turn(&late, "news");
    assert!(lead.answer_ring().text().contains("> 1 event:\n> late: turn_end \"news\""));
}

#[test]
fn once_with_a_pattern_ends_on_the_first_match_and_not_on_an_error() {
    let world = world(QUICK);
    let [lead, api] = agents(&world, ["lead", "api"]);
    subscribe(&lead, r"api --once --match (?i)\d+.passed --events turn_end,error");
    turn(&api, "still going");
    api.prompt("go");
    api.fail_turn(400);
    assert!(lead.answer_ring().text().contains("> 1 event:\n> api: error"));
    lead.stop();
    turn(&api, "12 PASSED");
    turn(&api, "13 passed");
    assert!(lead.answer_ring().text().contains("> 1 event:\n> api: turn_end \"12 PASSED\""));
    assert!(subscriptions(&world).is_empty());
}

#[test]
fn a_busy_watcher_gets_one_follow_up() {
    let world = world(QUICK);
    let [lead, api] = agents(&world, ["lead", "api"]);
    subscribe(&lead, "api --events turn_end");
    lead.prompt("work");
    for n in 1..=3 {
        turn(&api, &format!("step {n}"));
        until("the mail", || event_mails(&world, "lead").concat().contains(&format!("step {n}")));
    }
    let text = lead.stop().text();
    assert_eq!((text.matches("From hailer").count(), text.matches("turn_end").count()), (1, 3));
    assert!(lead.stop().is_empty() && lead.rings().is_empty());
}

#[test]
fn a_reply_that_ask_returned_is_not_told_again() {
    let world = world(QUICK);
    let [lead, api] = agents(&world, ["lead", "api"]);
    subscribe(&lead, "api --events turn_end");
    let ask = lead.hailer(["ask", "api", "Which port?"]).spawn();
    assert!(api.answer_ring().text().contains("Which port?"));
    api.hailer(["send", "--to", "lead", "8080"]).ok();
    assert!(ask.wait().ok().stdout.contains("8080"));
    reply(&api, "I told lead");
    turn(&api, "other work");
    let mails =
        eventually("the mail", || Some(event_mails(&world, "lead")).filter(|it| !it.is_empty()));
    assert_eq!(mails, ["1 event:\napi: turn_end \"other work\""]);
}

#[test]
fn a_question_in_the_middle_of_a_job_does_not_hide_its_end() {
    let world = world(QUICK);
    let [lead, api] = agents(&world, ["lead", "api"]);
    subscribe(&lead, "api --events turn_end");
    api.prompt("build");
    let ask = lead.hailer(["ask", "api", "How far?"]).spawn();
    until("the question", || api.tool_call().text().contains("How far?"));
    api.hailer(["send", "--to", "lead", "halfway"]).ok();
    ask.wait().ok();
    reply(&api, "built");
    assert!(lead.answer_ring().text().contains("api: turn_end \"built\""));
}

#[test]
fn a_silent_build_is_stalled_once_with_heartbeats_and_is_never_called_dead() {
    let world = world(&format!("{QUICK}status.stamp_life = '100ms'\npacing.cap = 1\n"));
    let [api] = agents(&world, ["api"]);
    script_name(&world, "lead");
    api.prompt("build");
    let options =
        ["--stalled-after", "1s", "--heartbeat", "1s", "--events", "stalled,dead,offline"];
    world.hailer(["--as", "lead", "subscribe", "api"]).args(options).ok();
    let mut all = String::new();
    until("three heartbeats, past a cap of one", || {
        all += &world.hailer(["--as", "lead", "read"]).ok().stdout;
        all.contains("stalled") && all.matches("heartbeat (running: api)").count() >= 3
    });
    assert_eq!(all.matches("api: ").count(), 1, "{all}");
    assert_eq!(world.hailer(["who"]).json()["agents"][0]["status"]["state"], "busy");
}

#[test]
fn two_agents_that_watch_each_other_fall_silent_until_there_is_real_news() {
    let world = world(QUICK);
    let pair = agents(&world, ["ann", "bob"]);
    subscribe(&pair[0], "bob");
    subscribe(&pair[1], "ann");
    turn(&pair[0], "hello");
    let (mut taken, mut turns) = ([0, 0], 0);
    until("a mail that wakes nobody", || {
        for (agent, taken) in pair.iter().zip(&mut taken) {
            if agent.rings().len() > *taken {
                *taken += 1;
                if !agent.answer_ring().is_empty() {
                    while !agent.stop().is_empty() {}
                    turns += 1;
                }
            }
        }
        let log = world.hailer(["log", "--room", "project"]).json();
        let Some(newest) = log["messages"].as_array().unwrap().last() else { return false };
        // A mail that has just been merged into another is no longer there to show.
        let shown = world.hailer(["show", "--json", newest["id"].as_str().unwrap()]).run().json();
        let receipt = &shown["receipts"][0];
        receipt.is_object() && receipt["deadline"].is_null()
    });
    // An all_idle that comes apart from its reply costs turns of its own.
    assert!((4..=12).contains(&turns), "{turns} turns");

    // The first of these turns may take mail that was on its way, and so still be part of the loop.
    for _ in 0..2 {
        pair[0].prompt("a person's prompt");
        while !pair[0].stop().is_empty() {}
    }
    pair[1].wait_for_rings(taken[1] + 1);
}

#[test]
fn a_watcher_that_cannot_be_woken_ends_with_one_mail_few_rings_and_one_line_for_the_human() {
    let world = world(&format!("{QUICK}mail.deadline = '1s'\n"));
    let [lead, api] = agents(&world, ["lead", "api"]);
    subscribe(&lead, "api --events turn_end,error");
    lead.set_inbox(InboxState::Deaf);
    let store = rusqlite::Connection::open(world.hailer_home().join("mail/store.db")).unwrap();
    let humans = || world.hailer([""; 0]).json()["needs_human"].to_string();
    for round in 1..=10 {
        for _ in 0..49 {
            let sql =
                "INSERT INTO events SELECT NULL, id, 'turn_end', unixepoch() * 1000000, 'done'
                FROM agents WHERE plain = 'api'";
            store.execute(sql, []).unwrap();
        }
        api.prompt("go");
        api.fail_turn(400);
        let head = format!("{} events", round * 50);
        until(&head, || event_mails(&world, "lead").concat().contains(&head));
        if round == 5 {
            until("the human to be told", || humans().contains("1 unread message"));
        }
    }
    assert_eq!(event_mails(&world, "lead").len(), 1);
    assert!(lead.rings().len() <= 2, "{:?}", lead.rings());
    assert!(humans().contains("1 unread message"), "{}", humans());
    let text = lead.prompt("back again").text();
    assert!(text.contains("500 events") && !text.contains("Cut short"), "{text}");
    assert_eq!(text.matches("api: error").count(), 10, "{text}");
}

#[test]
fn a_pause_holds_even_urgent_events_until_it_ends() {
    let world = world(QUICK);
    let [lead, api] = agents(&world, ["lead", "api"]);
    subscribe(&lead, "api");
    world.hailer(["pause"]).ok();
    api.prompt("go");
    api.ask_permission();
    assert!(event_mails(&world, "lead").is_empty() && lead.rings().is_empty());
    world.hailer(["resume"]).ok();
    assert!(lead.answer_ring().text().contains("api: question_asked"));
}

#[test]
fn a_subscription_keeps_its_other_agents_and_ends_with_the_last_or_with_its_watcher() {
    let world = world(QUICK);
    let [lead, api, web] = agents(&world, ["lead", "api", "web"]);
    subscribe(&lead, "api web --events turn_end");
    web.hailer(["unregister"]).ok();
    assert_eq!(subscriptions(&world)[0]["agents"], json!(["api"]));
    lead.prompt("work");
    turn(&api, "last words");
    api.hailer(["unregister"]).ok();
    until("the subscription to end", || subscriptions(&world).is_empty());
    let text = lead.tool_call().text();
    assert!(text.contains("last words") && text.contains("api was unregistered"), "{text}");

    subscribe(&lead, "--all");
    lead.hailer(["unregister"]).ok();
    assert!(subscriptions(&world).is_empty());
}

#[test]
fn only_its_watcher_or_the_human_ends_a_subscription() {
    let world = world(SLOW);
    let [lead, api] = agents(&world, ["lead", "api"]);
    let id = subscribe(&lead, "api --events turn_end");
    assert_eq!(subscribe(&lead, "@API --events turn_end"), id, "asking again adds nothing");
    turn(&api, "done");
    wait_until_held(&world, 1);
    assert!(said(api.hailer(["unsubscribe", &id])).contains("only the human can end lead's"));
    let ended = world.hailer(["unsubscribe", &id]).on_terminal().ok().stdout;
    assert!(ended.contains("dropping 1 held event"), "{ended}");
    subscribe(&lead, "api");
    lead.hailer(["unsubscribe", "--all"]).ok();
    assert!(subscriptions(&world).is_empty());
}

#[test]
fn a_take_over_moves_settings_held_events_and_unread_mail() {
    let world = world(SLOW);
    let [old, new, api] = agents(&world, ["old", "new", "api"]);
    subscribe(&old, "api new --events turn_end,error --digest 2h");
    old.kill();
    api.prompt("go");
    api.fail_turn(400);
    turn(&api, "recovered");
    until("the error to be mailed", || event_mails(&world, "old").len() == 1);
    wait_until_held(&world, 1);
    let moved = new.hailer(["subscribe", "--take-over", "old"]).json()["subscriptions"][0].take();
    let kept = ["watcher", "agents", "digest", "held"].map(|key| moved[key].clone());
    assert_eq!(kept, [json!("new"), json!(["api"]), json!("2h"), json!(1)]);
    assert!(new.answer_ring().text().contains("Unread by old: 1 event:\n> api: error"));
}

#[test]
fn the_mcp_tools_subscribe_list_and_unsubscribe() {
    let world = crate::world();
    world.config(QUICK);
    let (mut lead, [api]) = (Client::named(&world, "lead"), agents(&world, ["api"]));
    let terms = json!({"agents": ["api"], "events": "turn_end", "match": "^done"});
    assert!(lead.call("subscribe", terms).contains("is pending"));
    let id = subscriptions(&world)[0]["id"].as_str().unwrap().to_owned();
    world.hailer(["approve", &id]).ok();
    assert!(lead.call("wait", json!({})).contains("was approved"));
    turn(&api, "not done");
    turn(&api, "done");
    assert!(lead.call("wait", json!({})).contains("> 1 event:\n> api: turn_end \"done\""));
    assert!(lead.call("list_subscriptions", json!({})).contains("match /^done/"));
    assert!(lead.refused("subscribe", json!({})).contains("either names or --all"));
    assert!(lead.refused("unsubscribe", json!({})).contains("either 'ids' or 'all'"));
    assert_eq!(lead.call("unsubscribe", json!({"ids": [id]})), format!("Ended subscription {id}."));
}

#[test]
fn bad_input_is_refused_with_what_is_allowed() {
    let world = world("daemon.autostart = false\n");
    ["lead", "api"].into_iter().for_each(|name| script_name(&world, name));
    let run = |words: &str| world.hailer(["--as", "lead", "subscribe"]).args(words.split(' '));
    let many: Vec<_> = (0..51).map(|n| format!("a{n}")).collect();
    for (words, wanted) in [
        ("apj", "did you mean 'api'?"),
        ("--all --exclude apj", "did you mean 'api'?"),
        ("lead", "nobody watches themselves"),
        ("human", "no session to watch"),
        ("api --exclude api", "--exclude goes with --all"),
        ("api --events turnend", "did you mean 'turn_end'? the events are question_asked, error"),
        ("api --quiet-hours 22:00-07:00 --tz Europe/Berln", "did you mean 'Europe/Berlin'?"),
        ("api --quiet-hours 22-7", "as in 22:00-07:00"),
        ("api --tz UTC", "--tz goes with --quiet-hours"),
        ("api --match (", "is not valid: unclosed group"),
        ("api --match (a{999}){999}", "repeats too much"),
        (&format!("api --match {}", "a".repeat(201)), "over 200 characters"),
        ("api --match x --events error", "it applies to turn_end"),
        ("api --heartbeat 0", "use 1s or more"),
        ("api --digest 5", "write a number and a unit"),
        ("--take-over api", "api has no subscriptions"),
        ("--take-over api --once", "a take-over has no agents or options"),
        (&many.join(" "), "over the limit of 50"),
    ] {
        let refused = run(words).run().exits(1).stderr;
        assert!(
            refused.contains(wanted) && refused.contains("nothing was subscribed"),
            "{refused}"
        );
    }
    assert!(subscriptions(&world).is_empty());
    for n in 1..=20 {
        run(&format!("api --digest {n}m")).ok();
    }
    assert!(run("api").run().exits(1).stderr.contains("the limit of 20"));
}
