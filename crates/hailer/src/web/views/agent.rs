//! One agent: what it needs, your conversation, its transcript, screen, tasks and runs.

use hailer_core::checkout::wording::some_of;
use std::time::Duration;

use hailer_core::agent::status::State;
use hailer_core::text::{excerpt, list, visible};
use hailer_core::time::exact;
use hailer_core::{Address, refusal};
use hailer_host::identity::Caller;
use hailer_ops::views::agents::AgentView;
use hailer_ops::views::cards::{Topic, controls};
use hailer_ops::views::dashboard::{Member, TOKENS_OF};
use hailer_ops::watch::subscribe::grants::GrantView;
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::agents::{rosters, unread, whereabouts};
use super::message::{self, Setting, composer};
use super::parts::{self, Icon, avatar, evidence, hint, panel, state};
use super::watching::{badge, subscriptions};
use super::{Main, Scene, needs, runs, tasks, transcript};
use crate::render::clock;
use crate::web::place::Tab;

const CLOSED_TASKS: u32 = 20;

pub fn page(
    hailer: &mut Hailer,
    scene: &Scene,
    address: &Address,
    tab: Tab,
    turns: Option<usize>,
) -> Result<Main> {
    let name = &hailer.find(&Caller { cwd: "/".into(), ..Caller::default() }, address)?;
    let agent = scene.team.agent(name).ok_or_else(|| {
        let known: Vec<_> =
            scene.team.agents().iter().map(|agent| agent.name.to_string()).collect();
        let unknown = refusal!(UnknownAgent, "no agent is named '{name}'");
        unknown.suggest(
            &name.to_string(),
            known.iter().map(String::as_str),
            "Agents lists everyone",
        )
    })?;
    let (shown, again_in) = match tab {
        Tab::Conversation => (conversation(hailer, scene, agent)?, None),
        Tab::Transcript => transcript::section(hailer, scene, agent, turns),
        Tab::Screen => screen(hailer, scene, agent),
        Tab::Tasks => {
            let board = hailer.task_board(Some(name), CLOSED_TASKS)?;
            let all = board.open.iter().chain(&board.waiting).chain(&board.closed);
            (panel("Tasks", all.map(|it| tasks::row(scene, it)), "It has been given none."), None)
        }
        Tab::Runs => {
            let logged = hailer.logged_runs(Some(name))?;
            (runs::list(scene, &logged), runs::again_in(hailer, &logged))
        }
    };
    // Its messages are in the conversation.
    let cards: Vec<_> = scene.team.cards_of(name).filter(|it| it.topic != Topic::Message).collect();
    let (member, grants) = (scene.team.member(agent), hailer.grants_of(name)?);
    let edited = hailer.edited_files(name)?;
    let own: Vec<_> =
        scene.team.board.subscriptions.iter().filter(|it| it.watcher == *name).collect();
    let content = html! {
        div.head.agent-head {
            (avatar(name))
            div { h1 { (name) } (whereabouts(&member)) }
            (state(&agent.status)) (badge(scene, agent, true))
            div.actions { @for it in &controls(agent) { (scene.press(it, "")) } }
        }
        @if !cards.is_empty() { section #own-needs { h2.hidden { "Needs you" } (needs::list(scene, cards)) } }
        div.split #agent {
            div {
                nav.segments.tabs aria-label="What to show" {
                    @for &it in Tab::ALL {
                        a href={ "agents/" (name.full()) "?tab=" (it.as_str().to_lowercase()) } aria-current=[(it == tab).then_some("true")] {
                            @let going = match it { Tab::Tasks => member.tasks.len(), Tab::Runs => agent.work.runs.len(), _ => 0 };
                            (it) @if going > 0 { " " span.soft { (going) } }
                        }
                    }
                }
                (shown)
                (composer(scene, "to", &name.full().to_string(), &format!("Write to {name}")))
            }
            div {
                (facts(scene, &member, &edited))
                @if !own.is_empty() {
                    section.panel #watching aria-labelledby="watching-title" {
                        h2 #watching-title { "Watching" } (subscriptions(scene, &own))
                    }
                }
                @if !grants.is_empty() {
                    section.panel #approved aria-labelledby="approved-title" {
                        h2 #approved-title { "Approved" }
                        ul.rows { @for it in &grants { (approved(scene, it)) } }
                    }
                }
            }
        }
    };
    Ok(Main { again_in, ..Main::new(name.to_string(), content) })
}

