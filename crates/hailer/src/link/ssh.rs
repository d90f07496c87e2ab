//! Pairing over SSH. The other machine runs the broker on its loopback, and this one keeps a tunnel to that.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hailer_core::link::{Broker, Level, Tunnel};
use hailer_core::text::{excerpt, quoted};
use hailer_core::{MachineName, refusal};
use hailer_host::identity::Caller;
use hailer_link::code::Code;
use hailer_link::dial;
use hailer_ops::link::pairing::refuse_agent;
use hailer_ops::{Hailer, Result};

use super::pair::{self, Joined, Offer};
use super::programs::{Tethered, last_words, stdin_stirs_within};
use super::ssh_agent;

const ANY_LOOPBACK: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
/// A command over SSH gets no login shell's `PATH`.
pub const USUAL_PROGRAM: &str =
    r#"env PATH="$HOME/.local/bin:$HOME/.cargo/bin:/opt/homebrew/bin:/usr/local/bin:$PATH" hailer"#;
/// The tunnel runs with nobody to ask, owns its connection, and notices when that is dead.
const TUNNEL_OPTIONS: [&str; 6] = [
    "BatchMode=yes",
    "ControlPath=none",
    "ExitOnForwardFailure=yes",
    "ConnectTimeout=15",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
];

pub struct Target {
    pub host: String,
    /// The shell words that run hailer there.
    pub program: String,
    pub options: Vec<String>,
    /// What to call it, if it has no name yet.
    pub name: Option<MachineName>,
}

impl Target {
    /// `ssh`, the options and the host.
    fn command(&self, more: &[String], there: &str) -> Vec<String> {
        let last = ["--".to_owned(), self.host.clone(), format!("{} {there}", self.program)];
        let first = ["ssh".to_owned(), "-T".to_owned()].into_iter().chain(more.iter().cloned());
        first.chain(self.options.iter().cloned()).chain(last).collect()
    }

    fn offer(&self, allows: Level) -> Result<Offer> {
        let host = self.host.rsplit('@').next().unwrap_or_default();
        let by_host = host.split('.').next().filter(|_| host.parse::<IpAddr>().is_err());
        let name = self.name.clone().or_else(|| by_host?.parse().ok());
        let name = name.map(|name| format!(" --name {name}")).unwrap_or_default();
        let words = self.command(&[], &format!("link offer --json --allow {allows}{name}"));
        let output = Command::new(&words[0]).args(&words[1..]).stdin(Stdio::null()).output();
        let output = output.map_err(|error| {
            refusal!(NoSsh, "cannot run ssh: {error}").hint("install an OpenSSH client")
        })?;
        // A shell there may print lines of its own.
        let stdout = String::from_utf8_lossy(&output.stdout);
        stdout.lines().rev().find_map(|line| serde_json::from_str(line).ok()).ok_or_else(|| {
            let said = excerpt(&String::from_utf8_lossy(&output.stderr), 400);
            refusal!(SshFailed, "{} was not paired: {said}", self.host).hint(
                match output.status.code() {
                    Some(255) => "check that `ssh HOST true` works; options for ssh go after --",
                    Some(127) => "install hailer there, or give its path with --hailer",
                    Some(2) => "update hailer there",
                    _ => "mend that there, and run this again",
                },
            )
        })
    }
}

/// `levels` are what the host may do here, and this machine there.
pub fn pair(
    hailer: &mut Hailer,
    caller: &Caller,
    target: &Target,
    name: MachineName,
    (may_here, may_there): (Level, Level),
) -> Result<Joined> {
    refuse_agent(caller)?;
    if target.host.is_empty() || target.host.starts_with('-') {
        return Err(refusal!(BadHost, "{} is no host", quoted(&target.host))
            .hint("name it as you would to ssh, as in me@build-box"));
    }
    let offer = target.offer(may_there)?;
    let (code, near) = (offer.code.parse::<Code>()?, pair::free(ANY_LOOPBACK)?);
    let far =
        offer.broker.first().and_then(|url| url.strip_prefix("tls://")?.parse::<SocketAddr>().ok());
    let far = far.ok_or_else(|| {
        refusal!(SshFailed, "the host names no broker").hint("update hailer there")
    })?;
    let mut more: Vec<_> = TUNNEL_OPTIONS.iter().map(|option| format!("-o{option}")).collect();
    more.push(format!("-L{near}:{far}"));
    let tunnel = Tunnel {
        command: target.command(&more, "link hold"),
        agent: ssh_agent::own(),
        // The link config is JSON, which holds only text.
        folder: Some(caller.cwd.clone()).filter(|it| it.to_str().is_some()),
    };
    let broker = Broker {
        urls: vec![format!("tls://{near}")],
        token: code.token.clone(),
        pin: code.pin.clone(),
        tunnel: Some(tunnel),
        ..Broker::default()
    };

    // The daemon's own command is tried here, so that one which needs a password fails now.
    let (home, start) = (hailer.home().clone(), Instant::now());
    super::sealer(&home)?;
    let failed = |why: String| {
        refusal!(SshFailed, "no tunnel can be kept to {}: {why}", target.host)
            .hint("it must work with no prompt, by a key or an agent, and the host must allow port forwarding")
    };
    let mut trial = Tethered::start(&home, &broker).map_err(|error| failed(error.to_string()))?;
    while dial::await_login(&broker, &code.login(), Duration::from_millis(200)).is_err() {
        if trial.has_ended() || start.elapsed() > hailer.config().link_call * 2 {
            return Err(failed(last_words(&home, &broker)));
        }
    }
    pair::join(hailer, caller, (&code, broker), name, may_here, || drop(trial))
}

/// The far end of [`pair`]: an invitation to a broker of this machine's own.
pub fn offer(
    hailer: &mut Hailer,
    caller: &Caller,
    name: Option<MachineName>,
    allows: Level,
) -> Result<Offer> {
    let link_config = hailer.home().link_config()?;
    let name = pair::own_name(hailer, link_config.name.clone().or(name))?;
    // Machines that are linked already look for the broker at its earlier port.
    let earlier = link_config.last_served().filter(|_| link_config.paired().next().is_some());
    let listen = SocketAddr::new(ANY_LOOPBACK.ip(), earlier.map_or(0, |it| it.port()));
    let broker = match link_config.brokers.into_iter().find(|it| it.served.is_some()) {
        Some(served) => served,
        None => pair::serve(hailer, caller, &name, listen, &[], false)?,
    };
    pair::invite(hailer, caller, allows, None, Some(&broker.id()))
}

/// The far end of the tunnel. For as long as that lasts it keeps the daemon running, and so the broker.
pub fn hold(hailer: &mut Hailer) {
    loop {
        hailer.keep_daemon_if_needed();
        if stdin_stirs_within(hailer.config().link_beat) {
            return;
        }
    }
}
