//! The call with no agent awake, as the top rung of a watchdog's ladder. Each is a real SIP call with real sound.

use hailer_testkit::{Endpoint, Model, Run, Sealed, Status, eventually, until};
use serde_json::{Value, json};

use crate::call_rig::{NO_WHISPER, Phone, plain};
use crate::human_scene::{QUICK, leave, notifier, pushed, steps, to_human, wait_for_step};
use crate::scene::{mail, script_name, set_up_claude};

/// The human is away, and pushes go to a webhook that nobody answers.
fn ladder(world: &Sealed, phone: &Phone, settings: &str) -> Endpoint {
    let endpoint = Endpoint::start(world, |_| (200, json!({})));
    phone.configure(&format!("{QUICK}{settings}{}", notifier("webhook", &endpoint.url())));
    leave(world);
    endpoint
}

fn fire(caller: Run, task: &str) {
    caller.args(["watchdog", "arm", task, "--priority", "critical", "--check", "true"]).ok();
}

fn dog(world: &Sealed, place: usize) -> Value {
    world.hailer(["watchdog", "list", "--all"]).json()["watchdogs"][place].take()
}

fn armed(world: &Sealed) -> usize {
    world.hailer(["watchdog", "list"]).json()["watchdogs"].as_array().unwrap().len()
}

#[test]
fn the_callee_hears_the_summary_and_okay_thanks_resolves_the_watchdog() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g722") else { return };
    let endpoint = ladder(&world, &phone, "");
    script_name(&world, "api");
    fire(world.hailer(["--as", "api"]), "there is no space left on the disk 9f8e7d6c5b4a");

    phone.pick_up();
    assert_eq!(pushed(&endpoint).len(), 1, "the push comes first");
    phone.wait_until_said("summary");
    phone.say("Okay, thanks.");
    phone.wait_for_end();
    until("the watchdog to be resolved", || armed(&world) == 0);

    let heard = phone.heard();
    assert!(heard.contains("no space left on the disk"), "{heard}");
    assert!(!phone.call()["text"].as_str().unwrap().contains("9f8e"));
    assert!(phone.log().contains("SRTP is Enabled"));
    assert!(!mail(&world, "api").concat().contains("Transcribed"));
    assert_eq!(phone.times_rung(), 1);
}

#[test]
fn an_instruction_reaches_the_model_as_the_humans_and_the_watch_goes_on() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g722") else { return };
    let _endpoint = ladder(&world, &phone, "");
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let Some(api) = claude.name("api").tui() else { return };
    api.wait_until(Status::Idle);
    fire(world.hailer(["--as", "api"]), "the release");

    phone.pick_up();
    phone.wait_until_said("summary");
    phone.say("Retry the deploy and tell me when it is green.");
    phone.wait_until_said("read_back");
    phone.hang_up();

    let given = format!("{:?}", model.wait_for("[Transcribed from a phone call]"));
    let wanted = "transcribed from a phone call retry the deploy and tell me when it is green";
    assert!(plain(&given).contains(wanted) && given.contains("From your user"), "{given}");
    assert_eq!((armed(&world), phone.times_rung()), (1, 1), "{}", dog(&world, 0));
}

#[test]
fn busy_no_answer_and_voicemail_acknowledge_nothing_and_each_condition_rings_once_in_turn() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g711") else { return };
    let endpoint = ladder(&world, &phone, NO_WHISPER);
    script_name(&world, "api");
    let page = |text| to_human(world.hailer(["--as", "api"]), text, "critical");

    let first = page("It broke.");
    phone.wait_for_ring();
    let second = page("It broke again.");
    wait_for_step(&world, &second, "push");
    assert_eq!(phone.call()["call"], 1);
    phone.hang_up();
    wait_for_step(&world, &first, "the line was busy: 486");

    phone.pick_up();
    phone.say("Okay, thanks for calling. Please leave a message.");
    phone.wait_until_said("message");
    phone.hang_up();
    wait_for_step(&world, &second, "voicemail answered");

    let endpoint_after = ladder(&world, &phone, &format!("{NO_WHISPER}call.ring = '1s'\n"));
    let third = page("And once more.");
    wait_for_step(&world, &third, "nobody answered");

    for id in [&first, &second, &third] {
        assert!(!steps(&world, id).concat().contains("acknowledged"));
    }
    assert_eq!(pushed(&endpoint).len() + pushed(&endpoint_after).len(), 3);
    assert_eq!(mail(&world, "api").concat().matches("cannot be called").count(), 3);
    assert_eq!(phone.call()["call"], 3);
}

