//! `hailer link`.

mod text;

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use hailer_core::link::{Broker, Level};
use hailer_core::text::list;
use hailer_core::time::{between, parse_duration, rough};
use hailer_core::{MachineName, refusal};
use hailer_link::code::Code;
use hailer_ops::Result;
use hailer_ops::link::pairing::refuse_agent;
use serde_json::json;

use self::text::{joined, listing, powers, shared};
use crate::context::{Context, note, parse, warn};
use crate::link::pair::{self, own_name};
use crate::link::{admission, sealer, ssh, tether};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Args)]
struct Name {
    /// What other machines call this one [default: its host name]
    #[arg(long, value_name = "MACHINE")]
    name: Option<String>,
}

#[derive(clap::Args)]
struct Allow {
    /// What the other machine may do here: read (who, status, subscribe), prompt (also send, ask, nudge)
    /// or full (also screen, keys, spawn)
    #[arg(long, value_name = "LEVEL", default_value = "read")]
    allow: String,
}

#[derive(clap::Args)]
struct Access {
    /// For a NATS server of your own: a file with its credentials, an nkey seed, USER:PASSWORD or a token
    #[arg(long, value_name = "FILE")]
    creds: Option<PathBuf>,
    /// For a NATS server of your own: the certificate of the authority that signed its own
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Room {
    /// The room
    room: String,
    /// Only these machines [default: all that may prompt here]
    #[arg(long, value_name = "MACHINE", value_delimiter = ',')]
    with: Vec<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each link, whether it is up, and what each side may do
    List,
    /// Pair with a machine that you reach by SSH, and keep a tunnel to it. No port is opened
    Ssh {
        /// The host, as ssh takes it. It needs hailer and nats-server
        host: String,
        /// What each machine may do on the other: read, prompt or full
        #[arg(long, value_name = "LEVEL", default_value = "read")]
        allow: String,
        /// What the host may do here, if that is to differ
        #[arg(long, value_name = "LEVEL")]
        allow_here: Option<String>,
        #[command(flatten)]
        name: Name,
        /// What to call the host, if it has no name yet [default: HOST]
        #[arg(long, value_name = "MACHINE")]
        its_name: Option<String>,
        /// The command that runs hailer there
        #[arg(long, value_name = "COMMAND")]
        hailer: Option<String>,
        /// Options for ssh
        #[arg(last = true, value_name = "SSH_OPTION")]
        options: Vec<String>,
    },
    /// Have the daemon run a nats-server, with TLS and a login for each machine, at which machines can meet
    Serve {
        /// The address and port to listen on [default: as before, but not on loopback alone; at first every interface, 0.0.0.0:4222]
        #[arg(long, value_name = "ADDRESS:PORT")]
        listen: Option<SocketAddr>,
        /// How other machines reach this one, as HOST or HOST:PORT [default: its address and host name]
        #[arg(long, value_name = "HOST", value_delimiter = ',')]
        address: Vec<String>,
        #[command(flatten)]
        name: Name,
        /// Stop running it. Links through it are down until it is run again
        #[arg(long, conflicts_with_all = ["listen", "address", "name"])]
        stop: bool,
    },
    /// Meet at a NATS server or cluster of your own, which must have JetStream
    Broker {
        /// Its address, as in tls://nats.example.com:4222; several for a cluster
        #[arg(value_name = "URL", required = true, value_delimiter = ',')]
        urls: Vec<String>,
        #[command(flatten)]
        access: Access,
        /// How many servers of a cluster keep each frame
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=5))]
        replicas: u8,
        #[command(flatten)]
        name: Name,
    },
    /// Print a code with which one machine can join this one. It works once, and expires
    Invite {
        #[command(flatten)]
        allow: Allow,
        /// How long the code works [default: 10m]
        #[arg(long, value_name = "DURATION")]
        expires: Option<String>,
    },
    /// Pair with the machine that printed a code
    Join {
        /// The code, or - to read it from stdin
        code: String,
        #[command(flatten)]
        name: Name,
        #[command(flatten)]
        allow: Allow,
        #[command(flatten)]
        access: Access,
    },
    /// Set what a machine may do here
    Allow {
        /// The machine
        machine: String,
        /// read (who, status, subscribe), prompt (also send, ask, nudge) or full (also screen, keys, spawn)
        level: String,
    },
    /// End a pairing, with its subscriptions and shared rooms
    Remove {
        /// The machine
        machine: String,
    },
    /// Make a room span machines. This one keeps its charter, roster and coordinator
    Share(Room),
    /// Make a room that this machine owns local again
    Unshare(Room),
    /// The far end of `link ssh`
    #[command(hide = true)]
    Offer {
        #[command(flatten)]
        allow: Allow,
        #[command(flatten)]
        name: Name,
    },
    /// The far end of a tunnel
    #[command(hide = true)]
    Hold,
    /// Run a command until stdin ends
    #[command(hide = true)]
    Tether {
        /// The command
        #[arg(last = true)]
        command: Vec<OsString>,
    },
}

impl Access {
    fn added_to(self, broker: Broker) -> Broker {
        let whole = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
        Broker {
            creds: self.creds.map(whole).or(broker.creds),
            ca: self.ca.map(whole).or(broker.ca),
            ..broker
        }
    }
}

