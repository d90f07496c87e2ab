//! The command that starts an agent again: as it was started before, with what its user has chosen since.

use std::path::Path;

use hailer_core::worker::launch::{Flags, hand_over};
use hailer_core::{Client, refusal};
use hailer_host::launch::{Environment, LaunchFile, LaunchSpec, Order, launcher, require_program};

use super::at_home;
use super::holding::{Holder, Holding};
use super::launch::Launch;
use crate::{Hailer, Result};

/// The session that takes an agent's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Successor {
    Fresh,
    Resumed,
    /// A fresh one of that client, which gets a brief of the old.
    Other(Client),
}

/// The program and flags, and whether that program is the user's own, which starts the client in its turn.
type Command = (Vec<String>, Flags, bool);

pub(super) fn relaunch(hailer: &Hailer, holding: &Holding, successor: Successor) -> Result<Launch> {
    let (name, session, resume) =
        (&holding.agent.name, &holding.session, successor == Successor::Resumed);
    let (own, env) = (session.key.client, at_home(hailer, holding.environment()));
    if resume && !launcher(own).can_resume(session) {
        return Err(refusal!(NoConversation, "{name} has no conversation to resume")
            .hint("leave out --resume"));
    }
    if let Holder::Pane(owned, _) = &holding.holder {
        owned.require_restartable().map_err(|why| match why.hint {
            Some(_) => why,
            None => why.hint(format!("use: hailer stop {name}, then: hailer spawn {name}")),
        })?;
    }
    let (left, cwd): (Flags, &Path) = match &holding.holder {
        Holder::Pane(_, launch_spec) | Holder::Nothing { launch_spec, .. } => {
            LaunchFile::command_for(&hailer.home, name)?;
            (
                launch_spec.as_left(&hailer.home, name, launch_spec.flags.clone(), resume),
                &launch_spec.cwd,
            )
        }
        // With flags, `--resume` starts a copy of a job and not the job itself (2.1.358).
        Holder::Job(job) if resume => (Flags::default(), &job.cwd),
        Holder::Job(job) => {
            let noted = hailer.home.launch_spec(name).filter(|it| it.session == session.key);
            (
                noted.map_or(job.flags.clone(), |it| {
                    it.as_left(&hailer.home, name, job.flags.clone(), false)
                }),
                &job.cwd,
            )
        }
    };
    let client = if let Successor::Other(client) = successor { client } else { own };
    let (program, flags, wraps) = match &holding.holder {
        _ if client != own => {
            let flags = hand_over(name, (own, left), client, &hailer.config)?;
            (vec![require_program(client.as_str(), &env)?], flags, false)
        }
        Holder::Pane(_, launch_spec) | Holder::Nothing { launch_spec, .. } => {
            as_before(holding, launch_spec, left, &env)?
        }
        Holder::Job(job) => (
            vec![require_program(client.as_str(), &env)?, job.kind.option().to_owned()],
            left,
            false,
        ),
    };
    if !cwd.is_dir() || cwd.to_str().is_none() {
        return Err(refusal!(NoFolder, "its folder {cwd:?} is gone, or is not UTF-8")
            .hint(format!("stop it, and start it elsewhere: hailer spawn {name} --dir DIR")));
    }
    let resume = resume.then(|| session.key.id.clone());
    Launch::new(
        name,
        Some(client),
        Order { program, is_custom: wraps, flags, resume, cwd: cwd.into(), env },
        wraps,
    )
}

fn as_before(
    holding: &Holding,
    launch_spec: &LaunchSpec,
    left: Flags,
    env: &Environment,
) -> Result<Command> {
    let (name, client) = (&holding.agent.name, holding.session.key.client);
    let Some(launched) =
        launch_spec.launched.as_ref().filter(|launched| !launched.command.is_empty())
    else {
        let program = require_program(&launch_spec.program.to_string_lossy(), env);
        return Ok((
            vec![program.or_else(|_| require_program(client.as_str(), env))?],
            left,
            false,
        ));
    };
    let added = launcher(client)
        .after_own(&launch_spec.flags.without(&launched.added), &left)
        .ok_or_else(|| {
            refusal!(
                WiderPermissions,
                "{name}'s command gives it wider permissions than its user left it with"
            )
            .hint(format!("use: hailer stop {name}, then: hailer spawn {name} --client {client}"))
        })?;
    Ok((launched.command.clone(), added, true))
}
