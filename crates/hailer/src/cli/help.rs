//! The first help: every command by its job, on one screen for `--help` and described for `help`.

use std::ffi::OsString;

use clap::CommandFactory;

use super::{Cli, JOBS};
use crate::render::BOLD;

const HEAD: &str = "A message to a coding agent gets heard, or someone is told that it wasn't.

Usage: hailer [--json] [--as NAME] [--home DIR] [COMMAND]
With no command, it shows what needs you, and then each agent.
";
const MORE: &str = "
New here? Run `hailer demo`, then `hailer setup`.
`hailer help` describes each command, and `hailer COMMAND --help` its options.
";

/// `None` unless that is all the command line asks for.
pub fn asked_for(arguments: &[OsString]) -> Option<String> {
    let described = match arguments {
        [_, word] if word == "help" => true,
        [_, word] if word == "--help" || word == "-h" => false,
        _ => return None,
    };
    let cli = Cli::command();
    let (mut commands, mut text) = (cli.get_subcommands(), HEAD.to_owned());
    for &(job, count) in JOBS {
        let shown = commands.by_ref().take(count).filter(|command| !command.is_hide_set());
        if described {
            text += &format!("\n{BOLD}{job}{BOLD:#}\n");
            for command in shown {
                text += &line(command.get_name(), command.get_about());
            }
        } else {
            let names: Vec<_> = shown.map(clap::Command::get_name).collect();
            text += &format!("\n{BOLD}{job:11}{BOLD:#} {}", names.join(" "));
        }
    }
    if described {
        text += &format!("\n{BOLD}For every command{BOLD:#}\n");
        for option in cli.get_arguments() {
            text +=
                &line(&format!("--{}", option.get_long().unwrap_or_default()), option.get_help());
        }
        text += &format!("\n{}\n", cli.get_after_help()?);
    } else {
        text += &format!("\n{MORE}");
    }
    Some(text)
}

fn line(name: &str, about: Option<&clap::builder::StyledStr>) -> String {
    format!("  {name:14} {}\n", about.map(ToString::to_string).unwrap_or_default())
}
