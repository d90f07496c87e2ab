//! The human's presence, from this machine's keyboards, their own word and linked machines.

use std::collections::BTreeMap;
use std::time::Duration;

use hailer_core::Config;
use hailer_core::presence::{Evidence, Presence, Relayed, Said, State};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::world::World;
use hailer_store::Job;

use crate::base::work::Work;
use crate::{Hailer, Result};

const SAID: &str = "human/said";
const LINKED: &str = "human/linked";

/// By machine.
fn relayed(home: &Home) -> BTreeMap<String, Relayed> {
    home.read_entries(LINKED)
}

impl Work<'_> {
    /// An end that was set while the clock was ahead comes as much sooner.
    pub(crate) fn bring_back_absence(&self, by: Duration) -> Result<()> {
        match self.home.read_note(SAID) {
            Some(Said::Away { until: Some(until) }) if until > self.now + by => {
                self.home.write_note(SAID, &Said::Away { until: Some(until - by) })
            }
            _ => Ok(()),
        }
    }
}

fn own_evidence(home: &Home, world: &dyn World) -> Evidence {
    Evidence { readings: world.keyboards(home), said: home.read_note(SAID) }
}

fn evidence(home: &Home, config: &Config, world: &dyn World) -> Evidence {
    let (mut evidence, now, linked) = (own_evidence(home, world), world.now(), relayed(home));
    evidence.readings.extend(linked.iter().map(|(machine, it)| it.reading(machine, config, now)));
    evidence
}

/// The human's presence, for a caller whose store cannot be opened.
pub(crate) fn presence_in(home: &Home, config: &Config, world: &dyn World) -> Presence {
    evidence(home, config, world).judge(world.presence_override(), config, world.now())
}

impl Hailer {
    /// It runs programs, so it is never called under the write lock, nor on the daemon's loop.
    pub fn presence(&self) -> Presence {
        self.judge(&self.evidence())
    }

    /// The same by this machine alone, for telling to others.
    pub fn own_presence(&self) -> Presence {
        self.judge(&self.own_evidence())
    }

    /// That, and whether this machine has a desktop. A terminal alone does not make one.
    pub fn own_desk(&self) -> (Presence, bool) {
        let evidence = self.own_evidence();
        let is_desktop = evidence.readings.iter().any(|it| !it.source.starts_with("tmux"));
        (self.judge(&evidence), is_desktop || self.config.presence_assume.is_some())
    }

    fn judge(&self, evidence: &Evidence) -> Presence {
        self.world.note_desk(&self.home);
        evidence.judge(self.world.presence_override(), &self.config, self.world.now())
    }

    fn own_evidence(&self) -> Evidence {
        own_evidence(&self.home, &*self.world)
    }

    pub(super) fn evidence(&self) -> Evidence {
        evidence(&self.home, &self.config, &*self.world)
    }

    /// The human counts as away, whatever their keyboard says, until `length` has passed or they are back.
    pub fn go_away(&mut self, length: Option<Duration>) -> Result<Presence> {
        self.say(Said::Away { until: length.map(|length| self.now() + length) })
    }

    pub fn come_back(&mut self) -> Result<Presence> {
        self.say(Said::Back { at: self.now() })
    }

    fn say(&mut self, said: Said) -> Result<Presence> {
        self.write(|work| {
            work.home.write_note(SAID, &said)?;
            work.signal(Topic::Web);
            if work.open_pages()?.is_empty() { Ok(()) } else { work.soon(Job::Climb, 0) }
        })?;
        self.keep_daemon_if_needed();
        Ok(self.presence())
    }

    /// Takes in a linked machine's [`own_presence`](Self::own_presence).
    pub fn hear_presence(
        &mut self,
        machine: &str,
        state: State,
        idle: Option<Duration>,
    ) -> Result<()> {
        // The store's lock keeps two writers of the note apart.
        self.write(|work| {
            let mut linked = relayed(work.home);
            let before = linked.remove(machine);
            let word = Relayed::new(state, idle, work.now);
            linked.extend(word.map(|word| (machine.to_owned(), word)));
            if before == word { Ok(()) } else { work.home.write_note(LINKED, &linked) }
        })
    }

    pub fn forget_presence(&mut self, machine: &str) -> Result<()> {
        self.hear_presence(machine, State::Unknown, None)
    }
}
