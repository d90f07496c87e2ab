//! Turning held events into mail. A watcher has at most one event mail waiting, and later events join it.

use std::collections::HashSet;

use hailer_core::Kind;
use hailer_core::pacing::{Letter, Mailing, Release};
use hailer_store::{Agent, AgentId, Held, Subscription};

use crate::Result;
use crate::base::work::Work;
use crate::mail::notice::Notice;

impl Work<'_> {
    /// The watcher's newest event mail, if neither it nor its client has been handed that.
    pub(super) fn unread_event_mail(&self, watcher: AgentId, it: &Mailing) -> Result<Option<i64>> {
        let Some(seq) = it.mail else {
            return Ok(None);
        };
        let is_packed =
            self.injections(watcher)?.iter().any(|injection| injection.directed.contains(&seq));
        Ok((!is_packed && self.is_unread(seq, watcher)?).then_some(seq))
    }

    /// Merging needs the watcher's lock.
    pub(super) fn mail_events(
        &self,
        watcher: &Agent,
        all: &[Subscription],
        release: Option<Release>,
        heartbeats: &[String],
        mailing: &mut Mailing,
        may_merge: bool,
    ) -> Result<()> {
        let events = release.as_ref().map(|it| self.take_released(all, it)).transpose()?;
        let events = events.unwrap_or_default();
        let earlier = self.unread_event_mail(watcher.id, mailing)?.filter(|_| may_merge);
        if earlier.is_none() {
            mailing.handed_over();
            (mailing.letter, mailing.rung_from) = (Letter::default(), None);
        }
        let waking =
            events.iter().filter(|it| it.item.urgent || it.depth < self.config.pacing_chain);
        let depth = waking.map(|it| it.depth).min();
        if depth.is_some() && mailing.rung_from.is_none() {
            mailing.count_wake(self.config, self.now);
        }
        let depth = depth.into_iter().chain((!heartbeats.is_empty()).then_some(0)).min();
        // Mail that has had its rings in vain gets new ones once a window, however much joins it.
        let rings = depth.is_some()
            && mailing.rung_from.is_none_or(|at| at + self.config.pacing_window <= self.now);
        mailing.mail_depth =
            depth.map(|depth| depth.saturating_add(1)).into_iter().chain(mailing.mail_depth).min();
        mailing.letter.add(events.into_iter().map(|it| it.item), release.and_then(|it| it.delay));
        if !heartbeats.is_empty() {
            mailing.letter.heartbeat = Some(heartbeats[..heartbeats.len().min(3)].join("\n"));
        }
        let text = mailing.letter.text();
        let notice =
            Notice { kind: Kind::Event, quiet: !rings, ..Notice::new(&watcher.project, &text) };
        let seq = self.notice(&notice, earlier.is_none().then_some(watcher.id))?.seq;
        if let Some(earlier) = earlier {
            self.supersede(earlier, seq)?;
            self.changed(watcher.id)?;
            if rings && watcher.id != AgentId::HUMAN {
                self.renew(seq, watcher.id, self.now + self.config.mail_deadline, self.now)?;
                self.wake_soon(watcher.id)?;
            }
        }
        (mailing.mail, mailing.rung_from) =
            (Some(seq), rings.then_some(self.now).or(mailing.rung_from));
        Ok(self.set_mailing(watcher.id, mailing)?)
    }

    /// The events that go out, in order, and each once however many subscriptions held it.
    fn take_released(&self, all: &[Subscription], release: &Release) -> Result<Vec<Held>> {
        let mut taken = Vec::new();
        for (it, &goes) in all.iter().zip(&release.queues) {
            taken.extend(self.take_held(&it.id, true)?);
            if goes {
                taken.extend(self.take_held(&it.id, false)?);
            }
        }
        taken.sort_by_key(|(place, _)| *place);
        let mut seen = HashSet::new();
        taken.retain(|(_, it)| seen.insert((it.event, it.at, it.item.line.clone())));
        if let [it, _, ..] = all {
            let mut events = taken.iter().filter_map(|(_, held)| held.event);
            events.try_for_each(|event| self.drop_held_event(it.watcher, event))?;
        }
        Ok(taken.into_iter().map(|(_, held)| held).collect())
    }

    /// Gives a new watcher the event mail that the old one never read.
    pub(super) fn pass_on_unread(&self, old: &Agent, new: &Agent) -> Result<()> {
        let mailing = self.mailing(old.id)?.unwrap_or_default();
        let Some(seq) = self.unread_event_mail(old.id, &mailing)? else {
            return Ok(());
        };
        self.withdraw_mail(seq, old.id, self.now)?;
        self.wake_soon(old.id)?;
        let text = format!("Unread by {}: {}", old.name, mailing.letter.text());
        self.notice(&Notice { kind: Kind::Event, ..Notice::new(&new.project, &text) }, [new.id])
            .map(drop)
    }

    /// Tells a watcher what became of its subscriptions or requests.
    pub(crate) fn tell(&self, watcher: &Agent, text: &str, quiet: bool) -> Result<()> {
        self.notice(&Notice { quiet, ..Notice::new(&watcher.project, text) }, [watcher.id])
            .map(drop)
    }
}
