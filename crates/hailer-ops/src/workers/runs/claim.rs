//! A runner collects its run's mail.
//!
//! Work has side effects, so this is the one delivery that is recorded before it is made: a crash in between
//! is reported as an interruption, and never runs a message twice.

use hailer_core::agent::session::SessionKey;
use hailer_core::mail::frame;
use hailer_core::mail::frame::Unread;
use hailer_core::worker::run;
use hailer_core::worker::run::{RunId, RunState};
use hailer_core::{Body, Kind, Message};
use hailer_host::clients::acp;
use hailer_host::headless::{RunRequest, RunSpec};
use hailer_host::home::signal::{Listener, Topic};
use hailer_host::home::worker::Means;
use hailer_store::{Agent, AgentId, Job, Run, Waiting};

use crate::agents::observe::{Seen, observe};
use crate::agents::rooms;
use crate::agents::runs::{RunTerms, VIA};
use crate::mail::injections::{recall_injections, still_to_ring, with_mail_lock};
use crate::mail::run_route::{Ready, next_run};
use crate::mail::wait::waiter::leave_to_waits;
use crate::{Hailer, Result, Work};

/// A run that is on record. If this is dropped before the run is finished, the run counts as interrupted.
pub struct Claim {
    pub run_spec: RunSpec,
    /// Mail that starts no run and came along. It counts as delivered once the run has taken a step.
    pub(super) riders: Riders,
    pub(super) listener: Listener,
}

#[derive(Debug, Default)]
pub(super) struct Riders {
    pub directed: Vec<i64>,
    pub posts: Vec<Message>,
}

/// The tag on a runner's FIFO, which is there for exactly as long as its process.
pub(super) fn runner_tag(run: &RunId) -> String {
    format!("run.{run}")
}

impl Hailer {
    /// Answers a ring by the run route. `None` if no run is due after all, and then the ring cost nothing.
    pub fn claim_run(&mut self, run_request: RunRequest) -> Result<Option<Claim>> {
        let agent = self.store.read()?.agent(AgentId(run_request.agent))?;
        let id = RunId::from_random(self.world.random());
        let listener = self.home.listen_as(Topic::Agent(agent.id.0), &runner_tag(&id))?;
        let claimed = with_mail_lock(self, agent.id, |hailer| {
            recall_injections(hailer, agent.id)?;
            let seen = observe(hailer, &agent)?;
            hailer.write(|work| claim(work, &agent, &seen, run_request, id))
        })?;
        let Some((run_spec, riders)) = claimed.flatten() else {
            return self.write(|work| {
                work.cancel_wake(run_request.wake)?;
                work.signal(Topic::Daemon);
                let again = work.now + work.config.wake_recheck;
                work.hasten_timer(Job::Wake, agent.id.0, again, work.now)?;
                Ok(None)
            });
        };
        Ok(Some(Claim { run_spec, riders, listener }))
    }
}

fn claim(
    work: &Work,
    agent: &Agent,
    seen: &Seen,
    run_request: RunRequest,
    id: RunId,
) -> Result<Option<(RunSpec, Riders)>> {
    let means = work.home.means(&agent.name, seen.binding.as_ref().map(|it| &it.session.key));
    let run_terms = seen.run_terms.filter(|run_terms| run_terms.standby == run_request.standby);
    let (Some(run_terms), Some(means)) = (run_terms, means) else {
        return Ok(None);
    };
    if work.binding(agent.id)? != seen.binding || work.paused()?.is_some() {
        return Ok(None);
    }
    let waiting = work.waiting(agent.id, u32::MAX)?;
    let mail = still_to_ring(work, agent.id, waiting.clone())?;
    let (mail, _) = leave_to_waits(work, agent, seen, mail)?;
    let Ok(mut ready) = next_run(work, agent, &run_terms, &mail)? else {
        return Ok(None);
    };
    let seqs: Vec<i64> = ready.iter().map(|ready| ready.mail.seq).collect();
    let messages = vouched_within(work, &seqs, Body::LIMIT)?;
    ready.truncate(messages.len());
    let Some(first) = messages.first().cloned() else {
        return Ok(None);
    };
    let run = new_run(work, agent, seen, &run_terms, &means, &ready, id)?;
    let (input, riders) = match means.client() {
        Some(_) => prompt(work, agent, &run, &waiting, messages)?,
        None => (first.text, Riders::default()),
    };
    work.put_run(&run)?;
    for &seq in &run.mail {
        work.mark_rung(agent.id, &[seq], work.now)?;
        work.mark_delivered(seq, agent.id, VIA, None, work.now)?;
    }
    if run_terms.standby {
        // Its team's posts come as directed mail, and it has no conversation for the others.
        work.pass_all_posts(agent.id)?;
    }
    work.set_collected(agent.id, work.now)?;
    work.signal(Topic::Log);
    work.changed(agent.id)?;
    work.wake_soon(agent.id)?;

    let session = seen.binding.as_ref().map(|binding| &binding.session);
    let resumed = session.filter(|session| run.session.as_ref() == Some(&session.key.id));
    let env =
        if run_terms.standby { hailer_host::launch::own_environment() } else { means.env.clone() };
    let run_spec = RunSpec {
        run: run.id,
        name: agent.name.clone(),
        means: Means { env, ..means },
        message: first.id,
        from: first.from,
        input,
        transcript: resumed.and_then(|session| session.transcript.clone()),
        resume: run.session,
    };
    Ok(Some((run_spec, riders)))
}

