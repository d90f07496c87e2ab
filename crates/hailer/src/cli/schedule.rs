//! `hailer schedule`.

use std::ffi::OsString;

use hailer_core::refusal;
use hailer_ops::Result;
use hailer_ops::team::schedule::{Plan, When};

use super::send;
use crate::context::{Context, parse, warn};
use crate::render::schedule::{listing, removed};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Send mail or check a roster, once or by a cron line
    Add(Add),
    /// Show each schedule, with its next run, last run and run count
    List,
    /// Remove a schedule. An agent can remove only its own
    Remove {
        /// Its id, from `schedule list`
        id: String,
    },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("when").required(true), group = clap::ArgGroup::new("what").required(true))]
struct Add {
    /// The mail, or - to read it from stdin. With neither --to nor --room it is for you
    #[arg(group = "what")]
    text: Option<OsString>,
    /// Post who is absent from this room's roster, if anyone is. It ends when all are released
    #[arg(long, value_name = "ROOM", group = "what", conflicts_with_all = ["to", "room"])]
    check_roster: Option<String>,
    /// Minute, hour, day, month and weekday, as in "0 9 * * mon-fri"
    #[arg(long, value_name = "LINE", group = "when")]
    cron: Option<String>,
    /// Once, at a time such as 18:30, "tomorrow 9am" or "2030-01-05 09:00"
    #[arg(long, value_name = "TIME", group = "when")]
    at: Option<String>,
    /// Once, after this long
    #[arg(long = "in", value_name = "DURATION", group = "when")]
    after: Option<String>,
    /// The time zone, such as Europe/Berlin [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Wake this agent with it. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    to: Vec<String>,
    /// The room; with no --to it is a post there
    #[arg(long)]
    room: Option<String>,
}

impl Add {
    fn plan(self, context: &Context) -> Result<Plan> {
        Ok(Plan {
            when: match (self.cron, self.at) {
                (Some(line), _) => When::Cron(line),
                (None, Some(time)) => When::At(time),
                (None, None) => When::In(self.after.unwrap_or_default().parse()?),
            },
            zone: self.tz,
            text: self.text.as_deref().map(send::body).transpose()?,
            to: context.find_all(&self.to)?,
            room: parse(&self.check_roster.or(self.room))?,
        })
    }
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let mut hailer = context.open_with_daemon()?;
    let now = hailer.now();
    match args.action.unwrap_or(Action::List) {
        Action::Add(add) => {
            let added = hailer.add_schedule(&context.caller()?, &add.plan(context)?)?;
            if !hailer.daemon_status()?.running {
                warn(
                    &refusal!(NoDaemon, "nothing runs it until the daemon does")
                        .hint("`hailer doctor` says why it does not"),
                );
            }
            context.print(&added, |added| listing(std::slice::from_ref(added), now))
        }
        Action::Remove { id } => {
            context.print(&hailer.remove_schedule(&context.caller()?, &id)?, removed)
        }
        Action::List => {
            let schedules = hailer.schedules()?;
            context.print_built(
                || serde_json::json!({ "schedules": schedules }),
                || listing(&schedules, now),
            )
        }
    }
}
