//! The page's markup. maud escapes every value; only `markdown` and the icons write markup themselves.
//!
//! Links and forms have no leading slash: they count from the document's base, which holds the secret.

mod agent;
mod agents;
mod chart;
mod controls;
mod event_row;
mod frame;
mod markdown;
mod message;
mod needs;
mod parts;
mod receipts;
mod rooms;
mod runs;
mod search;
mod tasks;
mod timeline;
mod tokens;
mod transcript;
mod watching;

use std::time::Duration;

use axum::http::{StatusCode, Uri};
use hailer_core::{Category, Config, Refusal, Timestamp};
use hailer_ops::views::dashboard::Dashboard;
use hailer_ops::{Hailer, Result};
use maud::{DOCTYPE, Markup, html};

use super::place::Place;
use crate::access::Access;

/// What every part of one rendering goes by.
struct Scene {
    team: Dashboard,
    now: Timestamp,
    access: Access,
    /// The browser has the page already.
    is_update: bool,
}

/// The part of a page that is its own.
struct Main {
    title: String,
    content: Markup,
    /// For what changes with no signal.
    again_in: Option<Duration>,
}

impl Main {
    fn new(title: impl Into<String>, content: Markup) -> Self {
        Self { title: title.into(), content, again_in: None }
    }
}

pub struct Page {
    pub status: StatusCode,
    title: String,
    /// All that an update replaces.
    pub body: Markup,
    pub again_in: Option<Duration>,
    pub settles_in: Duration,
    pub gap: Duration,
}

pub fn render(
    hailer: &mut Hailer,
    place: Result<Place>,
    access: Access,
    is_update: bool,
) -> Result<Page> {
    let team = hailer.dashboard()?;
    let scene = Scene { now: team.now, team, access, is_update };
    let main = place.clone().and_then(|place| match place {
        Place::Overview => overview(hailer, &scene),
        Place::Agents(filter) => agents::page(hailer, &scene, &filter),
        Place::Agent(name, tab, turns) => agent::page(hailer, &scene, &name, tab, turns),
        Place::Tasks(closed) => tasks::page(hailer, &scene, closed),
        Place::Tokens(window) => tokens::page(hailer, window),
        Place::Run(id) => runs::page(hailer, &scene, &id),
        Place::Timeline(window) => timeline::page(hailer, &scene, window),
        Place::Controls => controls::page(hailer, &scene),
        Place::Room(name, window) => rooms::room(hailer, &scene, &name, &window),
        Place::Thread { id, raw } => rooms::thread(hailer, &scene, &id, raw),
        Place::Search { words, room, page } => {
            search::page(hailer, &scene, &words, room.as_ref(), page)
        }
    });
    let status = main.as_ref().map_or_else(status_of, |_| StatusCode::OK);
    let main = main.unwrap_or_else(|refusal| Main::new("Not shown", parts::refusal(&refusal)));
    let needs = scene.team.cards.len();
    let count = if needs == 0 { String::new() } else { format!("({needs}) ") };
    let title = format!("{count}{} · hailer", main.title);
    let body = frame::frame(&scene, place.ok().as_ref(), &title, &main.content);
    let again_in = main.again_in.into_iter().chain([scene.team.lasts]).min();
    Ok(Page { again_in, ..Page::new(status, title, body, hailer.config()) })
}

fn status_of(refusal: &Refusal) -> StatusCode {
    match refusal.code.category() {
        Category::Unknown => StatusCode::NOT_FOUND,
        Category::Invalid => StatusCode::BAD_REQUEST,
        Category::Store | Category::Other => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

fn overview(hailer: &mut Hailer, scene: &Scene) -> Result<Main> {
    let agents = scene.team.agents();
    let stats = hailer.stats_of(agents, None)?;
    let content = html! {
        h1.hidden { "Overview" }
        @if !agents.is_empty() || !scene.team.cards.is_empty() { (needs::section(scene)) }
        @if agents.is_empty() {
            (agents::nobody())
        } @else {
            (agents::section(scene))
            (timeline::section(scene, &stats))
        }
    };
    Ok(Main::new("Overview", content))
}

impl Page {
    fn new(status: StatusCode, title: String, body: Markup, config: &Config) -> Self {
        let (settles_in, gap) = (config.wake_turn_end, config.web_gap);
        Self { status, title, body, again_in: None, settles_in, gap }
    }

    /// A page that needs nothing from the store.
    pub fn refused(refusal: &Refusal) -> Self {
        let title = "Not done · hailer";
        let body = html! { div #app .bare data-title=(title) { main #main { (parts::refusal(refusal)) } } };
        Self::new(status_of(refusal), title.to_owned(), body, &Config::default())
    }

    /// What a request with no secret gets. In a browser that knows the secret, the script fetches the page.
    pub fn locked() -> Self {
        let title = "hailer";
        let body = html! {
            div #app .bare.locked data-title=(title) {
                main #main {
                    div.empty {
                        h1 { "This page needs its link" }
                        p { "Open the link that " code { "hailer web" } " printed. This browser then remembers it." }
                    }
                }
            }
        };
        Self::new(StatusCode::FORBIDDEN, title.to_owned(), body, &Config::default())
    }

    /// `uri` is where it is, below `base`.
    pub fn document(&self, base: &str, uri: &Uri) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    base href=(base);
                    title { (self.title) }
                    link rel="icon" href="/assets/icon.svg";
                    link rel="stylesheet" href="/assets/page.css";
                    script type="module" src="/assets/page.js" {}
                }
                body {
                    // It would lose a query, until the script gives it the whole address.
                    a.skip href={ "." (uri.path()) "#main" } hidden[uri.query().is_some()] { "Skip to the content" }
                    (self.body)
                    p #connection role="status" {}
                    div #toast { p role="status" {} button type="button" aria-label="Close" { (parts::Icon::CROSS) } }
                    button #newer type="button" hidden { "New messages below" }
                }
            }
        }
    }
}
