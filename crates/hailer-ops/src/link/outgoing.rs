//! Queueing what other machines must get, in the transaction that causes it.

use std::collections::BTreeMap;
use std::time::Duration;

use hailer_core::link::{Level, Sharing};
use hailer_core::{AgentName, Kind, MachineName, Message, token};
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_store::{AgentId, Link, RoomId, Tx};

use super::wire::{self, Mail, Note, Standing};
use crate::agents::rooms;
use crate::base::work::Work;
use crate::{Hailer, Result};

/// By the seq of each message, its remote recipients and the time to the deadline of each.
pub(crate) type Leaving = BTreeMap<i64, Vec<(AgentId, Option<Duration>)>>;

/// True for what every machine of a shared room gets.
fn spreads(message: &Message) -> bool {
    (message.post || message.kind == Kind::Charter) && !message.from.is_hailer()
}

impl Mail {
    /// The message with no recipients, as one for a room that both machines share.
    pub(super) fn of(message: &Message) -> Self {
        Self {
            id: message.id.clone(),
            from: message.from.hearsay(),
            hearsay: message.from.is_remote(),
            room: Some(message.room.clone()),
            reaches: Vec::new(),
            to: Vec::new(),
            pages_there: message.to.contains(&AgentName::human()),
            post: message.post,
            quiet: false,
            kind: message.kind,
            priority: message.priority,
            reply_to: message.reply_to.clone(),
            caused_by: message.caused_by.clone(),
            text: message.text.clone(),
            run: (0, false),
        }
    }
}

impl Work<'_> {
    pub(crate) fn note(&self, machine: &MachineName, note: &Note) -> Result<()> {
        self.signal(Topic::Link);
        Ok(self.queue_note(machine, &wire::write(note)?, self.now).map(drop)?)
    }

    /// Has a new post or charter go to the other machines of its room.
    pub(crate) fn spread(&self, message: &Message, room: RoomId) -> Result<()> {
        if spreads(message) && self.sharing(room)?.is_some() {
            self.leaving.borrow_mut().entry(message.seq).or_default();
        }
        Ok(())
    }

    /// The machines of a room to which this one writes itself. The owner passes a post on to the rest.
    pub(super) fn in_reach(&self, sharing: &Sharing) -> Result<Vec<MachineName>> {
        let mut machines = Vec::new();
        for machine in &sharing.machines {
            let is_guests = sharing.owner.as_ref().is_some_and(|owner| owner != machine);
            if self
                .link(machine)?
                .is_some_and(|it| !is_guests || it.contact.allows >= Level::Prompt)
            {
                machines.push(machine.clone());
            }
        }
        Ok(machines)
    }

    /// Queues each message that leaves, once for each machine, now that it has all of its recipients.
    pub(crate) fn ship(&self) -> Result<()> {
        for (seq, recipients) in self.leaving.take() {
            let message = self.message(seq)?;
            let quiet = self.quiet_post.get() == Some(seq);
            let run = self.cue(seq).map(|cue| (cue.depth, cue.is_result))?;
            let sharing =
                self.sharing(rooms::existing(self, &message.room)?.id)?.unwrap_or_default();
            let reaches = if spreads(&message) { self.in_reach(&sharing)? } else { Vec::new() };
            let mut machines: BTreeMap<_, Vec<_>> =
                reaches.iter().map(|machine| (machine.clone(), Vec::new())).collect();
            for (agent, within) in recipients {
                let name = self.agent(agent)?.name;
                let Some(machine) = name.machine() else { continue };
                self.link_receipt(seq, agent, &machine)?;
                machines.entry(machine).or_default().push((name.local(), within));
            }
            for (machine, to) in machines {
                let room = sharing.machines.contains(&machine).then(|| message.room.clone());
                let (post, reaches) = (message.post && reaches.contains(&machine), reaches.clone());
                self.note(
                    &machine,
                    &Note::Mail(Mail { to, room, post, quiet, reaches, run, ..Mail::of(&message) }),
                )?;
            }
        }
        Ok(())
    }

    /// Tells each machine of the receipts, subscriptions and rooms that have changed for it.
    pub(crate) fn gather(&self) -> Result<()> {
        self.tell_receipts()?;
        for (mut link, standing, hash) in changed_standings(self)? {
            link.contact.told = hash;
            self.set_contact(&link.machine, &link.contact)?;
            self.note(&link.machine, &Note::Standing(standing))?;
        }
        Ok(())
    }
}

fn changed_standings(tx: &Tx) -> Result<Vec<(Link, Standing, Vec<u8>)>> {
    let (subscriptions, shared) = (tx.subscriptions()?, tx.shared_rooms()?);
    let mut changed = Vec::new();
    for link in tx.links()? {
        let standing = Standing {
            subscriptions: crate::watch::subscribe::wanted(&subscriptions, &link.machine),
            rooms: super::rooms::offered(tx, &shared, &link.machine)?,
        };
        let is_empty = standing == Standing::default();
        let hash = if is_empty { Vec::new() } else { token::hash(&wire::write(&standing)?) };
        if hash != link.contact.told {
            changed.push((link, standing, hash));
        }
    }
    Ok(changed)
}

impl Hailer {
    /// Queues the receipts, subscriptions and rooms that have changed. It writes only if any have.
    pub fn gather(&mut self) -> Result<()> {
        let tx = self.store.read()?;
        let is_told = tx.untold_receipts()?.is_empty() && changed_standings(&tx)?.is_empty();
        drop(tx);
        if is_told { Ok(()) } else { self.write(|work| work.gather()) }
    }
}

/// The note as it may leave. A sandbox can write to the outbox, so mail that is not the human's own is a script's.
pub(super) fn vetted(tx: &Tx, home: &Home, text: String) -> Result<String> {
    let mail = match wire::read(&text, "a note") {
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
        false => wire::write(&Note::Mail(Mail { from: AgentName::script(), ..mail })),
    }
}
