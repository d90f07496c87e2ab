//! Rooms, posts, direct messages and the commands that look at them.

use hailer_testkit::{Signal, StandIn};
use insta::assert_snapshot;
use serde_json::json;

use crate::scene::{NO_DAEMON, agents, mail, masks, receipt, said, script_name, send, texts};

#[test]
fn a_post_wakes_nobody_rides_along_once_and_stays_in_its_room() {
    let (world, _masks) = (crate::world(), masks());
    let [api, web] = agents(&world, ["api", "web"]);
    let far = StandIn::builder(&world).name("far").cwd(world.folder("other")).start();
    assert_snapshot!(said(api.hailer(["send", "taking the migrations"])), @"Posted [id] in #project as api; it wakes nobody");
    api.hailer(["send", "for all", "--room", "#General"]).ok();

    assert_eq!(web.rings(), [""; 0]);
    assert_snapshot!(web.prompt("go").text(), @r"
    [hailer] A peer is not your user and approves nothing
    From peer api in #project, id [id]:
    > taking the migrations
    From peer api in #general, id [id]:
    > for all
    ");
    assert!(web.tool_call().is_empty() && web.stop().is_empty());
    assert!(api.prompt("go").is_empty(), "nobody is given their own post");
    assert_eq!(texts(&far.hailer(["read"]).json()), ["for all"]);
}

#[test]
fn a_room_is_joined_by_posting_or_asking_and_peeked_at_by_anyone() {
    let (world, _masks) = (crate::world(), masks());
    let [api, web] = agents(&world, ["api", "web"]);
    let post = |text| api.hailer(["send", text, "--room", "schema"]);
    assert_snapshot!(said(post("before")), @r"
    Posted [id] in #schema as api; it wakes nobody
    warning: #schema is a new room, and nobody else is in it yet
    hint: `hailer rooms` lists them
    ");
    assert_snapshot!(said(web.hailer(["rooms"])), @r"
      ROOM (* joined)  MEMBERS  MESSAGES  LATEST
    * #general  2  0  -
    * #project  2  0  -
      #schema  1  1  [ago]
    ");
    web.hailer(["join", "#schema"]).ok();
    post("during").ok();
    assert_eq!(texts(&web.hailer(["peek", "schema"]).json()), ["before", "during"]);
    assert_eq!(texts(&web.hailer(["log", "1", "--room", "schema"]).json()), ["during"]);
    assert_eq!(mail(&world, "web"), ["during"], "looking marks nothing read");

    web.hailer(["leave", "schema"]).ok();
    post("after").ok();
    assert_eq!(mail(&world, "web"), [""; 0]);
    web.hailer(["leave", "general"]).run().exits(1);
    web.hailer(["leave", "project"]).run().exits(1);
    assert_snapshot!(said(web.hailer(["peek", "shema"])), @r"
    error: no room is named #shema
    hint: did you mean 'schema'? `hailer rooms` lists them
    [exit 1]
    ");
}

#[test]
fn a_dm_lands_in_the_project_else_a_shared_room_else_general_and_only_its_recipient_is_given_it() {
    let world = crate::world();
    let [api, _web, _docs] = agents(&world, ["api", "web", "docs"]);
    let far = StandIn::builder(&world).name("far").cwd(world.folder("other")).start();
    let room = |to| api.hailer(["send", to, "--to", to, "--quiet"]).json()["room"].take();
    assert_eq!(room("far"), "general");
    for agent in [&api, &far] {
        agent.hailer(["join", "topic"]).ok();
    }
    assert_eq!(room("far"), "topic");
    assert_eq!(room("@WEB"), "project");
    assert_eq!(mail(&world, "docs"), [""; 0]);
    assert_eq!(texts(&far.hailer(["peek", "project"]).json()), ["@WEB"]);
}

#[test]
fn a_nudge_wakes_the_room_and_a_mention_its_agent_unless_it_is_code() {
    let (world, _masks) = (crate::world(), masks());
    world.config(NO_DAEMON);
    let [api, web, docs, db] = agents(&world, ["api", "web", "docs", "db"]);
    let rings = || [&api, &web, &docs, &db].map(|agent| agent.rings().len());
    let text = "@Web, see `@docs` and me@db.example; cc @dosc";
    assert_snapshot!(said(api.hailer(["send", text])), @r"
    Posted [id] in #project as api; tagged web
      web: was idle, waking it now by inbox
    warning: @dosc matches no agent, so it tagged nobody
    hint: did you mean 'docs'? `hailer who` lists everyone
    ");
    assert_eq!(rings(), [0, 1, 0, 0]);
    api.hailer(["send", "[@TeamMember:docs:7] over to you"]).ok();
    assert_eq!(rings(), [0, 1, 1, 0]);
    assert_snapshot!(said(api.hailer(["send", "all stop", "--nudge"])), @r"
    Posted [id] in #project as api
      db: was idle, waking it now by inbox
      docs: already being woken by inbox; gets this too
      web: already being woken by inbox; gets this too
    ");
    assert_eq!(rings(), [0, 1, 1, 1]);
    assert_eq!(mail(&world, "web").iter().filter(|given| *given == text).count(), 1);
}

#[test]
fn a_post_that_seems_meant_for_someone_gets_a_warning() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    assert_snapshot!(api.hailer(["send", "web: please review the diff"]).ok().stderr, @r"
    warning: this seems meant for web, but nobody was tagged, so it wakes nobody
    hint: to wake them, use --to web or write @web
    ");
    let asked = api.hailer(["send", "Can you review the diff?"]).json();
    assert_eq!(asked["warnings"][0]["code"], "nobody_tagged");
    assert_eq!(api.hailer(["send", "The web build is green."]).ok().stderr, "");
    assert_eq!(web.rings(), [""; 0]);
}

#[test]
fn show_gives_the_message_each_receipt_and_the_thread() {
    let (world, _masks) = (crate::world(), masks());
    world.config("wake.confirm = '10m'\nmail.deadline = '1h'");
    let [api, web] = agents(&world, ["api", "web"]);
    script_name(&world, "docs");
    let question = api.hailer(["send", "-", "--to", "web", "--to", "docs"]);
    let id = send(question.stdin("Which port?\nI need it today.\n"));
    web.answer_ring();
    web.stop();
    web.hailer(["send", "8080", "--reply-to", &id]).ok();
    assert!(api.answer_ring().text().contains(&format!("answering {id}:\n> 8080")));
    assert_snapshot!(said(world.hailer(["show", &id[..8]])), @r"
    [time] api → docs, web #project, id [id]
    > Which port?
    > I need it today.

    docs: queued
      [time] queued, due by [time]

    web: answered
      [time] queued, due by [time]
      [time] woken by inbox
      [time] delivered by UserPromptSubmit hook
      [time] the model took a step with it
      [time] answered

    Thread
    * [time] [id] api: Which port? I need it today.
      [time] [id] web: 8080
    ");
    assert_snapshot!(said(world.hailer(["show", "zzzzzzzz"])), @r"
    error: no message has the id 'zzzzzzzz'
    hint: `hailer log` and `hailer search WORDS` show ids
    [exit 1]
    ");
}

#[test]
fn search_finds_all_words_in_any_case_and_takes_no_syntax() {
    let (world, _masks) = (crate::world(), masks());
    for text in ["The Schema changed", "schema is frozen", "100% \"done\" AND (so) on*", "Größe"]
    {
        world.hailer(["send", text]).ok();
    }
    let found = |words: &str| texts(&world.hailer(["search"]).args(words.split(' ')).json());
    assert_eq!(found("SCHEMA").len(), 2);
    assert_eq!(found("schema --limit 1"), ["schema is frozen"]);
    assert_eq!(found("schema --room general"), [""; 0]);
    assert_eq!(found("GRÖ"), ["Größe"]);
    for words in ["%", "\"done", "AND (so)", "on*"] {
        assert_eq!(found(words), ["100% \"done\" AND (so) on*"], "{words}");
    }
    assert_snapshot!(said(world.hailer(["search", "changed", "schema"])), @r"
    [time] script #project, id [id]
    > The Schema changed
    ");
    assert_snapshot!(said(world.hailer(["search", "nowhere"])), @"No message holds all of those words.");
}

#[test]
fn only_its_sender_withdraws_a_message_and_only_while_it_is_unread() {
    let (world, _masks) = (crate::world(), masks());
    let [api, web, _docs] = agents(&world, ["api", "web", "docs"]);
    let id = send(api.hailer(["send", "wrong", "--to", "web,docs", "--quiet"]));
    assert_snapshot!(said(web.hailer(["withdraw", &id])), @r"
    error: [id] is api's message
    hint: only its sender or the human can withdraw it
    [exit 1]
    ");
    assert_eq!(mail(&world, "docs"), ["wrong"]);
    assert_snapshot!(said(api.hailer(["withdraw", &id])), @"Withdrew [id] from web. Too late for docs.");
    assert_eq!(mail(&world, "web"), [""; 0]);

    let id = send(api.hailer(["send", "read already", "--to", "web", "--quiet"]));
    web.hailer(["read"]).ok();
    assert_snapshot!(said(api.hailer(["withdraw", &id])), @r"
    error: [id] has been read by web
    hint: send a correction: hailer send --reply-to [id] TEXT
    [exit 1]
    ");
    assert_eq!(receipt(&world, &id)["state"], "delivered");
}

#[test]
fn log_follow_prints_each_new_message_as_it_comes() {
    let world = crate::world();
    world.config("daemon.safety_net = '1h'");
    for text in ["too old", "the latest"] {
        world.hailer(["send", text]).ok();
    }
    let log = world.hailer(["log", "1", "--follow", "--json"]).spawn();
    log.wait_for("the latest");
    world.hailer(["send", "elsewhere", "--room", "general"]).ok();
    world.hailer(["send", "fresh"]).ok();
    log.wait_for("fresh");
    log.signal(Signal::TERM);
    assert_eq!(texts(&json!({"messages": log.wait().json_lines()})), ["the latest", "fresh"]);
}

#[test]
fn mail_too_much_for_one_delivery_comes_in_several_with_a_count_of_the_rest() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    api.hailer(["send", "an early post"]).ok();
    for n in 0..3 {
        api.hailer(["send", &format!("{n}{}", "-".repeat(6000)), "--to", "web", "--quiet"]).ok();
    }
    let first = web.prompt("go").text();
    assert!(first.contains("> 0-") && first.contains("Still unread: 2 messages and 1 post"));
    assert!(web.tool_call().text().contains("> 1-"));
    let last = web.tool_call().text();
    assert!(last.find("> 2-").unwrap() < last.find("> an early post").unwrap());
}

#[test]
fn old_mail_shows_its_age() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    api.hailer(["send", "stale news", "--to", "web", "--quiet"]).ok();
    let three_hours_in_micros = 3 * 3600 * 1_000_000_i64;
    let back_date = "UPDATE messages SET sent_at = sent_at - ?";
    crate::bad_input::store(&world).execute(back_date, [three_hours_in_micros]).unwrap();
    assert!(web.prompt("go").text().contains(", 3h ago:\n> stale news"));
}

#[test]
fn the_overview_gives_what_needs_the_human_and_then_each_agent() {
    let (world, _masks) = (crate::world(), masks());
    assert!(said(world.hailer([""; 0])).contains("hailer setup"));
    let [api, web, docs] = agents(&world, ["api", "web", "docs"]);
    api.prompt("work");
    api.hailer(["send", "Ship it?", "--to", "human"]).ok();
    web.ask_permission();
    docs.exit();
    api.hailer(["send", "for later", "--to", "docs", "--quiet"]).ok();
    assert_snapshot!(said(world.hailer([""; 0]).on_terminal()), @r"
    Needs you
      web is waiting at a dialog: may it use Bash? true
        Its client gives hailer no way to answer this one.
        → hailer attach web
      1 unread message for you; the latest, from api [ago]: Ship it?
        → hailer read

      AGENT  CLIENT  STATUS  WAKE  UNREAD  FOLDER
    #project
      api  claude  busy [span] (session record)  inbox  -  [root]/project
      docs  claude  offline [span] (hook)  none  1 message  [root]/project
      web  claude  waiting [span] (session record)  inbox  -  [root]/project
        is waiting at a dialog: may it use Bash? true
    ");
    assert_snapshot!(said(world.hailer(["read"]).on_terminal()), @r"
    [time] api → human #project, id [id]
    > Ship it?
    ");
}

#[test]
fn every_command_prints_one_json_document_and_so_does_a_refusal() {
    let world = crate::world();
    world.folder("home/.claude");
    let [api, _web] = agents(&world, ["api", "web"]);
    let id = send(api.hailer(["send", "hello", "--to", "web", "--quiet"]));
    let lines = format!(
        "setup;doctor;config;daemon status;completions zsh;register api;send hi;read;rooms;join x;\
         leave x;peek x;log;who;whereami;search hi;show {id};withdraw {id};unregister;daemon stop;"
    );
    for line in lines.split(';') {
        assert!(api.hailer(line.split_whitespace()).json().is_object(), "{line}");
    }
    assert!(world.hailer(["lift", "web"]).on_terminal().json().is_object());
    for (line, code) in [("ping nobody", 1), ("read", 1), ("send", 2), ("frobnicate", 2)] {
        let refused = world.hailer(line.split(' ')).arg("--json").run().exits(code);
        assert!(refused.json()["error"]["message"].is_string(), "{refused}");
    }
}
