//! Listing tasks: those that wait, those that are open, and the history.

use hailer_core::agent::usage::Used;
use hailer_core::team::result::TaskResult;
use hailer_core::{AgentName, Kind, MessageId, Timestamp, words};
use hailer_host::home::Home;
use hailer_host::identity::Caller;
use hailer_store::{AgentId, ClosedTask, Task, Tx};
use serde::Serialize;

use crate::agents::identity::Me;
use crate::{Hailer, Result};

words! {
    pub enum Progress {
        /// It is handed over once the tasks before it are done.
        Waiting = "waiting",
        Unread = "unread",
        Open = "open",
        /// Its agent went idle with it, and has had its reminder.
        Reminded = "reminded",
        /// Its sender has been told that nothing is happening.
        Stalled = "stalled",
        /// Its agent has called it done, and the check has yet to confirm that.
        Checking = "checking",
        Done = "done",
        Failed = "failed",
        Withdrawn = "withdrawn",
    }
}

/// One agent's part in a task.
#[derive(Debug, Serialize)]
pub struct TaskView {
    pub id: MessageId,
    pub from: AgentName,
    pub to: AgentName,
    pub progress: Progress,
    pub sent_at: Timestamp,
    pub text: String,
    /// The tasks that it comes after.
    pub after: Vec<MessageId>,
    /// What its agent has used for it, as last counted.
    pub tokens: Option<Used>,
    pub closed: Option<Closed>,
}

/// The message that closed a task.
#[derive(Debug, Serialize)]
pub struct Closed {
    pub id: MessageId,
    pub by: AgentName,
    pub at: Timestamp,
    pub summary: String,
    pub result: Option<Box<TaskResult>>,
}

fn view(tx: &Tx, home: &Home, seq: i64, to: &AgentName, progress: Progress) -> Result<TaskView> {
    let message = home.vouched(tx.message(seq)?);
    let after = tx
        .tasks_before(seq)?
        .into_iter()
        .map(|seq| Ok(tx.message(seq)?.id))
        .collect::<Result<_>>()?;
    let (id, from, sent_at, text) = (message.id, message.from, message.sent_at, message.text);
    Ok(TaskView {
        id,
        from,
        to: to.clone(),
        progress,
        sent_at,
        text,
        after,
        tokens: None,
        closed: None,
    })
}

/// Each call counts for one task: the next that its agent closes.
fn tokens(
    tx: &Tx,
    seq: i64,
    agent: AgentId,
    closing: Option<(i64, Timestamp)>,
) -> Result<Option<Used>> {
    let (began, end) = (
        tx.work_began(seq, agent, closing.map(|it| it.0))?,
        closing.map_or(Timestamp::MAX, |it| it.1),
    );
    Ok(began.map(|began| tx.used(agent, began..end)).transpose()?.filter(|it| it.calls > 0))
}

/// The open and waiting tasks to and from `of`, or everyone's, oldest first.
pub(crate) fn open_views(tx: &Tx, home: &Home, of: Option<&AgentName>) -> Result<Vec<TaskView>> {
    let concerns =
        |from: &AgentName, to: &AgentName| of.is_none_or(|name| name == from || name == to);
    let (all, mut views) = (tx.tasks()?, Vec::new());
    for task in all.iter().filter(|it| concerns(&it.from, &it.to)) {
        let progress = match task {
            Task { claimed_at: Some(_), .. } => Progress::Checking,
            Task { told_at: Some(_), .. } => Progress::Stalled,
            Task { reminded_at: Some(_), .. } => Progress::Reminded,
            Task { delivered_at: Some(_), .. } => Progress::Open,
            _ => Progress::Unread,
        };
        let is_oldest =
            all.iter().find(|it| it.agent == task.agent).is_some_and(|it| it.seq == task.seq);
        let tokens = if is_oldest { tokens(tx, task.seq, task.agent, None)? } else { None };
        views
            .push((task.seq, TaskView { tokens, ..view(tx, home, task.seq, &task.to, progress)? }));
    }
    for task in tx.waiting_tasks()?.iter().filter(|it| concerns(&it.from, &it.to)) {
        views.push((task.seq, view(tx, home, task.seq, &task.to, Progress::Waiting)?));
    }
    views.sort_by_key(|(seq, _)| *seq);
    Ok(views.into_iter().map(|(_, view)| view).collect())
}

pub(crate) fn closed_view(tx: &Tx, home: &Home, task: &ClosedTask) -> Result<TaskView> {
    let Some(closing) =
        task.closing.map(|seq| tx.message(seq)).transpose()?.map(|it| home.vouched(it))
    else {
        return view(tx, home, task.seq, &task.to, Progress::Withdrawn);
    };
    let progress = if closing.kind == Kind::Done { Progress::Done } else { Progress::Failed };
    let tokens = tokens(tx, task.seq, task.agent, Some((closing.seq, closing.sent_at)))?;
    let closed = Closed {
        id: closing.id,
        by: closing.from,
        at: closing.sent_at,
        summary: closing.text,
        result: closing.result,
    };
    Ok(TaskView { tokens, closed: Some(closed), ..view(tx, home, task.seq, &task.to, progress)? })
}

/// The agent whose tasks are listed; none for everyone's.
fn whose(tx: &Tx, caller: &Caller, all: bool) -> Result<Option<AgentName>> {
    Ok(Me::claimed(tx, caller)?.into_member().filter(|_| !all).map(|me| me.name))
}

impl Hailer {
    /// The open and waiting tasks to and from the caller; with `all`, or for the human and scripts, everyone's.
    pub fn tasks(&mut self, caller: &Caller, all: bool) -> Result<Vec<TaskView>> {
        let tx = self.store.read()?;
        open_views(&tx, &self.home, whose(&tx, caller, all)?.as_ref())
    }

    /// The same for the newest `most` of those that are closed, oldest first.
    pub fn closed_tasks(&mut self, caller: &Caller, all: bool, most: u32) -> Result<Vec<TaskView>> {
        let tx = self.store.read()?;
        let tasks = tx.closed_tasks(whose(&tx, caller, all)?.as_ref(), most)?;
        tasks.iter().map(|task| closed_view(&tx, &self.home, task)).collect()
    }
}
