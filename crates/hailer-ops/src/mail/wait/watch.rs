//! The one loop behind every blocking command: look, then sleep until signalled.

use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use hailer_core::agent::session::Session;
use hailer_core::agent::status::Liveness;
use hailer_core::mail::frame::Delivery;
use hailer_core::time::between;
use hailer_core::{MessageId, refusal};
use hailer_host::home::signal::{Listener, Topic, is_readable};
use hailer_host::identity::Caller;
use hailer_store::{Agent, Job, Selection};

use super::{Conclude, Ending, Limits, Waited};
use crate::agents::observe::observe;
use crate::agents::waits::{Scope, Waiter};
use crate::mail::deliver;
use crate::mail::deliver::{Fetch, Occasion, not_handed_over};
use crate::mail::printed::needs_record;
use crate::{Hailer, Result};

/// How long a session that has ended may take to go on under a new id, as it does on `/clear`.
const CLEAR_GAP: Duration = Duration::from_secs(2);

pub(super) struct Watch<'a> {
    pub agent: Agent,
    pub listener: Listener,
    pub start: Instant,
    pub cursor: i64,
    pub question: Option<MessageId>,
    scope: Scope,
    limits: Limits<'a>,
    /// The agent's own session, if the mail is owed to it.
    session: Option<Session>,
    /// Readable once that session's process has ended, where the system can tell.
    death: Option<OwnedFd>,
    /// The most bytes to hand over.
    limit: usize,
}

/// What a look calls for.
pub(super) enum Turn {
    /// Sleep until signalled, or for at most this long.
    Sleep(Option<Duration>),
    /// Hand over this mail; if another has taken it, go on waiting.
    Take(Selection),
    /// End, with whatever mail there is of this selection.
    End(Ending, Option<Selection>),
}

type Look<'a> = &'a mut dyn FnMut(&mut Hailer, &Watch) -> Result<Turn>;

/// Starts listening. From here on no signal is missed.
pub(super) fn watch<'a>(
    hailer: &mut Hailer,
    caller: &Caller,
    agent: Agent,
    scope: Scope,
    limits: Limits<'a>,
) -> Result<Watch<'a>> {
    let start = Instant::now();
    let tx = hailer.store.read()?;
    let session = tx
        .binding(agent.id)?
        .filter(|binding| needs_record(&*hailer.world, caller, binding))
        .map(|binding| binding.session);
    // A run carries on a conversation whose own process has ended.
    let in_run = session.as_ref().map(|session| tx.run_in(&session.key)).transpose()?.flatten();
    let session = session.filter(|_| in_run.is_none());
    let cursor = tx.last_seq()?;
    drop(tx);
    let tag = Waiter { scope, in_session: session.is_some() }.tag();
    Ok(Watch {
        listener: hailer.home.listen_as(Topic::Agent(agent.id.0), &tag)?,
        death: session
            .as_ref()
            .and_then(|session| hailer_host::os::process::death(session.process.as_ref()?)),
        limit: deliver::output_limit_of(hailer, caller),
        question: None,
        agent,
        start,
        cursor,
        scope,
        limits,
        session,
    })
}

pub(super) fn block(
    hailer: &mut Hailer,
    mut watch: Watch,
    conclude: Conclude,
    look: Look,
) -> Result<Waited> {
    let mut beaten: Option<Instant> = None;
    let waited = loop {
        let turn = match interruption(hailer, &mut watch)? {
            Some(turn) => turn,
            None => {
                // A wait that is killed writes no last heartbeat, so it leaves some on the way.
                if beaten.is_none_or(|at| at.elapsed() >= hailer.config.roster_absent / 5) {
                    beat(hailer, &watch)?;
                    beaten = Some(Instant::now());
                }
                look(hailer, &watch)?
            }
        };
        let left =
            watch.limits.timeout.map(|timeout| timeout.saturating_sub(watch.start.elapsed()));
        let pause = match turn {
            Turn::End(ending, mail) => break end_with(hailer, &watch, ending, mail, conclude)?,
            Turn::Take(selection) => {
                match take(hailer, &watch, Ending::Arrived, selection, conclude)? {
                    Some(waited) => break waited,
                    // Another process has taken it, or the budget holds it back.
                    None => Some(hailer.config.wake_recheck),
                }
            }
            Turn::Sleep(pause) => pause,
        };
        if left == Some(Duration::ZERO) {
            break end_with(hailer, &watch, Ending::TimedOut, None, conclude)?;
        }
        let pause = [pause, left]
            .into_iter()
            .flatten()
            .fold(hailer.config.daemon_safety_net, Duration::min);
        let others: Vec<_> =
            watch.death.iter().map(AsFd::as_fd).chain(watch.limits.cancel).collect();
        watch.listener.wait_or(&others, pause)?;
    };
    if !matches!(waited.ending, Ending::Paused { .. }) {
        beat(hailer, &watch)?;
    }
    Ok(waited)
}

