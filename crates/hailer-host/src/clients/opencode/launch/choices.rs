//! The agent and model that were chosen inside an OpenCode session, by its own export of the conversation.

use hailer_core::worker::launch::Flags;
use serde_json::Value;

use crate::clients::opencode::Fork;
use crate::clients::opencode::service::Service;
use crate::launch::{self, Traces};
use crate::setup::Variables;
use crate::terminal::Screen;

pub const PLAN: &str = "plan";

/// A window keeps a change of agent to itself until the next prompt (1.19.5, 2.2.5). The last line of its
/// input box begins with the agent's name.
pub fn shown_mode(screen: &Screen) -> Option<&'static str> {
    let foot = screen.lines.iter().rposition(|line| line.contains('╹'))?;
    let (_, name) = screen.lines[..foot].last()?.split_once('┃')?;
    Some(if name.split_whitespace().next()? == "Plan" { PLAN } else { "other" })
}

/// What holds the session's agent and model: its own record in version 2, and its latest prompt in version 1.
fn latest<F: Fork>(flags: &Flags, traces: &Traces) -> Option<Value> {
    let launch_spec = traces.launch_spec;
    let (program, env) = (launch_spec.program.to_str()?, launch_spec.environment());
    let export = |words: &[&str]| {
        let words = [&[program], words, &[launch_spec.session.id.as_str()]].concat();
        let words: Vec<_> = words.into_iter().map(str::to_owned).collect();
        let said = launch::run(&words, &launch_spec.cwd, &env).ok()?;
        serde_json::Deserializer::from_str(&said[said.find('{')?..])
            .into_iter::<Value>()
            .next()?
            .ok()
    };
    if super::is_version_1::<F>(&[program.to_owned()], &launch_spec.cwd, &env).ok()? {
        let export = export(&["export"])?;
        let mut messages = export["messages"].as_array()?.iter().map(|message| &message["info"]);
        return messages.rfind(|info| info["role"] == "user").cloned();
    }
    // Without `--standalone`, the command starts the shared service if that is down.
    let variables = Variables::of(&env, &launch_spec.cwd);
    let state =
        variables.path("XDG_STATE_HOME").unwrap_or_else(|| variables.home().join(".local/state"));
    let apart = flags.has("--standalone") || Service::find_in(&state.join("opencode")).is_err();
    let words = ["session", "export", "--standalone"];
    export(&words[..if apart { 3 } else { 2 }])?.get_mut("info").map(Value::take)
}

pub fn as_left<F: Fork>(mut flags: Flags, traces: &Traces) -> Flags {
    let latest = latest::<F>(&flags, traces).unwrap_or_default();
    let time = &latest["time"];
    let at = time["busy"].as_i64().or(time["created"].as_i64());
    let at = at.and_then(|at| hailer_core::Timestamp::from_millisecond(at).ok());
    let is_own = traces.is_own(at);
    let shows_plan = traces.shown.as_ref().is_some_and(|it| it.mode == PLAN && Some(it.at) >= at);
    let agent = latest["agent"].as_str().filter(|&agent| is_own || agent == PLAN);
    if let Some(agent) = shows_plan.then_some(PLAN).or(agent) {
        flags.set("--agent", agent);
    }
    let model = &latest["model"];
    let id = match (model["modelID"].as_str(), model["id"].as_str(), model["variant"].as_str()) {
        (None, Some(id), Some(variant)) if variant != "default" => Some(format!("{id}#{variant}")),
        (first, second, _) => first.or(second).map(str::to_owned),
    };
    if let Some((provider, id)) = model["providerID"].as_str().zip(id).filter(|_| is_own) {
        flags.set("--model", &format!("{provider}/{id}"));
    }
    flags
}
