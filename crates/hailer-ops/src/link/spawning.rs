//! Starting and stopping agents on another machine. A prompt goes as a task from here, where its receipt belongs.

use hailer_core::{AgentName, Body, Kind, MachineName, MessageId};
use hailer_host::identity::Caller;

use super::wire::Ask;
use crate::mail::send::Draft;
use crate::workers::spawn::{Respawn, Respawned, Spawn, Spawned, Stop, Stopped};
use crate::{Hailer, Result};

impl Hailer {
    /// `None` for a plain name. Any other is on a linked machine, or refused.
    fn machine_to_ask(&mut self, name: &AgentName) -> Result<Option<MachineName>> {
        match (name.machine(), self.remote_target(name)?) {
            (Some(machine), None) => Err(super::unknown_machine(&self.store.read()?, &machine)?),
            (machine, _) => Ok(machine),
        }
    }

    /// The agent is running by now, so a task that cannot be sent is only a warning.
    fn send_task(
        &mut self,
        caller: &Caller,
        name: &AgentName,
        prompt: Option<&str>,
        warnings: &mut Vec<String>,
    ) -> Option<MessageId> {
        let draft = |body| Draft { to: vec![name.clone()], kind: Kind::Task, ..Draft::new(body) };
        let sent = Body::new(prompt?.as_bytes()).and_then(|body| self.send(caller, &draft(body)));
        sent.map_err(|refusal| warnings.push(format!("it has no task: {refusal}")))
            .ok()
            .map(|it| it.id)
    }

    pub(crate) fn spawn_remote(
        &mut self,
        caller: &Caller,
        request: &Spawn,
    ) -> Result<Option<Spawned>> {
        let Some(machine) = self.machine_to_ask(&request.name)? else {
            return Ok(None);
        };
        self.require_leave_to_start(caller)?;
        self.check_prompt(request.prompt.as_deref())?;
        self.starter(caller)?.origin(&self.config, self.now())?;
        let ask = Ask::Spawn(Spawn { prompt: None, ..request.clone() });
        let mut it: Spawned = self.call(&machine, Some(caller), ask)?;
        it.task =
            self.send_task(caller, &request.name, request.prompt.as_deref(), &mut it.warnings);
        let attach = it.attach.map(|command| format!("on {machine}, {command}"));
        Ok(Some(Spawned { name: request.name.clone(), attach, ..it }))
    }

    pub(crate) fn respawn_remote(
        &mut self,
        caller: &Caller,
        request: &Respawn,
    ) -> Result<Option<Respawned>> {
        let Some(machine) = self.machine_to_ask(&request.name)? else {
            return Ok(None);
        };
        self.require_leave_to_start(caller)?;
        self.check_prompt(request.prompt.as_deref())?;
        let ask = Ask::Respawn(Respawn { prompt: None, ..request.clone() });
        let mut it: Respawned = self.call(&machine, Some(caller), ask)?;
        let prompt = request.prompt.as_deref().filter(|_| !request.dry_run);
        it.task = self.send_task(caller, &request.name, prompt, &mut it.warnings);
        Ok(Some(Respawned { name: request.name.clone(), ..it }))
    }

    pub(crate) fn stop_remote(
        &mut self,
        caller: &Caller,
        request: &Stop,
    ) -> Result<Option<Stopped>> {
        let Some(machine) = self.machine_to_ask(&request.name)? else {
            return Ok(None);
        };
        let it: Stopped = self.call(&machine, Some(caller), Ask::Stop(request.clone()))?;
        Ok(Some(Stopped { name: request.name.clone(), ..it }))
    }
}
