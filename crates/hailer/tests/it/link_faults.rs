//! Three hosts under traffic, while cables are pulled and the broker and the daemons are killed.

use hailer_testkit::{HUB, Host, Run, Signal, eventually, until};

use crate::link_rig::*;
use crate::scene::texts;

const CONFIG: &str = "link.beat = '500ms'\nmail.deadline = '1h'";
const NAMES: [&str; 3] = ["hub", "left", "right"];

#[test]
fn every_message_arrives_once_and_in_order_through_every_fault() {
    let (Some(left), Some(right)) = (Host::new(machine(CONFIG)), Host::new(machine(CONFIG))) else {
        return;
    };
    let Some(hub) = hub(HUB, CONFIG) else { return };
    let at: [Run; 3] =
        [bare(&hub), left.inside(bare(&left.world)), right.inside(bare(&right.world))];
    let run = |host: usize, line: &str| at[host].clone().args(line.split(' '));
    for host in 0..3 {
        run(host, "register api").ok();
    }
    for (inviter, joiner) in [(0, 1), (0, 2), (1, 2)] {
        pair(at[inviter].clone(), at[joiner].clone(), NAMES[joiner], "prompt");
    }
    let pairs =
        || (0..3).flat_map(|from| (0..3).map(move |to| (from, to))).filter(|(from, to)| from != to);
    for (from, to) in pairs() {
        until("the name to be known", || {
            run(from, &format!("status api@{}", NAMES[to])).run().code == 0
        });
    }
    let mut rounds = 0;
    let mut traffic = || {
        for _ in 0..3 {
            let others = |from| {
                pairs().filter(move |it| it.0 == from).map(|(_, to)| format!("api@{}", NAMES[to]))
            };
            let send = |from: usize| {
                let to = others(from).collect::<Vec<_>>().join(",");
                run(from, &format!("--as api send {}-{rounds} --to {to}", NAMES[from])).spawn()
            };
            [0, 1, 2].map(send).into_iter().for_each(|sender| drop(sender.wait().ok()));
            rounds += 1;
        }
    };

    let first = run(1, "--as api send first --to api@hub,api@right").json()["id"].take();
    traffic();
    left.connect(false);
    traffic();
    until_link(at[1].clone(), "hub", "up", false);
    run(1, "register lead").ok();
    run(1, "--as lead send cut-off --to api@hub --deadline 1s").ok();
    let notice = run(1, "--as lead wait").ok().stdout;
    assert!(notice.contains("Unheard: api@hub") && notice.contains("link down"), "{notice}");
    assert_eq!(run(1, "status api@hub").json()["status"]["state"], "unknown");
    left.connect(true);
    traffic();
    signal(child(child(daemon(at[0].clone()))), Signal::KILL);
    traffic();
    for host in [1, 2, 0] {
        signal(daemon(at[host].clone()), Signal::KILL);
        traffic();
    }
    // The broker loses all that it has kept.
    let frozen = daemon(at[2].clone());
    right.connect(false);
    traffic();
    run(0, "daemon stop").ok();
    until("the mailboxes to go", || {
        let store = hub.hailer_home().join("link/nats");
        std::fs::remove_dir_all(&store).is_ok() || !store.exists()
    });
    signal(frozen, Signal::KILL);
    right.connect(true);
    traffic();

    for (from, to) in pairs() {
        until_link(at[from].clone(), NAMES[to], "queued", 0);
    }
    for (host, own) in NAMES.into_iter().enumerate() {
        let mail = texts(&run(host, "--as api read --all").json());
        assert_eq!(mail.len(), rounds * 2 + [2, 0, 1][host], "{mail:?}");
        for sender in NAMES.into_iter().filter(|&name| name != own) {
            let theirs: Vec<_> =
                mail.iter().filter(|text| text.starts_with(sender)).cloned().collect();
            assert_eq!(theirs, (0..rounds).map(|n| format!("{sender}-{n}")).collect::<Vec<_>>());
        }
    }
    let id = first.as_str().unwrap();
    eventually("both receipts", || {
        let receipts = run(1, &format!("show {id}")).json()["receipts"].take();
        (receipts[0]["state"] == "delivered" && receipts[1]["state"] == "delivered").then_some(())
    });
}
