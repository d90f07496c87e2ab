//! Handing mail to a client that has no hooks. A ring carries the mail itself, and the rest rides along in
//! an injection that starts no turn.
//!
//! An agent has at most one open injection. It is recorded before it is handed over and keeps its id for as long
//! as it holds the same mail, so no retry doubles a message; when the mail changes it is recalled and replaced.

use std::time::Duration;

use hailer_core::agent::session::Session;
use hailer_core::agent::status::{Source, State};
use hailer_core::mail::frame;
use hailer_core::mail::frame::Delivery;
use hailer_core::text::list;
use hailer_core::time::between;
use hailer_core::{AgentName, Client, Kind, Message, Timestamp, refusal};
use hailer_host::injector::{Fate, Injection, Injector};
use hailer_store::{AgentId, Job, Packed, Stage};
use tracing::warn;

use super::deliver;
use super::deliver::{Fetch, Occasion, is_worth_a_step, set_clear, still_holds};
use super::injections::{recall, recall_injections, settle_injections, with_mail_lock};
use super::ring::Reserved;
use crate::agents::observe::Seen;
use crate::{Hailer, Result, Work};

/// No hook tells of the step that follows a ring, so it is looked for, ever more slowly.
const FIRST_LOOK: Duration = Duration::from_millis(100);

/// How the client took an injection.
type Taking = Result<()>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Ring,
    Ride,
    /// It may keep a turn from ending, so it goes only if a Stop hook would deliver it.
    CostlyRide,
}

/// What came of one look at an agent's mail.
enum Injected {
    /// The conversation, or the open injection, has it all.
    Nothing,
    /// Not worth a model call of its own.
    Later,
    Handed(Taking),
}

/// Has each session without hooks looked after if its mail has changed. A post so costs its sender one signal.
pub(crate) fn find_mail_to_inject(hailer: &mut Hailer) -> Result<()> {
    let mut changed = Vec::new();
    for client in Client::all().filter(|&client| hailer.world.injector(client).is_some()) {
        for (agent, key) in hailer.store.read()?.sessions_of(client)? {
            let marker = hailer.home.marker(&key).ok().flatten();
            if !marker.is_some_and(|marker| marker.is_clear(&hailer.home, false)) {
                changed.push((agent, key));
            }
        }
    }
    if changed.is_empty() {
        return Ok(());
    }
    hailer.write(|work| {
        changed.iter().try_for_each(|(agent, key)| {
            // The daemon's own loop calls this, so it needs no signal.
            work.hasten_timer(Job::Wake, agent.0, work.now + FIRST_LOOK, work.now)?;
            match work.home.ensure_marker(key) {
                Ok(marker) => set_clear(work, *agent, &marker),
                // Its own job fails over that, and the others go on.
                Err(_) => Ok(()),
            }
        })
    })
}

/// Makes a ring that carries the mail. `None` if a doorbell is called for: the route carries nothing,
/// or the mail is in the conversation already and no turn has run.
pub(super) fn ring_with_mail(
    hailer: &mut Hailer,
    agent: AgentId,
    seen: &Seen,
    ring: &Reserved,
) -> Result<Option<Taking>> {
    let Some((session, injector)) = way_in(hailer, seen).filter(|way| way.1.rings_by(ring.route))
    else {
        return Ok(None);
    };
    look_again(hailer, agent, Some(FIRST_LOOK))?;
    Ok(match inject(hailer, agent, session, injector, Purpose::Ring)? {
        Injected::Handed(taking) => Some(taking),
        _ if hailer.store.read()?.waiting(agent, 1)?.is_empty() => {
            Some(Err(refusal!(Unreachable, "its mail was read meanwhile")))
        }
        _ => None,
    })
}

