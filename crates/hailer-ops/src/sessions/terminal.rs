//! Looking at an agent's terminal, and typing there for a caller.
//!
//! The caller's own process does all of it, so a sandbox that confines the caller confines these too.

use std::time::{Duration, Instant};

use hailer_core::agent::session::Session;
use hailer_core::agent::status::State;
use hailer_core::wake::budget::Allowance;
use hailer_core::wake::typing::{Key, Line, NotNow};
use hailer_core::wake::{Route, WakePlan, typing};
use hailer_core::{AgentName, ErrorCode, Refusal, refusal};
use hailer_host::adapter::Target;
use hailer_host::identity::Caller;
use hailer_host::registry::adapter;
use hailer_host::terminal::typist::{Objection, Typist};
use hailer_host::terminal::{Input, OwnedPane, Pane, unlocated};
use hailer_store::Agent;
use serde::Serialize;

use crate::agents::identity::{Me, named};
use crate::agents::observe::{Seen, observe};
use crate::agents::remote::remote_target;
use crate::mail::typed::lock_keyboard;
use crate::mail::wake::allowance;
use crate::remote::calls::call;
use crate::remote::wire::Ask;
use crate::{Hailer, Result};

/// How long a caller waits for the daemon, or another caller, to finish a line.
const TURN_WAIT: Duration = Duration::from_secs(15);

#[derive(Debug, Serialize)]
pub struct Snapshot {
    pub name: AgentName,
    /// Absent for a background session, whose job is shown.
    pub pane: Option<Pane>,
    pub lines: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Reached {
    pub name: AgentName,
    pub route: Route,
    pub pane: Option<Pane>,
}

#[derive(Debug, Default)]
pub struct Nudge {
    pub text: Option<Line>,
    pub force: bool,
    /// Skips the routes that need no typing.
    pub typed: bool,
}

impl Hailer {
    /// The agent's proven pane, for the person to be taken to.
    pub fn pane(&mut self, name: &AgentName) -> Result<Pane> {
        if let Some((machine, there)) = remote_target(self, name)? {
            return Err(refusal!(RemoteName, "{name}'s terminal is on {machine}").hint(format!(
                "run `hailer attach {there}` there, or `hailer screen {name}` here"
            )));
        }
        let (_, seen) = find(self, name)?;
        Ok(prove(name, live(name, &seen)?.session)?.pane().clone())
    }

    /// The visible screen, or the last `lines` of it and of what has scrolled off.
    pub fn screen(&mut self, name: &AgentName, lines: Option<usize>) -> Result<Snapshot> {
        if let Some((machine, there)) = remote_target(self, name)? {
            let lines = call(self, &machine, None, Ask::Screen(there, lines))?;
            return Ok(Snapshot { name: name.clone(), pane: None, lines });
        }
        let (_, seen) = find(self, name)?;
        let job = seen
            .target()
            .and_then(|target| adapter(target.session.key.client).tui()?.job(target.session));
        let (pane, mut shown) = match job {
            Some(job) => (None, job.lines().map(str::to_owned).collect()),
            None => {
                let owned = prove(name, live(name, &seen)?.session)?;
                (Some(owned.pane().clone()), owned.view(lines.unwrap_or(0))?.screen.lines)
            }
        };
        shown.truncate(shown.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1));
        shown.drain(..shown.len().saturating_sub(lines.unwrap_or(usize::MAX)));
        Ok(Snapshot { name: name.clone(), pane, lines: shown })
    }

    /// Puts text in the agent's input box, and does not submit it.
    pub fn type_text(&mut self, name: &AgentName, text: &Line) -> Result<Reached> {
        if let Some((machine, there)) = remote_target(self, name)? {
            let route = call(self, &machine, None, Ask::Type(there, text.as_str().to_owned()))?;
            return Ok(Reached { name: name.clone(), route, pane: None });
        }
        write_each(self, name, &[Input::Text(text.as_str())])
    }