/// Whatever comes before looking for mail: cancellation, the pause switch, and the end of the session.
fn interruption(hailer: &mut Hailer, watch: &mut Watch) -> Result<Option<Turn>> {
    let gone = |why: &str| {
        refusal!(SessionGone, "{why}, so this wait takes no mail")
            .hint("start a new wait from the name's own session")
    };
    if watch.limits.cancel.is_some_and(is_readable) {
        return Ok(Some(Turn::End(Ending::Cancelled, None)));
    }
    if !watch.listener.is_in_place() {
        return Err(gone("hailer's home is gone"));
    }
    let tx = hailer.store.read()?;
    if let Some((_, by)) = tx.paused()? {
        return Ok(Some(Turn::End(Ending::Paused { by }, None)));
    }
    if tx.agent(watch.agent.id)?.retired_at.is_some() {
        return Err(gone("the name was unregistered"));
    }
    let Some(own) = &mut watch.session else {
        return Ok(None);
    };
    let binding = tx
        .binding(watch.agent.id)?
        .filter(|now| now.session.key == own.key || now.session.continues(own));
    let binding = binding.ok_or_else(|| gone("another session has the name now"))?;
    let died = watch.death.as_ref().is_some_and(|death| is_readable(death.as_fd()))
        || hailer.world.liveness(own) == Liveness::Gone;
    match binding.ended_at.map(|at| between(at, hailer.world.now())) {
        None if !died => {
            *own = binding.session;
            Ok(None)
        }
        Some(since) if !died && since < CLEAR_GAP => Ok(Some(Turn::Sleep(Some(CLEAR_GAP - since)))),
        _ => Err(gone("its session has ended")),
    }
}

/// `None` if there was no such mail after all.
fn take(
    hailer: &mut Hailer,
    watch: &Watch,
    ending: Ending,
    selection: Selection,
    conclude: Conclude,
) -> Result<Option<Waited>> {
    let rearm = match watch.scope {
        Scope::All | Scope::Room(_) => rearm_prompt(hailer, &watch.agent)?,
        Scope::Answer(_) | Scope::Tasks => None,
    };
    let fetch = Fetch {
        agent: watch.agent.id,
        session: watch.session.as_ref(),
        occasion: Occasion::Wait(selection),
        via: if watch.question.is_some() { "ask" } else { "wait" },
        limit: watch.limit,
        lock_wait: hailer.config.store_lock_wait,
    };
    let mut concluded = None;
    deliver::deliver(hailer, &fetch, &mut |delivery| {
        let waited = Waited { rearm: rearm.clone(), ..watch.outcome(ending.clone(), delivery) };
        conclude(concluded.insert(waited), delivery)
    })?;
    Ok(concluded)
}

fn end_with(
    hailer: &mut Hailer,
    watch: &Watch,
    ending: Ending,
    mail: Option<Selection>,
    conclude: Conclude,
) -> Result<Waited> {
    if let Some(waited) =
        mail.map(|mail| take(hailer, watch, ending.clone(), mail, conclude)).transpose()?.flatten()
    {
        return Ok(waited);
    }
    let (nothing, cancelled) = (Delivery::default(), ending == Ending::Cancelled);
    let waited = watch.outcome(ending, &nothing);
    if !cancelled {
        conclude(&waited, &nothing).map_err(|error| not_handed_over(&error))?;
    }
    Ok(waited)
}

/// Records that this wait is blocked, on each roster that it watches.
fn beat(hailer: &mut Hailer, watch: &Watch) -> Result<()> {
    let mut duties = hailer.store.read()?.duties(watch.agent.id)?;
    duties.retain(|(room, _)| watch.scope.watches(room.id));
    if duties.is_empty() {
        return Ok(());
    }
    let mut returned = false;
    hailer.write(|work| {
        for (room, post) in &duties {
            work.beat(watch.agent.id, room.id, work.now)?;
            if post.lost_at.is_some() {
                work.soon(Job::Roster, room.id.0)?;
                returned = true;
            }
        }
        Ok(())
    })?;
    if returned {
        hailer.keep_daemon_if_needed();
    }
    Ok(())
}

/// For the output of a wait that brought mail: the moment at which agents forget to start the next.
fn rearm_prompt(hailer: &mut Hailer, agent: &Agent) -> Result<Option<String>> {
    let tx = hailer.store.read()?;
    if tx.duties(agent.id)?.is_empty() {
        return Ok(None);
    }
    let agent = tx.agent(agent.id)?;
    drop(tx);
    let wakeable = observe(hailer, &agent)?.is_wakeable(&agent, hailer.now());
    Ok((!wakeable).then(|| {
        "This wait is over, and nothing else can wake you. Start the next one first, then \
         handle the mail."
            .to_owned()
    }))
}
