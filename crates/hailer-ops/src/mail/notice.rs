//! Telling someone that mail was not heard.

use std::collections::BTreeMap;

use hailer_core::text::{count, excerpt, list};
use hailer_core::time::{between, rough};
use hailer_core::wake::WakePlan;
use hailer_core::wake::budget::Hold;
use hailer_core::{AgentName, Message, Priority};
use hailer_host::home::signal::Topic;
use hailer_store::{About, Agent, AgentId, NoticeRow};

use crate::agents::remote::down;
use crate::agents::rooms;
use crate::base::notice::Notice;
use crate::{Result, Work};

/// The way in which mail went unheard.
pub(crate) enum Silence<'a> {
    /// It was not delivered in time.
    Unheard(&'a WakePlan),
    /// It is in the conversation, but the turn that had it failed.
    TurnFailed(&'a str),
    /// The session that had it is gone, and it is queued again.
    SessionGone(&'a str),
    /// The recipient's machine gives this cause.
    RemoteTarget { cause: &'a str, sequel: &'static str },
}

impl Silence<'_> {
    pub fn cause(&self) -> String {
        match self {
            Self::Unheard(plan) => plan.cause(),
            Self::RemoteTarget { cause, .. } => (*cause).to_owned(),
            Self::TurnFailed(why) => format!("its turn failed before the model acted ({why})"),
            Self::SessionGone(status) => format!("it was handed the mail and is now {status}"),
        }
    }

    fn sequel(&self) -> &'static str {
        match self {
            Self::Unheard(_) | Self::SessionGone(_) => "The mail stays queued; do not resend it.",
            Self::RemoteTarget { sequel, .. } => sequel,
            Self::TurnFailed(_) => "Nothing will happen until its next turn.",
        }
    }
}

/// Records the cause on each receipt, and gives each sender one notice for all of its mail.
pub(crate) fn report(work: &Work, agent: &Agent, seqs: &[i64], silence: &Silence) -> Result<()> {
    let mut by_sender: BTreeMap<AgentName, Vec<Message>> = BTreeMap::new();
    for &seq in seqs {
        if matches!(silence, Silence::TurnFailed(_)) {
            work.mark_turn_failed(seq, agent.id)?;
        }
        let mut message = work.message(seq)?;
        message.text = excerpt(&message.text, 50);
        // Its sender's machine tells of it, so that nobody hears twice. Cut off, this one tells the human.
        if let Some(machine) = work.receipt_link(seq, agent.id)?.filter(|_| !agent.id.is_remote()) {
            work.mark_reported(seq, agent.id, &silence.cause(), work.now)?;
            work.signal(Topic::Agent(agent.id.0));
            let priority = message.priority;
            if priority != Priority::Normal && down(work, &machine, work.now)?.is_some() {
                let text = format!(
                    "Unheard: {} has not heard {}'s message {} ({:?}). Cause: {}. {machine} \
                     cannot be told: link down.",
                    agent.name,
                    message.from,
                    message.id,
                    message.text,
                    silence.cause(),
                );
                let room = rooms::existing(work, &message.room)?;
                let notice =
                    Notice { priority, caused_by: Some(&message.id), ..Notice::new(&room, &text) };
                work.notice(&notice, [AgentId::HUMAN])?;
            }
            continue;
        }
        by_sender.entry(message.from.clone()).or_default().push(message);
    }
    for (sender, messages) in by_sender {
        // One hold is told to each sender once; `send` itself tells them of it from then on.
        let knows = match silence {
            Silence::Unheard(WakePlan::Held(hold)) => {
                work.told_since(agent.id, &sender, hold.since)?
            }
            _ => false,
        };
        let priority = messages.iter().map(|message| message.priority).max().unwrap_or_default();
        for message in &messages {
            work.mark_reported(message.seq, agent.id, &silence.cause(), work.now)?;
            // A notice never causes a notice: it goes on to the human as it is.
            if sender.is_hailer() {
                work.address(message.seq, AgentId::HUMAN, None)?;
            }
        }
        if !sender.is_hailer() && (!knows || priority != Priority::Normal) {
            notify(work, agent, &messages, priority, silence)?;
        }
        work.signal(Topic::Agent(agent.id.0));
    }
    Ok(())
}

fn notify(
    work: &Work,
    agent: &Agent,
    messages: &[Message],
    priority: Priority,
    silence: &Silence,
) -> Result<()> {
    let Some((first, others)) = messages.split_first() else {
        return Ok(());
    };
    let more = if others.is_empty() {
        String::new()
    } else {
        format!(" and {}", count(others.len(), "later message"))
    };
    let text = format!(
        "Unheard: {} has not heard {}'s message {} ({:?}){more} after {}. Cause: {}. {}",
        agent.name,
        first.from,
        first.id,
        first.text,
        rough(between(first.sent_at, work.now)),
        silence.cause(),
        silence.sequel(),
    );
    let seq = notify_sender(work, agent.id, first, priority, &text)?;
    // Mail that another machine has refused ends as withdrawn mail does, and its sender must still hear of it.
    if agent.id.is_remote() {
        return Ok(());
    }
    let subject = messages.last().map(|message| message.seq);
    Ok(work.add_notice(NoticeRow { seq, agent: agent.id, about: About::Unheard, subject })?)
}

/// Tells a message's sender what became of it at `recipient`, and the human too if its priority says so.
/// Returns the notice's seq.
pub(crate) fn notify_sender(
    work: &Work,
    recipient: AgentId,
    message: &Message,
    priority: Priority,
    text: &str,
) -> Result<i64> {
    // A script has no inbox, and an agent that mailed itself would not hear this either.
    let sender =
        work.agent_named(&message.from)?.map(|sender| sender.id).filter(|&id| id != recipient);
    let human = (sender.is_none() || priority != Priority::Normal).then_some(AgentId::HUMAN);
    let room = rooms::existing(work, &message.room)?;
    let notice = Notice { priority, caused_by: Some(&message.id), ..Notice::new(&room, text) };
    Ok(work.notice(&notice, sender.into_iter().chain(human))?.seq)
}

pub(super) fn tell_human_of_hold(
    work: &Work,
    agent: &Agent,
    hold: Hold,
    senders: &[AgentName],
) -> Result<()> {
    let length = match hold.until {
        Some(until) => format!("for {}", rough(between(work.now, until))),
        None => format!("until you lift the hold (hold {} in a row)", hold.count),
    };
    let name = &agent.name;
    let text = format!(
        "Wakes of {name} are held {length}: it has used up its wake budget, as agents in a \
         loop do. Mail from {} waits, and rides along with its next turn. To end the hold: \
         hailer lift {name}",
        list(senders.iter().take(5)),
    );
    let seq = work.notice(&Notice::new(&agent.project, &text), [AgentId::HUMAN])?.seq;
    Ok(work.add_notice(NoticeRow { seq, agent: agent.id, about: About::Hold, subject: None })?)
}
