//! Tasks: those that are open, those that wait and on what, and the closed ones with their receipts.

use std::time::Duration;

use hailer_core::team::result::{Sample, TaskResult};
use hailer_core::text::{count, visible};
use hailer_core::time::rough;
use hailer_ops::team::task_list::{Progress, TaskView};
use hailer_ops::views::cards::drop_task;
use hailer_ops::views::task_board::{Link, Linked};
use hailer_ops::{Hailer, Result};
use maud::{Markup, html};

use super::parts::{age, name, panel};
use super::{Main, Scene, markdown};

const CLOSED_SHOWN: u32 = 20;

pub fn page(hailer: &mut Hailer, scene: &Scene, closed: Option<u32>) -> Result<Main> {
    let closed = closed.unwrap_or(CLOSED_SHOWN);
    let board = hailer.task_board(None, closed)?;
    let list =
        |title, tasks: &[Linked], none| panel(title, tasks.iter().map(|it| row(scene, it)), none);
    let content = html! {
        div.head { h1 { "Tasks" } span.soft { (board.open.len()) " open, " (board.waiting.len()) " waiting" } }
        div.panels #task-lists {
            (list("Open", &board.open, "None. `hailer send --task --to NAME TEXT` gives one."))
            (list("Waiting", &board.waiting, "None. With `--after ID`, a task is handed over once that one is done."))
            (list("Closed", &board.closed, "None yet."))
            @if board.has_earlier { p.paging { a.button href={ "tasks?closed=" (closed.saturating_mul(5).max(CLOSED_SHOWN)) "#closed" } { "More closed tasks" } } }
        }
    };
    Ok(Main::new("Tasks", content))
}

fn progress(progress: Progress) -> Markup {
    let tone = match progress {
        Progress::Open | Progress::Checking => "accent",
        Progress::Reminded | Progress::Stalled => "warn",
        Progress::Done => "good",
        Progress::Failed => "bad",
        Progress::Waiting | Progress::Unread | Progress::Withdrawn => "",
    };
    html! { span class={ "tag " (tone) } { (progress) } }
}

pub fn row(scene: &Scene, Linked { task, after, before }: &Linked) -> Markup {
    let TaskView { id, from, to, closed, .. } = task;
    let is_over = closed.is_some() || task.progress == Progress::Withdrawn;
    let result = closed.as_ref().and_then(|it| it.result.as_deref());
    let trouble =
        scene.team.agent(to).and_then(|it| scene.team.member(it).trouble).filter(|_| !is_over);
    html! {
        div.task-row {
            p { (progress(task.progress)) " " a.plain href={ "messages/" (id) } { (markdown::gist(&task.text, 200)) } }
            p.soft {
                (name(from)) " → " (name(to)) " · " (age(closed.as_ref().map_or(task.sent_at, |it| it.at), scene.now)) " ago"
                @if let Some(used) = task.tokens.filter(|_| result.is_none()) { " · " (used) }
                @if let Some(card) = trouble { " " span class={ "tag " (card.tone) } { (card.topic) } }
            }
            (links("After", after)) (links("Holds up", before))
            @if let Some(closed) = closed {
                p.quote {
                    @if closed.by != *to { (name(&closed.by)) " " }
                    a.plain href={ "messages/" (closed.id) } { (markdown::gist(&closed.summary, 300)) }
                }
            }
            @if let Some(result) = result { (receipt(result)) }
        }
        @if !is_over { (scene.press(&drop_task(task), "")) }
    }
}

fn links(label: &str, all: &[Link]) -> Markup {
    html! {
        @for it in all {
            a.line.soft href={ "messages/" (it.id) } { (label) " " (progress(it.progress)) " " b { (it.to) } " " (it.text) }
        }
    }
}

/// What hailer itself saw of the work.
pub fn receipt(result: &TaskResult) -> Markup {
    let each = |sample: &Sample| {
        html! {
            @for it in &sample.first { p { code { (visible(it)) } } }
            @if sample.count > sample.first.len() { p { "and " (sample.count - sample.first.len()) " more" } }
        }
    };
    html! {
        dl.facts.result {
            @if let Some(git) = &result.git {
                dt { "Branch" } dd { code { (visible(&git.branch)) } ", " (count(git.commits.count, "commit")) (each(&git.commits)) }
                dt { "Uncommitted" } dd { @if git.uncommitted.count == 0 { "nothing" } (each(&git.uncommitted)) }
            }
            @if let Some(check) = &result.check {
                dt { "Check" }
                dd {
                    @if check.passed { span.tag.good { "passed" } } @else { span.tag.bad { "failed" } }
                    " " code { (visible(&check.command)) } @if check.runs > 1 { " on run " (check.runs) }
                }
            }
            dt { "Took" }
            dd { (rough(Duration::from_secs(result.seconds.max(1)))) @if let Some(used) = result.tokens { ", " (used) } }
        }
    }
}