    pub fn press(&mut self, name: &AgentName, keys: &[Key]) -> Result<Reached> {
        if let Some((machine, there)) = remote_target(self, name)? {
            let route = call(self, &machine, None, Ask::Keys(there, keys.to_vec()))?;
            return Ok(Reached { name: name.clone(), route, pane: None });
        }
        write_each(self, name, &keys.iter().map(|&key| Input::Key(key, 1)).collect::<Vec<_>>())
    }

    /// Starts a turn now, with no mail, receipt or retry. It counts against the agent's wake budget.
    pub fn nudge(&mut self, caller: &Caller, name: &AgentName, nudge: &Nudge) -> Result<Reached> {
        if let Some((machine, there)) = remote_target(self, name)? {
            let text = nudge.text.as_ref().map(|line| line.as_str().to_owned());
            let ask = Ask::Nudge { name: there, text, force: nudge.force, typed: nudge.typed };
            let route = call(self, &machine, Some(caller), ask)?;
            return Ok(Reached { name: name.clone(), route, pane: None });
        }
        let (agent, seen) = find(self, name).map_err(untyped)?;
        let target = live(name, &seen).map_err(untyped)?;
        if seen.observed.status.state == State::Waiting {
            return Err(untyped(objected(name, NotNow::Dialog.into())));
        }
        let me = Me::of(&self.store.read()?, caller)?;
        if self.store.read()?.paused()?.is_some() && !me.name.is_human() {
            return Err(refusal!(Paused, "hailer is paused, so nobody is woken")
                .hint("the human can run `hailer resume`"));
        }
        let is_peer = me.agent.is_some() && !me.name.is_human() || caller.session.is_some();
        let quiet = seen.observed.open_routes().filter(|&it| it != Route::Typed && !nudge.typed);
        let routes: Vec<Route> = quiet.chain([Route::Typed]).collect();
        let mut outcome = Err(unlocated("it has no wake route"));
        for route in routes {
            let serial =
                self.write(|work| match allowance(work, &agent, seen.observed.prompted_at)? {
                    Allowance::Spent(hold) | Allowance::Held(hold) if !me.name.is_human() => {
                        Err(refusal!(Held, "{name}: {}", WakePlan::Held(hold).cause())
                            .hint(format!("the human can run `hailer lift {name}`")))
                    }
                    _ => Ok(work.add_wake(agent.id, None, work.now)?),
                })?;
            let line = typing::nudge(&me.name, is_peer, nudge.text.as_ref(), route, serial);
            outcome = match route {
                Route::Typed => type_nudge(self, &agent, target, &line, nudge.force).map(Some),
                _ => self.world.ring(target, route, &line).map(|()| None).map_err(unlocated),
            }
            .map(|pane| Reached { name: name.clone(), route, pane });
            self.write(|work| match outcome {
                Ok(_) => Ok(work.set_wake_route(serial, route, work.now)?),
                Err(_) => Ok(work.cancel_wake(serial)?),
            })?;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }
}

pub(crate) fn pane_of(hailer: &Hailer, session: &Session) -> Result<Pane> {
    outside_sandbox(hailer)?;
    Ok(OwnedPane::prove(session)?.pane().clone())
}

fn write_each(hailer: &mut Hailer, name: &AgentName, inputs: &[Input]) -> Result<Reached> {
    /// Escape and a key right after it would be read as one chord.
    const BETWEEN_KEYS: Duration = Duration::from_millis(100);
    let (agent, seen) = find(hailer, name).map_err(untyped)?;
    let owned = live(name, &seen).and_then(|to| prove(name, to.session)).map_err(untyped)?;
    let _turn = lock_keyboard(&hailer.home, agent.id, TURN_WAIT)?.ok_or_else(|| occupied(name))?;
    for (done, &input) in inputs.iter().enumerate() {
        if done > 0 {
            std::thread::sleep(BETWEEN_KEYS);
        }
        owned.write(input).map_err(|refusal| match done {
            0 => untyped(about(name, refusal)),
            _ => about(name, refusal).so(&format!("{done} of {} keys were sent", inputs.len())),
        })?;
    }
    Ok(Reached { name: name.clone(), route: Route::Typed, pane: Some(owned.pane().clone()) })
}

fn type_nudge(hailer: &Hailer, agent: &Agent, to: Target, line: &str, force: bool) -> Result<Pane> {
    let (name, start) = (&agent.name, Instant::now());
    let (typist, _turn) = loop {
        let turn =
            lock_keyboard(&hailer.home, agent.id, TURN_WAIT)?.ok_or_else(|| occupied(name))?;
        let pane = prove(name, to.session).map_err(untyped)?;
        let typist = Typist { pane, config: &hailer.config, force };
        match typist.watch() {
            Ok(()) => break (typist, turn),
            Err(Objection::Guard(NotNow::AtKeyboard | NotNow::Moving))
                if start.elapsed() < hailer.config.typing_nudge_wait => {}
            Err(objection) => return Err(untyped(objected(name, objection))),
        }
        drop(turn);
        std::thread::sleep(Duration::from_millis(500));
    };
    typist.submit(line, &mut || true).map_err(|unsent| {
        let left = if typist.take_back(line) { "" } else { ", and it may be in the input box" };
        refusal!(NotSubmitted, "{name}: {unsent}; the line was not submitted{left}")
            .hint(format!("`hailer screen {name}` shows what is there"))
    })?;
    Ok(typist.pane.pane().clone())
}

fn find(hailer: &mut Hailer, name: &AgentName) -> Result<(Agent, Seen)> {
    let agent = session_holder(named(&hailer.store.read()?, name)?)?;
    outside_sandbox(hailer)?;
    let seen = observe(hailer, &agent)?;
    Ok((agent, seen))
}

fn outside_sandbox(hailer: &Hailer) -> Result<()> {
    if !hailer.world.in_sandbox() {
        return Ok(());
    }
    Err(refusal!(Sandboxed, "terminals cannot be reached from inside a sandbox")
        .hint("`hailer send --to NAME TEXT` works from here, and wakes the agent"))
}

pub(crate) fn session_holder(agent: Agent) -> Result<Agent> {
    if !agent.name.local().is_human() {
        return Ok(agent);
    }
    Err(refusal!(ReservedName, "the human is not an agent")
        .hint("`hailer send --to human TEXT` writes to them"))
}

fn live<'a>(name: &AgentName, seen: &'a Seen) -> Result<Target<'a>> {
    let status = &seen.observed.status;
    seen.target().filter(|_| !status.state.is_gone()).ok_or_else(|| {
        refusal!(Gone, "{name} is {status}")
            .hint(format!("`hailer send --to {name} TEXT` keeps mail for its return"))
    })
}

