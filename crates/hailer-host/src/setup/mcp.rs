//! What registering `hailer mcp` with any client involves: its command line, and doctor's look at that.

use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use serde_json::Value;

use super::json::{Dialect, JsonFile};
use super::ours::is_hailer;
use super::{Diagnosis, Plan, Request, SetupError, path_text};

/// The default tools, which an agent may call without asking.
pub const TOOLS: &[&str] =
    &["register", "send_message", "ask", "done", "read_messages", "wait", "who"];

/// The command that has the agent repair its watch, for clients that take one as Markdown.
pub const REARM_WATCH: &str = include_str!("rearm-watch.md");
pub const SKILL: &str = include_str!("skill.md");
pub const WATCHDOG: &str = include_str!("watchdog.md");

/// The server's command line. It keeps the options, such as `--tools`, that the user added to the `earlier` one.
pub fn command(request: &Request, earlier: &[String]) -> Result<Vec<String>, SetupError> {
    let mut words = vec![path_text(&request.program)?.to_owned()];
    words.extend(earlier.iter().skip(1).cloned());
    if earlier.is_empty() {
        words.push("mcp".to_owned());
    }
    let home = request.hailer_home.as_deref().map(path_text).transpose()?;
    match (words.iter().position(|word| word == "--home"), home) {
        (Some(at), Some(home)) if at + 1 < words.len() => words[at + 1] = home.to_owned(),
        (Some(at), _) => drop(words.drain(at..words.len().min(at + 2))),
        (None, Some(home)) => words.extend(["--home", home].map(str::to_owned)),
        (None, None) => {}
    }
    Ok(words)
}

/// True, with a note, if the server named `hailer` in `file` runs something else. That one is left alone.
pub fn is_foreign(words: &[String], file: &Path, request: &Request, plan: &mut Plan) -> bool {
    let ours = words.first().is_some_and(|it| is_hailer(Path::new(it), Some(&request.program)))
        && words.iter().any(|it| it == "mcp");
    if !ours {
        let file = request.show(file);
        plan.notes.push(format!(
            "The MCP server 'hailer' in {file} is not `hailer mcp`, so it is left alone."
        ));
    }
    !ours
}

/// The texts in a JSON list.
pub fn words(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// The newest backup that has nothing at `pointer`: the file as it was before setup put the server there.
pub fn original(path: &Path, pointer: &str, request: &Request) -> Option<JsonFile> {
    let backups = request.backups();
    let parse = |text| JsonFile::parse_as(Dialect::Commented, path, Some(text)).ok();
    let mut files = backups.history(path).filter_map(parse);
    files.find(|file| file.get(pointer).is_none())
}

/// What is wrong with a client's server, given its program if it has one. Chat works without it, so this only warns.
pub fn check(client: &str, program: Option<&str>) -> Option<Diagnosis> {
    let is_lost = |program: &str| {
        Path::new(program).is_absolute() && access(program, Access::EXEC_OK).is_err()
    };
    let what = match program {
        None => format!("{client} does not have hailer's MCP server"),
        Some(program) if is_lost(program) => {
            format!("{client}'s MCP server is {program}, which cannot be run")
        }
        Some(_) => return None,
    };
    Some(Diagnosis::warn(what, "run `hailer setup`"))
}

/// Where most clients keep the server.
const ENTRY: &str = "/mcpServers/hailer";

/// Sets or removes the server among a file's `mcpServers`. A new entry begins as `fresh`.
/// Returns false if the name belongs to another server, whose tools must not be allowed.
pub fn edit_entry(
    file: &mut JsonFile,
    fresh: Value,
    request: &Request,
    plan: &mut Plan,
) -> Result<bool, SetupError> {
    let earlier = file.object(ENTRY)?.cloned().map(Value::Object).as_ref().map(command_of);
    if earlier.as_ref().is_some_and(|words| is_foreign(words, file.path(), request, plan)) {
        return Ok(false);
    }
    match earlier {
        None if request.remove => {}
        Some(_) if request.remove => {
            let original = original(file.path(), ENTRY, request);
            file.remove(ENTRY)?;
            file.prune("/mcpServers", original.as_ref())?;
        }
        earlier => {
            let mut entry = file.get(ENTRY).cloned().unwrap_or(fresh);
            let words = command(request, &earlier.unwrap_or_default())?;
            (entry["command"], entry["args"]) = (words[0].as_str().into(), words[1..].into());
            file.set(ENTRY, &entry)?;
        }
    }
    Ok(true)
}

/// The same, as [`check`], for the first of those files that has the entry.
pub fn check_entry(client: &str, files: impl IntoIterator<Item = PathBuf>) -> Option<Diagnosis> {
    let mut files = files.into_iter().filter_map(|path| JsonFile::read_commented(&path).ok());
    check(client, files.find_map(|file| command_of(file.get(ENTRY)?).into_iter().next()).as_deref())
}

/// The command line of an entry that has a `command` and `args`.
pub fn command_of(entry: &Value) -> Vec<String> {
    entry["command"].as_str().map(str::to_owned).into_iter().chain(words(&entry["args"])).collect()
}

/// Plans the server's entry in a file that holds only `mcpServers`, and lies below `root`.
pub fn plan_file(
    root: &Path,
    path: &Path,
    fresh: Value,
    request: &Request,
    plan: &mut Plan,
) -> Result<(), SetupError> {
    let mut file = JsonFile::read_commented(path)?;
    edit_entry(&mut file, fresh, request, plan)?;
    let verb = if request.remove { "remove" } else { "set" };
    let change = file.into_change(&format!("{verb} the MCP server"), &request.backups());
    plan.changes.extend(change.map(|change| change.tidying_below(root)));
    Ok(())
}
