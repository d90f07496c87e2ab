//! Finding the outside programs that tests need, and skipping loudly without them.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Whether `CI` is set.
pub fn in_ci() -> bool {
    env::var("CI").is_ok_and(|ci| !matches!(ci.as_str(), "" | "0" | "false"))
}

/// Says that this test cannot run here, or fails it when `CI` is set. The caller then returns.
#[track_caller]
pub fn skip(why: &str) {
    assert!(!in_ci(), "this test must run in CI, but {why}");
    say_skipped(why);
}

/// For what no installing can mend, and so is no failure in CI either.
pub(crate) fn say_skipped(why: &str) {
    let thread = std::thread::current();
    // `eprintln!` would be swallowed by the harness, as the test passes.
    writeln!(std::io::stderr(), "\nSKIPPED {}: {why}", thread.name().unwrap_or("a test"))
        .expect("write to stderr");
}

/// A client as `scripts/install-clients` lays it out. One on the user's `PATH` is never used.
pub(crate) fn client(name: &str) -> Option<PathBuf> {
    client_in(name, name)
}

/// For a client whose folder is not named after its command.
pub(crate) fn client_in(folder: &str, name: &str) -> Option<PathBuf> {
    installed(folder, &format!(".bin/{name}"))
}

/// Node, and the `node_modules` that holds the official MCP SDK. Without either, a loud skip.
pub fn mcp_sdk() -> Option<(PathBuf, PathBuf)> {
    let manifest = installed("mcp-sdk", "@modelcontextprotocol/sdk/package.json")?;
    Some((on_path("node")?, manifest.ancestors().nth(3)?.to_owned()))
}

/// A program as `scripts/install-conda` lays it out.
pub(crate) fn from_conda(name: &str) -> Option<PathBuf> {
    installed_in(&format!("{name}/bin/{name}"), "scripts/test")
}

/// whisper.cpp's program. Without it, a loud skip.
pub fn whisper_cli() -> Option<PathBuf> {
    installed_in("whisper-cli/bin/whisper-cli", "scripts/install-speech")
}

/// The folder of the smallest Whisper model, as it is published. Without it, a loud skip.
pub fn whisper_tiny() -> Option<PathBuf> {
    let weights = installed_in("whisper-tiny/model.safetensors", "scripts/install-speech")?;
    Some(weights.parent()?.to_owned())
}

pub(crate) fn installed(folder: &str, file: &str) -> Option<PathBuf> {
    installed_in(&format!("{folder}/node_modules/{file}"), "scripts/install-clients")
}

/// A file that `script` puts among the clients.
pub(crate) fn installed_in(file: &str, script: &str) -> Option<PathBuf> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let clients = env::var_os("HAILER_TEST_CLIENTS").unwrap_or_else(|| "target/clients".into());
    let program = workspace.join(clients).join(file);
    if !program.is_file() {
        skip(&format!("{} is missing: run {script}", program.display()));
        return None;
    }
    Some(program)
}

pub(crate) fn on_path(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|dir| dir.join(name)).find(|file| file.is_file());
    if found.is_none() {
        skip(&format!("{name} is not installed"));
    }
    found
}
