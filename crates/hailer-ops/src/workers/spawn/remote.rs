//! Starting and stopping agents on another machine. A prompt goes as a task from here, where its receipt belongs.

use hailer_core::{AgentName, Body, Kind, MachineName, MessageId};
use hailer_host::identity::Caller;

use super::plan::still_awaited;
use super::request::{Respawned, Spawned, Stopped};
use super::{check_prompt, require_leave_to_start};
use crate::agents::lineage::starter;
use crate::agents::remote::{remote_target, unknown_machine};
use crate::mail::send::Draft;
use crate::remote::calls::call;
use crate::remote::directory::learn;
use crate::remote::requests::{Respawn, Spawn, Stop};
use crate::remote::wire::Ask;
use crate::{Hailer, Result};

/// `None` for a plain name. Any other is on a linked machine, or refused.
fn machine_to_ask(hailer: &mut Hailer, name: &AgentName) -> Result<Option<MachineName>> {
    match (name.machine(), remote_target(hailer, name)?) {
        (Some(machine), None) => Err(unknown_machine(&hailer.store.read()?, &machine)?),
        (machine, _) => Ok(machine),
    }
}

/// The agent is running by now, so a task that cannot be sent is only a warning.
fn send_task(
    hailer: &mut Hailer,
    caller: &Caller,
    name: &AgentName,
    (prompt, after): (Option<&str>, &[MessageId]),
    warnings: &mut Vec<String>,
) -> Option<MessageId> {
    let draft = |body| Draft {
        to: vec![name.clone()],
        kind: Kind::Task,
        after: after.to_vec(),
        ..Draft::new(body)
    };
    let sent = Body::new(prompt?.as_bytes()).and_then(|body| hailer.send(caller, &draft(body)));
    sent.map_err(|refusal| warnings.push(format!("it has no task: {refusal}"))).ok().map(|it| it.id)
}

pub(super) fn spawn_remote(
    hailer: &mut Hailer,
    caller: &Caller,
    request: &Spawn,
) -> Result<Option<Spawned>> {
    let Some(machine) = machine_to_ask(hailer, &request.name)? else {
        return Ok(None);
    };
    require_leave_to_start(hailer, caller)?;
    check_prompt(hailer, request.prompt.as_deref())?;
    starter(hailer, caller)?.origin(&hailer.config, hailer.now())?;
    let after = still_awaited(hailer, &request.after)?;
    let ask = Ask::Spawn(Spawn { prompt: None, after: Vec::new(), ..request.clone() });
    let mut it: Spawned = call(hailer, &machine, Some(caller), ask)?;
    let name = it.name.on(&machine);
    learn(hailer, std::slice::from_ref(&name), true);
    let name = hailer.shown(name);
    it.task = send_task(
        hailer,
        caller,
        &name,
        (request.prompt.as_deref(), &request.after),
        &mut it.warnings,
    );
    let attach = it.attach.map(|command| format!("on {machine}, {command}"));
    Ok(Some(Spawned { name, attach, after, ..it }))
}

pub(super) fn respawn_remote(
    hailer: &mut Hailer,
    caller: &Caller,
    request: &Respawn,
) -> Result<Option<Respawned>> {
    let Some(machine) = machine_to_ask(hailer, &request.name)? else {
        return Ok(None);
    };
    require_leave_to_start(hailer, caller)?;
    check_prompt(hailer, request.prompt.as_deref())?;
    let ask = Ask::Respawn(Respawn { prompt: None, ..request.clone() });
    let mut it: Respawned = call(hailer, &machine, Some(caller), ask)?;
    let prompt = request.prompt.as_deref().filter(|_| !request.dry_run);
    it.task = send_task(hailer, caller, &request.name, (prompt, &[]), &mut it.warnings);
    Ok(Some(Respawned { name: request.name.clone(), ..it }))
}

pub(super) fn stop_remote(
    hailer: &mut Hailer,
    caller: &Caller,
    request: &Stop,
) -> Result<Option<Stopped>> {
    let Some(machine) = machine_to_ask(hailer, &request.name)? else {
        return Ok(None);
    };
    let it: Stopped = call(hailer, &machine, Some(caller), Ask::Stop(request.clone()))?;
    Ok(Some(Stopped { name: request.name.clone(), ..it }))
}
