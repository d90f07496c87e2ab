//! Runs that mail from another machine starts.

use crate::link_rig::*;
use crate::scene::{script_name, wait_until_settled};
use crate::teammates::{replies, runs, stand_by, wait_for_runs};

#[test]
fn a_teammate_answers_across_a_link_and_a_chain_keeps_its_depth() {
    let Some((hub, other)) = two("prompt", "") else { return };
    script_name(&hub, "lead");
    let _far = stand_by(&other, "far", "tr a-z A-Z", &[]);
    let _near =
        stand_by(&hub, "near", "hailer send --to far@box passed >/dev/null; echo sent", &[]);
    hailer_testkit::until("hub to hear of far", || {
        say(&hub, "who").ok().stdout.contains("far@box")
    });
    let asked = say(&hub, "--as lead ask far@box hello").json();
    assert_eq!(asked["messages"][0]["text"], "HELLO");

    say(&hub, "--as lead send --to near go").ok();
    assert_eq!(replies(&hub, 1), ["sent"]);
    assert_eq!(wait_for_runs(&other, &["done", "done"])[1]["depth"], 2);
    hailer_testkit::until("the result to be seen as one", || {
        crate::scene::mail(&other, "human").concat().contains("no conversation for a result")
    });
    wait_until_settled(&hub);
    assert_eq!(runs(&hub).len(), 1, "a result from afar started a run");
}

#[test]
fn a_quiet_post_starts_no_run_on_any_machine() {
    let Some((hub, other)) = two("prompt", "") else { return };
    // It is not paired with the sender's machine, so the hub passes posts on.
    let third = machine("");
    pair(bare(&hub), bare(&third), "third", "prompt");
    let _near = stand_by(&hub, "near", "cat >>got", &[]);
    say(&hub, "link share eng").ok();
    for world in [&other, &third] {
        until_link(bare(world), "hub", "rooms", serde_json::json!(["eng"]));
    }
    let _far = stand_by(&third, "far", "cat >>got", &[]);
    script_name(&other, "lead");
    say(&other, "--as lead send --room eng --quiet aside").ok();
    say(&other, "--as lead send --room eng work").ok();
    for world in [&hub, &third] {
        let got = || std::fs::read_to_string(world.project().join("got")).unwrap_or_default();
        hailer_testkit::until("the post that is not quiet", || got().contains("work"));
        assert_eq!((got().as_str(), runs(world).len()), ("work", 1));
        assert!(say(world, "log --room eng").ok().stdout.contains("aside"));
    }
}
