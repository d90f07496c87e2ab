//! Sending, withdrawing and moving names, each with its entry in the ledger.

use hailer_core::{AgentName, Body, Kind, Message, MessageId, RoomName};
use hailer_host::identity::Caller;
use hailer_ops::mail::deliver::ReadOptions;
use hailer_ops::mail::send::Draft;

use crate::invariants;
use crate::ledger::Letter;
use crate::sim::{FOLDER, Sim};

pub fn script() -> Caller {
    Caller { cwd: FOLDER.into(), ..Caller::default() }
}

pub fn human() -> Caller {
    Caller { is_person: true, ..script() }
}

impl Sim {
    /// Sends a text that no other message has. Returns its id if it was acknowledged.
    pub fn send(&self, caller: &Caller, shape: impl FnOnce(&mut Draft)) -> Option<MessageId> {
        let (began, text) = (self.tick(), format!("m{}.", self.ledger.borrow().begun.len()));
        self.ledger.borrow_mut().begun.insert(text.clone(), began);
        let mut draft = Draft::new(Body::new(text.as_bytes()).unwrap());
        shape(&mut draft);
        self.note(format_args!("send {text} to {:?}", names(&draft.to)));
        let sent = self.call(&["unknown_agent", "unknown_message", "link_down"], |hailer| {
            hailer.send(caller, &draft)
        })?;
        let forecasts: Vec<_> = sent.recipients.iter().map(|to| &to.forecast).collect();
        let (id, from, quiet) = (&sent.id, &sent.from, if draft.quiet { ", quiet" } else { "" });
        self.note(format_args!("sent {text} as {id} from {from}{quiet}: {forecasts:?}"));
        let mut ledger = self.ledger.borrow_mut();
        let is_member = |name: &&AgentName| draft.to.is_empty() && **name != sent.from;
        let mut members: Vec<_> = ledger.members_since(began).filter(is_member).cloned().collect();
        if ledger.is_linked && sent.post && sent.room == RoomName::general() {
            members.push(crate::far::name());
        }
        ledger.letters.push(Letter {
            id: sent.id.clone(),
            text: draft.body.as_str().to_owned(),
            caller: caller.clone(),
            from: sent.from,
            room: sent.room,
            has_deadline: !draft.quiet && !draft.to.iter().any(AgentName::is_human),
            to: draft.to,
            members,
            acknowledged: self.tick(),
            withdrawn_from: Vec::new(),
        });
        Some(sent.id)
    }

    pub fn withdraw(&self, letter: usize) {
        let (caller, id) = {
            let letter = &self.ledger.borrow().letters[letter];
            // Across a link a withdrawal may come too late, which its sender is then told.
            if letter.to.iter().any(AgentName::is_remote) {
                return;
            }
            (letter.caller.clone(), letter.id.clone())
        };
        self.note(format_args!("withdraw {id}"));
        let refusals = [
            "not_yours",
            "mail_busy",
            "already_withdrawn",
            "already_read",
            "unknown_message",
            "unknown_agent",
        ];
        if let Some(done) = self.call(&refusals, |hailer| hailer.withdraw(&caller, &id)) {
            self.met("withdrawn");
            let letter = &mut self.ledger.borrow_mut().letters[letter];
            letter.withdrawn_from = done.withdrawn_from;
            letter.members.retain(|name| !name.is_remote());
        }
    }

    /// Checks a hand-over and enters it in the ledger. Returns its number there.
    pub fn enter_handover(&self, to: &AgentName, message: &Message) -> usize {
        self.note(format_args!("{to} is handed {}: {}", message.id, message.text));
        if !message.to.contains(to) {
            self.met("post handed over");
        }
        invariants::handover_is_proper(self, to, message);
        let number = self.ledger.borrow_mut().add_handover(to, &message.id, false);
        if message.kind == Kind::Event {
            crate::watching::events_are_proper(self, to, message, number);
        }
        number
    }

    /// Does something that may take the name from its session, which loses the turn that it is in.
    pub fn move_name<T>(&self, name: &AgentName, deed: impl FnOnce() -> T) -> T {
        let lose_turns = || {
            let clients = self.clients.borrow();
            clients.iter().filter(|c| c.name == *name).for_each(|client| self.lose_turn(client));
        };
        lose_turns();
        self.ledger.borrow_mut().name(name).moving += 1;
        let done = deed();
        lose_turns();
        let mut ledger = self.ledger.borrow_mut();
        ledger.name(name).moving -= 1;
        ledger.name(name).moved = self.tick();
        done
    }

    /// Reads all that is left for a name, as a script that has taken it over.
    pub fn drain(&self, name: &AgentName) {
        self.move_name(name, || {
            self.call(&[], |hailer| hailer.register(name, None, FOLDER.as_ref(), true))
        });
        self.read_as(name, &Caller { acting_as: Some(name.clone()), ..script() });
    }

    /// Reads outside any session. The text counts as heard once it is written.
    pub fn read_as(&self, name: &AgentName, caller: &Caller) {
        let mut handed = Vec::new();
        let read = self.call(&["mail_busy"], |hailer| {
            hailer.read(caller, ReadOptions::default(), &mut |delivery| {
                let messages = self.messages_in(&delivery.text);
                handed.extend(messages.iter().map(|message| self.enter_handover(name, message)));
                Ok(())
            })
        });
        for number in handed {
            let handover = &mut self.ledger.borrow_mut().handovers[number];
            (handover.heard, handover.may_repeat) = (true, read.is_none());
        }
    }
}

fn names(names: &[AgentName]) -> Vec<&str> {
    names.iter().map(AgentName::key).collect()
}
