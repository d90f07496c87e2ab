//! Turning held events into mail. A watcher has at most one event mail waiting, and later events join it.

use std::collections::HashSet;

use hailer_core::Kind;
use hailer_core::watch::pacing::{Letter, Mailing, Release};
use hailer_store::{Agent, AgentId, Held, Subscription, Tx};

use crate::base::notice::Notice;
use crate::{Result, Work};

/// The watcher's newest event mail, if neither it nor its client has been handed that.
pub(super) fn unread_event_mail(tx: &Tx, watcher: AgentId, it: &Mailing) -> Result<Option<i64>> {
    let Some(seq) = it.mail else {
        return Ok(None);
    };
    let is_packed =
        tx.injections(watcher)?.iter().any(|injection| injection.directed.contains(&seq));
    Ok((!is_packed && tx.is_unread(seq, watcher)?).then_some(seq))
}

/// Merging needs the watcher's lock.
pub(super) fn mail_events(
    work: &Work,
    watcher: &Agent,
    all: &[Subscription],
    release: Option<Release>,
    heartbeats: &[String],
    mailing: &mut Mailing,
    may_merge: bool,
) -> Result<()> {
    let events = release.as_ref().map(|it| take_released(work, all, it)).transpose()?;
    let events = events.unwrap_or_default();
    let earlier = unread_event_mail(work, watcher.id, mailing)?.filter(|_| may_merge);
    if earlier.is_none() {
        mailing.handed_over();
        (mailing.letter, mailing.rung_from) = (Letter::default(), None);
    }
    let waking = events.iter().filter(|it| it.item.urgent || it.depth < work.config.pacing_chain);
    let depth = waking.map(|it| it.depth).min();
    if depth.is_some() && mailing.rung_from.is_none() {
        mailing.count_wake(work.config, work.now);
    }
    let depth = depth.into_iter().chain((!heartbeats.is_empty()).then_some(0)).min();
    // Mail that has had its rings in vain gets new ones once a window, however much joins it.
    let rings = depth.is_some()
        && mailing.rung_from.is_none_or(|at| at + work.config.pacing_window <= work.now);
    mailing.mail_depth =
        depth.map(|depth| depth.saturating_add(1)).into_iter().chain(mailing.mail_depth).min();
    mailing.letter.add(events.into_iter().map(|it| it.item), release.and_then(|it| it.delay));
    if !heartbeats.is_empty() {
        mailing.letter.heartbeat = Some(heartbeats[..heartbeats.len().min(3)].join("\n"));
    }
    let text = mailing.letter.text();
    let notice =
        Notice { kind: Kind::Event, quiet: !rings, ..Notice::new(&watcher.project, &text) };
    let seq = work.notice(&notice, earlier.is_none().then_some(watcher.id))?.seq;
    if let Some(earlier) = earlier {
        work.supersede(earlier, seq)?;
        work.changed(watcher.id)?;
        if rings && watcher.id != AgentId::HUMAN {
            work.renew(seq, watcher.id, work.now + work.config.mail_deadline, work.now)?;
            work.wake_soon(watcher.id)?;
        }
    }
    (mailing.mail, mailing.rung_from) =
        (Some(seq), rings.then_some(work.now).or(mailing.rung_from));
    Ok(work.set_mailing(watcher.id, mailing)?)
}

/// The events that go out, in order, and each once however many subscriptions held it.
fn take_released(tx: &Tx, all: &[Subscription], release: &Release) -> Result<Vec<Held>> {
    let mut taken = Vec::new();
    for (it, &goes) in all.iter().zip(&release.queues) {
        taken.extend(tx.take_held(&it.id, true)?);
        if goes {
            taken.extend(tx.take_held(&it.id, false)?);
        }
    }
    taken.sort_by_key(|(place, _)| *place);
    let mut seen = HashSet::new();
    taken.retain(|(_, it)| seen.insert((it.event, it.at, it.item.line.clone())));
    if let [it, _, ..] = all {
        let mut events = taken.iter().filter_map(|(_, held)| held.event);
        events.try_for_each(|event| tx.drop_held_event(it.watcher, event))?;
    }
    Ok(taken.into_iter().map(|(_, held)| held).collect())
}

/// Gives a new watcher the event mail that the old one never read.
pub(super) fn pass_on_unread(work: &Work, old: &Agent, new: &Agent) -> Result<()> {
    let mailing = work.mailing(old.id)?.unwrap_or_default();
    let Some(seq) = unread_event_mail(work, old.id, &mailing)? else {
        return Ok(());
    };
    work.withdraw_mail(seq, old.id, work.now)?;
    work.wake_soon(old.id)?;
    let text = format!("Unread by {}: {}", old.name, mailing.letter.text());
    work.notice(&Notice { kind: Kind::Event, ..Notice::new(&new.project, &text) }, [new.id])
        .map(drop)
}
