//! Showing mail to the human on the desktops of linked machines.

use hailer_core::human::presence::Evidence;
use hailer_core::{AgentName, MachineName, Message};
use hailer_host::home::signal::Topic;
use hailer_store::AgentId;

use super::raise::change_escalation;
use crate::{Hailer, Result, Work};

/// True if the message is in this machine's human inbox, and a copy went to that machine's.
pub(crate) fn is_copied(message: &Message, machine: &MachineName) -> bool {
    let human = AgentName::human();
    message.to.contains(&human) && message.to.contains(&human.on(machine))
}

/// Copies new escalations to the desktop at which the human is, or from a machine with none to every desktop.
pub(super) fn show_on_desktops(
    hailer: &mut Hailer,
    seqs: &[i64],
    evidence: &Evidence,
) -> Result<()> {
    let mut desktops = hailer.store.read()?.links()?;
    desktops.retain(|link| link.contact.desktop && hailer.config.link_one_human);
    if seqs.is_empty() || desktops.is_empty() {
        return Ok(());
    }
    if hailer.own_desk().1 {
        let source = evidence.judge(None, &hailer.config, hailer.now()).source;
        desktops.retain(|link| link.machine.as_str() == source);
    }
    hailer.write(|work| {
        for &seq in seqs {
            // What came over a link is not passed on.
            let message = work.message(seq)?;
            if message.from.is_remote() || work.receipt_link(seq, AgentId::HUMAN)?.is_some() {
                continue;
            }
            for link in desktops.iter().filter(|link| !is_copied(&message, &link.machine)) {
                let human = work.enrol_remote(&AgentName::human().on(&link.machine), work.now)?;
                work.address(seq, human.id, None)?;
                change_escalation(work, seq, |escalation| {
                    escalation.note(format!("chat: on {}", link.machine), work.now)
                })?;
            }
        }
        Ok(())
    })
}

/// Takes the unread copies of an escalation that is closed out of the other inboxes.
pub(super) fn recall_copies(work: &Work, seq: i64) -> Result<()> {
    let message = work.message(seq)?;
    for name in message.to.iter().filter(|name| name.is_remote() && name.local().is_human()) {
        if let Some(human) = work.agent_named(name)? {
            work.withdraw_mail(seq, human.id, work.now)?;
            work.signal(Topic::Link);
        }
    }
    Ok(())
}
