//! A room that spans three machines, of which only the owner is paired with both others.

use hailer_testkit::{Sealed, StandIn, until};

use crate::link_rig::*;
use crate::scene::{mail, script_name, send, wait_for_notice};
use crate::terminal::refused;

/// Reads the name's mail until it has had the text, and returns who that was from.
#[track_caller]
fn gets(world: &Sealed, name: &str, text: &str) -> String {
    hailer_testkit::eventually(&format!("{name} to get {text:?}"), || {
        let read = world.hailer(["--as", name, "read"]).json();
        let found = read["messages"].as_array().unwrap().iter().find(|it| it["text"] == text);
        found.map(|it| it["from"].as_str().unwrap().to_owned())
    })
}

#[test]
fn posts_span_machines_and_the_owner_keeps_the_rules() {
    let Some((hub, other)) = two("prompt", "") else { return };
    let third = machine("");
    pair(bare(&hub), bare(&third), "third", "prompt");
    for (world, name) in [(&hub, "lead"), (&other, "web"), (&third, "db")] {
        script_name(world, name);
    }
    say(&hub, "--as lead join launch").ok();
    say(&hub, "--as lead charter launch --set -").stdin("Be brief.").ok();
    say(&hub, "link share launch").ok();
    refused(say(&other, "link share launch"), "owned by hub");
    say(&other, "--as web join launch").ok();
    say(&third, "--as db join launch").ok();
    assert_eq!(gets(&other, "web", "Be brief."), "lead@hub");

    say(&other, "--as web send hello --room launch").ok();
    assert_eq!(gets(&hub, "lead", "hello"), "web@box");
    assert_eq!(
        gets(&third, "db", "hello"),
        "web.box@hub",
        "the owner cannot speak as another machine"
    );
    let nudged = say(&hub, "--as lead send all --room launch --nudge").json();
    assert_eq!(nudged["recipients"].as_array().unwrap().len(), 2);
    assert!(say(&third, "--as db wait").ok().stdout.contains("in #launch"));

    let granted = say(&other, "--as web coordinator claim launch").json();
    let token = granted["token"].as_str().unwrap();
    assert_eq!(granted["coordinator"], "web");
    refused(say(&hub, "--as lead coordinator claim launch"), "web@box is the coordinator");
    refused(say(&third, "--as db charter launch --set -").stdin("Mine."), "takes its token");
    say(&other, "--as web charter launch --set - --token").arg(token).stdin("Test first.").ok();
    gets(&third, "db", "Test first.");
    assert_eq!(say(&other, "charter launch").ok().stdout, "Test first.\n");

    let api = StandIn::named(&other, "api");
    let roster =
        say(&other, "--as web roster require api,lead@hub --room launch --token").arg(token).json();
    let standing =
        |row: &serde_json::Value| format!("{} {}", row["name"], row["status"]).replace('"', "");
    let rows: Vec<_> = roster["agents"].as_array().unwrap().iter().map(standing).collect();
    assert_eq!(rows, ["api wakeable", "lead@hub NEVER_STARTED"]);
    until("the duty to reach its machine", || {
        api.hailer(["rearm"]).json()["rooms"][0]["room"] == "launch"
    });
    refused(api.hailer(["leave", "launch"]), "on the roster");
    api.kill();
    until("the absence", || say(&third, "roster launch").json()["agents"][0]["cause"] == "dead");

    say(&hub, "link unshare launch --with box").ok();
    until_link(bare(&other), "hub", "rooms", serde_json::json!([]));
    mail(&hub, "lead");
    say(&other, "--as web send private --room launch").ok();
    say(&other, "--as web send last --to lead@hub").ok();
    say(&hub, "--as lead wait").ok();
    assert_eq!(mail(&hub, "lead"), [""; 0]);
    assert!(say(&hub, "roster launch").json()["coordinator"].is_null());
}

