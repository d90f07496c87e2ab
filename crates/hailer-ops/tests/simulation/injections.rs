//! A client with no hooks, as OpenCode is: it takes the mail itself, and keeps a record of each injection's fate.

use std::cell::RefCell;
use std::rc::Weak;

use hailer_core::agent::session::Session;
use hailer_core::wake::Route;
use hailer_core::{Message, Refusal, refusal};
use hailer_host::injector::{Fate, Injection, Injector};

use crate::client::{Activity, Client, Line};
use crate::sim::Sim;
use crate::world::Outside;

thread_local! {
    /// An injector is static, so it finds its run here.
    pub static RUN: RefCell<Weak<Sim>> = const { RefCell::new(Weak::new()) };
}

pub struct Porter;

pub struct Kept {
    id: String,
    mail: Vec<Message>,
    wakes: bool,
    fate: Fate,
    /// The turn would have ended but for it.
    prolongs: bool,
}

fn answer<T>(answer: impl FnOnce(&Sim) -> T) -> T {
    Outside(RUN.with_borrow(Weak::clone)).answer(answer)
}

fn with_injections<T>(sim: &Sim, session: &Session, with: impl FnOnce(&mut Vec<Kept>) -> T) -> T {
    with(&mut sim.transcripts.borrow_mut().get_mut(&session.key.id).unwrap().injections)
}

impl Injector for Porter {
    fn rings_by(&self, route: Route) -> bool {
        route == Route::Api
    }

    fn hand(
        &self,
        session: &Session,
        Injection { id, text, wakes, .. }: Injection,
    ) -> Result<(), Refusal> {
        answer(|sim| {
            let client = sim.process_of(session);
            sim.note(format_args!("{client} is offered the injection {id}, waking: {wakes}"));
            if client.is(Activity::Gone) || sim.fault(15) {
                return Err(refusal!(Unreachable, "its server is not there"));
            }
            let (id, mail) = (id.to_owned(), sim.messages_in(text));
            with_injections(sim, session, |all| match all.iter_mut().find(|it| it.id == id) {
                Some(known) => known.wakes |= wakes,
                None => all.push(Kept { id, mail, wakes, fate: Fate::Waiting, prolongs: false }),
            });
            // An injection that takes the place of one on its way is the same wake.
            if wakes && client.doorbells.borrow().is_empty() {
                client.doorbells.borrow_mut().push(sim.tick() + sim.millis(1..50));
            }
            Ok(())
        })
    }

    fn fate(&self, session: &Session, id: &str) -> Result<Fate, Refusal> {
        let find =
            |all: &mut Vec<Kept>| all.iter().find(|it| it.id == id).map(|it| it.fate.clone());
        Ok(answer(|sim| with_injections(sim, session, find)).unwrap_or(Fate::Absent))
    }

    fn recall(&self, session: &Session, id: &str) -> Result<(), Refusal> {
        let stays = |it: &Kept| it.id != id || it.fate != Fate::Waiting;
        answer(|sim| with_injections(sim, session, |all| all.retain(stays)));
        Ok(())
    }

    fn rides_free(&self, session: &Session) -> bool {
        answer(|sim| sim.process_of(session).is(Activity::InTool))
    }
}

impl Sim {
    /// True if an injection waits, and for `waking` if it is one that starts a turn.
    pub fn has_injection(&self, client: &Client, waking: bool) -> bool {
        let fits = |it: &Kept| it.fate == Fate::Waiting && (it.wakes || !waking);
        self.transcript(client, |transcript| transcript.injections.iter().any(fits))
    }

    /// The model is about to be called, so what waits enters the conversation.
    pub fn take_injections(&self, client: &Client, prolongs: bool) {
        let mail: Vec<Message> = self.transcript(client, |transcript| {
            let waiting = transcript.injections.iter_mut().filter(|it| it.fate == Fate::Waiting);
            let take = |it: &mut Kept| {
                (it.fate, it.prolongs) = (Fate::Taken, prolongs);
                it.mail.clone()
            };
            waiting.flat_map(take).collect()
        });
        for message in mail {
            self.met("injection taken");
            // Until the injection is recalled, a session that has just lost its name may still take it.
            let number = match self.holds_name(client) {
                true => self.enter_handover(&client.name, &message),
                false => self.ledger.borrow_mut().add_handover(&client.name, &message.id, true),
            };
            self.record(client, Line::Given(message.into(), number));
        }
    }

    /// The model has taken a step, or with `failure` has not.
    pub fn settle_injections(&self, client: &Client, failure: Option<&str>) {
        self.transcript(client, |transcript| {
            let is_in = |it: &&mut Kept| matches!(it.fate, Fate::Taken | Fate::Failed(_));
            for it in transcript.injections.iter_mut().filter(is_in) {
                let stepped = Fate::Stepped { prolonged: it.prolongs };
                it.fate = failure.map_or(stepped, |why| Fate::Failed(why.to_owned()));
            }
        });
    }
}
