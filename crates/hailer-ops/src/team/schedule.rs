//! Schedules: mail, or a check of a roster, at a time or by a cron line. The daemon's timers run them.

use hailer_core::mail::mention::mentions;
use hailer_core::mail::schedule::{next_run, replan};
use hailer_core::team::roster::Standing;
use hailer_core::text::quoted;
use hailer_core::time::{Length, Moment};
use hailer_core::{AgentName, Body, Kind, MessageId, RoomName, Timestamp, refusal};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_host::os::zone;
use hailer_store::{AgentId, Job, Schedule};
use serde::Serialize;
use tracing::warn;

use super::roster::{Roster, roster_of};
use crate::agents::identity::{Me, named, refuse_agents};
use crate::agents::names::meant;
use crate::agents::rooms;
use crate::agents::rooms::own_project;
use crate::base::notice::Notice;
use crate::mail::pick::teammates_for;
use crate::{Hailer, Result, Work};

#[derive(Debug, Clone)]
pub enum When {
    Cron(String),
    At(String),
    In(Length),
}

#[derive(Debug, Clone)]
pub struct Plan {
    pub when: When,
    /// An IANA name; by default this machine's zone.
    pub zone: Option<String>,
    /// With no text it checks the room's roster.
    pub text: Option<Body>,
    /// With none and no room, the mail is for the caller.
    pub to: Vec<AgentName>,
    pub room: Option<RoomName>,
}

#[derive(Debug, Serialize)]
pub struct ScheduleView {
    pub id: String,
    pub owner: AgentName,
    pub cron: Option<String>,
    pub zone: String,
    pub room: RoomName,
    pub to: Vec<AgentName>,
    /// Absent if it checks the room's roster.
    pub text: Option<String>,
    /// Absent once it has finished.
    pub next_run: Option<Timestamp>,
    pub last_run: Option<Timestamp>,
    pub runs: u32,
}

impl From<Schedule> for ScheduleView {
    fn from(schedule: Schedule) -> Self {
        let Schedule { code, owner, room, to, text, cron, zone, next_at, last_at, runs, .. } =
            schedule;
        Self {
            id: code,
            owner,
            cron,
            zone: zone.unwrap_or_else(|| zone::find(None).map(|it| it.0).unwrap_or_default()),
            room: room.name,
            to,
            text,
            next_run: next_at,
            last_run: last_at,
            runs,
        }
    }
}

impl Hailer {
    pub fn add_schedule(&mut self, caller: &Caller, plan: &Plan) -> Result<ScheduleView> {
        let (zone_name, zone) = zone::find(plan.zone.as_deref())?;
        let added = self.write(|work| {
            let me = Me::of(work, caller)?;
            plan.text.iter().try_for_each(|text| work.refuse_token(text.as_str()))?;
            let mut to: Vec<_> =
                plan.to.iter().map(|name| Ok(named(work, name)?.name)).collect::<Result<_>>()?;
            if to.is_empty() && plan.room.is_none() && plan.text.is_some() {
                to.push(
                    me.agent.as_ref().map_or_else(AgentName::human, |agent| agent.name.clone()),
                );
            }
            let (cron, Moment { at: next_at, is_wait }) = match &plan.when {
                When::Cron(line) => {
                    let at = next_run(line, &zone, work.now)?;
                    (Some(line.trim().to_owned()), Moment { at, is_wait: false })
                }
                When::At(text) => (None, zone::reader(&zone, work.now).moment(text)?),
                When::In(wait) => (None, Moment { at: wait.after(work.now, &zone), is_wait: true }),
            };
            let room = match &plan.room {
                Some(name) => rooms::existing(work, name)?,
                None => own_project(work, me.clone(), caller)?.create(work)?,
            };
            let schedule = Schedule {
                id: 0,
                code: MessageId::from_random(work.world.random()).as_str()[..6].to_owned(),
                owner: me.name,
                text: plan.text.as_ref().map(|text| text.as_str().to_owned()),
                zone: (!is_wait).then_some(zone_name),
                next_at: Some(next_at),
                last_at: None,
                runs: 0,
                room,
                to,
                cron,
            };
            keep_schedule(work, &schedule).map(|()| schedule.into())
        });
        self.keep_daemon_if_needed();
        added.map_err(|refusal| refusal.so("nothing was scheduled"))
    }

    pub fn schedules(&mut self) -> Result<Vec<ScheduleView>> {
        Ok(self.store.read()?.schedules()?.into_iter().map(Into::into).collect())
    }

