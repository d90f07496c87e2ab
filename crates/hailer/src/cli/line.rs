//! Parsing the command line, and saying what is wrong with it.

use std::ffi::OsString;

use clap::Parser;
use clap::error::ErrorKind;
use hailer_core::refusal;

use super::{Cli, Command, Globals, send};
use crate::context;

/// Such as "- fixed the parser". No option has a space in its name, so a mistyped one is never taken for text.
fn is_dashed_text(word: &OsString) -> bool {
    let word = word.to_string_lossy();
    let name = word.split('=').next().unwrap_or_default();
    name.starts_with('-') && name.contains(char::is_whitespace)
}

// Listing the other commands would take a fifth of the time of the commonest one.
#[derive(Parser)]
struct SendAlone {
    #[command(flatten)]
    arguments: send::Args,
    #[command(flatten)]
    globals: Globals,
}

/// Text that starts with a dash is tried as the value of the option before it, then as the last argument.
pub fn parse(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    if arguments.get(1).is_some_and(|word| word == "send")
        && let Ok(SendAlone { arguments, globals }) = SendAlone::try_parse_from(&arguments[1..])
    {
        return Ok(Cli { command: Some(Command::Send(arguments)), globals });
    }
    Cli::try_parse_from(arguments).or_else(|error| {
        let end = arguments.iter().position(|word| word == "--");
        let place = arguments[..end.unwrap_or(arguments.len())].iter().position(is_dashed_text);
        let Some(place) = place.filter(|&place| place > 0) else { return Err(error) };
        let mut others = arguments.to_vec();
        let text = others.remove(place);
        let before = others[place - 1].to_string_lossy();
        if before.starts_with("--") && !before.contains('=') {
            let mut joined = others.clone();
            joined[place - 1].extend(["=".into(), text.clone()]);
            match parse(&joined) {
                Err(error) if error.kind() == ErrorKind::TooManyValues => {}
                parsed => return parsed,
            }
        }
        if end.is_some() {
            return Err(error);
        }
        others.extend(["--".into(), text]);
        parse(&others)
    })
}

pub fn usage(error: &clap::Error, arguments: &[OsString]) -> u8 {
    error.print().ok();
    std::io::Write::flush(&mut std::io::stdout()).ok();
    if error.use_stderr() && arguments.iter().any(|word| word == "--json") {
        let message = error.render().to_string();
        let first = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
        context::print_json_error(&refusal!(Usage, "{first}").hint("--help lists the arguments"));
    }
    u8::try_from(error.exit_code()).unwrap_or(2)
}
