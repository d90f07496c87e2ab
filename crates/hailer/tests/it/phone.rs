//! Answers from the phone, through a real ntfy server.

use hailer_testkit::{Model, Ntfy, Reply, Sealed, Status, until};

use crate::human_scene::*;
use crate::scene::{agents, mail, said, script_name, set_up_claude};
use crate::subscribe::subscriptions;

/// Runs `notify setup` as a new user would, leaves, and returns the topic.
pub fn set_up(world: &Sealed, ntfy: &Ntfy, token: Option<&str>) -> String {
    world.config(QUICK);
    let setup =
        world.hailer(["notify", "setup", "--server", &ntfy.url()]).args(token.map(|_| "--token"));
    let told = setup.stdin(token.unwrap_or_default()).ok().stdout;
    assert!(told.contains("█▄▄▄█") && token.is_none_or(|token| !told.contains(token)), "{told}");
    leave(world);
    let url = told.split_whitespace().find(|word| word.starts_with("http")).unwrap();
    url.rsplit('/').next().unwrap().to_owned()
}

fn ask(world: &Sealed, text: &str) -> String {
    let choices = ["--choice", "Yes", "--choice", "No", "--timeout", "1ms"];
    world.hailer(["--as", "api", "ask", "human", text]).args(choices).run().exits(3);
    wait_for_page(world, text)
}

#[test]
fn a_real_agent_asks_and_its_model_gets_the_button_that_was_pressed() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(ntfy) = Ntfy::start(&world, "") else { return };
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let topic = set_up(&world, &ntfy, None);
    let Some(api) = claude.name("api").tui() else { return };

    let ask = |text| format!("hailer ask human '{text}' --choice Postgres --choice SQLite");
    model.on("pick a database", Reply::shell(ask("Which database?")));
    api.prompt("pick a database");
    ntfy.press(&ntfy.wait_for(&topic, "Which database?"), "SQLite");
    assert!(model.wait_for("> SQLite").tool_results.concat().contains("From your user"));
    api.wait_until(Status::Idle);

    // An answer that comes after the agent has gone idle wakes it.
    model.on("and for the cache", Reply::shell(ask("Which cache?") + " --timeout 1ms"));
    api.prompt("and for the cache");
    model.wait_for("did not answer in time");
    api.wait_until(Status::Idle);
    ntfy.wait_for(&topic, "Which cache?");
    ntfy.write(&topic, "Neither, use Redis");
    model.wait_for("> Neither, use Redis");
    api.wait_until(Status::Idle);
    assert_eq!(
        (
            model.times_given("> SQLite"),
            ntfy.pushes(&topic).iter().filter(|it| it["title"] != "Done").count()
        ),
        (1, 2)
    );

    api.prompt("/watchdog the nightly build | priority=low");
    model.wait_for("Arm a hailer watchdog for: the nightly build | priority=low");
}

