//! Standby teammates that run a command: addressing, answers, limits, and leaving.

use hailer_testkit::{Running, Sealed, Signal, StandIn, eventually, until};
use serde_json::{Value, json};

use crate::opencode::{view, wait_for_state};
use crate::scene::{mail, receipt, said, script_name, send, wait_for_notice};

/// Blocks until the file `go` is there, and then gives the message back.
const GATED: &str = "until [ -e go ]; do sleep 0.05; done; cat";

/// A world with the name `lead`.
pub fn world(config: &str) -> Sealed {
    let world = crate::world();
    world.config(config);
    script_name(&world, "lead");
    world
}

#[track_caller]
pub fn stand_by(world: &Sealed, name: &str, command: &str, more: &[&str]) -> Running {
    let words = ["teammate", "eng", "--name", name, "--cmd", command];
    let teammate = world.hailer(words).args(more).spawn();
    teammate.wait_for("stands by");
    teammate
}

#[track_caller]
pub fn lead_sends(world: &Sealed, words: &[&str]) -> Value {
    world.hailer(["--as", "lead", "send"]).args(words).json()
}

/// Oldest first.
#[track_caller]
pub fn runs(world: &Sealed) -> Vec<Value> {
    let listed = world.hailer(["runs", "-n", "1000"]).json();
    listed["runs"].as_array().unwrap().iter().rev().cloned().collect()
}

#[track_caller]
pub fn wait_for_runs(world: &Sealed, states: &[&str]) -> Vec<Value> {
    eventually(&format!("runs that are {states:?}"), || {
        Some(runs(world)).filter(|runs| runs.iter().map(|run| &run["state"]).eq(states))
    })
}

/// Reads `lead`'s mail until there has been that much.
#[track_caller]
pub fn replies(world: &Sealed, count: usize) -> Vec<String> {
    let mut all = Vec::new();
    until("the replies", || {
        all.extend(mail(world, "lead"));
        all.len() >= count
    });
    all
}

fn recipients(sent: &Value) -> Vec<&str> {
    sent["recipients"].as_array().unwrap().iter().map(|to| to["name"].as_str().unwrap()).collect()
}

#[test]
fn a_command_gets_the_message_byte_for_byte_and_its_output_is_the_answer() {
    let world = world("");
    let folder = world.folder("-o'dd $(dir) é");
    let command = "tee got; echo \" from $HAILER_FROM to $HAILER_AS, not @lead\"";
    let teammate = stand_by(&world, "echo", command, &["--dir", folder.to_str().unwrap()]);
    let text = "-rf \"it's\" $(touch pwned) `id`\n\tnaïve 日本 \\n";
    let asked = world.hailer(["--as", "lead", "ask", "echo", "-"]).stdin(text).json();
    assert_eq!(asked["messages"][0]["text"], format!("{text} from lead to echo, not @lead"));
    assert_eq!(std::fs::read_to_string(folder.join("got")).unwrap(), text);
    assert_eq!(receipt(&world, asked["question"].as_str().unwrap())["state"], "answered");

    lead_sends(&world, &["build it", "--to", "echo", "--task"]);
    let waited = world.hailer(["--as", "lead", "wait", "--tasks"]).json();
    assert_eq!(waited["messages"][0]["kind"], "done");
    send(world.hailer(["send", "from a script", "--to", "echo"]));
    assert!(wait_for_notice(&world, "human").starts_with("from a script from script"));

    let id = runs(&world)[1]["id"].as_str().unwrap().to_owned();
    assert!(said(world.hailer(["runs", "log", &id[..4]])).contains("build it from lead"));
    teammate.wait_for(&format!("Run {id} of echo: done"));
}

