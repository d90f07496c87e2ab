//! What is asked and what comes of it, as plain values that can cross a link.

use std::fmt;
use std::path::PathBuf;

use hailer_core::agent::session::SessionKey;
use hailer_core::text::{count, list, visible};
use hailer_core::worker::supervision::Supervision;
use hailer_core::{AgentName, Client, MessageId, words};
use hailer_host::launch::{Leftovers, Worktree};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spawned {
    pub name: AgentName,
    /// Absent for a program that is no client.
    pub session: Option<SessionKey>,
    /// Its pane or job.
    pub place: String,
    /// The command that shows it, if it is out of sight.
    pub attach: Option<String>,
    pub cwd: PathBuf,
    /// Its command line, up to the kickoff.
    pub command: Vec<String>,
    pub worktree: Option<Worktree>,
    pub task: Option<MessageId>,
    /// The tasks for which that one waits.
    #[serde(default)]
    pub after: Vec<MessageId>,
    /// The name is known, and is back in its own folder.
    #[serde(default)]
    pub returned: bool,
    /// It goes on with its conversation.
    #[serde(default)]
    pub resumed: bool,
    pub warnings: Vec<String>,
}

impl fmt::Display for Spawned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let client = self.session.as_ref().map_or("no session", |key| key.client.as_str());
        let folder = self.cwd.to_string_lossy();
        write!(f, "Spawned {} ({client}) in {}, at {}.", self.name, self.place, visible(&folder))?;
        if let Some(worktree) = &self.worktree {
            write!(f, "\nIt has a worktree of its own, on the branch {}.", worktree.branch)?;
        }
        match (self.returned, self.resumed) {
            (_, true) => {
                f.write_str("\nIt is back where it was, with its conversation and its open task.")?
            }
            (true, _) => f.write_str("\nIt is back where it was, with a fresh conversation.")?,
            _ => {}
        }
        match (&self.task, &self.session) {
            (Some(id), _) if !self.after.is_empty() => {
                write!(f, "\nIt gets task {id} after {}.", list(&self.after))?
            }
            (Some(id), None) => write!(
                f,
                "\nIt has task {id}. You are told when that is done, but not if the program stalls or dies."
            )?,
            (task, _) => task_line(f, task.as_ref())?,
        }
        self.attach.iter().try_for_each(|attach| write!(f, "\nTo watch it: {attach}"))
    }
}

fn task_line(f: &mut fmt::Formatter<'_>, task: Option<&MessageId>) -> fmt::Result {
    task.iter().try_for_each(|id| {
        write!(
            f,
            "\nIt has task {id}. You are told when that is done, blocked or dead; do not poll."
        )
    })
}

words! {
    /// How far a respawn had come when it returned.
    pub enum Stage {
        /// A dry run, which changed nothing.
        Planned = "planned",
        /// The caller is the agent itself, so it happens once the turn has ended.
        Scheduled = "scheduled",
        /// The new client runs, and has yet to get the name.
        Started = "started",
        Ready = "ready",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Respawned {
    pub name: AgentName,
    pub stage: Stage,
    pub resumed: bool,
    /// The client that takes over from another.
    pub handed_to: Option<Client>,
    /// Its pane or job.
    pub place: String,
    /// The client that is ended; absent if it was dead.
    pub old_pid: Option<u32>,
    pub shell_pid: Option<u32>,
    pub old_session: SessionKey,
    pub session: Option<SessionKey>,
    pub cwd: PathBuf,
    /// What is run there, as a shell would read it.
    pub launch_line: String,
    pub task: Option<MessageId>,
    pub warnings: Vec<String>,
}

impl Respawned {
    fn how(&self) -> String {
        match self.handed_to {
            Some(client) => format!("with a fresh {client} session and a brief of the old one"),
            None if self.resumed => "with its conversation".to_owned(),
            None => "with a fresh session".to_owned(),
        }
    }
}

impl fmt::Display for Respawned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, place, .. } = self;
        let how = self.how();
        match self.stage {
            Stage::Planned => {
                let pid =
                    |pid: Option<u32>| pid.map_or("none".to_owned(), |pid| format!("pid {pid}"));
                write!(
                    f,
                    "Would respawn {name} {how}. Nothing was changed.\nplace   {place}\nends    {}\nshell   {}\nfolder  {}\nruns    {}",
                    pid(self.old_pid),
                    pid(self.shell_pid),
                    visible(&self.cwd.to_string_lossy()),
                    visible(&self.launch_line),
                )
            }
            Stage::Scheduled => {
                write!(f, "{name} is respawned {how} once this turn ends. End it now.")
            }
            Stage::Started => write!(f, "{name} is starting in {place}, {how}."),
            Stage::Ready => {
                write!(f, "Respawned {name} in {place}, {how}. Its rooms and mail are kept.")
            }
        }?;
        task_line(f, self.task.as_ref())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stopped {
    pub name: AgentName,
    /// The client that was ended; absent if it had gone already.
    pub pid: Option<u32>,
    /// The caller is the agent itself, so it happens once the turn has ended.
    pub scheduled: bool,
    pub closed_pane: bool,
    /// A standby teammate held the name.
    pub teammate_left: bool,
    pub worktree: Option<Worktree>,
    /// Why its worktree is still there.
    pub worktree_kept: Option<String>,
    #[serde(flatten)]
    pub leftovers: Leftovers,
    /// Directed mail that is kept for the name's return.
    pub unread: usize,
    pub warnings: Vec<String>,
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, pane) = (&self.name, if self.closed_pane { "; its pane is closed" } else { "" });
        match self.pid {
            _ if self.scheduled => {
                return write!(f, "{name} is stopped once this turn ends. End it now.");
            }
            _ if self.teammate_left => write!(f, "{name} has left, and its name is free."),
            Some(pid) => write!(f, "Stopped {name} (pid {pid}){pane}."),
            None => write!(f, "{name} was not running{pane}."),
        }?;
        if let Some(worktree) = &self.worktree {
            let path = worktree.path.to_string_lossy();
            match &self.worktree_kept {
                Some(why) => write!(f, "\nKept its worktree {}: {why}.", visible(&path)),
                None => write!(f, "\nRemoved its worktree {}.{}", visible(&path), self.leftovers),
            }?;
        }
        if self.unread > 0 {
            let mail = count(self.unread, "unread message");
            write!(f, "\nKept {mail} for the name; whoever waits on it is told.")?;
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Supervise {
    pub name: AgentName,
    /// A time or a duration; by default `supervise.lasts`.
    pub until: Option<String>,
    pub max_restarts: Option<u32>,
    /// The client that takes over at a usage limit.
    pub fallback: Option<Client>,
}

impl Supervise {
    pub fn new(name: AgentName) -> Self {
        Self { name, until: None, max_restarts: None, fallback: None }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Supervised {
    pub name: AgentName,
    #[serde(flatten)]
    pub supervision: Supervision,
}
