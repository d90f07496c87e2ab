//! All tasks in three lists, each with the tasks that it comes after and those that wait for it.

use hailer_core::text::excerpt;
use hailer_core::{AgentName, MessageId};
use hailer_host::identity::Caller;

use crate::mail::history::find;
use crate::team::task_list::{Progress, TaskView, closed_view};
use crate::{Hailer, Result};

#[derive(Debug, Default)]
pub struct TaskBoard {
    /// Those that have stalled come first.
    pub open: Vec<Linked>,
    pub waiting: Vec<Linked>,
    /// The newest come first.
    pub closed: Vec<Linked>,
    pub has_earlier: bool,
}

#[derive(Debug)]
pub struct Linked {
    pub task: TaskView,
    pub after: Vec<Link>,
    pub before: Vec<Link>,
}

/// Another task, in few words.
#[derive(Debug)]
pub struct Link {
    pub id: MessageId,
    pub to: AgentName,
    pub progress: Progress,
    pub text: String,
}

fn link(it: &TaskView) -> Link {
    Link {
        id: it.id.clone(),
        to: it.to.clone(),
        progress: it.progress,
        text: excerpt(&it.text, 80),
    }
}

impl Hailer {
    /// The tasks given to one agent or to all, with the newest `closed` of those that are over.
    pub fn task_board(&mut self, of: Option<&AgentName>, closed: u32) -> Result<TaskBoard> {
        let current = self.tasks(&Caller::default(), true)?;
        let tx = self.store.read()?;
        let mut over = tx.closed_tasks(of, closed.saturating_add(1))?;
        let has_earlier = over.len() > closed as usize;
        over.drain(..usize::from(has_earlier));
        let over = over.iter().rev().map(|it| closed_view(&tx, &self.home, it));
        let over: Vec<_> = over.collect::<Result<_>>()?;
        let mut links = Vec::new();
        for task in current.iter().chain(&over) {
            let mut after: Vec<_> =
                current.iter().filter(|it| task.after.contains(&it.id)).map(link).collect();
            for id in &task.after {
                for part in tx.closed_parts(find(&tx, id)?.seq)? {
                    after.push(link(&closed_view(&tx, &self.home, &part)?));
                }
            }
            let waiting = current.iter().filter(|it| it.progress == Progress::Waiting);
            links.push((
                after,
                waiting.filter(|it| it.after.contains(&task.id)).map(link).collect(),
            ));
        }
        let mut board = TaskBoard { has_earlier, ..TaskBoard::default() };
        for (task, (after, before)) in current.into_iter().chain(over).zip(links) {
            let list = match task.progress {
                _ if of.is_some_and(|name| *name != task.to) => continue,
                Progress::Waiting => &mut board.waiting,
                Progress::Done | Progress::Failed | Progress::Withdrawn => &mut board.closed,
                _ => &mut board.open,
            };
            list.push(Linked { task, after, before });
        }
        board.open.sort_by_key(|it| it.task.progress != Progress::Stalled);
        Ok(board)
    }
}
