//! Codex's app server replays an open request to whoever resumes its thread, and takes the first answer.
//!
//! A held hook would hide the dialog. A subscriber keeps the thread loaded, so hailer stays only for a moment.

use hailer_core::agent::session::Session;
use hailer_core::need::Kind;
use hailer_core::need::dialog::{Answer, Dialog};
use hailer_core::{Refusal, refusal};
use serde_json::{Map, Value, json};

use super::server::{self, Server};
use super::thread::Thread;
use super::transcript;
use crate::dialogs::{Dialogs, questions, settled, tool_call};
use crate::home::Home;
use crate::journal::text;

/// The fields of a request that say nothing of what would be done.
const PLUMBING: [&str; 9] = [
    "threadId",
    "turnId",
    "itemId",
    "approvalId",
    "environmentId",
    "startedAtMs",
    "availableDecisions",
    "commandActions",
    "proposedExecpolicyAmendment",
];

pub struct ByServer;

/// Has `act` deal with the open request, if there is one.
fn with_request<T>(
    session: &Session,
    act: impl FnOnce(&mut Server, &Value, Dialog) -> Result<T, Refusal>,
) -> Result<Option<T>, Refusal> {
    let thread = Thread::of(session)?;
    if server::socket(thread.folder).is_none() {
        return Ok(None);
    }
    let mut server = Server::connect(thread.folder)?;
    let Some(waiting) = server.waiting_in(thread.id)? else { return Ok(None) };
    server.call("thread/resume", &json!({ "threadId": waiting, "excludeTurns": true }))?;
    let request =
        server.await_unasked(|it| it.get("id").is_some() && it["params"]["threadId"] == waiting);
    let done = match request {
        Some(request) => act(&mut server, &request, describe(&thread, &request)).map(Some),
        None => Err(refusal!(Unreachable, "Codex's app server did not say what it asks")),
    };
    server.call("thread/unsubscribe", &json!({ "threadId": waiting })).ok();
    done
}

fn describe(thread: &Thread, request: &Value) -> Dialog {
    let params = &request["params"];
    let id = format!("{} {} {}", text(&params["threadId"]), text(&params["itemId"]), request["id"]);
    let mut input = params.as_object().cloned().unwrap_or_default();
    input.retain(|key, _| !PLUMBING.contains(&key.as_str()));
    let permission = |tool: &str, input: Map<String, Value>| {
        Dialog::new(id.clone(), Kind::Permission, &tool_call(tool, &input.into()))
    };
    match request["method"].as_str().unwrap_or_default() {
        "item/tool/requestUserInput" => Dialog::asking(id.clone(), questions(&params["questions"])),
        "item/commandExecution/requestApproval" => permission("A command", input),
        // The request names no file.
        "item/fileChange/requestApproval" => {
            let patch = thread
                .transcript()
                .and_then(|path| transcript::input_of(path, &text(&params["itemId"])));
            input.extend([
                ("folder".to_owned(), json!(thread.session.cwd)),
                ("patch".to_owned(), json!(patch)),
            ]);
            let dialog = permission("A change of files", input);
            Dialog { is_whole: dialog.is_whole && patch.is_some(), ..dialog }
        }
        other => Dialog { has_way_in: false, ..permission(other, input) },
    }
}

impl Dialogs for ByServer {
    fn open(&self, _home: &Home, session: &Session) -> Result<Option<Dialog>, Refusal> {
        with_request(session, |_, _, dialog| Ok(dialog))
    }

    fn answer(
        &self,
        _home: &Home,
        session: &Session,
        dialog: &Dialog,
        answer: &Answer,
    ) -> Result<(), Refusal> {
        let answered = with_request(session, |server, request, open| {
            if open != *dialog {
                return Err(settled());
            }
            let params = &request["params"];
            if let Answer::Deny(Some(reason)) = answer {
                // A refusal takes no reason, so that goes ahead of it.
                let input =
                    json!([{ "type": "text", "text": format!("I have denied this: {reason}") }]);
                server.call("turn/steer", &json!({ "threadId": params["threadId"], "expectedTurnId": params["turnId"], "input": input }))?;
            }
            server.send(&json!({ "id": request["id"], "result": result(params, answer) }))?;
            let is_resolved = |it: &Value| {
                it["method"] == "serverRequest/resolved"
                    && it["params"]["requestId"] == request["id"]
            };
            server.await_unasked(is_resolved).map(drop).ok_or_else(|| {
                refusal!(Unreachable, "Codex's app server did not confirm the answer")
            })
        });
        answered?.ok_or_else(settled)
    }
}

fn result(params: &Value, answer: &Answer) -> Value {
    match answer {
        Answer::Allow => json!({ "decision": "accept" }),
        Answer::Deny(_) => json!({ "decision": "decline" }),
        Answer::Chosen(chosen) => {
            let asked = params["questions"].as_array().into_iter().flatten();
            let each = asked
                .zip(chosen)
                .map(|(question, it)| (text(&question["id"]), json!({ "answers": it })));
            json!({ "answers": each.collect::<Map<_, _>>() })
        }
    }
}
