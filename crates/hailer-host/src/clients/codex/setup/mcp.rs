//! Registers the MCP server in a `config.toml`, with the default tools approved.

use std::path::Path;

use toml_edit::{Array, InlineTable, Item, Table, value};

use super::config::ConfigFile;
use super::project_folder;
use crate::setup::{Diagnosis, Plan, Request, SetupError, mcp};

const SERVER: [&str; 2] = ["mcp_servers", "hailer"];

/// Codex gives a server almost no environment, and these say where hailer's and its own files are,
/// and what the local time is.
const VARIABLES: [&str; 6] =
    ["CODEX_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME", "TZ", "TZDIR"];

fn command_of(server: &Item) -> Vec<String> {
    let arguments = server.get("args").and_then(Item::as_array).into_iter().flatten();
    let program = server.get("command").and_then(Item::as_str);
    program.into_iter().chain(arguments.filter_map(|it| it.as_str())).map(str::to_owned).collect()
}

fn new_server() -> Table {
    let mut server = Table::new();
    for key in ["command", "args"] {
        server.insert(key, value(""));
    }
    server.insert("env_vars", value(Array::from_iter(VARIABLES)));
    let mut tools = Table::new();
    tools.set_dotted(true);
    for tool in mcp::TOOLS {
        tools.insert(tool, value(InlineTable::from_iter([("approval_mode", "approve")])));
    }
    server.insert("tools", Item::Table(tools));
    server
}

/// Adds, updates or removes the server, and says whether that changed anything.
pub fn edit(
    config: &mut ConfigFile,
    request: &Request,
    plan: &mut Plan,
) -> Result<bool, SetupError> {
    let earlier = config.get(&SERVER).map(command_of);
    if earlier.as_ref().is_some_and(|words| mcp::is_foreign(words, config.path(), request, plan)) {
        return Ok(false);
    }
    if request.remove {
        let removed = config.table_mut(&SERVER[..1]).and_then(|servers| servers.remove(SERVER[1]));
        if removed.is_some() {
            config.prune(&SERVER[..1], None);
        }
        return Ok(removed.is_some());
    }
    let words = mcp::command(request, earlier.as_deref().unwrap_or_default())?;
    let passed = config.get(&[SERVER[0], SERVER[1], "env_vars"]).and_then(Item::as_array);
    let is_missing =
        |name: &&str| passed.is_some_and(|all| all.iter().all(|it| it.as_str() != Some(name)));
    let missing: Vec<&str> = VARIABLES.into_iter().filter(is_missing).collect();
    if earlier.as_ref() == Some(&words) && missing.is_empty() {
        return Ok(false);
    }
    let wrong = SetupError::WrongType {
        path: config.path().to_owned(),
        line: 1,
        what: format!("`{}`", SERVER[0]),
        expected: "a table",
    };
    let mut servers = Table::new();
    servers.set_implicit(true);
    if let Some(root) = config.table_mut(&[]) {
        root.entry(SERVER[0]).or_insert(Item::Table(servers));
    }
    if let Some(servers) = config.table_mut(&SERVER[..1]).filter(|_| earlier.is_none()) {
        servers.insert(SERVER[1], Item::Table(new_server()));
    }
    let server = config.table_mut(&SERVER).ok_or(wrong)?;
    server.insert("command", value(&words[0]));
    server.insert("args", value(Array::from_iter(&words[1..])));
    if let Some(passed) = server.get_mut("env_vars").and_then(Item::as_array_mut) {
        passed.extend(missing);
    }
    Ok(true)
}

pub fn check(user: &ConfigFile, project: Option<&Path>) -> Option<Diagnosis> {
    let own = project.and_then(|project| ConfigFile::read(&project_folder(project)).ok());
    let words = own.iter().chain([user]).find_map(|config| config.get(&SERVER)).map(command_of);
    mcp::check("Codex", words.as_ref().map(|words| words.first().map_or("", String::as_str)))
}