fn prove<'a>(name: &AgentName, session: &'a Session) -> Result<OwnedPane<'a>> {
    OwnedPane::prove(session).map_err(|refusal| about(name, refusal))
}

fn about(name: &AgentName, refusal: Refusal) -> Refusal {
    let hint = refusal.hint.map(|hint| hint.replace("NAME", &name.to_string()));
    Refusal { message: format!("{name}: {}", refusal.message), hint, ..refusal }
}

fn untyped(refusal: Refusal) -> Refusal {
    refusal.so("nothing was typed")
}

fn occupied(name: &AgentName) -> Refusal {
    untyped(refusal!(NotNow, "{name}: another line is being typed there"))
        .hint("try again in a moment")
}

fn objected(name: &AgentName, objection: Objection) -> Refusal {
    let refusal = match objection {
        Objection::Proof(refusal) => refusal,
        Objection::Guard(why @ (NotNow::Dialog | NotNow::Draft)) => {
            Refusal::new(ErrorCode::NotNow, why.to_string())
                .hint("`hailer screen NAME` shows it; `hailer send --to NAME TEXT` waits it out")
        }
        Objection::Guard(why) => {
            Refusal::new(ErrorCode::NotNow, why.to_string()).hint("try again, or pass --force")
        }
    };
    about(name, refusal)
}
