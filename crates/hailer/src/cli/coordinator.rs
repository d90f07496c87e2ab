//! `hailer coordinator` and `hailer charter`.

use std::path::PathBuf;

use hailer_core::text::visible;
use hailer_core::{RoomName, refusal};
use hailer_ops::Result;

use super::send;
use crate::context::{Context, note, parse};
use crate::render::coordinator::{charter_set, text};

#[derive(clap::Args)]
pub struct InRoom {
    /// The room [default: your project's]
    room: Option<String>,
    #[arg(long = "room", id = "room_option", hide = true, conflicts_with = "room")]
    option: Option<String>,
}

impl InRoom {
    pub fn name(&self) -> Result<Option<RoomName>> {
        parse(if self.room.is_some() { &self.room } else { &self.option })
    }
}

#[derive(clap::Args)]
pub struct Token {
    /// The coordinator's token, where the title is claimed [env: HAILER_TOKEN]
    #[arg(long)]
    token: Option<String>,
}

impl Token {
    pub fn value(&self) -> Option<String> {
        self.token.clone().or_else(|| std::env::var("HAILER_TOKEN").ok())
    }
}

#[derive(clap::Args)]
pub struct Coordinator {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Take a room's title, first come, and print its token once
    Claim {
        #[command(flatten)]
        room: InRoom,
        /// What to call the role [default: your name]
        #[arg(long)]
        title: Option<String>,
    },
    /// Hand the title to another agent. The old token stops working
    Transfer {
        /// The next coordinator
        name: String,
        /// The room [default: your project's]
        #[arg(long)]
        room: Option<String>,
        #[command(flatten)]
        token: Token,
    },
    /// Free a title whose token is lost. Refused inside an agent's session
    Reset(InRoom),
}

pub fn coordinator(context: &Context, args: Coordinator) -> Result<()> {
    let (caller, mut hailer) = (context.caller()?, context.open()?);
    match args.action {
        Action::Claim { room, title } => {
            let granted = hailer.claim(&caller, room.name()?.as_ref(), title.as_deref())?;
            let advice = "It is shown only now. \
                Pass it as --token to require, release, charter and transfer; never post it.";
            context.print(&granted, |granted| text(granted, advice))
        }
        Action::Transfer { name, room, token } => {
            let (room, name, token) = (parse(&room)?, context.find(&name)?, token.value());
            let granted = hailer.transfer(&caller, room.as_ref(), &name, None, token.as_deref())?;
            let advice = "The old token is void. Do not post this one: \
                the new coordinator gets its own by `hailer coordinator claim`.";
            context.print(&granted, |granted| text(granted, advice))
        }
        Action::Reset(room) => {
            let reset = hailer.reset_coordinator(&caller, room.name()?.as_ref())?;
            context.print(&reset, |reset| match &reset.former {
                Some(former) => format!(
                    "{former} is no longer the coordinator of #{}; the title can be claimed again.",
                    reset.room
                ),
                None => format!("#{} had no coordinator.", reset.room),
            })
        }
    }
}

#[derive(clap::Args)]
pub struct Charter {
    #[command(flatten)]
    room: InRoom,
    /// Replace it with this file, or with stdin for -. Members get it with their next turn
    #[arg(long, value_name = "FILE")]
    set: Option<PathBuf>,
    #[command(flatten)]
    token: Token,
}

pub fn charter(context: &Context, args: Charter) -> Result<()> {
    let (caller, room, mut hailer) = (context.caller()?, args.room.name()?, context.open()?);
    let Some(path) = &args.set else {
        let charter = hailer.charter(&caller, room.as_ref())?;
        if charter.charter.is_none() && !context.json {
            note(&format!("#{} has no charter; --set FILE gives it one.", charter.room));
        }
        return context.print(&charter, |charter| {
            charter.charter.iter().map(|message| visible(&message.text)).collect()
        });
    };
    let text = match path.as_os_str() {
        stdin if stdin == "-" => send::body(stdin),
        _ => std::fs::File::open(path).and_then(send::body_from).unwrap_or_else(|error| {
            Err(refusal!(BadFile, "cannot read {}: {error}", path.display())
                .hint("name a text file, or - for stdin"))
        }),
    };
    let set = text.and_then(|text| {
        hailer.set_charter(&caller, room.as_ref(), &text, args.token.value().as_deref())
    });
    context.print(&set.map_err(|refusal| refusal.so("the charter is unchanged"))?, charter_set)
}
