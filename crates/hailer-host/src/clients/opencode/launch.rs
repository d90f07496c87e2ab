//! Starting and ending OpenCode's TUI. Each edition takes its model, prompt and name in a way of its own.

mod choices;

use std::collections::BTreeMap;
use std::path::Path;

use hailer_core::agent::session::{Session, SessionKey};
use hailer_core::text::quoted;
use hailer_core::worker::launch::Flags;
use hailer_core::{Refusal, refusal};
use serde_json::{Value, json};

use super::server::{Host, Server};
use super::service::Service;
use super::{Fork, OpenCode, folder, window};
use crate::launch::{self, Environment, Launcher, Line, Naming, Order, Prompting, Sought, Traces};
use crate::os::process::{self, Process};
use crate::terminal::{Screen, window_clue};

const INLINE_CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

fn is_version_1<F: Fork>(
    program: &[String],
    cwd: &Path,
    env: &Environment,
) -> Result<bool, Refusal> {
    if !F::HAS_VERSION_2 {
        return Ok(true);
    }
    let said = launch::run(&[program, &["--version".to_owned()]].concat(), cwd, env)?;
    Ok(said.split_whitespace().any(|word| word.trim_start_matches('v').starts_with("1.")))
}

fn model_reference(model: &str) -> Result<Value, Refusal> {
    let (provider, rest) = model.split_once('/').ok_or_else(|| {
        refusal!(BadModel, "{} names no provider", quoted(model))
            .hint("write it as provider/model; `opencode models` lists them")
    })?;
    Ok(match rest.split_once('#') {
        Some((id, variant)) => json!({"providerID": provider, "id": id, "variant": variant}),
        None => json!({"providerID": provider, "id": rest}),
    })
}

fn line_on(order: &Order, session: Option<&String>) -> Line {
    let selector: Vec<_> = session.iter().map(|id| format!("--session={id}")).collect();
    Line { prompting: Prompting::PromptOption, ..Line::plain(order, &selector) }
}

/// A conversation of version 2 keeps the agent of its last prompt, whatever its window was switched to since.
fn switch_to_plan(order: &Order, session: &str) -> Vec<String> {
    let (path, body) =
        (format!("/api/session/{session}/agent"), json!({"agent": choices::PLAN}).to_string());
    let apart = order.flags.has("--standalone").then_some("--standalone");
    let words = ["api"].into_iter().chain(apart).chain(["POST", &path, "--data", &body]);
    order.program.iter().cloned().chain(words.map(str::to_owned)).collect()
}

impl<F: Fork> Launcher for OpenCode<F> {
    /// Its model calls have the keys of whoever started it (2.2.5).
    fn shared_server(&self, order: &Order) -> Option<launch::SharedServer> {
        const APART: &str = "--standalone";
        let process = process::Process::find(Service::find().ok()?.pid)?;
        let joins = !order.flags.has(APART)
            && is_version_1::<F>(&order.program, &order.cwd, &order.env).is_ok_and(|it| !it);
        joins.then_some(launch::SharedServer { process, way_out: Some(APART) })
    }

