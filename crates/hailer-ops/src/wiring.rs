//! Every call from a lower layer up to a higher one.

use hailer_core::agent::session::Session;
use hailer_core::watch::event::Activity;
use hailer_core::worker::supervision::{Condition, Trouble};
use hailer_core::{AgentName, Message};
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId};

use crate::agents::observe::Seen;
use crate::base::Wiring;
use crate::base::work::{Above, Leaving, Work};
use crate::human::alert::humans_forecast;
use crate::human::raise::{escalate_by_priority, keep_override};
use crate::human::respond::{agent_of_escalation, human_wrote};
use crate::mail::send::Sent;
use crate::needs::approvals::decide_card;
use crate::needs::follow::{follow_need, stir_need};
use crate::remote::calls;
use crate::remote::outgoing::queue_leaving;
use crate::team::stalls::report_left_tasks;
use crate::views::overview::brief;
use crate::watch::events::look::activity;
use crate::watch::subscribe::sift::mute_echo;
use crate::workers::runs::finish::reap_runs;
use crate::workers::spawn::recover::recover;
use crate::workers::spawn::revive::condition;
use crate::{Hailer, Result, human, mail};

impl Above for Wiring {
    fn human_has_mail(work: &Work, seq: i64) -> Result<()> {
        escalate_by_priority(work, seq)
    }

    fn closed_a_task(work: &Work) -> Result<()> {
        mail::later::settle_waiting_tasks(work)
    }

    fn ship(work: &Work, leaving: Leaving) -> Result<()> {
        queue_leaving(work, leaving)
    }
}

impl calls::Above for Wiring {
    fn queue_changes(hailer: &mut Hailer) -> Result<()> {
        hailer.gather()
    }
}

impl mail::Above for Wiring {
    fn sent(
        work: &Work,
        message: &Message,
        parent: Option<&Message>,
        to: &[&AgentName],
    ) -> Result<()> {
        keep_override(work, message)?;
        if message.from.is_human() { human_wrote(work, message, parent, to) } else { Ok(()) }
    }

    fn asker_of(work: &Work, seq: i64) -> Result<Option<Agent>> {
        agent_of_escalation(work, seq)
    }

    fn forecast_for_human(hailer: &mut Hailer, caller: &Caller, sent: &mut Sent) -> String {
        humans_forecast(hailer, caller, sent)
    }

    fn answered(hailer: &mut Hailer, asker: AgentId, other: AgentId, question: i64) -> Result<()> {
        mute_echo(hailer, asker, other, question)
    }

    fn end_lost_runs(hailer: &mut Hailer, agent: AgentId) -> Result<()> {
        reap_runs(hailer, agent)
    }

    fn stirred(work: &Work, agent: &Agent) -> Result<()> {
        report_left_tasks(work, agent).and_then(|()| stir_need(work, agent))
    }
}

impl human::Above for Wiring {
    fn decide(work: &Work, card: &Message, approved: bool) -> Result<Vec<Session>> {
        decide_card(work, card, approved)
    }

    fn follow_need(hailer: &mut Hailer, agent: &Agent) -> Result<()> {
        follow_need(hailer, agent, None)
    }

    fn brief_overview(hailer: &mut Hailer) -> Result<String> {
        brief(hailer)
    }

    fn activity_of(hailer: &mut Hailer, agent: &Agent) -> Result<Activity> {
        activity(hailer, agent)
    }
}

impl crate::needs::Above for Wiring {
    fn has_crashed(hailer: &mut Hailer, agent: &Agent, seen: &Seen) -> Result<bool> {
        Ok(condition(hailer, agent, seen)? == Condition::Troubled(Trouble::Crash))
    }

    fn recover(hailer: &mut Hailer, agent: &Agent, seen: &Seen) -> Result<()> {
        recover(hailer, agent, seen)
    }
}