#[test]
fn a_team_is_reached_whole_and_a_role_by_its_least_loaded_member() {
    let world = world("");
    let worker = ["--role", "worker"];
    let _team = [
        stand_by(&world, "a", GATED, &[&worker[..], &["--capabilities", "rust,review"]].concat()),
        stand_by(&world, "b", GATED, &worker),
    ];
    assert_eq!(recipients(&lead_sends(&world, &["1 @b", "--capability", "review"])), ["a"]);
    assert_eq!(
        recipients(&lead_sends(&world, &["2", "--capability", "rust", "--team", "eng"])),
        ["a"]
    );
    assert_eq!(recipients(&lead_sends(&world, &["3", "--role", "worker"])), ["b"]);
    assert_eq!(recipients(&lead_sends(&world, &["4", "--role", "Worker"])), ["b"]);
    wait_for_runs(&world, &["running", "running"]);
    let queued = lead_sends(&world, &["5", "--team", "eng"]);
    assert_eq!(recipients(&queued), ["a", "b"]);
    assert_eq!(queued["recipients"][0]["plan"]["why"]["for"], "own_runs");
    assert_eq!(recipients(&lead_sends(&world, &["6", "--room", "eng"])), ["a", "b"]);
    assert_eq!(recipients(&lead_sends(&world, &["7 @a", "--room", "eng"])), ["a"]);

    let a = view(&world, "a");
    assert_eq!(
        (&a["team"], &a["role"], &a["lineage"]),
        (&json!("eng"), &json!("worker"), &json!(["script"]))
    );
    assert_eq!((&a["status"]["state"], &a["runs"][0]["chain"]), (&json!("busy"), &json!(["lead"])));
    let typo = said(world.hailer(["send", "x", "--role", "wroker"]));
    assert!(typo.contains("nothing was sent") && typo.contains("did you mean 'worker'"), "{typo}");

    world.write("project/go", "");
    let mut answers = replies(&world, 9);
    answers.sort();
    assert_eq!(answers, ["1 @b", "2", "3", "4", "5", "5", "6", "6", "7 @a"]);
    assert_eq!(runs(&world).len(), 9, "a result started a run");

    let session = StandIn::start(&world);
    session.hailer(["register", "rev", "--role", "reviewer"]).ok();
    lead_sends(&world, &["look at this", "--role", "reviewer"]);
    assert!(session.answer_ring().text().contains("look at this"));
}

#[test]
fn a_teammate_that_leaves_dies_or_goes_stale_frees_its_name_and_is_picked_no_more() {
    let world = world("teammate.stale = '8s'\nteammate.heartbeat = '500ms'");
    let who = world.hailer(["who", "--follow", "--json"]).spawn();
    let refused = |words: &[&str]| {
        let outcome = world.hailer(["--as", "lead", "--json", "send", "x"]).args(words).run();
        outcome.exits(1).json()["error"]["message"].as_str().unwrap().to_owned()
    };
    for (signal, state, why) in [
        (Signal::TERM, "offline", "has left"),
        (Signal::INT, "offline", "has left"),
        (Signal::KILL, "dead", "process is gone"),
        (Signal::STOP, "offline", "stale"),
    ] {
        let teammate = stand_by(&world, "w", "cat", &["--role", "worker"]);
        for words in [&["teammate", "eng", "--name", "w", "--cmd", "cat"][..], &["register", "w"]] {
            assert_eq!(
                world.hailer(words).arg("--json").run().json()["error"]["code"],
                "name_taken"
            );
        }
        teammate.signal(signal);
        wait_for_state(&world, "w", state);
        for words in [&["--role", "worker"][..], &["--team", "eng"], &["--to", "w", "--live"]] {
            assert!(refused(words).contains(why), "{}", refused(words));
        }
        if signal == Signal::STOP {
            lead_sends(&world, &["kept", "--to", "w"]);
            let next = world.hailer(["teammate", "eng", "--name", "w", "--cmd", "cat", "--bg"]);
            next.ok();
            assert_eq!(replies(&world, 1), ["kept"]);
            teammate.signal(Signal::CONT);
        }
        assert_eq!(teammate.wait().code, if signal == Signal::KILL { 137 } else { 0 });
    }
    until("`who --follow` to show the run's end", || {
        let last = who.stdout().lines().last().and_then(|line| serde_json::from_str(line).ok());
        last.is_some_and(|last: Value| last["agents"][1]["status"]["state"] == "idle")
    });
    assert!(
        !said(world.hailer(["events"])).contains("idle"),
        "a new teammate has not long been idle"
    );
    assert!(who.stdout().contains("stale"));
    assert!(said(world.hailer(["stop", "w"])).starts_with("w has left"));
    assert!(refused(&["--team", "eng"]).contains("has left"));
}

