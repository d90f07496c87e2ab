//! Sound to text, by whisper.cpp or the user's command.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hailer_core::{Config, Refusal, refusal};

use super::{Audio, model, program};

/// Whisper hears 30 seconds at a time, in 1500 steps.
const STEPS_A_SECOND: u64 = 50;
const MOST_STEPS: u64 = 1500;

enum Engine {
    Command(String),
    Whisper { program: PathBuf, model: PathBuf },
}

pub struct Scribe {
    engine: Engine,
    config: Config,
}

impl Scribe {
    pub fn find_whisper(config: &Config) -> Result<PathBuf, Refusal> {
        program::find(&config.speech_whisper).ok_or_else(|| {
            refusal!(NoWhisper, "{} is not installed", config.speech_whisper).hint(
                "install whisper.cpp (Homebrew: whisper-cpp; conda-forge: whisper.cpp) and run \
                 `hailer notify setup sip` again, or set speech.listen to a command",
            )
        })
    }

    pub fn find(config: &Config, models: &Path) -> Result<Self, Refusal> {
        let engine = if config.speech_listen.is_empty() {
            Engine::Whisper {
                program: Self::find_whisper(config)?,
                model: model::find(&config.speech_model, models)?,
            }
        } else {
            Engine::Command(config.speech_listen.clone())
        };
        Ok(Self { engine, config: config.clone() })
    }

    pub fn name(&self) -> &'static str {
        match self.engine {
            Engine::Command(_) => "speech.listen",
            Engine::Whisper { .. } => "whisper.cpp",
        }
    }

    fn command(&self, file: &Path, length: Duration) -> Command {
        let (program, model) = match &self.engine {
            Engine::Command(script) => return program::shell(script, file),
            Engine::Whisper { program, model } => (program, model),
        };
        let Config { speech_language, speech_window, speech_hint, .. } = &self.config;
        let seconds = speech_window.as_secs().max(length.as_secs() + 3);
        let mut command = Command::new(program);
        command.arg("--model").arg(model).arg("--file").arg(file);
        command.args(["--language", speech_language, "--prompt", speech_hint]);
        command.args(["--audio-ctx", &(seconds * STEPS_A_SECOND).min(MOST_STEPS).to_string()]);
        // Timestamps stay on, as in a short window it repeats itself without them.
        command.args(["--beam-size", "1", "--no-fallback", "--no-flash-attn", "--no-prints"]);
        // On a busy machine its threads must not spin, and on a fault it must not call a debugger.
        command.env("OMP_WAIT_POLICY", "passive").env("GGML_NO_BACKTRACE", "1");
        command
    }

    /// The words, on one line; none if there was no speech. It works in `folder`.
    pub fn transcribe(&self, audio: &Audio, folder: &Path) -> Result<String, Refusal> {
        let failed = |why: String| {
            refusal!(ScribeFailed, "{} {why}", self.name()).hint(
                "check speech.model and speech.listen, then run `hailer notify setup sip` again",
            )
        };
        let file = tempfile::Builder::new().suffix(".wav").tempfile_in(folder);
        // whisper.cpp skips sound that is shorter than a second.
        let file = file.and_then(|it| audio.write(it.path(), Duration::from_secs(1)).map(|()| it));
        let file = file.map_err(|error| failed(format!("cannot be given the sound: {error}")))?;
        let command = self.command(file.path(), audio.length());
        Ok(words(
            &program::run(command, "", self.config.speech_timeout)
                .map_err(|it| failed(it.message))?,
        ))
    }
}

/// Drops Whisper's timestamps and remarks, such as `[BLANK_AUDIO]` and `(wind blowing)`.
fn words(printed: &str) -> String {
    let mut closing = None;
    let spoken = printed.chars().filter(|&c| {
        let inside = closing.is_some();
        closing = match (closing, c) {
            (None, '[') => Some(']'),
            (None, '(') => Some(')'),
            (None, '*' | '♪') => Some(c),
            (open, _) => open.filter(|&end| end != c && c != '\n'),
        };
        !inside && closing.is_none()
    });
    let spoken: String = spoken.map(|c| if c.is_control() || c == '"' { ' ' } else { c }).collect();
    let line = spoken.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.contains(char::is_alphanumeric) { line } else { String::new() }
}

#[cfg(test)]
mod tests {
    use super::words;

    #[test]
    fn remarks_are_not_words() {
        assert_eq!(words("\n [BLANK_AUDIO] ...\n"), "");
        assert_eq!(words(" (wind) Retry\n the *cough* deploy."), "Retry the deploy.");
    }
}
