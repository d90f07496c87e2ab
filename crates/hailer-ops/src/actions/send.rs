//! The human's messages, and what becomes of each in one line.

use hailer_core::text::excerpt;
use hailer_core::wake::WakePlan;
use hailer_core::{Body, ErrorCode, MessageId};

use super::{Input, Outcome, Tone, human, ids};
use crate::mail::send::{Draft, Recipient, Sent};
use crate::{Hailer, Result};

fn body(text: &str) -> Result<Body> {
    // A form sends each line break as CRLF.
    Body::new(text.replace("\r\n", "\n").as_bytes()).map_err(|refusal| match refusal.code {
        ErrorCode::EmptyText => refusal.hint("write something first"),
        _ => refusal,
    })
}

pub(super) fn send(hailer: &mut Hailer, input: &Input) -> Result<Outcome> {
    let to = input.to.iter().chain([&input.subject]).filter(|it| !it.is_empty());
    let draft = Draft {
        to: hailer.find_all(&human(), &to.cloned().collect::<Vec<_>>())?,
        room: input.room.as_deref().map(str::parse).transpose()?,
        reply_to: input.reply_to.as_deref().map(str::parse).transpose()?,
        nudge: input.wake_all.is_some(),
        ..Draft::new(body(&input.text)?)
    };
    // Whoever writes has read what was before them, and may be answering it.
    hailer.mark_read(
        &human(),
        &[ids(&input.shown)?, draft.reply_to.iter().cloned().collect()].concat(),
    )?;
    Ok(summary(hailer.send(&human(), &draft)?))
}

pub(super) fn reply(hailer: &mut Hailer, id: MessageId, text: &str) -> Result<Outcome> {
    let draft = Draft { reply_to: Some(id), ..Draft::new(body(text)?) };
    let mut sent = hailer.send(&human(), &draft)?;
    // The sender's other mail is on the cards beside this one.
    sent.warnings.retain(|it| it.code != ErrorCode::CrossedMail);
    // The answer is stored, so a fault here must not have it sent again.
    sent.warnings.extend(hailer.mark_read(&human(), draft.reply_to.as_slice()).err());
    Ok(summary(sent))
}

fn is_out_of_reach(recipient: &Recipient) -> bool {
    use WakePlan::{
        AwaitDialog, Gone, Held, Limited, LinkDown, NoRoute, OverLink, Paused, Unanswered,
    };
    recipient.plan.as_ref().is_some_and(|plan| match plan {
        OverLink { hopeful, .. } => !hopeful,
        Paused | Held(_) | AwaitDialog { .. } | LinkDown { .. } | Limited { .. } => true,
        Gone { .. } | NoRoute { .. } | Unanswered { .. } => true,
        _ => false,
    })
}

fn summary(sent: Sent) -> Outcome {
    let missed = sent.recipients.iter().filter(|it| is_out_of_reach(it)).count();
    let line = match &sent.recipients[..] {
        [] => format!("Posted in #{}; it wakes nobody", sent.room),
        [only] => format!("Sent to {}: {}", only.name, excerpt(&only.forecast, 120)),
        all if missed > 0 => format!("Sent to {} agents; {missed} cannot be woken now", all.len()),
        all => format!("Sent to {} agents", all.len()),
    };
    let warnings = sent.warnings.into_iter().map(|it| match it.code {
        ErrorCode::CrossedMail => "there is mail from them that you have not read".to_owned(),
        _ => it.message,
    });
    Outcome { tone: if missed > 0 { Tone::Warn } else { Tone::Good }, line }.warning(warnings)
}
