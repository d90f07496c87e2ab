//! What `hailer setup` changes for Pi, and what `doctor` looks at.

use std::path::Path;

use serde_json::json;

use crate::clients::hooked::extension::Extension;
use crate::setup::{Diagnosis, Level, Plan, Problem, Request, SetupError, mcp, owned};

const EXTENSION: Extension = Extension { file: "index.js", source: include_str!("extension.js") };
const IN_PROJECT: &str = ".pi";
const SERVERS: &str = "mcp.json";

pub fn plan(request: &Request) -> Result<Plan, SetupError> {
    let ((folder, root), mut plan) = (request.folder(IN_PROJECT), Plan::default());
    EXTENSION.plan(&folder, root, request, &mut plan)?;
    owned::plan_skill(request, IN_PROJECT, &mut plan)?;
    // Otherwise a script gets the result, so mail could count as delivered that no model saw.
    mcp::plan_file(
        root,
        &folder.join(SERVERS),
        json!({ "exposure": "direct" }),
        request,
        &mut plan,
    )?;
    Ok(plan)
}

pub fn check(config_dir: &Path, project: Option<&Path>) -> Vec<Diagnosis> {
    let own = project.map(|it| (it.join(IN_PROJECT), "hailer setup --project"));
    let folders: Vec<_> =
        own.into_iter().chain([(config_dir.to_owned(), "hailer setup")]).collect();
    let mut findings: Vec<_> = folders
        .iter()
        .filter_map(|(folder, set_up)| EXTENSION.check("Pi", folder, set_up))
        .collect();
    if findings.is_empty() {
        findings.push(Diagnosis::fault("Pi has no extension of hailer's", "run `hailer setup`"));
    }
    if findings.iter().all(|finding| finding.level != Level::Ok) {
        return findings.into_iter().map(|it| it.meaning(Problem::NoPlugin)).collect();
    }
    findings.extend(mcp::check_entry(
        "Pi",
        folders.into_iter().map(|(folder, _)| folder.join(SERVERS)),
    ));
    findings
}
