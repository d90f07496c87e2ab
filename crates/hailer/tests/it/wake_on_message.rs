//! Wake on message, results and permissions, with a script in the place of Claude Code.

use std::os::unix::fs::PermissionsExt;

use hailer_testkit::{Sealed, StandIn, until};
use serde_json::json;

use crate::mcp_client::Client;
use crate::opencode::{view, wait_for_state};
use crate::scene::{mail, wait_for_notice, wait_until_settled};
use crate::teammates::{lead_sends, replies, runs, stand_by, wait_for_runs, world};

/// It notes its arguments and prompt, runs the quoted lines that start with `$`, and answers with its run's id.
const CLAUDE: &str = r#"#!/bin/sh
prompt=$(cat)
printf '%s\n%s\n' "$*" "$prompt" > "$HOME/$HAILER_RUN"
case "$*" in *--resume=*) [ -e "$HOME/lost" ] && { echo 'No conversation found' >&2; exit 1; } ;; esac
echo '{"type":"system","subtype":"init","session_id":"s-'"$HAILER_RUN"'"}'
echo '{"type":"assistant","message":{"model":"m"}}'
printf '%s\n' "$prompt" | sed -n 's/^> \$ //p' | sh >&2
echo '{"type":"result","is_error":false,"result":"answer of '"$HAILER_RUN"'"}'
"#;

fn world_with_claude(config: &str) -> Sealed {
    let world = world(config);
    let program = world.write("bin/claude", CLAUDE);
    std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    world
}

/// The arguments and the prompt of a run.
fn given(world: &Sealed, run: &serde_json::Value) -> String {
    std::fs::read_to_string(world.home().join(run["id"].as_str().unwrap())).unwrap()
}

#[test]
fn it_is_off_until_asked_for_and_never_copies_a_live_session() {
    let world = world_with_claude("runs.back_off = '100ms'");
    let api = StandIn::named(&world, "api");
    world.hailer(["wake", "api", "--client", "claude"]).ok();
    lead_sends(&world, &["while alive", "--to", "api"]);
    assert!(api.answer_ring().text().contains("while alive"));
    api.stop();
    world.hailer(["wake", "api", "--off"]).ok();
    api.kill();
    lead_sends(&world, &["first", "--to", "api", "--deadline", "100ms"]);
    assert!(wait_for_notice(&world, "lead").contains("it is dead"));
    lead_sends(&world, &["second", "--to", "api"]);
    lead_sends(&world, &["quietly", "--to", "api", "--quiet"]);
    assert_eq!(runs(&world).len(), 0);

    world.hailer(["wake", "api", "--client", "claude"]).ok();
    assert_eq!(replies(&world, 2).len(), 2);
    let one = given(&world, &wait_for_runs(&world, &["done"])[0]);
    let resume = format!("--resume={}", api.session_id());
    for part in [&resume, "From peer lead", "> first", "> second", "> quietly"] {
        assert!(one.contains(part), "{part} is not in {one}");
    }
    let seen = view(&world, "api");
    assert_eq!((&seen["unread_directed"], &seen["wakes_on_message"]), (&json!(0), &json!(true)));

    // A schedule needs no client to be open, and its result has nobody to go to but the human.
    world.hailer(["schedule", "add", "nightly", "--in", "100ms", "--to", "api"]).ok();
    assert!(wait_for_notice(&world, "human").starts_with("answer of"));
    let both = wait_for_runs(&world, &["done", "done"]);
    assert!(
        given(&world, &both[1])
            .contains(&format!("--resume={}", both[0]["session"].as_str().unwrap()))
    );
    assert_eq!(both[1]["parent"], both[0]["id"]);

    world.write("home/lost", "");
    world.hailer(["--as", "lead", "ask", "api", "still there?"]).ok();
    let all = wait_for_runs(&world, &["done", "done", "retried", "retried", "done"]);
    assert_eq!(all[4]["resumed"], false, "the last try does without a conversation that is lost");
}

#[test]
fn a_result_resumes_the_run_that_asked_and_what_comes_of_it_goes_to_the_first_sender() {
    let world = world_with_claude("");
    let _calc = stand_by(&world, "calc", "echo forty-two", &[]);
    let planner =
        world.hailer(["teammate", "plan", "--name", "planner", "--max-runs", "2"]).spawn();
    planner.wait_for("runs claude");

    world.hailer(["--as", "lead", "ask", "planner", "$ hailer ask calc sum > got"]).ok();
    assert!(std::fs::read_to_string(world.project().join("got")).unwrap().contains("forty-two"));
    wait_until_settled(&world);
    assert_eq!(runs(&world).len(), 2, "an answer that `ask` took started a run as well");

    let id = lead_sends(&world, &["$ hailer send --to calc sum", "--to", "planner"])["id"].take();
    let all = wait_for_runs(&world, &["done"; 5]);
    let (asking, resumed) = (&all[2], &all[4]);
    let prompt = given(&world, resumed);
    assert!(prompt.contains(&format!("--resume={}", asking["session"].as_str().unwrap())));
    assert!(prompt.contains("> forty-two") && resumed["depth"] == 3);
    let read = world.hailer(["--as", "lead", "read"]).json();
    let answers = read["messages"].as_array().unwrap().iter().filter(|it| it["reply_to"] == id);
    assert_eq!(answers.count(), 2);
    wait_until_settled(&world);
    assert_eq!(runs(&world).len(), 5, "a result was answered");
}

