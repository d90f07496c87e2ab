//! The daemon's look at a roster: an absence is told once to the coordinator, then to the human, and so is its end.

use hailer_core::human::escalation::Matter;
use hailer_core::team::roster::{Post, Report, Standing, pace};
use hailer_core::text::count;
use hailer_core::time::ago;
use hailer_host::home::signal::Topic;
use hailer_store::{AgentId, Job, Room, RoomId};

use super::roster::{Row, roster_of};
use crate::base::notice::Notice;
use crate::human::raise::{new_escalation, raise, settle_escalation};
use crate::{Hailer, Result, Work};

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

impl Row {
    /// What a person can do about an agent that is not listening.
    pub fn remedy(&self) -> String {
        match self.cause {
            Some(hailer_core::team::roster::Cause::Dead) => {
                format!("Restart it with HAILER_NAME={} in its folder.", self.name.plain())
            }
            _ => "Type /rearm-watch in its session.".to_owned(),
        }
    }
}

pub(crate) fn review_roster(hailer: &mut Hailer, room: RoomId) -> Result<()> {
    if hailer.world.in_sandbox() {
        return Ok(());
    }
    let room = hailer.store.read()?.room(room)?;
    let roster = roster_of(hailer, room.clone())?;
    hailer.write(|work| {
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
            if let Some(report) = post.review(row.status, work.config, work.now).filter(|_| reports)
            {
                tell_of(work, &room, row, &mut post, report)?;
            }
            if let Some((_, notice)) = before.told.filter(|_| post.told.is_none()) {
                settle_escalation(work, notice)?;
            }
            if let Some((_, notice)) = post.told.filter(|_| post.human_told && !before.human_told) {
                let escalation =
                    new_escalation(work, Matter::Absent, work.config.ladder_absent, None);
                raise(work, notice, &escalation)?;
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

fn tell_of(work: &Work, room: &Room, row: &Row, post: &mut Post, report: Report) -> Result<()> {
    let holder = work.coordinator(room.id)?.map(|holder| work.agent(holder.agent)).transpose()?;
    let first = holder
        .filter(|holder| holder.id != row.id && holder.retired_at.is_none())
        .map_or(AgentId::HUMAN, |holder| holder.id);
    match report {
        Report::Absent => {
            let text = format!(
                "Roster of #{}: {}. Its mail is kept; do not resend it. {}",
                room.name,
                row.absence(work.now),
                row.remedy()
            );
            post.told = Some((work.now, work.notice(&Notice::new(room, &text), [first])?.seq));
            post.human_told = first == AgentId::HUMAN;
        }
        Report::StillAbsent { notice } => {
            work.address(notice, AgentId::HUMAN, None)?;
            post.human_told = true;
        }
        Report::Back { notice } => {
            let told = work.message(notice)?.to;
            let told = told
                .iter()
                .map(|name| work.agent_named(name))
                .collect::<hailer_store::Result<Vec<_>>>()?;
            let text = format!("Roster of #{}: {} is back ({}).", room.name, row.name, row.status);
            work.notice(
                &Notice::new(room, &text),
                told.into_iter().flatten().map(|agent| agent.id),
            )?;
        }
    }
    Ok(())
}
