//! Looks at the team when a writer or a hook signals, as the live page does, and at the selected agent.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use hailer_core::AgentName;
use hailer_core::agent::conversation::Entry;
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_ops::{Hailer, Result};

use super::{Update, open, start};

const TURNS: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Turns,
    Screen,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subject {
    pub name: AgentName,
    pub tab: Tab,
    /// It is at work, and neither a terminal nor a transcript signals as it changes.
    pub moves: bool,
}

pub enum Detail {
    /// With the files in which it has uncommitted edits.
    Turns(Vec<Entry>, Vec<String>),
    Screen(Vec<String>),
}

enum Wish {
    Signalled,
    Follow(Option<Subject>),
}

pub struct Looker {
    wishes: Sender<Wish>,
    subject: Option<Subject>,
}

impl Looker {
    pub fn start(home: &Home, viewer: Caller, updates: Sender<Update>) -> Result<Self> {
        let (listener, (wishes, wished)) = (home.listen(Topic::Web)?, channel());
        let (signals, home) = (wishes.clone(), home.clone());
        start(move || {
            while listener.wait(Duration::MAX).is_ok() && signals.send(Wish::Signalled).is_ok() {}
        })?;
        start(move || {
            keep_looking(&home, &viewer, &wished, &updates);
        })?;
        Ok(Self { wishes, subject: None })
    }

    pub fn follow(&mut self, subject: Option<Subject>) {
        if self.subject != subject {
            self.subject.clone_from(&subject);
            self.wishes.send(Wish::Follow(subject)).ok();
        }
    }
}

fn detail(hailer: &mut Hailer, viewer: &Caller, subject: &Subject) -> Result<Detail> {
    Ok(match subject.tab {
        Tab::Turns => match (
            hailer.transcript(viewer, &subject.name, TURNS),
            hailer.edited_files(&subject.name)?,
        ) {
            (Err(refusal), edited) if edited.is_empty() => return Err(refusal),
            (turns, edited) => {
                Detail::Turns(turns.map(|it| it.entries).unwrap_or_default(), edited)
            }
        },
        Tab::Screen => Detail::Screen(hailer.screen(&subject.name, None)?.lines),
    })
}

/// Returns once nobody is there to be told.
fn keep_looking(
    home: &Home,
    viewer: &Caller,
    wishes: &Receiver<Wish>,
    updates: &Sender<Update>,
) -> Option<()> {
    let (mut team_at, mut rested_at) = (Instant::now(), Instant::now());
    let (mut subject, mut detail_at, mut is_signalled) = (None::<Subject>, None::<Instant>, false);
    loop {
        let due = detail_at.map_or(team_at, |it| it.min(team_at));
        let first = match wishes.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Err(RecvTimeoutError::Disconnected) => return None,
            wish => wish.ok(),
        };
        for wish in first.into_iter().chain(wishes.try_iter()) {
            match wish {
                Wish::Signalled => (team_at, is_signalled) = (team_at.min(rested_at), true),
                Wish::Follow(other) => (subject, detail_at) = (other, Some(Instant::now())),
            }
        }
        if team_at <= Instant::now() {
            let (start, config) = (Instant::now(), home.load_config().config);
            let team = open(home).and_then(|mut hailer| hailer.dashboard());
            let lasts = team.as_ref().map_or(config.events_round, |team| team.lasts);
            // A client's own status follows its hook by a moment, so one more look follows each signal.
            let settles = std::mem::take(&mut is_signalled).then_some(config.wake_turn_end);
            team_at = Instant::now() + lasts.min(settles.unwrap_or(lasts));
            // However busy the team, this takes no more than half of a core.
            rested_at = Instant::now() + config.web_gap.max(start.elapsed());
            updates.send(Update::Team(Box::new(team))).ok()?;
            // Asking another machine is a write, which would bring the next signal.
            if subject.as_ref().is_some_and(|it| !it.name.is_remote()) {
                detail_at = Some(start);
            }
        }
        if let Some((_, it)) = detail_at.take_if(|at| *at <= Instant::now()).zip(subject.as_ref()) {
            let found = open(home).and_then(|mut hailer| {
                let (start, found) = (Instant::now(), detail(&mut hailer, viewer, it));
                // A long transcript is read less often.
                let rest = hailer.config().web_screen.max(start.elapsed() * 10);
                let again = it.moves && !it.name.is_remote() && found.is_ok();
                detail_at = again.then(|| Instant::now() + rest);
                found
            });
            updates.send(Update::Detail(it.clone(), found)).ok()?;
        }
    }
}
