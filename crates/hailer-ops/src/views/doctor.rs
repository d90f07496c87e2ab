//! Checking each link between a sender and a model, with the fix for each fault.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use hailer_core::Refusal;
use hailer_core::agent::status::State;
use hailer_core::text::count;
use hailer_core::wake::{Observed, Route};
use hailer_host::adapter::Adapter;
use hailer_host::home::Home;
use hailer_host::plugin;
use hailer_host::setup::{Diagnosis, Level, Problem};
use hailer_host::world::World;
use serde::Serialize;

use super::agents::AgentView;
use super::links::LinkView;
use crate::base::fault::{Fault, keep_good_config, of_disk};
use crate::human::notifiers::check_human;
use crate::needs::health;
use crate::upkeep::backup::check_restored;
use crate::upkeep::repair::check_store;
use crate::upkeep::setup;
use crate::{Hailer, Result};

#[derive(Debug, Serialize)]
pub struct Check {
    /// What was checked: `config`, `store`, `daemon`, a client, `human`, `agents` or `log`.
    pub area: String,
    #[serde(flatten)]
    pub finding: Diagnosis,
}

#[derive(Debug, Serialize)]
pub struct Checkup {
    pub healthy: bool,
    pub checks: Vec<Check>,
}

impl Checkup {
    pub fn of(checks: Vec<Check>) -> Self {
        Self { healthy: checks.iter().all(|check| check.finding.level != Level::Fault), checks }
    }
}

fn check_links_are_up(hailer: &mut Hailer) -> Result<Vec<Diagnosis>> {
    let check = |link: &LinkView| match &link.down {
        None => Diagnosis::ok(format!(
            "{} is up, with {}",
            link.machine,
            count(link.agents.len(), "agent")
        )),
        Some(why) => Diagnosis::warn(
            format!("the link to {} is down: {why}", link.machine),
            "check the network, and run `hailer doctor` there; mail is kept meanwhile",
        ),
    };
    Ok(hailer.links()?.links.iter().map(check).collect())
}

fn found(level: Level, refusal: Refusal) -> Diagnosis {
    Diagnosis { level, fix: refusal.hint, ..Diagnosis::ok(refusal.message) }
}

fn of_fault(fault: Fault) -> Diagnosis {
    Diagnosis::fault(fault.cause, fault.fix)
}

/// Never fails: whatever cannot be checked is a finding.
pub fn diagnose(home: &Home, cwd: &Path, world: Rc<dyn World>) -> Checkup {
    let mut checks = Vec::new();
    let mut add = |area: &str, findings: Vec<Diagnosis>| {
        checks.extend(findings.into_iter().map(|finding| Check { area: area.into(), finding }))
    };
    let loaded = home.load_config();
    keep_good_config(home);
    let unknown = |fault: &Fault| loaded.unknown.iter().any(|key| key.message == fault.cause);
    let level = |fault: &Fault| if unknown(fault) { Level::Warn } else { Level::Fault };
    let faults = health::of_config(home, &loaded).into_iter();
    let mut config: Vec<_> =
        faults.map(|it| Diagnosis { level: level(&it), ..of_fault(it) }).collect();
    if config.is_empty() {
        config.push(Diagnosis::ok(format!(
            "{} set in {}",
            count(loaded.lines.len(), "key"),
            home.config_file().display()
        )));
    }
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
            vec![Diagnosis::warn("no client was found", "install one, then run `hailer setup`")],
        );
    }
    for (adapter, folder) in clients {
        add(adapter.client().as_str(), check_client(adapter, &folder, &project));
        add(
            adapter.client().as_str(),
            Vec::from_iter(adapter.check_sandbox(&folder, &home.mail_dir())),
        );
    }

    let since = world.now() - Duration::from_secs(86_400);
    let disk = of_disk(home, &*world).map(of_fault);
    let opened = Hailer::open(home.clone(), loaded.config, world)
        .and_then(|mut hailer| check_store(&mut hailer).map(|()| hailer));
    match opened {
        Ok(mut hailer) => {
            add(
                "store",
                vec![disk.unwrap_or_else(|| {
                    Diagnosis::ok(format!("sound and writable: {}", home.store_file().display()))
                })],
            );
            let or_fault = |checked: Result<Vec<Diagnosis>>| {
                checked.unwrap_or_else(|error| vec![found(Level::Fault, error)])
            };
            add("daemon", or_fault(check_daemon(&mut hailer)));
            add("human", or_fault(check_human(&mut hailer)));
            add("human", or_fault(check_restored(&mut hailer)));
            add("links", or_fault(check_links_are_up(&mut hailer)));
            add(
                "agents",
                or_fault(hailer.who().map(|agents| agents.iter().map(check_agent).collect())),
            );
        }
        Err(error) => add("store", disk.into_iter().chain([store_fault(home, error)]).collect()),
    }
    let logged = home.logged_since(since);
    if let Some(latest) = logged.last() {
        let what = format!(
            "{} survived in the last day; the latest: {latest}",
            count(logged.len(), "fault")
        );
        add("log", vec![Diagnosis::warn(what, format!("read {}", home.log_file().display()))]);
    }
    Checkup::of(checks)
}

