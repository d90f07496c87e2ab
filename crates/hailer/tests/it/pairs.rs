//! Every ordered pair of the three real clients exchanges a message, with the recipient idle and busy.

use hailer_testkit::{Edition, Gate, Model, OpenCode, Reply, Requests, Sealed};

use crate::codex_scene::{self, lead_sends, set_up_codex};
use crate::opencode::{self, wait_for_state};
use crate::scene::set_up_claude;

struct Agent {
    name: &'static str,
    model: Requests,
}

#[test]
fn each_client_reaches_each_other_one_idle_and_busy() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    let Some(claude) = set_up_claude(&world, &model) else { return };
    let Some(opencode) = OpenCode::find(&world, &model, Edition::Service) else { return };
    world.config("wake.sandbox_wait = \"25s\"\nbudget.short_limit = 60\n");
    let Some(claude) = claude.name("claude").allow("Bash").tui() else { return };
    let Some(codex) = codex_scene::start(&world, &model, codex, "codex") else { return };
    let (_tui, session) = opencode::start(&world, &model, opencode, Edition::Service, "opencode");
    let agents = [
        Agent { name: "claude", model: model.session(&claude.session_id()) },
        Agent { name: "codex", model: codex.model },
        Agent { name: "opencode", model: model.session(&session) },
    ];

    let pairs = agents.iter().flat_map(|from| agents.iter().map(move |to| (from, to)));
    for (from, to) in pairs.filter(|(from, to)| from.name != to.name) {
        wait_for_state(&world, to.name, "idle");
        let text = format!("{} to idle {}", from.name, to.name);
        let said = writes(&world, &model, from, to, &text);
        assert!(said.contains("waking it now") || said.contains("woken"), "{said}");
        hears(from, to, &text);

        let (job, thinking) =
            (format!("work until {} writes to {}", from.name, to.name), Gate::new());
        wait_for_state(&world, to.name, "idle");
        model.on(&format!("> {job}"), Reply::shell("echo worked").held(&thinking));
        lead_sends(&world, to.name, &job);
        thinking.wait_until_reached();
        wait_for_state(&world, to.name, "busy");
        let text = format!("{} to busy {}", from.name, to.name);
        let said = writes(&world, &model, from, to, &text);
        assert!(said.contains("busy; gets it after its current tool call"), "{said}");
        thinking.release();
        hears(from, to, &text);
    }
}

/// Has the sender's model run `hailer send`, and returns what that printed.
fn writes(world: &Sealed, model: &Model, from: &Agent, to: &Agent, text: &str) -> String {
    let (order, end) = (format!("write: {text}"), format!("wrote: {text}"));
    let command = format!("hailer send --to {} '{text}'; echo '{end}'", to.name);
    model.on(&format!("> {order}"), Reply::shell(command));
    wait_for_state(world, from.name, "idle");
    lead_sends(world, from.name, &order);
    from.model.wait_for(&end).tool_results.concat()
}

#[track_caller]
fn hears(from: &Agent, to: &Agent, text: &str) {
    let request = to.model.wait_for(&format!("> {text}"));
    assert!(request.has(&format!("From peer {}", from.name)), "{}", request.newest);
}
