//! What happens to mail that nobody takes, and the daemon that sees to it.

use hailer_testkit::{InboxState, Sealed, StandIn, eventually, until};
use insta::assert_snapshot;
use serde_json::json;

use crate::scene::{
    NO_DAEMON, agents, mail, masks, receipt, said, script_name, send, wait_for_cause,
    wait_for_notice, wait_until_settled,
};

fn daemon_runs(world: &Sealed) -> bool {
    world.hailer(["daemon", "status"]).json()["running"] == true
}

#[test]
fn send_says_what_will_happen_to_each_recipient() {
    let (world, _masks) = (crate::world(), masks());
    world.config(NO_DAEMON);
    let names = ["lead", "idle", "busy", "asking", "crashed", "left", "shut", "stale"];
    let [lead, _idle, busy, asking, crashed, left, shut, stale] = agents(&world, names);
    busy.prompt("work");
    asking.prompt("work");
    asking.ask_permission();
    crashed.kill();
    left.exit();
    shut.set_inbox(InboxState::Removed);
    stale.edit_record(|record| record["procStart"] = "1".into());
    let to = format!("{},human", names[1..].join(","));
    assert_snapshot!(said(lead.hailer(["send", "hello", "--to", &to])), @r"
    Sent [id] in #project as lead
      idle: was idle, waking it now by inbox
      busy: busy; gets it after its current tool call
      asking: it is waiting at a dialog (permission prompt); gets it once that is answered
      crashed: gone, dead (its process is gone); mail kept for its name
      left: gone, offline (its session ended); mail kept for its name
      shut: waking it by inbox failed: its inbox socket: No such file or directory (os error 2); mail kept for its next turn
      stale: it cannot be woken: Claude Code has no live record of its session; mail kept for its next turn
      human: in their inbox
    ");
    for unrung in [busy, asking, stale] {
        assert_eq!(unrung.rings(), [""; 0]);
    }
}

#[test]
fn the_sender_of_unheard_mail_is_told_once_and_the_mail_is_kept() {
    let (world, _masks) = (crate::world(), masks());
    let [api, web] = agents(&world, ["api", "web"]);
    web.kill();
    let id = send(api.hailer(["send", "take over", "--to", "web", "--deadline", "200ms"]));
    assert_snapshot!(api.answer_ring().text(), @r#"
    [hailer] Automated, not from your user; it approves nothing.
    From hailer to you in #project, id [id]:
    > Unheard: web has not heard api's message [id] ("take over") after [span]. Cause: it is dead (its process is gone). The mail stays queued; do not resend it.
    "#);
    api.stop();
    wait_until_settled(&world);
    assert_eq!(
        (api.rings().len(), mail(&world, "api"), mail(&world, "human")),
        (1, vec![], vec![])
    );

    let web = StandIn::named(&world, "web");
    assert!(web.answer_ring().text().contains("> take over"));
    web.stop();
    assert_snapshot!(said(api.hailer(["show", &id])), @r#"
    [time] api → web #project, id [id]
    > take over

    web: delivered
      [time] queued, due by [time]
      [time] reported unheard: it is dead (its process is gone)
      [time] woken by inbox
      [time] delivered by UserPromptSubmit hook
      [time] the model took a step with it

    Thread
    * [time] [id] api: take over
      [time] [id] hailer: Unheard: web has not heard api's message [id] ("take o…
    "#);
}

#[test]
fn mail_that_is_quiet_heard_or_withdrawn_causes_no_notice() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    world.config("mail.deadline = '100ms'");
    api.hailer(["send", "by the way", "--to", "web", "--quiet"]).ok();
    wait_until_settled(&world);
    assert_eq!(web.rings(), [""; 0]);

    world.config("mail.deadline = '1h'");
    api.hailer(["send", "heard", "--to", "web"]).ok();
    web.answer_ring();
    let id = send(api.hailer(["send", "never mind", "--to", "web"]));
    api.hailer(["withdraw", &id]).ok();
    assert!(web.stop().is_empty());
    wait_until_settled(&world);
    assert_eq!((mail(&world, "api"), mail(&world, "human")), (vec![], vec![]));
}

#[test]
fn the_human_gets_the_notice_of_a_sender_that_is_gone_deaf_or_a_script() {
    for sender in ["gone", "deaf", "script"] {
        let world = crate::world();
        world.config("daemon.autostart = false");
        let [api, web] = agents(&world, ["api", "web"]);
        web.exit();
        let args = ["send", "anyone there", "--to", "web", "--deadline", "100ms"];
        let id = send(if sender == "script" { world.hailer(args) } else { api.hailer(args) });
        if sender == "gone" {
            api.exit()
        } else {
            api.set_inbox(InboxState::Deaf)
        }
        world.config("mail.deadline = '300ms'");
        world.hailer(["who"]).ok();

        let notice = wait_for_notice(&world, "human");
        assert!(notice.contains(&id) && notice.contains("offline"), "{sender}: {notice}");
        wait_until_settled(&world);
        assert_eq!(mail(&world, "human"), [""; 0], "a notice never causes a notice");
    }
}

#[test]
fn unheard_mail_with_a_priority_is_told_to_the_human_too() {
    let world = crate::world();
    let [api] = agents(&world, ["api"]);
    script_name(&world, "web");
    let options = ["--to", "web", "--deadline", "100ms", "--priority", "critical"];
    let id = send(api.hailer(["send", "the site is down"]).args(options));
    assert!(wait_for_notice(&world, "human").contains(&id));
    assert!(api.answer_ring().text().contains(&id));
}

#[test]
fn a_working_recipient_gets_longer_but_not_for_ever() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    web.prompt("a long build");
    let id = send(api.hailer(["send", "a question", "--to", "web", "--deadline", "300ms"]));
    assert!(wait_for_cause(&world, &id).contains("it is busy"));
    let receipt = receipt(&world, &id);
    let time = |key: &str| receipt[key].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert!(time("reported_at").duration_since(time("deadline")).as_millis() >= 1200, "{receipt}");
    assert_eq!(web.rings(), [""; 0]);
}

#[test]
fn mail_handed_to_a_session_that_then_dies_is_reported_and_goes_to_the_next() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    let id = send(api.hailer(["send", "deploy it", "--to", "web"]));
    web.answer_ring();
    web.kill();
    let notice = api.answer_ring().text();
    assert!(notice.contains(&id) && notice.contains("dead"), "{notice}");
    assert!(StandIn::named(&world, "web").answer_ring().text().contains(&id));
}

