//! The events in what a client tells. Its hooks, record and server may each tell the same thing, in any order.

use super::{EventDetector, Happening, Logged, Period};
use crate::Timestamp;
use crate::need::closing_question;
use crate::text::{excerpt, prefix};
use crate::watch::event::EventKind;

/// How many calls, ended tasks and dialogs are remembered.
const REMEMBERED: usize = 32;

impl EventDetector {
    pub fn tell(&mut self, happening: Happening, now: Timestamp) -> Logged {
        match happening {
            Happening::Asked(what) => self.begin(EventKind::QuestionAsked, what, now),
            Happening::Asking { id, what } => {
                self.asking = Some(id);
                self.begin(EventKind::QuestionAsked, what, now)
            }
            Happening::Answered(id) => {
                self.asking.take_if(|asking| *asking == id || id.is_empty());
                Vec::new()
            }
            Happening::Dialog { id, .. } if self.is_past(&id) => Vec::new(),
            Happening::Dialog { id, what } => {
                self.remember(id, None);
                self.begin(EventKind::QuestionAsked, what, now)
            }
            Happening::Replied(text) => {
                self.end(EventKind::Error);
                self.idle_since = None;
                self.question = closing_question(&text).map(|detail| Period { since: now, detail });
                vec![(EventKind::TurnEnd, text)]
            }
            Happening::Failed(why) => self.fail(why, false, now),
            Happening::Limited(why) => self.fail(why, true, now),
            Happening::Proposed(plan) => {
                self.plan = Some(Period { since: now, detail: prefix(&plan, 8000).to_owned() });
                Vec::new()
            }
            Happening::Left => self.hold(EventKind::Offline, Some("its session ended".into()), now),
            Happening::TaskStarted { id, what } => self.start_task(id, what),
            Happening::Called { call, what } => {
                self.calls.push_front((call, excerpt(&what, 200)));
                self.calls.truncate(REMEMBERED);
                Vec::new()
            }
            Happening::Backgrounded { call, id } => {
                let told = self.calls.iter().find(|(known, _)| *known == call);
                let what = told.map(|(_, what)| what.clone());
                let id = id.or(what.is_some().then_some(call));
                let what = what.unwrap_or_else(|| "a command".to_owned());
                id.map_or_else(Vec::new, |id| self.start_task(id, what))
            }
            Happening::TaskEnded { id, kind, what } => {
                self.tasks.remove(&id);
                self.remember(id, None);
                kind.map(|kind| (kind, what)).into_iter().collect()
            }
            Happening::CommandEnded { id, ok, what } => {
                let known = self.tasks.remove(&id).is_some();
                self.remember(id, (!known).then(|| (ok, excerpt(&what, 120))));
                known.then(|| (outcome(ok), what)).into_iter().collect()
            }
            Happening::Running(tasks) => {
                self.tasks.retain(|id, _| tasks.contains_key(id));
                tasks.into_iter().flat_map(|(id, what)| self.start_task(id, what)).collect()
            }
        }
    }

    fn fail(&mut self, why: String, is_limit: bool, now: Timestamp) -> Logged {
        (self.idle_since, self.question, self.plan, self.is_limited) = (None, None, None, is_limit);
        self.begin(EventKind::Error, why, now)
    }

    fn start_task(&mut self, id: String, what: String) -> Logged {
        let started = (EventKind::TaskStarted, what.clone());
        match self.past.iter_mut().find(|(past, _)| *past == id) {
            Some((_, end)) => {
                end.take().map_or_else(Vec::new, |(ok, end)| vec![started, (outcome(ok), end)])
            }
            None if self.tasks.insert(id, excerpt(&what, 120)).is_none() => vec![started],
            None => Vec::new(),
        }
    }

    fn is_past(&self, id: &str) -> bool {
        self.past.iter().any(|(past, _)| past == id)
    }

    fn remember(&mut self, id: String, end: Option<(bool, String)>) {
        self.past.push_front((id, end));
        self.past.truncate(REMEMBERED);
    }
}

fn outcome(ok: bool) -> EventKind {
    if ok { EventKind::TaskFinished } else { EventKind::TaskFailed }
}
