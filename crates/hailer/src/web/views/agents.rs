//! The agents by project, with trouble first.

use hailer_core::agent::usage::short;
use hailer_core::need::Kind;
use hailer_core::text::{count, excerpt, visible};
use hailer_core::time::exact;
use hailer_ops::team::task_list::Progress;
use hailer_ops::views::agents::AgentView;
use hailer_ops::views::board::POSTS_COUNTED;
use hailer_ops::views::dashboard::{Member, Project, TOKENS_OF, tally};
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::parts::{self, Icon, avatar, evidence, state};
use super::watching::{badge, chip};
use super::{Main, Scene, markdown, runs};

/// A row names no more of its agent's tasks.
const TASKS_SHOWN: usize = 2;

pub fn page(hailer: &mut Hailer, scene: &Scene, filter: &str) -> Result<Main> {
    let (projects, logged) = (scene.team.projects(filter), hailer.logged_runs(None)?);
    let content = html! {
        div.head { h1 { "Agents" } (summary(scene, &projects, filter)) }
        @if scene.team.agents().is_empty() { (nobody()) }
        @else if projects.is_empty() { p.calm #unmatched { "No agent matches “" (excerpt(filter, 60)) "”." } }
        @else { (table(scene, &projects)) }
        @if !logged.is_empty() && filter.is_empty() { (runs::list(scene, &logged)) }
    };
    Ok(Main { again_in: runs::again_in(hailer, &logged), ..Main::new("Agents", content) })
}

pub fn section(scene: &Scene) -> Markup {
    let projects = scene.team.projects("");
    html! {
        section #agents aria-labelledby="agents-title" {
            div.head { h2 #agents-title { "Agents" } (summary(scene, &projects, "")) }
            (table(scene, &projects))
        }
    }
}

fn summary(scene: &Scene, projects: &[Project], filter: &str) -> Markup {
    html! {
        span.soft { (tally(projects.iter().flat_map(|it| &it.members).map(|it| it.agent))) }
        @if !scene.team.agents().is_empty() {
            form.search #filter role="search" aria-label="Agents" action="agents" {
                (Icon::SEARCH)
                input type="search" name="q" value=(filter) placeholder="Filter" aria-label="Filter the agents" maxlength="200";
            }
        }
    }
}

pub fn nobody() -> Markup {
    html! {
        div.empty #nobody {
            h2 { "No agent has joined yet" }
            ol.steps {
                li { "Connect your clients, once:" code { "hailer setup" } }
                li { "Start a client. Each session gets a name, or takes yours:" code { "HAILER_NAME=api claude" } }
                li { "It shows up here by itself. To see a whole team first:" code { "hailer demo --web" } }
            }
        }
    }
}

fn table(scene: &Scene, projects: &[Project]) -> Markup {
    html! {
        table.panel.agents #agent-table {
            thead { tr {
                @for title in ["Agent", "Status", "Doing", "Mail", "Tokens"] { th scope="col" { (title) } }
            } }
            @for project in projects {
                tbody data-key=(project.name) {
                    tr.project { th scope="rowgroup" colspan="5" {
                        a href={ "rooms/" (project.members[0].agent.project) } { span.hash { "#" } (project.name) }
                        " " span.soft { (count(project.members.len(), "agent")) }
                    } }
                    @for member in &project.members { (row(scene, member)) }
                }
            }
        }
    }
}

fn row(scene: &Scene, member: &Member) -> Markup {
    let agent = member.agent;
    html! {
        tr id={ "agent-" (agent.name) } {
            th scope="row" { div.who {
                (avatar(&agent.name))
                div { (parts::name(&agent.name)) " " (badge(scene, agent, false)) (whereabouts(member)) }
            } }
            td.status title=[agent.status.detail.as_deref()] { (state(&agent.status)) (evidence(&agent.status, scene.now)) }
            td.doing { (doing(scene, member)) }
            td.reach data-label="Mail" { (unread(agent)) span.soft.part { (route(agent)) } }
            td.end title=[member.tokens.map(|it| format!("{it} in the last {}", exact(TOKENS_OF)))] data-label="Tokens" { @if let Some(used) = member.tokens { (short(used.total)) } }
        }
    }
}

fn doing(scene: &Scene, member: &Member) -> Markup {
    let (agent, more) = (member.agent, member.tasks.len().saturating_sub(TASKS_SHOWN));
    // Its card has those words already.
    let is_asking = agent.need.as_ref().is_some_and(|it| it.need.kind == Kind::Question);
    html! {
        @if let Some(card) = member.trouble {
            a.line href={ "agents/" (agent.name.full()) } {
                span class={ "tag " (card.tone) } { (card.topic) } " " (card.gist())
            }
        }
        @for task in member.tasks.iter().take(TASKS_SHOWN) {
            a.line href={ "messages/" (task.id) } { span.soft { @if task.progress == Progress::Waiting { "Later " } @else { "Task " } } (markdown::gist(&task.text, 160)) }
        }
        @if more > 0 { a.more href={ "agents/" (agent.name.full()) "?tab=tasks" } { (count(more, "more task")) } }
        @if let Some(words) = agent.last_words.as_ref().filter(|_| !is_asking) { p.line.soft { "“" (markdown::gist(words, 160)) "”" } }
        (chip(scene, agent))
    }
}

pub fn whereabouts(member: &Member) -> Markup {
    html! {
        span.soft {
            (member.client().unwrap_or("no client"))
            @if let Some(branch) = &member.agent.branch { " · " span.branch title=(visible(branch)) { (excerpt(branch, 40)) } }
        }
    }
}

fn route(agent: &AgentView) -> Markup {
    html! {
        @match agent.routes.iter().find(|offer| offer.closed.is_none()) {
            _ if agent.hold.is_some() => { "wakes held" }
            Some(offer) => { "by " (offer.route) }
            None if agent.work.wakes_on_message => { "by a run" }
            None if agent.name.is_remote() => { "by the link" }
            None => { "no route" }
        }
    }
}

pub fn rosters(scene: &Scene, agent: &AgentView) -> Markup {
    html! {
        @for roster in &scene.team.board.rosters {
            @for row in roster.agents.iter().filter(|row| row.name == agent.name) {
                span.duty {
                    span.tag.bad[row.status.is_deaf()] { (row.status.as_str().to_lowercase().replace('_', " ")) }
                    " " span.soft { "#" (roster.room) }
                }
            }
        }
    }
}

pub fn unread(agent: &AgentView) -> Markup {
    html! {
        @if agent.unread_directed > 0 { b.part { (count(agent.unread_directed, "message")) } " " }
        @match agent.unread_posts {
            0 => {}
            POSTS_COUNTED.. => { span.soft.part { (POSTS_COUNTED - 1) "+ posts" } }
            posts => { span.soft.part { (count(posts, "post")) } }
        }
    }
}
