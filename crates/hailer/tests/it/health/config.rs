//! A config file with a fault in it.

use std::fs;

use hailer_testkit::{Sealed, until};

use super::{assert_fault, daemon_pid, faults, pushes, watched};
use crate::human_scene::{to_human, webhook};
use crate::scene::said;
use crate::web_client::Served;

fn saved(world: &Sealed) -> String {
    fs::read_to_string(world.hailer_home().join("config.toml")).unwrap()
}

#[test]
fn after_a_typo_the_last_good_settings_hold_across_a_restart_and_the_human_is_told_once() {
    let world = crate::world();
    let phone = watched(&world, "");
    let good = saved(&world);
    world.config("[mail]\ndeadline = 5m\n");
    phone.wait_for("config.toml line 2");
    assert_fault(&world, "config", "the last good settings hold");
    assert!(said(world.hailer(["doctor"])).contains("FAULT config"));
    let page = Served::start(world.hailer(["web"])).get("/").body;
    assert!(page.contains("config.toml line 2") && !page.contains("Nothing needs you"));

    let told = || fs::read_to_string(world.hailer_home().join("human/told.json")).unwrap();
    until("the push to be on record", || told().contains("true"));
    world.hailer(["daemon", "stop"]).ok();
    to_human(world.hailer([""; 0]), "still heard", "critical");
    phone.wait_for("still heard");
    assert_eq!(pushes(&phone, "config.toml line 2"), 1);

    world.config(&good);
    assert_eq!(faults(&world), [""; 0]);
    until("the daemon to see that", || !told().contains("config"));
    world.config("[mail]\ndeadline = 5m\n");
    until("the second push", || pushes(&phone, "config.toml line 2") == 2);
}

#[test]
fn a_file_that_cannot_be_used_drops_no_notifier() {
    let world = crate::world();
    let phone = watched(&world, "");
    let (good, file) = (saved(&world), world.hailer_home().join("config.toml"));
    let harms: [(&str, &dyn Fn()); 8] = [
        ("missing or empty", &|| ()),
        ("missing or empty", &|| world.config("")),
        ("cannot read", &|| std::os::unix::fs::symlink("nowhere", &file).unwrap()),
        ("cannot read", &|| fs::create_dir(&file).unwrap()),
        ("not in UTF-8", &|| fs::write(&file, b"\xff\xfe#\0").unwrap()),
        ("line 12", &|| world.config(&good[..good.len() - 9])),
        ("unknown table 'notfy'", &|| world.config(&good.replace("notify", "notfy"))),
        ("'ulr' is none of its keys", &|| world.config(&good.replace("url", "ulr"))),
    ];
    for (place, (cause, harm)) in harms.into_iter().enumerate() {
        fs::remove_file(&file).or_else(|_| fs::remove_dir(&file)).ok();
        harm();
        assert_fault(&world, "", cause);
        to_human(world.hailer([""; 0]), &format!("harm {place}"), "medium");
        phone.wait_for(&format!("harm {place}"));
    }
}

#[test]
fn with_no_last_good_settings_the_sound_lines_still_reach_the_human() {
    let world = crate::world();
    let phone = webhook(&world, "mail.deadline = 5m\n");
    world.hailer(["send", "refused"]).run().exits(1);
    assert_fault(&world, "config", "config.toml line 8");
    world.hailer(["alert", "even so"]).ok();
    phone.wait_for("even so");
}

#[test]
fn a_slip_in_turning_the_text_off_pushes_no_text() {
    let world = crate::world();
    let phone = watched(&world, "");
    let good = saved(&world);
    for slip in [
        format!("push.text = \"false\"\n{good}"),
        format!("push.txt = false\n{good}"),
        format!("{good}push.text = false\n"),
    ] {
        world.config(&slip);
        let id = to_human(world.hailer([""; 0]), "private words", "medium");
        phone.wait_for(&id);
    }
    assert_eq!(pushes(&phone, "private words"), 0);
}

#[test]
fn a_notifier_that_was_removed_does_not_come_back_with_a_typo() {
    let world = crate::world();
    let phone = watched(&world, "");
    world.hailer(["notify", "remove", "1"]).on_terminal().ok();
    world.config("mail.deadline = 5m");
    daemon_pid(&world);
    assert!(said(world.hailer(["alert", "unheard"])).contains("no notifier is set up"));
    assert!(phone.hits().is_empty());
}

#[test]
fn a_notifier_that_breaks_is_reported_through_another() {
    let world = crate::world();
    let phone = watched(&world, "");
    world.config(&format!("{}[[notify]]\nkind = 'pigeon'\n", saved(&world)));
    phone.wait_for("'kind' is 'pigeon'");
    assert_fault(&world, "notifier", "pigeon");
}

#[test]
fn a_bad_patterns_file_is_a_fault() {
    let world = crate::world();
    world.write("hailer/patterns.toml", "limit = [");
    assert_fault(&world, "config", "patterns.toml");
}
