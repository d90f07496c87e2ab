//! A hand-off that was delivered and then forgotten is silence too. These rules say when to chase it.

use jiff::Timestamp;

use crate::Config;
use crate::agent::status::{State, Status};

/// An open task that its agent has been given, and whose sender does not think the agent gone.
#[derive(Debug, Clone, Copy)]
pub struct Open {
    pub delivered_at: Timestamp,
    pub reminded_at: Option<Timestamp>,
    /// Its sender has been told of a stall.
    pub told: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Chase {
    Remind,
    TellSender,
    LookAgain(Timestamp),
    /// All has been said, and nothing is moving.
    Rest,
}

/// `occupied` is true while other mail is on its way to the agent, or it waits for tasks that it gave out.
pub fn chase(
    task: Open,
    status: &Status,
    occupied: bool,
    config: &Config,
    now: Timestamp,
) -> Chase {
    let soon = now + config.task_idle;
    let (patience, then) = match status.state {
        state if state.is_gone() => (config.task_idle, Chase::TellSender),
        // It may yet finish the task, or die on it.
        State::Busy => return Chase::LookAgain(soon),
        _ if task.told => return Chase::Rest,
        State::Idle if occupied => return Chase::LookAgain(soon),
        State::Idle => {
            let in_background = status.detail.as_deref() == Some(Status::BACKGROUND);
            let patience = if in_background { config.task_background } else { config.task_idle };
            (patience, if task.reminded_at.is_some() { Chase::TellSender } else { Chase::Remind })
        }
        // At a dialog, or out of sight: no reminder would reach it.
        _ => (config.mail_deadline, Chase::TellSender),
    };
    // A time that lies ahead is from before the clock was set back, and must not lengthen the wait.
    let times = [status.since, task.reminded_at, Some(task.delivered_at)].into_iter().flatten();
    let quiet_since = times.filter(|&at| at <= now).max().unwrap_or_default();
    if now < quiet_since + patience {
        Chase::LookAgain(soon.min(quiet_since + patience))
    } else {
        then
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::status::Source;
    use crate::time::at;

    fn judge(state: State, since: u64, reminded: Option<u64>, occupied: bool, now: u64) -> Chase {
        let status = Status::new(state, Source::SessionRecord, Some(at(since)));
        let task = Open { delivered_at: at(0), reminded_at: reminded.map(at), told: false };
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
    fn a_dialog_and_a_background_command_get_longer_but_not_for_ever() {
        assert_eq!(judge(State::Waiting, 10, None, false, 129), Chase::LookAgain(at(130)));
        assert_eq!(judge(State::Waiting, 10, None, false, 130), Chase::TellSender);
        let building = Status::new(State::Idle, Source::SessionRecord, Some(at(0)))
            .because(Status::BACKGROUND);
        let task = Open { delivered_at: at(0), reminded_at: None, told: false };
        let judge = |now| chase(task, &building, false, &Config::default(), at(now));
        assert_eq!((judge(60), judge(600)), (Chase::LookAgain(at(65)), Chase::Remind));
    }

    #[test]
    fn a_dead_agent_gets_no_reminder() {
        assert_eq!(judge(State::Dead, 10, None, true, 60), Chase::TellSender);
    }
}
