//! A hand-off that was delivered and then forgotten is silence too. These rules say when to chase it.

use jiff::Timestamp;

use crate::Config;
use crate::status::{State, Status};

/// An open task that its agent has been given, and whose sender has not been told of a stall.
#[derive(Debug, Clone, Copy)]
pub struct Open {
    pub delivered_at: Timestamp,
    pub reminded_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Chase {
    Remind,
    TellSender,
    LookAgain(Timestamp),
}

/// `occupied` is true while other mail is on its way to the agent, or it waits for tasks that it gave out.
pub fn chase(
    task: Open,
    status: &Status,
    occupied: bool,
    config: &Config,
    now: Timestamp,
) -> Chase {
    let gone = status.state.is_gone();
    if !gone && (occupied || status.state != State::Idle) {
        return Chase::LookAgain(now + config.task_idle);
    }
    let quiet_since = [status.since, task.reminded_at]
        .into_iter()
        .flatten()
        .fold(task.delivered_at, Timestamp::max);
    match quiet_since + config.task_idle {
        due if now < due => Chase::LookAgain(due.min(now + config.task_idle)),
        _ if gone || task.reminded_at.is_some() => Chase::TellSender,
        _ => Chase::Remind,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::status::Source;
    use crate::time::at;

    fn judge(state: State, since: u64, reminded: Option<u64>, occupied: bool, now: u64) -> Chase {
        let status = Status::new(state, Source::SessionRecord, Some(at(since)));
        let task = Open { delivered_at: at(0), reminded_at: reminded.map(at) };
        chase(task, &status, occupied, &Config::default(), at(now))
    }

    #[test]
    fn an_idle_agent_is_reminded_once_and_then_its_sender_is_told() {
        assert_eq!(judge(State::Busy, 0, None, false, 900), Chase::LookAgain(at(905)));
        assert_eq!(judge(State::Idle, 900, None, false, 901), Chase::LookAgain(at(905)));
        assert_eq!(judge(State::Idle, 900, None, false, 905), Chase::Remind);
        assert_eq!(judge(State::Idle, 900, Some(905), true, 999), Chase::LookAgain(at(1004)));
        assert_eq!(judge(State::Idle, 910, Some(905), false, 915), Chase::TellSender);
    }

    #[test]
    fn a_dead_agent_gets_no_reminder() {
        assert_eq!(judge(State::Dead, 10, None, true, 60), Chase::TellSender);
    }
}
