//! Checking each link between a sender and a model, with the fix for each fault.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use hailer_core::Refusal;
use hailer_core::session::Client;
use hailer_core::status::State;
use hailer_core::text::{count, excerpt};
use hailer_core::wake::{Observed, Route};
use hailer_host::codex;
use hailer_host::home::Home;
use hailer_host::setup::{Finding, Level};
use hailer_host::world::World;
use serde::Serialize;

use crate::agents::AgentView;
use crate::{Hailer, Result, setup};

#[derive(Debug, Serialize)]
pub struct Check {
    /// What was checked: `config`, `store`, `daemon`, a client, `human`, `agents` or `log`.
    pub area: &'static str,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub healthy: bool,
    pub checks: Vec<Check>,
}

fn found(level: Level, refusal: Refusal) -> Finding {
    Finding { level, fix: refusal.hint, ..Finding::ok(refusal.message) }
}

/// Never fails: whatever cannot be checked is a finding.
pub fn diagnose(home: &Home, cwd: &Path, world: Rc<dyn World>) -> Diagnosis {
    let mut checks = Vec::new();
    let mut add = |area, findings: Vec<Finding>| {
        checks.extend(findings.into_iter().map(|finding| Check { area, finding }))
    };
    let loaded = home.load_config();
    let faults = loaded.faults.into_iter().map(|fault| found(Level::Fault, fault));
    let mut config: Vec<_> =
        faults.chain(loaded.unknown.into_iter().map(|key| found(Level::Warn, key))).collect();
    if config.is_empty() {
        config.push(Finding::ok(format!(
            "{} set in {}",
            count(loaded.lines.len(), "key"),
            home.config_file().display()
        )));
    }
    config.extend(home.load_patterns().faults.into_iter().map(|fault| found(Level::Fault, fault)));
    add("config", config);
    add(
        "path",
        setup::path_warning().map(|warning| found(Level::Fault, warning)).into_iter().collect(),
    );

    let project = hailer_host::project::checkout(cwd);
    let clients: Vec<_> = setup::installed().collect();
    if clients.is_empty() {
        add(
            "clients",
            vec![Finding::warn("no client was found", "install one, then run `hailer setup`")],
        );
    }
    for (adapter, folder) in clients {
        add(adapter.client().as_str(), adapter.check_setup(&folder, Some(&project)));
        if adapter.client() == Client::Codex {
            add("codex", Vec::from_iter(codex::setup::check_grant(&folder, &home.mail_dir())));
        }
    }

    let since = world.now() - Duration::from_secs(86_400);
    let opened = Hailer::open(home.clone(), loaded.config, world)
        .and_then(|mut hailer| hailer.check_store().map(|()| hailer));
    match opened {
        Ok(mut hailer) => {
            add(
                "store",
                vec![Finding::ok(format!("sound and writable: {}", home.store_file().display()))],
            );
            let or_fault = |checked: Result<Vec<Finding>>| {
                checked.unwrap_or_else(|error| vec![found(Level::Fault, error)])
            };
            add("daemon", or_fault(hailer.check_daemon().map(|finding| vec![finding])));
            add("human", or_fault(hailer.check_human()));
            add("links", or_fault(hailer.check_links_are_up()));
            add(
                "agents",
                or_fault(hailer.who().map(|agents| agents.iter().map(check_agent).collect())),
            );
        }
        Err(error) => add("store", vec![store_fault(home, error)]),
    }
    let logged = home.logged_since(since);
    if let Some(latest) = logged.last() {
        let what = format!(
            "{} survived in the last day; the latest: {latest}",
            count(logged.len(), "fault")
        );
        add("log", vec![Finding::warn(what, format!("read {}", home.log_file().display()))]);
    }
    Diagnosis { healthy: checks.iter().all(|check| check.finding.level != Level::Fault), checks }
}

fn store_fault(home: &Home, error: Refusal) -> Finding {
    let what = format!("{error}: {}", home.store_file().display());
    Finding { what, ..found(Level::Fault, error) }
}

fn check_agent(agent: &AgentView) -> Finding {
    let (name, status) = (&agent.name, &agent.status);
    let observed = Observed { routes: agent.routes.clone(), ..Observed::bare(status.clone()) };
    let route = observed.open_routes().next();
    // Where the cause names a command, that is the fix.
    let why = observed.why_closed();
    let mend = why
        .split('`')
        .nth(1)
        .map_or("mend that and restart its client".to_owned(), |line| format!("run `{line}`"));
    match route {
        _ if agent.hold.is_some() => {
            Finding::warn(format!("{name}'s wakes are held"), format!("hailer lift {name}"))
        }
        Some(Route::Run) => Finding::ok(format!("{name} is {status}; mail starts a run")),
        _ if status.state.is_gone() && agent.unread_directed > 0 => Finding::warn(
            format!("{name} is {status}, with {}", count(agent.unread_directed, "unread message")),
            match &agent.resume_with {
                Some(line) => format!("run `{line}` in its folder, or `hailer unregister {name}`"),
                None => format!("run `hailer read --as {name}`, or `hailer unregister {name}`"),
            },
        ),
        _ if status.state.is_gone() => {
            Finding::ok(format!("{name} is {status}; mail is kept for it"))
        }
        Some(_) if status.state == State::Waiting => {
            Finding::warn(format!("{name} is {status}"), "answer it in its terminal")
        }
        Some(Route::Typed) => Finding::warn(
            format!("{name} can be woken only by typing: {}", observed.why_closed()),
            format!("{mend}; then it is woken at once, even beside a draft"),
        ),
        Some(route) => Finding::ok(format!("{name} is {status}; wake route: {route}")),
        None => Finding::fault(
            format!("{name} cannot be woken: {}", observed.why_closed()),
            format!("{mend}; then `hailer ping {name}` proves the path"),
        ),
    }
}

impl Hailer {
    pub(crate) fn check_store(&mut self) -> Result<()> {
        if let Some(complaint) = self.store.damage()?.first() {
            return Err(Refusal::new(
                "store_damaged",
                format!("the store is damaged ({})", excerpt(complaint, 100)),
            )
            .hint(hailer_store::REPAIR));
        }
        self.write(|work| Ok(work.set_collected(hailer_store::AgentId::HUMAN, work.now)?))
    }

    fn check_daemon(&mut self) -> Result<Finding> {
        if let Some(by) = self.switch()?.by {
            return Ok(Finding::warn(
                format!("{by} has paused hailer, so nobody is woken"),
                "hailer resume",
            ));
        }
        let status = self.daemon_status()?;
        if status.running {
            let pid = status.pid.map(|pid| format!(" as pid {pid}")).unwrap_or_default();
            return Ok(Finding::ok(format!(
                "running{pid}, with {}",
                count(status.timers, "timer")
            )));
        }
        if !status.needed {
            return Ok(Finding::ok("not running, and not needed now; it starts by itself"));
        }
        Ok(match self.keep_daemon() {
            Ok(()) => Finding::ok("was not running, and has been started"),
            Err(why) => Finding::fault(
                format!("{why}, so no deadline is kept"),
                "run `hailer daemon run` and read what it says",
            ),
        })
    }
}
