//! Storing a message, ringing its recipients, and saying honestly what will happen to it.

use hailer_core::team::result::TaskResult;

use crate::mail::Above;
pub(crate) mod address;
mod closing;
mod warnings;

use std::time::{Duration, Instant};

use address::send;
use hailer_core::agent::role::Profile;
use hailer_core::wake::WakePlan;
use hailer_core::{
    AgentName, Body, ErrorCode, Kind, MessageId, Priority, Refusal, RoomName, Timestamp, refusal,
};
use hailer_host::identity::Caller;
use hailer_host::os::patience::Patience;
use hailer_store::{Agent, AgentId};
use serde::Serialize;
use warnings::check_links;

use super::inject::ride_now;
use super::injections::follow_own_injections;
use super::pick::live_for;
use super::sandbox::{daemons_forecast, hook_will_start_daemon};
use super::wake::ring_now;
use crate::agents::observe::observe;
use crate::base::Wiring;
use crate::base::fault::call_daemon;
use crate::{Hailer, Result};

const NOT_RUNG: &str = "not woken; gets it with its next prompt or tool call";

#[derive(Debug, Clone)]
pub struct Draft {
    pub body: Body,
    pub kind: Kind,
    pub to: Vec<AgentName>,
    pub room: Option<RoomName>,
    /// Ring nobody, and set no deadline.
    pub quiet: bool,
    /// Direct it to every member of the room.
    pub nudge: bool,
    pub reply_to: Option<MessageId>,
    pub priority: Priority,
    /// In place of `mail.deadline`.
    pub deadline: Option<Duration>,
    /// A team, for all of its live members, or a role or capabilities, for one live agent that has them.
    pub wanted: Profile,
    /// Refuse it unless all of `to` are live.
    pub live: bool,
    /// For a task, those that must be done before it is handed over.
    pub after: Vec<MessageId>,
    /// For one that closes a task, what hailer saw of the work.
    pub result: Option<TaskResult>,
}

impl Draft {
    /// A plain post to the sender's project room.
    pub fn new(body: Body) -> Self {
        Self {
            body,
            kind: Kind::Chat,
            to: Vec::new(),
            room: None,
            quiet: false,
            nudge: false,
            reply_to: None,
            priority: Priority::Normal,
            deadline: None,
            wanted: Profile::default(),
            live: false,
            after: Vec::new(),
            result: None,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Sent {
    pub id: MessageId,
    pub from: AgentName,
    /// The sender's.
    #[serde(skip)]
    pub project: RoomName,
    pub room: RoomName,
    pub sent_at: Timestamp,
    /// True if every member of the room gets it.
    pub post: bool,
    /// The agents that the text mentions.
    pub tagged: Vec<AgentName>,
    pub recipients: Vec<Recipient>,
    pub warnings: Vec<Refusal>,
}

#[derive(Debug, Serialize)]
pub struct Recipient {
    pub name: AgentName,
    pub full_name: String,
    /// What will happen, and why.
    #[serde(rename = "outlook")]
    pub forecast: String,
    /// Absent if nobody is to be rung, or if that is left to the daemon.
    pub plan: Option<WakePlan>,
    pub deadline: Option<Timestamp>,
}

impl Hailer {
    /// Once this returns `Ok` the message is committed; any later trouble is only a warning.
    pub fn send(&mut self, caller: &Caller, draft: &Draft) -> Result<Sent> {
        let patience = Patience::brief();
        let followed = follow_own_injections(self, caller).and_then(|()| check_links(self, draft));
        let live = followed.and_then(|()| live_for(self, caller, draft));
        let stored = live.and_then(|live| self.write(|work| send(work, caller, draft, &live)));
        let stored = stored.inspect_err(|it| call_daemon(&self.home, &*self.world, it));
        let (mut sent, addressed) = stored.map_err(|refusal| refusal.so("nothing was sent"))?;
        let asked = Instant::now();
        for (agent, deadline) in addressed {
            let (plan, forecast) = match deadline {
                None if agent.name.is_human() => {
                    (None, Wiring::forecast_for_human(self, caller, &mut sent))
                }
                None if patience.is_spent() => (None, NOT_RUNG.to_owned()),
                None => (None, quiet_forecast(self, &agent)),
                Some(_) if self.world.in_sandbox() => (None, daemons_forecast(self, &agent, asked)),
                Some(_) if patience.is_spent() => (None, "stored; left to the daemon".to_owned()),
                Some(_) => match ring_now(self, agent.id) {
                    Ok(Some(plan)) => {
                        let plan = whoever_rang(self, agent.id, plan, sent.sent_at);
                        (Some(plan.clone()), plan.to_string())
                    }
                    Ok(None) => (None, "delivered".to_owned()),
                    Err(error) => (None, format!("stored; left to the daemon, as {error}")),
                },
            };
            sent.recipients.push(Recipient {
                full_name: agent.name.full().to_string(),
                name: agent.name,
                forecast,
                plan,
                deadline,
            });
        }
        if sent.recipients.iter().any(|recipient| recipient.deadline.is_some()) {
            keep_deadline(self, caller, &mut sent);
        }
        if sent.post || sent.recipients.iter().any(|recipient| recipient.name.is_remote()) {
            self.keep_link();
        }
        Ok(sent)
    }
}

/// Starts the daemon if it is missing, and warns once if it cannot.
pub(crate) fn keep_deadline(hailer: &Hailer, caller: &Caller, sent: &mut Sent) {
    let has_warned = sent.warnings.iter().any(|warning| warning.code == ErrorCode::NoDaemon);
    if has_warned || hook_will_start_daemon(hailer, caller) {
        return;
    }
    let trouble = match hailer.keep_daemon() {
        Ok(()) => hailer.suspended_daemon().map(|fault| (fault.cause, fault.fix)),
        Err(why) => Some((why.message, "start `hailer daemon run` outside any sandbox".to_owned())),
    };
    sent.warnings.extend(trouble.map(|(why, fix)| {
        refusal!(NoDaemon, "nobody is keeping this message's deadline: {why}").hint(fix)
    }));
}

/// On a slow machine the daemon may ring first. To the sender that is the same ring.
fn whoever_rang(
    hailer: &mut Hailer,
    agent: AgentId,
    plan: WakePlan,
    sent_at: Timestamp,
) -> WakePlan {
    let mut rung_since = || {
        hailer
            .store
            .read()
            .and_then(|tx| tx.rings(agent, sent_at))
            .is_ok_and(|rings| !rings.is_empty())
    };
    match plan {
        WakePlan::AwaitRing { route, confirm_by } if rung_since() => {
            WakePlan::Ring { route, confirm_by }
        }
        plan => plan,
    }
}

fn quiet_forecast(hailer: &mut Hailer, agent: &Agent) -> String {
    let seen = observe(hailer, agent).inspect(|seen| ride_now(hailer, agent.id, seen));
    match seen.map(|seen| seen.observed.status) {
        Ok(status) if status.state.is_gone() => WakePlan::Gone { status }.to_string(),
        _ => NOT_RUNG.to_owned(),
    }
}
