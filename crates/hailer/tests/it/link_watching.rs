//! Subscriptions to another machine's agents, through the loss of the link and its replay.

use hailer_testkit::{StandIn, eventually, until};

use crate::link_rig::*;
use crate::scene::script_name;
use crate::subscribe::{subscriptions, turn};

const CONFIG: &str =
    "link.beat = '500ms'\nlink.lost_after = '5s'\nlink.events = 3\npacing.bundle = '200ms'";

#[test]
fn events_are_kept_while_the_link_is_lost_and_replayed_once() {
    let Some((hub, other)) = two("read", CONFIG) else { return };
    let api = StandIn::named(&other, "api");
    script_name(&hub, "lead");
    script_name(&hub, "web");
    let subscribe =
        |words| say(&hub, "--as lead subscribe --events turn_end,error").arg(words).json();
    let approve = |asked: serde_json::Value| {
        hub.hailer(["approve", asked["approval"].as_str().unwrap()]).ok()
    };
    approve(subscribe("web"));
    let asked = subscribe("api@box");
    turn(&api, "before the approval");
    approve(asked);
    let next = |text: &str| {
        let has = |mail: &String| mail.contains(text);
        eventually(text, || {
            say(&hub, "--as lead read").json()["messages"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["text"].as_str().unwrap().to_owned())
                .find(has)
        })
    };
    next("api@box: turn_end \"before the approval\"");

    let listen = say(&hub, "link list").json()["serves"].take();
    say(&hub, "link serve --stop").ok();
    assert!(next("link_lost").contains("box keeps its events"));
    until_link(bare(&other), "hub", "up", false);
    let late = say(&hub, "--as web subscribe api@box").ok().stdout;
    assert!(late.contains("count only from when its link is back"), "{late}");
    say(&hub, "--as web unsubscribe --all").ok();
    api.prompt("go");
    api.fail_turn(500);
    for n in 1..=5 {
        turn(&api, &format!("reply {n}"));
    }
    until("the cap to hold", || {
        let events = say(&other, "events api").json()["events"].as_array().unwrap().len();
        events >= 7 && subscriptions(&other)[0]["held"] == 3
    });
    hub.hailer(["link", "serve", "--listen", listen.as_str().unwrap()]).ok();
    let replay = next("link_restored");
    let lines: Vec<_> = replay.lines().collect();
    assert!(lines[0].starts_with("Replayed") && lines[1].starts_with("api@box: error"), "{replay}");
    assert_eq!(
        lines[2..],
        [
            "api@box: turn_end \"reply 4\"",
            "api@box: turn_end \"reply 5\"",
            "link_restored (box; replayed 3 events; 3 dropped)"
        ]
    );
    turn(&api, "afterwards");
    assert!(!next("afterwards").contains("reply"));

    let watch = say(&hub, "--as lead watch api@box").spawn();
    api.kill();
    assert!(watch.wait().ok().stdout.contains("api@box"));
    say(&hub, "--as lead unsubscribe --all").ok();
    until("the other half to go", || subscriptions(&other).is_empty());
}
