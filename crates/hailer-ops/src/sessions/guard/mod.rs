//! What hailer does before a tool call, so that agents in one checkout do not destroy each other's work.

mod command;

use crate::mail::inject::ride_now;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hailer_core::Timestamp;
use hailer_core::agent::session::SessionKey;
use hailer_core::checkout::discard::{Discard, discards, may_discard};
use hailer_core::checkout::{ToolUse, wording};
use hailer_host::headless::told_run;
use hailer_host::home::edits::{Edit, EditLog};
use hailer_host::home::{Home, user_home};
use hailer_host::project;
use hailer_store::{Agent, AgentId};

use crate::agents::edits::{forget_ended, from_top, made};
use crate::agents::observe::observe;
use crate::{Hailer, Result};

/// What the files of edits could not settle about a tool call.
#[derive(Default)]
pub struct Concerns {
    /// Each with the top of its checkout.
    files: Vec<(PathBuf, PathBuf)>,
    discards: Vec<(PathBuf, Discard)>,
}

/// The hot path: takes down an edit that concerns nobody else. `None` unless the store must be opened.
pub fn glance(
    home: &Home,
    key: &SessionKey,
    call: &ToolUse,
    now: Timestamp,
) -> Result<Option<Concerns>> {
    let mut concerns = Concerns::default();
    for (top, path) in
        call.files.iter().filter_map(|file| project::place_of(&call.folder.join(file)))
    {
        let logs = home.edit_logs(&top);
        match logs.iter().find(|log| log.is_of(key)) {
            Some(own) if untold_editors(&logs, own.agent, &path).is_empty() => {
                own.add(Edit::of(&path, now, false))?
            }
            None if home.marker(key)?.is_none() && told_run().is_none() => {}
            _ => concerns.files.push((top, path)),
        }
    }
    if may_discard(&call.command) && home.all_edit_logs().iter().any(|log| !log.is_of(key)) {
        for discard in discards(&call.command, &call.folder, &user_home().unwrap_or_default()) {
            let top = project::checkout(&discard.folder);
            if home.edit_logs(&top).iter().any(|log| !log.is_of(key)) {
                concerns.discards.push((top, discard));
            }
        }
    }
    Ok(Some(concerns).filter(|it| !it.files.is_empty() || !it.discards.is_empty()))
}

/// The logs of the other agents that have edited the file, unless this one has been told of them.
fn untold_editors<'a>(logs: &'a [EditLog], agent: i64, path: &Path) -> Vec<&'a EditLog> {
    let has = |log: &EditLog, wanted: fn(&Edit) -> bool| {
        log.read().iter().any(|it| it.path == path && wanted(it))
    };
    let others: Vec<_> =
        logs.iter().filter(|log| log.agent != agent && has(log, Edit::is_made)).collect();
    let is_told = || logs.iter().any(|log| log.agent == agent && has(log, |edit| edit.told));
    if others.is_empty() || is_told() { Vec::new() } else { others }
}

impl Hailer {
    /// Tells whoever the call concerns. Returns the reason, if it is not to run.
    pub fn guard(
        &mut self,
        key: &SessionKey,
        call: &ToolUse,
        concerns: &Concerns,
    ) -> Result<Option<String>> {
        let tx = self.store.read()?;
        let me = tx.agent_of(key)?.map_or_else(|| tx.agent_run_in(key), |it| Ok(Some(it)))?;
        drop(tx);
        let refusal = command::judge(self, key, me.as_ref(), call, &concerns.discards)?;
        if let Some(me) = me.filter(|_| refusal.is_none()) {
            note_edits(self, key, &me, &concerns.files)?;
        }
        Ok(refusal)
    }
}

/// The agent, and whether it is live. `None` once it has been pruned.
fn editor(hailer: &mut Hailer, id: i64) -> Result<Option<(Agent, bool)>> {
    let Ok(agent) = hailer.store.read()?.agent(AgentId(id)) else { return Ok(None) };
    let is_live = !observe(hailer, &agent)?.observed.status.state.is_gone();
    Ok(Some((agent, is_live)))
}

fn note_edits(
    hailer: &mut Hailer,
    key: &SessionKey,
    me: &Agent,
    files: &[(PathBuf, PathBuf)],
) -> Result<()> {
    let (now, mut shared) = (hailer.now(), BTreeMap::<i64, BTreeSet<String>>::new());
    for (top, path) in files {
        let (logs, mut told) = (hailer.home.edit_logs(top), false);
        for log in untold_editors(&logs, me.id.0, path) {
            // Only then can the edit have been committed since the daemon last looked.
            if project::is_index_newer(top, path)
                && forget_ended(log, now)?
                && made(log).all(|it| it != *path)
            {
                continue;
            }
            shared.entry(log.agent).or_default().insert(from_top(top, path));
            told = true;
        }
        hailer.home.edit_log(top, me.id.0, key)?.add(Edit::of(path, now, told))?;
    }
    for (id, files) in shared {
        let Some((other, true)) = editor(hailer, id)? else { continue };
        let files = Vec::from_iter(files);
        hailer.write(|work| {
            work.tell(me, &wording::to_second_editor(&other.name, &files), true)?;
            work.tell(&other, &wording::to_first_editor(&me.name, &files), true)
        })?;
        // The daemon would be too late for the step that follows the edit.
        let seen = observe(hailer, me)?;
        ride_now(hailer, me.id, &seen);
    }
    Ok(())
}
