//! Who hears of a need, how often, and for how long.

use hailer_testkit::{Sealed, StandIn, Status, until};
use serde_json::json;

use super::{ask_to_run, end_turn, need, needs_you, open_dialog};
use crate::human_scene::{leave, pushed, wait_for_page, wait_out_a_climb, webhook};
use crate::scene::{agents, mail, script_name, send, wait_for_cause, wait_for_notice};

/// `web`, one step into a task of `lead`'s, and that task's id.
fn at_work(world: &Sealed) -> (StandIn, String) {
    script_name(world, "lead");
    let [web] = agents(world, ["web"]);
    let id = send(world.hailer(["--as", "lead", "send", "--to", "web", "--task", "port the page"]));
    web.answer_ring();
    web.tool_call();
    (web, id)
}

fn hit_limit(agent: &StandIn, words: &str) {
    agent.hook("StopFailure", json!({"error": "rate_limit", "last_assistant_message": words}));
    agent.set_status(Status::Idle);
}

#[test]
fn what_only_the_human_can_settle_is_pushed_with_its_cause_once_they_are_away() {
    let world = crate::world();
    let phone = webhook(&world, "events.round = '300ms'\n");
    let [api, web, docs, qa] = agents(&world, ["api", "web", "docs", "qa"]);
    let _hook = ask_to_run(&world, &api, "rm -r build");
    web.kill();
    docs.prompt("work");
    hit_limit(&docs, "Words that no pattern knows");
    qa.prompt("work");
    end_turn(&qa, "Both pass.\n\nWhich one shall I keep?");
    let causes = ["rm -r build", "it is dead", "no pattern knows", "Which one shall I keep?"];
    causes.iter().for_each(|cause| drop(wait_for_page(&world, cause)));
    assert_eq!(
        ["api", "web", "docs", "qa"].map(|name| need(&world, name)["kind"].take()),
        ["permission", "crashed", "limit", "question"]
    );
    assert_eq!(needs_you(&world).len(), 4);
    wait_out_a_climb(&world);
    assert_eq!(pushed(&phone), [""; 0], "nothing is pushed to a human who is present");

    leave(&world);
    causes.iter().for_each(|cause| drop(phone.wait_for(cause)));
    wait_out_a_climb(&world);
    assert!(
        causes.iter().all(|cause| pushed(&phone).concat().matches(cause).count() == 1),
        "{:?}",
        pushed(&phone)
    );
    assert_eq!([api, docs, qa].map(|agent| agent.rings().len()), [0; 3]);
}

#[test]
fn a_lead_hears_each_question_of_its_workers_in_its_own_words() {
    let world = crate::world();
    let (web, _) = at_work(&world);
    for question in ["Which database?", "Which port?"] {
        end_turn(&web, &format!("I looked.\n\n{question}"));
        let notice = wait_for_notice(&world, "lead");
        assert!(notice.contains(question) && notice.contains("hailer send --to web"), "{notice}");
        world.hailer(["--as", "lead", "send", "--to", "web", "the usual"]).ok();
        assert!(!web.answer_ring().text().contains("You went idle"));
        assert!(need(&world, "web").is_null());
        web.tool_call();
    }
}

#[test]
fn a_lead_hears_of_a_dialog_with_its_options_and_so_does_the_human() {
    let world = crate::world();
    let (web, _) = at_work(&world);
    let asked = json!({"questions": [{"question": "Which database?", "options": [{"label": "Postgres"}, {"label": "SQLite"}]}]});
    let _hook = open_dialog(&world, &web, "AskUserQuestion", asked);
    let notice = wait_for_notice(&world, "lead");
    let id = wait_for_page(&world, "Which database?");
    assert!(
        ["Which database?", "SQLite", &format!("hailer answer {id}")]
            .iter()
            .all(|it| notice.contains(it)),
        "{notice}"
    );
}

#[test]
fn a_limit_is_told_with_its_end_and_earns_no_reminder_even_behind_a_menu() {
    let world = crate::world();
    world.config("task.idle = '100ms'");
    let (web, _) = at_work(&world);
    let resets = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(3);
    hit_limit(
        &web,
        &format!("You've hit your weekly limit · resets {} (UTC)", resets.strftime("%-I:%M%P")),
    );
    let notice = wait_for_notice(&world, "lead");
    assert!(
        notice.contains("usage limit until")
            && notice.contains(&resets.strftime("%H:%M").to_string()),
        "{notice}"
    );
    web.set_status(Status::Waiting);
    crate::human_scene::pages(&world);
    assert_eq!(need(&world, "web")["kind"], "limit");
    web.set_status(Status::Idle);
    let go_on = world.hailer(["send", "--as", "lead", "--to", "web", "go on", "--deadline", "1d"]);
    assert_eq!(go_on.json()["recipients"][0]["plan"]["action"], "limited");
    assert_eq!(
        (web.rings().len(), mail(&world, "lead").len(), mail(&world, "human").len()),
        (1, 0, 0)
    );
}

#[test]
fn a_need_goes_on_to_the_human_when_its_lead_leaves_it_open_or_has_gone() {
    for config in ["ladder.stuck = '300ms'\nevents.poll = '100ms'", "events.poll = '100ms'"] {
        let world = crate::world();
        world.config(config);
        let [lead, web] = agents(&world, ["lead", "web"]);
        lead.hailer(["send", "--to", "web", "--task", "port the page"]).ok();
        web.answer_ring();
        end_turn(&web, "Which database?");
        assert!(lead.answer_ring().text().contains("Which database?"));
        if !config.contains("stuck") {
            assert!(need(&world, "web")["id"].is_null());
            lead.exit();
        }
        until("the human to be told", || need(&world, "web")["id"].is_string());
        let id = wait_for_page(&world, "Which database?");
        world.hailer(["answer", &id, "ok"]).on_terminal().ok();
        assert!(web.answer_ring().text().contains("From your user"));
    }
}

#[test]
fn nothing_stays_on_show_or_unread_once_its_cause_has_gone() {
    let world = crate::world();
    let (web, task) = at_work(&world);
    end_turn(&web, "Which database?");
    until("the task to stall", || {
        world.hailer(["tasks"]).json()["tasks"][0]["progress"] == "stalled"
    });
    web.prompt("use Postgres");
    until("the task to go on", || world.hailer(["tasks"]).json()["tasks"][0]["progress"] == "open");
    assert_eq!(mail(&world, "lead"), [""; 0]);

    web.exit();
    until("its end to show", || need(&world, "web")["kind"] == "ended");
    let dropped = world.hailer(["--as", "lead", "done", &task, "--failed", "never mind"]).json();
    assert!(dropped["recipients"][0]["deadline"].is_null(), "{dropped}");

    script_name(&world, "cron");
    wait_for_cause(
        &world,
        &send(world.hailer(["send", "--to", "cron", "hello", "--deadline", "1ms"])),
    );
    assert_eq!(mail(&world, "cron"), ["hello"]);
    let arm = [
        "watchdog",
        "arm",
        "the build",
        "--check",
        "true",
        "--priority",
        "low",
        "--every",
        "100ms",
    ];
    let dog = world.hailer(arm).json()["id"].as_str().unwrap().to_owned();
    wait_for_page(&world, "the build");
    world.hailer(["watchdog", "disarm", &dog]).on_terminal().ok();
    assert_eq!(json!(needs_you(&world)), json!([]));
    until("the notices to be withdrawn", || {
        world.hailer(["status", "lead"]).json()["unread_directed"] == 0
    });
}
