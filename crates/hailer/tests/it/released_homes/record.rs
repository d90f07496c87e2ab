//! Uses every feature that stores something, and keeps the homes with what hailer showed of them.

use std::fs;

use hailer_testkit::{Sealed, StandIn, until};
use serde_json::{Map, Value};

use super::{ROOT, copy, recorded};
use crate::link_rig::{bare, hub, machine, pair, say, until_link};
use crate::scene::{script_name, send};
use crate::spawn_scene::hears;
use crate::upkeep::store;

pub const NO_DAEMON: &str = "daemon.autostart = false\n";

const LISTINGS: [&str; 14] = [
    "export",
    "rooms",
    "who",
    "--as lead tasks",
    "members shop",
    "charter shop",
    "search sealed",
    "schedule list",
    "subscriptions",
    "events",
    "runs",
    "supervise",
    "notify list",
    "link list",
];

/// What a command prints, as a list of JSON documents.
pub fn show(world: &Sealed, line: &str) -> Value {
    let printed = say(world, line).arg("--json").ok().stdout;
    let printed = printed.replace(world.root().to_str().unwrap(), ROOT);
    serde_json::Deserializer::from_str(&printed).into_iter::<Value>().map(Result::unwrap).collect()
}

fn keep(world: &Sealed, name: &str) {
    let (home, config) = (world.hailer_home(), world.hailer_home().join("config.toml"));
    world.config(&format!("{NO_DAEMON}{}", fs::read_to_string(config).unwrap()));
    say(world, "daemon stop").ok();
    say(world, "search sealed").ok();
    let store = store(world);
    store.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())).unwrap();
    drop(store);
    world.shell("rm -rf daemon.lock logs link/nats link/*.log mail/store.db-*").cwd(&home).ok();
    copy(&home, &recorded(name).join("home"), (world.root().to_str().unwrap(), ROOT));
}

#[test]
#[ignore = "run once for a release, to record its format"]
fn the_homes_of_this_release() {
    let (world, other) = (hub("127.0.0.1", "mail.deadline = '1h'\n").unwrap(), machine(""));
    world.tmux().unwrap().make_usual(&world);
    let _puppets = hailer_testkit::Puppets::install(&world);
    let lead = |line: &str| say(&world, &format!("--as lead {line}"));
    let human = |line: &str| say(&world, line).on_terminal();
    script_name(&world, "lead");
    script_name(&other, "far");
    let api = StandIn::named(&world, "api");

    lead("join shop").ok();
    api.hailer(["join", "shop"]).ok();
    let token = lead("coordinator claim shop").json()["token"].as_str().unwrap().to_owned();
    lead("charter shop --set - --token").arg(&token).stdin("Be brief.").ok();
    let request = lead("subscribe api").json()["approval"].as_str().unwrap().to_owned();
    human(&format!("approve {request}")).ok();
    api.hailer(["subscribe", "--all"]).ok();
    lead("send --room shop").arg("a post, with é and 世").ok();
    let withdrawn = send(lead("send --to api mistaken"));
    lead(&format!("withdraw {withdrawn}")).ok();
    api.prompt("work");
    api.stop();
    api.exit();
    lead("roster require api --room shop --token").arg(&token).ok();
    human("send --to api").arg("sealed words").ok();
    lead("send --task --to api").arg("port the page").ok();
    lead("send --to human --priority low").arg("look at this").ok();
    lead("schedule add --at 2099-01-05T09:00 --to api later").ok();
    say(&world, "import - --room past").stdin(r#"{"from": "old", "text": "history"}"#).ok();

    lead("wake echo --dir / --cmd").arg("echo $WORD says $(cat)").env("WORD", "kept").ok();
    lead("send --to echo once").ok();
    hears(&world, "lead", "kept says once");
    lead("watchdog arm deploy --priority low --every 1h --check false").cwd("/").ok();
    human("notify setup command true").ok();
    human("away").ok();
    lead("spawn worker").ok();
    lead("supervise worker").ok();

    pair(bare(&world), bare(&other), "box", "prompt");
    until_link(bare(&world), "box", "up", true);
    until("the other machine's agent", || lead("send --to far@box crossed").run().code == 0);
    until("the mail to cross", || say(&other, "export").ok().stdout.contains("crossed"));

    fs::remove_dir_all(recorded("hub").parent().unwrap()).ok();
    keep(&other, "box");
    keep(&world, "hub");
    let restored = super::restore("hub");
    let shown: Map<_, _> =
        LISTINGS.map(|it| (it.into(), show(&restored, it))).into_iter().collect();
    fs::write(recorded("hub").join("shown.json"), format!("{:#}\n", Value::from(shown))).unwrap();
    fs::write(recorded("hub").join("token"), token).unwrap();
}
