//! A world with one client and the name `lead`, and the steps that the scenarios share.

use std::cell::RefCell;
use std::rc::Rc;

use hailer_core::client::ability::Ability;
use hailer_host::adapter::Adapter;
use hailer_host::registry::adapter;
use hailer_testkit::{Model, PATIENCE, Sealed, eventually_within, until};
use serde_json::Value;

use super::driver::{Driver, Facts, Window};
use crate::opencode::wait_for_state;
use crate::scene::{mail, receipt, script_name};

pub const GREETING: &str = "remember the otter";
pub const BRIEFING: &str = "You are agent 'api'";

/// Limits that a loaded machine does not reach.
const CONFIG: &str = "wake.sandbox_wait = '25s'\nwake.confirm = '60s'\n\
    budget.short_limit = 200\nbudget.long_limit = 200\n\
    typing.keyboard_quiet = '1ms'\ntyping.still = '100ms'\ntyping.enter_pause = '500ms'\n\
    typing.verify = '10s'\ntyping.retry = '200ms'\ntyping.gap = '1ms'\ntyping.glance = '20s'";

pub struct Stage<'a> {
    pub world: &'a Sealed,
    pub model: &'a Model,
    pub driver: &'a dyn Driver,
    pub facts: Facts,
    /// The window of `api` and its session's id, which one scenario leaves to the next.
    open: RefCell<Option<(Rc<dyn Window>, String)>>,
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
        Self { world, model, driver, facts: driver.facts(), open: RefCell::default() }
    }

    /// The same world, for another edition or other options.
    pub fn with(&self, driver: &'a dyn Driver) -> Self {
        Self { driver, facts: driver.facts(), open: RefCell::default(), ..*self }
    }

    /// Leaves nothing of the last scenario but its window.
    pub fn clear(&self) {
        if self.open.borrow().is_some() {
            self.wait_until("idle");
            self.world.config(CONFIG);
            self.model.forget();
            mail(self.world, "lead");
        }
    }

    /// Leaves the window to the next scenario. Its conversation must hold the [`GREETING`].
    pub fn keep(&self, window: Rc<dyn Window>, session: &str) {
        self.open.replace(Some((window, session.to_owned())));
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
        let setup =
            self.world.hailer(["setup", "--client", self.facts.client.as_str(), "--experimental"]);
        let done = setup.args(options).json()["clients"][0].take();
        self.driver.approve();
        done
    }

    /// An idle window named `api` whose model has had the [`GREETING`], and its session's id.
    pub fn start(&self) -> (Rc<dyn Window>, String) {
        if let Some(open) = self.open.borrow().clone() {
            return open;
        }
        self.set_up(&[]);
        let window: Rc<dyn Window> = self.driver.open(Some("api"), None).into();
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