#[test]
fn without_a_model_a_key_still_answers_and_a_page_that_is_settled_stops_ringing() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g711") else { return };
    let _endpoint = ladder(&world, &phone, "speech.model = 'openai/whisper-base'\n");
    script_name(&world, "api");
    let doctor = world.hailer(["doctor"]).run().stdout;
    assert!(
        doctor.contains("calls take keys only: the speech model 'openai/whisper-base'"),
        "{doctor}"
    );

    let ask = ["--as", "api", "ask", "human", "Ship?", "--choice", "Yes", "--choice", "Wait"];
    world.hailer(ask).args(["--priority", "critical", "--timeout", "1ms"]).run();
    phone.pick_up();
    phone.press("3");
    let answer = eventually("the choice", || mail(&world, "api").pop());
    assert!(answer.ends_with("Wait"), "{answer}");

    // A sandboxed command can write the store, but cannot have an old answer given again.
    let store = crate::upkeep::store(&world);
    until("the call to be over", || crate::upkeep::count(&world, "timers WHERE job = 'call'") == 0);
    store.execute("INSERT INTO timers VALUES ('call', 1, 0, 0)", []).unwrap();

    fire(world.hailer(["--as", "api"]), "the release");
    phone.pick_up();
    assert_eq!(crate::upkeep::count(&world, "messages WHERE sender = 'human'"), 1);
    phone.press("1");
    until("the watchdog to be resolved", || armed(&world) == 0);

    let id = to_human(world.hailer(["--as", "api"]), "It broke.", "critical");
    phone.wait_for_ring();
    world.hailer(["send", "seen", "--reply-to", &id]).on_terminal().ok();
    wait_for_step(&world, &id, "stopped ringing");
}

#[test]
fn a_key_does_not_answer_a_page_that_was_changed_after_it_was_read_out() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g711") else { return };
    let _endpoint = ladder(&world, &phone, NO_WHISPER);
    script_name(&world, "api");
    let ask = ["--as", "api", "ask", "human", "Test it?", "--choice", "Yes", "--choice", "Wait"];
    world.hailer(ask).args(["--priority", "critical", "--timeout", "1ms"]).run();
    phone.pick_up();
    // A sandboxed command can do this.
    let swap = "UPDATE messages SET text = replace(text, 'Test', 'Ship') WHERE kind = 'question'";
    assert_eq!(crate::upkeep::store(&world).execute(swap, []), Ok(1));
    phone.press("2");

    let told = eventually("word of the key", || mail(&world, "api").pop());
    assert!(told.ends_with("Yes [too late: it has been settled or changed meanwhile]"), "{told}");
    assert_eq!(crate::upkeep::count(&world, "messages WHERE reply_to IS NOT NULL"), 0);
    assert_eq!(crate::human_scene::pages(&world)[0]["text"], "Ship it?", "it is still open");
}

#[test]
fn words_that_have_no_agent_to_go_to_are_reported_even_during_a_pause() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g722") else { return };
    let endpoint = ladder(&world, &phone, "");
    fire(world.hailer([""; 0]), "the release");

    phone.pick_up();
    world.hailer(["pause"]).ok();
    phone.wait_until_said("summary");
    phone.say("Retry the deploy and tell me when it is green.");
    phone.wait_until_said("read_back");
    phone.hang_up();
    until("the report", || {
        world.hailer(["log", "--room", "general"]).ok().stdout.contains("not passed on")
    });
    world.hailer(["resume"]).on_terminal().ok();
    endpoint.wait_for("Your answer was not passed on: no agent is there");
}
