//! Setting up a client that keeps its hooks and its MCP servers in one `settings.json`.

use std::path::{Path, PathBuf};

use hailer_core::Client;
use hailer_core::text::list;
use rustix::fs::{Access, access};
use serde_json::{Value, json};

use super::json::JsonFile;
use super::{Diagnosis, Plan, Problem, Request, Scope, SetupError, hooks, mcp, owned};

const NAME: &str = "settings.json";

pub struct SettingsFile {
    pub client: Client,
    /// Its folder in a project.
    pub in_project: &'static str,
    pub events: &'static [&'static str],
    /// The setting, and its value, with which no hook runs.
    pub hooks_off: (&'static str, bool),
}

/// Makes a client's own edits. It is told whether the MCP server is hailer's.
pub type More<'a> = &'a dyn Fn(&mut JsonFile, bool, &mut Plan) -> Result<(), SetupError>;

impl SettingsFile {
    pub fn plan(&self, request: &Request, more: More) -> Result<Plan, SetupError> {
        let ((folder, root), mut plan) = (request.folder(self.in_project), Plan::default());
        let mut file = JsonFile::read_commented(&folder.join(NAME))?;
        let original = hooks::original(file.path(), request);
        let has_server = mcp::edit_entry(&mut file, json!({}), request, &mut plan)?;
        more(&mut file, has_server, &mut plan)?;
        let summary = if request.remove {
            hooks::remove(&mut file, request, original.as_ref())?;
            "remove hailer's entries"
        } else {
            hooks::install(&mut file, request, self.events)?;
            "set hailer's entries"
        };
        if request.scope != Scope::User && !request.remove {
            let file = request.show(file.path());
            plan.notes.push(format!(
                "{file} now names a path on this machine. Keep that change out of git."
            ));
        }
        let change = file.into_change(summary, &request.backups());
        plan.changes.splice(..0, change.map(|change| change.tidying_below(root)));
        owned::plan_skill(request, self.in_project, &mut plan)?;
        Ok(plan)
    }

    /// The project's file, which wins, and then the user's.
    fn paths(&self, config_dir: &Path, project: Option<&Path>) -> Vec<PathBuf> {
        let own = project.map(|it| it.join(self.in_project)).filter(|it| it != config_dir);
        own.iter().map(PathBuf::as_path).chain([config_dir]).map(|it| it.join(NAME)).collect()
    }

    /// The value of a setting for a session in that project.
    pub fn get(&self, config_dir: &Path, project: Option<&Path>, pointer: &str) -> Option<Value> {
        let paths = self.paths(config_dir, project);
        paths.iter().find_map(|path| JsonFile::read_commented(path).ok()?.get(pointer).cloned())
    }

    pub fn check(&self, config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
        let (title, paths) = (self.client.profile().title, self.paths(config_dir, project));
        let fault =
            |what: String, fix: &str| vec![Diagnosis::fault(what, fix).meaning(Problem::NoHooks)];
        let (mut found, mut files) = (Vec::new(), Vec::new());
        for path in &paths {
            match JsonFile::read_commented(path).map(|file| hooks::find(&file, None)) {
                Ok(hooks) if hooks.is_empty() => {}
                Ok(hooks) => {
                    found.extend(hooks);
                    files.push(path.display());
                }
                Err(error) => return vec![Diagnosis::from(&error).meaning(Problem::NoHooks)],
            }
        }
        let (switch, off) = self.hooks_off;
        if found.is_empty() {
            return fault(format!("{title} has none of hailer's hooks"), "run `hailer setup`");
        } else if self.get(config_dir, project, switch) == Some(off.into()) {
            let key = switch[1..].replace('/', ".");
            return fault(
                format!("{key} stops hailer's hooks in {title}"),
                "delete it from its settings",
            );
        }
        found
            .retain(|it| !it.program.is_absolute() || access(&it.program, Access::EXEC_OK).is_ok());
        let is_absent = |event: &&&str| found.iter().all(|hook| hook.event != **event);
        let absent: Vec<_> =
            self.events.iter().filter(is_absent).map(|it| it.to_string()).collect();
        let hooks = match absent.is_empty() {
            true => Diagnosis::ok(format!("{title}'s hooks are in {}", list(files))),
            false => Diagnosis::fault(
                format!("{title} has no hook that can run at {}", list(&absent)),
                "run `hailer setup`",
            )
            .meaning(Problem::NoHookAt(absent)),
        };
        let guard = hooks::check_guard(self.client, found.iter());
        [hooks].into_iter().chain(guard).chain(mcp::check_entry(title, paths)).collect()
    }
}
