//! What teams do: tasks, waits, rosters and the pause switch.

use std::time::Duration;

use hailer_core::{AgentName, Body, Kind, RoomName};
use hailer_ops::mail::send::Draft;
use hailer_ops::mail::wait::Limits;

use crate::actions::{any_sender, free_client};
use crate::client::Activity;
use crate::mail::human;
use crate::sim::{NAMES, Sim};

/// The text of every `ask`.
pub const QUESTION: &str = "why";

pub fn task(sim: &Sim) -> Option<()> {
    sim.send(&any_sender(sim), |draft| (draft.kind, draft.to) = (Kind::Task, vec![sim.any_name()]))
        .map(drop)
}

pub fn done(sim: &Sim) -> Option<()> {
    let task = sim.pick(
        sim.inspect(|tx| tx.tasks()).into_iter().filter(|task| task.delivered_at.is_some()),
    )?;
    let client = free_client(sim, |client| client.name == task.to && sim.holds_name(client))?;
    let id = sim.inspect(|tx| tx.message(task.seq)).id;
    sim.ledger.borrow().was_heard(&task.to, &id).then_some(())?;
    sim.note(format_args!("{client} closes {id}"));
    let summary = Body::new(format!("closed {id}").as_bytes()).unwrap();
    sim.call(&["task_closed", "not_yours"], |hailer| {
        hailer.done(&client.caller(), &id, sim.one_in(3), summary)
    })
    .map(drop)
}

/// A wait that looks once, as real time cannot pass here.
pub fn wait(sim: &Sim) -> Option<()> {
    let client = free_client(sim, |client| !client.is(Activity::Idle))?;
    sim.note(format_args!("{client} waits"));
    let limits = Limits { timeout: Some(Duration::ZERO), cancel: None };
    sim.fetch(&client, |handed| {
        sim.call(&["not_handed_over", "not_registered", "session_gone"], |hailer| {
            hailer.wait(&client.caller(), None, None, limits, &mut |_, delivery| {
                sim.hand_over(&client, &delivery.text, handed, || {})
            })
        })
    });
    Some(())
}

/// An `ask` that gives up at once, so that its answer comes as ordinary mail.
pub fn ask(sim: &Sim) -> Option<()> {
    let (client, other) = (free_client(sim, |client| !client.is(Activity::Idle))?, sim.any_name());
    sim.note(format_args!("{client} asks {other}"));
    let (limits, draft) = (
        Limits { timeout: Some(Duration::ZERO), cancel: None },
        Draft::new(Body::new(QUESTION.as_bytes()).unwrap()),
    );
    let refusals =
        ["not_handed_over", "not_registered", "session_gone", "ask_self", "unknown_agent"];
    let asked = sim.fetch(&client, |handed| {
        sim.call(&refusals, |hailer| {
            hailer.ask(&client.caller(), &other, draft, limits, &mut |_| {}, &mut |_, delivery| {
                sim.hand_over(&client, &delivery.text, handed, || {})
            })
        })
    });
    asked.then_some(())
}

/// A new charter, which every member is given like a post.
pub fn set_charter(sim: &Sim) -> Option<()> {
    let (room, text) = (RoomName::general(), Body::new(b"be brief").unwrap());
    sim.call(&[], |hailer| hailer.set_charter(&human(), Some(&room), &text, None)).map(drop)
}

pub fn require(sim: &Sim) -> Option<()> {
    // An `unregister` that is under way has been entered in the ledger, and must not now be refused.
    sim.calls.borrow().is_empty().then_some(())?;
    let name = sim.any_name();
    sim.note(format_args!("require {name}"));
    let general = RoomName::general();
    sim.call(&["unknown_agent"], |hailer| hailer.require(&human(), Some(&general), &[name], None))
        .map(drop)
}

pub fn release_one(sim: &Sim) -> Option<()> {
    let posts = sim.inspect(|tx| tx.roster(hailer_store::Room::general().id));
    let id = sim.pick(posts.into_iter().map(|(id, _)| id))?;
    release(sim, sim.inspect(|tx| tx.agent(id)).name)
}

pub fn release(sim: &Sim, name: AgentName) -> Option<()> {
    sim.note(format_args!("release {name}"));
    let general = RoomName::general();
    sim.call(&["unknown_agent", "not_on_roster"], |hailer| {
        hailer.release(&human(), Some(&general), &[name], None)
    })
    .map(drop)
}

pub fn is_on_roster(sim: &Sim, name: &AgentName) -> bool {
    sim.inspect(|tx| tx.agent_named(name))
        .is_some_and(|agent| !sim.inspect(|tx| tx.duties(agent.id)).is_empty())
}

pub fn pause(sim: &Sim) -> Option<()> {
    // A ring that was decided on before the pause may still be made.
    sim.calls.borrow().is_empty().then_some(())?;
    sim.note("pause");
    sim.call(&[], |hailer| hailer.pause(&human())).map(drop)
}

pub fn resume(sim: &Sim) -> Option<()> {
    is_paused(sim).then(|| sim.note("the pause ends"))?;
    sim.call(&[], |hailer| hailer.resume(&human())).map(drop)
}

pub fn is_paused(sim: &Sim) -> bool {
    sim.inspect(|tx| tx.paused()).is_some()
}

/// A roster is looked at for as long as anyone is on it, so nothing could settle otherwise.
pub fn disband(sim: &Sim) {
    resume(sim);
    for name in NAMES {
        release(sim, name.parse().unwrap());
    }
}
