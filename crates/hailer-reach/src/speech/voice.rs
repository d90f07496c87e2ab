//! Text to sound. The text goes by stdin, so that it is never an option and never in a list of processes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hailer_core::{Config, Refusal, refusal};

use super::{Audio, program};

enum Engine {
    Command(String),
    Piper(PathBuf),
    Say(PathBuf),
    Espeak(PathBuf),
}

pub struct Voice {
    engine: Engine,
    voice: String,
    timeout: Duration,
}

impl Voice {
    /// The user's command, else piper if it has a voice, else `say`, else espeak-ng.
    pub fn find(config: &Config, models: &Path) -> Result<Self, Refusal> {
        let missing = |what: &str, hint: &str| refusal!(NoVoice, "{what}").hint(hint);
        let is_pipers = |voice: &str| voice.ends_with(".onnx");
        let mut voice = config.speech_voice.clone();
        if voice.is_empty() && program::find("piper").is_some() {
            let files = std::fs::read_dir(models).into_iter().flatten().flatten();
            let files = files.map(|entry| entry.path().to_string_lossy().into_owned());
            voice = files.filter(|file| is_pipers(file)).min().unwrap_or_default();
        }
        let engine = if !config.speech_speak.is_empty() {
            Engine::Command(config.speech_speak.clone())
        } else if is_pipers(&voice) {
            let hint = "install piper, or remove speech.voice from config.toml";
            Engine::Piper(
                program::find("piper").ok_or_else(|| missing("piper is not installed", hint))?,
            )
        } else {
            // Another program of that name comes with GNUstep.
            let say = program::find("say").filter(|_| std::env::consts::OS == "macos");
            let found = say.map(Engine::Say).or(program::find("espeak-ng").map(Engine::Espeak));
            let hint = "install espeak-ng, or set speech.speak to a command";
            found.ok_or_else(|| missing("no program that speaks is installed", hint))?
        };
        Ok(Self { engine, voice, timeout: config.speech_timeout })
    }

    pub fn name(&self) -> &'static str {
        match self.engine {
            Engine::Command(_) => "speech.speak",
            Engine::Piper(_) => "piper",
            Engine::Say(_) => "say",
            Engine::Espeak(_) => "espeak-ng",
        }
    }

    fn command(&self, file: &Path) -> Command {
        let (program, voice, options): (_, _, &[&str]) = match &self.engine {
            Engine::Command(script) => return program::shell(script, file),
            Engine::Piper(program) => (program, "--model", &["--output_file"]),
            Engine::Say(program) => {
                (program, "-v", &["--data-format=LEI16@16000", "-f", "-", "-o"])
            }
            Engine::Espeak(program) => (program, "-v", &["--stdin", "-s", "150", "-w"]),
        };
        let mut command = Command::new(program);
        match (&self.engine, self.voice.as_str()) {
            (Engine::Espeak(_), "") => command.args([voice, "en-us"]),
            (_, "") => &mut command,
            (_, name) => command.args([voice, name]),
        };
        command.args(options).arg(file);
        command
    }

    /// It works in `folder`.
    pub fn speak(&self, text: &str, folder: &Path) -> Result<Audio, Refusal> {
        let failed = |why: String| {
            refusal!(VoiceFailed, "{} {why}", self.name())
                .hint("check speech.voice and speech.speak in config.toml")
        };
        let file = tempfile::Builder::new().suffix(".wav").tempfile_in(folder);
        let file = file.map_err(|error| failed(format!("has nowhere to write: {error}")))?;
        program::run(self.command(file.path()), text, self.timeout)
            .map_err(|it| failed(it.message))?;
        match Audio::read(file.path()) {
            Ok(audio) if audio.0.is_empty() => Err(failed("made no sound".into())),
            read => read.map_err(|error| failed(format!("wrote no WAV file: {error}"))),
        }
    }
}
