//! Takes the page's forms, and has their actions performed.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{Path, State};
use axum::http::header::{ACCEPT, REFERER};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use hailer_core::refusal;
use hailer_ops::Hailer;
use hailer_ops::actions::{Input, Outcome};
use hailer_ops::views::cards::{Action, Tone};

use super::Site;
use super::guard::Base;
use super::views::Page;

/// The same form within this time is the second half of a double click.
const DOUBLE_CLICK: Duration = Duration::from_millis(700);

/// The last form that came with no script to keep it from being sent twice.
#[derive(Default)]
pub struct LastForm(Mutex<Option<Performed>>);

struct Performed {
    form: (Action, Input),
    at: Instant,
    outcome: Outcome,
}

impl LastForm {
    /// A repeat gets the outcome of the first.
    fn perform_once(&self, hailer: &mut Hailer, form: (Action, Input), came: Instant) -> Outcome {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(it) = last.as_ref().filter(|it| it.form == form && came < it.at + DOUBLE_CLICK)
        {
            return it.outcome.clone();
        }
        let outcome = hailer.perform(form.0, &form.1);
        last.insert(Performed { form, at: Instant::now(), outcome }).outcome.clone()
    }
}

/// Answers the page's script with a line of text, and a plain form with the page that it came from.
pub(super) async fn act(
    State(site): State<Arc<Site>>,
    Extension(Base(base)): Extension<Base>,
    Path(action): Path<String>,
    headers: HeaderMap,
    Form(input): Form<Input>,
) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let is_plain = header(ACCEPT).is_some_and(|accept| accept.contains("text/html"));
    let (last, came, access) = (site.last_form.clone(), Instant::now(), site.access.clone());
    let done = site.with(move |hailer| {
        access.require_human()?;
        let action = action
            .parse()
            .map_err(|_| refusal!(UnknownAction, "the page cannot do that").hint("reload it"))?;
        Ok(match is_plain {
            true => last.perform_once(hailer, (action, input), came),
            false => hailer.perform(action, &input),
        })
    });
    let Outcome { tone, line } = done.await.unwrap_or_else(|refusal| Outcome::refused(&refusal));
    let status = match tone {
        Tone::Bad if site.access.limit().is_some() => StatusCode::FORBIDDEN,
        Tone::Bad => StatusCode::UNPROCESSABLE_ENTITY,
        _ => StatusCode::OK,
    };
    if !is_plain {
        return (status, [("hailer-tone", tone.as_str())], line).into_response();
    }
    if tone == Tone::Bad {
        let page = Page::refused(&refusal!(WebFailed, "{line}")).document(&base, &Uri::default());
        return (status, Html(page.into_string())).into_response();
    }
    let from = header(REFERER).and_then(|from| from.parse::<Uri>().ok());
    let path = from.as_ref().and_then(Uri::path_and_query).map(|it| it.as_str());
    Redirect::to(path.filter(|path| path.starts_with(&base)).unwrap_or(&base)).into_response()
}
