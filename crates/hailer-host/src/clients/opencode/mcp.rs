//! Registers the MCP server in `opencode.json` or `opencode.jsonc`, in the shape that both versions read.

use std::path::{Path, PathBuf};

use hailer_core::Client;
use serde_json::{Value, json};

use crate::setup::json::{Dialect, JsonFile, child};
use crate::setup::{Diagnosis, Plan, Request, Scope, SetupError, mcp, read_text};

const SERVER: &str = "/mcp/hailer";
const COMMAND: &str = "/mcp/hailer/command";
const PERMISSION: &str = "/permission";
const ANY_TOOL: &str = "/permission/*";

/// A project's own `opencode.json` is shared with its team, and the entry names a path on this machine.
pub fn project_folder(client: Client, project: &Path) -> PathBuf {
    project.join(format!(".{client}"))
}

/// OpenCode merges both, and the first here wins. Either may have comments.
fn read(client: Client, folder: &Path) -> [Result<JsonFile, SetupError>; 2] {
    ["jsonc", "json"].map(|ending| {
        let path = folder.join(format!("{client}.{ending}"));
        JsonFile::parse_as(Dialect::Commented, &path, read_text(&path)?)
    })
}

/// In version 2's code mode a script gets the result, so mail could count as delivered that no model saw.
fn new_server(command: Value) -> Value {
    json!({ "type": "local", "command": command, "codemode": false })
}

pub fn plan(request: &Request, plan: &mut Plan) -> Result<(), SetupError> {
    let (root, folder) = match &request.scope {
        Scope::User => (&request.config_dir, request.config_dir.clone()),
        Scope::Project(project) => (project, project_folder(request.client, project)),
    };
    let mut files = Vec::new();
    for file in read(request.client, &folder) {
        match file {
            Ok(file) => files.push(file),
            // The plugin must not fail for that.
            Err(SetupError::BrokenJson { path, line, problem, .. }) => {
                let entry = new_server(json!(mcp::command(request, &[])?));
                let deed = if request.remove { "remove".into() } else { format!("set to {entry}") };
                let shown = request.show(&path);
                plan.notes.push(format!(
                    "{shown} is left alone, as it is not valid at line {line}: {problem}. By hand, mcp.hailer: {deed}"
                ));
                if !request.remove {
                    return Ok(());
                }
            }
            Err(error) => return Err(error),
        }
    }
    if request.remove {
        return files.into_iter().try_for_each(|file| edit(file, root, request, plan));
    }
    // The server stays where it is, or goes beside the rule that its own must follow, or into a file that exists.
    let with = |pointer| files.iter().position(|file| file.get(pointer).is_some());
    let existing = files.iter().rposition(|file| file.text().is_some());
    let place = with(SERVER).or(with(ANY_TOOL)).or(existing).unwrap_or(files.len() - 1);
    edit(files.swap_remove(place), root, request, plan)
}

fn edit(
    mut file: JsonFile,
    root: &Path,
    request: &Request,
    plan: &mut Plan,
) -> Result<(), SetupError> {
    let path = file.path().to_owned();
    let earlier =
        file.object(SERVER)?.map(|_| file.get(COMMAND).map(mcp::words).unwrap_or_default());
    if earlier.as_ref().is_some_and(|words| mcp::is_foreign(words, &path, request, plan)) {
        return Ok(());
    }
    let rules = mcp::TOOLS.iter().map(|tool| child(PERMISSION, format!("hailer_{tool}")));
    if !request.remove {
        let command = json!(mcp::command(request, earlier.as_deref().unwrap_or_default())?);
        match earlier {
            Some(_) => file.set(COMMAND, &command)?,
            None => file.set(SERVER, &new_server(command))?,
        }
        // A tool needs no rule unless the user has everything asked.
        let asks = file.get(ANY_TOOL) == Some(&json!("ask"));
        for rule in rules.filter(|_| asks) {
            if file.get(&rule).is_none() {
                file.set(&rule, &json!("allow"))?;
            }
        }
    } else if earlier.is_some() {
        let original = mcp::original(&path, SERVER, request);
        for rule in rules.filter(|rule| original.as_ref().is_none_or(|it| it.get(rule).is_none())) {
            if file.get(&rule) == Some(&json!("allow")) {
                file.remove(&rule)?;
            }
        }
        file.remove(SERVER)?;
        file.prune("/mcp", original.as_ref())?;
    }
    let verb = if request.remove { "remove" } else { "set" };
    let change = file.into_change(&format!("{verb} the MCP server"), &request.backups());
    plan.changes.extend(change.map(|change| change.tidying_below(root)));
    Ok(())
}

pub fn check(client: Client, config_dir: &Path, project: Option<&Path>) -> Option<Diagnosis> {
    let folders =
        project.map(|it| project_folder(client, it)).into_iter().chain([config_dir.to_owned()]);
    let mut files = folders.flat_map(|folder| read(client, &folder)).flatten();
    let program = files.find_map(|file| mcp::words(file.get(COMMAND)?).into_iter().next());
    mcp::check(client.profile().title, program.as_deref())
}
