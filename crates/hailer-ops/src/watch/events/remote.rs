//! `events` and `watch` for agents on other machines.

use std::collections::BTreeMap;
use std::time::Duration;

use hailer_core::agent::status::State;
use hailer_core::text::excerpt;
use hailer_core::time::{between, rough};
use hailer_core::watch::event::{DETAIL_CHARS, Event, EventKind};
use hailer_core::{AgentName, Config, ErrorCode, MachineName, Timestamp};
use hailer_store::{Agent, Tx};

use crate::agents::identity::named;
use crate::agents::remote::{down, listed, remote_target, status};
use crate::remote::calls::call;
use crate::remote::wire::Ask;
use crate::{Hailer, Result};

/// The most events that one call fetches.
const PAGE: u32 = 200;

/// What a `watch` would report of a remote agent now, each with the occasion for which it is reported once.
pub(crate) fn conditions(
    tx: &Tx,
    agent: &Agent,
    idle_alert: Option<Duration>,
    config: &Config,
    now: Timestamp,
) -> Result<Vec<(Event, String)>> {
    let agent = tx.agent(agent.id)?;
    let (status, it) = (status(tx, &agent, now)?, listed(tx, agent.id)?);
    let (run, periods) = it.map(|it| (it.run, it.periods)).unwrap_or_default();
    let (since, detail) = (status.since.unwrap_or(now), status.detail.unwrap_or_default());
    let event = |kind, at, detail| Event { seq: 0, agent: agent.name.clone(), kind, at, detail };
    let (age, machine) = (between(since, now), agent.name.machine());
    if machine.map(|it| down(tx, &it, now)).transpose()?.flatten().is_some() {
        let lost = (event(EventKind::Unlocated, since, detail), since.to_string());
        return Ok(Vec::from_iter((age >= config.link_lost_after).then_some(lost)));
    }
    let by_status = match status.state {
        State::Dead => Some((EventKind::Dead, detail)),
        State::Offline | State::Stopped => Some((EventKind::Offline, detail)),
        State::Unlocated => Some((EventKind::Unlocated, detail)),
        State::Idle if idle_alert.is_some_and(|limit| age >= limit) => {
            Some((EventKind::Idle, format!("for {}", rough(age))))
        }
        _ => None,
    };
    let by_status = by_status.map(|(kind, detail)| (event(kind, since, detail), run.clone()));
    let by_period = periods.into_iter().map(|(kind, at, detail)| {
        let each_time = matches!(kind, EventKind::QuestionAsked | EventKind::Stalled);
        (event(kind, now, detail), if each_time { at.to_string() } else { run.clone() })
    });
    Ok(by_status.into_iter().chain(by_period).collect())
}

/// The latest events of agents on any machines, each from its own machine's log.
pub(super) fn events_anywhere(
    hailer: &mut Hailer,
    names: &[AgentName],
    most: u32,
) -> Result<Vec<Event>> {
    let mut by_machine: BTreeMap<Option<MachineName>, Vec<AgentName>> = BTreeMap::new();
    for name in names {
        let machine = remote_target(hailer, name)?.map(|(machine, _)| machine);
        if machine.is_none() && name.is_remote() {
            named(&hailer.store.read()?, name)?;
        }
        by_machine.entry(machine).or_default().push(name.local());
    }
    let mut all = Vec::new();
    for (machine, names) in by_machine {
        let Some(machine) = machine else {
            all.extend(hailer.events(&names, most)?);
            continue;
        };
        let theirs: Vec<Event> = call(hailer, &machine, None, Ask::Events(names, most.min(PAGE)))?;
        let contact = hailer.store.read()?.link(&machine)?.map(|it| it.contact).unwrap_or_default();
        all.extend(theirs.into_iter().map(|it| Event {
            agent: hailer.shown(it.agent.on(&machine)),
            at: contact.here(it.at, hailer.now()),
            detail: excerpt(&it.detail, DETAIL_CHARS + 1),
            ..it
        }));
    }
    all.sort_by_key(|event| event.at);
    Ok(all.split_off(all.len().saturating_sub(most as usize)))
}

/// Asks again every `events.poll`, and sits out a link that is down.
pub(super) fn follow_events_anywhere(
    hailer: &mut Hailer,
    names: &[AgentName],
    most: u32,
    each: &mut dyn FnMut(&Event) -> Result<()>,
) -> Result<()> {
    let (mut events, mut seen) = (events_anywhere(hailer, names, PAGE)?, BTreeMap::new());
    let mut skip = events.len().saturating_sub(most as usize);
    while hailer.home.store_file().exists() {
        for (place, event) in events.iter().enumerate() {
            let last = seen.entry(event.agent.machine()).or_insert(0);
            if *last < event.seq && place >= skip {
                each(event)?;
            }
            *last = event.seq.max(*last);
        }
        std::thread::sleep(hailer.config.events_poll);
        (events, skip) = match events_anywhere(hailer, names, PAGE) {
            Err(fault) if matches!(fault.code, ErrorCode::LinkDown | ErrorCode::TimedOut) => {
                (Vec::new(), 0)
            }
            fetched => (fetched?, 0),
        };
    }
    Ok(())
}
