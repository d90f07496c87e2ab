//! Sending a question and blocking for its answer, or for the reason why none is coming.

use crate::mail::send::address::LOOP;
use std::collections::HashSet;

use hailer_core::agent::status::{Source, State};
use hailer_core::text::list;
use hailer_core::time::between;
use hailer_core::wake::WakePlan;
use hailer_core::{AgentName, Kind, Message, Priority, refusal};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Selection};

use super::watch::{Turn, Watch, block};
use super::{Conclude, Ending, Limits, Waited, watch};
use crate::agents::identity::{Me, named};
use crate::agents::observe::observe;
use crate::agents::runs::VIA;
use crate::agents::waits::{Scope, scopes};
use crate::base::Wiring;
use crate::mail::send::{Draft, Sent};
use crate::mail::wake::ring_now;
use crate::mail::{Above, history};
use crate::remote::directory::learn;
use crate::{Hailer, Result};

impl Hailer {
    /// Sends `draft` to `name` as a question, tells `sent`, and blocks. An answer that comes too late is ordinary mail.
    pub fn ask(
        &mut self,
        caller: &Caller,
        name: &AgentName,
        draft: Draft,
        limits: Limits,
        sent: &mut dyn FnMut(&Sent),
        conclude: Conclude,
    ) -> Result<Waited> {
        learn(self, std::slice::from_ref(name), true);
        let tx = self.store.read()?;
        let parties = Me::inbox(&tx, caller).and_then(|me| Ok((me, named(&tx, name)?)));
        let (me, other) = parties.map_err(|refusal| refusal.so("nothing was sent"))?;
        drop(tx);
        if me.id == other.id {
            return Err(refusal!(AskSelf, "an agent cannot ask itself; nothing was sent")
                .hint("`hailer who` lists the others"));
        }
        let mut watch = watch::watch(self, caller, me, Scope::Answer(other.id), limits)?;
        self.home.listen_also(&mut watch.listener, Topic::Agent(other.id.0))?;
        let receipt =
            self.send(caller, &Draft { to: vec![name.clone()], kind: Kind::Question, ..draft })?;
        sent(&receipt);
        let question = history::find(&self.store.read()?, &receipt.id)?;
        watch.question = Some(receipt.id);
        // Only the ask that closes a circle gives way; the others then get their answers.
        let (asker, circle) = (watch.agent.id, self::circle(self, watch.agent.id, other.id)?);
        let waited = block(self, watch, conclude, &mut |hailer, watch| {
            look_for_answer(hailer, watch, &other, &question, circle.as_deref())
        })?;
        if waited.ending == Ending::Arrived {
            Wiring::answered(self, asker, other.id, question.seq)?;
        }
        if let Ending::GaveUp { cause } = &waited.ending {
            // The asker has its cause, so no notice should repeat it. With a priority, the human is owed one.
            self.write(|work| {
                let unheard = work
                    .waiting(other.id, u32::MAX)?
                    .iter()
                    .any(|mail| mail.seq == question.seq && !mail.pending.reported);
                if unheard && circle.is_none() && question.priority == Priority::Normal {
                    work.mark_reported(question.seq, other.id, cause, work.now)?;
                }
                Ok(())
            })?;
        }
        Ok(waited)
    }
}

