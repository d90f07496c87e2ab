//! The driver of a client that differs from the others only in data.

use hailer_testkit::Call;
use std::path::Path;
use std::time::{Duration, Instant};

use hailer_core::client::ability::Ability;
use hailer_testkit::{NpmClient, NpmTui, Pane, Reply, Run, Sealed, until};
use serde_json::{Value, json};

use super::driver::{Driver, Facts, Window};
use super::scenarios::{permission_is_only_shown, question_is_only_shown};
use super::stage::{GREETING, Stage};
use crate::spawn_scene::configure;

/// It runs any command without asking, but for `touch`.
pub struct Plain<'world> {
    pub client: NpmClient<'world>,
    pub ways: &'static Ways,
}

pub struct Ways {
    pub facts: fn() -> Facts,
    /// What its screen shows once it takes input.
    pub ready: &'static str,
    /// The lines of its input box, among those of its screen.
    pub input_box: fn(Vec<&str>) -> String,
    pub resume: &'static str,
    pub new_conversation: &'static str,
    pub exit: &'static str,
    pub mcp_prefix: &'static str,
    /// The words before the prompt of a run with no window.
    pub one_shot: &'static [&'static str],
    /// Its tool that makes a file, and that tool's names for the path and the text.
    pub write: [&'static str; 3],
    pub ask: fn(Value) -> Reply,
    pub interrupt: fn(&Pane),
    pub dismiss: fn(&Pane),
    pub quirks: &'static [Quirk],
    /// Proves what it does in place of an ability, other than answering a dialog.
    pub instead: Option<fn(&Stage)>,
}

/// Each answers one of a [`Driver`]'s questions.
#[derive(PartialEq)]
pub enum Quirk {
    HidesItsName,
    RepeatsAFailedWake,
    ForgetsAFailedPrompt,
}

/// A hook of the user's own, in Claude Code's shape, that tells the scripted model which session calls. `id` is for the shell.
pub fn hooks_naming_the_session(event: &str, id: &str) -> Value {
    let reply = json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": "[session %s]"}});
    json!({event: [{"hooks": [{"type": "command", "command": format!("printf '{reply}' \"{id}\"")}]}]})
}

pub fn writing([tool, path, text]: [&str; 3], file: &Path) -> Reply {
    Reply::calls([Call::Tool { name: tool.into(), input: json!({path: file, text: "written"}) }])
}

/// The lines above the last `RULES` rules, back to the rule before those.
pub fn above_rules<const RULES: usize>(lines: Vec<&str>) -> String {
    let mut parts = lines.rsplit(|line| line.starts_with("──"));
    parts.nth(RULES).filter(|_| parts.next().is_some()).unwrap_or_default().concat()
}

impl<'world> Plain<'world> {
    /// As if another client had started it, for which its commands must not be taken.
    fn nested(&self) -> NpmClient<'world> {
        self.client.clone().env("CLAUDE_CODE_SESSION_ID", "outer")
    }
}

impl Driver for Plain<'_> {
    fn facts(&self) -> Facts {
        (self.ways.facts)()
    }

    fn open(&self, name: Option<&str>, session: Option<&str>) -> Box<dyn Window> {
        let client = name.into_iter().fold(self.nested(), |it, name| it.env("HAILER_NAME", name));
        let client = client.args(session.into_iter().flat_map(|id| [self.ways.resume, id]));
        Box::new(PlainWindow {
            tui: client.tui(|screen| screen.contains(self.ways.ready)),
            ways: self.ways,
        })
    }

    fn hailer(&self) -> Run {
        self.client.hailer()
    }

    fn for_spawning(&self, world: &Sealed) -> Vec<String> {
        configure(world, "task.idle = '10m'\ntyping.keyboard_quiet = '1ms'\ntyping.gap = '1ms'");
        self.client.for_spawning();
        let Facts { client, model, hooks, .. } = self.facts();
        let model = if hooks.is_some() { model } else { &format!("mock/{model}") };
        ["--client", client.as_str(), "--model", model, "--trust"].map(String::from).into()
    }

    fn mcp_prefix(&self) -> Option<&'static str> {
        Some(self.ways.mcp_prefix)
    }

    fn shows_its_name(&self) -> bool {
        !self.ways.quirks.contains(&Quirk::HidesItsName)
    }

    fn repeats_a_failed_wake(&self) -> bool {
        self.ways.quirks.contains(&Quirk::RepeatsAFailedWake)
    }

    fn write(&self, file: &Path) -> Reply {
        writing(self.ways.write, file)
    }

    fn ask(&self, _window: &dyn Window, question: Value) -> Reply {
        (self.ways.ask)(question)
    }

    fn leave_session(&self, stage: &Stage) {
        stage.set_up(&[]);
        let client =
            self.client.clone().env("HAILER_NAME", "api").args(self.ways.one_shot).args([GREETING]);
        client.command().spawn().wait_within(4 * hailer_testkit::PATIENCE).ok();
    }

    fn forgets_a_failed_prompt(&self) -> bool {
        self.ways.quirks.contains(&Quirk::ForgetsAFailedPrompt)
    }

    fn instead(&self, ability: Ability, stage: &Stage) {
        match ability {
            Ability::Permission => permission_is_only_shown(stage),
            Ability::Question => question_is_only_shown(stage),
            _ => self.ways.instead.expect("a proof of what happens instead")(stage),
        }
    }
}

struct PlainWindow {
    tui: NpmTui,
    ways: &'static Ways,
}

impl PlainWindow {
    fn submit(&self, text: &str, is_taken: impl Fn() -> bool) {
        self.type_draft(text);
        let mut pressed: Option<Instant> = None;
        until(&format!("the client to take {text:?}"), || {
            // It may take an Enter for a part of a paste, or drop one while it loads.
            if pressed
                .is_none_or(|at| at.elapsed() > Duration::from_secs(5) && self.has_draft(text))
                && !is_taken()
            {
                self.pane().press("Right");
                self.pane().press("Enter");
                pressed = Some(Instant::now());
            }
            is_taken()
        });
    }
}

impl Window for PlainWindow {
    fn pane(&self) -> &Pane {
        &self.tui.pane
    }

    fn has_draft(&self, text: &str) -> bool {
        (self.ways.input_box)(self.pane().capture().lines().collect()).contains(text)
    }

    fn type_draft(&self, text: &str) {
        self.pane().type_text(text);
        until(&format!("the input box to show {text:?}"), || self.has_draft(text));
    }

    fn prompt(&self, text: &str) {
        self.submit(text, || !self.has_draft(text));
    }

    fn interrupt(&self) {
        (self.ways.interrupt)(self.pane());
    }

    fn dismiss(&self) {
        (self.ways.dismiss)(self.pane());
    }

    fn new_conversation(&self, stage: &Stage) {
        let session = || crate::opencode::view(stage.world, "api")["session"].clone();
        let old = session();
        self.prompt(self.ways.new_conversation);
        if stage.is_handed_mail() {
            self.pane().wait_for("Ask anything");
        } else {
            until("the old conversation to end", || session() != old);
        }
    }

    fn exit(&self) {
        self.submit(self.ways.exit, || self.tui.has_ended());
    }

    fn kill(&self) {
        self.tui.kill();
    }
}