fn new_run(
    work: &Work,
    agent: &Agent,
    seen: &Seen,
    run_terms: &RunTerms,
    means: &Means,
    ready: &[Ready],
    id: RunId,
) -> Result<Run> {
    let mut answers = Vec::new();
    for Ready { mail, cue, earlier } in ready {
        // What an agent makes of a result is news for whoever set it to work.
        let owed = match run::is_answer(mail.kind, cue) {
            true => earlier.as_ref().map_or(&[][..], |earlier| &earlier.answers),
            false => std::slice::from_ref(&mail.seq),
        };
        answers.extend_from_slice(owed);
    }
    answers.sort_unstable();
    answers.dedup();

    let mut earlier = ready.iter().find_map(|ready| ready.earlier.clone());
    // An ACP teammate has one conversation, where another has one for each thread.
    if !run_terms.standby || means.client() == Some(acp::CLIENT) {
        let since = seen.binding.as_ref().map(|binding| binding.bound_at);
        let latest = work.latest_runs(Some(agent.id), work.config.runs_keep as usize)?;
        let mut latest = latest.into_iter().filter(|run| {
            run.state != RunState::Retried && (run.session.is_some() || !run_terms.converses)
        });
        earlier = latest.next().filter(|run| since.is_none_or(|since| since <= run.started_at));
    }
    let conversation = |run: &Run| SessionKey::new(run.client?, run.session.as_ref()?);
    let bound = seen.binding.as_ref().map(|binding| binding.session.key.clone());
    let resumed = earlier.as_ref().and_then(conversation).or(bound).filter(|key| {
        // The id comes from the store, and goes on a command line.
        let is_plain = SessionKey::new(key.client, &key.id).is_some() && !key.id.starts_with('-');
        is_plain && Some(key.client) == means.client()
    });
    let mail: Vec<i64> = ready.iter().map(|ready| ready.mail.seq).collect();
    // If the client has never got as far as opening the conversation, the last try does without it.
    let tries = work.false_starts(agent.id, mail.first().copied().unwrap_or_default())?;
    let is_lost = tries.len() + 1 >= work.config.runs_tries.max(2) as usize
        && tries.iter().all(|run| run.session.is_none());
    let resumed = resumed.filter(|_| !is_lost);

    let deepest = ready.iter().map(|ready| &ready.cue).max_by_key(|cue| cue.depth);
    Ok(Run {
        id,
        agent: agent.id,
        parent: deepest.and_then(|cue| cue.run.clone()).or(earlier.map(|run| run.id)),
        depth: deepest.map_or(0, |cue| cue.depth) + 1,
        client: means.client(),
        resumed: resumed.is_some(),
        session: resumed.map(|key| key.id),
        state: RunState::Running,
        started_at: work.now,
        ended_at: None,
        detail: None,
        cancelled_by: None,
        mail,
        answers,
    })
}

/// The run's mail in its frame, with the notices, quiet mail and posts that a hook would bring too.
fn prompt(
    work: &Work,
    agent: &Agent,
    run: &Run,
    waiting: &[Waiting],
    mut directed: Vec<Message>,
) -> Result<(String, Riders)> {
    let role = work.role(agent.id)?;
    let is_teammate = role.as_ref().is_some_and(|role| role.standby.is_some());
    let profile = role.map(|role| role.profile).unwrap_or_default();
    let mut along = work.unread_mail(agent.id)?;
    along.retain(|&seq| waiting.iter().all(|mail| mail.seq != seq || mail.kind == Kind::Notice));
    if let Some(team) = profile.team.as_ref().filter(|_| !run.resumed) {
        let charter = work.charter(rooms::existing(work, team)?.id)?;
        along.splice(
            ..0,
            charter.filter(|seq| !along.contains(seq)).into_iter().collect::<Vec<_>>(),
        );
    }
    let (room, backlog) = (work.config.delivery_hook_bytes, work.config.delivery_backlog);
    let mut posts = work.unread_posts(agent, backlog as usize + 1)?;
    if is_teammate || posts.len() > backlog as usize {
        posts.clear();
    }
    let along = vouched_within(work, &along, Body::LIMIT)?;
    let riders = Riders {
        directed: along.iter().map(|message| message.seq).collect(),
        posts: vouched_within(work, &posts, room as usize)?,
    };
    directed.extend(along);
    directed.sort_by_key(|message| message.seq);
    let unread = Unread {
        directed_count: directed.len(),
        post_count: riders.posts.len(),
        posts: riders.posts.clone(),
        directed,
    };
    let delivery = frame::compose(unread, usize::MAX, work.now);
    Ok((frame::run_prompt(&agent.name, &profile, &delivery), riders))
}

fn vouched_within(work: &Work, seqs: &[i64], bytes: usize) -> Result<Vec<Message>> {
    let messages = work.messages_within(seqs, bytes)?;
    Ok(messages.into_iter().map(|message| work.home.vouched(message)).collect())
}
