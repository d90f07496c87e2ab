//! Whom this machine is paired with, and through which brokers. It holds secrets, so nothing here has `Debug`.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Level;
use crate::{ErrorCode, MachineName, Refusal, token};

/// How long a connection must outlast the word of a removal, for the broker to count as having that.
pub const FAREWELL: Duration = Duration::from_secs(60);
/// How long an invitation is remembered once it has expired, so as to say so.
const MEMORY: Duration = Duration::from_secs(3600);

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkConfig {
    /// This machine's own name.
    pub name: Option<MachineName>,
    /// Invitations are for the first that is [on hand](Self::on_hand).
    pub brokers: Vec<Broker>,
    pub pairings: Vec<Pairing>,
    pub invitations: Vec<Invitation>,
    /// The ids of removed pairings whose machines are yet to be told, and until when that is tried.
    #[serde(default)]
    pub untold: BTreeMap<String, Timestamp>,
    /// Where this machine's broker listened when it was last stopped.
    pub stopped: Option<SocketAddr>,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Broker {
    /// Where this machine reaches it.
    pub urls: Vec<String>,
    /// What all of its machines log in with, until each has a login of its own.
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
    pub listen: SocketAddr,
    /// Where other machines reach it.
    pub urls: Vec<String>,
}

/// The `ssh` that this machine's daemon keeps running to reach a broker.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tunnel {
    pub command: Vec<String>,
    /// `SSH_AUTH_SOCK`, which the daemon does not inherit.
    pub agent: Option<String>,
    /// Where it runs, as its options may hold relative paths.
    pub folder: Option<PathBuf>,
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

    /// True if another machine's hailer runs it, so that it is known only by a pairing.
    pub fn is_borrowed(&self) -> bool {
        self.pin.is_some() && self.served.is_none()
    }
}

impl LinkConfig {
    pub fn paired(&self) -> impl Iterator<Item = &Pairing> {
        self.pairings.iter().filter(|it| it.removed_at.is_none())
    }

    pub fn pairing(&self, machine: &MachineName) -> Result<&Pairing, Refusal> {
        self.paired().find(|it| it.machine == *machine).ok_or_else(|| {
            refusal!(UnknownMachine, "no linked machine is named '{machine}'").suggest(
                machine.as_str(),
                self.paired().map(|it| it.machine.as_str()),
                "`hailer link list` shows the links",
            )
        })
    }

    /// The brokers at which a new machine can be met.
    pub fn on_hand(&self) -> impl Iterator<Item = &Broker> {
        let is_met_at = |broker: &Broker| self.paired().any(|it| it.broker == broker.id());
        self.brokers.iter().filter(move |it| !it.is_borrowed() || is_met_at(it))
    }

    /// Where this machine's broker listens, unless it runs none.
    pub fn serves(&self) -> Option<SocketAddr> {
        self.brokers.iter().find_map(|it| Some(it.served.as_ref()?.listen))
    }

    /// The same, or where it last did. That is where linked machines look for it.
    pub fn last_served(&self) -> Option<SocketAddr> {
        self.serves().or(self.stopped)
    }

    /// The brokers to stay connected to.
    pub fn in_use(&self, now: Timestamp) -> impl Iterator<Item = &Broker> {
        self.brokers.iter().filter(move |broker| {
            let id = broker.id();
            let lasts = |it: &Pairing| {
                it.removed_at.is_none() || self.untold.get(&it.id).is_some_and(|&until| now < until)
            };
            broker.served.is_some()
                || self.pairings.iter().any(|it| it.broker == id && lasts(it))
                || self.invitations.iter().any(|it| it.broker == id && now < it.expires_at + MEMORY)
        })
    }

    /// Ends the pairing. Its broker stays in use until the machine has been told, for at most `keep`.
    pub fn remove(
        &mut self,
        machine: &MachineName,
        keep: Duration,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let id = self.pairing(machine)?.id.clone();
        self.pairings.iter_mut().filter(|it| it.id == id).for_each(|it| it.removed_at = Some(now));
        self.untold.insert(id, now + keep);
        Ok(())
    }

    /// Forgets old invitations, machines that were removed more than `keep` ago, and brokers known only by those.
    pub fn tidy(&mut self, keep: Duration, now: Timestamp) {
        self.invitations.retain(|it| now < it.expires_at + MEMORY);
        self.pairings.retain(|it| it.removed_at.is_none_or(|at| now < at + keep));
        self.untold.retain(|id, _| self.pairings.iter().any(|it| it.id == *id));
        self.brokers.retain(|broker| {
            !broker.is_borrowed()
                || self.pairings.iter().any(|it| it.broker == broker.id())
                || self.invitations.iter().any(|it| it.broker == broker.id())
        });
    }

    /// Gives this machine its name. Once another machine knows that, it stays.
    pub fn christen(&mut self, name: &MachineName) -> Result<(), Refusal> {
        match &self.name {
            Some(own) if own != name && self.paired().next().is_some() => {
                Err(refusal!(MachineNamed, "this machine is linked as '{own}' already")
                    .hint("leave out --name; to rename it, remove its links first"))
            }
            _ => {
                self.name = Some(name.clone());
                Ok(())
            }
        }
    }

    /// Refuses a machine whose name means another one here.
    pub fn vet(&self, machine: &MachineName, key: &str) -> Result<(), Refusal> {
        let taken = |why: String, hint: &str| Err(refusal!(MachineTaken, "{why}").hint(hint));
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
            return refuse(ErrorCode::CodeUnknown, "has expired, or was never given out");
        };
        let Invitation { allows, broker, expires_at, used, .. } = self.invitations[place].clone();
        if used {
            return refuse(ErrorCode::CodeUsed, "has been used already");
        } else if now >= expires_at {
            return refuse(ErrorCode::CodeExpired, "has expired");
        }
        let (id, machine, key) = (id.to_owned(), machine.clone(), key.to_owned());
        self.pair(Pairing { id, machine, key, allows, broker, removed_at: None })?;
        self.invitations[place].used = true;
        Ok(allows)
    }
}