#[test]
fn role_mail_that_waits_at_a_dead_teammate_goes_to_another() {
    let world = world("");
    let first = stand_by(&world, "a", GATED, &["--role", "worker"]);
    lead_sends(&world, &["running", "--role", "worker"]);
    lead_sends(&world, &["queued", "--role", "worker", "--task"]);
    wait_for_runs(&world, &["running"]);
    first.kill();
    let _second = stand_by(&world, "b", "cat", &["--role", "worker"]);
    assert_eq!(replies(&world, 1), ["queued"]);
    assert_eq!(world.hailer(["tasks"]).json()["tasks"], json!([]));
    world.write("project/go", "");
    assert_eq!(replies(&world, 1), ["running"], "a run outlives its teammate");
}

#[test]
fn a_failure_a_cancel_and_a_dead_runner_are_each_the_reply_and_leave_nothing_running() {
    let world = world("runs.grace = '200ms'");
    let command = r#"[ "$(cat)" = fail ] && { echo 'no luck' >&2; exit 7; }
        trap '' TERM; setsid sleep 600 & echo $! $PPID > pids.new; mv pids.new pids; wait"#;
    let _teammate = stand_by(&world, "w", command, &[]);
    let failed = world.hailer(["--as", "lead", "ask", "w", "fail"]).run().exits(1);
    assert!(failed.stderr.contains("it exited with code 7: no luck"), "{failed}");

    for (ending, told) in [("cancelled", "cancelled by script"), ("interrupted", "was interrupted")]
    {
        lead_sends(&world, &["hang", "--to", "w"]);
        let file = world.project().join("pids");
        let pids = eventually("the run to start", || std::fs::read_to_string(&file).ok());
        std::fs::remove_file(&file).unwrap();
        let (sleeper, runner) = pids.trim().split_once(' ').unwrap();
        let id = runs(&world).last().unwrap()["id"].as_str().unwrap().to_owned();
        if ending == "cancelled" {
            assert_eq!(world.hailer(["runs", "cancel", &id]).json()["state"], ending);
        } else {
            world.shell(&format!("kill -9 {runner}")).ok();
        }
        assert!(replies(&world, 1)[0].contains(told));
        assert_eq!(runs(&world).last().unwrap()["state"], ending);
        let state = || world.program("ps").args(["-o", "state=", "-p", sleeper]).run().stdout;
        until("the run's child to end", || ["", "Z"].contains(&state().trim()));
        assert!(said(world.hailer(["runs", "cancel", &id])).contains("has ended already"));
    }
}

#[test]
fn a_run_that_dies_at_start_is_tried_a_few_times_and_then_its_sender_is_told() {
    let world = world("runs.back_off = '300ms'");
    let _teammate = stand_by(&world, "w", "no-such-program", &[]);
    lead_sends(&world, &["hello", "--to", "w"]);
    let told = replies(&world, 1);
    assert!(told[0].contains("died at its start 3 times") && told[0].contains("no-such-program"));
    let tries = wait_for_runs(&world, &["retried", "retried", "failed"]);
    let time =
        |run: usize, key| tries[run][key].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let pause = |run: usize| time(run, "started_at").duration_since(time(run - 1, "ended_at"));
    assert!(pause(1).as_millis() >= 300 && pause(2).as_millis() >= 600);
}

#[test]
fn whoever_hits_a_limit_is_told() {
    let world =
        world("[runs]\nconcurrent = 1\nhourly = 2\ntime = '1s'\nlog_bytes = 1000\ngrace = '1s'");
    let _teammate = stand_by(&world, "w", "yes", &["--max-runs", "5"]);
    let forecasts = ["1", "2", "3"].map(|text| lead_sends(&world, &[text, "--to", "w"]));
    assert!(forecasts[0]["recipients"][0]["outlook"].as_str().unwrap().contains("run"));
    let told = replies(&world, 3).concat();
    assert_eq!(told.matches("ended at the limit of 1s (runs.time)").count(), 2, "{told}");
    assert!(told.contains("the limit of 2 runs an hour is reached (runs.hourly)"), "{told}");
    let runs = wait_for_runs(&world, &["timed_out", "timed_out"]);
    let time = |value: &Value| value.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert!(time(&runs[0]["ended_at"]) <= time(&runs[1]["started_at"]), "two ran at once");
    assert!(std::fs::metadata(runs[0]["log"].as_str().unwrap()).unwrap().len() < 1100);
}