    pub fn remove_schedule(&mut self, caller: &Caller, id: &str) -> Result<ScheduleView> {
        self.write(|work| {
            let found = work
                .schedules()?
                .into_iter()
                .find(|schedule| schedule.code.eq_ignore_ascii_case(id.trim()));
            let schedule = found.ok_or_else(|| {
                refusal!(UnknownSchedule, "no schedule has the id {}", quoted(id))
                    .hint("`hailer schedule list` shows them")
            })?;
            if schedule.owner != Me::of(work, caller)?.name {
                refuse_agents(caller, &format!("remove a schedule of {}'s", schedule.owner))?;
            }
            work.remove_schedule(schedule.id)?;
            work.set_timer(Job::Schedule, schedule.id, None, work.now)?;
            Ok(schedule.into())
        })
    }
}

/// Runs it once, however many runs were missed, and sets its next run from now.
pub(crate) fn run_schedule(hailer: &mut Hailer, id: i64) -> Result<()> {
    let checked = hailer.store.read()?.schedule(id)?.filter(|schedule| schedule.text.is_none());
    let roster = checked.map(|schedule| roster_of(hailer, schedule.room)).transpose()?;
    hailer.write(|work| {
        let Some(mut schedule) = work.schedule(id)? else {
            return Ok(work.set_timer(Job::Schedule, id, None, work.now)?);
        };
        let zone = zone::find(schedule.zone.as_deref()).map(|(_, zone)| zone);
        // The timer also comes early, when the clock is set back.
        if let (Some(line), Some(planned), Ok(zone)) = (&schedule.cron, schedule.next_at, &zone) {
            let next = replan(line, zone, schedule.last_at, planned, work.now);
            schedule.next_at = Some(next.unwrap_or(planned));
        }
        if schedule.next_at.is_some_and(|at| at <= work.now) && work.paused()?.is_none() {
            let goes_on = match (&schedule.text, &roster) {
                (Some(text), _) => mail_scheduled(work, &schedule, text)?,
                (None, Some(roster)) => check_scheduled(work, &schedule, roster)?,
                (None, None) => true,
            };
            let next = |line: &String| next_run(line, &zone.clone()?, work.now);
            let next = schedule.cron.as_ref().filter(|_| goes_on).map(next).transpose();
            schedule.next_at =
                next.inspect_err(|error| warn!(target: "schedule", "{error}")).unwrap_or_default();
            (schedule.last_at, schedule.runs) = (Some(work.now), schedule.runs + 1);
        }
        keep_schedule(work, &schedule)
    })
}

fn keep_schedule(work: &Work, schedule: &Schedule) -> Result<()> {
    work.signal(Topic::Daemon);
    Ok(work.set_timer(Job::Schedule, work.put_schedule(schedule)?, schedule.next_at, work.now)?)
}

/// Returns false once all of its recipients have unregistered.
fn mail_scheduled(work: &Work, schedule: &Schedule, text: &str) -> Result<bool> {
    // It is hailer's mail, not its owner's: the store's word on who owns it is no proof of the human.
    let text = format!("Scheduled by {} (schedule {}): {text}", schedule.owner, schedule.code);
    let (mut to, mut registered) = (Vec::new(), schedule.to.is_empty());
    let mut names = schedule.to.clone();
    names.extend(mentions(&text).iter().filter_map(|it| meant(work, &schedule.room.name, it).ok()));
    for agent in names.iter().map(|name| work.agent_named(name)) {
        let Some(agent) = agent? else { continue };
        registered = true;
        // While an earlier run lies unheard, further ones would only pile up.
        let unheard = work
            .waiting(agent.id, 20)?
            .into_iter()
            .filter(|mail| mail.pending.reported && mail.from.is_hailer());
        let earlier =
            unheard.map(|mail| work.message(mail.seq)).collect::<hailer_store::Result<Vec<_>>>()?;
        if earlier.iter().all(|message| message.text != text) {
            to.push(agent.id);
        }
    }
    if schedule.to.is_empty() {
        to.extend(teammates_for(work, &schedule.room, &to)?.iter().map(|teammate| teammate.id));
    }
    if !registered {
        to.push(AgentId::HUMAN);
    }
    if schedule.to.is_empty() || !to.is_empty() {
        work.notice(
            &Notice {
                kind: Kind::Event,
                post: schedule.to.is_empty(),
                ..Notice::new(&schedule.room, &text)
            },
            to,
        )?;
    }
    Ok(registered)
}

/// Silent while all are listening. Returns false once all have been released.
fn check_scheduled(work: &Work, schedule: &Schedule, roster: &Roster) -> Result<bool> {
    let deaf: Vec<_> = roster
        .agents
        .iter()
        .filter(|row| row.status.is_deaf())
        .map(|row| row.absence(work.now))
        .collect();
    if !deaf.is_empty() {
        let text = format!("Roster check of #{}: {}.", roster.room, deaf.join("; "));
        work.notice(
            &Notice { kind: Kind::Event, post: true, ..Notice::new(&schedule.room, &text) },
            [],
        )?;
    }
    Ok(roster.agents.is_empty() || roster.agents.iter().any(|row| row.status != Standing::Released))
}
