//! The command line. Each command is one file: its arguments, whose comments are its help, and one short function.

mod approvals;
pub(crate) mod call;
mod completions;
mod config;
pub(crate) mod coordinator;
mod daemon;
mod demo;
mod doctor;
mod events;
mod help;
mod hook;
pub(crate) mod human;
mod lift;
mod line;
mod link;
mod log;
mod man;
mod mcp;
mod notify;
mod pause;
mod ping;
pub(crate) mod read;
pub(crate) mod register;
pub(crate) mod rooms;
pub(crate) mod roster;
pub(crate) mod runs;
pub(crate) mod schedule;
mod search;
pub(crate) mod send;
mod setup;
pub(crate) mod show;
mod sip;
mod spawn;
pub(crate) mod stats;
mod status;
pub(crate) mod subscribe;
mod supervise;
pub(crate) mod tasks;
pub(crate) mod teammate;
mod terminal;
mod top;
mod transcript;
mod upkeep;
pub(crate) mod wait;
mod watch;
pub(crate) mod watchdog;
mod web;
mod whereami;
pub(crate) mod who;
mod window;
mod withdraw;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand};
use hailer_core::refusal;
use hailer_ops::Result;

use crate::context::Context;

/// Keeps coding agents reachable: a message to an agent gets heard, or someone is told that it wasn't
///
/// With no command, hailer shows what needs the human, and then each agent.
#[derive(Parser)]
#[command(name = "hailer", version, max_term_width = 100)]
#[command(after_help = "Exit codes: 0 done, 1 refused or failed, 2 usage, 3 timed out.")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    globals: Globals,
}

#[derive(clap::Args)]
struct Globals {
    /// Print one JSON document (a stream prints JSON Lines)
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    /// Act as this agent [env: HAILER_AS]
    #[arg(long = "as", global = true, value_name = "NAME", help_heading = "Global options")]
    acting_as: Option<String>,
    /// Keep config, store and logs in this folder [env: HAILER_HOME]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Global options")]
    home: Option<PathBuf>,
}