    fn line(&self, order: &Order) -> Result<Line, Refusal> {
        if order.flags.has("--server") {
            return Err(refusal!(Unreachable, "hailer cannot reach a session on `--server`")
                .hint("start it without that option"));
        }
        if is_version_1::<F>(&order.program, &order.cwd, &order.env)? {
            launch::require_set_up(F::CLIENT, order)?;
            let mut line = line_on(order, order.resume.as_ref());
            // With `--session` it ignores `--prompt` (1.19.5), so the plugin is told which session to take up.
            line.env.extend(order.resume.clone().map(|id| ("HAILER_RESUMED".to_owned(), id)));
            if order.resume.is_some() && order.flags.value("--agent") == Some(choices::PLAN) {
                line.env.insert("HAILER_RESUMED_AGENT".to_owned(), choices::PLAN.to_owned());
            }
            return Ok(match order.resume.clone() {
                Some(id) => Line { prompting: Prompting::Mail, naming: Naming::Known(id), ..line },
                None => line,
            });
        }
        // The TUI of version 2 has neither option (2.2.5).
        let mut order = order.clone();
        let (model, agent) = (order.flags.take("--model"), order.flags.take("--agent"));
        let reference = model.as_deref().map(model_reference).transpose()?;
        let back_to_plan =
            order.resume.as_ref().filter(|_| agent.as_deref() == Some(choices::PLAN));
        let preparation = back_to_plan.map(|id| switch_to_plan(&order, id)).unwrap_or_default();
        if order.flags.has("--standalone") {
            launch::require_set_up(F::CLIENT, &order)?;
            let inline = order.env.get(INLINE_CONFIG).and_then(|it| serde_json::from_str(it).ok());
            let mut inline: serde_json::Map<String, Value> = inline.unwrap_or_default();
            let chosen = [("model", model), ("default_agent", agent)];
            inline
                .extend(chosen.into_iter().filter_map(|(key, it)| Some((key.into(), it?.into()))));
            if !inline.is_empty() {
                order.env.insert(INLINE_CONFIG.to_owned(), Value::from(inline).to_string());
            }
            return Ok(Line { preparation, ..line_on(&order, order.resume.as_ref()) });
        }
        let random = getrandom::u64().unwrap_or_default();
        let fresh =
            || format!("ses_hailer{:x}{random:x}", hailer_core::Timestamp::now().as_second());
        let id = order.resume.clone().unwrap_or_else(fresh);
        let mut line =
            Line { naming: Naming::Known(id.clone()), preparation, ..line_on(&order, Some(&id)) };
        if order.resume.is_none() && (model.is_some() || agent.is_some()) {
            let place = json!({"directory": order.cwd.to_string_lossy()});
            let body = json!({"id": id, "model": reference, "agent": agent, "location": place});
            let request =
                ["api", "POST", "/api/session", "--data", &body.to_string()].map(str::to_owned);
            line.preparation = [&order.program[..], &request].concat();
        }
        Ok(line)
    }

    fn as_left(&self, flags: Flags, traces: &Traces) -> Flags {
        choices::as_left::<F>(flags, traces)
    }

    /// It takes neither option twice.
    fn after_own(&self, own: &Flags, left: &Flags) -> Option<Flags> {
        let added = left.without(own);
        let is_blocked = own.has("--agent") && added.value("--agent") == Some(choices::PLAN);
        (!is_blocked).then(|| added.only(|flag| !own.has(&flag.name)))
    }

    fn shown_mode(&self, screen: &Screen) -> Option<&'static str> {
        choices::shown_mode(screen)
    }

    /// It prints the command that resumes the conversation. One that is killed leaves its input box.
    fn shows_farewell(&self, screen: &Screen, session: &str) -> bool {
        let last = screen.lines.iter().rfind(|line| line.contains(session) || line.contains('╹'));
        last.is_some_and(|line| line.trim_start().starts_with("Continue") && line.contains(session))
    }

    fn is_shared(&self, process: &Process) -> bool {
        process.arguments().iter().any(|word| word == "--service")
    }

    fn interrupt(&self, session: &Session) -> Result<(), Refusal> {
        match (Host::of(session), Service::find_in(&folder::state_of(session))) {
            (Ok(Host::Service), Ok(service)) => service.interrupt(&session.key.id),
            _ => Ok(()),
        }
    }

    fn find(&self, sought: &Sought) -> Option<Session> {
        let (Naming::Known(id), Some(launched)) = (&sought.naming, &sought.launched) else {
            return None;
        };
        let in_service = sought.prompting != Prompting::Mail;
        if in_service {
            let prompted_at = Service::find().ok()?.activity(id).ok()?.prompted_at?;
            (prompted_at >= sought.since.as_millisecond()).then_some(())?;
        }
        let selector = format!("--session={id}");
        let mut windows =
            process::in_foreground().into_iter().filter(|it| window::runs(it, F::CLIENT));
        let window =
            windows.find(|it| it.arguments().contains(&selector) && launched.started(it))?;
        let host = if in_service { Host::Service } else { Host::Process(window.pid) };
        host.server(&folder::own_state(F::CLIENT)).ok()?.activity(id).ok()?;
        let mut clues: BTreeMap<_, _> = window_clue(&window).into_iter().collect();
        host.note(&mut clues);
        folder::note_state(F::CLIENT, &mut clues);
        Some(Session {
            key: SessionKey::new(F::CLIENT, id)?,
            process: Some(window.id()),
            cwd: sought.cwd.clone(),
            client_dir: sought.client_dir.clone(),
            transcript: None,
            clues,
        })
    }
}
