//! One human for all machines: presence is shared, and a matter climbs only where it arose.

use std::time::Duration;

use hailer_core::human::escalation::Matter;
use hailer_core::human::presence::State;
use hailer_core::link::Level;
use hailer_core::{AgentName, Kind, MachineName, Priority};
use hailer_host::home::signal::Topic;
use hailer_store::{AgentId, Job};

use super::Peer;
use super::pairing::change_contact;
use crate::human::presence::hear_presence;
use crate::human::raise::{new_escalation, raise, show_only};
use crate::human::respond::acknowledge_escalation;
use crate::remote::wire::Stage;
use crate::{Hailer, Result, Work};

pub(super) fn take_presence(
    hailer: &mut Hailer,
    machine: &MachineName,
    (state, idle): (State, Option<Duration>),
    desktop: bool,
) -> Result<()> {
    let is_ours = hailer.config.link_one_human;
    hear_presence(hailer, machine.as_str(), if is_ours { state } else { State::Unknown }, idle)?;
    let desktop = desktop && is_ours;
    if hailer.store.read()?.link(machine)?.is_some_and(|link| link.contact.desktop != desktop) {
        hailer.write(|work| change_contact(work, machine, |it| it.desktop = desktop))?;
    }
    Ok(())
}

/// Has another machine's escalation shown here, and climb no further.
pub(super) fn show_copy(work: &Work, seq: i64, from: &AgentName, kind: Kind) -> Result<()> {
    if work.escalation(seq)?.is_some() {
        return show_only(work, seq);
    }
    let matter = if kind == Kind::Question { Matter::Question } else { Matter::Mail };
    raise(
        work,
        seq,
        &new_escalation(work, matter, Priority::Low, Some(from).filter(|it| it.is_remote())),
    )
}

/// What the human did with a copy, they did with the escalation. To end a watchdog, the machine must be able to prompt.
pub(super) fn follow_copy(work: &Work, peer: &Peer, seq: i64, stage: &Stage) -> Result<()> {
    if stage.delivered_by.as_deref() == Some("read") {
        work.mark_delivered(seq, AgentId::HUMAN, "read", None, work.now)?;
    }
    let is_watchdogs =
        work.escalation(seq)?.is_some_and(|escalation| escalation.matter == Matter::Watchdog);
    if stage.answered && (!is_watchdogs || peer.allows >= Level::Prompt) {
        acknowledge_escalation(work, seq)?;
        work.mark_answered(seq, AgentId::HUMAN, work.now)?;
    }
    work.signal(Topic::Agent(AgentId::HUMAN.0));
    work.soon(Job::Climb, 0)
}
