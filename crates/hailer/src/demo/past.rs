//! The three hours that the scripted team is made to have behind it, written straight into the store.

use std::path::Path;
use std::time::Duration;

use Doing::{Busy, Gone, Idle, Waiting};
use hailer_core::agent::usage::{Tokens, Used};
use hailer_core::team::result::{Checked, Checkout, Sample, TaskResult};
use hailer_core::team::roster::Post;
use hailer_core::wake::Route;
use hailer_core::watch::event::EventKind;
use hailer_core::watch::timeline::{Doing, StateChange};
use hailer_core::{AgentName, Kind, MessageId, Priority, Timestamp};
use hailer_host::home::Home;
use hailer_host::world::{Machine, World};
use hailer_ops::Result;
use hailer_store::{AgentId, NewMessage, Options, Store, Tx};

/// Each agent's state changes, in minutes before now.
pub const TEAM: [(&str, &[(u64, Doing)]); 6] = [
    ("api", &[(200, Idle), (168, Busy), (131, Idle), (112, Busy), (96, Idle), (31, Busy)]),
    ("docs", &[(200, Idle), (150, Busy), (138, Idle), (88, Busy), (76, Idle)]),
    (
        "lead",
        &[
            (200, Idle),
            (175, Busy),
            (164, Idle),
            (152, Busy),
            (149, Idle),
            (90, Busy),
            (86, Idle),
            (58, Busy),
            (51, Idle),
            (34, Busy),
            (29, Idle),
            (14, Busy),
            (9, Idle),
        ],
    ),
    ("migrator", &[(200, Idle), (166, Busy), (152, Idle), (104, Busy), (67, Gone)]),
    ("reviewer", &[(200, Idle), (132, Busy), (112, Idle), (97, Busy), (90, Idle), (22, Busy)]),
    (
        "storefront",
        &[
            (200, Idle),
            (165, Busy),
            (143, Waiting),
            (134, Busy),
            (118, Idle),
            (87, Busy),
            (58, Idle),
            (44, Busy),
            (12, Waiting),
        ],
    ),
];

const ROSTER: [&str; 3] = ["api", "migrator", "reviewer"];

