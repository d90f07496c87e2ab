//! Going through the event log for one watcher, and holding what its subscriptions ask for.

use hailer_core::Timestamp;
use hailer_core::text::count;
use hailer_core::watch::event::{Event, EventKind};
use hailer_core::watch::pacing::{Item, is_urgent};
use hailer_core::watch::subscription::Pattern;
use hailer_store::{AgentId, Held, Job, Selection, Subscription, Tx};

use super::is_active;
use super::mail::unread_event_mail;
use crate::{Hailer, Result, Work};

/// The most events sifted under one hold of the write lock.
const BATCH: u32 = 200;

/// A line of hailer's own, which is not in the event log.
pub(super) fn remark(kind: &str, line: String, at: Timestamp) -> Held {
    Held { event: None, at, depth: 0, item: Item { kind: kind.to_owned(), urgent: false, line } }
}

/// `ask` has returned the agent's answer to that question, so the end of its turn is no news to the asker,
/// unless the question came in the middle of other work.
pub(crate) fn mute_echo(
    hailer: &mut Hailer,
    asker: AgentId,
    agent: AgentId,
    question: i64,
) -> Result<()> {
    if hailer.store.read()?.subscriptions_of(asker)?.is_empty() {
        return Ok(());
    }
    hailer.write(|work| {
        let theirs = Selection { room: None, from: Some(agent), replay_after: Some(question) };
        let began_turn = work
            .receipts(question)?
            .iter()
            .any(|it| it.rung_at.is_some() || matches!(it.via.as_deref(), Some("wait" | "ask")));
        if let Some(answer) = work.selected_mail(asker, theirs)?.last().filter(|_| began_turn) {
            work.note_answer(asker, agent, work.message(answer.seq)?.sent_at)?;
        }
        work.soon(Job::Pace, asker.0)
    })
}

/// Records the depth of an event in a turn that event mail started.
pub(crate) fn trace_event(tx: &Tx, agent: AgentId, seq: i64, kind: EventKind) -> Result<()> {
    let Some(mut mailing) = tx.mailing(agent)? else {
        return Ok(());
    };
    if unread_event_mail(tx, agent, &mailing)?.is_none() {
        mailing.handed_over();
    }
    if mailing.turn_depth == 0 {
        return Ok(());
    }
    tx.set_depth(seq, mailing.turn_depth)?;
    if matches!(kind, EventKind::TurnEnd | EventKind::Error) {
        mailing.turn_depth = 0;
    }
    Ok(tx.set_mailing(agent, &mailing)?)
}

pub(super) fn sift_all(work: &Work, watcher: AgentId) -> Result<()> {
    let mut active = work.subscriptions_of(watcher)?;
    active.retain(is_active);
    while !sift(work, watcher, &mut active, work.last_event()?)? {}
    active.iter().try_for_each(|it| Ok(work.put_subscription(it)?))
}

/// Sifts one batch of the events up to `upto`. True if there are no more.
pub(super) fn sift(
    work: &Work,
    watcher: AgentId,
    all: &mut [Subscription],
    upto: i64,
) -> Result<bool> {
    let Some(from) = all.iter().filter(|it| is_active(it)).map(|it| it.cursor).min() else {
        return Ok(true);
    };
    let mut events: Vec<Event> =
        work.events_after(from, BATCH)?.into_iter().map(|(_, event)| event).collect();
    events.retain(|event| event.seq <= upto);
    let reached = events.last().map_or(upto, |event| event.seq);
    let echoes = work.take_echoes(watcher, reached, work.config.pacing_echo)?;
    echoes.iter().try_for_each(|&seq| work.drop_held_event(watcher, seq))?;
    if reached == upto {
        work.forget_answers(watcher, work.now - work.config.pacing_echo)?;
    }
    let Some(oldest) = events.first() else {
        return Ok(true);
    };
    for it in all.iter().filter(|it| is_active(it) && it.cursor + 1 < oldest.seq) {
        let lost = count((oldest.seq - it.cursor - 1) as usize, "event");
        let line = format!("{lost} left the log before subscription {} saw them", it.id);
        work.hold(&it.id, &remark("gap", line, work.now))?;
    }
    let patterns: Vec<_> =
        all.iter().map(|it| Pattern::new(it.terms.pattern.as_ref()?).ok()).collect();
    for event in &events {
        offer(work, event, echoes.contains(&event.seq), all, &patterns)?;
    }
    for it in all.iter_mut().filter(|it| is_active(it)) {
        it.cursor = it.cursor.max(reached);
    }
    Ok(reached == upto)
}

fn offer(
    work: &Work,
    event: &Event,
    is_echo: bool,
    all: &mut [Subscription],
    patterns: &[Option<Pattern>],
) -> Result<()> {
    let covers = |it: &Subscription| it.terms.covers(&it.watcher_name, &event.agent);
    // Each subscription finds stalls by its own time, so those in the log are not for it.
    let wants = |it: &Subscription, pattern: &Option<Pattern>| {
        event.kind != EventKind::Stalled
            && it.terms.wants(event.kind)
            && pattern.as_ref().is_none_or(|pattern| pattern.admits(event.kind, &event.detail))
    };
    // One that was approved late goes over events that its watcher has had by another.
    let is_told = is_echo
        || all.iter().zip(patterns).any(|(it, pattern)| {
            (it.since + 1..=it.cursor).contains(&event.seq) && covers(it) && wants(it, pattern)
        });
    for (it, pattern) in all.iter_mut().zip(patterns) {
        if !is_active(it) || it.cursor >= event.seq || !covers(it) {
            continue;
        }
        let depth = if is_echo { u32::MAX } else { work.depth(event.seq)? };
        it.subscription_state.note(event.kind, depth, work.config, work.now);
        if !is_told && wants(it, pattern) {
            let (kind, urgent) = (event.kind.to_string(), is_urgent(event.kind));
            let item = Item { kind, urgent, line: event.to_string() };
            let at = event.at.min(work.now);
            work.hold(&it.id, &Held { event: Some(event.seq), at, depth, item })?;
            it.ended = it.terms.ends_with(event.kind);
        }
    }
    Ok(())
}