#[test]
fn runs_count_against_the_wake_budget_and_stop_in_a_pause() {
    let world = world("budget.short_limit = 2");
    let _teammate = stand_by(&world, "w", "cat", &[]);
    for text in ["1", "2"] {
        world.hailer(["--as", "lead", "ask", "w", text]).ok();
    }
    lead_sends(&world, &["3", "--to", "w"]);
    assert!(wait_for_notice(&world, "lead").contains("used up its wake budget"));
    world.hailer(["pause"]).ok();
    world.hailer(["lift", "w"]).on_terminal().ok();
    assert_eq!(
        lead_sends(&world, &["4", "--to", "w"])["recipients"][0]["plan"]["action"],
        "paused"
    );
    assert_eq!(runs(&world).len(), 2);
    world.hailer(["resume"]).ok();
    assert_eq!(replies(&world, 2), ["3", "4"]);
}

#[test]
fn a_chain_of_runs_ends_at_its_limit_and_a_notice_starts_none() {
    let world = world("runs.depth = 3");
    let pass = |to| format!("env -u HAILER_RUN hailer send --to {to} again >/dev/null");
    let _pair = [stand_by(&world, "a", &pass("b"), &[]), stand_by(&world, "b", &pass("a"), &[])];
    lead_sends(&world, &["go", "--to", "a"]);
    let mut told = String::new();
    until("the human to hear of the limit", || {
        told += &mail(&world, "human").concat();
        told.contains("a chain of 3 runs, which is the limit (runs.depth)")
    });
    let runs = wait_for_runs(&world, &["done"; 3]);
    let link = |run: usize, name| format!("{name}:{}", runs[run]["id"].as_str().unwrap());
    assert_eq!(runs[2]["chain"], json!(["lead", link(0, "a"), link(1, "b")]));
}

#[test]
fn bad_input_is_refused_before_anything_is_created() {
    let world = world("");
    let _api = StandIn::named(&world, "api");
    for (words, code) in [
        (&["teammate", "eng", "--client", "codex"][..], "no_client"),
        (&["teammate", "eng", "--client", "vim"], "unknown_word"),
        (&["teammate", "eng", "--cmd", "cat", "--dir", "nowhere"], "no_folder"),
        (&["teammate", "eng", "--cmd", " "], "bad_argument"),
        (&["teammate", "eng", "--cmd", "cat", "--max-runs", "0"], "bad_argument"),
        (&["teammate", "eng", "--cmd", "cat", "--name", "api"], "name_taken"),
        (&["teammate", "eng", "--cmd", "cat", "--name", "human"], "reserved_name"),
        (&["teammate", "eng", "--cmd", "cat", "--role", "two words"], "bad_name"),
        (&["teammate", "eng", "--cmd", "cat", "--name", "w@box"], "bad_name"),
        (&["wake", "nobody"], "unknown_agent"),
        (&["wake", "lead"], "no_means"),
        (&["wake", "new", "--client", "codex"], "no_client"),
        (&["runs", "cancel", "../../x"], "unknown_run"),
        (&["runs", "--agent", "nobody"], "unknown_agent"),
        (&["send", "x", "--team", "eng"], "unknown_room"),
    ] {
        let error = &world.hailer(words).arg("--json").run().exits(1).json()["error"];
        assert!(error["code"] == code && error["hint"].is_string(), "{words:?}: {error}");
    }
    assert_eq!(world.hailer(["who"]).json()["agents"].as_array().unwrap().len(), 2);
    assert!(!world.hailer_home().join("workers").exists());
}

