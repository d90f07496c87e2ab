//! The daemon's part in a call: once it has ended, what came of it is passed on, even if its process was killed.

use std::time::Duration;

use hailer_core::human::answer::Response;
use hailer_core::human::call::{Ending, Event, Outcome, Purpose, Transcript};
use hailer_core::time::between;
use hailer_core::{AgentName, ErrorCode, Kind, MessageId, Priority, refusal};
use hailer_host::home::calls::CallFile;
use hailer_store::{AgentId, Job, NewMessage, Room};

use crate::base::notice::Notice;
use crate::human::call::{note_call, wants_human};
use crate::human::phone::is_as_pushed;
use crate::human::respond::{TRANSCRIBED, Via, nobody_to_tell, respond};
use crate::{Hailer, Result, Work};

/// How often a call is looked at, in case its process dies or its escalation is answered some other way.
const LOOK: Duration = Duration::from_secs(2);

fn marked(words: &str, cut: bool) -> String {
    format!("{words}{}", if cut { " [the call ended in mid-sentence]" } else { "" })
}

pub(crate) fn follow_call(hailer: &mut Hailer, number: i64) -> Result<()> {
    // A call that is being opened has its timer, but no file yet.
    let is_opening = hailer.home.lock_calls(Duration::ZERO)?.is_none();
    let mut call = hailer.home.call(number)?;
    // Anyone who can write the store can set this timer again, so that is not where this is kept.
    let passed_on = format!("calls/{number}");
    if hailer.home.read_note::<bool>(&passed_on).is_some() {
        call = None;
    }
    let mut follow = |refused: Option<&str>| {
        hailer.write(|work| {
            let is_over = match &mut call {
                None => !is_opening,
                Some(call) => pass_on_call(work, call, refused)?,
            };
            let next = (!is_over).then(|| work.now + LOOK);
            work.set_timer(Job::Call, number, next, work.now)?;
            Ok(is_over)
        })
    };
    let is_over = match follow(None) {
        Err(refusal) if refusal.code != ErrorCode::StoreLocked => follow(Some(&refusal.message)),
        done => done,
    }?;
    if is_over && call.is_some() { hailer.home.write_note(&passed_on, &true) } else { Ok(()) }
}

/// True once nothing is left to do. `refused` says why its escalation did not take the answer.
fn pass_on_call(work: &Work, file: &mut CallFile, refused: Option<&str>) -> Result<bool> {
    let call = &file.transcript;
    let ended = call.entries.iter().find(|entry| matches!(entry.event, Event::Ended { .. }));
    match (&call.opening.purpose, ended.map(|entry| entry.at)) {
        (Purpose::Escalation { escalation, .. }, None) if call.answered_at().is_none() => {
            if !wants_human(work, &escalation.parse()?)? {
                file.add(Event::EndAsked, work.now)?;
            }
            Ok(false)
        }
        (_, None) => Ok(false),
        (Purpose::Test, _) => Ok(true),
        // An agent that is waiting on the call is about to be handed its last words.
        (Purpose::Talk, Some(at)) if at <= work.now && between(at, work.now) < LOOK => Ok(false),
        (Purpose::Talk, _) => match call.words_not_given() {
            Some((words, cut)) => mail_words(work, call, &marked(&words, cut)).map(|()| true),
            None => Ok(true),
        },
        (Purpose::Escalation { escalation, choices, .. }, _) if refused.is_none() => {
            answer_escalation(work, &escalation.parse()?, choices, call).map(|()| true)
        }
        (Purpose::Escalation { .. }, _) => match call.outcome() {
            Outcome::Said { text, cut } => {
                mail_words(work, call, &marked(&text, cut)).map(|()| true)
            }
            Outcome::Chose { choice } => {
                let late = format!("{choice} [too late: {}]", refused.unwrap_or_default());
                mail_words(work, call, &late).map(|()| true)
            }
            _ => Ok(true),
        },
    }
}

fn answer_escalation(
    work: &Work,
    id: &MessageId,
    choices: &[String],
    call: &Transcript,
) -> Result<()> {
    let response = match call.outcome() {
        Outcome::Acknowledged => Response::Acknowledge,
        Outcome::Chose { choice } => {
            Response::Choice(choices.iter().position(|it| *it == choice).unwrap_or(usize::MAX))
        }
        Outcome::Said { text, cut } => Response::Words(marked(&text, cut)),
        Outcome::Unanswered { .. } if !wants_human(work, id)? => {
            let rang = call.ending() == Some(Ending::Finished) && call.answered_at().is_none();
            let what = if rang { "stopped ringing" } else { "ended" };
            return note_call(work, id, &format!("{what}, as it was no longer needed"), false);
        }
        Outcome::Unanswered { cause } => return note_call(work, id, &cause, true),
    };
    if let Purpose::Escalation { stub: Some(stub), .. } = &call.opening.purpose
        && !is_as_pushed(work, stub)?
    {
        return Err(refusal!(PageClosed, "it has been settled or changed meanwhile"));
    }
    let responded = respond(work, id, &response, Via::Call)?;
    if responded.is_lost { tell_not_passed_on(work, &responded.outcome) } else { Ok(()) }
}

/// The call has said that the words would be passed on.
fn tell_not_passed_on(work: &Work, why: &str) -> Result<()> {
    let (room, text) = (Room::general(), format!("Your answer was not passed on: {why}."));
    let notice = Notice { priority: Priority::Medium, ..Notice::new(&room, &text) };
    work.notice(&notice, [AgentId::HUMAN]).map(drop)
}

/// Gives the words to the agent that the call was made for, as the human's.
fn mail_words(work: &Work, call: &Transcript, words: &str) -> Result<()> {
    let agent = work.agent_named(&call.opening.by)?;
    let Some(agent) = agent.filter(|agent| !agent.name.is_human()) else {
        return tell_not_passed_on(work, &nobody_to_tell(words));
    };
    let message = work.store(&NewMessage {
        room: &agent.project,
        from: &AgentName::human(),
        post: false,
        kind: Kind::Chat,
        // If it goes unheard, the phone is told.
        priority: Priority::Medium,
        text: &format!("{TRANSCRIBED} {words}"),
        reply_to: None,
        caused_by: None,
    })?;
    work.address(message.seq, agent.id, Some(work.config.mail_deadline))?;
    work.seal(&message)
}
