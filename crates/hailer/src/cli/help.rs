//! The first help: the everyday commands for `--help`, and all of them by their job for `help`.

use std::ffi::OsString;

use clap::CommandFactory;

use super::{Cli, JOBS};
use crate::render::BOLD;

const HEAD: &str = "A message to a coding agent gets heard, or someone is told that it wasn't.

Usage: hailer [--json] [--as NAME] [--home DIR] [COMMAND]
With no command, it shows what needs you, and then each agent.
";
const MORE: &str = "
`hailer help` lists every command, and `hailer COMMAND --help` its options.
";
const EVERYDAY: [(&str, &str); 12] = [
    ("demo", "See how it works; needs no client or account"),
    ("setup", "Connect hailer to your coding clients, once"),
    ("who", "List the agents"),
    ("send", "Write to an agent, and wake it: hailer send --to api TEXT"),
    ("ask", "Ask an agent, and wait for its answer"),
    ("read", "Print your unread mail"),
    ("spawn", "Start an agent, and give it a task"),
    ("tasks", "List the open tasks"),
    ("answer", "Answer an agent that is waiting for you"),
    ("top", "Watch the team in this terminal; `web` does it in a browser"),
    ("notify", "Set up pushes to your phone"),
    ("doctor", "Check that everything works, and show how to fix what does not"),
];

/// `None` unless that is all the command line asks for.
pub fn asked_for(arguments: &[OsString]) -> Option<String> {
    match arguments {
        [_, word] if word == "help" => everything(),
        [_, word] if word == "--help" || word == "-h" => {
            let lines: String = EVERYDAY
                .iter()
                .map(|(name, job)| format!("  {BOLD}{name:8}{BOLD:#}{job}\n"))
                .collect();
            Some(format!("{HEAD}\n{lines}{MORE}"))
        }
        _ => None,
    }
}

fn everything() -> Option<String> {
    let cli = Cli::command();
    let (mut commands, mut text) = (cli.get_subcommands(), HEAD.to_owned());
    for &(job, count) in JOBS {
        text += &format!("\n{BOLD}{job}{BOLD:#}\n");
        for command in commands.by_ref().take(count).filter(|command| !command.is_hide_set()) {
            text += &line(command.get_name(), command.get_about());
        }
    }
    text += &format!("\n{BOLD}For every command{BOLD:#}\n");
    for option in cli.get_arguments() {
        text += &line(&format!("--{}", option.get_long().unwrap_or_default()), option.get_help());
    }
    Some(text + &format!("\n{}\n", cli.get_after_help()?))
}

fn line(name: &str, about: Option<&clap::builder::StyledStr>) -> String {
    format!("  {name:14} {}\n", about.map(ToString::to_string).unwrap_or_default())
}
