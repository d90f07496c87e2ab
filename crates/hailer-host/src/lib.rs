//! The outside world as hailer sees it: clients, processes and the files of its own home.

pub mod adapter;
pub mod chat_log;
pub mod checks;
pub mod clients;
pub mod conversation;
pub mod daemon;
pub mod dialogs;
pub mod environment;
pub mod git;
pub mod headless;
pub mod home;
pub mod identity;
pub mod injector;
pub mod journal;
pub mod launch;
pub mod mcp;
pub mod os;
pub mod plugin;
pub mod presence;
pub mod probe;
pub mod project;
pub mod registry;
pub mod self_test;
pub mod setup;
pub mod snapshot;
pub mod terminal;
pub mod world;

/// An environment variable that is set, is text and is not empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// An environment variable that names a file or folder.
pub(crate) fn path_variable(name: &str) -> Option<std::path::PathBuf> {
    std::path::absolute(std::env::var_os(name)?).ok()
}