fn conversation(hailer: &mut Hailer, scene: &Scene, agent: &AgentView) -> Result<Markup> {
    let entries = hailer.conversation_with(&agent.name)?;
    Ok(html! {
        section.panel.latest #conversation tabindex="0" aria-label="Conversation" {
            div {
                @if entries.is_empty() { p.blank.soft { "You and " (agent.name) " have not written to each other lately." } }
                @else { (message::list(scene, &entries, Setting::Room(None))) }
            }
        }
    })
}

fn screen(hailer: &mut Hailer, scene: &Scene, agent: &AgentView) -> (Markup, Option<Duration>) {
    // Asking another machine is a write, which would bring the next update. So its screen is asked for once.
    let (name, is_remote) = (&agent.name, agent.name.is_remote());
    let screen = (!is_remote || !scene.is_update).then(|| hailer.screen(name, None));
    let shown = screen.as_ref().and_then(|screen| screen.as_ref().ok());
    let markup = html! {
        section.screen #screen aria-labelledby="screen-title" data-own[is_remote] {
            h2 #screen-title {
                (Icon::TERMINAL)
                @match shown.and_then(|it| it.pane.as_ref()) { Some(pane) => { (visible(&pane.label())) } None => { "Screen" } }
                @if is_remote && !scene.is_update {
                    " at " (clock(scene.now, scene.now)) a href={ "agents/" (name.full()) "?tab=screen" } { "Look again" }
                }
            }
            @match &screen {
                None => {}
                Some(Ok(screen)) => { pre tabindex="0" { (visible(&screen.lines.join("\n"))) } }
                Some(Err(refusal)) => { div.blank {
                    p { "There is no screen to show." }
                    p { (visible(&refusal.message)) }
                    @if let Some(next) = &refusal.hint { p { (hint(next)) } }
                } }
            }
        }
    };
    // A terminal gives no signal, and an idle agent's screen stays as it is.
    let moves = shown.is_some() && matches!(agent.status.state, State::Busy | State::Waiting);
    (markup, moves.then_some(hailer.config().web_screen))
}

fn approved(scene: &Scene, grant: &GrantView) -> Markup {
    html! {
        li id={ "approved-" (grant.id) } {
            p { (visible(&grant.allows)) }
            (scene.button("deny", &grant.id, "Take back", ""))
        }
    }
}

fn facts(scene: &Scene, member: &Member, edited: &[String]) -> Markup {
    let agent = member.agent;
    let fact = |label: &str, value: Markup| html! { @if !value.0.is_empty() { dt { (label) } dd { (value) } } };
    let code =
        |text: Option<String>| html! { @if let Some(text) = text { code { (visible(&text)) } } };
    html! {
        dl.panel.facts #facts {
            (fact("Status", html! { (visible(&agent.status.to_string())) br; (evidence(&agent.status, scene.now)) }))
            (fact("Task", html! { @for task in &member.tasks { a.line href={ "messages/" (task.id) } { (excerpt(&task.text, 100)) } } }))
            (fact("Uncommitted", code((!edited.is_empty()).then(|| some_of(edited)))))
            (fact("Tokens", html! { @if let Some(used) = member.tokens { (used) span.soft { " in " (exact(TOKENS_OF)) } } }))
            (fact("Wake routes", html! {
                @if agent.routes.is_empty() { "none" }
                @for offer in &agent.routes {
                    p { (offer.route) @if let Some(why) = &offer.closed { span.soft { " is closed: " (visible(why)) } } }
                }
            }))
            (fact("Started by", runs::lineage(agent)))
            (fact("Team", html! { @if let Some(team) = &agent.work.profile.team { (parts::room(team)) } }))
            (fact("Role", html! { (list(&agent.work.profile.role)) }))
            (fact("Can do", html! { (list(&agent.work.profile.capabilities)) }))
            (fact("Unread", unread(agent)))
            (fact("Roster", rosters(scene, agent)))
            (fact("Rooms", html! { @for room in &agent.rooms { (parts::room(room)) " " } }))
            (fact("Folder", code(agent.cwd.clone())))
            (fact("Resume with", code(agent.resume_with.clone())))
        }
    }
}
