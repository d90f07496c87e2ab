//! Why a client's file could not be read or changed, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

/// Each message holds its whole cause, so none has a `source` to print as well.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("{path} is not valid JSON at line {line}, column {column}: {problem}")]
    BrokenJson { path: PathBuf, line: usize, column: usize, problem: String },
    #[error("{path} is not valid TOML at line {line}: {problem}")]
    BrokenToml { path: PathBuf, line: usize, problem: String },
    #[error("{path}, line {line}: {what} should be {expected}")]
    WrongType { path: PathBuf, line: usize, what: String, expected: &'static str },
    #[error("{path} is not UTF-8 text at line {line}")]
    NotUtf8 { path: PathBuf, line: usize },
    #[error("{path} is read-only; nothing was changed")]
    ReadOnly { path: PathBuf },
    #[error("{path} was changed by something else while setup ran; nothing was changed")]
    ChangedMeanwhile { path: PathBuf },
    #[error("{path} cannot go into a settings file: it must be an absolute path in UTF-8")]
    UnusablePath { path: PathBuf },
    #[error("cannot {action} {path}: {cause}")]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
}

impl SetupError {
    /// The user's next step.
    pub fn hint(&self) -> String {
        match self {
            Self::BrokenJson { line, .. } => format!(
                "mend line {line}, then run this again; the file was left alone. It must be strict \
                 JSON: no comments, trailing commas or unquoted words"
            ),
            Self::BrokenToml { line, .. } | Self::WrongType { line, .. } => {
                format!("mend line {line}, then run this again; the file was left alone")
            }
            Self::NotUtf8 { .. } => {
                "save it as UTF-8, then run this again; the file was left alone".into()
            }
            Self::ReadOnly { .. } => {
                "make it writable, or if another tool generates it, give that \
                                      tool the changes that `hailer setup --dry-run` shows"
                    .into()
            }
            Self::ChangedMeanwhile { .. } => "run `hailer setup` again".into(),
            Self::UnusablePath { .. } => {
                "install hailer, and point HAILER_HOME, at a plain absolute path".into()
            }
            Self::Io { .. } => {
                "check that path, its permissions and the free space, then run this again".into()
            }
        }
    }

    pub(super) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}