/// Minutes before now, sender, recipient, the line that it answers, and text. With no recipient, it is the charter.
type Line = (u64, &'static str, &'static str, Option<usize>, &'static str);

#[rustfmt::skip]
const TALK: [Line; 20] = [
    (190, "lead", "", None, "Hand work over with `--to`, and say what done looks like. Nothing merges without reviewer."),
    (175, "human", "lead", None, "Ship refunds today: the endpoint, the button and the docs. Ask me before anything touches production."),
    (168, "lead", "api", None, "Build `POST /orders/{id}/refund`. Partial refunds too, and it must be safe to retry."),
    (166, "lead", "migrator", None, "Add a `refunds` table, and backfill it from the ledger on staging."),
    (165, "lead", "storefront", None, "Put a **Refund** button on the order page. api will post the contract."),
    (152, "migrator", "lead", Some(3), "The table is on staging. I will backfill once the endpoint is reviewed."),
    (150, "lead", "docs", None, "Start the refunds page, please."),
    (132, "api", "reviewer", None, "The endpoint is ready on `refunds`. Please review it."),
    (112, "reviewer", "api", Some(7), "Two things:\n\n1. A retry with the same key refunds **twice** if the first call timed out.\n2. Amounts are floats. Use cents."),
    (104, "api", "migrator", None, "`amount` is now whole cents. Go ahead with the backfill."),
    (97, "api", "reviewer", Some(8), "Both are fixed. The key is now claimed in the same transaction:\n\n```sql\nINSERT INTO refunds (key, order_id, cents)\nVALUES ($1, $2, $3)\nON CONFLICT (key) DO NOTHING;\n```"),
    (90, "reviewer", "lead", None, "The endpoint is approved. All 212 tests pass."),
    (88, "lead", "docs", None, "The contract is final, so the page can be finished."),
    (87, "lead", "storefront", None, "The endpoint is on staging. Wire the button to it."),
    (85, "api", "lead", Some(2), "Refunds work, partial ones too, and a retry refunds once."),
    (58, "storefront", "lead", Some(13), "The button works, but old orders show no refunds. Has the backfill run?"),
    (53, "lead", "migrator", None, "How far is the backfill? storefront is waiting for it."),
    (44, "lead", "storefront", Some(15), "Not yet. Use the fixtures for now, and run the browser tests."),
    (31, "lead", "api", None, "migrator has gone quiet. Take over the backfill, in batches of 500."),
    (22, "api", "reviewer", None, "Please check the backfill script while it runs dry:\n\n| Orders | Refunds | Mismatches |\n|---|---|---|\n| 48,210 | 1,377 | 0 |"),
];

/// The lines that are tasks: one that `DONE` closes, and those that are open.
const CLOSED_TASK: usize = 2;
const DONE: usize = 14;
const OPEN_TASKS: [usize; 2] = [13, 18];

fn receipt() -> TaskResult {
    let commits = Sample::of([
        "9f3c2ab Claim the key in the same transaction",
        "41d07be Add POST /orders/{id}/refund",
    ]);
    let tokens = Tokens { input: 41_000, cache_read: 1_730_000, cache_write: 0, output: 28_000 };
    TaskResult {
        git: Some(Checkout { branch: "refunds".into(), commits, uncommitted: Sample::default() }),
        check: Some(Checked { command: "make test".into(), passed: true, runs: 2 }),
        seconds: 83 * 60,
        tokens: Some(Used { calls: 64, tokens, total: tokens.total(), cost_microdollars: None }),
    }
}

pub fn minutes_before(now: Timestamp, minutes: u64) -> Timestamp {
    now - Duration::from_secs(minutes * 60)
}

fn open(home: &Home) -> Result<Store> {
    Ok(Store::open(
        &home.store_file(),
        Options { sync: false, lock_wait: Duration::from_secs(10) },
    )?)
}

pub fn end_session(home: &Home, name: &str, at: Timestamp) -> Result<()> {
    let mut store = open(home)?;
    let tx = store.write()?;
    tx.agent_named(&name.parse()?)?.iter().try_for_each(|agent| tx.end_session(agent.id, at))?;
    Ok(tx.commit()?)
}

/// Returns the ids of the open tasks.
pub fn write(home: &Home, project: &Path, now: Timestamp) -> Result<[MessageId; 2]> {
    let mut store = open(home)?;
    let tx = store.write()?;
    let room = tx.create_room(&"shop".parse()?, Some(&hailer_host::project::root(project)))?;
    for (name, state_changes) in TEAM {
        let agent = tx.enrol(&name.parse()?, room.id, minutes_before(now, state_changes[0].0))?;
        tx.join(agent.id, room.id)?;
        if ROSTER.contains(&name) {
            let post = Post {
                required_at: agent.registered_at,
                released_at: None,
                heartbeat_at: None,
                started: true,
                lost_at: None,
                told: None,
                human_told: false,
            };
            tx.put_post(agent.id, room.id, &post)?;
        }
        if let Some(words) = super::transcripts::last_words(name) {
            tx.append_event(agent.id, EventKind::TurnEnd, words, minutes_before(now, 9))?;
        }
        for &(minutes, doing) in state_changes {
            tx.add_state_change(agent.id, StateChange { doing, at: minutes_before(now, minutes) })?;
        }
    }
    let mut said: Vec<(MessageId, i64)> = Vec::new();
    for (line, (minutes, from, to, answers, text)) in TALK.into_iter().enumerate() {
        let (from, at): (AgentName, _) = (from.parse()?, minutes_before(now, minutes));
        let (id, parent) =
            (MessageId::from_random(Machine.random()), answers.map(|line| &said[line]));
        let message = NewMessage {
            room: &room,
            from: &from,
            post: false,
            kind: match line {
                _ if to.is_empty() => Kind::Charter,
                _ if line == CLOSED_TASK || OPEN_TASKS.contains(&line) => Kind::Task,
                DONE => Kind::Done,
                _ => Kind::Chat,
            },
            priority: Priority::Normal,
            text,
            reply_to: parent.map(|(id, _)| id),
            caused_by: None,
        };
        let seq = tx.append(&id, &message, at)?.unwrap_or_default();
        if let Some(((_, asked), sender)) = parent.zip(tx.agent_named(&from)?) {
            tx.mark_answered(*asked, sender.id, at)?;
        }
        if to.is_empty() {
            tx.set_charter(room.id, seq)?;
        } else if let Some(recipient) = tx.agent_named(&to.parse()?)? {
            hand_over(&tx, seq, recipient.id, at)?;
            if OPEN_TASKS.contains(&line) {
                tx.open_task(seq, recipient.id)?;
            }
        }
        if line == DONE {
            tx.set_result(seq, &receipt())?;
        }
        if from.is_human() {
            home.seal(&tx.message(seq)?)?;
        }
        said.push((id, seq));
    }
    tx.commit()?;
    Ok(OPEN_TASKS.map(|line| said[line].0.clone()))
}

/// Rings and delivers, unless the agent was gone by then.
fn hand_over(tx: &Tx, seq: i64, agent: AgentId, at: Timestamp) -> Result<()> {
    let deadline = at + Duration::from_secs(120);
    tx.queue(seq, agent, Some(deadline), at)?;
    if tx.state_changes(agent, at)?.first().is_some_and(|state_change| state_change.doing == Gone) {
        return Ok(tx.mark_reported(seq, agent, "it is offline (its session ended)", deadline)?);
    }
    let heard = at + Duration::from_millis(180 + seq.unsigned_abs() * 137 % 900);
    tx.add_wake(agent, Some(Route::Inbox), at)?;
    tx.mark_rung(agent, &[seq], at)?;
    tx.mark_delivered(seq, agent, "UserPromptSubmit hook", None, heard)?;
    Ok(tx.unfollow(seq, agent, Some(heard + Duration::from_secs(3)))?)
}
