//! `hailer send`.

use std::ffi::{OsStr, OsString};
use std::io::Read;

use hailer_core::time::parse_duration;
use hailer_core::{Body, Kind, Refusal, refusal};
use hailer_ops::Result;
use hailer_ops::mail::send::Draft;

use crate::context::{Context, parse, warn};
use crate::render::send::text;

#[derive(clap::Args)]
pub struct Args {
    /// The message, or - to read it from stdin. An @name outside code wakes that agent
    text: OsString,
    /// Send it to this agent, or to human, and wake them. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    to: Vec<String>,
    /// Send it to every live member of this team's room; with none, nothing is sent
    #[arg(long, conflicts_with_all = ["to", "room", "nudge", "quiet"])]
    team: Option<String>,
    /// Send it to the least loaded live agent that has this role; with none, nothing is sent
    #[arg(long, conflicts_with_all = ["to", "nudge", "quiet"])]
    role: Option<String>,
    /// The same for a capability. May be repeated, and goes with --role and --team
    #[arg(long, value_delimiter = ',', conflicts_with_all = ["to", "nudge", "quiet"])]
    capability: Vec<String>,
    /// Send nothing unless each agent of --to is live
    #[arg(long, requires = "to")]
    live: bool,
    /// The room, which you join [default: your project's, or one shared with the recipients]
    #[arg(long)]
    room: Option<String>,
    /// Wake nobody and set no deadline; it arrives with the recipient's next turn
    #[arg(long, conflicts_with_all = ["nudge", "deadline", "priority"])]
    quiet: bool,
    /// Wake every member of the room
    #[arg(long)]
    nudge: bool,
    /// Track it until its recipient runs `hailer done`; you are told if it stalls
    #[arg(long, conflicts_with = "quiet")]
    task: bool,
    /// Hand the task over only once this task is done, with its result. May be repeated
    #[arg(
        long,
        value_name = "ID",
        value_delimiter = ',',
        requires = "task",
        conflicts_with = "nudge"
    )]
    after: Vec<String>,
    /// The message that this answers. With no --to, its sender is the recipient
    #[arg(long, value_name = "ID")]
    reply_to: Option<String>,
    /// How long it may go unheard before you are told [default: 2m]
    #[arg(long, value_name = "DURATION")]
    deadline: Option<String>,
    /// How to reach the human if it is for them or goes unheard: low (on screen), medium (also a push) or critical (also a call)
    #[arg(long)]
    priority: Option<String>,
}

/// The text of an argument, or of stdin for `-`.
pub fn body(text: &OsStr) -> Result<Body> {
    if text != "-" {
        return Body::new(text.as_encoded_bytes());
    }
    body_from(std::io::stdin()).map_err(|error| {
        refusal!(Stdin, "cannot read stdin: {error}").hint("give the text as an argument")
    })?
}

/// Reads no more than it takes to know that the text is too long.
pub fn body_from(source: impl Read) -> std::io::Result<Result<Body>> {
    let mut bytes = Vec::new();
    source.take(Body::LIMIT as u64 + 8).read_to_end(&mut bytes).map(|_| Body::new(&bytes))
}

impl Args {
    fn draft(&self) -> Result<Draft> {
        Ok(Draft {
            room: parse(&self.room)?,
            kind: if self.task { Kind::Task } else { Kind::Chat },
            quiet: self.quiet,
            nudge: self.nudge,
            reply_to: parse(&self.reply_to)?,
            priority: parse(&self.priority)?.unwrap_or_default(),
            deadline: self.deadline.as_deref().map(parse_duration).transpose()?,
            wanted: super::teammate::profile(&self.team, &self.role, &self.capability)?,
            live: self.live,
            after: self.after.iter().map(|id| id.parse()).collect::<Result<_>>()?,
            ..Draft::new(body(&self.text)?)
        })
    }
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let unsent = |refusal: Refusal| refusal.so("nothing was sent");
    let mut draft = args.draft().map_err(unsent)?;
    let caller = context.caller().map_err(unsent)?;
    let mut hailer = context.open().map_err(unsent)?;
    draft.to = hailer.find_all(&caller, &args.to).map_err(unsent)?;
    let sent = hailer.send(&caller, &draft)?;
    // The message is stored, so a failure here must not make the caller send it again.
    context.print(&sent, text).unwrap_or_else(|fault| warn(&fault));
    sent.warnings.iter().for_each(warn);
    hailer.leave_to_exit();
    Ok(())
}
