//! hailer's extension in a client: installing it, and asking it through its socket.

use std::path::Path;
use std::time::Duration;

use hailer_core::agent::status::{Source, State, Status};
use hailer_core::text::excerpt;
use hailer_core::wake::Route;
use hailer_core::{Refusal, Timestamp, refusal};
use serde_json::{Value, json};

use super::Window;
use crate::adapter::{Target, WakeRoute};
use crate::os::socket;
use crate::setup::owned::plan_file;
use crate::setup::script::Script;
use crate::setup::{Diagnosis, Level, Plan, Request, SetupError};

const TIME_LIMIT: Duration = Duration::from_secs(5);
const FOLDER: &str = "extensions/hailer";
const LINK_FILE: &str = "link.mjs";
const LINK: Script = Script { kind: "extension", source: include_str!("link.mjs") };

/// A client's own part, which imports the link.
pub struct Extension {
    pub file: &'static str,
    pub source: &'static str,
}

impl Extension {
    pub fn plan(
        &self,
        folder: &Path,
        root: &Path,
        request: &Request,
        plan: &mut Plan,
    ) -> Result<(), SetupError> {
        let folder = folder.join(FOLDER);
        LINK.plan(root, &folder.join(LINK_FILE), request, plan)?;
        plan_file("the extension", root, &folder.join(self.file), self.source, request, plan)
    }

    /// `None` if that folder of the client's does not have it.
    pub fn check(&self, client: &str, folder: &Path, set_up: &str) -> Option<Diagnosis> {
        let folder = folder.join(FOLDER);
        let link = LINK.check(client, &folder.join(LINK_FILE), set_up)?;
        let own = Script { source: self.source, ..LINK }.check(
            client,
            &folder.join(self.file),
            set_up,
        )?;
        Some(if link.level == Level::Ok { own } else { link })
    }
}

pub fn ask(window: &Window, request: &Value) -> Result<Value, Refusal> {
    let mut answer = socket::ask(socket_of(window)?, TIME_LIMIT, request)
        .map_err(|error| refusal!(Unreachable, "hailer's extension does not answer ({error})"))?;
    match answer["error"].as_str() {
        Some(error) => {
            Err(refusal!(Unreachable, "hailer's extension says: {}", excerpt(error, 200)))
        }
        None => Ok(answer["data"].take()),
    }
}

fn socket_of(window: &Window) -> Result<&Path, Refusal> {
    window.socket.as_deref().ok_or_else(not_loaded)
}

fn not_loaded() -> Refusal {
    refusal!(
        Unreachable,
        "its client runs without hailer's extension, and `hailer doctor` says why"
    )
}

pub fn status(window: &Window) -> Option<Status> {
    let told = ask(window, &json!({ "op": "status" })).ok()?;
    let since = told["since"].as_i64().and_then(|millis| Timestamp::from_millisecond(millis).ok());
    let status = |state| Status::new(state, Source::Api, since);
    Some(match (told["dialog"].as_str(), told["busy"].as_bool()?) {
        (Some(dialog), _) => status(State::Waiting).because(excerpt(dialog, 80)),
        (None, true) => status(State::Busy),
        (None, false) => status(State::Idle),
    })
}

/// The extension starts a turn, and leaves a half-typed draft alone.
pub struct ByExtension;

impl WakeRoute for ByExtension {
    fn route(&self) -> Route {
        Route::Plugin
    }

    fn check(&self, target: Target) -> Result<(), Refusal> {
        socket_of(&Window::of(target.session).ok_or_else(not_loaded)?).map(drop)
    }

    fn ring(&self, target: Target, doorbell: &str) -> Result<(), Refusal> {
        let window = Window::of(target.session).ok_or_else(not_loaded)?;
        let is_doorbell = hailer_core::mail::frame::is_doorbell(doorbell);
        ask(&window, &json!({ "op": "ring", "text": doorbell, "isDoorbell": is_doorbell }))
            .map(drop)
    }
}
