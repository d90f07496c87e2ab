//! The real clients' models get their mail, whatever became of the output of the command that fetched it.

use hailer_testkit::{Call, Edition, Gate, Model, OpenCode, Reply, Sealed, until};
use serde_json::json;

use crate::codex_scene::set_up_codex;
use crate::opencode::Tool;
use crate::scene::{receipt, script_name, send, set_up_claude};

/// A real session named `api`, and the way to prompt it.
struct Stage<'a> {
    world: &'a Sealed,
    model: &'a Model,
    prompt: &'a dyn Fn(&str),
}

impl Stage<'_> {
    fn lead_sends(&self, scene: &str, options: &[&str]) -> String {
        let text = format!("{scene} begins\n{}{scene} ends", "and goes on\n".repeat(8));
        send(self.world.hailer(["--as", "lead", "send", &text]).args(options))
    }

    /// Has the model run the command while a letter and a post wait.
    fn runs(&self, scene: &str, command: &str) {
        let (tool, cue) = (Tool::new(self.world, scene), format!("play {scene}"));
        self.model.on(&cue, Reply::shell(format!("{}; {command}", tool.command())));
        (self.prompt)(&cue);
        tool.wait_until_running();
        let post = format!("{scene}-post");
        self.lead_sends(&post, &[]);
        let id = self.lead_sends(scene, &["--to", "api"]);
        tool.end();
        self.heard_once(&id, &[scene, &post]);
    }

    /// Waits for the end of the turn, and requires that the conversation holds the end of each text once.
    #[track_caller]
    fn heard_once(&self, id: &str, scenes: &[&str]) {
        until("the model's step to be seen", || {
            receipt(self.world, id)["confirmed_at"].is_string()
        });
        crate::opencode::wait_for_state(self.world, "api", "idle");
        let cue = format!("{} is over", scenes[0]);
        (self.prompt)(&cue);
        let request = self.model.wait_for(&cue);
        for scene in scenes {
            assert_eq!(
                request.conversation.matches(&format!("{scene} ends")).count(),
                1,
                "{scene}"
            );
        }
        crate::opencode::wait_for_state(self.world, "api", "idle");
    }

    fn play(&self) {
        self.runs("whole", "hailer read");
        self.runs("headed", "hailer read | head -5");
        self.runs("buried", "seq 30000; hailer read; seq 30000");
    }
}

#[test]
fn claude_code_gets_what_was_cut_and_nothing_twice() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    script_name(&world, "lead");
    let Some(tui) = claude.name("api").allow("Bash").allow("Read").tui() else { return };
    let stage = Stage { world: &world, model: &model, prompt: &|text| tui.prompt(text) };
    stage.play();

    // The reply of an MCP tool.
    let gate = Gate::new();
    let read = Call::Tool { name: "mcp__hailer__read_messages".into(), input: json!({}) };
    model.on("use the tool", Reply::calls([read]).held(&gate));
    tui.prompt("use the tool");
    gate.wait_until_reached();
    let id = stage.lead_sends("tool", &["--to", "api"]);
    gate.release();
    stage.heard_once(&id, &["tool"]);
    assert_eq!(receipt(&world, &id)["via"], "read");

    // A wait in the background, whose output the model looks at or does not.
    for (scene, via) in [("ignored", "Stop hook"), ("fetched", "wait")] {
        let output = world.project().join(scene);
        let command = format!("hailer wait > {}", output.display());
        let input = json!({"command": command, "run_in_background": true});
        model.on("listen", Reply::calls([Call::Tool { name: "Bash".into(), input }]));
        if scene == "fetched" {
            let read = Call::Tool { name: "Read".into(), input: json!({"file_path": output}) };
            model.on("<task-notification>", Reply::calls([read]));
        }
        world.hailer(["--as", "api", "roster", "enrol"]).ok();
        let heartbeat = || world.hailer(["roster"]).json()["agents"][0]["last_heartbeat"].take();
        let earlier = heartbeat();
        tui.prompt("listen");
        until("the wait to block", || heartbeat() != earlier);
        model.wait_for_request("the turn's end", |it| {
            it.conversation.matches("in background with ID").count()
                > usize::from(scene == "fetched")
        });
        crate::opencode::wait_for_state(&world, "api", "idle");
        let id = stage.lead_sends(scene, &["--to", "api"]);
        stage.heard_once(&id, &[scene]);
        assert_eq!(receipt(&world, &id)["via"], via);
    }
}

#[test]
fn a_claude_code_sub_agent_takes_neither_its_parents_mail_nor_its_name() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    script_name(&world, "lead");
    let (parent, child) = (Gate::new(), Gate::new());
    let gates = (parent.clone(), child.clone());
    let command = "hailer read; hailer read --skip-posts; hailer register helper; hailer unregister; echo child ended";
    model.script(move |request| match (request.from_subagent, request.tool_results.is_empty()) {
        (true, true) => Reply::shell(command).held(&gates.1),
        (false, true) if request.has("please begin") => Reply::subagent("the small task"),
        (false, false) => Reply::text("ok").held(&gates.0),
        _ => Reply::text("ok"),
    });

    let session = claude.name("api").allow("Bash").headless("please begin");
    child.wait_until_reached();
    parent.wait_until_reached();
    let id = send(world.hailer(["--as", "lead", "send", "for the parent", "--to", "api"]));
    child.release();
    let said = model.wait_for("child ended");
    assert_eq!(receipt(&world, &id)["state"], "queued");
    assert_eq!(said.newest.matches("a sub-agent cannot").count(), 3, "{}", said.newest);
    model.on("> for the parent", Reply::shell("hailer register boss"));
    parent.release();
    session.wait().ok();

    model.wait_for_request("the parent's mail", |it| {
        !it.from_subagent && it.has("> for the parent")
    });
    model.wait_for("You are agent 'boss'");
}

#[test]
fn codex_gets_what_was_cut_and_nothing_twice() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    let Some(api) = crate::codex_scene::start(&world, &model, codex, "api") else { return };
    Stage { world: &world, model: &model, prompt: &|text| api.tui.prompt(text) }.play();
}

fn play_opencode(edition: Edition) {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(opencode) = OpenCode::find(&world, &model, edition) else { return };
    script_name(&world, "lead");
    let (tui, _) = crate::opencode::start(&world, &model, opencode, edition, "api");
    Stage { world: &world, model: &model, prompt: &|text| tui.prompt(text) }.play();
}

#[test]
fn opencode_2_gets_what_was_cut_and_nothing_twice() {
    play_opencode(Edition::Service);
}

#[test]
fn opencode_1_gets_what_was_cut_and_nothing_twice() {
    play_opencode(Edition::Version1);
}
