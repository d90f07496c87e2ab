//! Loops that the wake budget misses: those inside the agents' turns, and slow ones.

use hailer_testkit::{Sealed, StandIn, until};
use serde_json::{Value, json};

use crate::scene::{agents, mail, masks, said, send};

fn pair() -> (Sealed, [StandIn; 2]) {
    let world = crate::world();
    world.config("budget.exchange = 4");
    let pair = agents(&world, ["api", "web"]);
    pair.iter().for_each(|agent| drop(agent.prompt("discuss it")));
    (world, pair)
}

/// They take turns, each hearing the other after a tool call. Returns what the last `send` said.
fn talk(pair: &[StandIn; 2], turns: std::ops::RangeInclusive<usize>) -> String {
    let say = |turn: usize| {
        let (from, to) = (&pair[(turn + 1) % 2], ["api", "web"][turn % 2]);
        from.hook("PostToolUse", json!({}));
        said(from.hailer(["send", "--to", to, &format!("point {turn}")]))
    };
    turns.map(say).fold(String::new(), |_, last| last)
}

fn need(world: &Sealed, name: &str) -> Value {
    world.hailer(["status", name]).json()["need"].take()
}

#[test]
fn a_long_exchange_becomes_a_need_and_is_then_held_until_the_human_lifts_it() {
    let (world, pair) = pair();
    talk(&pair, 1..=3);
    assert_eq!((need(&world, "api"), need(&world, "web")), (Value::Null, Value::Null));
    talk(&pair, 4..=8);
    assert_eq!((need(&world, "api"), &need(&world, "web")["kind"]), (Value::Null, &json!("loop")));
    crate::human_scene::wait_for_page(&world, "If that goes on");

    let _masks = masks();
    insta::assert_snapshot!(talk(&pair, 9..=9), @r"
    Sent [id] in #project as api
      web: held: this exchange has gone on too long with no human input and no task closed; your user is told, so end your turn
    ");
    assert!(said(pair[0].hailer(["ask", "web", "still there?"])).contains("the question is held"));
    assert!(pair[0].hailer(["send", "to all"]).run().exits(1).stderr.contains("posts are refused"));
    assert!(pair[0].hailer(["send", "--to", "human", "help"]).ok().stdout.contains("human"));
    crate::human_scene::wait_for_page(&world, "Their further mail is held");
    assert!(!pair[1].hook("PostToolUse", json!({})).text().contains("point 9"));

    world.hailer(["lift", "api"]).on_terminal().ok();
    let given = pair[1].hook("PostToolUse", json!({})).text();
    assert!(given.contains("> point 9") && given.contains("> still there?"), "{given}");
    assert_eq!(need(&world, "web"), Value::Null);
}

#[test]
fn a_prompt_to_either_agent_lets_held_mail_go() {
    let (world, pair) = pair();
    world.config("budget.exchange = 4\nevents.round = '1s'");
    assert!(talk(&pair, 1..=9).contains("held"));
    pair[0].prompt("carry on");
    until("the mail to go", || pair[1].hook("PostToolUse", json!({})).text().contains("> point 9"));
}

#[test]
fn human_input_or_a_closed_task_starts_the_count_again() {
    let (world, pair) = pair();
    let attend: [&dyn Fn(); 3] = [
        &|| drop(pair[0].prompt("go on")),
        &|| drop(world.hailer(["send", "--to", "web", "go on"]).on_terminal().ok()),
        &|| {
            let id = send(pair[1].hailer(["send", "--task", "--to", "api", "do it"]));
            pair[0].hailer(["done", &id, "did it"]).ok();
        },
    ];
    for attend in attend.iter().cycle().take(4) {
        talk(&pair, 1..=2);
        attend();
    }
    talk(&pair, 1..=3);
    assert_eq!((need(&world, "api"), need(&world, "web")), (Value::Null, Value::Null));
}

#[test]
fn many_messages_one_way_are_no_exchange_but_posts_that_answer_each_other_are() {
    let (world, pair) = pair();
    for _ in 0..10 {
        pair[0].hailer(["send", "--to", "web", "more"]).ok();
    }
    assert_eq!(mail(&world, "web").len(), 10);
    let refused = (0..12).position(|turn| {
        pair[(turn + 1) % 2].hailer(["send", "and another thing"]).run().code == 1
    });
    assert_eq!(refused, Some(7));
}

#[test]
fn a_stalled_worker_that_watches_its_lead_does_not_keep_both_going() {
    let world = crate::world();
    world.config(
        "approve.subscribe = true\ntask.idle = '50ms'\nwake.turn_end = '1ms'\nevents.poll = '50ms'\n\
        pacing.bundle = '50ms'\npacing.digest = '100ms'",
    );
    let [lead, web] = agents(&world, ["lead", "web"]);
    send(lead.hailer(["send", "--task", "--to", "web", "port the page"]));
    web.hailer(["subscribe", "lead", "--events", "turn_end"]).ok();
    let turn = |agent: &StandIn, about: &str| {
        let given = agent.answer_ring().text();
        assert!(given.contains(about), "{given}");
        agent.tool_call();
        // However short the turn, hailer has then seen it.
        crate::human_scene::pages(&world);
        agent.stop();
    };
    turn(&web, "port the page");
    turn(&web, "You went idle");
    for _ in 0..3 {
        turn(&lead, "Stalled: web");
        turn(&web, "lead: turn_end");
    }
    crate::human_scene::wait_for_page(&world, "hailer send --to project/web");
    assert_eq!(lead.rings().len(), 3);
    assert!(mail(&world, "lead").concat().contains("Stalled: web"));
}
