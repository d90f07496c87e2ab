//! What runs by itself, and the switch that stops it.

use hailer_core::human::presence::{Presence, State};
use hailer_core::human::watchdog::Stage;
use hailer_core::text::{count, excerpt, visible};
use hailer_ops::human::watchdog::WatchdogView;
use hailer_ops::team::schedule::ScheduleView;
use hailer_ops::views::links::LinkView;
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::parts::{self, age, hint, names, panel};
use super::{Main, Scene};
use crate::render::clock;

pub fn page(hailer: &mut Hailer, scene: &Scene) -> Result<Main> {
    let schedules = hailer.schedules()?.into_iter().map(|it| schedule(scene, &it));
    let links = scene.team.board.links.iter().map(|it| link(scene, it));
    let watchdogs = hailer.watchdogs(false)?.into_iter().map(|it| watchdog(scene, &it));
    let grants = if scene.may_act() { hailer.grants(&scene.access.viewer())? } else { Vec::new() };
    let grants = grants.iter().map(
        |it| html! { p { (visible(&it.allows)) } (scene.button("deny", &it.id, "Take back", "")) },
    );
    let content = html! {
        div.head { h1 { "Controls" } }
        div.panels #controls {
            (panel("Pause", [pause(scene)], ""))
            (panel("Presence", [presence(scene, &hailer.presence())], ""))
            @if scene.may_act() { (panel("Approved", grants, "None. What you approve for an agent is listed here, until you take it back.")) }
            (panel("Watchdogs", watchdogs, "None. `hailer watchdog arm` watches a condition, and reaches you when it holds."))
            (panel("Schedules", schedules, "None. `hailer schedule` sends mail or checks a roster at set times."))
            (panel("Links", links, "None. `hailer link ssh HOST` or `hailer link invite` pairs this machine with another."))
        }
    };
    Ok(Main::new("Controls", content))
}

fn pause(scene: &Scene) -> Markup {
    let switch = &scene.team.board.switch;
    html! {
        @if let Some((since, by)) = switch.since.zip(switch.by.as_ref()) {
            div {
                p { b { "Paused" } " by " (parts::name(by)) " " (age(since, scene.now)) " ago" }
                p.soft { "Nobody is woken and no schedule runs. Mail is kept." }
            }
            (scene.button("resume", "", "Resume", "primary"))
        } @else {
            div {
                p { b { "Running" } }
                p.soft { "A pause stops all wakes, schedules and waits. Mail is kept." }
            }
            (scene.button("pause", "", "Pause all", ""))
        }
    }
}

fn link(scene: &Scene, it: &LinkView) -> Markup {
    let agents = scene.team.board.overview.agents.iter();
    html! {
        div {
            p {
                b { (it.machine) } " " span.tag.good[it.up].bad[!it.up] { @if it.up { "up" } @else { "down" } }
                @if let Some(why) = &it.down { " " (excerpt(why, 200)) }
            }
            p.soft { "Its level here is " (it.may_here) ", and ours there is " (it.may_there) "." }
            p.soft {
                (count(agents.filter(|agent| agent.name.machine().as_ref() == Some(&it.machine)).count(), "agent"))
                @if let Some(at) = it.heard_at { " · heard " (age(at, scene.now)) " ago" }
                @if it.queued > 0 { " · " (it.queued) " queued" }
                @for room in &it.rooms { " · shares " (parts::room(room)) }
            }
        }
    }
}

fn presence(scene: &Scene, it: &Presence) -> Markup {
    html! {
        div {
            p {
                b { @if it.state == State::Unknown { "Not known" } @else { "You are " (it.state) } }
                @if let Some(until) = it.until { " until " (clock(until, scene.now)) }
            }
            p.soft {
                "Source: " (hint(&it.source)) ". "
                @if it.is_away() { "What needs you may go to your phone." } @else { "Only an alert goes to your phone." }
            }
        }
        @if it.is_away() { (scene.button("back", "", "I am back", "primary")) }
        @else { (scene.button("away", "", "I am away", "")) }
    }
}

fn watchdog(scene: &Scene, it: &WatchdogView) -> Markup {
    let is_firing = it.stage == Stage::Firing;
    html! {
        div {
            p { b { (visible(&it.task)) } " " span.tag.warn[is_firing] { (it.stage) } " " span.tag { (it.priority) } }
            p.soft { "Fires when " (hint(&it.condition)) }
            p.soft {
                @if let Some(owner) = &it.owner { "By " (parts::name(owner)) " · " }
                "Every " (it.every)
                @if let Some(at) = it.checked_at { " · checked " (age(at, scene.now)) " ago" }
            }
            @if let Some(why) = &it.fault { p { "It cannot be checked: " (excerpt(why, 200)) } }
        }
        div.actions {
            @if is_firing { (scene.button("acknowledge", &it.id, "Acknowledge", "primary")) }
            (scene.button("disarm", &it.id, "Disarm", ""))
        }
    }
}

fn schedule(scene: &Scene, it: &ScheduleView) -> Markup {
    html! {
        div {
            p { b { (it.text.as_deref().map_or("Check the roster".to_owned(), |text| excerpt(text, 120))) } }
            p.soft {
                "By " (parts::name(&it.owner)) ", for "
                @if it.to.is_empty() { (parts::room(&it.room)) } @else { (names(&it.to)) }
                @if let Some(cron) = &it.cron { ", at " code { (cron) } " " (it.zone) }
            }
            p.soft {
                @match it.next_run { Some(next) => { "Next at " (clock(next, scene.now)) } None => { "Finished" } }
                " · " (count(it.runs as usize, "run"))
            }
        }
        (scene.button("unschedule", &it.id, "Remove", ""))
    }
}
