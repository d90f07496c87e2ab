//! The daemon's look at a roster: an absence is told once to the coordinator, then to the human, and so is its end.

use hailer_core::ladder::Matter;
use hailer_core::roster::{Post, Report, Standing, pace};
use hailer_core::text::count;
use hailer_core::time::ago;
use hailer_host::home::signal::Topic;
use hailer_store::{AgentId, Job, Room, RoomId};

use super::roster::Row;
use crate::base::work::Work;
use crate::mail::notice::Notice;
use crate::{Hailer, Result};

impl Hailer {
    pub(crate) fn review_roster(&mut self, room: RoomId) -> Result<()> {
        if self.world.in_sandbox() {
            return Ok(());
        }
        let room = self.store.read()?.room(room)?;
        let roster = self.roster_of(room.clone())?;
        self.write(|work| {
            if work.paused()?.is_some() {
                return Ok(());
            }
            // The machine that owns a shared room reports on its roster.
            let reports = work.sharing(room.id)?.is_none_or(|it| it.owner.is_none());
            let mut watched = false;
            for (id, mut post) in work.roster(room.id)? {
                // An agent that was required or released since the look has set the timer again.
                let fresh = |row: &&Row| {
                    row.id == id && (row.status == Standing::Released) == post.released_at.is_some()
                };
                let Some(row) = roster.agents.iter().find(fresh) else {
                    watched = true;
                    continue;
                };
                let before = post;
                if let Some(report) =
                    post.review(row.status, work.config, work.now).filter(|_| reports)
                {
                    work.tell_of(&room, row, &mut post, report)?;
                }
                if let Some((_, notice)) = before.told.filter(|_| post.told.is_none()) {
                    work.settle_page(notice)?;
                }
                if let Some((_, notice)) =
                    post.told.filter(|_| post.human_told && !before.human_told)
                {
                    let page = work.new_page(Matter::Absent, work.config.ladder_absent, None);
                    work.raise(notice, &page)?;
                }
                if post != before {
                    work.put_post(id, room.id, &post)?;
                }
                watched |= post.released_at.is_none();
            }
            work.signal(Topic::Daemon);
            Ok(work.set_timer(
                Job::Roster,
                room.id.0,
                watched.then(|| work.now + pace(work.config)),
                work.now,
            )?)
        })
    }
}

impl Row {
    /// "api is ABSENT (dead; last heartbeat 6m ago; 2 unread messages)".
    pub(crate) fn absence(&self, now: hailer_core::Timestamp) -> String {
        let cause = self.cause.map(|cause| format!("cause: {cause}; ")).unwrap_or_default();
        let beat = self
            .last_heartbeat
            .map_or("no heartbeat".to_owned(), |at| format!("last heartbeat {}", ago(at, now)));
        format!(
            "{} is {} ({cause}{beat}; {})",
            self.name,
            self.status,
            count(self.unread, "unread message")
        )
    }
}

impl Work<'_> {
    fn tell_of(&self, room: &Room, row: &Row, post: &mut Post, report: Report) -> Result<()> {
        let holder =
            self.coordinator(room.id)?.map(|holder| self.agent(holder.agent)).transpose()?;
        let first = holder
            .filter(|holder| holder.id != row.id && holder.retired_at.is_none())
            .map_or(AgentId::HUMAN, |holder| holder.id);
        match report {
            Report::Absent => {
                let text = format!(
                    "Roster of #{}: {}. Its mail is kept; do not resend it. {}",
                    room.name,
                    row.absence(self.now),
                    row.remedy()
                );
                post.told = Some((self.now, self.notice(&Notice::new(room, &text), [first])?.seq));
                post.human_told = first == AgentId::HUMAN;
            }
            Report::StillAbsent { notice } => {
                self.address(notice, AgentId::HUMAN, None)?;
                post.human_told = true;
            }
            Report::Back { notice } => {
                let told = self.message(notice)?.to;
                let told = told
                    .iter()
                    .map(|name| self.agent_named(name))
                    .collect::<hailer_store::Result<Vec<_>>>()?;
                let text =
                    format!("Roster of #{}: {} is back ({}).", room.name, row.name, row.status);
                self.notice(
                    &Notice::new(room, &text),
                    told.into_iter().flatten().map(|agent| agent.id),
                )?;
            }
        }
        Ok(())
    }
}

impl Row {
    /// What a person can do about an agent that is not listening.
    pub fn remedy(&self) -> String {
        match self.cause {
            Some(hailer_core::roster::Cause::Dead) => {
                format!("Restart it with HAILER_NAME={}.", self.name)
            }
            _ => "Type /rearm-watch in its session.".to_owned(),
        }
    }
}