impl Room {
    fn machines(&self) -> Result<Vec<MachineName>> {
        self.with.iter().map(|name| name.parse()).collect()
    }
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let action = args.action.unwrap_or(Action::List);
    if let Action::Tether { command } = &action {
        return tether(command);
    }
    let (caller, mut opened) = (context.caller()?, context.open_with_daemon()?);
    let hailer = &mut opened;
    match action {
        Action::List | Action::Tether { .. } => {
            context.print(&hailer.links()?, |linked| listing(linked, hailer.now()))
        }
        Action::Ssh { host, allow, allow_here, name, its_name, hailer: program, options } => {
            let levels = (allow_here.as_ref().unwrap_or(&allow).parse()?, allow.parse()?);
            let program = program.unwrap_or(ssh::USUAL_PROGRAM.to_owned());
            let target = ssh::Target { host, program, options, name: parse(&its_name)? };
            let name = own_name(hailer, parse(&name.name)?)?;
            context.print(&ssh::pair(hailer, &caller, &target, name, levels)?, joined)
        }
        Action::Serve { stop: true, .. } => {
            let stopped = hailer.stop_serving(&caller)?;
            let text =
                if stopped { "The broker is stopped." } else { "This machine ran no broker." };
            context.print(&json!({ "stopped": stopped }), |_| text.to_owned())
        }
        Action::Serve { listen, address, name, .. } => {
            let (name, before) =
                (own_name(hailer, parse(&name.name)?)?, hailer.home().link_config()?);
            let listen = listen.unwrap_or_else(|| pair::usual_address(&before));
            let broker = pair::serve(hailer, &caller, &name, listen, &address, true)?;
            pair::cut_off(&before, &broker).iter().for_each(warn);
            let (listen, urls) =
                broker.served.map_or((listen, Vec::new()), |it| (it.listen, it.urls));
            context.print(&json!({ "name": name, "urls": urls, "listen": listen }), |_| {
                format!(
                    "{name} serves a broker at {}.\n{}\nNext: hailer link invite --allow prompt",
                    list(&urls),
                    pair::exposure(listen)
                )
            })
        }
        Action::Broker { urls, access, replicas, name } => {
            refuse_agent(&caller)?;
            if urls.iter().any(|url| url.contains('@')) {
                return Err(refusal!(
                    BadUrl,
                    "a URL with a password would be printed in every code"
                )
                .hint("put USER:PASSWORD in a file, and pass --creds FILE"));
            }
            let name = own_name(hailer, parse(&name.name)?)?;
            let broker = access.added_to(Broker {
                urls: urls.clone(),
                replicas: replicas.into(),
                ..Broker::default()
            });
            hailer_link::dial::probe(&broker, &sealer(hailer.home())?.login(), Duration::ZERO)?;
            hailer.use_broker(&caller, &name, broker, true)?;
            context.print(&json!({ "name": name, "urls": urls }), |_| {
                format!(
                    "{name} meets others at {}.\nNext: hailer link invite --allow prompt",
                    list(&urls)
                )
            })
        }
        Action::Invite { allow, expires } => {
            let lasts = expires.as_deref().map(parse_duration).transpose()?;
            let cut_off = admission::not_updated(hailer.home(), None)?;
            let offer = pair::invite(hailer, &caller, allow.allow.parse()?, lasts, None)?;
            cut_off.iter().chain(&offer.not_ready).for_each(warn);
            if !context.json {
                let lasts = rough(between(hailer.now(), offer.expires_at) + Duration::from_secs(1));
                note(&format!(
                    "This code lets one machine join with the level {}, within {lasts}. Keep it \
                     secret. There, run:\n  hailer link join CODE --name MACHINE [--allow LEVEL]",
                    offer.allows
                ));
            }
            context.print(&offer, |offer| offer.code.clone())
        }
        Action::Join { code, name, allow, access } => {
            let code: Code = super::send::body(code.as_ref())?.as_str().parse()?;
            let (broker, name) = (
                access.added_to(pair::broker_of(hailer, &code)?),
                own_name(hailer, parse(&name.name)?)?,
            );
            context.print(
                &pair::join(hailer, &caller, (&code, broker), name, allow.allow.parse()?, || ())?,
                joined,
            )
        }
        Action::Allow { machine, level } => {
            let (machine, level): (MachineName, Level) = (machine.parse()?, level.parse()?);
            let before = hailer.allow(&caller, &machine, level)?;
            context
                .print(&json!({ "machine": machine, "may_here": level, "before": before }), |_| {
                    format!("Here, {machine} may {}.", powers(level))
                })
        }
        Action::Remove { machine } => {
            let machine: MachineName = machine.parse()?;
            let cut_off = admission::not_updated(hailer.home(), Some(&machine))?;
            let untold = hailer.unlink(&caller, &machine)?;
            untold.iter().chain(&cut_off).for_each(warn);
            context.print(&json!({ "removed": machine }), |_| {
                format!("Removed the link to {machine}.")
            })
        }
        Action::Share(it) => {
            context.print(&hailer.share(&caller, &it.room.parse()?, &it.machines()?)?, shared)
        }
        Action::Unshare(it) => {
            context.print(&hailer.unshare(&caller, &it.room.parse()?, &it.machines()?)?, shared)
        }
        Action::Offer { allow, name } => {
            let offer = ssh::offer(hailer, &caller, parse(&name.name)?, allow.allow.parse()?)?;
            context.print(&offer, |offer| offer.code.clone())
        }
        Action::Hold => {
            ssh::hold(hailer);
            Ok(())
        }
    }
}
