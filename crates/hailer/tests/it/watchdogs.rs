//! Watchdogs: each condition, faults in a check, and who may end one.

use hailer_testkit::{Run, Sealed, eventually, until};
use serde_json::{Value, json};

use crate::human_scene::*;
use crate::mcp_client::Client as Mcp;
use crate::scene::{agents, mail, said, script_name, wait_until_settled};

fn arm(caller: Run, task: &str, condition: &[&str]) -> Run {
    caller.args(["watchdog", "arm", task, "--priority", "medium"]).args(condition)
}

fn dog(world: &Sealed, id: &str) -> Value {
    let all = world.hailer(["watchdog", "list", "--all"]).json();
    all["watchdogs"].as_array().unwrap().iter().find(|dog| dog["id"] == id).unwrap().clone()
}

/// Waits until that field of it holds a text.
#[track_caller]
fn wait_for(world: &Sealed, id: &str, field: &str) -> String {
    eventually(&format!("{id}'s {field}"), || dog(world, id)[field].as_str().map(Into::into))
}

#[test]
#[cfg(target_os = "linux")]
fn arming_says_which_rungs_work_guesses_nothing_and_never_escalates() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    let _masks = crate::scene::masks();
    let command = ["watchdog", "arm", "the deploy", "--check", "true"];
    insta::assert_snapshot!(said(api.hailer(command)), @r"
    error: a watchdog needs a priority, and it is never guessed; nothing was armed
    hint: ask the user: low stays in chat, medium may push to their phone, critical may call it
    [exit 1]
    ");
    let armed = said(api.hailer(command).args(["--priority", "critical"]));
    assert!(armed.starts_with(
        "Armed w1 (critical): the deploy\nIt fires when `true` exits 0; checked every 3m."
    ));
    for line in [
        "chat: works: inbox\n",
        "warning: DOES NOT WORK: presence cannot",
        "push: DOES NOT WORK: no notifier",
        "call: DOES NOT",
    ] {
        assert!(armed.contains(line), "{line} is not in: {armed}");
    }
    assert!(mail(&world, "human").is_empty() && dog(&world, "w1")["checked_at"].is_null());

    let hailer = || world.hailer([""; 0]);
    for (command, code) in [
        (arm(hailer(), "x", &[]), "bad_condition"),
        (arm(hailer(), "x", &["--file", "a", "--check", "b"]), "bad_condition"),
        (arm(hailer(), "x", &["--agent", "api", "--match", "b"]), "bad_condition"),
        (arm(hailer(), "x", &["--check", "a", "--match", "("]), "bad_pattern"),
        (arm(hailer(), "x", &["--check", " "]), "empty_text"),
        (arm(hailer(), " ", &["--file", "a"]), "empty_text"),
        (arm(hailer(), "x", &["--file", "a", "--every", "0"]), "bad_duration"),
        (arm(hailer(), "x", &["--pid", "4294967295"]), "no_process"),
        (arm(hailer(), "x", &["--agent", "apo"]), "unknown_agent"),
        (arm(hailer(), "x", &["--prompt", "is it odd?"]), "not_registered"),
        (
            arm(api.hailer([""; 0]).env("SANDBOX_RUNTIME", "1"), "x", &["--check", "true"]),
            "in_sandbox",
        ),
        (web.hailer(["watchdog", "disarm", "w1"]), "human_only"),
        (world.hailer(["watchdog", "ack", "w1"]), "not_firing"),
        (world.hailer(["watchdog", "disarm", "w9"]), "unknown_watchdog"),
    ] {
        assert_eq!(command.arg("--json").run().exits(1).json()["error"]["code"], code);
    }
    api.hailer(["watchdog", "disarm", "w1"]).ok();
    assert_eq!(std::fs::read_dir(world.hailer_home().join("checks")).unwrap().count(), 0);
    assert_eq!(said(world.hailer(["watchdog"])), "No watchdog is armed.\n");
}

