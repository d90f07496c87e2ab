//! A stand-in's transcript, in Claude Code's line format.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Given, MODEL, VERSION};
use crate::claude::record::new_id;
use crate::sealed::lock;

/// The transcript of a stand-in's current conversation. The file appears with its first line.
/// Lines are written at once, where the real client's are up to 100 ms late.
#[derive(Clone)]
pub struct Transcript {
    folder: PathBuf,
    cwd: PathBuf,
    tip: Arc<Mutex<Tip>>,
}

#[derive(Default)]
struct Tip {
    session_id: String,
    last_uuid: Option<String>,
    /// SessionStart's lines, which the client keeps back until the conversation goes on.
    held: Vec<Value>,
}

impl Transcript {
    pub(super) fn new(config_folder: &Path, cwd: &Path, session_id: &str) -> Self {
        let name = cwd.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let folder = config_folder.join("projects").join(name);
        fs::create_dir_all(&folder).expect("make the transcript's folder");
        Self::in_folder(folder, cwd, session_id)
    }

    pub(crate) fn in_folder(folder: PathBuf, cwd: &Path, session_id: &str) -> Self {
        let transcript = Self { folder, cwd: cwd.into(), tip: Arc::default() };
        transcript.switch_to(session_id);
        transcript
    }

    pub(super) fn switch_to(&self, session_id: &str) {
        let earlier = fs::read_to_string(self.file(session_id)).unwrap_or_default();
        let uuid = |line| Some(serde_json::from_str::<Value>(line).ok()?["uuid"].as_str()?.into());
        let last_uuid = earlier.lines().rev().find_map(uuid);
        *lock(&self.tip) = Tip { session_id: session_id.into(), last_uuid, held: Vec::new() };
    }

    pub(super) fn session_id(&self) -> String {
        lock(&self.tip).session_id.clone()
    }

    pub fn path(&self) -> PathBuf {
        self.file(&self.session_id())
    }

    /// Appends a line as the child of the last one, adding the fields that all lines share.
    pub fn append(&self, line: Value) {
        let mut tip = lock(&self.tip);
        for mut line in std::mem::take(&mut tip.held).into_iter().chain([line]) {
            let uuid = new_id();
            line["parentUuid"] = tip.last_uuid.replace(uuid.clone()).into();
            line["uuid"] = uuid.into();
            line["isSidechain"] = false.into();
            line["cwd"] = self.cwd.to_string_lossy().into();
            line["version"] = VERSION.into();
            self.write(&tip.session_id, line);
        }
    }

    /// The model has answered, so it has read all that came before.
    pub fn assistant_step(&self) {
        self.append(json!({"type": "assistant", "message": assistant_message(MODEL, "ok")}));
    }

    /// A failed request. The client files it as an assistant's line too.
    pub fn api_error(&self, status: u16, error: &str, text: &str) {
        self.append(json!({
            "type": "assistant", "message": assistant_message("<synthetic>", text),
            "error": error, "isApiErrorMessage": true, "apiErrorStatus": status,
        }));
    }

    /// A person pressed Escape.
    pub fn interruption(&self) {
        let content = json!([{"type": "text", "text": "[Request interrupted by user]"}]);
        self.append(json!({"type": "user", "message": {"role": "user", "content": content}}));
    }

    /// What a command printed. A session that has had no prompt has no conversation to put it in.
    pub(crate) fn tool_result(&self, output: &str) {
        if !output.is_empty() && self.path().is_file() {
            let content = json!([{"type": "tool_result", "content": output}]);
            self.append(json!({"type": "user", "message": {"role": "user", "content": content}}));
        }
    }

    pub(super) fn prompt(&self, text: &str, origin: &str) {
        let mut line = json!({
            "type": "user", "message": {"role": "user", "content": text},
            "origin": {"kind": origin}, "turnOrigin": origin, "promptSource": "typed",
        });
        if origin == "peer" {
            line["message"]["content"] =
                format!("Another Claude session sent a message:\n{text}").into();
            line["promptSource"] = "system".into();
            line["isMeta"] = true.into();
        }
        self.append(line);
    }

    /// The inbox took a message. Such a line is outside the chain of parents.
    pub(super) fn enqueued(&self, text: &str) {
        let line = json!({"type": "queue-operation", "operation": "enqueue", "content": text});
        self.write(&lock(&self.tip).session_id, line);
    }

    pub(super) fn hook_answer(&self, event: &str, given: &Given) {
        let name = if event.starts_with("PostToolUse") { &format!("{event}:Bash") } else { event };
        if let Some(context) = &given.context {
            let shown = format!("{name} hook additional context: {context}");
            let line = json!({
                "attachment": {
                    "type": "hook_additional_context", "content": [context],
                    "hookName": name, "hookEvent": event,
                },
                "type": "attachment", "renderedRole": "system",
                "rendered": [{"content": format!("<system-reminder>\n{shown}\n</system-reminder>")}],
            });
            match event {
                "SessionStart" => lock(&self.tip).held.push(line),
                _ => self.append(line),
            }
        }
        if let (Some(reason), "Stop") = (&given.block, event) {
            let message =
                json!({"role": "user", "content": format!("Stop hook feedback:\n{reason}")});
            self.append(json!({"type": "user", "message": message, "isMeta": true}));
            let attachment = json!({
                "type": "hook_blocking_error", "hookName": name, "hookEvent": event,
                "blockingError": {"blockingError": reason, "command": "hailer hook Stop"},
            });
            self.append(json!({"attachment": attachment, "type": "attachment"}));
        }
    }

    fn file(&self, session_id: &str) -> PathBuf {
        self.folder.join(format!("{session_id}.jsonl"))
    }

    fn write(&self, session_id: &str, mut line: Value) {
        line["timestamp"] = format!("{:.3}", jiff::Timestamp::now()).into();
        line["sessionId"] = session_id.into();
        let file = File::options().create(true).append(true).open(self.file(session_id));
        file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()))
            .expect("append to the transcript");
    }
}

fn assistant_message(model: &str, text: &str) -> Value {
    json!({
        "id": format!("msg_{}", new_id()), "type": "message", "role": "assistant", "model": model,
        "content": [{"type": "text", "text": text}],
    })
}