/// Leaves the unread mail for the session's next step, and has the daemon follow it.
pub(super) fn ride(hailer: &mut Hailer, agent: AgentId, seen: &Seen) -> Result<()> {
    let Some((session, injector)) = way_in(hailer, seen) else {
        return Ok(());
    };
    let state = seen.observed.status.state;
    let (soon, seldom) = (hailer.config.wake_recheck, hailer.config.daemon_safety_net);
    let newest = hailer.store.read()?.waiting(agent, 1)?.pop();
    let waited = newest.map(|mail| between(mail.pending.queued_at, hailer.world.now()));
    if state.is_gone() {
        // A turn may go on behind a closed window, which may be opened again. Nothing tells of either.
        with_mail_lock(hailer, agent, |hailer| recall_injections(hailer, agent))?;
        let awaited = waited.is_some_and(|waited| waited < hailer.config.mail_follow);
        return look_again(hailer, agent, awaited.then_some(seldom));
    }
    if !seen.observed.routes.iter().any(|o| o.closed.is_none() && injector.rings_by(o.route)) {
        // A server that is silent may be restarting.
        let silent = seen.observed.status.source == Source::Api;
        return look_again(hailer, agent, silent.then_some(seldom));
    }
    let free = state != State::Busy || injector.rides_free(session);
    let purpose = if free { Purpose::Ride } else { Purpose::CostlyRide };
    let injected = inject(hailer, agent, session, injector, purpose)?;
    let injections = hailer.store.read()?.injections(agent)?;
    let pause = match injected {
        Injected::Later => Some(soon / 4),
        Injected::Handed(Err(_)) => Some(seldom),
        _ if injections.is_empty() => None,
        _ if injections
            .iter()
            .any(|injection| injection.wakes && injection.stage != Stage::Failed) =>
        {
            Some(waited.map_or(soon, |waited| (waited / 4).max(FIRST_LOOK).min(soon)))
        }
        _ => Some(if state == State::Busy { soon } else { seldom }),
    };
    look_again(hailer, agent, pause)
}

/// Lets quiet mail ride at once, so that it is there for a prompt that follows the command.
pub(crate) fn ride_now(hailer: &mut Hailer, agent: AgentId, seen: &Seen) {
    if !hailer.world.in_sandbox()
        && let Err(error) = ride(hailer, agent, seen)
    {
        warn!(target: "injection", "{error}");
    }
}

/// Gives a session that has lost its name the word that a hook would bring.
pub(crate) fn inject_exit_note(hailer: &mut Hailer, session: &Session) -> Result<()> {
    let Some(injector) = hailer.world.injector(session.key.client) else {
        return Ok(());
    };
    let Some(text) = hailer.store.read()?.exit_note(&session.key)? else {
        return Ok(());
    };
    let id = injection_id(hailer.world.random());
    let injection = Injection { id: &id, text: &text, label: &text, wakes: false };
    match injector.hand(session, injection) {
        Ok(()) => hailer.write(|work| Ok(work.forget_exit_note(&session.key)?)),
        // It is told if it starts again.
        Err(_) => Ok(()),
    }
}

fn way_in<'a>(hailer: &Hailer, seen: &'a Seen) -> Option<(&'a Session, &'static dyn Injector)> {
    let session = &seen.binding.as_ref()?.session;
    Some((session, hailer.world.injector(session.key.client)?))
}

fn look_again(hailer: &mut Hailer, agent: AgentId, pause: Option<Duration>) -> Result<()> {
    let Some(pause) = pause else {
        return Ok(());
    };
    hailer.write(|work| wake_by(work, agent, work.now + pause))
}

