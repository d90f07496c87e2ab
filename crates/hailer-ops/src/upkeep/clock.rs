//! Follows a clock that jumps: no wait grows when it goes back, and nothing is thrown away when it goes ahead.

use std::time::Duration;

use hailer_core::Timestamp;
use hailer_core::clock::{CORRECTION, Jump, Readings};
use hailer_core::time::between;
use hailer_host::home::Home;
use tracing::warn;

use crate::base::work::Work;
use crate::{Hailer, Result};

const NOTE: &str = "clock";

fn readings(home: &Home) -> Readings {
    home.read_note(NOTE).unwrap_or_default()
}

impl Hailer {
    /// Comes before each round of timers. A fault, such as a full disk, must not stop those.
    pub(crate) fn follow_clock(&mut self) {
        if let Err(fault) = self.follow_set_back().and_then(|()| self.take_reading()) {
            warn!(target: "clock", "{fault}");
        }
    }

    fn follow_set_back(&mut self) -> Result<()> {
        let now = self.now();
        if self.store.read()?.set_back_by(now)?.is_none() {
            return Ok(());
        }
        // Only under the write lock is no timer set after the clock was read.
        self.write(|work| work.set_back_by(work.now)?.map_or(Ok(()), |by| work.go_back(by)))
    }

    fn take_reading(&mut self) -> Result<()> {
        let before = readings(&self.home);
        let after = before.with(self.now());
        if after == before {
            return Ok(());
        }
        self.home.write_note(NOTE, &after)?;
        match after.jump.filter(|_| after.jump != before.jump) {
            Some(jump) => self.write(|work| work.keep_pages_climbing(jump)),
            None => Ok(()),
        }
    }
}

impl Work<'_> {
    /// The time by which to judge that something is old enough to be deleted or given up.
    pub(crate) fn surely_now(&self) -> Timestamp {
        readings(self.home).surely(self.now)
    }

    /// Nobody could have answered them meanwhile. The end of a pause allows for all of that by itself.
    fn keep_pages_climbing(&self, jump: Jump) -> Result<()> {
        if self.paused()?.is_some() {
            return Ok(());
        }
        for (seq, _) in self.open_pages()?.into_iter().filter(|(_, it)| it.is_climbing()) {
            self.change_page(seq, |it| {
                it.raised_at += between(jump.from.max(it.raised_at), jump.to)
            })?;
        }
        Ok(())
    }

    fn go_back(&self, by: Duration) -> Result<()> {
        self.set_back(by, self.now)?;
        let bring_back = |at: &mut Timestamp| {
            if *at > self.now {
                *at = self.now.min(*at - by);
            }
        };
        for (id, mut dog) in self.watchdogs()?.into_iter().filter(|(_, dog)| dog.is_armed()) {
            let times = dog.asked_at.iter_mut().chain(&mut dog.fault_told_at);
            times.chain([&mut dog.armed_at]).for_each(bring_back);
            self.put_watchdog(Some(id), &dog)?;
        }
        self.bring_back_push_tokens(by)?;
        self.bring_back_invitations(by)?;
        // After a small step, a time of day that was named still means the same.
        if by > CORRECTION {
            self.bring_back_supervision()?;
            self.bring_back_absence(by)?;
        }
        Ok(())
    }

    /// One from before the clock went ahead may end early, which costs only a new one.
    fn bring_back_invitations(&self, by: Duration) -> Result<()> {
        if self.home.link_config().unwrap_or_default().invitations.is_empty() {
            return Ok(());
        }
        self.home.change_link_config(|link_config| {
            link_config.invitations.iter_mut().for_each(|it| it.expires_at -= by);
            Ok(())
        })
    }

    fn bring_back_supervision(&self) -> Result<()> {
        for agent in self.agents()? {
            let Some(mut order) = self.home.supervision(&agent.name) else { continue };
            if order.since > self.now {
                (order.since, order.until) =
                    (self.now, self.now + between(order.since, order.until));
            }
            if let Some(limit) = order.limit.as_mut().filter(|limit| limit.hit_at > self.now) {
                limit.wake_at = limit.wake_at.min(self.now + between(limit.hit_at, limit.wake_at));
            }
            self.home.set_supervision(&agent.name, &order)?;
        }
        Ok(())
    }
}
