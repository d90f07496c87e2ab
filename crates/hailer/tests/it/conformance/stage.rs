//! A world with one client and the name `lead`, and the steps that the scenarios share.

use hailer_core::client::ability::Ability;
use hailer_host::adapter::Adapter;
use hailer_host::registry::adapter;
use hailer_testkit::{Model, PATIENCE, Sealed, eventually_within, until};
use serde_json::Value;

use super::driver::{Driver, Facts, Window};
use crate::opencode::wait_for_state;
use crate::scene::{receipt, script_name};

pub const GREETING: &str = "remember the otter";
pub const BRIEFING: &str = "You are agent 'api'";

/// Limits that a loaded machine does not reach.
const CONFIG: &str = "wake.sandbox_wait = '25s'\nwake.confirm = '60s'";

pub struct Stage<'a> {
    pub world: &'a Sealed,
    pub model: &'a Model,
    pub driver: &'a dyn Driver,
    pub facts: Facts,
}

/// A message from `lead` to `api`.
pub struct Letter {
    pub id: String,
    /// Without the `>` that quotes it, which Codex escapes at the end of a turn (0.177.3).
    pub text: String,
    /// What `send` said of its recipient.
    pub recipient: Value,
}

impl<'a> Stage<'a> {
    pub fn new(world: &'a Sealed, model: &'a Model, driver: &'a dyn Driver) -> Self {
        world.config(CONFIG);
        script_name(world, "lead");
        Self { world, model, driver, facts: driver.facts() }
    }

    pub fn adapter(&self) -> &'static dyn Adapter {
        adapter(self.facts.client)
    }

    pub fn lacks(&self, ability: Ability) -> bool {
        self.adapter().profile().lacks.iter().any(|lack| {
            lack.ability == ability && lack.edition.is_none_or(|it| Some(it) == self.facts.edition)
        })
    }

    /// True if hailer hands it the mail itself, and false if its hooks fetch it.
    pub fn is_handed_mail(&self) -> bool {
        self.adapter().injector().is_some()
    }

    /// Runs `hailer setup` as its user would, and returns what that reports of the client.
    #[track_caller]
    pub fn set_up(&self, options: &[&str]) -> Value {
        let setup = self.world.hailer(["setup", "--client", self.facts.client.as_str()]);
        let done = setup.args(options).json()["clients"][0].take();
        self.driver.approve();
        done
    }

    /// An idle window named `api` that has had one prompt, and its session's id.
    pub fn start(&self) -> (Box<dyn Window>, String) {
        self.set_up(&[]);
        let window = self.driver.open(Some("api"), None);
        window.prompt(GREETING);
        // A client may finish starting only now.
        eventually_within(4 * PATIENCE, "the first request", || (self.calls() > 0).then_some(()));
        let session = self.model.wait_for(BRIEFING).session.clone();
        self.wait_until("idle");
        (window, session)
    }

    #[track_caller]
    pub fn wait_until(&self, state: &str) {
        wait_for_state(self.world, "api", state);
    }

    #[track_caller]
    pub fn send(&self, text: &str) -> Letter {
        self.send_with(text, &[])
    }

    /// Sends with a deadline so short that the sender is soon told why nobody has heard.
    #[track_caller]
    pub fn send_urgently(&self, text: &str) -> Letter {
        self.send_with(text, &["--deadline", "500ms"])
    }

    #[track_caller]
    fn send_with(&self, text: &str, options: &[&str]) -> Letter {
        let send = self.world.hailer(["--as", "lead", "send", text, "--to", "api"]);
        let mut sent = send.args(options).json();
        let id = sent["id"].as_str().unwrap().to_owned();
        Letter { id, text: text.to_owned(), recipient: sent["recipients"][0].take() }
    }

    #[track_caller]
    pub fn receipt(&self, letter: &Letter) -> Value {
        receipt(self.world, &letter.id)
    }

    /// How often the model has been called.
    pub fn calls(&self) -> usize {
        self.model.requests().len()
    }

    /// Waits for the receipt and the end of the turn, and requires that the conversation holds the letter once.
    #[track_caller]
    pub fn heard_once(&self, letter: &Letter) {
        let text = &letter.text;
        self.model.wait_for(text);
        until("the model's step to be seen", || self.receipt(letter)["confirmed_at"].is_string());
        self.wait_until("idle");
        let latest = self.model.requests().pop().unwrap();
        assert_eq!(latest.conversation.matches(text).count(), 1, "{text}");
    }
}

impl Letter {
    /// What `send` said would happen.
    pub fn outlook(&self) -> &str {
        self.recipient["outlook"].as_str().unwrap()
    }
}
