//! Making, changing and ending pairings. They live outside the store, which only follows them.

use std::time::{Duration, Instant};

use hailer_core::link::{Broker, Contact, Invitation, Level, LinkConfig, Pairing};
use hailer_core::time::rough;
use hailer_core::{AgentName, MachineName, Refusal, refusal, token};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;

use super::receipts::abandon_mail;
use super::rooms::part_from;
use crate::agents::identity::refuse_agents;
use crate::agents::remote::down;
use crate::human::presence::forget_presence;
use crate::remote::directory::refresh;
use crate::team::stalls::abandon_tasks;
use crate::watch::subscribe::remote::end_subscriptions_with;
use crate::{Hailer, Result, Work};

/// What goes into a code.
pub struct Invited {
    pub name: MachineName,
    pub broker: Broker,
    pub invitation: Invitation,
    pub secret: String,
}

/// Refuses an agent, before anything is asked of a broker or another machine.
pub fn refuse_agent(caller: &Caller) -> Result<()> {
    refuse_agents(caller, "link machines")
}

impl Hailer {
    /// Adds the broker, `first` as the one that invitations are for. This machine takes `name`.
    pub fn use_broker(
        &mut self,
        caller: &Caller,
        name: &MachineName,
        broker: Broker,
        first: bool,
    ) -> Result<()> {
        relink(self, caller, |link_config| {
            link_config.christen(name)?;
            link_config.brokers.retain(|known| known.id() != broker.id());
            link_config.brokers.insert(if first { 0 } else { link_config.brokers.len() }, broker);
            Ok(())
        })
    }

    /// Has the daemon stop the broker that it runs. False if it ran none.
    pub fn stop_serving(&mut self, caller: &Caller) -> Result<bool> {
        relink(self, caller, |link_config| {
            link_config.stopped = link_config.last_served();
            let served = link_config.brokers.iter().position(|it| it.served.is_some());
            Ok(served.map(|place| link_config.brokers.remove(place)).is_some())
        })
    }

    /// `through` is the id of a broker other than the first.
    pub fn invite(
        &mut self,
        caller: &Caller,
        allows: Level,
        lasts: Option<Duration>,
        through: Option<&str>,
    ) -> Result<Invited> {
        let random = || format!("{:016x}", self.world.random());
        let (id, secret) = (random(), random() + &random());
        let expires_at = self.now() + lasts.unwrap_or(self.config.link_invite);
        relink(self, caller, |link_config| {
            let broker = link_config.on_hand().find(|it| through.is_none_or(|id| id == it.id()));
            let (name, broker) =
                link_config.name.clone().zip(broker.cloned()).ok_or_else(|| {
                    refusal!(NoBroker, "this machine has no broker to meet at").hint(
                        "`hailer link serve` runs one, `hailer link broker URL` names yours, and \
                     `hailer link ssh HOST` needs neither here",
                    )
                })?;
            let secret_hash = token::hash(&secret);
            let invitation = Invitation {
                id,
                secret_hash,
                allows,
                broker: broker.id(),
                expires_at,
                used: false,
            };
            link_config.invitations.push(invitation.clone());
            Ok(Invited { name, broker, invitation, secret })
        })
    }

    /// Records a pairing that the other machine has accepted, and what that allows.
    pub fn joined(
        &mut self,
        caller: &Caller,
        name: &MachineName,
        broker: Broker,
        pairing: Pairing,
        may_there: Level,
    ) -> Result<()> {
        let machine = pairing.machine.clone();
        relink(self, caller, |link_config| {
            link_config.christen(name)?;
            match link_config.brokers.iter_mut().find(|known| known.id() == broker.id()) {
                Some(known) => *known = broker,
                None => link_config.brokers.push(broker),
            }
            link_config.pair(pairing)
        })?;
        self.write(|work| change_contact(work, &machine, |it| it.allows = may_there))
    }

