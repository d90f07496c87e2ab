//! What only one client does in a headless run. The rest is in [`crate::conformance`].

use hailer_testkit::{Model, PATIENCE, Reply};

use crate::codex_scene::set_up_codex;
use crate::scene::{set_up_claude, texts};
use crate::teammates::{lead_sends, replies, world};

const CONFIG: &str = "runs.wake_on_message = true\nruns.gather = '10ms'\nask.timeout = '5m'";

#[test]
fn a_refused_key_is_a_death_at_the_start_though_claude_code_words_it_as_an_answer() {
    let world = world(&format!("{CONFIG}\nruns.tries = 2\nruns.back_off = '100ms'"));
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    claude.name("api").headless("hello").wait().ok();

    model.script(|_| Reply::error(401));
    lead_sends(&world, &["are you there", "--to", "api"]);
    assert!(replies(&world, 1)[0].contains("died at its start 2 times"));
}

#[test]
fn a_run_of_codex_asks_a_teammate_from_its_sandbox() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    world.config(&format!("{CONFIG}\nwake.sandbox_wait = '25s'\nspawn.client = 'codex'"));
    let teammate = codex.hailer().args(["teammate", "eng", "--name", "coder"]).spawn();
    teammate.wait_for("stands by");
    codex.name("api").headless("hello").wait().ok();

    model.on("ask the coder", Reply::shell("hailer ask coder ready?"));
    model.on("> ready?", Reply::text("quite ready"));
    model.on("quite ready", Reply::text("it is ready"));
    let asking = world.hailer(["--json", "--as", "lead", "ask", "api", "ask the coder"]).spawn();
    assert_eq!(texts(&asking.wait_within(6 * PATIENCE).ok().json()), ["it is ready"]);
}