#[test]
fn a_poster_learns_that_a_withdrawal_came_too_late_and_that_a_machine_takes_no_posts() {
    let Some((hub, other)) = two("prompt", "") else { return };
    script_name(&hub, "lead");
    script_name(&other, "web");
    say(&hub, "--as lead join launch").ok();
    say(&hub, "link share launch").ok();
    say(&other, "--as web join launch").ok();
    let id = send(say(&hub, "--as lead send oops --room launch"));
    gets(&other, "web", "oops");
    assert!(say(&hub, "--as lead withdraw").arg(&id).ok().stdout.contains("too late on box"));
    assert!(wait_for_notice(&hub, "lead").contains(&format!("Too late: web had been given {id}")));

    say(&other, "link allow hub read").ok();
    until_link(bare(&hub), "box", "may_there", "read");
    let sent = say(&hub, "--as lead send more --room launch").json();
    assert_eq!(sent["warnings"][0]["code"], "above_level");
}

#[test]
fn a_restored_machine_loses_no_new_mail_and_is_told_of_its_rooms_again() {
    let Some((hub, other)) = two("prompt", "link.beat = '500ms'\n") else { return };
    script_name(&hub, "lead");
    script_name(&other, "web");
    let backup = other.root().join("backup");
    say(&other, "backup").arg(&backup).ok();
    say(&other, "--as web send before --to lead@hub").ok();
    gets(&hub, "lead", "before");
    say(&hub, "--as lead join launch").ok();
    say(&hub, "link share launch").ok();

    let config = std::fs::read_to_string(other.hailer_home().join("config.toml")).unwrap();
    other.config(&format!("daemon.autostart = false\n{config}"));
    say(&other, "daemon stop").ok();
    std::fs::rename(other.hailer_home(), other.root().join("earlier")).unwrap();
    std::fs::rename(backup, other.hailer_home()).unwrap();
    other.config(&format!("daemon.autostart = false\n{config}"));
    for n in 0..8 {
        say(&other, &format!("--as web send after-{n} --to human@hub")).ok();
    }
    other.config(&config);
    until_link(bare(&other), "hub", "rooms", serde_json::json!(["launch"]));
    let mut got = Vec::new();
    until("all of the new mail", || {
        got.extend(mail(&hub, "human"));
        got.len() >= 8
    });
    assert_eq!(got, (0..8).map(|n| format!("after-{n}")).collect::<Vec<_>>());
}

#[test]
fn mail_crosses_once_however_often_either_machine_goes_back_to_one_backup() {
    let Some((hub, other)) = two("prompt", "link.beat = '500ms'\n") else { return };
    let config = std::fs::read_to_string(hub.hailer_home().join("config.toml")).unwrap();
    for (world, far, name, far_name) in [(&other, &hub, "box", "hub"), (&hub, &other, "hub", "box")]
    {
        let backup = world.root().join("backup");
        say(world, "backup").arg(&backup).ok();
        // More notes than were sent since the backup, and then fewer.
        for (round, count) in [2, 16, 2].into_iter().enumerate() {
            world.config(&format!("daemon.autostart = false\n{config}"));
            say(world, "daemon stop").ok();
            std::fs::rename(world.hailer_home(), world.root().join(format!("earlier-{round}")))
                .unwrap();
            world.program("cp").arg("-a").arg(&backup).arg(world.hailer_home()).ok();
            world.config(&format!("daemon.autostart = false\n{config}"));
            let texts: Vec<_> = (0..count).map(|n| format!("{name}-{round}-{n}")).collect();
            for text in &texts {
                say(world, &format!("send {text} --to human@{far_name}")).ok();
            }
            world.config(&config);
            until_link(bare(world), far_name, "queued", 0);
            assert_eq!(mail(far, "human"), texts);
            say(far, &format!("send back-{round} --to human@{name}")).ok();
            until_link(bare(far), name, "queued", 0);
            assert_eq!(mail(world, "human"), [format!("back-{round}")]);
        }
    }
}