fn look_for_answer(
    hailer: &mut Hailer,
    watch: &Watch,
    other: &Agent,
    question: &Message,
    circle: Option<&[AgentName]>,
) -> Result<Turn> {
    let theirs = Selection { from: Some(other.id), ..Selection::default() };
    let tx = hailer.store.read()?;
    let receipt = tx.receipts(question.seq)?.into_iter().find(|receipt| receipt.to == other.name);
    let Some(receipt) = receipt else {
        let cause = format!("the question is held, as {LOOP}; your user is told");
        return Ok(Turn::End(Ending::GaveUp { cause }, Some(theirs)));
    };
    // An answer that a hook took first is given again, so that the ask ends with it.
    let replayed = Selection { replay_after: Some(question.seq), ..theirs };
    let mail = tx.selected_mail(watch.agent.id, replayed)?;
    drop(tx);
    let mut later = mail.iter().filter(|mail| mail.seq > question.seq);
    // Models often answer with a plain `send --to`, or with a question of their own.
    let answers = |mail: &hailer_store::Selected| match &mail.reply_to {
        Some(id) => *id == question.id,
        None => {
            receipt.delivered_at.is_some()
                && receipt.via.as_deref() != Some(VIA)
                && mail.kind == Kind::Chat
                && !mail.quiet
        }
    };
    match later.find(|mail| answers(mail)).map(|mail| mail.kind) {
        Some(Kind::Failed) => {
            let cause = receipt.cause.unwrap_or_else(|| "it failed".to_owned());
            return Ok(Turn::End(Ending::GaveUp { cause }, Some(replayed)));
        }
        Some(_) => return Ok(Turn::Take(replayed)),
        None => {}
    }
    let name = &other.name;
    let cause = if let Some(circle) = circle {
        Some(format!(
            "{} waiting for your answer, so you would wait for each other; answer first",
            match circle {
                [one] => format!("{one} is"),
                many => format!("{} are, in turn,", list(many)),
            }
        ))
    } else if receipt.withdrawn_at.is_some() {
        // Another machine may have turned it away.
        let refused = receipt.cause.filter(|_| name.is_remote());
        Some(refused.unwrap_or("the question was withdrawn".to_owned()))
    } else if receipt.via.as_deref() == Some(VIA) && receipt.answered_at.is_none() {
        // However a run ends, it is answered for.
        None
    } else if receipt.answered_at.is_some() {
        Some(format!("{name} acknowledged it and sent you no answer"))
    } else if let Some(cause) = receipt.cause.filter(|_| receipt.confirmed_at.is_none()) {
        Some(cause)
    } else if name.local().is_human() {
        None
    } else {
        why_no_answer(hailer, watch, other, receipt.delivered_at)?
    };
    Ok(match cause {
        Some(cause) => Turn::End(Ending::GaveUp { cause }, Some(theirs)),
        None => Turn::Sleep(Some(hailer.config.wake_recheck)),
    })
}

/// Why the agent cannot answer as things stand, if it cannot.
fn why_no_answer(
    hailer: &mut Hailer,
    watch: &Watch,
    other: &Agent,
    delivered_at: Option<hailer_core::Timestamp>,
) -> Result<Option<String>> {
    let agent = hailer.store.read()?.agent(other.id)?;
    let seen = observe(hailer, &agent)?;
    let (status, grace) = (&seen.observed.status, hailer.config.wake_turn_end);
    // A name with no session may be a script between two waits, or at work on the question.
    if seen.binding.is_none()
        && status.source == Source::Registry
        && agent.retired_at.is_none()
        && (delivered_at.is_some() || watch.start.elapsed() < grace)
    {
        return Ok(None);
    }
    let Some(delivered_at) = delivered_at else {
        let hopeless = |plan: &WakePlan| {
            !plan.is_hopeful() && !matches!(plan, WakePlan::Unanswered { retry_at: Some(_), .. })
        };
        return Ok(ring_now(hailer, agent.id)?.filter(hopeless).map(|plan| plan.cause()));
    };
    let settled = status
        .since
        .is_some_and(|since| since > delivered_at && between(since, hailer.now()) >= grace);
    Ok(match status.state {
        state if state.is_gone() || state == State::Waiting => {
            Some(format!("it has the question, but is now {status}"))
        }
        State::Idle if settled => Some("it ended its turn without answering".to_owned()),
        _ => None,
    })
}

/// The agents through which `other` is already waiting on `me`, if it is.
fn circle(hailer: &mut Hailer, me: AgentId, other: AgentId) -> Result<Option<Vec<AgentName>>> {
    let (mut seen, mut paths) = (HashSet::from([other]), vec![vec![other]]);
    while let Some(path) = paths.pop() {
        for scope in path.last().into_iter().flat_map(|&last| scopes(&hailer.home, last, false)) {
            match scope {
                Scope::Answer(next) if next == me => {
                    let tx = hailer.store.read()?;
                    return path
                        .iter()
                        .map(|&id| Ok(tx.agent(id)?.name))
                        .collect::<Result<_>>()
                        .map(Some);
                }
                Scope::Answer(next) if seen.insert(next) => {
                    paths.push([path.as_slice(), &[next]].concat())
                }
                _ => {}
            }
        }
    }
    Ok(None)
}