#[test]
fn a_run_gets_no_wider_permissions_than_its_starter() {
    let world =
        world_with_claude("flags.claude = ['--dangerously-skip-permissions', '--model', 'm']");
    let api = StandIn::named(&world, "api");
    let started = api.hailer(["teammate", "eng", "--bg"]).json();
    assert_eq!(started["withheld"], json!(["--dangerously-skip-permissions"]));
    world.hailer(["--as", "lead", "ask", "eng-1", "hello"]).ok();
    assert!(given(&world, &runs(&world)[0]).starts_with("--model m -p"));
    assert_eq!(view(&world, "eng-1")["lineage"], json!(["api"]));

    assert_eq!(world.hailer(["teammate", "eng", "--bg"]).json()["name"], "eng-2");
    for words in [
        &["teammate", "eng", "--cmd", "cat"][..],
        &["wake", "x", "--cmd", "cat"],
        &["wake", "eng-2"],
    ] {
        let refused = api.hailer(words).arg("--json").run().exits(1);
        assert_eq!(refused.json()["error"]["code"], "wider_permissions");
    }
    let sandboxed = api.hailer(["--json", "wake", "api"]).env("SANDBOX_RUNTIME", "1").run();
    assert_eq!(sandboxed.json()["error"]["code"], "in_sandbox");
    for name in ["eng-1", "eng-2"] {
        world.hailer(["unregister", name]).ok();
    }
}

#[test]
fn a_run_holds_its_name_against_respawn_and_stop_unless_that_is_forced() {
    let world = world_with_claude("");
    let api = StandIn::named(&world, "api");
    world.hailer(["wake", "api", "--client", "claude"]).ok();
    api.kill();
    lead_sends(&world, &["$ sleep 600", "--to", "api"]);
    wait_for_runs(&world, &["running"]);
    let mut lead = Client::named(&world, "lead");
    assert!(lead.refused("spawn_agent", json!({"name": "api"})).contains("name_taken"));
    assert!(
        lead.refused("respawn_agent", json!({"name": "api", "force_busy": true}))
            .contains("in_run")
    );
    assert!(lead.refused("stop_agent", json!({"name": "api"})).contains("is at work in run"));
    let stopped = lead.call("stop_agent", json!({"name": "api", "force_busy": true}));
    assert!(stopped.contains("hailer wake api --off"), "{stopped}");
    assert!(replies(&world, 1)[0].contains("cancelled by lead"));
}

#[test]
fn a_clean_up_keeps_the_mail_of_a_finished_worker_and_tells_its_senders() {
    let world = world("");
    world.hailer(["wake", "job", "--cmd", "cat"]).env("A_KEY", "made-up-secret").ok();
    world.hailer(["--as", "lead", "ask", "job", "one"]).ok();
    let record = world.hailer_home().join("workers/project+job.json");
    assert_eq!(record.metadata().unwrap().permissions().mode() & 0o077, 0);
    world.hailer(["pause"]).ok();
    lead_sends(&world, &["two", "--to", "job"]);
    assert_eq!(world.hailer(["unregister", "job"]).json()["unread"], 1);
    world.hailer(["resume"]).ok();
    assert!(wait_for_notice(&world, "lead").contains("it was unregistered"));
    assert!(!record.exists(), "its environment outlives the name");
    world.hailer(["wake", "job", "--cmd", "cat"]).ok();
    assert_eq!(replies(&world, 1), ["two"]);
}

#[test]
fn a_sandbox_unregisters_and_the_daemon_removes_what_is_out_of_its_reach() {
    let world = world("daemon.autostart = false");
    world.hailer(["wake", "job", "--cmd", "cat"]).ok();
    let record = world.hailer_home().join("workers/project+job.json");
    let mut unregister = world.hailer(["unregister", "job"]).env("SANDBOX_RUNTIME", "1");
    // Root can have what a real sandbox has: a home that is read-only but for `mail/`.
    if world.network_is_isolated() {
        let confine = r#"cd "$HAILER_HOME" && mount --bind mail mail && mount --rbind . "$PWD" &&
            mount -o remount,bind,ro "$PWD" && cd / && exec "$@""#;
        unregister = unregister.under(["unshare", "--mount", "sh", "-c", confine, "sh"]);
    }
    assert_eq!(unregister.ok().stderr, "");
    assert!(view(&world, "job").is_null() && record.exists());
    let _daemon = world.hailer(["daemon", "run"]).spawn();
    until("its record to go", || !record.exists());
}

#[test]
fn the_tools_start_a_teammate_give_it_work_and_end_its_run() {
    let world = world_with_claude("");
    let mut lead = Client::named(&world, "lead");
    let started = lead.call("start_teammate", json!({"team": "eng", "role": "worker"}));
    assert!(started.starts_with("worker-1 stands by"), "{started}");
    lead.call("send_to_team", json!({"role": "worker", "text": "$ echo at work; sleep 600"}));
    let id = wait_for_runs(&world, &["running"])[0]["id"].take();
    assert!(lead.call("list_runs", json!({"running": true})).contains("worker-1"));
    until("the run's output", || lead.call("run_log", json!({"id": id})).contains("\nat work"));
    assert!(lead.call("cancel_run", json!({"id": id})).contains("cancelled by lead"));
    assert!(mail(&world, "lead")[0].contains("cancelled by lead"));
    lead.call("stop_teammate", json!({"name": "worker-1"}));
    wait_for_state(&world, "worker-1", "offline");
    assert!(lead.refused("send_to_team", json!({"team": "eng", "text": "x"})).contains("has left"));

    lead.call("wake_on_message", json!({"name": "worker-1"}));
    assert!(lead.call("ask", json!({"to": "worker-1", "text": "more"})).contains("answer of"));
}
