//! Registers the MCP server in `.claude.json`: for the user, or privately for one project.

use std::path::Path;

use serde_json::{Value, json};

use crate::clients::claude::folder::state_file;
use crate::setup::json::{JsonFile, child};
use crate::setup::{Contested, Diagnosis, Plan, Request, SetupError, Variables, mcp};

/// A repository's worktrees share the entry of its main checkout.
fn pointer(project: Option<&Path>) -> String {
    let scope = project.map(|dir| child("/projects", crate::project::root(dir).display()));
    format!("{}/mcpServers/hailer", scope.unwrap_or_default())
}

/// Returns false if the name belongs to another server, whose tools must not be allowed.
pub fn plan(
    request: &Request,
    project: Option<&Path>,
    plan: &mut Plan,
) -> Result<bool, SetupError> {
    let (path, pointer) = (state_file(&request.config_dir, &Variables::own()), pointer(project));
    let mut file = JsonFile::read(&path)?;
    let before = file.object(&pointer)?.cloned().map(Value::Object);
    let earlier = before.as_ref().map(mcp::command_of);
    if earlier.as_ref().is_some_and(|words| mcp::is_foreign(words, &path, request, plan)) {
        return Ok(false);
    }
    let words = mcp::command(request, &earlier.unwrap_or_default())?;
    let mut entry = before.clone().unwrap_or_else(|| json!({ "type": "stdio" }));
    (entry["command"], entry["args"]) = (json!(words[0]), json!(words[1..]));
    let (verb, entry) = if request.remove { ("remove", None) } else { ("set", Some(entry)) };
    if entry != before {
        let original = request.remove.then(|| mcp::original(&path, &pointer, request)).flatten();
        let edit = Contested { pointer, entry, original };
        edit.edit(&mut file)?;
        let change = file.into_change(&format!("{verb} the MCP server"), &request.backups());
        plan.changes.extend(change.map(|change| change.contested(edit, before.as_ref())));
    }
    Ok(true)
}

pub fn check(config_dir: &Path, project: Option<&Path>) -> Option<Diagnosis> {
    let file = match JsonFile::read(&state_file(config_dir, &Variables::own())) {
        Ok(file) => file,
        Err(error) => return Some(Diagnosis::warn(error.to_string(), error.hint())),
    };
    let entry = file.get(&pointer(project)).or_else(|| file.get(&pointer(None)));
    mcp::check("Claude Code", entry.map(|entry| entry["command"].as_str().unwrap_or_default()))
}
