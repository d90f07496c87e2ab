//! `hailer presence`, `away`, `back`, `alert` and `answer`.

use std::ffi::OsString;

use hailer_core::human::answer::labelled;
use hailer_core::human::presence::Presence;
use hailer_core::text::visible;
use hailer_core::time::parse_duration;
use hailer_core::{Priority, Refusal, Timestamp, refusal};
use hailer_host::world::Machine;
use hailer_ops::Result;
use hailer_ops::human::{EscalationView, Response, alert_without_store};

use super::{NoArguments, send};
use crate::context::{Context, parse, warn};
use crate::render::human::{alerted, presence_text};
use crate::render::{BOLD, DIM, WARN};

pub fn presence(context: &Context, _: NoArguments) -> Result<()> {
    print(context, &context.open()?.presence())
}

#[derive(clap::Args)]
pub struct Away {
    /// For how long, as in 90m [default: until `hailer back`]
    duration: Option<String>,
}

pub fn away(context: &Context, args: Away) -> Result<()> {
    let length = args.duration.as_deref().map(parse_duration).transpose()?;
    print(context, &context.open()?.go_away(length)?)
}

pub fn back(context: &Context, _: NoArguments) -> Result<()> {
    print(context, &context.open()?.come_back()?)
}

fn print(context: &Context, presence: &Presence) -> Result<()> {
    if let Err(why) = hailer_host::presence::forced() {
        warn(&refusal!(BadPresence, "{why}"));
    }
    context.print(presence, presence_text)
}

#[derive(clap::Args)]
pub struct Alert {
    /// The message, or - to read it from stdin
    text: OsString,
    /// The push's title [default: who it is from]
    #[arg(long)]
    title: Option<String>,
    /// medium, or critical for a push that breaks through [default: medium]
    #[arg(long)]
    priority: Option<String>,
}

pub fn alert(context: &Context, args: Alert) -> Result<()> {
    let read = || Ok((send::body(&args.text)?, parse(&args.priority)?, context.caller()?));
    let (body, priority, caller) =
        read().map_err(|refusal: Refusal| refusal.so("nothing was sent"))?;
    let priority = priority.unwrap_or(Priority::Medium);
    let (loaded, title) = (context.home.load_config(), args.title.as_deref());
    loaded.problems().for_each(|problem| warn(&problem));
    let pushed = match context.open_with(loaded.config) {
        Ok(mut hailer) => hailer.alert(&caller, body, title, priority),
        Err(it) => alert_without_store(&context.home, &Machine, it, (&body, title, priority)),
    };
    context.print(&pushed?, alerted)
}

#[derive(clap::Args)]
pub struct Answer {
    /// The message's id, or its first four characters [default: list what waits for you]
    #[arg(requires = "text")]
    id: Option<String>,
    /// Your words, a choice or its number, or - to read them from stdin. For a dialog that asks permission: allow, or deny [REASON]
    text: Vec<OsString>,
}

pub fn answer(context: &Context, args: Answer) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    let Some(id) = args.id else {
        let pages = hailer.escalations()?;
        return context.print_built(
            || serde_json::json!({ "pages": pages }),
            || match &pages[..] {
                [] => "Nothing waits for your answer.".to_owned(),
                pages => {
                    let all: String =
                        pages.iter().map(|page| escalation_text(page, hailer.now())).collect();
                    format!("{all}{DIM}→ hailer answer ID TEXT, or: hailer ack ID{DIM:#}")
                }
            },
        );
    };
    let words =
        Response::WordsOrNumber(send::body(&args.text.join(" ".as_ref()))?.as_str().to_owned());
    let responded = hailer.respond(&context.caller()?, &id.parse()?, words)?;
    context.print(&responded, |it| format!("{}: {}", it.id, it.outcome))
}

fn escalation_text(page: &EscalationView, now: Timestamp) -> String {
    let card = &page.card;
    // What an Allow would permit is never shortened.
    let text =
        if page.is_need { card.text.clone() } else { hailer_core::text::excerpt(&card.text, 400) };
    let choices = labelled(&card.choices).map(|line| format!("  {}\n", visible(&line)));
    let failure =
        page.failure.iter().map(|why| format!("  {WARN}not pushed:{WARN:#} {}\n", visible(why)));
    format!(
        "{BOLD}{}{BOLD:#} {} {DIM}({}, {}){DIM:#}\n{}{}",
        card.id,
        visible(&card.title),
        card.priority,
        hailer_core::time::ago(page.raised_at, now),
        text.lines().map(|line| format!("> {}\n", visible(line))).collect::<String>(),
        choices.chain(failure).collect::<String>(),
    )
}
