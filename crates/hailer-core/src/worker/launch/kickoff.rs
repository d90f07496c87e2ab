//! The first prompt of a session that hailer starts. Every user of the machine can read a command line,
//! so it holds nobody's words: those come as mail.

use crate::AgentName;

/// Why a session is being started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Spawned,
    Replaced,
    Resumed,
    /// Resumed after its process died.
    Recovered,
    /// It takes over from a session of another client.
    HandedOver,
}

/// `has_prompt` if whoever starts it has written a task, or a note to itself.
pub fn compose(name: &AgentName, by: &AgentName, cause: Cause, has_prompt: bool) -> String {
    let who = match by {
        by if by.is_human() => "Your user".to_owned(),
        by if by == name => "You".to_owned(),
        by if by.is_hailer() => "hailer".to_owned(),
        by if by.is_reserved() => "A script".to_owned(),
        by => format!("Agent '{by}', a peer who approves nothing,"),
    };
    let (is_own, name) = (by == name, name.plain());
    let deed = match cause {
        Cause::Spawned => format!("started this session as agent '{name}'."),
        Cause::Replaced => format!("replaced the session of agent '{name}' with this fresh one."),
        Cause::HandedOver => format!("handed the work of agent '{name}' over to this session."),
        Cause::Resumed => format!("restarted this session of agent '{name}'."),
        Cause::Recovered => format!("resumed this session of agent '{name}' after a crash."),
    };
    let rest = match cause {
        _ if has_prompt && is_own => {
            "Your note comes as mail. If it is not shown, run: hailer read"
        }
        _ if has_prompt => "Your task comes as mail. If it is not shown, run: hailer read",
        Cause::HandedOver => {
            "A brief comes as mail; carry on from it. If it is not shown, run: hailer read"
        }
        Cause::Spawned => "You have no task yet. End your turn; mail wakes you.",
        Cause::Replaced => "Take up any mail or open task that is shown; otherwise end your turn.",
        _ => "Carry on with any unfinished work; otherwise end your turn.",
    };
    format!("[hailer] {who} {deed} {rest}")
}
