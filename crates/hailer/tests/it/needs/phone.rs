//! The phone as a conversation, through a real ntfy server.

use hailer_testkit::Ntfy;
use serde_json::Value;

use super::{ask_to_run, decision};
use crate::human_scene::{QUICK, leave, wait_for_page};
use crate::phone::set_up;
use crate::scene::{agents, mail};

fn labels(push: &Value) -> Vec<&str> {
    push["actions"].as_array().unwrap().iter().map(|it| it["label"].as_str().unwrap()).collect()
}

#[test]
fn a_phone_without_leave_can_deny_and_never_allow() {
    let world = crate::world();
    let Some(ntfy) = Ntfy::start(&world, "") else { return };
    let topic = set_up(&world, &ntfy, None);
    let [api] = agents(&world, ["api"]);
    let hook = ask_to_run(&world, &api, "rm -r build");
    let push = ntfy.wait_for(&topic, "rm -r build");
    assert_eq!(labels(&push), ["Deny", "Acknowledge"]);
    let forged =
        push["actions"][0]["body"].as_str().unwrap().strip_suffix('1').unwrap().to_owned() + "0";
    for (words, refusals) in ["yes", &forged].into_iter().zip(1..) {
        ntfy.write(&topic, words);
        let count = || {
            ntfy.pushes(&topic)
                .iter()
                .filter(|it| it.to_string().contains("may not allow things"))
                .count()
        };
        hailer_testkit::until("the reason", || count() == refusals);
    }
    ntfy.write(&topic, "no, use make clean");
    assert!(decision(&api, hook)["message"].as_str().unwrap().ends_with("use make clean"));
    ntfy.wait_for(&topic, ": denied");
    assert_eq!(mail(&world, "api"), [""; 0]);
}

#[test]
fn a_phone_with_leave_allows_only_what_its_push_showed_whole() {
    let world = crate::world();
    let Some(ntfy) = Ntfy::start(&world, "") else { return };
    world.config(QUICK);
    let asked = world
        .hailer(["notify", "setup", "--server", &ntfy.url()])
        .on_terminal()
        .stdin("y\n")
        .ok()
        .stdout;
    assert!(asked.contains("run any command"), "{asked}");
    let config = std::fs::read_to_string(world.hailer_home().join("config.toml")).unwrap();
    let topic = config.split(['"', '/']).find(|part| part.starts_with("hailer-")).unwrap();
    leave(&world);
    let [api] = agents(&world, ["api"]);

    let hook = ask_to_run(&world, &api, &format!("echo {}", "long ".repeat(1000)));
    let push = ntfy.wait_for(topic, "echo long");
    assert_eq!(labels(&push), ["Deny", "Acknowledge"]);
    ntfy.write(topic, &format!("{} allow", &wait_for_page(&world, "echo long")[..4]));
    ntfy.wait_for(topic, "nothing was allowed");
    ntfy.press(&push, "Deny");
    assert_eq!(decision(&api, hook)["behavior"], "deny");

    let hook = ask_to_run(&world, &api, "make test");
    assert_eq!(labels(&ntfy.wait_for(topic, "make test")), ["Allow", "Deny", "Acknowledge"]);
    let code = wait_for_page(&world, "make test")[..4].to_owned();
    ntfy.write(topic, "yes");
    ntfy.wait_for(topic, &format!("or send: {code} allow"));
    ntfy.write(topic, &format!("{code} allow"));
    assert_eq!(decision(&api, hook)["behavior"], "allow");
}

#[test]
fn with_nothing_open_the_phone_reaches_an_agent_and_gets_the_overview() {
    let world = crate::world();
    let Some(ntfy) = Ntfy::start(&world, "") else { return };
    let topic = set_up(&world, &ntfy, None);
    let [lead] = agents(&world, ["lead"]);
    for (words, reply) in [
        ("Status", "project/lead: idle"),
        ("hello?", "start with @NAME"),
        ("@led staging", "no agent is named 'led'"),
        ("@lead staging", "Sent to project/lead"),
    ] {
        ntfy.write(&topic, words);
        ntfy.wait_for(&topic, reply);
    }
    let given = lead.answer_ring().text();
    assert!(given.contains("From your user") && given.contains("> staging"), "{given}");

    world.hailer(["daemon", "stop"]).ok();
    ntfy.write(&topic, "@lead and then production");
    world.hailer(["who"]).ok();
    hailer_testkit::until("the mail that was written meanwhile", || {
        let given = lead.tool_call().text();
        assert!(!given.contains("staging"), "{given}");
        given.contains("and then production")
    });
}
