//! The steps that the tests of the human's ladder share.

use hailer_testkit::{Endpoint, Run, Sealed, eventually};
use serde_json::{Value, json};

/// A ladder whose waits are short.
pub const QUICK: &str = "ladder.confirm = '200ms'\nladder.call = '200ms'\nladder.look = '100ms'\n\
    ladder.notice = '1ms'\npush.gather = '1ms'\npush.retry = '100ms'\nwatchdog.every = '100ms'\n";

pub fn notifier(kind: &str, url: &str) -> String {
    format!("\n[[notify]]\nkind = '{kind}'\nurl = '{url}'\n")
}

/// A quick ladder, with `settings`, whose pushes go to a webhook.
pub fn webhook(world: &Sealed, settings: &str) -> Endpoint {
    let endpoint = Endpoint::start(world, |_| (200, json!({})));
    world.config(&format!("{QUICK}{settings}{}", notifier("webhook", &endpoint.url())));
    endpoint
}

pub fn leave(world: &Sealed) {
    world.hailer(["away"]).ok();
}

pub fn to_human(command: Run, text: &str, priority: &str) -> String {
    crate::scene::send(command.args(["send", text, "--to", "human", "--priority", priority]))
}

/// The lines of the ladder on a message's receipt.
#[track_caller]
pub fn steps(world: &Sealed, id: &str) -> Vec<String> {
    let shown = world.hailer(["show", id]).json();
    let steps = shown["receipts"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["ladder"].as_array().unwrap());
    steps.map(|step| step["what"].as_str().unwrap().to_owned()).collect()
}

/// Waits for a line that holds `text`, and returns them all.
#[track_caller]
pub fn wait_for_step(world: &Sealed, id: &str, text: &str) -> Vec<String> {
    let has_it = |steps: &Vec<String>| steps.iter().any(|step| step.contains(text));
    eventually(&format!("{text:?} on {id}'s receipt"), || Some(steps(world, id)).filter(has_it))
}

pub fn pages(world: &Sealed) -> Vec<Value> {
    world.hailer(["answer"]).json()["pages"].as_array().unwrap().clone()
}

/// The id of the open page whose text holds `text`.
#[track_caller]
pub fn wait_for_page(world: &Sealed, text: &str) -> String {
    let has_it = |page: &Value| page["text"].as_str().unwrap().contains(text);
    let page =
        eventually(&format!("a page with {text:?}"), || pages(world).into_iter().find(has_it));
    page["id"].as_str().unwrap().to_owned()
}

/// Whatever was going to be pushed by now has been, for one that is raised later has.
#[track_caller]
pub fn wait_out_a_climb(world: &Sealed) {
    let id =
        to_human(world.hailer([""; 0]).env("HAILER_PRESENCE", "absent"), "a yardstick", "medium");
    wait_for_step(world, &id, "push");
}

/// The texts that reached the webhook, but for yardsticks.
pub fn pushed(endpoint: &Endpoint) -> Vec<String> {
    let texts =
        endpoint.hits().into_iter().map(|hit| hit.json()["text"].as_str().unwrap().to_owned());
    texts.filter(|text| text != "a yardstick").collect()
}
