//! Claude Code shows a dialog while its `PermissionRequest` hook runs, and takes the first answer from either.
//!
//! The hook and whoever answers meet in two notes outside `mail/`, where no sandbox can write.

use std::time::{Duration, Instant};

use hailer_core::agent::hook::HookEvent;
use hailer_core::agent::session::{ProcessId, Session, SessionKey};
use hailer_core::agent::status::{Liveness, State};
use hailer_core::need::Kind;
use hailer_core::need::dialog::{Answer, Dialog};
use hailer_core::{Refusal, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Claude;
use super::record::Record;
use crate::adapter::Adapter;
use crate::clients::held::leave_answer;
use crate::dialogs::{Dialogs, Held, questions, tool_call};
use crate::home::Home;
use crate::journal::text;
use crate::os::process::{self, Process};

/// An answer at the keyboard does not end the hook, so it looks this often.
const LOOK: Duration = Duration::from_millis(100);
/// A dialog that has not shown by then may be hidden by the hook itself.
const SHOWS_WITHIN: Duration = Duration::from_secs(4);

pub struct ByHook;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Asking {
    hook: ProcessId,
    dialog: Dialog,
}

fn asking_note(session: &SessionKey) -> String {
    format!("dialogs/{}-asks", session.id)
}

fn answer_note(dialog: &Dialog) -> String {
    format!("dialogs/{}-answer", dialog.id)
}

impl Dialogs for ByHook {
    fn open(&self, home: &Home, session: &Session) -> Result<Option<Dialog>, Refusal> {
        Ok(held(home, session).filter(|_| is_waiting(session) != Some(false)))
    }

    fn answer(
        &self,
        home: &Home,
        session: &Session,
        dialog: &Dialog,
        answer: &Answer,
    ) -> Result<(), Refusal> {
        leave_answer(home, &answer_note(dialog), answer, || {
            held(home, session).as_ref() == Some(dialog)
        })
    }

    fn hold(&self, home: &Home, event: &HookEvent, input: &[u8]) -> Option<Held> {
        let input: Value = serde_json::from_slice(input).ok()?;
        // A background sub-agent's dialog stays hidden for as long as its hook runs (2.1.358).
        let tool = input["tool_name"].as_str().filter(|_| !event.in_subagent)?;
        let session = Claude.locate(event.key.clone(), event.cwd.as_deref()?);
        Record::of(&session).filter(|(record, _)| !record.is_headless())?;
        let hook = Process::find(std::process::id())?.id();
        let id = format!("{}-{}", hook.pid, Timestamp::now().as_microsecond());
        let asked = input["tool_input"].clone();
        let dialog = match tool {
            "AskUserQuestion" => Dialog::asking(id, questions(&asked["questions"])),
            "ExitPlanMode" => Dialog::new(id, Kind::Plan, &text(&asked["plan"])),
            _ => Dialog::new(
                id,
                Kind::Permission,
                &format!("{}\nfolder: {}", tool_call(tool, &asked), session.cwd.display()),
            ),
        };
        let (home, asking) = (home.clone(), Asking { hook, dialog });
        home.write_note(&asking_note(&session.key), &asking).ok()?;
        Some(Box::new(move || {
            let answer = await_answer(&home, &session, &asking);
            if is_latest(&home, &session, &asking) {
                home.remove_note(&asking_note(&session.key)).ok();
            }
            let own = json!({ "hookEventName": "PermissionRequest", "decision": decision(&asking.dialog, asked, answer?) });
            Some(format!("{}\n", json!({ "hookSpecificOutput": own })))
        }))
    }
}

/// The dialog of the session's hook, if one still runs.
fn held(home: &Home, session: &Session) -> Option<Dialog> {
    let asking: Asking =
        home.read_note(&asking_note(&SessionKey::new(session.key.client, &session.key.id)?))?;
    (process::liveness(&asking.hook) != Liveness::Gone).then_some(asking.dialog)
}

/// The record is rewritten in place, so one look may miss it.
fn is_waiting(session: &Session) -> Option<bool> {
    Some(Record::of(session)?.0.report().status?.state == State::Waiting)
}

fn is_latest(home: &Home, session: &Session, asking: &Asking) -> bool {
    home.read_note::<Asking>(&asking_note(&session.key)).as_ref() == Some(asking)
}

/// `None` once the dialog has been settled in another way, or its client has gone.
fn await_answer(home: &Home, session: &Session, asking: &Asking) -> Option<Answer> {
    let (start, mut has_shown, mut misses) = (Instant::now(), false, 0);
    while is_latest(home, session, asking) {
        let is_waiting = is_waiting(session);
        misses = if is_waiting.is_some() { 0 } else { misses + 1 };
        match is_waiting {
            Some(true) if let Some(answer) = home.take_note(&answer_note(&asking.dialog)) => {
                return Some(answer);
            }
            Some(true) => has_shown = true,
            Some(false) if has_shown || start.elapsed() > SHOWS_WITHIN => return None,
            None if misses > 5 => return None,
            _ => {}
        }
        std::thread::sleep(LOOK);
    }
    None
}

/// For a question or a plan, an allow counts only with the tool's input.
fn decision(dialog: &Dialog, mut input: Value, answer: Answer) -> Value {
    match answer {
        Answer::Allow if dialog.kind == Kind::Permission => json!({ "behavior": "allow" }),
        Answer::Allow => json!({ "behavior": "allow", "updatedInput": input }),
        Answer::Deny(None) => {
            json!({ "behavior": "deny", "message": "Your user has denied this." })
        }
        Answer::Deny(Some(reason)) => {
            json!({ "behavior": "deny", "message": format!("Your user has denied this: {reason}") })
        }
        Answer::Chosen(chosen) => {
            let each = dialog
                .questions
                .iter()
                .zip(chosen)
                .map(|(question, it)| (question.text.clone(), it.join(", ").into()));
            input["answers"] = each.collect::<Map<_, _>>().into();
            json!({ "behavior": "allow", "updatedInput": input })
        }
    }
}
