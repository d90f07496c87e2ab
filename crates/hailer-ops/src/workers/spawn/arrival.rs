//! Waiting for a client that was launched to get its name, and saying what it shows if it does not.

use std::time::{Duration, Instant};

use hailer_core::agent::session::{ProcessId, SessionKey};
use hailer_core::agent::status::Liveness;
use hailer_core::time::rough;
use hailer_core::wake::typing::Key;
use hailer_core::{AgentName, Client, ErrorCode, Refusal};
use hailer_host::identity::is_client;
use hailer_host::launch::{Background, Launched, Naming, Prompting, Sought, launcher};
use hailer_host::os::process;
use hailer_host::os::process::Process;
use hailer_host::terminal::place::NewPane;
use hailer_host::terminal::{Input, Screen};
use serde::{Deserialize, Serialize};

use super::Progress;
use crate::agents::briefing::brief_by_mail;
use crate::agents::identity::named;
use crate::{Hailer, Result};

const POLL: Duration = Duration::from_millis(50);
const BETWEEN_SCREENS: Duration = Duration::from_millis(500);
const BETWEEN_REPORTS: Duration = Duration::from_secs(10);
/// How often a kickoff is typed at a program that swallows it while it starts.
const TYPINGS: u32 = 3;
const SCREEN_LINES: usize = 25;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Arrival {
    pub name: AgentName,
    pub client: Option<Client>,
    pub sought: Sought,
    /// The shell that the launch line was typed at.
    pub shell: Option<ProcessId>,
    pub kickoff: String,
    pub trust: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    Running,
    Named,
}

impl Arrival {
    pub(super) fn job(&self) -> Option<(&'static dyn Background, &str)> {
        match &self.sought.naming {
            Naming::Job(id) => Some((launcher(self.client?).background()?, id)),
            _ => None,
        }
    }

    fn pane(&self) -> Option<NewPane> {
        let wrapper = self.sought.launched.iter().map(|launched| &launched.wrapper);
        wrapper.chain(&self.shell).find_map(|process| NewPane::of(process).ok())
    }

    pub(super) fn place(&self) -> String {
        match (self.job(), self.pane()) {
            (Some((_, job)), _) => format!("background job {job}"),
            (None, Some(new)) => new.pane.label(),
            (None, None) => "a new pane".to_owned(),
        }
    }

    /// The refusal for a client that `did` something other than start, with what it shows.
    fn stuck(&self, code: ErrorCode, did: &str) -> Refusal {
        let shown = match self.job() {
            Some((kind, job)) => kind.describe(&self.sought, job),
            None => self.pane().and_then(|pane| pane.screen().ok()).map(|it| it.lines.join("\n")),
        };
        let lines: Vec<_> =
            shown.iter().flat_map(|it| it.lines()).filter(|it| !it.is_empty()).collect();
        let last = lines[lines.len().saturating_sub(SCREEN_LINES)..].iter();
        let quoted: String = last.map(|line| format!("\n  | {line}")).collect();
        let shows = if quoted.is_empty() { "" } else { ". It shows:" };
        Refusal::new(code, format!("{} {did}{shows}{quoted}", self.name))
    }

    fn client_runs(&self) -> bool {
        let Some((client, launched)) = self.client.zip(self.sought.launched.as_ref()) else {
            return self.job().is_some();
        };
        process::in_foreground().iter().any(|it| is_client(it, client) && launched.started(it))
    }

    /// Answers the one dialog that hailer knows, if it may.
    fn answer_dialog(&self, pane: &NewPane, screen: &Screen, progress: Progress) -> Result<()> {
        let Some(key) = self.client.and_then(|client| launcher(client).trust_key(screen)) else {
            return Ok(());
        };
        if !self.trust {
            return Err(self.stuck(ErrorCode::UntrustedFolder, "asks whether its folder is trusted").hint(
                "if you trust all that is in it, spawn with --trust, or open the client there once",
            ));
        }
        if key == Key::Enter {
            progress("Trusting the folder");
        }
        pane.write(Input::Key(key, 1))
    }

    /// Enter follows only text that is seen to have landed.
    fn type_kickoff(&self, pane: &NewPane, config: &hailer_core::Config) -> Result<bool> {
        let has_landed = || pane.screen().is_ok_and(|screen| screen.shows(&self.kickoff));
        if !has_landed() {
            pane.write(Input::Text(&self.kickoff))?;
        }
        std::thread::sleep(config.typing_enter_pause);
        let landed = has_landed();
        landed.then(|| pane.write(Input::Key(Key::Enter, 1))).transpose()?;
        Ok(landed)
    }
}

