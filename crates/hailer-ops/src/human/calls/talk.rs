//! A call that an agent leads. No step waits for long, since a client drops a slow tool.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use hailer_core::human::call::{Ending, Entry, Event, Opening, Purpose, Transcript, speakable};
use hailer_core::{Timestamp, refusal};
use hailer_host::home::calls::CallFile;
use hailer_host::home::signal::is_readable;
use hailer_host::identity::Caller;
use serde::Serialize;

use super::{call_numbered, place, refuse};
use crate::agents::identity::Me;
use crate::{Hailer, Result};

/// Leaves time to answer within 25 seconds.
const LONGEST_WAIT: Duration = Duration::from_secs(23);
const PAUSE: Duration = Duration::from_millis(30);
/// About a minute and a half of speech.
const LONGEST_LINE: usize = 1200;

pub enum Request<'a> {
    Start(&'a str),
    /// With no text it only listens.
    Say(Option<&'a str>),
    End(Option<&'a str>),
}

#[derive(Debug, Serialize)]
pub struct CallView {
    pub call: i64,
    #[serde(flatten)]
    pub opening: Opening,
    pub opened_at: Timestamp,
    /// `ringing`, `speaking`, `listening` or `ended`.
    pub state: &'static str,
    pub ending: Option<Ending>,
    pub how_it_ended: Option<String>,
    /// What answered seems to be a machine.
    pub voicemail: bool,
    pub entries: Vec<EntryView>,
}

#[derive(Debug, Serialize)]
pub struct EntryView {
    #[serde(flatten)]
    pub entry: Entry,
    /// It was heard, but is no answer: a greeting, an echo, voicemail, or talk over the opening.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignored: bool,
}

impl CallView {
    /// With the entries from that place on.
    pub(super) fn of(hailer: &mut Hailer, call: &CallFile, from: usize) -> Self {
        let (transcript, reading) = (&call.transcript, call.transcript.read());
        let entries = transcript.entries.iter().enumerate().skip(from);
        let entries = entries.filter(|(_, it)| !matches!(it.event, Event::Given { .. }));
        let view = |(place, entry): (usize, &Entry)| EntryView {
            entry: entry.clone(),
            ignored: reading.ignored.contains(&place),
        };
        Self {
            call: call.number,
            opening: Opening {
                by: hailer.shown(transcript.opening.by.clone()),
                ..transcript.opening.clone()
            },
            opened_at: transcript.opened_at,
            state: match (transcript.ending(), transcript.answered_at(), transcript.unsaid()) {
                (Some(_), ..) => "ended",
                (_, None, _) => "ringing",
                (.., Some(_)) => "speaking",
                _ => "listening",
            },
            ending: transcript.ending(),
            how_it_ended: transcript.how_it_ended(),
            voicemail: reading.machine,
            entries: entries.map(view).collect(),
        }
    }
}

fn line(text: &str) -> Result<String> {
    let bad = |why: &str| Err(refusal!(BadLine, "{why}").hint("write one or two plain sentences"));
    match speakable(text) {
        line if line.is_empty() => {
            bad("nothing in that can be said: ids, logs and URLs are left out")
        }
        line if line.chars().count() > LONGEST_LINE => bad("that is too long to say"),
        line => Ok(line),
    }
}

/// Waits until `enough` holds, the call has ended, the time is up or `cancel` is readable.
pub(super) fn wait(
    call: &mut CallFile,
    deadline: Option<Instant>,
    cancel: Option<BorrowedFd>,
    enough: impl Fn(&Transcript) -> bool,
) -> Result<()> {
    while call.transcript.ending().is_none()
        && !enough(&call.transcript)
        && deadline.is_none_or(|deadline| Instant::now() < deadline)
        && !cancel.is_some_and(is_readable)
    {
        std::thread::sleep(PAUSE);
        call.refresh()?;
    }
    Ok(())
}

impl Hailer {
    /// Takes one step and waits for the reply. What is new counts as given once `hand_over` has succeeded.
    pub fn talk(
        &mut self,
        caller: &Caller,
        request: Request,
        cancel: Option<BorrowedFd>,
        hand_over: impl FnOnce(&CallView) -> Result<()>,
    ) -> Result<()> {
        let deadline = Instant::now() + self.config.call_reply.min(LONGEST_WAIT);
        if self.world.in_sandbox() {
            return Err(refusal!(InSandbox, "a call cannot be made from inside a sandbox").hint(
                "use the MCP tool call_start, or: hailer send --to human --priority critical TEXT",
            ));
        }
        let me = Me::of(&self.store.read()?, caller)?.name;
        let (mut call, text) = match request {
            Request::Start(text) => {
                let opening = Opening { by: me.clone(), purpose: Purpose::Talk, text: line(text)? };
                let number = start_talk(self, opening, me.is_human());
                (
                    call_numbered(
                        &self.home,
                        number.map_err(|it| it.so("the phone did not ring"))?,
                    )?,
                    None,
                )
            }
            Request::Say(text) | Request::End(text) => {
                let text = text.filter(|text| !text.trim().is_empty()).map(line).transpose()?;
                let ends_any =
                    me.is_human() && text.is_none() && matches!(request, Request::End(_));
                let is_mine = |it: &Opening| it.by == me && it.purpose == Purpose::Talk;
                let mut calls = super::calls(&self.home)?.into_iter().rev();
                let call = calls.find(|call| ends_any || is_mine(&call.transcript.opening));
                let none = || {
                    refusal!(NoCall, "{me} has started no call")
                        .hint("`hailer call start TEXT` rings the human")
                };
                (call.ok_or_else(none)?, text)
            }
        };
        let (is_end, now) = (matches!(request, Request::End(_)), self.now());
        if call.transcript.ending().is_none() {
            let asked = text.map(|text| Event::Asked { text }).into_iter();
            asked.chain(is_end.then_some(Event::EndAsked)).try_for_each(|it| call.add(it, now))?;
        }
        wait(&mut call, Some(deadline), cancel, |it| !is_end && it.has_reply())?;
        hand_over(&CallView::of(self, &call, call.transcript.given()))?;
        let transcript = &call.transcript;
        if transcript.opening.by == me {
            call.add(Event::Given { entries: transcript.entries.len() }, self.now())?;
        }
        match call.transcript.how_it_ended() {
            Some(how) if call.transcript.answered_at().is_none() && !is_end => {
                Err(refusal!(CallUnanswered, "{how}")
                    .hint("write instead: hailer send --to human --priority medium TEXT"))
            }
            _ => Ok(()),
        }
    }

    /// That call, or else the latest.
    pub fn call_transcript(&mut self, number: Option<i64>) -> Result<CallView> {
        let number = number.or_else(|| self.home.call_numbers().pop()).ok_or_else(|| {
            refusal!(NoCall, "no call has been made").hint("`hailer notify test --call` makes one")
        })?;
        let call = call_numbered(&self.home, number)?;
        Ok(CallView::of(self, &call, 0))
    }
}

fn start_talk(hailer: &mut Hailer, opening: Opening, is_human: bool) -> Result<i64> {
    hailer.reach.can_call(&hailer.home, &hailer.config)?.map_or(Ok(()), Err)?;
    if hailer.store.read()?.paused()?.is_some() {
        return Err(
            refusal!(Paused, "hailer is paused").hint("the human ends that with `hailer resume`")
        );
    }
    if let Some(presence) = (!is_human).then(|| hailer.presence()).filter(|it| !it.is_away()) {
        return Err(refusal!(HumanPresent, "the human is not away: {presence}")
            .hint("tell them in your reply, or: hailer ask human TEXT"));
    }
    let number = place(hailer, opening)?.map_err(|wait| refuse(wait, hailer.now()))?;
    hailer.keep_daemon_if_needed();
    Ok(number)
}
