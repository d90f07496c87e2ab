//! What the page's forms do. Each calls one operation as the human.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Form;
use axum::extract::{Path, State};
use axum::http::header::{ACCEPT, REFERER};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect};
use hailer_core::text::quoted;
use hailer_core::{Body, ErrorCode, MessageId, Refusal, refusal};
use hailer_host::identity::Caller;
use hailer_ops::human::Response;
use hailer_ops::mail::send::Draft;
use hailer_ops::sessions::terminal::Nudge;
use hailer_ops::{Hailer, Result};
use serde::Deserialize;

use super::views::Page;
use super::{Access, Site};
use crate::context::parse;
use crate::render::{send, subscribe, watchdog};

/// The same form within this time is the second half of a double click.
const DOUBLE_CLICK: Duration = Duration::from_millis(700);

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Fields {
    /// What the action is about: an agent's name or an id.
    subject: String,
    text: String,
    room: Option<String>,
    to: Option<String>,
    reply_to: Option<String>,
    wake_all: Option<String>,
}

/// The last form that came with no script to keep it from being sent twice.
#[derive(Default)]
pub struct LastForm(Mutex<Option<Performed>>);

struct Performed {
    form: (String, Fields),
    at: Instant,
    outcome: Result<String>,
}

impl LastForm {
    /// A repeat gets the outcome of the first.
    fn perform_once(
        &self,
        hailer: &mut Hailer,
        form: (String, Fields),
        came: Instant,
    ) -> Result<String> {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(it) = last.as_ref().filter(|it| it.form == form && came < it.at + DOUBLE_CLICK)
        {
            return it.outcome.clone();
        }
        let outcome = perform(hailer, &form.0, &form.1);
        last.insert(Performed { form, at: Instant::now(), outcome }).outcome.clone()
    }
}

/// Answers the page's script with a line of text, and a plain form with the page that it came from.
pub(super) async fn act(
    State(site): State<Arc<Site>>,
    Path(action): Path<String>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> axum::response::Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let is_plain = header(ACCEPT).is_some_and(|accept| accept.contains("text/html"));
    let (done, refused) = match site.access {
        Access::Human => {
            let (last, came) = (site.last_form.clone(), Instant::now());
            let done = site.with(move |hailer| match is_plain {
                true => last.perform_once(hailer, (action, fields), came),
                false => perform(hailer, &action, &fields),
            });
            (done.await, StatusCode::UNPROCESSABLE_ENTITY)
        }
        Access::ReadOnly(why) => {
            let refusal = refusal!(ReadOnly, "the page is read-only: {why}");
            (Err(refusal.hint("run `hailer web` in a terminal of your own")), StatusCode::FORBIDDEN)
        }
    };
    match (done, is_plain) {
        (Ok(said), false) => {
            anstream::adapter::strip_str(said.trim_end()).to_string().into_response()
        }
        (Err(refusal), false) => (refused, told(&refusal)).into_response(),
        (Ok(_), true) => {
            let from = header(REFERER).and_then(|from| from.parse::<Uri>().ok());
            let path = from.as_ref().map(Uri::path).filter(|path| path.starts_with(&site.base));
            Redirect::to(path.unwrap_or(&site.base)).into_response()
        }
        (Err(refusal), true) => {
            let page = Page::refused(&refusal).document(&site.base, &Uri::default());
            (refused, Html(page.into_string())).into_response()
        }
    }
}

fn told(refusal: &Refusal) -> String {
    let hint = refusal.hint.as_ref().map(|hint| format!("\n{hint}"));
    format!("{}{}", refusal.message, hint.unwrap_or_default())
}

fn perform(hailer: &mut Hailer, action: &str, fields: &Fields) -> Result<String> {
    let human = &Caller { is_person: true, cwd: "/".into(), ..Caller::default() };
    let subject = fields.subject.as_str();
    Ok(match action {
        "send" => post(hailer, human, fields)?,
        "read" => {
            let ids: Vec<MessageId> = subject.split(' ').map(str::parse).collect::<Result<_>>()?;
            hailer.mark_read(human, &ids).map(|()| "Marked as read".to_owned())?
        }
        "allow" | "deny" => {
            let verdict = hailer.decide(human, subject, action == "allow")?;
            let word = match (verdict.approved, &verdict.ended) {
                (true, _) => "Approved",
                (false, None) => "Denied",
                (false, Some(_)) => "Taken back",
            };
            format!("{word}; {} is told", verdict.approval.agent)
        }
        "answer" => respond(hailer, human, subject, Response::Verbatim(fields.text.clone()))?,
        "choose" => {
            let (id, place) = subject.split_once(' ').unwrap_or((subject, ""));
            respond(hailer, human, id, Response::Choice(place.parse().unwrap_or(usize::MAX)))?
        }
        "acknowledge" => watchdog::stage_text(&hailer.acknowledge_watchdog(human, subject)?),
        "disarm" => watchdog::stage_text(&hailer.disarm(human, subject)?),
        "away" => format!("You are {}", hailer.go_away(None)?),
        "back" => format!("You are {}", hailer.come_back()?),
        "unsubscribe" => subscribe::endings(&hailer.unsubscribe(human, &[subject.to_owned()])?),
        "nudge" => {
            let name = hailer.find(human, &subject.parse()?)?;
            let reached = hailer.nudge(human, &name, &Nudge::default())?;
            format!("Nudged {} by {}", reached.name, reached.route)
        }
        "cancel" => format!("Run {subject}: {}", hailer.cancel_run(human, subject)?.state),
        "lift" => {
            let name = hailer.find(human, &subject.parse()?)?;
            format!("{} can be woken again", hailer.lift(human, &name)?.name)
        }
        "unschedule" => format!("Removed schedule {}", hailer.remove_schedule(human, subject)?.id),
        "pause" => hailer.pause(human).map(|_| "Paused: nobody is woken".to_owned())?,
        "resume" => hailer.resume(human).map(|_| "Resumed".to_owned())?,
        _ => {
            let why = format!("{} is nothing that the page can do", quoted(action));
            return Err(refusal!(UnknownAction, "{why}").hint("reload the page"));
        }
    })
}

fn respond(hailer: &mut Hailer, human: &Caller, id: &str, response: Response) -> Result<String> {
    Ok(hailer.respond(human, &id.parse()?, response)?.outcome)
}

fn post(hailer: &mut Hailer, human: &Caller, fields: &Fields) -> Result<String> {
    // A form sends each line break as CRLF.
    let body = Body::new(fields.text.replace("\r\n", "\n").as_bytes());
    let body = body.map_err(|refusal| match refusal.code {
        ErrorCode::EmptyText => refusal.hint("write something first"),
        _ => refusal,
    })?;
    let draft = Draft {
        to: hailer.find_all(human, fields.to.as_slice())?,
        room: parse(&fields.room)?,
        reply_to: parse(&fields.reply_to)?,
        nudge: fields.wake_all.is_some(),
        ..Draft::new(body)
    };
    let sent = hailer.send(human, &draft)?;
    // What one has answered, one has read. The answer is stored, so a fault here must not have it sent again.
    let unmarked = hailer.mark_read(human, draft.reply_to.as_slice()).err();
    let warnings: Vec<_> = sent.warnings.iter().chain(&unmarked).map(told).collect();
    Ok(send::text(&sent) + &warnings.join("\n"))
}
