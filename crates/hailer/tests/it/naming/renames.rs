//! An agent is renamed, and all that it has follows.

use hailer_testkit::StandIn;
use serde_json::json;

use super::names;
use crate::link_rig::say;
use crate::scene::{NO_DAEMON, agents, mail, script_name, send, texts};

#[test]
fn mail_tasks_and_history_follow_and_no_row_stays() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [api, lead] = agents(&world, ["api", "lead"]);
    let task = send(lead.hailer(["send", "--to", "api", "--task", "empty the basket"]));
    say(&world, "send --to api sealed").on_terminal().ok();
    let question = send(api.hailer(["send", "--to", "lead", "which basket?"]));

    say(&world, "rename api till").on_terminal().ok();
    assert_eq!(names(&world), ["lead", "till"]);
    assert_eq!(say(&world, "show").arg(&question).json()["message"]["from"], "till");
    lead.hailer(["send", "--reply-to", &question, "the red one"]).ok();
    lead.hailer(["send", "--to", "api", "by the old name"]).ok();
    let given = api.prompt("work").text();
    for text in [
        "empty the basket",
        "From your user to you",
        "name is now 'till'",
        "the red one",
        "by the old name",
    ] {
        assert!(given.contains(text), "{text}: {given}");
    }
    api.hailer(["done", &task, "it is empty"]).ok();
    assert_eq!(lead.hailer(["tasks"]).json()["tasks"], json!([]));

    let newcomer = StandIn::named(&world, "api");
    lead.hailer(["send", "--to", "api", "for the newcomer"]).ok();
    assert_eq!(texts(&newcomer.hailer(["read"]).json()), ["for the newcomer"]);
    assert_eq!(mail(&world, "till"), [""; 0]);
}

#[test]
fn a_session_that_takes_a_free_known_name_has_the_mail_of_both() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [gone, otter] = agents(&world, ["api", "otter"]);
    gone.exit();
    say(&world, "send --to api kept").ok();
    say(&world, "send --to otter sealed").on_terminal().ok();
    otter.hailer(["rename", "api"]).ok();
    assert_eq!(names(&world), ["api"]);
    let given = otter.prompt("work").text();
    assert!(
        given.contains("> kept")
            && given.contains("From your user to you")
            && given.contains("> sealed"),
        "{given}"
    );
}

#[test]
fn a_bad_rename_is_refused_and_changes_nothing() {
    let world = crate::world();
    let [api, _web] = agents(&world, ["api", "web"]);
    script_name(&world, "cron");
    for (words, code) in [
        (&["web"][..], "name_taken"),
        (&["human"], "reserved_name"),
        (&["two words"], "bad_name"),
        (&["nowhere/till"], "unknown_project"),
        (&["web", "till"], "human_only"),
        (&["nobody", "till"], "unknown_agent"),
    ] {
        let refused = api.hailer(["rename", "--json"]).args(words).run().exits(1).json();
        assert_eq!(refused["error"]["code"], code, "{words:?}");
    }
    say(&world, "rename cron api").on_terminal().run().exits(1);
    assert_eq!(names(&world), ["api", "cron", "web"]);
}