fn inject(
    hailer: &mut Hailer,
    agent: AgentId,
    session: &Session,
    injector: &dyn Injector,
    purpose: Purpose,
) -> Result<Injected> {
    let injected = with_mail_lock(hailer, agent, |hailer| {
        let mut wakes = purpose == Purpose::Ring;
        loop {
            let open = match settle_injections(hailer, agent)? {
                Ok(open) => open,
                Err(why) => return Ok(Injected::Handed(Err(why))),
            };
            let (delivery, worth) = hailer.write(|work| pack(work, agent, session, purpose))?;
            let (directed, posts) = (seqs(&delivery.directed), seqs(&delivery.posts));
            let same = open.as_ref().filter(|(injection, _)| {
                (&injection.directed, &injection.posts) == (&directed, &posts)
                    && injection.posts_left == delivery.posts_left
            });
            // A ring that is on its way is not lost with the injection that it came in.
            wakes |= open
                .as_ref()
                .is_some_and(|(injection, fate)| injection.wakes && *fate == Fate::Waiting);
            let id = match (same, &open) {
                (Some((_, Fate::Waiting)), _) if purpose != Purpose::Ring => {
                    return Ok(Injected::Nothing);
                }
                (Some((injection, _)), _) => injection.id.clone(),
                (None, Some((injection, _))) => match recall(hailer, agent, injection)? {
                    Ok(()) => continue,
                    Err(why) => return Ok(Injected::Handed(Err(why))),
                },
                (None, None) if delivery.text.is_empty() => return Ok(Injected::Nothing),
                (None, None) => injection_id(hailer.world.random()),
            };
            if purpose == Purpose::Ring && directed.is_empty() {
                return Ok(Injected::Nothing);
            }
            if !worth {
                return Ok(Injected::Later);
            }
            let waiting = hailer.store.read()?.waiting(agent, u32::MAX)?;
            let wakes = wakes
                && waiting.iter().any(|m| purpose == Purpose::Ring || directed.contains(&m.seq));
            let (session, posts_left) = (session.clone(), delivery.posts_left);
            // Only a wake that the client took is owed to a later injection.
            let mut packed = Packed {
                id,
                session,
                directed,
                posts,
                posts_left,
                wakes: false,
                stage: Stage::Open,
            };
            hailer.write(|work| Ok(work.put_injection(agent, &packed)?))?;
            let (id, label) = (&packed.id, &label(&delivery));
            let taking = injector
                .hand(&packed.session, Injection { id, text: &delivery.text, label, wakes });
            if taking.is_ok() && wakes {
                packed.wakes = true;
                hailer.write(|work| Ok(work.put_injection(agent, &packed)?))?;
            }
            return Ok(Injected::Handed(taking));
        }
    })?;
    Ok(injected.unwrap_or_else(|| {
        Injected::Handed(Err(refusal!(Unreachable, "another process holds its mail")))
    }))
}

/// What a hook would hand over, and whether the purpose calls for that.
fn pack(work: &Work, id: AgentId, session: &Session, purpose: Purpose) -> Result<(Delivery, bool)> {
    let fetch = Fetch {
        agent: id,
        session: Some(session),
        occasion: Occasion::Ride,
        via: "",
        limit: work.config.delivery_hook_bytes as usize,
        lock_wait: Duration::ZERO,
    };
    if !still_holds(work, &fetch)? {
        return Ok((Delivery::default(), true));
    }
    let agent = work.agent(id)?;
    let unread = deliver::unread(work, &agent, &fetch)?;
    // The client cuts no injection, so a task, or a note that an agent left itself, goes whole.
    let tasks = unread.directed.iter().filter(|it| it.kind == Kind::Task || it.from.is_hailer());
    let long = tasks.filter_map(|task| frame::whole_if_long(&task.text, fetch.limit));
    let limit = fetch.limit + long.map(|text| text.len()).sum::<usize>();
    let mut delivery = super::deliver::compose(&agent, unread, limit, work);
    delivery.shorten(&agent.project.name);
    let worth = purpose != Purpose::CostlyRide || is_worth_a_step(work, &agent, &delivery, false)?;
    Ok((delivery, worth))
}

fn wake_by(work: &Work, agent: AgentId, due_at: Timestamp) -> Result<()> {
    work.signal(hailer_host::home::signal::Topic::Daemon);
    Ok(work.hasten_timer(Job::Wake, agent.0, due_at, work.now)?)
}

fn injection_id(random: u64) -> String {
    format!("{random:016x}")
}

fn seqs(messages: &[Message]) -> Vec<i64> {
    messages.iter().map(|message| message.seq).collect()
}

fn label(delivery: &Delivery) -> String {
    let mut senders: Vec<&AgentName> = delivery.messages().map(|message| &message.from).collect();
    senders.sort();
    senders.dedup();
    match senders.len() {
        0 => "hailer: unread posts".to_owned(),
        _ => format!("hailer: mail from {}", list(senders.iter().take(5))),
    }
}