#[test]
fn each_condition_fires_once_and_all_survive_a_restart() {
    let world = crate::world();
    // A check that the restart cuts short is made again after this long.
    let endpoint = webhook(&world, "daemon.safety_net = '1s'\n");
    let [api, web] = agents(&world, ["api", "web"]);
    let job = world.program("sleep").arg("600").spawn();
    world.write("project/old", "before");
    web.prompt("work");
    let conditions: [&[&str]; 7] = [
        &["--check", r#"test -e go && echo "$MINE as $HAILER_AS""#],
        &["--check", "cat log; exit 1", "--match", "FAILED: [0-9]+"],
        &["--pid", &job.pid().to_string()],
        &["--file", "go"],
        &["--file", "old"],
        &["--file", "log", "--match", "FAILED"],
        &["--agent", "web"],
    ];
    for condition in conditions {
        arm(api.hailer([""; 0]).env("MINE", "kept"), "the job", condition).ok();
    }
    let ids = ["w1", "w2", "w3", "w4", "w5", "w6", "w7"];
    for id in ids {
        wait_for(&world, id, "checked_at");
    }
    assert!(pages(&world).is_empty());

    world.hailer(["daemon", "stop"]).ok();
    for (name, text) in [("go", ""), ("old", "and after"), ("log", "ok\nFAILED: 3\nbye")] {
        world.write(format!("project/{name}"), text);
    }
    job.kill();
    web.stop();
    let details = ids.map(|id| wait_for(&world, id, "detail"));
    let ends = [
        "kept as api",
        "FAILED: 3",
        "has ended",
        "has appeared",
        "has changed",
        "/FAILED/",
        "finished its turn",
    ];
    assert!(details.iter().zip(ends).all(|(detail, end)| detail.ends_with(end)), "{details:?}");
    until("all to be shown", || pages(&world).iter().all(|page| page["rung"] == "chat"));
    leave(&world);
    endpoint.wait_for("7 things need you");
    wait_out_a_climb(&world);
    assert_eq!(pushed(&endpoint).len(), 1);
    assert!(api.rings().is_empty(), "a watchdog costs its agent no turn");

    assert_eq!(said(world.hailer(["watchdog", "ack", "w1"])), "w1 is resolved.\n");
    world.hailer(["ack", &wait_for_page(&world, "FAILED: 3")]).on_terminal().ok();
    assert_eq!(dog(&world, "w2")["stage"], "resolved");
    wait_until_settled(&world);
}

#[test]
fn a_return_to_the_keyboard_ends_the_climb_and_a_reply_is_an_instruction() {
    let world = crate::world();
    world.config("ladder.look = '100ms'\nladder.confirm = '1h'");
    script_name(&world, "api");
    leave(&world);
    let mut mcp = Mcp::start(world.hailer(["mcp", "--tools", "watchdog", "--as", "api"]));
    let orders = json!({"task": "ci", "priority": "critical", "check": "true", "every": "100ms"});
    assert!(mcp.call("watchdog_arm", orders).starts_with("Armed w1"));
    let id = wait_for_page(&world, "has fired");
    wait_for_step(&world, &id, "warning");
    world.hailer(["back"]).ok();
    wait_for_step(&world, &id, "is escalated no further: the human is at the keyboard");
    assert!(said(world.hailer([""; 0])).contains("hailer watchdog ack w1"));

    world.hailer(["send", "run it again", "--reply-to", &id]).on_terminal().ok();
    assert!(mail(&world, "api").contains(&"run it again".to_owned()));
    assert!(
        dog(&world, "w1")["standing"] == true
            && mcp.call("watchdog_list", json!({})).contains("watching")
    );

    // The check still holds, and pages no more. News from its agent does, as does a new priority.
    let as_api = |words: &[&str]| said(world.hailer(["--as", "api", "watchdog"]).args(words));
    assert!(
        as_api(&["retarget", "w1", "--every", "200ms"]).contains("after its condition has ended")
    );
    assert_eq!(as_api(&["report", "w1", "--needs-human", "it failed again"]), "w1 is firing.\n");
    as_api(&["retarget", "w1", "--priority", "medium"]);
    let [page] = &pages(&world)[..] else { panic!("{:?}", pages(&world)) };
    assert!(page["priority"] == "medium" && page["text"].to_string().contains("it failed again"));
    assert_eq!(mcp.call("watchdog_disarm", json!({"id": "w1"})), "w1 is disarmed.");
}

#[test]
fn a_check_that_hangs_or_cannot_run_is_reported_and_leaves_no_process() {
    let world = crate::world();
    world.config(&format!("{QUICK}watchdog.timeout = '2s'"));
    let [api] = agents(&world, ["api"]);
    let hang = "test -e mended || { sleep 600 & echo $! >>pids; wait; }; false";
    arm(world.hailer([""; 0]), "hangs", &["--check", hang]).ok();
    arm(api.hailer([""; 0]), "typo", &["--check", "no-such-program"]).ok();
    wait_for_page(&world, "(hangs) cannot be checked: it was ended");
    assert!(api.answer_ring().text().contains("(typo) cannot be checked: it cannot run"));
    assert!(said(world.hailer(["doctor"])).contains("watchdog w2 cannot be checked"));

    let pids = || std::fs::read_to_string(world.project().join("pids")).unwrap();
    until("a second check to hang", || pids().lines().count() > 1);
    world.write("project/mended", "");
    world.hailer(["daemon", "stop"]).ok();
    for pid in pids().lines() {
        let is_gone = || {
            hailer_host::os::process::Process::find(pid.parse().unwrap()).is_none_or(|it| it.zombie)
        };
        until("the check's child to end", is_gone);
    }
    world.config(&format!("{QUICK}daemon.safety_net = '1s'"));
    world.hailer(["watchdog", "retarget", "w1", "--every", "100ms"]).ok();
    until("the report to be taken back", || pages(&world).len() == 1);
    assert_eq!(mail(&world, "human").len(), 1);
}

#[test]
fn a_command_that_is_put_in_the_store_is_never_run() {
    let world = crate::world();
    world.config(QUICK);
    arm(world.hailer([""; 0]), "x", &["--file", "never"]).ok();
    let store = rusqlite::Connection::open(world.hailer_home().join("mail/store.db")).unwrap();
    store.busy_timeout(hailer_testkit::PATIENCE).unwrap();
    let marker = world.root().join("ran");
    let script = json!({"text": format!("touch {}", marker.display()), "cwd": "/", "env": {}});
    world.write("hailer/mail/planted.json", script.to_string());
    let forged = json!({"kind": "check", "command": script["text"], "key": "../mail/planted", "pattern": null});
    store
        .execute(
            "UPDATE watchdogs SET state = json_set(state, '$.condition', json(?))",
            [forged.to_string()],
        )
        .unwrap();
    assert_eq!(wait_for(&world, "w1", "fault"), "its command is not on record");
    assert!(!marker.exists());
}

#[test]
fn a_prompt_wakes_its_agent_to_judge_and_silence_is_reported() {
    let world = crate::world();
    world.config(QUICK);
    let [api] = agents(&world, ["api"]);
    arm(api.hailer([""; 0]), "the graphs", &["--prompt", "do the errors look odd?"]).ok();
    for _ in 0..2 {
        let mut given = String::new();
        until("a request", || {
            given += &api.tool_call().text();
            given.contains("judge now whether this needs your user: do the errors look odd?")
        });
        assert_eq!(given.matches("judge now").count(), 1);
        assert_eq!(said(api.hailer(["watchdog", "report", "w1"])), "w1 is watching.\n");
    }
    world.config(&format!("{QUICK}watchdog.judge = '200ms'"));
    wait_for_page(&world, "api has not judged it");
    api.hailer(["watchdog", "report", "w1", "--needs-human", "errors have tripled"]).ok();
    assert_eq!(pages(&world).len(), 1);
    wait_for_page(&world, "has fired: errors have tripled");
}

#[test]
fn run_passes_the_command_through_and_fires_however_it_ends() {
    let world = crate::world();
    world.config(QUICK);
    let run = |options: &[&str], script: &str| {
        world
            .hailer(["watchdog", "run", "--priority", "low"])
            .args(options)
            .args(["--", "sh", "-c", script])
    };
    assert_eq!(run(&[], "cat; exit 7").stdin("through").run().exits(7).stdout, "through");
    assert!(wait_for(&world, "w1", "detail").starts_with("it FAILED with exit code 7"));
    run(&["--on-failure"], "true").ok();

    let interrupted = run(&[], "echo started-$((1+1)); exec sleep 600").on_terminal().spawn();
    interrupted.wait_for("started-2");
    interrupted.press("\x03");
    interrupted.wait().exits(130);
    world.hailer(["watchdog", "run", "--priority", "low", "--", "no-such-program"]).run().exits(1);
    assert!(["w2", "w3", "w4"].iter().all(|id| dog(&world, id)["stage"] == "disarmed"));

    run(&[], "kill -9 $PPID").run().exits(137);
    assert!(wait_for(&world, "w5", "detail").contains("killed"));
}

#[test]
fn a_wrapper_whose_process_the_daemon_cannot_see_fires_when_it_is_killed() {
    let world = crate::world();
    world.config(QUICK);
    let script = "echo started-$((1+1)); while kill -0 $PPID; do sleep 0.1; done";
    let wrapper =
        world.hailer(["watchdog", "run", "--priority", "low", "--", "sh", "-c", script]).spawn();
    wrapper.wait_for("started-2");
    let hide =
        "UPDATE watchdogs SET state = json_set(state, '$.condition.process.namespace', 'other')";
    crate::bad_input::store(&world).execute(hide, []).unwrap();
    let checked_at = dog(&world, "w1")["checked_at"].take();
    until("another check", || dog(&world, "w1")["checked_at"] != checked_at);
    assert_eq!(dog(&world, "w1")["stage"], "watching");
    wrapper.kill();
    assert!(wait_for(&world, "w1", "detail").contains("killed"));
}