    /// Waits for a new link to come up, and for its directory. Returns why it is down, if it stays so.
    pub fn await_link(&mut self, machine: &MachineName) -> Result<Option<String>> {
        let (listener, start) = (self.home.listen(Topic::Linked)?, Instant::now());
        loop {
            let now = self.now();
            let down = down(&self.store.read()?, machine, now)?;
            match (down, self.config.link_call.checked_sub(start.elapsed())) {
                (Some(_), Some(left)) => listener.wait(left)?,
                (down, _) => {
                    refresh(self, std::slice::from_ref(machine), self.config.link_call);
                    return Ok(down);
                }
            }
        }
    }

    /// Sets what the machine may do here, and returns what it could before.
    pub fn allow(&mut self, caller: &Caller, machine: &MachineName, level: Level) -> Result<Level> {
        relink(self, caller, |link_config| {
            let before = link_config.pairing(machine)?.allows;
            link_config
                .pairings
                .iter_mut()
                .filter(|it| it.machine == *machine)
                .for_each(|it| it.allows = level);
            Ok(before)
        })
    }

    /// Ends the pairing, with its subscriptions and shared rooms. Returns a warning if the other machine
    /// cannot be told at once.
    pub fn unlink(&mut self, caller: &Caller, machine: &MachineName) -> Result<Option<Refusal>> {
        let (keep, now) = (self.config.link_keep, self.now());
        let down = down(&self.store.read()?, machine, now)?;
        relink(self, caller, |link_config| link_config.remove(machine, keep, now))?;
        forget_presence(self, machine.as_str())?;
        Ok(down.map(|why| {
            refusal!(NotTold, "{machine} has not been told yet: {why}").hint(format!(
                "it is told if it can be reached within {}; or run `hailer link remove` there \
                     too",
                rough(keep)
            ))
        }))
    }
}

/// Changes the pairings, and has the store and the daemon follow.
fn relink<T>(
    hailer: &mut Hailer,
    caller: &Caller,
    change: impl FnOnce(&mut LinkConfig) -> Result<T>,
) -> Result<T> {
    refuse_agent(caller)?;
    let (keep, now) = (hailer.config.link_keep, hailer.now());
    let changed = hailer.home.change_link_config(|link_config| {
        link_config.tidy(keep, now);
        change(link_config)
    })?;
    hailer.write(follow_link_config)?;
    hailer.keep_daemon_if_needed();
    Ok(changed)
}

pub(super) fn change_contact(
    work: &Work,
    machine: &MachineName,
    change: impl FnOnce(&mut Contact),
) -> Result<()> {
    let Some(mut link) = work.link(machine)? else {
        return Ok(());
    };
    change(&mut link.contact);
    work.signal(Topic::Linked);
    Ok(work.set_contact(machine, &link.contact)?)
}

/// Makes the store's links those of the link config, which is read under the write lock so that the newest wins.
pub(super) fn follow_link_config(work: &Work) -> Result<LinkConfig> {
    let link_config = work.home.link_config()?;
    link_config.name.as_ref().map(|name| work.set_own_machine(name)).transpose()?;
    for link in work.links()?.iter().filter(|link| link_config.pairing(&link.machine).is_err()) {
        part_with(work, &link.machine)?;
    }
    for it in link_config.paired() {
        if work.link(&it.machine)?.is_none_or(|link| link.pairing != it.id) {
            let mut contact = Contact { paired_at: work.now, ..Contact::default() };
            // It may still hold rooms and subscriptions of an earlier pairing.
            contact.forget_told();
            work.open_link(&it.machine, &it.id, &contact)?;
            work.enrol_remote(&AgentName::human().on(&it.machine), work.now)?;
        }
    }
    Ok(link_config)
}

fn part_with(work: &Work, machine: &MachineName) -> Result<()> {
    work.close_link(machine)?;
    end_subscriptions_with(work, machine)?;
    for (room, _) in work.shared_rooms()?.iter().filter(|(_, it)| it.machines.contains(machine)) {
        part_from(work, room, machine)?;
    }
    for agent in work.agents_on(machine)? {
        abandon_mail(work, &agent, &format!("the link to {machine} was removed"))?;
        abandon_tasks(work, agent.id)?;
        work.set_listed(agent.id, None)?;
        work.retire(agent.id, work.now)?;
        work.signal(Topic::Agent(agent.id.0));
    }
    Ok(())
}
