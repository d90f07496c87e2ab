//! OpenCode, in its three editions. The plugin reaches each version through code of its own.

use crate::conformance::plain::writing;
use hailer_core::client::ability::Ability;
use hailer_testkit::{Call, Edition, Model, OpenCode, OpenCodeTui, Pane, Reply, Run, Sealed};
use serde_json::{Value, json};
use std::path::Path;

use crate::conformance::driver::{Driver, Facts, KeptMailComes, Window};
use crate::conformance::scenarios::question_is_only_shown;
use crate::conformance::stage::{BRIEFING, Stage};
use crate::spawn_scene::configure;

mod shared_service {
    conform!(|world, model| super::find(world, model, super::Edition::Service));
}

/// Its runs are those of the service's edition, which is the same program.
mod standalone {
    conform!(|world, model| super::find(world, model, super::Edition::Standalone) =>
        in_one_session, set_up, spawn);
}

/// It has the same plugin file as `standalone`.
mod version_1 {
    conform!(|world, model| super::find(world, model, super::Edition::Version1) =>
        in_one_session, spawn, headless_run);
}

struct OpenCodeDriver<'world> {
    opencode: OpenCode<'world>,
    edition: Edition,
}

pub fn find<'world>(
    world: &'world Sealed,
    model: &Model,
    edition: Edition,
) -> Option<Box<dyn Driver + 'world>> {
    Some(Box::new(OpenCodeDriver { opencode: OpenCode::find(world, model, edition)?, edition }))
}

impl Driver for OpenCodeDriver<'_> {
    fn facts(&self) -> Facts {
        let (edition, route, kept_mail_comes, killed) = match self.edition {
            Edition::Service => ("shared service", "api", KeptMailComes::AtOnce, "offline"),
            Edition::Standalone => {
                ("--standalone", "plugin", KeptMailComes::WithNextPrompt, "offline")
            }
            Edition::Version1 => ("version 1", "plugin", KeptMailComes::WithNextPrompt, "dead"),
        };
        Facts {
            client: hailer_host::clients::opencode::CLIENT,
            edition: Some(edition),

            route,
            hooks: None,
            failure: (400, "scripted failure"),
            dialog: ("Allow once", "it is waiting at a dialog (permission)"),
            closed: "offline (its window was closed)",
            killed,
            kept_mail_comes,
            model: "other",
            left_plan: Some("changed from plan to build"),
        }
    }

    fn open(&self, name: Option<&str>, session: Option<&str>) -> Box<dyn Window> {
        let opencode = name.into_iter().fold(self.opencode.clone(), OpenCode::name);
        Box::new(opencode.args(session.into_iter().flat_map(|id| ["--session", id])).tui())
    }

    fn hailer(&self) -> Run {
        self.opencode.hailer()
    }

    fn for_spawning(&self, world: &Sealed) -> Vec<String> {
        let own = match self.edition {
            Edition::Service => "",
            Edition::Standalone => "flags.opencode = ['--standalone']",
            Edition::Version1 => "wake.confirm = '2s'\ntyping.retry = '500ms'",
        };
        configure(world, &format!("task.idle = '10m'\n{own}"));
        self.opencode.clone().for_spawning();
        ["--client", "opencode", "--model", "mock/other"].map(String::from).into()
    }

    fn write(&self, file: &Path) -> Reply {
        writing(
            [
                "write",
                if self.edition == Edition::Version1 { "filePath" } else { "path" },
                "content",
            ],
            file,
        )
    }

    fn ask(&self, _window: &dyn Window, question: Value) -> Reply {
        Reply::calls([Call::Tool {
            name: "question".into(),
            input: json!({ "questions": [question] }),
        }])
    }

    fn leave_session(&self, stage: &Stage) {
        let plan = ["--agent", "plan"].into_iter().filter(|_| self.edition == Edition::Version1);
        let driver = Self { opencode: self.opencode.clone().args(plan), edition: self.edition };
        let (window, _) = stage.with(&driver).start();
        window.exit();
        stage.wait_until("offline");
    }

    fn instead(&self, ability: Ability, stage: &Stage) {
        let model = stage.model;

        let (window, session) = stage.start();
        match ability {
            Ability::NewConversation => {
                window.new_conversation(stage);
                window.prompt("a fresh start");
                let fresh = model.wait_for("a fresh start");
                assert!(fresh.session != session && !fresh.has(BRIEFING));
                model.session(&fresh.session).wait_for("You are agent '");
            }
            Ability::Question => return question_is_only_shown(stage),
            _ => panic!("nothing proves what happens instead of {ability}"),
        }
        model.session(&session).wait_for(&stage.send("are you there").text);
    }
}

impl Window for OpenCodeTui {
    fn pane(&self) -> &Pane {
        &self.pane
    }

    /// The sidebar shares the lines of the input box.
    fn has_draft(&self, text: &str) -> bool {
        self.draft().contains(text)
    }

    fn type_draft(&self, text: &str) {
        OpenCodeTui::type_draft(self, text);
    }

    fn prompt(&self, text: &str) {
        OpenCodeTui::prompt(self, text);
    }

    fn interrupt(&self) {
        OpenCodeTui::interrupt(self);
    }

    fn new_conversation(&self, _stage: &Stage) {
        self.command("/new", "New session");
        self.pane.wait_for("Ask anything");
    }

    fn exit(&self) {
        OpenCodeTui::exit(self);
    }

    fn kill(&self) {
        OpenCodeTui::kill(self);
    }
}
