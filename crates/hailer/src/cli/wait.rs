//! `hailer wait` and `hailer ask`.

use std::ffi::OsString;

use hailer_core::human::answer::with_choices;
use hailer_core::mail::frame::Delivery;
use hailer_core::time::parse_duration;
use hailer_core::{AgentName, Message, Refusal, Timestamp};
use hailer_host::identity::Caller;
use hailer_ops::Result;
use hailer_ops::mail::send::Draft;
use hailer_ops::mail::wait::{Limits, Waited};
use serde::Serialize;

use super::send;
use crate::context::{Context, note, parse, warn};
use crate::render::wait::{arrival, no_answer, shortfall, text};
use crate::{render, stdio};

#[derive(clap::Args)]
pub struct Wait {
    /// Wait for this room's directed mail only
    #[arg(long)]
    room: Option<String>,
    /// Give up after this long, with exit code 3 [default: never]
    #[arg(long, value_name = "DURATION")]
    timeout: Option<String>,
    /// An earlier wait's cursor: mail since then is returned even if it has been read
    #[arg(long, allow_hyphen_values = true)]
    cursor: Option<String>,
    /// Wait until the tasks that you gave out are all closed, or one stalls
    #[arg(long, conflicts_with_all = ["room", "cursor"])]
    tasks: bool,
}

#[derive(clap::Args)]
pub struct Ask {
    /// The agent, or human
    name: String,
    /// The question, or - to read it from stdin
    text: OsString,
    /// An answer to offer, which is a button on the human's phone. May be repeated
    #[arg(long = "choice", value_name = "TEXT")]
    choices: Vec<String>,
    /// How to reach the human: low (on screen), medium (also a push) or critical (also a call) [default for human: medium]
    #[arg(long)]
    priority: Option<String>,
    /// Give up after this long, with exit code 3; a later answer comes as mail [default: 100s]
    #[arg(long, value_name = "DURATION")]
    timeout: Option<String>,
}

#[derive(Serialize)]
struct Outcome<'a> {
    #[serde(flatten)]
    waited: &'a Waited,
    messages: &'a [Message],
    still_unread: usize,
}

/// Prints how a wait ended, with its mail.
fn conclude(
    context: &Context,
    caller: &Caller,
    waited: &Waited,
    delivery: &Delivery,
) -> std::io::Result<()> {
    let outcome =
        Outcome { waited, messages: &delivery.directed, still_unread: delivery.directed_left };
    let render = |_: &Outcome| {
        let mail = if caller.is_person {
            render::messages(&delivery.directed, Timestamp::now())
        } else {
            delivery.text.clone()
        };
        text(waited, &mail)
    };
    stdio::write(&context.format(&outcome, render).map_err(std::io::Error::other)?, None)
}

pub fn wait(context: &Context, args: Wait) -> Result<()> {
    let limits =
        Limits { timeout: args.timeout.as_deref().map(parse_duration).transpose()?, cancel: None };
    let (caller, mut hailer) = (context.caller()?, context.open()?);
    let conclude =
        &mut |waited: &Waited, delivery: &Delivery| conclude(context, &caller, waited, delivery);
    let waited = match args.tasks {
        true => hailer.wait_for_tasks(&caller, limits, conclude)?,
        false => hailer.wait(
            &caller,
            parse(&args.room)?.as_ref(),
            args.cursor.as_deref(),
            limits,
            conclude,
        )?,
    };
    hailer.keep_daemon_if_needed();
    if let Some(refusal) = shortfall(&waited, args.tasks) {
        return Err(refusal);
    }
    if !context.json {
        note(&arrival(&waited, args.tasks));
    }
    Ok(())
}

pub fn ask(context: &Context, args: Ask) -> Result<()> {
    let read = || {
        Ok((
            context.find(&args.name)?,
            Draft {
                priority: parse(&args.priority)?.unwrap_or_default(),
                ..Draft::new(with_choices(send::body(&args.text)?, &args.choices)?)
            },
            args.timeout.as_deref().map(parse_duration).transpose()?,
        ))
    };
    let (name, draft, timeout): (AgentName, _, _) =
        read().map_err(|refusal: Refusal| refusal.so("nothing was sent"))?;
    let (caller, mut hailer) = (context.caller()?, context.open()?);
    let limits = Limits { timeout: timeout.or(Some(hailer.config().ask_timeout)), cancel: None };
    let sent = &mut |sent: &hailer_ops::mail::send::Sent| {
        if !context.json {
            note(render::send::text(sent).trim_end());
        }
        sent.warnings.iter().for_each(warn);
    };
    let waited = hailer.ask(&caller, &name, draft, limits, sent, &mut |waited, delivery| {
        conclude(context, &caller, waited, delivery)
    })?;
    no_answer(&name, &waited).map_or(Ok(()), Err)
}
