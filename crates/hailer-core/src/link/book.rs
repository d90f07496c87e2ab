//! Whom this machine is paired with, and through which brokers. It holds secrets, so nothing here has `Debug`.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Level;
use crate::{MachineName, Refusal, token};

/// How long a removed machine's broker is kept up, so that word of the removal gets out.
const FAREWELL: Duration = Duration::from_secs(60);
/// How long an invitation is remembered once it has expired, so as to say so.
const MEMORY: Duration = Duration::from_secs(3600);

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Book {
    /// This machine's own name.
    pub name: Option<MachineName>,
    /// Invitations are for the first.
    pub brokers: Vec<Broker>,
    pub pairings: Vec<Pairing>,
    pub invitations: Vec<Invitation>,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Broker {
    /// Where this machine reaches it.
    pub urls: Vec<String>,
    pub token: Option<String>,
    /// The hash of its certificate, if `link serve` made that.
    pub pin: Option<String>,
    pub creds: Option<PathBuf>,
    pub ca: Option<PathBuf>,
    /// How many servers of a cluster keep each frame.
    pub replicas: usize,
    pub served: Option<Served>,
    pub tunnel: Option<Tunnel>,
}

/// A broker that this machine's daemon runs.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Served {
    pub program: PathBuf,
    pub listen: std::net::SocketAddr,
    /// Where other machines reach it.
    pub urls: Vec<String>,
}

/// The `ssh` that this machine's daemon keeps running to reach a broker.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tunnel {
    pub command: Vec<String>,
    /// `SSH_AUTH_SOCK`, which the daemon does not inherit.
    pub agent: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pairing {
    /// Every frame names it, so that none outlives it.
    pub id: String,
    pub machine: MachineName,
    /// Its public keys.
    pub key: String,
    /// What it may do here.
    pub allows: Level,
    pub broker: String,
    pub removed_at: Option<Timestamp>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invitation {
    /// It becomes the pairing's.
    pub id: String,
    pub secret_hash: Vec<u8>,
    pub allows: Level,
    pub broker: String,
    pub expires_at: Timestamp,
    pub used: bool,
}

impl Broker {
    /// The same on every machine, by whatever address each reaches it.
    pub fn id(&self) -> String {
        self.pin.clone().unwrap_or_else(|| self.urls.join(","))
    }
}

impl Book {
    pub fn paired(&self) -> impl Iterator<Item = &Pairing> {
        self.pairings.iter().filter(|it| it.removed_at.is_none())
    }

    pub fn pairing(&self, machine: &MachineName) -> Result<&Pairing, Refusal> {
        self.paired().find(|it| it.machine == *machine).ok_or_else(|| {
            Refusal::new("unknown_machine", format!("no linked machine is named '{machine}'"))
                .suggest(
                    machine.as_str(),
                    self.paired().map(|it| it.machine.as_str()),
                    "`hailer link list` shows the links",
                )
        })
    }

    /// The brokers to stay connected to.
    pub fn in_use(&self, now: Timestamp) -> impl Iterator<Item = &Broker> {
        self.brokers.iter().filter(move |broker| {
            let id = broker.id();
            let lasts = |it: &Pairing| it.removed_at.is_none_or(|at| now < at + FAREWELL);
            broker.served.is_some()
                || self.pairings.iter().any(|it| it.broker == id && lasts(it))
                || self.invitations.iter().any(|it| it.broker == id && now < it.expires_at + MEMORY)
        })
    }

    /// Forgets old invitations, and machines that were removed more than `keep` ago.
    pub fn tidy(&mut self, keep: Duration, now: Timestamp) {
        self.invitations.retain(|it| now < it.expires_at + MEMORY);
        self.pairings.retain(|it| it.removed_at.is_none_or(|at| now < at + keep));
    }

    /// Gives this machine its name. Once another machine knows that, it stays.
    pub fn christen(&mut self, name: &MachineName) -> Result<(), Refusal> {
        match &self.name {
            Some(own) if own != name && self.paired().next().is_some() => Err(Refusal::new(
                "machine_named",
                format!("this machine is linked as '{own}' already"),
            )
            .hint("leave out --name; to rename it, remove its links first")),
            _ => {
                self.name = Some(name.clone());
                Ok(())
            }
        }
    }

    /// Refuses a machine whose name means another one here.
    pub fn vet(&self, machine: &MachineName, key: &str) -> Result<(), Refusal> {
        let taken = |why: String, hint: &str| Err(Refusal::new("machine_taken", why).hint(hint));
        match self.paired().find(|it| (it.machine == *machine) != (it.key == key)) {
            _ if self.name.as_ref() == Some(machine) => taken(
                format!("both machines are named '{machine}'"),
                "join with another name: --name MACHINE",
            ),
            Some(other) => taken(
                format!("'{machine}' clashes with the link to '{}'", other.machine),
                "join with another --name, or end that link with `hailer link remove`",
            ),
            None => Ok(()),
        }
    }

    /// Adds the pairing, in place of any earlier one with that machine.
    pub fn pair(&mut self, pairing: Pairing) -> Result<(), Refusal> {
        self.vet(&pairing.machine, &pairing.key)?;
        self.pairings.retain(|it| it.key != pairing.key && it.machine != pairing.machine);
        self.pairings.push(pairing);
        Ok(())
    }

    /// Pairs the machine that shows an invitation's secret. Only this machine's clock decides.
    pub fn redeem(
        &mut self,
        id: &str,
        secret: &str,
        machine: &MachineName,
        key: &str,
        now: Timestamp,
    ) -> Result<Level, Refusal> {
        // Its welcome may have been lost.
        if let Some(it) = self.paired().find(|it| it.id == id && it.key == key) {
            return Ok(it.allows);
        }
        let refuse = |code, why: &str| {
            Err(Refusal::new(code, format!("the code {why}"))
                .hint("run `hailer link invite` again for a new one"))
        };
        let hash = token::hash(secret);
        let place = self.invitations.iter().position(|it| it.id == id && it.secret_hash == hash);
        let Some(place) = place else {
            return refuse("code_unknown", "has expired, or was never given out");
        };
        let Invitation { allows, broker, expires_at, used, .. } = self.invitations[place].clone();
        if used {
            return refuse("code_used", "has been used already");
        } else if now >= expires_at {
            return refuse("code_expired", "has expired");
        }
        let (id, machine, key) = (id.to_owned(), machine.clone(), key.to_owned());
        self.pair(Pairing { id, machine, key, allows, broker, removed_at: None })?;
        self.invitations[place].used = true;
        Ok(allows)
    }
}
