//! One human, at a desktop, and a headless machine that is linked to it.

use hailer_testkit::until;

use crate::human_scene::{pushed, steps, to_human, wait_for_page, wait_for_step, webhook};
use crate::link_rig::*;
use crate::scene::{agents, script_name};

#[test]
fn a_matter_is_shown_on_the_desktop_and_pages_once_when_that_goes_silent() {
    let Some((server, desktop)) = two("prompt", "link.beat = '1s'") else { return };
    let beat = "link.beat = '1s'\nlink.call = '40s'\n";
    let phone = webhook(&server, &format!("{beat}presence.link_silence = '1h'\n"));
    let desktops_phone = webhook(&desktop, &format!("{beat}presence.assume = 'present'\n"));
    let presence = || say(&server, "presence --json").run().json();
    until("the desktop's word", || presence()["source"] == "box");
    assert_eq!(presence()["state"], "active");

    script_name(&server, "api");
    let ask = say(&server, "--as api ask human Deploy? --choice yes --choice no").spawn();
    let id = wait_for_page(&desktop, "Deploy?");
    desktop.hailer(["answer", &id, "no"]).on_terminal().ok();
    let answer = ask.wait().ok().stdout;
    assert!(answer.contains("From your user") && answer.contains("> no"), "{answer}");
    assert!(crate::human_scene::pages(&server).is_empty());
    // The copy is good for that one answer.
    desktop.hailer(["send", "and more", "--reply-to", &id]).on_terminal().ok();
    let more = say(&server, "--as api wait").ok().stdout;
    assert!(more.contains("> and more") && !more.contains("From your user"), "{more}");

    // The desktop shows it and does no more, though its own human is away.
    say(&desktop, "away").ok();
    until("the absence", || presence()["state"] == "away");
    let id = to_human(say(&server, "--as api"), "the disk is full", "medium");
    wait_for_step(&server, &id, "push");
    wait_for_step(&desktop, &id, "chat");
    assert_eq!(steps(&desktop, &id).len(), 1);

    // The lid is closed while the human is there.
    say(&desktop, "back").ok();
    until("the return", || presence()["state"] == "active");
    say(&desktop, "daemon stop").ok();
    let config = server.hailer_home().join("config.toml");
    server.config(&std::fs::read_to_string(config).unwrap().replace("'1h'", "'1s'"));
    until("the silence", || presence()["source"] == "box, gone silent");
    let id = to_human(say(&server, "--as api"), "the build broke", "medium");
    wait_for_step(&server, &id, "push");
    let pushes = pushed(&phone);
    let first_lines: Vec<_> = pushes.iter().filter_map(|text| text.lines().next()).collect();
    assert_eq!(first_lines, ["the disk is full", "the build broke"]);
    assert_eq!(pushed(&desktops_phone), [""; 0]);
}

#[test]
fn a_machine_ends_a_watchdog_only_if_it_may_prompt() {
    let Some((server, desktop)) = two("read", "link.beat = '200ms'\n") else { return };
    desktop.config("link.beat = '200ms'\npresence.assume = 'present'\n");
    let _phone = webhook(&server, "link.beat = '200ms'\npresence.link_silence = '1h'\n");
    until("the desktop's word", || say(&server, "presence --json").run().json()["source"] == "box");
    script_name(&server, "api");
    let fire = |task: &str| {
        say(&server, "--as api watchdog arm --priority medium --check true").arg(task).ok();
        wait_for_page(&desktop, task)
    };
    let armed = || {
        let listed = say(&server, "watchdog list").json();
        let dogs = listed["watchdogs"].as_array().unwrap().iter();
        dogs.map(|dog| dog["id"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let answer = |id: &str, word: &str| {
        desktop.hailer(["answer", id, word]).on_terminal().ok();
        until("the answer to reach the server", || {
            let shown = server.hailer(["show", id]).json();
            let mut receipts = shown["receipts"].as_array().unwrap().iter();
            receipts.any(|it| it["to"] == "human@box" && it["answered_at"].is_string())
        });
    };

    answer(&fire("disk"), "ok");
    answer(&fire("build"), "stop");
    assert_eq!(armed(), ["w1", "w2"]);

    say(&server, "link allow box prompt").ok();
    until_link(bare(&desktop), "hub", "may_there", "prompt");
    answer(&fire("deploy"), "ok");
    assert_eq!(armed(), ["w1", "w2"], "w3 is not resolved");
}

#[test]
fn a_watchdog_learns_that_a_far_agent_has_stalled_and_that_its_link_is_down() {
    let config = "link.beat = '200ms'\nlink.lost_after = '2s'\nevents.round = '200ms'\n\
        events.stalled_after = '1s'\nwatchdog.every = '200ms'\n";
    let Some((hub, other)) = two("read", config) else { return };
    let [api, _web] = agents(&other, ["api", "web"]);
    api.prompt("build");
    for name in ["api@box", "web@box"] {
        until("its machine's word", || say(&hub, "who").json().to_string().contains(name));
        say(&hub, "watchdog arm job --priority low --agent").arg(name).ok();
    }
    wait_for_page(&hub, "api@box has shown no life");
    say(&hub, "link serve --stop").ok();
    wait_for_page(&hub, "cannot be checked: web@box is unknown");
}
