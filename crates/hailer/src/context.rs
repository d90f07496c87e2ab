//! What every command starts from, and how it prints: results to stdout, all else to stderr.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::str::FromStr;

use anstream::ColorChoice;
use hailer_core::text::visible;
use hailer_core::{AgentName, Config, ErrorCode, Refusal, refusal};
use hailer_host::home::Home;
use hailer_host::identity::Caller;
use hailer_host::world::Machine;
use hailer_ops::{Hailer, Result};
use serde::Serialize;

use crate::render::{BAD, DIM, WARN};
use crate::stdio;

#[derive(Clone)]
pub struct Context {
    pub home: Home,
    pub json: bool,
    pub acting_as: Option<AgentName>,
    /// The folder given with `--home`.
    pub home_option: Option<PathBuf>,
}

impl Context {
    pub fn new(home: Option<PathBuf>, json: bool, acting_as: &Option<String>) -> Result<Self> {
        let (home, home_option) = (Home::find(home.as_deref())?, home);
        home.keep_log();
        Ok(Self { home, json, home_option, acting_as: parse(acting_as)? })
    }

    pub fn caller(&self) -> Result<Caller> {
        Caller::detect(self.acting_as.clone())
    }

    /// Opens the home. A broken config is refused if no last good settings can stand in for it.
    pub fn open(&self) -> Result<Hailer> {
        let loaded = self.home.load_config();
        if let Some(fault) = loaded.refusal() {
            loaded.unknown.iter().for_each(warn);
            return Err(fault.clone());
        }
        loaded.problems().for_each(|problem| warn(&problem));
        if let Err(why) = hailer_host::presence::forced() {
            warn(&why.hint("correct it, or unset it"));
        }
        self.open_with(loaded.config)
    }

    /// For a command that must work whatever the config's faults.
    pub fn open_with(&self, config: Config) -> Result<Hailer> {
        Hailer::open(self.home.clone(), config, Rc::new(Machine))
            .inspect(|hailer| hailer_ops::base::fault::keep_good_config(hailer.home()))
            .inspect_err(|refusal| {
                hailer_ops::base::fault::call_daemon(&self.home, &Machine, refusal)
            })
    }

    /// Opens the home, and starts the daemon if it has work and is missing.
    pub fn open_with_daemon(&self) -> Result<Hailer> {
        let mut hailer = self.open()?;
        hailer.keep_daemon_if_needed();
        Ok(hailer)
    }

    /// The agent that the caller means by a typed name.
    pub fn find(&self, typed: &str) -> Result<AgentName> {
        let address = typed.parse()?;
        self.open_quietly()?.find(&self.reader(), &address)
    }

    pub fn find_some(&self, typed: &Option<String>) -> Result<Option<AgentName>> {
        typed.as_deref().map(|typed| self.find(typed)).transpose()
    }

    pub fn find_all(&self, typed: &[String]) -> Result<Vec<AgentName>> {
        if typed.is_empty() {
            return Ok(Vec::new());
        }
        self.open_quietly()?.find_all(&self.reader(), typed)
    }

    /// The name for something that is started in `dir`, or else in the caller's folder.
    pub fn name_to_give(&self, typed: &str, dir: Option<&Path>) -> Result<AgentName> {
        let (address, folder) = (typed.parse()?, std::env::current_dir().unwrap_or_default());
        self.open_quietly()?.name_to_give(&folder.join(dir.unwrap_or(".".as_ref())), &address)
    }

    /// The command's own opening of the home tells of the config's faults.
    fn open_quietly(&self) -> Result<Hailer> {
        self.open_with(self.home.load_config().config)
    }

    /// The caller, or if that cannot be told, anyone in this folder.
    fn reader(&self) -> Caller {
        self.caller().unwrap_or_else(|_| Caller {
            cwd: std::env::current_dir().unwrap_or_default(),
            ..Caller::default()
        })
    }

    /// Has `show` word names as the caller would write them.
    fn shown<T>(&self, show: impl FnOnce() -> T) -> T {
        let context = self.clone();
        hailer_core::name::shown_to(
            move || context.open_quietly().ok()?.project_of(&context.reader()).ok(),
            show,
        )
    }

    /// The value as JSON, or the text as a line, with colour only for a terminal.
    pub fn format<T: Serialize + ?Sized>(
        &self,
        value: &T,
        text: impl FnOnce(&T) -> String,
    ) -> Result<String> {
        let mut output = if self.json {
            self.shown(|| serde_json::to_string(value))
                .map_err(|error| Refusal::new(ErrorCode::NotJson, error.to_string()))?
        } else if anstream::AutoStream::choice(&std::io::stdout()) == ColorChoice::Never {
            anstream::adapter::strip_str(&self.shown(|| text(value))).to_string()
        } else {
            self.shown(|| text(value))
        };
        output.truncate(output.trim_end_matches('\n').len());
        Ok(if output.is_empty() { output } else { output + "\n" })
    }

    /// For JSON that is put together on the spot. `json!` words names at once, so it must run here.
    pub fn print_built(
        &self,
        json: impl FnOnce() -> serde_json::Value,
        text: impl FnOnce() -> String,
    ) -> Result<()> {
        self.print(&self.json.then(|| self.shown(json)), |_| text())
    }

    pub fn print<T: Serialize + ?Sized>(
        &self,
        value: &T,
        text: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        stdio::write(&self.format(value, text)?, None).map_err(|error| match error.kind() {
            ErrorKind::BrokenPipe => refusal!(ReaderLeft, "the reader has left"),
            _ => refusal!(Stdout, "done, but the result cannot be written: {error}"),
        })
    }
}

/// Parses an optional argument. Names, ids and the like are parsed here, not by clap, so that they get hints.
pub fn parse<T: FromStr<Err = Refusal>>(text: &Option<String>) -> Result<Option<T>> {
    text.as_deref().map(str::parse).transpose()
}

/// A line for the reader that is not part of the result.
pub fn note(text: &str) {
    // There is nowhere to report that stderr is closed.
    writeln!(anstream::stderr(), "{text}").ok();
}

fn tell(label: &str, style: anstyle::Style, refusal: &Refusal) {
    note(&format!("{style}{label}:{style:#} {}", visible(&refusal.message)));
    if let Some(hint) = &refusal.hint {
        note(&format!("{DIM}hint:{DIM:#} {}", visible(hint)));
    }
}

pub fn warn(warning: &Refusal) {
    tell("warning", WARN, warning);
}

pub fn print_json_error(refusal: &Refusal) {
    stdio::write(&format!("{}\n", serde_json::json!({ "error": refusal })), None).ok();
}

/// Says why the command failed, and returns its exit code.
pub fn fail(refusal: &Refusal, json: bool) -> u8 {
    if refusal.code == ErrorCode::ReaderLeft {
        return 0;
    }
    tell("error", BAD, refusal);
    // A command that has printed its result has had its one document.
    if json && !stdio::has_written() {
        print_json_error(refusal);
    }
    if refusal.code == ErrorCode::TimedOut { 3 } else { 1 }
}
