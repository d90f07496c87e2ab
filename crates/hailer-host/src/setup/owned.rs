//! Files that are wholly hailer's, such as a skill, and the mark that tells them from the user's.

use std::path::Path;

use super::{Change, Plan, Request, SetupError, read_text};

/// Every file of ours holds these words, in a comment.
pub const MARK: &str = "Written by hailer setup";

pub struct OwnedFile<'a> {
    /// What it is to the user, such as "the skill".
    pub what: &'a str,
    /// A folder that stays when the file is removed.
    pub root: &'a Path,
    /// Its path below `root`.
    pub name: &'a str,
    pub text: &'a str,
}

impl OwnedFile<'_> {
    /// Plans its writing or removal. A file without the mark is the user's, and only gets a note.
    pub fn plan(&self, request: &Request, plan: &mut Plan) -> Result<(), SetupError> {
        debug_assert!(self.text.contains(MARK));
        let path = self.root.join(self.name);
        let before = match read_text(&path) {
            Ok(text) if text.as_ref().is_none_or(|text| text.contains(MARK)) => text,
            Ok(_) | Err(SetupError::NotUtf8 { .. }) => {
                let shown = request.show(&path);
                plan.notes.push(format!("{shown} was not written by hailer, so it is left alone."));
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        let verb = match (request.remove, &before) {
            (true, _) => "remove",
            (false, Some(_)) => "update",
            (false, None) => "add",
        };
        let may_be_edited = before.as_deref() != Some(self.text);
        let after = (!request.remove).then(|| self.text.to_owned());
        if let Some(change) = Change::new(&path, before, after, format!("{verb} {}", self.what)) {
            let change = if may_be_edited { change.backed_up(&request.backups()) } else { change };
            plan.changes.push(change.tidying_below(self.root));
        }
        Ok(())
    }
}

/// Plans a file of ours at `path`, which lies below `root`.
pub fn plan_file(
    what: &str,
    root: &Path,
    path: &Path,
    text: &str,
    request: &Request,
    plan: &mut Plan,
) -> Result<(), SetupError> {
    OwnedFile { what, root, name: super::path_text(path)?, text }.plan(request, plan)
}

/// Plans the skill, for a client that has `skills` in its folder.
pub fn plan_skill(request: &Request, in_project: &str, plan: &mut Plan) -> Result<(), SetupError> {
    let (folder, root) = request.folder(in_project);
    plan_file(
        "the skill",
        root,
        &folder.join("skills/hailer/SKILL.md"),
        super::mcp::SKILL,
        request,
        plan,
    )
}
