//! A command that would discard other agents' edits is refused once. Given again, it runs after they are saved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hailer_core::agent::session::SessionKey;
use hailer_core::checkout::discard::Discard;
use hailer_core::checkout::{ToolUse, wording};
use hailer_core::time::between;
use hailer_host::git::Git;
use hailer_host::home::edits::Refused;
use hailer_host::snapshot;
use hailer_store::Agent;

use super::editor;
use crate::agents::edits::{INSIST_WITHIN, expire_saves, from_top, made};
use crate::{Hailer, Result};

/// What one agent would lose in one checkout.
struct Loss<'a> {
    top: &'a Path,
    owner: Agent,
    is_live: bool,
    files: Vec<String>,
}

enum Verdict {
    Refuse,
    SaveAndRun,
    /// Another hook of the same call has seen to it.
    Run,
}

/// Returns the reason, if the command is not to run.
pub(super) fn judge(
    hailer: &mut Hailer,
    key: &SessionKey,
    me: Option<&Agent>,
    call: &ToolUse,
    discards: &[(PathBuf, Discard)],
) -> Result<Option<String>> {
    let (mut lost, mut narrower) = (BTreeMap::<(&Path, i64), BTreeSet<String>>::new(), None);
    for (top, discard) in discards {
        let (own, others): (Vec<_>, Vec<_>) = hailer
            .home
            .edit_logs(top)
            .into_iter()
            .partition(|log| me.is_some_and(|me| me.id.0 == log.agent));
        if others.is_empty() || !discard.folder.is_dir() {
            continue;
        }
        let taken = taken_by(discard)?;
        let taken_from =
            |log| made(log).map(|path| from_top(top, &path)).filter(|it| taken.contains(it));
        let (mut own, mut harms): (BTreeSet<_>, _) =
            (own.iter().flat_map(taken_from).collect(), false);
        for log in &others {
            for file in taken_from(log) {
                own.remove(&file);
                lost.entry((top, log.agent)).or_default().insert(file);
                harms = true;
            }
        }
        narrower = narrower.or(harms.then(|| (discard.narrower, top, Vec::from_iter(own))));
    }
    let mut losses = Vec::new();
    for ((top, id), files) in lost {
        let files = Vec::from_iter(files);
        losses.extend(editor(hailer, id)?.map(|(owner, is_live)| Loss {
            top,
            owner,
            is_live,
            files,
        }));
    }
    let Some((narrower, top, own)) = narrower else { return Ok(None) };
    let live: Vec<_> =
        losses.iter().filter(|it| it.is_live).map(|it| (&it.owner.name, &it.files[..])).collect();
    match decide(hailer, key, call, !live.is_empty())? {
        Verdict::Refuse => Ok(Some(wording::refusal(&live, narrower, top, &own))),
        Verdict::SaveAndRun => save_and_tell(hailer, me, call, &losses).map(|()| None),
        Verdict::Run => Ok(None),
    }
}

/// The files whose changes it would take away, from the top of the checkout.
fn taken_by(discard: &Discard) -> Result<BTreeSet<String>> {
    let git = Git::at(&discard.folder)?;
    if discard.may_be_branch && git.commit(&discard.paths[0]).is_some() {
        return Ok(BTreeSet::new());
    }
    let changed = git.status(&discard.paths, discard.enters_new_folders)?.into_iter();
    Ok(changed.filter(|(_, changes)| changes.meets(discard.takes)).map(|(file, _)| file).collect())
}

/// An agent whose fellows have all gone is alone, and is refused nothing.
fn decide(hailer: &Hailer, key: &SessionKey, call: &ToolUse, has_company: bool) -> Result<Verdict> {
    let now = hailer.now();
    hailer.home.decide_on_command(key, &call.command, |earlier| {
        let earlier = earlier.filter(|it| between(it.at, now) <= INSIST_WITHIN);
        let is_same_call =
            call.id.is_some() && earlier.as_ref().is_some_and(|it| it.call == call.id);
        let verdict = match earlier.map(|it| it.has_run) {
            Some(true) if is_same_call => Verdict::Run,
            Some(false) if !is_same_call => Verdict::SaveAndRun,
            _ if has_company => Verdict::Refuse,
            _ => Verdict::SaveAndRun,
        };
        let has_run = !matches!(verdict, Verdict::Refuse);
        (Refused { at: now, call: call.id.clone(), has_run }, verdict)
    })
}

fn save_and_tell(
    hailer: &mut Hailer,
    me: Option<&Agent>,
    call: &ToolUse,
    losses: &[Loss],
) -> Result<()> {
    let culprit = me.map_or("A session with no name".to_owned(), |me| me.name.to_string());
    for losses in losses.chunk_by(|a, b| a.top == b.top) {
        let (top, first): (_, Vec<_>) =
            (losses[0].top, losses.iter().flat_map(|it| &it.files).collect());
        let saved = hailer
            .home
            .set_has_saves(top, true)
            .and_then(|()| snapshot::save(top, &first, hailer.now()));
        hailer.write(|work| {
            losses.iter().try_for_each(|it| {
                let saved = saved.as_ref().map_err(|fault| fault.message.as_str());
                work.tell(
                    &it.owner,
                    &wording::to_owner(&culprit, &call.command, top, &it.files, saved),
                    !it.is_live,
                )
            })
        })?;
    }
    expire_saves(&hailer.home, hailer.now());
    Ok(())
}
