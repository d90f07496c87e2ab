//! All that hailer learns from a transcript, given what each of its lines adds to the conversation.

use std::path::Path;

use hailer_core::agent::conversation::{Entry, Role};
use hailer_core::agent::session::{Session, TurnRecord};
use hailer_core::agent::status::{Source, State, Status};
use hailer_core::agent::usage::ModelCall;
use hailer_core::mail::printed;
use hailer_core::text::excerpt;
use hailer_core::watch::detector::{Happening, TranscriptUpdate};
use hailer_core::{MessageId, Refusal};

use super::{HookClient, Hooked};
use crate::clients::hook_format::failure;
use crate::conversation::{Conversations, Places, entries_of, read_on};
use crate::journal::{self, Since, modified};
use crate::os::file;

/// The text of the error that stands for Escape.
pub const INTERRUPTED: &str = "it was interrupted";
const EVERY_LINE: &[&str] = &[""];

impl<C: HookClient> Conversations for Hooked<C> {
    fn entries(&self, session: &Session) -> Result<Vec<Entry>, Refusal> {
        let mut entries = entries_of(session.transcript.as_deref(), EVERY_LINE, C::entries)?;
        // A client may write a line again when more is known of it.
        let mut seen = std::collections::HashSet::new();
        entries.retain(|it| {
            it.at.is_none() || seen.insert((it.at, it.role.as_str(), it.text.clone()))
        });
        Ok(entries)
    }

    fn calls(&self, session: &Session, places: &mut Places) -> Vec<ModelCall> {
        let mut calls = Vec::new();
        for file in session.transcript.iter().chain(&C::subagent_files(session)) {
            read_on(file, places, EVERY_LINE, |line| calls.extend(C::call(line)));
        }
        calls
    }
}

/// The entries from the byte `from` on.
pub fn since<C: HookClient>(
    session: &Session,
    from: u64,
) -> Option<impl Iterator<Item = Entry> + use<C>> {
    let lines = file::lines(session.transcript.as_deref()?, from).ok()?;
    Some(
        lines
            .filter_map(|line| serde_json::from_str(&line).ok())
            .flat_map(|line| C::entries(&line)),
    )
}

/// The latest entries, last first.
pub fn latest<C: HookClient>(transcript: Option<&Path>) -> Vec<Entry> {
    const TAIL: u64 = 256 << 10;
    let tail = transcript
        .and_then(|path| file::tail(&file::open(path).ok()?, TAIL).ok())
        .unwrap_or_default();
    let lines = tail.lines().rev().filter_map(|line| serde_json::from_str(line).ok());
    lines.flat_map(|line| C::entries(&line).into_iter().rev()).take(8).collect()
}

/// Idle, if the transcript ends on an error or Escape, of which no hook tells.
pub fn cut_short<C: HookClient>(session: &Session) -> Option<Status> {
    let last = latest::<C>(session.transcript.as_deref()).into_iter().next()?;
    (last.role == Role::Error).then(|| Status::new(State::Idle, Source::SessionRecord, last.at))
}

/// Escape may take back what came before it, so the message is then handed over again.
pub(super) fn judge(entries: impl Iterator<Item = Entry>, id: &MessageId) -> TurnRecord {
    let (mut is_given, mut has_output, mut failure) = (false, false, None);
    for entry in entries {
        match entry.role {
            Role::Model | Role::Tool if is_given => return TurnRecord::Stepped,
            Role::Error if is_given && entry.text == INTERRUPTED => return TurnRecord::Dropped,
            // The client may try again by itself, until it is given something new.
            Role::Error if is_given => failure = Some(excerpt(&entry.text, 160)),
            _ if failure.is_some() => break,
            // The hook was a sub-agent's, or the client threw its reply away.
            Role::Model if has_output => return TurnRecord::Dropped,
            Role::Model | Role::Tool | Role::Error => {}
            Role::User | Role::Context | Role::Output => {
                is_given |= entry.text.contains(id.as_str());
                has_output |= entry.role == Role::Output;
            }
        }
    }
    failure.map_or(TurnRecord::Silent, TurnRecord::Failed)
}

pub(super) fn printed(entry: Entry) -> Option<printed::Entry> {
    match entry.role {
        Role::User | Role::Context | Role::Output => Some(printed::Entry::Given(entry.text)),
        Role::Model | Role::Tool => entry.at.map(printed::Entry::Step),
        Role::Error => None,
    }
}

pub(super) fn news<C: HookClient>(session: &Session, since: Since) -> Option<TranscriptUpdate> {
    let happening = |entry: Entry| match entry.role {
        Role::Tool => Some(Happening::Called { call: entry.at?.to_string(), what: entry.text }),
        Role::Error if !C::TELLS_OF_FAILURE && entry.text != INTERRUPTED => {
            Some(failure(excerpt(&entry.text, 160)))
        }
        _ => None,
    };
    let tell = |line: &_| C::entries(line).into_iter().filter_map(happening).collect();
    let mut news = journal::read(session.transcript.as_deref()?, since, EVERY_LINE, tell)?;
    let written = C::subagent_files(session).into_iter().map(|file| modified(&file));
    news.written_at = written.fold(news.written_at, Option::max);
    Some(news)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(entries: &[(Role, &str)]) -> TurnRecord {
        let entries = entries.iter().map(|&(role, text)| Entry::new(None, role, text.to_owned()));
        judge(entries, &MessageId::from_random(7))
    }

    #[test]
    fn only_a_step_after_the_message_is_proof() {
        let (mail, step) = ((Role::Context, "id 7000000000"), (Role::Model, "ok"));
        assert_eq!(record(&[mail, step]), TurnRecord::Stepped);
        assert_eq!(record(&[step, mail]), TurnRecord::Silent);
        assert_eq!(record(&[mail, (Role::Error, "429"), step]), TurnRecord::Stepped);
        assert_eq!(
            record(&[mail, (Role::Error, "429"), (Role::User, "again"), step]),
            TurnRecord::Failed("429".into())
        );
        assert_eq!(record(&[mail, (Role::Error, INTERRUPTED), step]), TurnRecord::Dropped);
    }

    #[test]
    fn mail_that_the_next_step_went_without_was_dropped() {
        assert_eq!(
            record(&[(Role::Output, "a sub-agent's result"), (Role::Model, "ok")]),
            TurnRecord::Dropped
        );
    }
}