#[test]
fn two_hundred_messages_to_a_role_are_each_run_once_or_reported_as_interrupted() {
    const NAMES: [&str; 4] = ["w1", "w2", "w3", "w4"];
    let world = world(
        "runs.hourly = 1000\nmail.deadline = '1h'\nwake.confirm = '5s'\nwake.recheck = '500ms'\n\
         wake.rings = 100\nbudget.short_limit = 1000\nbudget.long_limit = 1000",
    );
    // Eight runs kill their own runners, half of them before the work and half after.
    let command = r#"n=$(cat); case $n in *[05]3) kill -9 $PPID; exit;; esac; echo "$n" >> ran
        case $n in *[05]7) kill -9 $PPID; exit;; esac; echo "did $n""#;
    let start = |name| stand_by(&world, name, command, &["--role", "worker", "--max-runs", "2"]);
    let mut teammates = NAMES.map(|name| Some(start(name)));
    let (mut random, mut ids) = (fastrand::Rng::with_seed(6), Vec::new());
    for n in 0..200 {
        let send = world.hailer(["--json", "--as", "lead", "send", "--role", "worker"]);
        let sent = send.arg(format!("{n:03}")).command().output().unwrap();
        ids.push(serde_json::from_slice::<Value>(&sent.stdout).unwrap()["id"].clone());
        let (victim, fault) = (random.usize(..4), random.u32(..20));
        let alive = teammates.iter().flatten().count();
        match teammates[victim].take_if(|_| fault < 2 && alive > 1) {
            Some(teammate) => drop(teammate.kill()),
            None if fault < 8 && teammates[victim].is_none() => {
                teammates[victim] = Some(start(NAMES[victim]));
            }
            None if fault == 19 => {
                if let Some(pid) = world.hailer(["daemon", "status"]).json()["pid"].as_u64() {
                    world.shell(&format!("kill -9 {pid}")).run();
                }
            }
            None => {}
        }
    }
    let mut answers = Vec::new();
    hailer_testkit::eventually_within(4 * hailer_testkit::PATIENCE, "200 replies", || {
        let read = world.hailer(["--as", "lead", "wait", "--timeout", "1s", "--json"]).run().json();
        answers.extend(read["messages"].as_array().unwrap().iter().cloned());
        world.hailer(["runs", "--running"]).ok();
        (answers.iter().filter(|it| it["kind"] != "notice").count() >= 200).then_some(())
    });
    let (ran, mut interrupted) = (std::fs::read_to_string(world.project().join("ran")).unwrap(), 0);
    for (n, id) in ids.iter().enumerate() {
        let own: Vec<_> = answers.iter().filter(|answer| answer["reply_to"] == *id).collect();
        let times = ran.lines().filter(|line| *line == format!("{n:03}")).count();
        assert!(own.len() == 1 && times <= 1, "message {n} ran {times} times, and got {own:?}");
        match own[0]["text"].as_str().unwrap() {
            text if text.contains("it was interrupted") => interrupted += 1,
            text => assert_eq!((text, times), (format!("did {n:03}").as_str(), 1)),
        }
    }
    assert_eq!(interrupted, 8, "only the runs that lost their keepers are interrupted");
}

#[test]
fn a_run_that_acknowledges_asks_or_reads_leaves_no_mail_without_an_answer() {
    let world = world("");
    let script = r#"read -r text; case $text in
        ask) until [ -e go ]; do sleep 0.05; done; hailer ask lead Which? >/dev/null;;
        read) until hailer read | grep -q extra; do sleep 0.05; done;;
        ack) hailer ack "$HAILER_MESSAGE" >/dev/null;;
        esac; echo "did $text""#;
    let _teammate = stand_by(&world, "w", script, &[]);
    for task in ["ask", "second"] {
        lead_sends(&world, &[task, "--to", "w", "--task"]);
    }
    world.write("project/go", "");
    assert_eq!(replies(&world, 1), ["Which?"]);
    lead_sends(&world, &["that one", "--to", "w"]);
    assert_eq!(replies(&world, 2), ["did ask", "did second"]);

    lead_sends(&world, &["ack", "--to", "w"]);
    assert_eq!(replies(&world, 1), ["did ack"]);

    lead_sends(&world, &["read", "--to", "w"]);
    wait_for_runs(&world, &["done", "done", "done", "running"]);
    lead_sends(&world, &["extra", "--to", "w", "--task"]);
    assert!(replies(&world, 2).concat().contains("the run that read the task has ended"));
}

#[test]
fn a_command_that_misses_a_program_after_other_work_is_not_run_again() {
    let world = world("runs.back_off = '100ms'");
    let _teammate = stand_by(&world, "w", "echo once >>did; no-such-program", &[]);
    lead_sends(&world, &["hello", "--to", "w"]);
    assert!(replies(&world, 1)[0].contains("no-such-program"));
    assert_eq!(std::fs::read_to_string(world.project().join("did")).unwrap(), "once\n");
}