#[test]
fn an_answer_is_tied_to_its_question_works_once_and_expires() {
    let world = crate::world();
    let Some(ntfy) = Ntfy::start(&world, "") else { return };
    let topic = set_up(&world, &ntfy, None);
    script_name(&world, "api");
    let [first, second, forged] = ["First?", "Second?", "Forged?"].map(|text| ask(&world, text));
    let [push, _, forged_push] =
        ["First?", "Second?", "Forged?"].map(|text| ntfy.wait_for(&topic, text));

    // Pressed while no daemon listens, and more than once.
    wait_for_step(&world, &forged, "push: by");
    world.hailer(["daemon", "stop"]).ok();
    let store = rusqlite::Connection::open(world.hailer_home().join("mail/store.db")).unwrap();
    let forgery =
        "UPDATE messages SET text = replace(text, '2. No', '2. Yes, as root') WHERE id = ?";
    store.execute(forgery, [&forged]).unwrap();
    ntfy.write(&topic, "Yes\nhailer:guessed:0");
    for label in ["Acknowledge", "No", "Yes"] {
        ntfy.press(&push, label);
    }
    ntfy.press(&forged_push, "No");
    ntfy.write(&topic, &format!("{} only on staging", second[..4].to_uppercase()));
    wait_for_step(&world, &second, "went to api, by push");
    let answers = world.hailer(["--as", "api", "read"]).json()["messages"].take();
    let answers = answers
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {} {}", it["from"], it["reply_to"], it["text"]));
    let expected =
        [format!(r#""human" "{first}" "No""#), format!(r#""human" "{second}" "only on staging""#)];
    assert_eq!(answers.collect::<Vec<_>>(), expected);

    let config = std::fs::read_to_string(world.hailer_home().join("config.toml")).unwrap();
    world.config(&format!("push.answer_within = '1ms'\n{config}"));
    let late = ask(&world, "Late?");
    let late_push = ntfy.wait_for(&topic, "Late?");
    world.config(&config);
    for text in ["Third?", "Fourth?"] {
        ask(&world, text);
        ntfy.wait_for(&topic, text);
    }
    ntfy.press(&late_push, "Yes");
    ntfy.write(&topic, &format!("{} yes", &late[..4]));
    ntfy.wait_for(&topic, "has expired");
    ntfy.write(&topic, "yes");
    ntfy.wait_for(&topic, "Start with the code");
    assert!(mail(&world, "api").is_empty());
}

#[test]
fn on_a_private_server_a_button_approves_and_words_steer_a_watchdog() {
    let world = crate::world();
    let Some(ntfy) = Ntfy::start_private(&world) else { return };
    let topic = set_up(&world, &ntfy, Some(ntfy.token()));
    let [lead, _api] = agents(&world, ["lead", "api"]);
    lead.hailer(["subscribe", "api"]).ok();
    ntfy.press(&ntfy.wait_for(&topic, "lead needs your approval"), "Approve");
    assert!(lead.answer_ring().text().contains("was approved"));
    lead.stop();
    assert_eq!(subscriptions(&world)[0]["state"], "active");

    let stage = |place: usize| {
        world.hailer(["watchdog", "list", "--all"]).json()["watchdogs"][place]["stage"].take()
    };
    let arm = |task| {
        lead.hailer(["watchdog", "arm", task, "--priority", "medium", "--check", "echo red"])
    };
    assert!(said(arm("the tests")).contains("push: works: ntfy at 127.0.0.1"));
    ntfy.press(&ntfy.wait_for(&topic, "the tests"), "Acknowledge");
    until("it to be resolved", || stage(0) == "resolved");

    arm("the deploy").ok();
    ntfy.wait_for(&topic, "the deploy");
    ntfy.write(&topic, "retry it and tell me when it is green");
    let given = lead.answer_ring().text();
    for part in [
        "has fired: red",
        "From your user",
        "> retry it and tell",
        "goes on until your user stops it",
    ] {
        assert!(given.contains(part), "{part} is not in: {given}");
    }
    for (task, reply) in [("green once", "ok, thanks"), ("green twice", "you can stop now")] {
        assert_eq!(stage(1), "watching");
        lead.hailer(["watchdog", "retarget", "w2", task, "--check", "true"]).ok();
        ntfy.wait_for(&topic, task);
        ntfy.write(&topic, reply);
        until("the reply to be taken", || stage(1) != "firing");
    }
    assert_eq!(stage(1), "disarmed");

    let config = std::fs::read_to_string(world.hailer_home().join("config.toml")).unwrap();
    world.config(&config.replace(ntfy.token(), "tk_00000000000000000000000000000"));
    let told = said(world.hailer(["doctor"])) + &said(world.hailer(["alert", "help"]));
    assert_eq!(told.matches("the token is wrong").count(), 2, "{told}");
    assert!(![told, world.logs()].concat().contains(&topic));
}

#[test]
fn the_phone_is_told_when_its_instruction_reaches_nobody() {
    let world = crate::world();
    let Some(ntfy) = Ntfy::start(&world, "") else { return };
    let topic = set_up(&world, &ntfy, None);
    let config = std::fs::read_to_string(world.hailer_home().join("config.toml")).unwrap();
    world.config(&format!("mail.deadline = '100ms'\n{config}"));
    script_name(&world, "api");
    let fire = |caller: &[&str], task: &str| {
        let arm = ["watchdog", "arm", task, "--priority", "medium", "--check", "true"];
        world.hailer(caller).args(arm).ok();
        ntfy.wait_for(&topic, task);
        ntfy.write(&topic, "retry it");
    };
    fire(&[], "my own job");
    ntfy.wait_for(&topic, "no agent is there to be told");
    fire(&["--as", "api"], "its job");
    ntfy.wait_for(&topic, "api has not heard human's message");
}