/// Returns the session that has the name, if there is one yet.
pub(super) fn await_arrival(
    hailer: &mut Hailer,
    arrival: &mut Arrival,
    until: Until,
    progress: Progress,
) -> Result<Option<SessionKey>> {
    let (name, start) = (arrival.name.clone(), Instant::now());
    let (mut looked, mut reported) = (start, start);
    let (mut earlier, mut typings) = (None::<Screen>, 0);
    loop {
        if arrival.job().is_none() && arrival.sought.launched.is_none() {
            arrival.sought.launched = Launched::read(&hailer.home, &name);
        }
        if let Some(key) = arrived(hailer, arrival)? {
            return Ok(Some(key));
        }
        if let Some(launched) = &arrival.sought.launched {
            let is_gone = process::liveness(&launched.wrapper) == Liveness::Gone;
            let did = match launched.exit_code(&hailer.home, &name) {
                Some(code) => Some(format!("exited with code {code} as it started")),
                None => is_gone.then(|| "lost its pane as it started".to_owned()),
            };
            if let Some(did) = did {
                let hint = "run its client by hand in that folder to see what it lacks";
                return Err(arrival.stuck(ErrorCode::NotStarted, &did).hint(hint));
            }
        }
        if let Some((kind, job)) = arrival.job()
            && kind.has_failed(&arrival.sought, job)
        {
            return Err(arrival
                .stuck(ErrorCode::NotStarted, "failed as it started")
                .hint(kind.list_hint()));
        }
        if until == Until::Running && arrival.client_runs() {
            return Ok(None);
        }
        if looked.elapsed() >= BETWEEN_SCREENS {
            let pane = arrival.sought.launched.as_ref().and_then(|_| arrival.pane());
            let screen = pane.as_ref().and_then(|pane| pane.screen().ok());
            // Keys go only to a screen that has come to rest.
            let at_rest = screen.as_ref().filter(|_| screen == earlier);
            if let Some((pane, screen)) = pane.as_ref().zip(at_rest) {
                arrival.answer_dialog(pane, screen, progress)?;
                let is_up = screen.lines.iter().any(|line| !line.is_empty())
                    || start.elapsed() > hailer.config.typing_verify;
                if arrival.sought.prompting == Prompting::Typed && is_up && typings < TYPINGS {
                    typings += 1;
                    if arrival.type_kickoff(pane, &hailer.config)? {
                        return Ok(None);
                    }
                }
            }
            (earlier, looked) = (screen, Instant::now());
        }
        if start.elapsed() >= hailer.config.spawn_timeout {
            let did = format!("did not get its name within {}", rough(hailer.config.spawn_timeout));
            let hint = "run its client by hand in that folder and answer what it asks; \
                        `hailer doctor` checks its hooks";
            return Err(arrival.stuck(ErrorCode::TimedOut, &did).hint(hint));
        }
        if reported.elapsed() >= BETWEEN_REPORTS {
            reported = Instant::now();
            progress(&format!("Still waiting for {name}, after {}s", start.elapsed().as_secs()));
        }
        std::thread::sleep(POLL);
    }
}

/// The new session, once it has the name. One that runs no hook is given the name here.
fn arrived(hailer: &mut Hailer, arrival: &Arrival) -> Result<Option<SessionKey>> {
    let Arrival { name, sought, .. } = arrival;
    let agent = named(&hailer.store.read()?, name)?;
    if matches!(sought.naming, Naming::ByHook | Naming::Sessionless) {
        let bound = hailer.store.read()?.binding(agent.id)?.map(|binding| binding.session);
        let is_new = |id: &ProcessId| {
            let process = Process::find(id.pid).filter(|process| process.id() == *id);
            process.zip(sought.launched.as_ref()).is_some_and(|(it, ours)| ours.started(&it))
        };
        return Ok(bound.filter(|it| it.process.as_ref().is_some_and(is_new)).map(|it| it.key));
    }
    let Some(session) = arrival.client.and_then(|client| launcher(client).find(sought)) else {
        return Ok(None);
    };
    hailer.home.vouch_for(&session.client_dir)?;
    let holder = hailer.store.read()?.agent_of(&session.key)?;
    hailer.register(name, Some(&session), &sought.cwd, false)?;
    hailer.write(|work| {
        if holder.is_none_or(|holder| holder.id != agent.id) {
            brief_by_mail(work, &agent)?;
        }
        match sought.prompting {
            Prompting::Mail => {
                work.tell(&agent, arrival.kickoff.trim_start_matches("[hailer] "), false)
            }
            _ => Ok(()),
        }
    })?;
    Ok(Some(session.key))
}
