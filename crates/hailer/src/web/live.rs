//! Serving a page once, or again and again over server-sent events.
//!
//! Each event is the whole page as it is now, so a stream that resumes has nothing to catch up on.

use std::convert::Infallible;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::State;
use axum::http::header::ACCEPT;
use axum::http::{HeaderMap, Uri};
use axum::response::sse::Event;
use axum::response::{Html, IntoResponse, Response, Sse};
use futures_util::stream;
use hailer_host::home::Home;
use hailer_host::home::signal::Topic;
use hailer_ops::Result;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::guard::Base;
use super::place::Place;
use super::views::{self, Page};
use super::{Site, broken};

/// Passes on the signals of writers and hooks. With none, its thread sleeps.
pub fn listen(home: &Home) -> Result<watch::Receiver<()>> {
    let (listener, (sender, changes)) = (home.listen(Topic::Web)?, watch::channel(()));
    let relay = move || while listener.wait(Duration::MAX).is_ok() && sender.send(()).is_ok() {};
    std::thread::Builder::new().spawn(relay).map_err(broken)?;
    Ok(changes)
}

pub(super) async fn page(
    State(site): State<Arc<Site>>,
    Extension(Base(base)): Extension<Base>,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    if headers.get(ACCEPT).is_some_and(|accept| accept == "text/event-stream") {
        let feed = Feed { changes: site.changes.clone(), site, uri, sent: None, next: None };
        let events = stream::unfold(feed, |mut feed| async move {
            Some((Ok::<_, Infallible>(feed.event().await?), feed))
        });
        return Sse::new(events).into_response();
    }
    let page = render(&site, &uri, false).await;
    (page.status, Html(page.document(&base, &uri).into_string())).into_response()
}

async fn render(site: &Site, uri: &Uri, is_update: bool) -> Page {
    let (place, access) = (Place::of(uri), site.access.clone());
    let page = site.with(move |hailer| views::render(hailer, place, access, is_update)).await;
    page.unwrap_or_else(|refusal| Page::refused(&refusal))
}

/// One open page.
struct Feed {
    site: Arc<Site>,
    uri: Uri,
    changes: watch::Receiver<()>,
    /// A hash of what the browser has.
    sent: Option<u64>,
    next: Option<Next>,
}

/// When to render again.
struct Next {
    rest: Duration,
    /// After this long, even with no signal.
    unasked: Option<Duration>,
}

impl Feed {
    /// The page, once it differs from what was sent.
    async fn event(&mut self) -> Option<Event> {
        loop {
            let signalled = match self.next.take() {
                Some(next) => self.wait(next).await?,
                None => true,
            };
            self.changes.mark_unchanged();
            let start = Instant::now();
            let page = render(&self.site, &self.uri, true).await;
            // A client's own status follows its hook by a moment, so one more look follows each signal.
            let unasked =
                page.again_in.into_iter().chain(signalled.then_some(page.settles_in)).min();
            // However busy the team, a page takes no more than half of a core.
            self.next = Some(Next { rest: page.gap.max(start.elapsed()), unasked });
            let (body, mut hasher) = (page.body.into_string(), DefaultHasher::new());
            body.hash(&mut hasher);
            if self.sent.replace(hasher.finish()) != self.sent {
                let data = serde_json::Value::String(body).to_string();
                return Some(Event::default().retry(Duration::from_secs(1)).data(data));
            }
        }
    }

    /// True if a signal ended the wait; `None` if no more can come.
    async fn wait(&mut self, next: Next) -> Option<bool> {
        sleep(next.rest).await;
        let Some(unasked) = next.unasked else {
            return self.changes.changed().await.ok().map(|()| true);
        };
        match timeout(unasked, self.changes.changed()).await {
            Ok(changed) => changed.ok().map(|()| true),
            Err(_) => Some(false),
        }
    }
}
