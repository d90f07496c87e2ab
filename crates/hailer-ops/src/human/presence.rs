//! The human's presence, from this machine's keyboards, their own word and linked machines.

use std::collections::BTreeMap;
use std::time::Duration;

use hailer_core::Config;
use hailer_core::human::presence::{Evidence, Presence, Relayed, Said, State};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::world::World;
use hailer_store::Job;

use crate::{Hailer, Result, Work};

const SAID: &str = "human/said";
const LINKED: &str = "human/linked";

/// By machine.
fn relayed(home: &Home) -> BTreeMap<String, Relayed> {
    home.read_entries(LINKED)
}

impl Hailer {
    /// It runs programs, so it is never called under the write lock, nor on the daemon's loop.
    pub fn presence(&self) -> Presence {
        judge(self, &evidence(self))
    }

    /// The same by this machine alone, for telling to others, and whether it has a desktop.
    /// A terminal alone does not make one.
    pub fn own_desk(&self) -> (Presence, bool) {
        let evidence = own_evidence(self);
        let is_desktop = evidence.readings.iter().any(|it| !it.source.starts_with("tmux"));
        (judge(self, &evidence), is_desktop || self.config.presence_assume.is_some())
    }

    /// The human counts as away, whatever their keyboard says, until `length` has passed or they are back.
    pub fn go_away(&mut self, length: Option<Duration>) -> Result<Presence> {
        say(self, Said::Away { until: length.map(|length| self.now() + length) })
    }

    pub fn come_back(&mut self) -> Result<Presence> {
        say(self, Said::Back { at: self.now() })
    }
}

/// An end that was set while the clock was ahead comes as much sooner.
pub(crate) fn bring_back_absence(work: &Work, by: Duration) -> Result<()> {
    match work.home.read_note(SAID) {
        Some(Said::Away { until: Some(until) }) if until > work.now + by => {
            work.home.write_note(SAID, &Said::Away { until: Some(until - by) })
        }
        _ => Ok(()),
    }
}

fn own_evidence_in(home: &Home, world: &dyn World) -> Evidence {
    Evidence { readings: world.keyboards(home), said: home.read_note(SAID) }
}

fn evidence_in(home: &Home, config: &Config, world: &dyn World) -> Evidence {
    let (mut evidence, now, linked) = (own_evidence_in(home, world), world.now(), relayed(home));
    evidence.readings.extend(linked.iter().map(|(machine, it)| it.reading(machine, config, now)));
    evidence
}

/// The human's presence, for a caller whose store cannot be opened.
pub(crate) fn presence_in(home: &Home, config: &Config, world: &dyn World) -> Presence {
    evidence_in(home, config, world).judge(world.presence_override(), config, world.now())
}

fn judge(hailer: &Hailer, evidence: &Evidence) -> Presence {
    hailer.world.note_desk(&hailer.home);
    evidence.judge(hailer.world.presence_override(), &hailer.config, hailer.world.now())
}

fn own_evidence(hailer: &Hailer) -> Evidence {
    own_evidence_in(&hailer.home, &*hailer.world)
}

pub(super) fn evidence(hailer: &Hailer) -> Evidence {
    evidence_in(&hailer.home, &hailer.config, &*hailer.world)
}

fn say(hailer: &mut Hailer, said: Said) -> Result<Presence> {
    hailer.write(|work| {
        work.home.write_note(SAID, &said)?;
        work.signal(Topic::Web);
        if work.open_escalations()?.is_empty() { Ok(()) } else { work.soon(Job::Climb, 0) }
    })?;
    hailer.keep_daemon_if_needed();
    Ok(hailer.presence())
}

/// Takes in a linked machine's [`own_desk`](Hailer::own_desk).
pub(crate) fn hear_presence(
    hailer: &mut Hailer,
    machine: &str,
    state: State,
    idle: Option<Duration>,
) -> Result<()> {
    // The store's lock keeps two writers of the note apart.
    hailer.write(|work| {
        let mut linked = relayed(work.home);
        let before = linked.remove(machine);
        let word = Relayed::new(state, idle, work.now);
        linked.extend(word.map(|word| (machine.to_owned(), word)));
        if before == word { Ok(()) } else { work.home.write_note(LINKED, &linked) }
    })
}

pub(crate) fn forget_presence(hailer: &mut Hailer, machine: &str) -> Result<()> {
    hear_presence(hailer, machine, State::Unknown, None)
}
