//! What a client does by itself: turns, tool calls, dialogs and answers.

use hailer_core::agent::hook::{Moment, Prompt};
use hailer_core::{AgentName, Kind};

use crate::client::{Activity, Client, Line, Temper};
use crate::hooks::Verdict;
use crate::sim::{NAMES, Sim};

impl Sim {
    pub fn enter(&self, client: &Client, activity: Activity) {
        use Activity::{AtDialog, Ending, Gone, Idle, InTool, Thinking};
        let before = client.activity.get();
        if before == Gone {
            return;
        }
        let length = match activity {
            Idle | Gone => 0..1,
            Ending => 1..200,
            Thinking => 100..1500,
            InTool | AtDialog if self.fault(6) => 10_000..60_000,
            InTool | AtDialog => 10..1000,
        };
        let is_busy = |activity| matches!(activity, Thinking | InTool | Ending);
        if !is_busy(before) || !is_busy(activity) {
            client.since.set(self.now());
        }
        if matches!(activity, Idle | Gone) {
            self.note(format_args!("{client} is {activity:?}"));
            self.lose_turn(client);
        }
        client.activity.set(activity);
        client.until.set(self.tick() + self.millis(length));
    }

    /// The turn is over, so mail that the model has not stepped with may come again.
    pub fn lose_turn(&self, client: &Client) {
        for (_, number) in self.transcript(client, |transcript| transcript.unseen()) {
            self.ledger.borrow_mut().handovers[number].may_repeat = true;
        }
    }

    pub fn start_turn(&self, client: &Client, prompt: Prompt) {
        client.tools_left.set(self.pick([0, 0, 0, 1, 3]).unwrap());
        client.stop_blocked.set(false);
        self.enter(client, Activity::Thinking);
        self.record(client, Line::Prompt);
        self.take_injections(client, false);
        if self.hook(client, Moment::Prompt(prompt), None) == Verdict::DropPrompt {
            self.enter(client, Activity::Idle);
        }
    }

    /// Ends the client's present activity and begins the next.
    pub fn advance(&self, client: &Client) {
        match client.activity.get() {
            Activity::Idle if self.doorbell_has_come(client) => {
                if client.was_rung.take() || client.has_hooks() || self.has_injection(client, true)
                {
                    self.start_turn(client, Prompt::Doorbell);
                }
            }
            Activity::Idle | Activity::Gone => {}
            Activity::Thinking if self.fault(15) => self.fail_turn(client, "overloaded"),
            Activity::Thinking => self.take_step(client),
            Activity::AtDialog => self.enter(client, Activity::InTool),
            Activity::InTool => self.finish_tool(client),
            Activity::Ending => self.enter(client, Activity::Idle),
        }
    }

    pub fn fail_turn(&self, client: &Client, why: &str) {
        self.met("turn failed");
        self.record(client, Line::Failed);
        self.settle_injections(client, Some(why));
        self.lose_turn(client);
        self.hook(client, Moment::Failed(why.to_owned()), None);
        self.enter(client, Activity::Idle);
    }

    fn doorbell_has_come(&self, client: &Client) -> bool {
        let (now, mut doorbells) = (self.tick(), client.doorbells.borrow_mut());
        doorbells.iter().position(|&at| at <= now).map(|place| doorbells.remove(place)).is_some()
    }

    fn take_step(&self, client: &Client) {
        for (message, number) in self.transcript(client, |transcript| transcript.unseen()) {
            self.ledger.borrow_mut().handovers[number].heard = true;
            // The budget bounds wakes. A model that answers itself within one turn needs none.
            let from_peer = message.kind == Kind::Chat
                && !message.from.is_reserved()
                && message.from != client.name;
            let answers = match client.temper.get() {
                Temper::Silent => false,
                Temper::Polite => message.reply_to.is_none(),
                Temper::AnswersForEver | Temper::Relays => true,
            };
            if from_peer && answers && message.to.contains(&client.name) {
                client.to_answer.replace(Some(message));
            }
        }
        self.record(client, Line::Step);
        self.settle_injections(client, None);
        if client.tools_left.get() > 0 || client.to_answer.borrow().is_some() {
            client.tools_left.update(|left| left.saturating_sub(1));
            if !self.fault(6) {
                return self.enter(client, Activity::InTool);
            }
            self.met("dialog");
            self.enter(client, Activity::AtDialog);
            self.hook(client, Moment::Dialog, None);
        } else if self.has_injection(client, false) {
            self.take_injections(client, true);
            self.enter(client, Activity::Thinking);
        } else {
            let again = client.stop_blocked.replace(true);
            match self.hook(client, Moment::Stop { again }, None) {
                Verdict::KeepTurnGoing => self.enter(client, Activity::Thinking),
                _ => self.enter(client, Activity::Ending),
            }
        }
    }

    fn finish_tool(&self, client: &Client) {
        client.blocked.set(true);
        if let Some(message) = client.to_answer.take() {
            let relays = client.temper.get() == Temper::Relays;
            self.met(if relays { "relayed" } else { "answered" });
            self.send(&client.caller(), |draft| {
                draft.to = vec![if relays { next_in_ring(&client.name) } else { message.from }];
                draft.reply_to = (!relays).then_some(message.id);
            });
        } else if self.one_in(6) {
            self.read(client);
        }
        client.blocked.set(false);
        self.hook(client, Moment::ToolDone, None);
        // A ring that comes in mid-turn is a prompt within that turn.
        if self.doorbell_has_come(client) {
            self.hook(client, Moment::Prompt(Prompt::Doorbell), None);
        }
        if !client.is(Activity::Gone) {
            self.take_injections(client, false);
        }
        self.enter(client, Activity::Thinking);
    }
}

fn next_in_ring(name: &AgentName) -> AgentName {
    let place = NAMES.iter().position(|known| *known == name.key()).unwrap();
    NAMES[(place + 1) % 3].parse().unwrap()
}
