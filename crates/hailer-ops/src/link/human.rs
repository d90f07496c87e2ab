//! One human for all machines: presence is shared, and a matter climbs only where it arose.

use std::time::Duration;

use hailer_core::ladder::Matter;
use hailer_core::link::Level;
use hailer_core::presence::{Evidence, State};
use hailer_core::{AgentName, Kind, MachineName, Message, Priority};
use hailer_host::home::signal::Topic;
use hailer_store::{AgentId, Job};

use super::Peer;
use super::wire::Stage;
use crate::base::work::Work;
use crate::{Hailer, Result};

/// True if the message is in this machine's human inbox, and a copy went to that machine's.
pub(super) fn is_copied(message: &Message, machine: &MachineName) -> bool {
    let human = AgentName::human();
    message.to.contains(&human) && message.to.contains(&human.on(machine))
}

impl Hailer {
    pub(super) fn take_presence(
        &mut self,
        machine: &MachineName,
        (state, idle): (State, Option<Duration>),
        desktop: bool,
    ) -> Result<()> {
        let is_ours = self.config.link_one_human;
        self.hear_presence(machine.as_str(), if is_ours { state } else { State::Unknown }, idle)?;
        let desktop = desktop && is_ours;
        if self.store.read()?.link(machine)?.is_some_and(|link| link.contact.desktop != desktop) {
            self.write(|work| work.change_contact(machine, |it| it.desktop = desktop))?;
        }
        Ok(())
    }

    /// Copies new pages to the desktop at which the human is, or from a machine with none to every desktop.
    pub(crate) fn show_on_desktops(&mut self, seqs: &[i64], evidence: &Evidence) -> Result<()> {
        let mut desktops = self.store.read()?.links()?;
        desktops.retain(|link| link.contact.desktop && self.config.link_one_human);
        if seqs.is_empty() || desktops.is_empty() {
            return Ok(());
        }
        if self.own_desk().1 {
            let source = evidence.judge(None, &self.config, self.now()).source;
            desktops.retain(|link| link.machine.as_str() == source);
        }
        self.write(|work| {
            for &seq in seqs {
                // What came over a link is not passed on.
                let message = work.message(seq)?;
                if message.from.is_remote() || work.receipt_link(seq, AgentId::HUMAN)?.is_some() {
                    continue;
                }
                for link in desktops.iter().filter(|link| !is_copied(&message, &link.machine)) {
                    let human =
                        work.enrol_remote(&AgentName::human().on(&link.machine), work.now)?;
                    work.address(seq, human.id, None)?;
                    work.change_page(seq, |page| {
                        page.note(format!("chat: on {}", link.machine), work.now)
                    })?;
                }
            }
            Ok(())
        })
    }
}

impl Work<'_> {
    /// Has another machine's page shown here, and climb no further.
    pub(super) fn show_copy(&self, seq: i64, from: &AgentName, kind: Kind) -> Result<()> {
        if self.page(seq)?.is_some() {
            return self.page_chat_only(seq);
        }
        let matter = if kind == Kind::Question { Matter::Question } else { Matter::Mail };
        self.raise(
            seq,
            &self.new_page(matter, Priority::Low, Some(from).filter(|it| it.is_remote())),
        )
    }

    /// What the human did with a copy, they did with the page. To end a watchdog, the machine must be able to prompt.
    pub(super) fn follow_copy(&self, peer: &Peer, seq: i64, stage: &Stage) -> Result<()> {
        if stage.delivered_by.as_deref() == Some("read") {
            self.mark_delivered(seq, AgentId::HUMAN, "read", None, self.now)?;
        }
        let is_watchdogs = self.page(seq)?.is_some_and(|page| page.matter == Matter::Watchdog);
        if stage.answered && (!is_watchdogs || peer.allows >= Level::Prompt) {
            self.acknowledge_page(seq)?;
            self.mark_answered(seq, AgentId::HUMAN, self.now)?;
        }
        self.signal(Topic::Agent(AgentId::HUMAN.0));
        self.soon(Job::Climb, 0)
    }

    /// Takes the unread copies of a page that is closed out of the other inboxes.
    pub(crate) fn recall_copies(&self, seq: i64) -> Result<()> {
        let message = self.message(seq)?;
        for name in message.to.iter().filter(|name| name.is_remote() && name.local().is_human()) {
            if let Some(human) = self.agent_named(name)? {
                self.withdraw_mail(seq, human.id, self.now)?;
                self.signal(Topic::Link);
            }
        }
        Ok(())
    }
}
