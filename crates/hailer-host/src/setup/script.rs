//! A script of hailer's that a client loads, with the command of hailer's hook written into it.

use std::path::Path;

use rustix::fs::{Access, access};

use super::owned::{MARK, plan_file};
use super::{Diagnosis, Plan, Request, SetupError, path_text, read_text};

/// Begins the line that holds the hook's command, as a JSON list.
const HOOK_LINE: &str = "const HOOK = ";

pub struct Script {
    /// What its client calls such a file.
    pub kind: &'static str,
    pub source: &'static str,
}

fn command(text: &str) -> Option<Vec<String>> {
    let list = text.lines().find_map(|line| line.strip_prefix(HOOK_LINE))?;
    serde_json::from_str(list.strip_suffix(';')?).ok()
}

impl Script {
    fn text(&self, command: &[impl serde::Serialize]) -> String {
        let hook = format!("{HOOK_LINE}{};", serde_json::json!(command));
        let lines =
            self.source.lines().map(|line| if line.starts_with(HOOK_LINE) { &hook } else { line });
        lines.flat_map(|line| [line, "\n"]).collect()
    }

    /// Plans its writing or removal at `path`, which lies below `root`.
    pub fn plan(
        &self,
        root: &Path,
        path: &Path,
        request: &Request,
        plan: &mut Plan,
    ) -> Result<(), SetupError> {
        let mut words = vec![
            path_text(&request.program)?,
            "hook",
            "SessionStart",
            "--client",
            request.client.as_str(),
        ];
        if let Some(home) = &request.hailer_home {
            words.extend(["--home", path_text(home)?]);
        }
        let earlier = read_text(path).ok().flatten().and_then(|text| command(&text));
        words.push(request.naming_option(earlier.iter().flatten().map(String::as_str)));
        plan_file(&format!("the {}", self.kind), root, path, &self.text(&words), request, plan)
    }

    /// `None` if there is no such file. `set_up` is the command that writes it.
    pub fn check(&self, client: &str, file: &Path, set_up: &str) -> Option<Diagnosis> {
        let found = match read_text(file) {
            Ok(found) => found?,
            Err(error) => return Some(Diagnosis::from(&error)),
        };
        let (kind, shown, again) =
            (self.kind, file.display(), format!("run `{set_up}` and restart {client}"));
        let runs = |program: &String| access(program, Access::EXEC_OK).is_ok();
        Some(match command(&found) {
            _ if !found.contains(MARK) => Diagnosis::warn(
                format!("{shown} was not written by hailer"),
                format!("rename it, then {again}"),
            ),
            Some(command) if !command.first().is_some_and(runs) => {
                Diagnosis::fault(format!("{shown} calls a hailer that is no longer there"), again)
            }
            command if self.text(command.as_deref().unwrap_or_default()) == found => {
                Diagnosis::ok(format!("{client}'s {kind} is {shown}"))
            }
            _ => Diagnosis::warn(format!("{shown} is not this version's {kind}"), again),
        })
    }
}
