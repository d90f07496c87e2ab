//! `hailer demo`: scripted stand-ins use the real store, hooks, socket route and daemon in a throwaway home.

mod past;
pub mod self_test;
mod stand_in;
pub mod team;
mod transcripts;

use hailer_core::{Refusal, refusal};
use hailer_host::home::Home;
use hailer_ops::Result;
use serde::Serialize;
use stand_in::StandIn;

/// One thing that the demo shows.
#[derive(Debug, Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    Scene {
        title: &'static str,
    },
    /// A stand-in ran a hailer command.
    Command {
        agent: &'static str,
        line: String,
        output: String,
    },
    /// A hook gave a stand-in's model this text.
    Model {
        agent: &'static str,
        when: &'static str,
        text: String,
    },
}

fn failed(why: impl std::fmt::Display) -> Refusal {
    refusal!(DemoFailed, "the demo could not go on: {why}").hint(
        "it needs a writable temporary folder with a short path, and Unix sockets; try TMPDIR=/tmp",
    )
}

/// Plays the demo, giving `show` each step as it happens.
pub fn play(show: &mut dyn FnMut(Step) -> Result<()>) -> Result<()> {
    in_throwaway_folder(|root, _| script(root, show))
}

/// Leaves neither the folder nor the daemon of the home in it behind.
fn in_throwaway_folder(play: impl FnOnce(&std::path::Path, &Home) -> Result<()>) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("hailer-demo-").tempdir().map_err(failed)?;
    let home = Home::at(&folder.path().join("hailer"));
    let _log = home.keep_threads_log();
    let played = play(folder.path(), &home);
    hailer_host::daemon::stop(&home)?;
    played
}

fn script(root: &std::path::Path, show: &mut dyn FnMut(Step) -> Result<()>) -> Result<()> {
    let api = StandIn::start(root, "api")?;
    let reviewer = StandIn::start(root, "reviewer")?;
    let _frozen = StandIn::start(root, "docs")?;
    for agent in [&api, &reviewer] {
        agent.hook("UserPromptSubmit", "Get to work.")?;
    }

    show(Step::Scene { title: "A hand-off to an agent that is busy" })?;
    let handoff =
        api.send(&["--to", "reviewer", "The orders endpoint is ready. Please review it."], show)?;
    api.end_turn()?;
    let text = reviewer.hook("PostToolUse", "")?;
    show(Step::Model { agent: "reviewer", when: "after its tool call", text })?;

    show(Step::Scene { title: "The answer wakes an agent that is idle, and has a receipt" })?;
    let answer = reviewer
        .send(&["--reply-to", &handoff, "Looks good, but the docs still show v1."], show)?;
    reviewer.end_turn()?;
    show(Step::Model {
        agent: "api",
        when: "in the turn that the wake started",
        text: api.wake()?,
    })?;
    api.end_turn()?;
    reviewer.command(&["show", &answer], show)?;

    show(Step::Scene { title: "An agent has frozen, so the sender is told" })?;
    api.send(&["--to", "docs", "--deadline", "2s", "Please update the orders page."], show)?;
    show(Step::Model {
        agent: "api",
        when: "woken by the daemon at the deadline",
        text: api.wake()?,
    })?;
    api.end_turn()?;

    show(Step::Scene { title: "What you would see" })?;
    api.command(&[], show).map(drop)
}
