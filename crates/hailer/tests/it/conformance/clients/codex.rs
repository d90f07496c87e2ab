//! Codex, with its shared server and without.

use hailer_core::client::ability::Ability;
use hailer_testkit::{Call, Codex, CodexTui, Gate, Model, Pane, Reply, Run, Sealed};
use serde_json::{Value, json};
use std::path::Path;

use crate::conformance::driver::{Driver, Facts, KeptMailComes, Window};
use crate::conformance::scenarios::no_way_in;
use crate::conformance::stage::{GREETING, Stage};
use crate::spawn_scene::configure;

conform!(|world, model| find(world, model, None));

/// It has the same hooks. Its queue, which is read only every ten seconds, is in [`crate::codex_wake`].
mod no_daemon {
    conform!(|world, model| super::find(world, model, Some("--no-daemon")) => escape, permission);
}

struct CodexDriver<'world> {
    codex: Codex<'world>,
    /// The option that chooses it.
    edition: Option<&'static str>,
}

pub fn find<'world>(
    world: &'world Sealed,
    model: &Model,
    edition: Option<&'static str>,
) -> Option<Box<dyn Driver + 'world>> {
    Some(Box::new(CodexDriver { codex: Codex::find(world, model)?, edition }))
}

impl Driver for CodexDriver<'_> {
    fn facts(&self) -> Facts {
        Facts {
            client: hailer_host::clients::codex::CLIENT,
            edition: self.edition,
            route: if self.edition.is_some() { "queue" } else { "app-server" },
            hooks: Some(["PostToolUse", "PostToolUse", "Stop"]),
            failure: (400, "scripted failure"),
            dialog: ("May I?", "waiting at a dialog"),
            closed: "offline",
            killed: "offline",
            kept_mail_comes: KeptMailComes::WithNextMail,
            model: "other",
            left_plan: None,
        }
    }

    fn open(&self, name: Option<&str>, session: Option<&str>) -> Box<dyn Window> {
        let codex = name.into_iter().fold(self.codex.clone().args(self.edition), Codex::name);
        Box::new(codex.args(session.into_iter().flat_map(|id| ["resume", id])).tui().unwrap())
    }

    fn hailer(&self) -> Run {
        self.codex.hailer()
    }

    fn for_spawning(&self, world: &Sealed) -> Vec<String> {
        configure(world, "task.idle = '10m'");
        self.codex.clone().for_spawning();
        let folder = world.folder("untrusted").display().to_string();
        world.program("git").args(["init", "-q"]).cwd(&folder).ok();
        ["--client", "codex", "--model", "other", "--trust", "--dir", &folder]
            .map(String::from)
            .into()
    }

    fn approve(&self) {
        self.codex.trust_hooks();
    }

    fn touch(&self, file: &str) -> Reply {
        let input = json!({
            "cmd": format!("touch {file}"),
            "sandbox_permissions": "require_escalated",
            "justification": "May I?",
        });
        Reply::calls([Call::Tool { name: "exec_command".into(), input }])
    }

    fn write(&self, file: &Path) -> Reply {
        Reply::shell(format!(
            "apply_patch <<'E'\n*** Begin Patch\n*** Add File: {}\n+written\n*** End Patch\nE",
            file.display()
        ))
    }

    fn ask(&self, window: &dyn Window, mut question: Value) -> Reply {
        window.pane().press("BTab");
        window.pane().wait_for("Plan");
        question["id"] = "q".into();
        Reply::calls([Call::Tool {
            name: "request_user_input".into(),
            input: json!({ "questions": [question] }),
        }])
    }

    /// Not a TUI's, whose thread the server keeps for another minute.
    fn leave_session(&self, _stage: &Stage) {
        self.codex.clone().name("api").headless(GREETING).wait().ok();
    }

    fn instead(&self, ability: Ability, stage: &Stage) {
        if ability == Ability::Permission {
            let (window, _) = stage.start();
            stage.model.on("make a file", self.touch("made"));
            window.prompt("make a file");
            return no_way_in(stage, "touch made");
        }
        let ((window, _), never) = (stage.start(), Gate::new());
        stage.model.on("think for ever", Reply::text("unsaid").held(&never));
        window.prompt("think for ever");
        never.wait_until_reached();
        window.interrupt();
        window.pane().wait_for("interrupted");
        stage.wait_until("idle");

        let letter = stage.send("after Escape");
        stage.heard_once(&letter);
        assert_eq!(stage.receipt(&letter)["rings"][0]["route"], "typed");
    }
}

impl Window for CodexTui {
    fn pane(&self) -> &Pane {
        &self.pane
    }

    fn has_draft(&self, text: &str) -> bool {
        self.draft().as_deref() == Some(text)
    }

    fn type_draft(&self, text: &str) {
        CodexTui::type_draft(self, text);
    }

    fn prompt(&self, text: &str) {
        CodexTui::prompt(self, text);
    }

    fn new_conversation(&self, stage: &Stage) {
        CodexTui::prompt(self, "/new");
        stage.wait_until("offline");
    }

    fn exit(&self) {
        self.quit();
    }

    fn kill(&self) {
        CodexTui::kill(self);
    }
}
