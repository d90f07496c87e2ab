//! Registers the MCP server in `opencode.json`, in the shape that both versions read.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::setup::json::{JsonFile, child};
use crate::setup::{Finding, Plan, Request, Scope, SetupError, mcp, read_text};

const SERVER: &str = "/mcp/hailer";
const COMMAND: &str = "/mcp/hailer/command";
const PERMISSION: &str = "/permission";

/// A project's own `opencode.json` is shared with its team, and the entry names a path on this machine.
fn project_file(project: &Path) -> PathBuf {
    project.join(".opencode/opencode.json")
}

/// In version 2's code mode a script gets the result, so mail could count as delivered that no model saw.
fn new_server(command: Value) -> Value {
    json!({ "type": "local", "command": command, "codemode": false })
}

pub fn plan(request: &Request, plan: &mut Plan) -> Result<(), SetupError> {
    let (root, path) = match &request.scope {
        Scope::User => (&request.config_dir, request.config_dir.join("opencode.json")),
        Scope::Project(folder) => (folder, project_file(folder)),
    };
    let mut file = match JsonFile::read(&path) {
        // OpenCode allows comments there, and the plugin must not fail for that.
        Err(SetupError::BrokenJson { .. }) => {
            let entry = new_server(json!(mcp::command(request, &[])?));
            let deed = if request.remove { "remove".into() } else { format!("set to {entry}") };
            let shown = request.show(&path);
            plan.notes.push(format!(
                "{shown} is not strict JSON, so it is left alone. By hand, mcp.hailer: {deed}"
            ));
            return Ok(());
        }
        file => file?,
    };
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
        let asks = file.get("/permission/*") == Some(&json!("ask"));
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

pub fn check(config_dir: &Path, project: Option<&Path>) -> Option<Finding> {
    let own = ["opencode.json", "opencode.jsonc"].map(|name| config_dir.join(name));
    let program = project.map(project_file).into_iter().chain(own).find_map(|path| {
        let text = read_text(&path).ok()??;
        let settings: Value =
            jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok()?;
        mcp::words(settings.pointer(COMMAND)?).into_iter().next()
    });
    mcp::check("OpenCode", program.as_deref())
}