fn check_client(adapter: &dyn Adapter, folder: &Path, project: &Path) -> Vec<Diagnosis> {
    let mut findings = adapter.check_setup(folder, Some(project));
    let (programs, has_plugin) = (plugin::programs_of_setup(folder), plugin::is_enabled(folder));
    let lack = findings.iter_mut().find(|it| it.problem == Some(Problem::NoHooks));
    if let Some(lack) = lack.filter(|_| has_plugin && programs.is_empty()) {
        *lack = Diagnosis::warn(
            "only the plugin is installed, so mail arrives, but sending needs approval and `spawn` refuses",
            "run `hailer setup`",
        );
    }
    // As after a change of Node.js version, which gives npm's packages a new folder.
    let real = |program: &Path| program.canonicalize().ok();
    let own = hailer_host::os::program::own().ok().and_then(|own| real(&own));
    let other = programs.iter().find(|it| real(it).is_some_and(|it| Some(it) != own));
    findings.extend(other.map(|program| {
        let what = format!("its hooks run another install of hailer, {}", program.display());
        Diagnosis::warn(what, "run `hailer setup`")
    }));
    findings
}

fn store_fault(home: &Home, error: Refusal) -> Diagnosis {
    let what = format!("{error}: {}", home.store_file().display());
    Diagnosis { what, ..found(Level::Fault, error) }
}

fn check_agent(agent: &AgentView) -> Diagnosis {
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
            Diagnosis::warn(format!("{name}'s wakes are held"), format!("hailer lift {name}"))
        }
        Some(Route::Run) => Diagnosis::ok(format!("{name} is {status}; mail starts a run")),
        _ if status.state.is_gone() && agent.unread_directed > 0 => Diagnosis::warn(
            format!("{name} is {status}, with {}", count(agent.unread_directed, "unread message")),
            match &agent.resume_with {
                Some(line) => format!("run `{line}` in its folder, or `hailer unregister {name}`"),
                None => format!("run `hailer read --as {name}`, or `hailer unregister {name}`"),
            },
        ),
        _ if status.state.is_gone() => {
            Diagnosis::ok(format!("{name} is {status}; mail is kept for it"))
        }
        Some(_) if status.state == State::Waiting => {
            Diagnosis::warn(format!("{name} is {status}"), "answer it in its terminal")
        }
        Some(Route::Typed) => Diagnosis::warn(
            format!("{name} can be woken only by typing: {}", observed.why_closed()),
            format!("{mend}; then it is woken at once, even beside a draft"),
        ),
        Some(route) => Diagnosis::ok(format!("{name} is {status}; wake route: {route}")),
        None => Diagnosis::fault(
            format!("{name} cannot be woken: {}", observed.why_closed()),
            format!("{mend}; then `hailer ping {name}` proves the path"),
        ),
    }
}

fn check_daemon(hailer: &mut Hailer) -> Result<Vec<Diagnosis>> {
    if let Some(by) = hailer.switch()?.by {
        let what = format!("{by} has paused hailer, so nobody is woken");
        return Ok(vec![Diagnosis::warn(what, "hailer resume")]);
    }
    let was_running = hailer_host::daemon::is_running(&hailer.home);
    let is_needed = hailer.daemon_is_needed()?;
    if is_needed && let Err(why) = hailer.keep_daemon() {
        return Ok(vec![of_fault(health::not_started(&why.message))]);
    }
    let (faults, status) = (hailer.running_daemons_faults(), hailer.daemon_status()?);
    let pid = status.pid.map(|pid| format!(" as pid {pid}")).unwrap_or_default();
    Ok(vec![match status.running {
        _ if !faults.is_empty() => return Ok(faults.into_iter().map(of_fault).collect()),
        true if was_running => {
            Diagnosis::ok(format!("running{pid}, with {}", count(status.timers, "timer")))
        }
        true => Diagnosis::ok("was not running, and has been started"),
        false if status.needed => of_fault(health::not_started("the daemon left as it started")),
        false => Diagnosis::ok("not running, and not needed now; it starts by itself"),
    }])
}
