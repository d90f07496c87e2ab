//! The steps that tests of the link share: a broker, and machines that are paired through it.

use hailer_host::home::Home;
use hailer_link::dial::{self, NoConnection};
use hailer_link::keys::Keys;
use hailer_testkit::{PATIENCE, Run, Sealed, Signal, nats_server, until};
use serde_json::Value;

/// Patience that a loaded machine does not exhaust.
const PATIENT: &str = "link.call = '40s'\nlink.glance = '40s'\n";

pub fn machine(config: &str) -> Sealed {
    let world = crate::world();
    world.config(&format!("{PATIENT}{config}"));
    world
}

/// A machine named `hub` that runs a broker on that address.
pub fn hub(address: &str, config: &str) -> Option<Sealed> {
    let hub = machine(config);
    nats_server(&hub)?;
    hub.hailer(["link", "serve", "--name", "hub", "--listen", &format!("{address}:0")]).ok();
    Some(hub)
}

pub fn code(inviter: Run, level: &str) -> String {
    inviter.args(["link", "invite", "--allow", level]).ok().stdout.trim().to_owned()
}

/// Each gets that level on the other. The runs are of `hailer` with no arguments.
#[track_caller]
pub fn pair(inviter: Run, joiner: Run, name: &str, level: &str) {
    let join =
        joiner.args(["link", "join", &code(inviter, level), "--name", name, "--allow", level]);
    assert_eq!(join.json()["down"], Value::Null);
}

pub fn bare(world: &Sealed) -> Run {
    world.program("hailer")
}

/// `hub` and `box`, paired.
pub fn two(level: &str, config: &str) -> Option<(Sealed, Sealed)> {
    let (hub, other) = (hub("127.0.0.1", config)?, machine(config));
    pair(bare(&hub), bare(&other), "box", level);
    until_link(bare(&hub), "box", "up", true);
    Some((hub, other))
}

pub fn link(hailer: Run, machine: &str) -> Value {
    let links = hailer.args(["link", "list"]).json()["links"].take();
    links
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["machine"] == machine)
        .cloned()
        .unwrap_or_default()
}

#[track_caller]
pub fn until_link(hailer: Run, machine: &str, field: &str, value: impl Into<Value>) {
    let value = value.into();
    until(&format!("{field} to be {value} for {machine}"), || {
        link(hailer.clone(), machine)[field] == value
    });
}

#[track_caller]
pub fn until_logged(world: &Sealed, text: &str) {
    until(&format!("the log to say {text:?}"), || world.logs().contains(text));
}

/// Connects to the machine's first broker as its daemon does.
pub async fn log_in(world: &Sealed) -> Result<async_nats::Client, NoConnection> {
    let home = Home::at(&world.hailer_home());
    let keys: Keys = home.read_link_file("keys").unwrap().unwrap().parse().unwrap();
    Ok(dial::connect(&home.link_config().unwrap().brokers[0], &keys.login(), PATIENCE).await?.0)
}

/// Splits the line at spaces.
pub fn say(world: &Sealed, line: &str) -> Run {
    world.hailer(line.split(' '))
}

pub fn signal(pid: u64, signal: Signal) {
    let pid = rustix::process::Pid::from_raw(pid as i32).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}

/// Starts the daemon if it is missing.
pub fn daemon(hailer: Run) -> u64 {
    hailer_testkit::eventually("the daemon", || {
        hailer.clone().args(["link", "list"]).ok();
        hailer.clone().args(["daemon", "status"]).json()["pid"].as_u64()
    })
}

/// The one child of a process, by whichever of its threads.
pub fn child(pid: u64) -> u64 {
    hailer_testkit::eventually("a child", || {
        let threads = std::fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
        let mut lists =
            threads.filter_map(|it| std::fs::read_to_string(it.path().join("children")).ok());
        lists.find_map(|list| list.trim().parse().ok())
    })
}
