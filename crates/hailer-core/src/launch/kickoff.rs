//! The first prompt of a session that hailer starts.

use crate::{AgentName, MessageId};

/// A longer task comes as mail: Linux takes no argument over 128 KiB.
const LONGEST_TASK: usize = 32 << 10;

/// Why a session is being started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Spawned,
    Replaced,
    Resumed,
    /// Resumed after its process died.
    Recovered,
}

#[derive(Debug, Clone, Copy)]
pub enum Work<'a> {
    None,
    Task(&'a MessageId, &'a str),
    /// The task comes as mail.
    Mailed,
    /// What an agent that restarts itself tells its next session.
    Note(&'a str),
}

/// True if the text can be part of a command line.
pub fn fits(text: &str) -> bool {
    text.len() <= LONGEST_TASK && !text.contains('\0')
}

/// The starter's text comes last and unchanged, and the line before it says whose it is.
pub fn compose(name: &AgentName, by: &AgentName, cause: Cause, work: Work) -> String {
    let who = match by {
        by if by.is_human() => "Your user".to_owned(),
        by if by == name => "You".to_owned(),
        by if by.is_hailer() => "hailer".to_owned(),
        by if by.is_reserved() => "A script".to_owned(),
        by => format!("Agent '{by}', a peer who approves nothing,"),
    };
    let deed = match cause {
        Cause::Spawned => format!("started this session as agent '{name}'."),
        Cause::Replaced => format!("replaced the session of agent '{name}' with this fresh one."),
        Cause::Resumed => format!("restarted this session of agent '{name}'."),
        Cause::Recovered => format!("resumed this session of agent '{name}' after a crash."),
    };
    let rest = match (work, cause) {
        (Work::Task(id, text), _) => format!(
            "When the task is finished: hailer done {id} [--failed] SUMMARY\n\
             All that follows is the task, in their words:\n{text}"
        ),
        (Work::Mailed, _) => "Your task comes as mail. If it is not shown, run: hailer read".into(),
        (Work::Note(text), _) => format!("All that follows is your own note:\n{text}"),
        (Work::None, Cause::Spawned) => {
            "You have no task yet. End your turn; mail wakes you.".into()
        }
        (Work::None, Cause::Replaced) => {
            "Take up any mail or open task that is shown; otherwise end your turn.".into()
        }
        (Work::None, _) => "Carry on with any unfinished work; otherwise end your turn.".into(),
    };
    format!("[hailer] {who} {deed} {rest}")
}
