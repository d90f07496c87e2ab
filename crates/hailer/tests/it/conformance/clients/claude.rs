//! Claude Code.

use crate::conformance::plain::writing;
use hailer_testkit::{Call, Claude, Model, Pane, Reply, Run, Sealed, Tui};
use serde_json::{Value, json};
use std::path::Path;

use crate::conformance::driver::{Driver, Facts, KeptMailComes, Window};
use crate::conformance::stage::{GREETING, Stage};
use crate::spawn_scene::configure;

conform!(find);

pub fn find<'world>(world: &'world Sealed, model: &Model) -> Option<Box<dyn Driver + 'world>> {
    Some(Box::new(Claude::find(world, model)?))
}

impl Driver for Claude<'_> {
    fn facts(&self) -> Facts {
        Facts {
            client: hailer_host::clients::claude::CLIENT,
            edition: None,
            route: "inbox",
            hooks: Some(["PostToolUse", "PostToolUseFailure", "Stop"]),
            failure: (429, "429"),
            dialog: ("Do you want to proceed?", "waiting at a dialog"),
            closed: "offline (its session ended)",
            killed: "dead",
            kept_mail_comes: KeptMailComes::AtOnce,
            model: "haiku",
            left_plan: Some("Exited Plan Mode"),
        }
    }

    fn open(&self, name: Option<&str>, session: Option<&str>) -> Box<dyn Window> {
        let rules = json!({"allow": ["Bash", "Edit", "Write"], "ask": ["Bash(touch *)"]});
        let claude =
            name.into_iter().fold(self.clone().setting("permissions", rules), Claude::name);
        Box::new(session.into_iter().fold(claude, Claude::resume).tui().unwrap())
    }

    fn hailer(&self) -> Run {
        Claude::hailer(self)
    }

    fn for_spawning(&self, world: &Sealed) -> Vec<String> {
        configure(world, "task.idle = '10m'");
        Claude::for_spawning(self.clone());
        let folder = world.folder("it's $(new) é").display().to_string();
        let command = "claude --permission-mode manual --allowedTools Bash";
        ["--dir", &folder, "--trust", "--model", "haiku", "--cmd", command].map(String::from).into()
    }

    fn write(&self, file: &Path) -> Reply {
        writing(["Write", "file_path", "content"], file)
    }

    fn ask(&self, _window: &dyn Window, mut question: Value) -> Reply {
        question["multiSelect"] = false.into();
        Reply::calls([Call::Tool {
            name: "AskUserQuestion".into(),
            input: json!({ "questions": [question] }),
        }])
    }

    fn leave_session(&self, _stage: &Stage) {
        self.clone().name("api").plan_mode().headless(GREETING).wait().ok();
    }
}

impl Window for Tui {
    fn pane(&self) -> &Pane {
        &self.pane
    }

    fn has_draft(&self, text: &str) -> bool {
        self.draft().as_deref() == Some(text)
    }

    fn type_draft(&self, text: &str) {
        Tui::type_draft(self, text);
    }

    fn prompt(&self, text: &str) {
        Tui::prompt(self, text);
    }

    fn new_conversation(&self, _stage: &Stage) {
        self.clear();
    }

    fn exit(&self) {
        Tui::exit(self);
    }

    fn kill(&self) {
        Tui::kill(self);
    }
}
