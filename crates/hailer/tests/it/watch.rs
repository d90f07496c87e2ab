//! `hailer watch` blocks until an agent needs attention, and reports each condition once a session.

use hailer_testkit::{Dummy, Run, Running, Sealed, Sink, Status, until};
use serde_json::json;

use crate::events::{BRISK, kinds};
use crate::opencode::view;
use crate::scene::{agents, mail, masks, said};

/// Starts a watch, and waits until it blocks.
fn blocked(world: &Sealed, watch: Run) -> Running {
    let listeners = world.hailer_home().join("mail/listeners/events");
    let watch = watch.spawn();
    until("the watch to listen", || {
        assert!(watch.is_running(), "it ended at once: {}{}", watch.stdout(), watch.stderr());
        listeners.read_dir().is_ok_and(|mut files| files.next().is_some())
    });
    watch
}

#[test]
fn each_condition_is_reported_once_a_session_across_rearms() {
    let (world, _masks) = (crate::world(), masks());
    world.config(&format!("{BRISK}daemon.safety_net = '1h'"));
    let [lead, api, web] = agents(&world, ["lead", "api", "web"]);
    let watch = || lead.hailer(["watch", "api", "web", "--interval", "1", "--report-to", "human"]);
    let first = blocked(&world, watch());
    web.prompt("go");
    web.stop();
    api.kill();
    insta::assert_snapshot!(first.wait().ok().stdout, @r"
    [time] api: dead (its process is gone)
    Handle that, then watch again:
    hailer watch api web --interval [span] --report-to human
    ");
    let told = world.hailer(["read"]).on_terminal().ok().stdout;
    assert!(
        told.contains("lead's watch reports (automated)") && told.contains("api: dead"),
        "{told}"
    );

    // What happens between two watches is not missed.
    web.prompt("go");
    web.fail_turn(500);
    let second = watch().ok().stdout;
    assert!(second.contains("web: error") && !second.contains("dead"), "{second}");
    let third = blocked(&world, watch());
    web.prompt("go");
    web.fail_turn(500);
    api.resume().kill();
    let third = third.wait().ok().stdout;
    assert!(third.contains("api: dead") && !third.contains("error"), "{third}");

    let other_watcher = world.hailer(["watch", "api"]).json();
    assert_eq!(other_watcher["events"][0]["kind"], "dead");
    assert_eq!(other_watcher["rearm"], "hailer watch api --json");
    assert!(mail(&world, "lead").is_empty());
}

#[test]
fn unknown_is_no_failure_but_idleness_a_dialog_and_leaving_are_reported() {
    let world = crate::world();
    world.config(BRISK);
    let [api, web] = agents(&world, ["api", "web"]);
    let Some(tmux) = world.tmux() else { return };
    let far = Dummy::start(&world, &tmux, "far");
    far.edit_record(|record| record["status"] = "from a newer version".into());
    until("far to be unknown", || view(&world, "far")["status"]["state"] == "unknown");
    web.prompt("go");
    let report = world.hailer(["watch", "api", "web", "far", "--idle-alert", "0.02"]).ok().stdout;
    assert!(report.contains("api: idle (for ") && report.lines().count() == 3, "{report}");
    assert!(report.ends_with("hailer watch api web far --idle-alert 1200ms\n"), "{report}");

    let watch = || blocked(&world, world.hailer(["watch", "api", "web", "--idle-alert", "1200ms"]));
    let asked = watch();
    web.ask_permission();
    assert!(asked.wait().ok().stdout.contains("web: question_asked \"may it use Bash?"));
    let left = watch();
    api.hailer(["unregister"]).ok();
    assert!(left.wait().ok().stdout.contains("api: offline (it was unregistered)"));
}

#[test]
fn an_agent_that_cannot_be_observed_is_unlocated_and_not_dead() {
    let world = crate::world();
    world.config(&format!("{BRISK}typing.glance = '10s'\nwake.turn_end = '200ms'"));
    world.hailer(["register", "far"]).env("OPENCODE_SESSION_ID", "ses_far").ok();
    assert!(world.hailer(["watch", "far"]).ok().stdout.contains("far: unlocated ("));
    assert_eq!(kinds(&world, "far"), ["unlocated"]);
}

#[test]
fn a_limit_is_known_by_the_error_and_not_by_a_reply_that_quotes_it() {
    let world = crate::world();
    world.config(BRISK);
    let [api, web] = agents(&world, ["api", "web"]);
    let words = json!({"last_assistant_message": "You've hit your weekly limit"});
    for (agent, hook) in [(&web, "Stop"), (&api, "StopFailure")] {
        agent.prompt("go");
        agent.hook(hook, words.clone());
        agent.set_status(Status::Idle);
    }
    let report = world.hailer(["watch", "api", "web"]).ok().stdout;
    assert!(report.contains("api: limit") && !report.contains("web:"), "{report}");
}

#[test]
fn a_screen_is_read_only_while_a_watch_wants_it() {
    let world = crate::world();
    world.config(&format!("{BRISK}typing.glance = '10s'"));
    let Some(tmux) = world.tmux() else { return };
    let [api, web] = ["api", "web"].map(|name| Dummy::start(&world, &tmux, name));
    let paste = |dummy: &Dummy| {
        dummy.pane.type_text("[Pasted text #1 +40 lines]");
        dummy.pane.wait_for("+40 lines]");
    };
    paste(&web);
    let watch = blocked(&world, world.hailer(["watch", "api", "--interval", "200ms"]));
    paste(&api);
    assert!(watch.wait().ok().stdout.contains("api: paste \"[Pasted text #1 +40 lines]\""));
    assert_eq!(kinds(&world, "api"), ["paste"]);
    assert_eq!(kinds(&world, "web"), [""; 0]);
}

#[test]
fn a_report_that_nobody_could_read_is_made_again() {
    let world = crate::world();
    let [lead, api] = agents(&world, ["lead", "api"]);
    let orphan = blocked(&world, lead.hailer(["watch", "api"]));
    lead.kill();
    assert!(orphan.wait().exits(1).stderr.contains("session or home is gone"));
    api.kill();
    let watch = || world.hailer(["watch", "api", "--as", "lead"]);
    watch().stdout(Sink::BrokenPipe).run();
    assert!(watch().ok().stdout.ends_with("hailer watch api --as lead\n"));
}

#[test]
fn a_pause_ends_a_watch_and_bad_input_starts_none() {
    let world = crate::world();
    let [api] = agents(&world, ["api"]);
    for (arguments, refusal) in [
        (&["watch", "aip"][..], "did you mean 'api'?"),
        (&["watch", "api", "--as", "api"], "cannot be watched"),
        (&["watch", "api", "--report-to", "nobody"], "no agent is named 'nobody'"),
        (&["watch", "api", "--interval", "0"], "no time at all"),
        (&["watch", "api", "--idle-alert", "soon"], "is not a duration"),
    ] {
        let said = said(world.hailer(arguments));
        assert!(said.contains(refusal) && said.ends_with("[exit 1]\n"), "{said}");
    }
    let bad = "[[pattern]]\nevent = 'limit'\nline = '('";
    let file = world.write(world.hailer_home().join("patterns.toml"), bad);
    for command in [&["watch", "api"][..], &["doctor"]] {
        assert!(said(world.hailer(command)).contains("patterns.toml line 1: '(' cannot be used"));
    }
    std::fs::remove_file(file).unwrap();

    let watch = blocked(&world, world.hailer(["watch", "api"]));
    api.hailer(["pause"]).ok();
    assert!(watch.wait().exits(1).stderr.contains("paused by api"));
    assert!(world.hailer(["watch", "api"]).run().exits(1).stderr.contains("paused by api"));
}
