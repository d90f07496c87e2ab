//! What only OpenCode does, since it is handed its mail. The rest is in [`crate::conformance`].
//!
//! A TUI takes seconds to start, so each edition goes through all the scenes in one.

use hailer_testkit::{Call, Edition, Gate, Model, OpenCode, OpenCodeTui, Reply, Sealed, until};
use serde_json::{Value, json};

use crate::scene::{mail, receipt, script_name, send, wait_for_cause, wait_for_notice};

/// A TUI whose session holds the name, and its session's id.
pub fn start(
    world: &Sealed,
    model: &Model,
    opencode: OpenCode,
    edition: Edition,
    name: &str,
) -> (OpenCodeTui, String) {
    let cue = format!("you are {name}");
    if edition == Edition::Service {
        model.on(&cue, Reply::shell(format!("hailer register {name}")));
    } else {
        world.hailer(["setup", "--client", "opencode"]).ok();
    }
    let tui = opencode.name(name).tui();
    tui.prompt(&cue);
    let session = model.wait_for(&format!("You are agent '{name}'")).session.clone();
    wait_for_state(world, name, "idle");
    (tui, session)
}

pub fn view(world: &Sealed, name: &str) -> Value {
    let who = world.hailer(["who"]).json();
    let mut agents = who["agents"].as_array().unwrap().iter();
    agents.find(|agent| agent["name"] == name).cloned().unwrap_or_default()
}

#[track_caller]
pub fn wait_for_state(world: &Sealed, name: &str, state: &str) {
    until(&format!("hailer to see {name} {state}"), || {
        view(world, name)["status"]["state"] == state
    });
}

/// A command that runs until the test lets it end.
pub struct Tool(std::path::PathBuf);

impl Tool {
    pub fn new(world: &Sealed, name: &str) -> Self {
        Self(world.project().join(name))
    }

    pub fn command(&self) -> String {
        let file = self.0.display();
        format!("echo > {file}.runs; until test -e {file}; do sleep 0.05; done; echo tool ended")
    }

    #[track_caller]
    pub fn wait_until_running(&self) {
        until("the tool to run", || self.0.with_extension("runs").exists());
    }

    pub fn end(&self) {
        std::fs::write(&self.0, "").unwrap();
    }
}

struct Stage<'a> {
    world: &'a Sealed,
    model: &'a Model,
    edition: Edition,
    tui: OpenCodeTui,
}

fn play(edition: Edition) {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(opencode) = OpenCode::find(&world, &model, edition) else { return };
    world.config("[budget]\nshort_limit = 200\nlong_limit = 200\n[wake]\nconfirm = \"60s\"\n");
    script_name(&world, "lead");
    let (tui, _) = start(&world, &model, opencode, edition, "api");
    let stage = Stage { world: &world, model: &model, edition, tui };
    stage.passive_mail_rides_with_the_next_prompt_unless_withdrawn();
    stage.mail_that_the_agent_reads_itself_is_not_given_twice();
    stage.mail_waits_behind_a_question();
    stage.a_sub_agent_writes_as_its_parent_and_takes_none_of_its_mail();
    stage.a_plan_session_stays_in_plan();
    assert!(!world.logs().contains("carry"), "{}", world.logs());
}

#[test]
fn version_2_is_reached_through_its_service_with_nothing_installed() {
    play(Edition::Service);
}

#[test]
fn a_standalone_version_2_is_reached_through_the_plugin() {
    play(Edition::Standalone);
}

#[test]
fn version_1_is_reached_through_the_plugin() {
    play(Edition::Version1);
}

