//! Telling other machines what has changed here.

use hailer_core::{AgentName, token};
use hailer_host::home::Home;
use hailer_store::{Link, Tx};

use super::receipts::tell_receipts;
use super::rooms::offered;
use crate::base::json::{read, write};
use crate::remote::outgoing::note;
use crate::remote::wire::{Mail, Note, Standing};
use crate::watch::subscribe::remote::wanted;
use crate::{Hailer, Result, Work};

impl Hailer {
    /// Queues the receipts, subscriptions and rooms that have changed. It writes only if any have.
    pub fn gather(&mut self) -> Result<()> {
        let tx = self.store.read()?;
        let is_told = tx.untold_receipts()?.is_empty() && changed_standings(&tx)?.is_empty();
        drop(tx);
        if is_told { Ok(()) } else { self.write(gather) }
    }
}

/// Tells each machine of the receipts, subscriptions and rooms that have changed for it.
pub(super) fn gather(work: &Work) -> Result<()> {
    tell_receipts(work)?;
    for (mut link, standing, hash) in changed_standings(work)? {
        link.contact.told = hash;
        work.set_contact(&link.machine, &link.contact)?;
        note(work, &link.machine, &Note::Standing(standing))?;
    }
    Ok(())
}

fn changed_standings(tx: &Tx) -> Result<Vec<(Link, Standing, Vec<u8>)>> {
    let (subscriptions, shared) = (tx.subscriptions()?, tx.shared_rooms()?);
    let mut changed = Vec::new();
    for link in tx.links()? {
        let standing = Standing {
            subscriptions: wanted(&subscriptions, &link.machine),
            rooms: offered(tx, &shared, &link.machine)?,
        };
        let is_empty = standing == Standing::default();
        let hash = if is_empty { Vec::new() } else { token::hash(&write(&standing)?) };
        if hash != link.contact.told {
            changed.push((link, standing, hash));
        }
    }
    Ok(changed)
}

/// The note as it may leave. A sandbox can write to the outbox, so mail that is not the human's own is a script's.
pub(super) fn vetted(tx: &Tx, home: &Home, text: String) -> Result<String> {
    let mail = match read(&text, "a note") {
        Ok(Note::Mail(mail)) if mail.from.is_human() => mail,
        _ => return Ok(text),
    };
    let stored = tx.messages_by_id(&mail.id)?.pop().map(|message| home.vouched(message));
    let is_theirs = stored.is_some_and(|it| {
        let is_addressed =
            |name: &AgentName| it.to.iter().any(|to| to.is_remote() && to.local() == *name);
        it.from.is_human()
            && (&it.text, it.kind, &it.reply_to) == (&mail.text, mail.kind, &mail.reply_to)
            && (it.post || !mail.post)
            && mail.room.as_ref().is_none_or(|room| *room == it.room)
            && mail.to.iter().all(|(name, _)| is_addressed(name))
    });
    match is_theirs {
        true => Ok(text),
        false => write(&Note::Mail(Mail { from: AgentName::script(), ..mail })),
    }
}
