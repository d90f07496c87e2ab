//! The text for `hailer tasks` and `hailer done`.

use hailer_core::text::{excerpt, list};
use hailer_core::time::ago;
use hailer_core::{MessageId, Timestamp};
use hailer_ops::team::task_list::{Progress, TaskView};
use hailer_ops::team::tasks::Closing;

use super::{BAD, BOLD, DIM, GOOD, send, table};

pub fn closing(id: &MessageId, failed: bool, closing: &Closing) -> String {
    match closing {
        Closing::Closed(sent) => format!(
            "Closed {id} as {}. {}",
            if failed { "failed" } else { "done" },
            send::text(sent)
        ),
        Closing::Checking { task, check, .. } => format!(
            "{task} is closed once `{}` has passed, which hailer runs now. End your turn and change no file; you are woken if it fails.",
            excerpt(check, 200)
        ),
    }
}

pub fn open(tasks: &[TaskView], now: Timestamp) -> String {
    if tasks.is_empty() {
        return "No open tasks.".to_owned();
    }
    let row = |task: &TaskView| {
        let (id, from, to) = (task.id.to_string(), task.from.to_string(), task.to.to_string());
        [
            id,
            from,
            to,
            task.progress.to_string(),
            list(&task.after),
            ago(task.sent_at, now),
            excerpt(&task.text, 60),
        ]
    };
    table(["ID", "FROM", "TO", "STATE", "AFTER", "SENT", "TASK"], tasks.iter().map(row))
}

pub fn history(tasks: &[TaskView], now: Timestamp) -> String {
    if tasks.is_empty() {
        return "No closed tasks.".to_owned();
    }
    let entry = |task: &TaskView| {
        let TaskView { id, from, to, progress, closed, .. } = task;
        let style = if *progress == Progress::Done { GOOD } else { BAD };
        let when = ago(closed.as_ref().map_or(task.sent_at, |it| it.at), now);
        let after = if task.after.is_empty() {
            String::new()
        } else {
            format!(", after {}", list(&task.after))
        };
        let mut lines = vec![
            format!(
                "{style}{progress}{style:#} {BOLD}{from} → {to}{BOLD:#} {DIM}{when}, id {id}{after}{DIM:#}"
            ),
            format!("  Task:    {}", excerpt(&task.text, 100)),
        ];
        if let Some(closed) = closed {
            let by = if closed.by == *to { String::new() } else { format!("({}) ", closed.by) };
            lines.push(format!("  Summary: {by}{}", excerpt(&closed.summary, 300)));
            lines.extend(closed.result.iter().map(|result| format!("  Receipt: {result}")));
        }
        lines.join("\n") + "\n"
    };
    tasks.iter().map(entry).collect()
}
