//! What the buttons of the live page and of `hailer top` do. Each calls one operation as the human.

mod respawn;
mod send;

use hailer_core::text::{count, excerpt};
use hailer_core::{Body, Category, ErrorCode, MessageId, Refusal};
use hailer_host::identity::Caller;

use self::respawn::{respawn, respawn_all};
use self::send::{reply, send};
use crate::human::Response;
use crate::remote::requests::Stop;
use crate::sessions::terminal::Nudge;
use crate::views::cards::{Action, Tone};
use crate::{Hailer, Result};

/// What an action is given.
#[derive(Debug, Default, Clone, PartialEq, serde::Deserialize)]
#[serde(default)]
pub struct Input {
    /// What it is about: an agent's full name, or ids.
    pub subject: String,
    pub text: String,
    pub room: Option<String>,
    pub to: Option<String>,
    pub reply_to: Option<String>,
    pub wake_all: Option<String>,
    /// The ids of the unread messages that were on the screen.
    pub shown: String,
}

/// One line for the human, with no id and no command in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outcome {
    /// `Bad` if nothing was done, and `Warn` if it may not have the effect that was meant.
    pub tone: Tone,
    pub line: String,
}

impl Outcome {
    fn done(line: impl Into<String>) -> Self {
        Self { tone: Tone::Good, line: line.into() }
    }

    fn warning(self, warnings: impl IntoIterator<Item = String>) -> Self {
        let warnings: Vec<_> = warnings.into_iter().collect();
        let Some(first) = warnings.first() else { return self };
        let more = match warnings.len() - 1 {
            0 => String::new(),
            left => format!(" ({} more)", count(left, "warning")),
        };
        let line =
            format!("{}. But {}{more}", self.line.trim_end_matches('.'), excerpt(first, 160));
        Self { tone: Tone::Warn, line }
    }

    pub fn refused(refusal: &Refusal) -> Self {
        let is_for_a_shell = |hint: &&String| hint.contains("hailer ") || hint.contains(" --");
        // Only a command mends the store.
        let hint =
            refusal.hint.as_ref().filter(|it| refusal.code.is_storage() || !is_for_a_shell(it));
        let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        Self { tone: Tone::Bad, line: excerpt(&format!("{}{hint}", refusal.message), 400) }
    }
}

impl Hailer {
    /// The front has proof that it is the human who asks.
    pub fn perform(&mut self, action: Action, input: &Input) -> Outcome {
        perform(self, action, input).unwrap_or_else(|refusal| {
            let id = input.subject.split(' ').next().filter(|id| !id.is_empty());
            let message = match (refusal.code, id) {
                (ErrorCode::PageClosed | ErrorCode::NoPage | ErrorCode::RunEnded, _) => {
                    "That has been settled already".to_owned()
                }
                (_, None) | (ErrorCode::UnknownAgent, _) => refusal.message.clone(),
                (code, _) if code.category() == Category::Unknown => {
                    "That is no longer there".into()
                }
                (_, Some(id)) if action.takes_a_name() || id.len() < 2 => refusal.message.clone(),
                (_, Some(id)) => refusal.message.replace(id, "that"),
            };
            Outcome::refused(&Refusal { message, ..refusal })
        })
    }
}

impl Action {
    fn takes_a_name(self) -> bool {
        use Action::{Lift, Nudge, Respawn, RespawnBusy, Retry, Send, Stop, StopBusy};
        matches!(self, Send | Nudge | Retry | Lift | Respawn | RespawnBusy | Stop | StopBusy)
    }
}

fn human() -> Caller {
    Caller { is_person: true, cwd: "/".into(), ..Caller::default() }
}

fn ids(text: &str) -> Result<Vec<MessageId>> {
    text.split_whitespace().map(str::parse).collect()
}

fn perform(hailer: &mut Hailer, action: Action, input: &Input) -> Result<Outcome> {
    let (human, subject) = (&human(), input.subject.as_str());
    let agent = |hailer: &mut Hailer| hailer.find(human, &subject.parse()?);
    let line = match action {
        Action::Send => return send(hailer, input),
        Action::Reply => return reply(hailer, subject.parse()?, &input.text),
        Action::Retry => {
            return send(hailer, &Input { text: "Try again.".into(), ..input.clone() });
        }
        Action::Answer => return respond(hailer, subject, Response::Verbatim(input.text.clone())),
        Action::Choose => {
            let (id, place) = subject.split_once(' ').unwrap_or((subject, ""));
            return respond(hailer, id, Response::Choice(place.parse().unwrap_or(usize::MAX)));
        }
        Action::Respawn | Action::RespawnBusy => {
            let name = agent(hailer)?;
            return respawn(hailer, name, action == Action::RespawnBusy);
        }
        Action::RespawnAll => return respawn_all(hailer),
        Action::Stop | Action::StopBusy => {
            let stop = Stop { force_busy: action == Action::StopBusy, ..Stop::new(agent(hailer)?) };
            let stopped = hailer.stop(human, &stop)?;
            return Ok(Outcome::done(format!("Stopped {}", stopped.name)).warning(stopped.warnings));
        }
        Action::Read => hailer.mark_read(human, &ids(subject)?).map(|()| "Marked as read")?.into(),
        Action::Allow | Action::Deny => {
            let verdict = hailer.decide(human, subject, action == Action::Allow)?;
            let word = match (verdict.approved, &verdict.ended) {
                (true, _) => "Approved",
                (false, None) => "Denied",
                (false, Some(_)) => "Taken back",
            };
            format!("{word}; {} is told", verdict.approval.agent)
        }
        Action::Acknowledge => {
            format!(
                "Acknowledged; the watchdog is {}",
                hailer.acknowledge_watchdog(human, subject)?.stage
            )
        }
        Action::Disarm => format!("The watchdog is {}", hailer.disarm(human, subject)?.stage),
        Action::Away => format!("You are {}", hailer.go_away(None)?.state),
        Action::Back => format!("You are {}", hailer.come_back()?.state),
        Action::Unsubscribe => {
            hailer.unsubscribe(human, &[subject.to_owned()]).map(|_| "Unsubscribed")?.into()
        }
        Action::Unschedule => {
            hailer.remove_schedule(human, subject).map(|_| "Removed the schedule")?.into()
        }
        Action::Nudge => {
            let name = agent(hailer)?;
            let reached = hailer.nudge(human, &name, &Nudge::default())?;
            format!("Nudged {} by {}", reached.name, reached.route)
        }
        Action::Lift => {
            let name = agent(hailer)?;
            format!("{} can be woken again", hailer.lift(human, &name)?.name)
        }
        Action::Cancel => {
            let run = hailer.cancel_run(human, subject)?;
            format!("The run of {} is {}", run.agent, run.state)
        }
        Action::Drop => {
            let why = Body::new(b"Dropped by the human.")?;
            hailer.done(human, &subject.parse()?, true, why).map(|_| "Dropped the task")?.into()
        }
        Action::Withdraw => {
            hailer.withdraw(human, &subject.parse()?).map(|_| "Withdrew the message")?.into()
        }
        Action::Pause => hailer.pause(human).map(|_| "Paused: nobody is woken")?.into(),
        Action::Resume => hailer.resume(human).map(|_| "Resumed")?.into(),
    };
    Ok(Outcome::done(line))
}

fn respond(hailer: &mut Hailer, id: &str, response: Response) -> Result<Outcome> {
    let responded = hailer.respond(&human(), &id.parse()?, response)?;
    Ok(Outcome {
        tone: if responded.is_lost { Tone::Warn } else { Tone::Good },
        line: responded.outcome,
    })
}