/// Declares the commands by job, as the help lists them, each with its arguments and its function.
macro_rules! commands {
    ($($job:literal { $($(#[$meta:meta])* $name:ident($arguments:ty) => $run:path,)+ })+) => {
        /// Each job, and how many commands in a row belong to it.
        const JOBS: &[(&str, usize)] = &[$(($job, [$(stringify!($name)),+].len())),+];

        // Deferring builds only the chosen command's arguments, which keeps `send` quick.
        #[derive(Subcommand)]
        #[command(defer = true)]
        enum Command { $($($(#[$meta])* $name($arguments),)+)+ }

        impl Command {
            fn run(self, context: &Context) -> Result<()> {
                match self { $($(Self::$name(arguments) => $run(context, arguments),)+)+ }
            }
        }
    };
}

commands! {
    "Start" {
        /// See how it works, with made-up agents; needs no client or account
        Demo(demo::Args) => demo::run,
        /// Add hailer's hooks, skill and permissions to the installed clients
        Setup(setup::Args) => setup::run,
        /// Set up Codex only
        SetupCodex(setup::Shared) => setup::codex,
        /// Check hooks, store, daemon and wake routes, and give the fix for each fault
        Doctor(doctor::Args) => doctor::run,
        /// Prove that mail reaches an agent's model (costs it one turn)
        Ping(ping::Args) => ping::run,
        /// Give this session a name
        Register(register::Register) => register::register,
        /// Give an agent another name
        Rename(register::Rename) => register::rename,
        /// Leave the chat; unread mail is kept for the name's return
        Unregister(register::Unregister) => register::unregister,
    }
    "Mail" {
        /// Write to agents and wake them, or post to a room
        Send(send::Args) => send::run,
        /// Print your unread mail, and mark it read
        Read(read::Args) => read::run,
        /// Block until mail is directed to you
        Wait(wait::Wait) => wait::wait,
        /// Send a question, and block until it is answered or cannot be
        Ask(wait::Ask) => wait::ask,
        /// Mark a message answered without waking anybody
        Ack(tasks::Ack) => tasks::ack,
        /// Close a task, and wake its sender
        Done(tasks::Done) => tasks::done,
        /// List the open tasks and what they wait for, or the closed ones
        Tasks(tasks::Tasks) => tasks::tasks,
        /// Take back a message that is still unread
        Withdraw(withdraw::Args) => withdraw::run,
        /// Send mail or check a roster at set times
        Schedule(schedule::Args) => schedule::run,
    }
    "Rooms" {
        /// List the rooms
        Rooms(NoArguments) => rooms::list,
        /// Get a room's posts from now on
        Join(rooms::Args) => rooms::join,
        /// Stop getting a room's posts
        Leave(rooms::Args) => rooms::leave,
        /// Show a room's latest messages
        Log(log::Log) => log::log,
        /// Look into any room without joining it
        Peek(log::Peek) => log::peek,
        /// Show one whole message, its receipts and its thread
        Show(show::Args) => show::run,
        /// Find messages by their words
        Search(search::Args) => search::run,
        /// List everyone who has joined a room, written in it or is on its roster
        Members(coordinator::InRoom) => roster::members,
    }
    "Teams" {
        /// Show who must listen to a room and whether they do, or change that
        Roster(roster::Args) => roster::roster,
        /// Claim, transfer or reset a room's coordinator title
        Coordinator(coordinator::Coordinator) => coordinator::coordinator,
        /// Show or set the rules that each member of a room is given
        Charter(coordinator::Charter) => coordinator::charter,
        /// Show an agent its name and rosters, and what to do to be reachable
        Rearm(NoArguments) => roster::rearm,
    }
    "See" {
        /// List the agents, with status, wake route, teams, roles and who started them
        Who(who::Args) => who::who,
        /// Show who hailer takes you for, and why
        Whereami(NoArguments) => whereami::run,
        /// Show whether agents are busy, idle, waiting or gone, and how that is known
        Status(status::Args) => status::run,
        /// Watch the whole team in the terminal, and settle what needs you
        Top(top::Args) => top::run,
        /// Watch the whole team in a browser, and settle what needs you
        Web(web::Args) => web::run,
        /// Show how long mail took to be heard, how often each agent was woken, and the tokens used
        Stats(stats::Args) => stats::run,
        /// Show what has happened in agents' sessions: questions, errors, replies, tasks, stalls
        Events(events::Args) => events::run,
        /// Print the last turns of an agent's conversation
        Transcript(transcript::Args) => transcript::run,
    }
    "Watch" {
        /// Be woken when other agents ask, fail, reply, stall or are all done
        Subscribe(subscribe::Subscribe) => subscribe::subscribe,
        /// List subscriptions, with the events that each holds and when those are due
        Subscriptions(subscribe::Subscriptions) => subscribe::subscriptions,
        /// End subscriptions
        Unsubscribe(subscribe::Unsubscribe) => subscribe::unsubscribe,
        /// Block until an agent needs attention, then report it and the command to watch again
        Watch(watch::Args) => watch::run,
        /// Watch a command, file, process or agent, and alert the human when it needs them
        Watchdog(watchdog::Args) => watchdog::run,
    }
    "Run agents" {
        /// Start a new agent in a window, tab, pane or the background, and give it a task
        Spawn(spawn::Spawn) => spawn::spawn,
        /// Replace agents' sessions, or bring them back after a reboot; names, tasks and mail carry over
        Respawn(spawn::Respawn) => spawn::respawn,
        /// End agents' clients; their names and mail are kept
        Stop(spawn::Stop) => spawn::stop,
        /// Have the daemon keep an agent going through crashes and usage limits
        Supervise(supervise::Args) => supervise::run,
        /// Add a worker to a team that starts a run with no window for each message
        Teammate(teammate::Args) => teammate::teammate,
        /// Have mail to an ended session start a run that resumes it
        Wake(teammate::Wake) => teammate::wake,
        /// List the headless runs, show one's log, or cancel one
        Runs(runs::Args) => runs::run,
        /// Run by spawn and respawn, in the pane or detached
        #[command(hide = true)]
        Launch(spawn::Launch) => spawn::launch,
    }
    "Terminals" {
        /// Go to an agent's tmux pane or iTerm2 session
        Attach(terminal::Attach) => terminal::attach,
        /// Print what an agent's terminal shows
        Screen(terminal::Screen) => terminal::screen,
        /// Put text in an agent's input box, without submitting it
        Type(terminal::Type) => terminal::type_text,
        /// Press keys in an agent's terminal
        Key(terminal::Keys) => terminal::key,
        /// Start an agent's turn now, by its client's socket or API, or else by a guarded typed line
        Nudge(terminal::Nudge) => terminal::nudge,
    }
    "Reach you" {
        /// Set up, list or test the ways to your phone
        Notify(notify::Args) => notify::run,
        /// Push to the human's phone now, whatever their presence
        Alert(human::Alert) => human::alert,
        /// Ring the human's phone and talk with them, while they are away
        Call(call::Args) => call::run,
        /// Show whether the human is at the keyboard, and how that is known
        Presence(NoArguments) => human::presence,
        /// Count as away, whatever the keyboard says
        Away(human::Away) => human::away,
        /// End an `away`
        Back(NoArguments) => human::back,
    }
    "Decide" {
        /// List what waits for your answer, or answer it (not for agents)
        Answer(human::Answer) => human::answer,
        /// List the requests that wait for you, and what you have approved (not for agents)
        Approvals(NoArguments) => approvals::list,
        /// Approve a request (not for agents)
        Approve(approvals::Args) => approvals::approve,
        /// Turn a request down, or take an approval back (not for agents)
        Deny(approvals::Args) => approvals::deny,
        /// Let an agent go on that was held for its wakes, its tokens or a loop (not for agents)
        Lift(lift::Args) => lift::run,
        /// Stop all wakes, restarts and pushes; mail is kept
        Pause(NoArguments) => pause::pause,
        /// End a pause (not for agents)
        Resume(NoArguments) => pause::resume,
    }
    "Connect" {
        /// Pair with other machines, whose agents are then NAME@MACHINE
        Link(link::Args) => link::run,
        /// Serve hailer's tools to an MCP client, over stdin and stdout
        Mcp(mcp::Args) => mcp::run,
        /// Run by a client at each of its events; always exits 0
        Hook(hook::Args) => hook::run,
    }
    "Upkeep" {
        /// Show the settings, or change one
        Config(config::Args) => config::run,
        /// Look at, stop, run or install the process that keeps deadlines
        Daemon(daemon::Args) => daemon::run,
        /// Print every message as JSON Lines
        Export(upkeep::Export) => upkeep::export,
        /// Add a chat log to a room's history; it wakes nobody
        Import(upkeep::Import) => upkeep::import,
        /// Copy the store and the settings to a folder, while agents go on
        Backup(upkeep::Backup) => upkeep::backup,
        /// Delete old messages, but never unread mail (not for agents)
        Prune(upkeep::Prune) => upkeep::prune,
        /// Set a damaged store aside, and go on with what can be saved of it
        Repair(NoArguments) => upkeep::repair,
        /// Print a shell's completion script
        Completions(completions::Args) => completions::run,
        /// Write the manual pages into a folder
        Man(man::Args) => man::run,
    }
}

#[derive(clap::Args)]
pub(crate) struct NoArguments;

pub(crate) fn run(arguments: &[OsString]) -> u8 {
    if let Some(help) = help::asked_for(arguments) {
        // A reader that has left wants no more.
        std::io::Write::write_all(&mut anstream::stdout(), help.as_bytes()).ok();
        return 0;
    }
    let Cli { command, globals } = match line::parse(arguments) {
        Ok(cli) => cli,
        Err(error) => return line::usage(&error, arguments),
    };
    let context =
        Context::new(globals.home.clone(), globals.json, &globals.acting_as).and_then(|context| {
            // Set-up allows the chat commands in advance, and a home says what its daemon may run.
            let is_setups_own = matches!(command, Some(Command::Mcp(_) | Command::Hook(_)));
            if globals.home.is_some() && !is_setups_own && context.caller()?.is_in_client() {
                return Err(refusal!(HomeInClient, "--home is refused inside an agent's session")
                    .hint("set HAILER_HOME instead"));
            }
            if !is_setups_own {
                crate::link::ssh_agent::renew(&context.home, || context.caller());
            }
            Ok(context)
        });
    let done = context.and_then(|context| match command {
        Some(command) => command.run(&context),
        None => who::overview(&context),
    });
    done.map_or_else(|refusal| crate::context::fail(&refusal, globals.json), |()| 0)
}
