//! Follows a clock that jumps: no wait grows when it goes back, and nothing is thrown away when it goes ahead.

use std::time::Duration;

use hailer_core::Timestamp;
use hailer_core::clock::{CORRECTION, Jump};
use hailer_core::time::between;
use hailer_host::home::Home;
use tracing::warn;

use crate::base::clock::{NOTE, readings};
use crate::human::phone::bring_back_push_tokens;
use crate::human::presence::bring_back_absence;
use crate::human::raise::change_escalation;
use crate::{Hailer, Result, Work};

/// Comes before each round of timers. A fault, such as a full disk, must not stop those.
pub(crate) fn follow_clock(hailer: &mut Hailer) {
    if let Err(fault) = follow_set_back(hailer).and_then(|()| take_reading(hailer)) {
        warn!(target: "clock", "{fault}");
    }
}

fn follow_set_back(hailer: &mut Hailer) -> Result<()> {
    let now = hailer.now();
    if hailer.store.read()?.set_back_by(now)?.is_none() {
        return Ok(());
    }
    // Only under the write lock is no timer set after the clock was read.
    hailer.write(|work| work.set_back_by(work.now)?.map_or(Ok(()), |by| go_back(work, by)))
}

fn take_reading(hailer: &mut Hailer) -> Result<()> {
    let before = readings(&hailer.home);
    let after = before.with(hailer.now());
    if after == before {
        return Ok(());
    }
    hailer.home.write_note(NOTE, &after)?;
    match after.jump.filter(|_| after.jump != before.jump) {
        Some(jump) => hailer.write(|work| extend_escalations(work, jump)),
        None => Ok(()),
    }
}

/// Nobody could have answered them meanwhile. The end of a pause allows for all of that by itself.
fn extend_escalations(work: &Work, jump: Jump) -> Result<()> {
    if work.paused()?.is_some() {
        return Ok(());
    }
    for (seq, _) in work.open_escalations()?.into_iter().filter(|(_, it)| it.is_under_way()) {
        change_escalation(work, seq, |it| {
            it.raised_at += between(jump.from.max(it.raised_at), jump.to)
        })?;
    }
    Ok(())
}

fn go_back(work: &Work, by: Duration) -> Result<()> {
    work.set_back(by, work.now)?;
    let bring_back = |at: &mut Timestamp| {
        if *at > work.now {
            *at = work.now.min(*at - by);
        }
    };
    for (id, mut dog) in work.watchdogs()?.into_iter().filter(|(_, dog)| dog.is_armed()) {
        let times = dog.asked_at.iter_mut().chain(&mut dog.fault_told_at);
        times.chain([&mut dog.armed_at]).for_each(bring_back);
        work.put_watchdog(Some(id), &dog)?;
    }
    bring_back_push_tokens(work, by)?;
    bring_back_invitations(work.home, by)?;
    // After a small step, a time of day that was named still means the same.
    if by > CORRECTION {
        bring_back_supervision(work)?;
        bring_back_absence(work, by)?;
    }
    Ok(())
}

/// One from before the clock went ahead may end early, which costs only a new one.
fn bring_back_invitations(home: &Home, by: Duration) -> Result<()> {
    if home.link_config().unwrap_or_default().invitations.is_empty() {
        return Ok(());
    }
    home.change_link_config(|link_config| {
        link_config.invitations.iter_mut().for_each(|it| it.expires_at -= by);
        Ok(())
    })
}

fn bring_back_supervision(work: &Work) -> Result<()> {
    for agent in work.agents()? {
        let Some(mut order) = work.home.supervision(&agent.name) else { continue };
        if order.since > work.now {
            (order.since, order.until) = (work.now, work.now + between(order.since, order.until));
        }
        let waits = order.limit.iter_mut().chain(order.failures.iter_mut().map(|(wait, _)| wait));
        for limit in waits.filter(|limit| limit.hit_at > work.now) {
            limit.wake_at = limit.wake_at.min(work.now + between(limit.hit_at, limit.wake_at));
        }
        work.home.set_supervision(&agent.name, &order)?;
    }
    Ok(())
}