impl Stage<'_> {
    fn lead_sends(&self, text: &str, options: &[&str]) -> String {
        send(self.world.hailer(["--as", "lead", "send", text]).args(options))
    }

    fn lead_writes(&self, text: &str) -> String {
        self.lead_sends(text, &["--to", "api"])
    }

    fn state(&self, id: &str) -> Value {
        receipt(self.world, id)["state"].take()
    }

    /// Waits for the receipt and the end of the turn, and requires that the conversation holds the text once.
    #[track_caller]
    fn heard_once(&self, id: &str, text: &str) {
        until("the model's step to be seen", || {
            receipt(self.world, id)["confirmed_at"].is_string()
        });
        wait_for_state(self.world, "api", "idle");
        assert_eq!(self.times_in_conversation(text), 1, "{text}");
    }

    fn times_in_conversation(&self, text: &str) -> usize {
        let latest = self.model.requests().into_iter().rfind(|request| !request.from_subagent);
        latest.unwrap().conversation.matches(&format!("> {text}")).count()
    }

    fn passive_mail_rides_with_the_next_prompt_unless_withdrawn(&self) {
        let calls = self.model.requests().len();
        self.lead_sends("lunch is at noon", &[]);
        let (post, letter) = (
            self.lead_sends("wrong post", &[]),
            self.lead_sends("wrong letter", &["--to", "api", "--quiet"]),
        );
        for id in [&post, &letter] {
            self.world.hailer(["--as", "lead", "withdraw", id]).ok();
        }
        let id = self.lead_sends("no hurry", &["--to", "api", "--quiet"]);
        assert_eq!(self.state(&id), "queued");
        self.tui.prompt("carry on");
        let request = self.model.wait_for("carry on");
        assert!(
            request.has("> lunch is at noon") && request.has("> no hurry") && !request.has("wrong")
        );
        assert_eq!(request.newest.matches("[hailer]").count(), 1, "one frame holds it all");
        // An answer needs no daemon to have seen the step.
        wait_for_state(self.world, "api", "idle");
        self.model.on("> say so", Reply::shell(format!("hailer send --reply-to {id} noted")));
        self.heard_once(&self.lead_writes("say so"), "say so");
        self.tui.pane.wait_for("hailer: mail from lead");
        assert_eq!(self.state(&id), "answered");
        assert_eq!(mail(self.world, "lead"), ["noted"]);
        assert_eq!(self.times_in_conversation("lunch is at noon"), 1);
        assert_eq!(self.model.requests().len(), calls + 3, "passive mail costs no call");
    }

    fn mail_that_the_agent_reads_itself_is_not_given_twice(&self) {
        let tool = Tool::new(self.world, "look");
        self.model.on("look for mail", Reply::shell(format!("{}; hailer read", tool.command())));
        self.tui.prompt("look for mail");
        tool.wait_until_running();
        let id = self.lead_writes("fetch me");
        tool.end();
        assert!(self.model.wait_for("> fetch me").tool_results[0].contains("> fetch me"));
        self.heard_once(&id, "fetch me");
    }

    fn mail_waits_behind_a_question(&self) {
        let options = [json!({"label": "red", "description": "warm"})];
        let question = json!({"question": "Which colour?", "header": "Colour", "options": options});
        let ask = Call::Tool { name: "question".into(), input: json!({"questions": [question]}) };
        self.model.on("ask me", Reply::calls([ask]));
        self.tui.prompt("ask me");
        self.tui.pane.wait_for("warm");
        wait_for_state(self.world, "api", "waiting");
        let id = self.lead_sends("behind a question", &["--to", "api", "--deadline", "500ms"]);
        assert_eq!(wait_for_cause(self.world, &id), "it is waiting at a dialog (question)");
        wait_for_notice(self.world, "lead");
        self.tui.pane.press("Escape");
        self.heard_once(&id, "behind a question");
    }

    fn a_sub_agent_writes_as_its_parent_and_takes_none_of_its_mail(&self) {
        let (tool, thinking) = (Tool::new(self.world, "errand"), Gate::new());
        let command = format!("{}; hailer send --to lead found; hailer read", tool.command());
        self.model.on("delegate", Reply::subagent("an errand"));
        self.model.on("an errand", Reply::shell(command));
        self.model.on("> for the parent", Reply::text("ok").held(&thinking));
        self.tui.prompt("delegate");
        tool.wait_until_running();
        let id = self.lead_writes("for the parent");
        tool.end();
        assert!(!self.model.wait_for("> for the parent").from_subagent);
        self.model.wait_for_request("the refusal", |r| r.from_subagent && r.has("a sub-agent"));
        assert_eq!(
            view(self.world, "api")["status"]["state"],
            "busy",
            "only the sub-agent has ended"
        );
        thinking.release();
        self.heard_once(&id, "for the parent");
        let read = self.world.hailer(["--as", "lead", "read"]).json();
        assert_eq!(read["messages"][0]["from"], "api");
    }

    fn a_plan_session_stays_in_plan(&self) {
        self.tui.pane.press(if self.edition == Edition::Version1 { "Tab" } else { "BTab" });
        self.tui.pane.wait_for("Plan ·");
        self.tui.prompt("only plan");
        let planning = self.model.wait_for("only plan");
        wait_for_state(self.world, "api", "idle");
        self.heard_once(&self.lead_writes("edit it now"), "edit it now");
        let woken = self.model.wait_for("> edit it now");
        assert!(woken.conversation.to_lowercase().contains("plan mode"));
        assert!(!woken.newest.to_lowercase().contains("build"), "{}", woken.newest);
        assert_eq!(woken.body["tools"], planning.body["tools"]);
    }
}
