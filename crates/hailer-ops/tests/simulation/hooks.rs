//! A client's hooks and its `read`, and the hand-over of text in either.

use std::io;

use hailer_core::agent::hook::{HookEvent, Moment, Reply};
use hailer_core::watch::detector::Happening;
use hailer_core::{Message, MessageId};
use hailer_ops::mail::deliver::ReadOptions;
use hailer_ops::sessions::hook::{Glance, HookCall, glance};

use crate::client::{Activity, Client, Line};
use crate::invariants;
use crate::sim::{FOLDER, Sim};

/// What a hook told its client to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    CarryOn,
    KeepTurnGoing,
    DropPrompt,
}

pub fn event(client: &Client, moment: Moment) -> HookEvent {
    let session = client.session();
    HookEvent {
        name: format!("{moment:?}"),
        key: session.key,
        moment,
        in_subagent: false,
        cwd: Some(FOLDER.into()),
        transcript: session.transcript,
        bypasses_permissions: None,
        told: Vec::new(),
        turn: None,
    }
}

impl Sim {
    /// Runs a hook as the binary does: a glance, then a look if that is called for.
    pub fn hook(&self, client: &Client, moment: Moment, given_name: Option<&str>) -> Verdict {
        let (mut event, mut verdict) = (event(client, moment), Verdict::CarryOn);
        if client.is(Activity::Gone) || !client.has_hooks() {
            return verdict;
        }
        event.told.extend(match &event.moment {
            Moment::Stop { .. } => {
                Some(Happening::Replied(self.ledger.borrow_mut().watching.fresh_words()))
            }
            Moment::Failed(why) => Some(Happening::Failed(why.clone())),
            Moment::Dialog => Some(Happening::Asked("may I".to_owned())),
            Moment::End => Some(Happening::Left),
            _ => None,
        });
        let (began, had_name) = (self.tick(), self.holds_name(client));
        let seen = glance(&self.home, &event, self.now()).unwrap();
        self.note(format_args!("{client} hook {}: {seen:?}", event.name));
        if seen != Glance::Look {
            invariants::glance_misses_nothing(self, &event);
            if seen == Glance::NothingNew {
                self.met("nothing new");
            }
            return verdict;
        }
        let ended_well = self.fetch(client, |handed| {
            self.call(&["not_handed_over"], |hailer| {
                let mut reply = |reply: Reply| match reply {
                    Reply::Notice(_) | Reply::Deny(_) => Ok(()),
                    Reply::Context(text) | Reply::Start { context: text, .. } => {
                        self.hand_over(client, text, handed, || {})
                    }
                    Reply::Continue(text) => self.hand_over(client, text, handed, || {
                        verdict = Verdict::KeepTurnGoing;
                        self.met("stop blocked");
                        invariants::wake_is_within_budget(self, &client.name);
                    }),
                    Reply::DropPrompt(_) => {
                        verdict = Verdict::DropPrompt;
                        self.met("doorbell dropped");
                        Ok(())
                    }
                };
                let locate = &|| client.session();
                let call = &mut HookCall {
                    event: &event,
                    locate,
                    given_name,
                    makes_up_name: &|| false,
                    reply: &mut reply,
                };
                let served = hailer.hook(call);
                hailer.keep_daemon_if_needed();
                served
            })
        });
        let ledger = &mut self.ledger.borrow_mut();
        let is_sure = ended_well && had_name && !ledger.moved_since(&client.name, began);
        if let ([Happening::Replied(words)], Verdict::CarryOn, true) =
            (&event.told[..], verdict, is_sure)
        {
            ledger.watching.logged.push(words.clone());
        }
        verdict
    }

    pub fn read(&self, client: &Client) {
        self.note(format_args!("{client} reads"));
        self.fetch(client, |handed| {
            self.call(&["not_handed_over", "not_registered", "mail_busy"], |hailer| {
                hailer.read(&client.caller(), ReadOptions::default(), &mut |delivery| {
                    self.hand_over(client, &delivery.text, handed, || {})
                })
            })
        });
    }

    /// Runs a call that may hand mail over. If it crashes or the name moves, that mail may come again.
    pub fn fetch<T>(
        &self,
        client: &Client,
        call: impl FnOnce(&mut Vec<usize>) -> Option<T>,
    ) -> bool {
        let (began, mut handed) = (self.tick(), Vec::new());
        let was_blocked = client.blocked.replace(true);
        let ended_well = call(&mut handed).is_some();
        client.blocked.set(was_blocked);
        let mut ledger = self.ledger.borrow_mut();
        if !ended_well || ledger.moved_since(&client.name, began) {
            handed.into_iter().for_each(|number| ledger.handovers[number].may_repeat = true);
        }
        ended_well
    }

    pub fn hand_over(
        &self,
        client: &Client,
        text: &str,
        handed: &mut Vec<usize>,
        written: impl FnOnce(),
    ) -> io::Result<()> {
        if self.fault(8) {
            self.interleave();
        }
        if self.fault(30) {
            self.crash("crash before the text");
        }
        if client.is(Activity::Gone) || self.fault(30) {
            self.met("broken pipe");
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        for message in self.messages_in(text) {
            let number = self.enter_handover(&client.name, &message);
            handed.push(number);
            self.record(client, Line::Given(message.into(), number));
        }
        written();
        if self.fault(8) {
            self.interleave();
        }
        if self.fault(20) {
            self.crash("crash after the text");
        }
        Ok(())
    }

    /// The messages that a model would find in the text: each id in a frame, with that message's body.
    pub fn messages_in(&self, text: &str) -> Vec<Message> {
        // An open task that a briefing repeats names no room, and is no delivery.
        let frames = text.lines().filter(|line| !line.starts_with('>') && line.contains(" in #"));
        let ids = frames.filter_map(|line| line.split_once(" id ")?.1.get(..MessageId::LENGTH));
        // A lone message has its id only in the way to answer.
        let lone = text.lines().find_map(|line| {
            line.strip_prefix("Reply: hailer send --reply-to ")?.get(..MessageId::LENGTH)
        });
        let mut ids: Vec<_> = ids.collect();
        ids.extend(lone.filter(|_| ids.is_empty()));
        let found = ids.into_iter().map(|id| {
            let message = self.message(&id.parse().unwrap());
            let is_cut = text.contains(&format!("characters: hailer show {id}"));
            assert!(
                is_cut || text.contains(&message.text.replace('\n', "\n> ")),
                "{id} was handed over without its body"
            );
            message
        });
        found.collect()
    }
}
