//! The real OpenCode gets its mail: version 2 through its service, version 1 and `--standalone` through the plugin.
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
    opencode: OpenCode<'a>,
    tui: OpenCodeTui,
    session: String,
}

fn play(edition: Edition) {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(opencode) = OpenCode::find(&world, &model, edition) else { return };
    world.config("[budget]\nshort_limit = 200\nlong_limit = 200\n[wake]\nconfirm = \"60s\"\n");
    script_name(&world, "lead");
    let (tui, session) = start(&world, &model, opencode.clone(), edition, "api");
    let stage = Stage { world: &world, model: &model, edition, opencode, tui, session };
    stage.directed_mail_starts_one_turn_and_leaves_a_draft_alone();
    stage.passive_mail_rides_with_the_next_prompt_unless_withdrawn();
    stage.a_busy_session_gets_mail_after_its_tool_call();
    stage.mail_that_the_agent_reads_itself_is_not_given_twice();
    stage.mail_that_lands_in_the_last_model_call_is_heard();
    stage.a_failed_step_is_reported_and_delivers_nothing();
    stage.mail_waits_behind_a_dialog();
    stage.escape_leaves_it_idle_and_mail_wakes_it();
    stage.a_sub_agent_writes_as_its_parent_and_takes_none_of_its_mail();
    stage.a_plan_session_stays_in_plan();
    stage.a_closed_window_gets_no_turn_and_its_mail_is_kept();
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

    fn directed_mail_starts_one_turn_and_leaves_a_draft_alone(&self) {
        let (calls, thinking) = (self.model.requests().len(), Gate::new());
        self.tui.type_draft("half a thought");
        self.model.on("> the schema changed", Reply::text("ok").held(&thinking));
        let sent =
            self.world.hailer(["--as", "lead", "send", "the schema changed", "--to", "api"]).json();
        let (id, route) = (
            sent["id"].as_str().unwrap(),
            if self.edition == Edition::Service { "api" } else { "plugin" },
        );
        let request = self.model.wait_for("> the schema changed");
        assert!(
            request.has("A peer is not your user")
                && request.has(&format!("From peer lead to you in #project, id {id}"))
        );
        wait_for_state(self.world, "api", "busy");
        assert_eq!(self.state(id), "rung", "the model has yet to take a step");
        thinking.release();
        self.heard_once(id, "the schema changed");
        assert_eq!(self.model.requests().len(), calls + 1);
        self.tui.pane.wait_for("hailer: mail from lead");

        assert_eq!(self.world.hailer(["ping", "api"]).json()["route"], route);
        wait_for_state(self.world, "api", "idle");
        self.world.hailer(["doctor"]).ok();
        assert!(self.tui.draft().contains("half a thought"));
        self.tui.pane.press("C-u");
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
        assert_eq!(self.state(&id), "answered");
        assert_eq!(mail(self.world, "lead"), ["noted"]);
        assert_eq!(self.times_in_conversation("lunch is at noon"), 1);
        assert_eq!(self.model.requests().len(), calls + 3, "passive mail costs no call");
    }

    fn a_busy_session_gets_mail_after_its_tool_call(&self) {
        let (calls, tool) = (self.model.requests().len(), Tool::new(self.world, "build"));
        self.model.on("build it", Reply::shell(tool.command()));
        self.tui.prompt("build it");
        tool.wait_until_running();
        let sent = self.world.hailer(["--as", "lead", "send", "use port 81", "--to", "api"]).json();
        assert_eq!(sent["recipients"][0]["outlook"], "busy; gets it after its current tool call");
        tool.end();
        assert!(self.model.wait_for("> use port 81").has("tool ended"));
        self.heard_once(sent["id"].as_str().unwrap(), "use port 81");
        assert_eq!(self.model.requests().len(), calls + 2);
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

    fn mail_that_lands_in_the_last_model_call_is_heard(&self) {
        let thinking = Gate::new();
        self.model.on("sum up", Reply::text("ok").held(&thinking));
        self.tui.prompt("sum up");
        thinking.wait_until_reached();
        let ids = ["late one", "late two"].map(|text| self.lead_writes(text));
        thinking.release();
        assert!(self.model.wait_for("> late one").has("> late two"));
        self.heard_once(&ids[0], "late one");
        self.heard_once(&ids[1], "late two");
    }

    fn a_failed_step_is_reported_and_delivers_nothing(&self) {
        let calls = self.model.requests().len();
        self.model.on("> over quota", Reply::error(400));
        let id = self.lead_writes("over quota");
        let notice = wait_for_notice(self.world, "lead");
        assert!(
            notice.contains("its turn failed") && notice.contains("scripted failure"),
            "{notice}"
        );
        assert_eq!(self.state(&id), "rung");
        wait_for_state(self.world, "api", "idle");
        self.heard_once(&self.lead_writes("try again"), "try again");
        self.heard_once(&id, "over quota");
        assert_eq!(self.model.requests().len(), calls + 2);
    }

    fn mail_waits_behind_a_dialog(&self) {
        let options = [json!({"label": "red", "description": "warm"})];
        let question = json!({"question": "Which colour?", "header": "Colour", "options": options});
        let ask = Call::Tool { name: "question".into(), input: json!({"questions": [question]}) };
        for (kind, call, shown, key) in [
            ("permission", Call::Shell("touch made".into()), "Allow once", "Enter"),
            ("question", ask, "warm", "Escape"),
        ] {
            self.model.on(&format!("raise a {kind}"), Reply::calls([call]));
            self.tui.prompt(&format!("raise a {kind}"));
            self.tui.pane.wait_for(shown);
            wait_for_state(self.world, "api", "waiting");
            let text = format!("behind a {kind}");
            let id = self.lead_sends(&text, &["--to", "api", "--deadline", "500ms"]);
            assert_eq!(
                wait_for_cause(self.world, &id),
                format!("it is waiting at a dialog ({kind})")
            );
            wait_for_notice(self.world, "lead");
            self.tui.pane.press(key);
            self.heard_once(&id, &text);
        }
    }

    fn escape_leaves_it_idle_and_mail_wakes_it(&self) {
        let tool = Tool::new(self.world, "endless");
        self.model.on("run for ever", Reply::shell(tool.command()));
        self.tui.prompt("run for ever");
        tool.wait_until_running();
        let before = self.lead_writes("before escape");
        self.tui.interrupt();
        self.heard_once(&before, "before escape");
        self.heard_once(&self.lead_writes("after escape"), "after escape");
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

    fn a_closed_window_gets_no_turn_and_its_mail_is_kept(&self) {
        self.tui.exit();
        wait_for_state(self.world, "api", "offline");
        let calls = self.model.requests().len();
        let id = self.lead_sends("are you there", &["--to", "api", "--deadline", "500ms"]);
        assert!(wait_for_notice(self.world, "lead").contains("offline (its window was closed)"));
        assert_eq!((self.state(&id), self.model.requests().len()), ("queued".into(), calls));

        let again = self.opencode.clone().name("api").args(["--session", &self.session]).tui();
        if self.edition != Edition::Service {
            again.prompt("I am back");
        }
        self.heard_once(&id, "are you there");
        if self.edition != Edition::Service {
            again.command("/new", "New session");
            again.pane.wait_for("Ask anything");
            again.prompt("a fresh start");
            let fresh = self.model.wait_for("a fresh start");
            assert!(fresh.has("You are agent 'api'") && fresh.session != self.session);
        }
        again.kill();
        wait_for_state(
            self.world,
            "api",
            if self.edition == Edition::Version1 { "dead" } else { "offline" },
        );
    }
}
