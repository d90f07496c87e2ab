//! Tasks that come after others. Each is handed over, or given up, in the write that closes the last or fails the first of those.

use hailer_core::text::{excerpt, list, prefix};
use hailer_core::{AgentName, Kind, Message, MessageId, Priority, refusal};
use hailer_host::home::signal::Topic;
use hailer_store::{AgentId, NewMessage, Tx};

use super::history;
use crate::agents::rooms;
use crate::base::notice::Notice;
use crate::{Result, Work};

const MOST_BEFORE: usize = 50;
/// How much of the earlier tasks' summaries is quoted in all.
const QUOTED: usize = 5000;

/// How some tasks stand, taken together.
pub(crate) enum Standing {
    /// These are not done yet.
    Open(Vec<MessageId>),
    /// The messages that closed them.
    Done(Vec<Message>),
    /// The first that failed or was withdrawn.
    Failed(MessageId),
}

fn standing(tx: &Tx, seqs: &[i64]) -> Result<Standing> {
    let waiting = tx.waiting_tasks()?;
    let unclosed: Vec<_> =
        tx.tasks()?.iter().map(|it| it.seq).chain(waiting.iter().map(|it| it.seq)).collect();
    let (mut open, mut results) = (Vec::new(), Vec::new());
    for &seq in seqs {
        let id = tx.message(seq)?.id;
        for part in tx.closed_parts(seq)? {
            match part.closing.map(|closing| tx.message(closing)).transpose()? {
                Some(result) if results.contains(&result) => {}
                Some(result) if result.kind == Kind::Done => results.push(result),
                _ => return Ok(Standing::Failed(id)),
            }
        }
        open.extend(unclosed.contains(&seq).then_some(id));
    }
    Ok(if open.is_empty() { Standing::Done(results) } else { Standing::Open(open) })
}

/// The seqs of the tasks that a new one is to come after, and how those stand. One that has failed is refused.
pub(crate) fn tasks_to_await(tx: &Tx, ids: &[MessageId]) -> Result<(Vec<i64>, Standing)> {
    if ids.len() > MOST_BEFORE {
        return Err(refusal!(TooLong, "a task can wait for at most {MOST_BEFORE} others")
            .hint("let one task wait for some of them, and this one for that"));
    }
    let mut seqs = Vec::new();
    for id in ids {
        let task = history::find(tx, id)?;
        if task.kind != Kind::Task || task.to.is_empty() {
            return Err(refusal!(NotATask, "{} is no task, so nothing can come after it", task.id)
                .hint("`hailer tasks` lists the open tasks"));
        }
        seqs.extend(Some(task.seq).filter(|seq| !seqs.contains(seq)));
    }
    match standing(tx, &seqs)? {
        Standing::Failed(id) => Err(refusal!(
            TaskClosed,
            "{id} has failed or was withdrawn, so nothing can come after it"
        )
        .hint(format!("`hailer show {id}` says why; send it anew, and wait for that one"))),
        standing => Ok((seqs, standing)),
    }
}

/// Gives the task's agent the results of those before it, as quiet mail that comes with the task.
pub(crate) fn pass_results(
    work: &Work,
    task: &Message,
    agent: AgentId,
    results: &[Message],
) -> Result<()> {
    let share = QUOTED / results.len().max(1);
    let each = results.iter().map(|it| {
        let it = work.home.vouched(it.clone());
        let (start, task) = (prefix(&it.text, share), list(&it.reply_to));
        let rest = if start.len() < it.text.len() {
            format!("… (all of it: hailer show {})", it.id)
        } else {
            String::new()
        };
        let start = start.replace('\n', "\n| ");
        format!(
            "\nTask {task}, closed by {}:\n| {start}{rest}\n{}",
            it.from,
            it.result_line().unwrap_or_default()
        )
    });
    let each: String = each.map(|it| it.trim_end().to_owned()).collect();
    let text =
        format!("Your task {} comes after others, which are done. Their results:{each}", task.id);
    let room = rooms::existing(work, &task.room)?;
    work.notice(
        &Notice { quiet: true, caused_by: Some(&task.id), ..Notice::new(&room, &text) },
        [agent],
    )
    .map(drop)
}

/// Hands over each task that no longer has to wait, and gives up each that never could go ahead.
pub(crate) fn settle_waiting_tasks(work: &Work) -> Result<()> {
    let mut waiting: Vec<_> = work.waiting_tasks()?.iter().map(|it| it.seq).collect();
    waiting.dedup();
    // A task is newer than all that it waits for, so one pass follows a whole chain.
    for seq in waiting {
        match standing(work, &work.tasks_before(seq)?)? {
            Standing::Open(_) => {}
            Standing::Failed(cause) => give_up(work, &work.message(seq)?, &cause)?,
            Standing::Done(results) => {
                for part in work.open_waiting_task(seq)? {
                    work.address(seq, part.agent, Some(part.within))?;
                    pass_results(work, &work.message(seq)?, part.agent, &results)?;
                }
            }
        }
    }
    Ok(())
}

fn give_up(work: &Work, task: &Message, cause: &MessageId) -> Result<()> {
    for part in work.open_waiting_task(task.seq)? {
        work.queue(task.seq, part.agent, None, work.now)?;
        work.withdraw_mail(task.seq, part.agent, work.now)?;
    }
    let text = format!(
        "{} was never given your task {} ({:?}): it waited for {cause}, which failed or was withdrawn. To try again, send both anew.",
        list(&task.to),
        task.id,
        excerpt(&task.text, 50),
    );
    let notice = work.store(&NewMessage {
        room: &rooms::existing(work, &task.room)?,
        from: &AgentName::hailer(),
        post: false,
        kind: Kind::Failed,
        priority: task.priority,
        text: &text,
        reply_to: Some(&task.id),
        caused_by: None,
    })?;
    let sender = work.agent_named(&task.from)?.map_or(AgentId::HUMAN, |sender| sender.id);
    work.signal(Topic::Agent(sender.0));
    let human =
        (task.priority != Priority::Normal && sender != AgentId::HUMAN).then_some(AgentId::HUMAN);
    for agent in [sender].into_iter().chain(human) {
        work.address(notice.seq, agent, Some(work.config.mail_deadline))?;
    }
    Ok(())
}