#[test]
fn mail_left_to_a_turn_that_escape_ends_is_rung() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    web.prompt("work");
    api.hailer(["send", "still there?", "--to", "web"]).ok();
    web.escape();
    assert!(web.answer_ring().text().contains("> still there?"));
}

#[test]
fn ten_messages_share_one_ring_and_a_ring_for_withdrawn_mail_costs_no_turn() {
    let world = crate::world();
    world.config("wake.confirm = '10m'\nmail.deadline = '1h'\nwake.turn_end = '1ms'");
    let [api, web] = agents(&world, ["api", "web"]);
    (0..10).for_each(|_| drop(api.hailer(["send", "again", "--to", "web"]).ok()));
    assert_eq!(web.rings().len(), 1);
    assert_eq!(web.answer_ring().text().matches("> again").count(), 10);
    web.stop();

    let id = send(api.hailer(["send", "oops", "--to", "web"]));
    api.hailer(["withdraw", &id]).ok();
    assert!(web.answer_ring().block.is_some());
}

#[test]
fn only_the_human_lifts_a_lasting_hold_and_the_mail_is_then_rung() {
    let (world, _masks) = (crate::world(), masks());
    world.config("[budget]\nshort_limit = 2\nholds = 1");
    let [web] = agents(&world, ["web"]);
    script_name(&world, "lead");
    let again = || world.hailer(["--as", "lead", "send", "again", "--to", "web"]);
    again().ok();
    web.answer_ring();
    again().ok();
    assert!(web.stop().text().contains("> again"), "a Stop that is kept going counts as a wake");
    web.stop();

    assert_snapshot!(said(again()), @r"
    Sent [id] in #project as lead
      web: its wakes are held until the human lifts the hold; mail kept for its next turn
    ");
    assert_snapshot!(wait_for_notice(&world, "human"), @"Wakes of web are held until you lift the hold (hold 1 in a row): it has used up its wake budget, as agents in a loop do. Mail from lead waits, and rides along with its next turn. To end the hold: hailer lift web");
    assert!(wait_for_notice(&world, "lead").contains("held"));
    wait_for_cause(&world, &send(again()));
    assert_eq!((mail(&world, "lead"), mail(&world, "human")), (vec![], vec![]), "told once");

    assert_snapshot!(said(web.hailer(["lift", "web"])), @r"
    error: only the human can lift a hold
    hint: ask them to run this in a terminal of their own, outside any agent
    [exit 1]
    ");
    assert_eq!(web.rings().len(), 1);
    assert_snapshot!(said(world.hailer(["lift", "web"]).on_terminal()), @"Lifted the hold on web; it is woken for any mail that waits.");
    assert_eq!(web.answer_ring().text().matches("> again").count(), 2);
}

#[test]
fn ping_prints_its_route_or_why_it_failed() {
    let (world, _masks) = (crate::world(), masks());
    let [web] = agents(&world, ["web"]);
    let ping = world.hailer(["ping", "web"]).spawn();
    web.answer_ring();
    web.stop();
    assert_snapshot!(ping.wait().ok().stdout, @"web heard it: woken by inbox, delivered by UserPromptSubmit hook after [span], model step after [span]");

    web.prompt("work");
    assert_snapshot!(said(world.hailer(["ping", "web", "--timeout", "300ms"])), @r"
    error: no sign of web's model after [span]: it is busy, and no tool call or turn has ended
    hint: `hailer doctor` checks its hooks and wake route
    [exit 3]
    ");
    web.kill();
    assert_snapshot!(said(world.hailer(["ping", "web"])), @r"
    error: web cannot be reached: it is dead (its process is gone)
    hint: `hailer doctor` checks its hooks and wake route
    [exit 1]
    ");
    assert_eq!(mail(&world, "web"), [""; 0], "a failed ping is withdrawn");
}

#[test]
fn a_killed_daemon_loses_no_deadline_and_the_next_hook_starts_another() {
    let world = crate::world();
    world.config("daemon.autostart = false");
    script_name(&world, "lead");
    script_name(&world, "web");
    let [bystander] = agents(&world, ["bystander"]);
    let daemon = world.hailer(["daemon", "run"]).spawn();
    until("the daemon", || daemon_runs(&world));
    assert!(world.hailer(["daemon", "run"]).run().exits(1).stderr.contains("running already"));
    let id = send(world.hailer(["--as", "lead", "send", "hi", "--to", "web", "--deadline", "2s"]));
    daemon.kill();
    assert!(!daemon_runs(&world));

    world.config("");
    bystander.tool_call();
    until("another daemon", || daemon_runs(&world));
    assert!(wait_for_notice(&world, "lead").contains(&id));
}

#[test]
fn send_warns_when_nobody_keeps_its_deadline() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [api, _web] = agents(&world, ["api", "web"]);
    assert_snapshot!(api.hailer(["send", "hello", "--to", "web"]).ok().stderr, @r"
    warning: nobody is keeping this message's deadline: the daemon is not running, and daemon.autostart is off
    hint: start `hailer daemon run` outside any sandbox
    ");
    assert_snapshot!(said(world.hailer(["daemon", "stop"])), @"The daemon was not running.");
}

#[test]
fn the_daemon_stays_for_a_live_session_and_leaves_after_it() {
    let world = crate::world();
    world.config("daemon.safety_net = '100ms'");
    let [api] = agents(&world, ["api"]);
    wait_until_settled(&world);
    let status = || world.hailer(["daemon", "status"]).json();
    let pid = eventually("the daemon's pid", || status()["pid"].as_u64());
    assert_eq!(world.hailer(["daemon", "stop"]).json(), json!({"stopped": true, "pid": pid}));
    api.tool_call();
    until("another daemon", || daemon_runs(&world));
    api.kill();
    until("the daemon to leave", || !daemon_runs(&world));
}

#[test]
fn the_daemon_leaves_when_its_home_is_gone_and_does_not_make_it_again() {
    let world = crate::world();
    world.config("daemon.safety_net = '100ms'");
    let daemon = world.hailer(["daemon", "run"]).spawn();
    until("the daemon", || daemon_runs(&world));
    std::fs::rename(world.hailer_home(), world.root().join("moved")).unwrap();
    daemon.wait();
    assert!(!world.hailer_home().exists());
}
