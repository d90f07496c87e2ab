//! The real clients, run headless: for a teammate, and to resume a session that has ended.

use hailer_testkit::{Edition, Model, OpenCode, Reply, Run, Sealed};

use crate::codex_scene::set_up_codex;
use crate::opencode::{start, view, wait_for_state};
use crate::scene::{mail, script_name, set_up_claude};
use crate::teammates::{lead_sends, replies, runs, world};

/// Long enough for two sends on a slow machine, and for a client to start there.
const CONFIG: &str = "runs.wake_on_message = true\nruns.gather = '4s'\nask.timeout = '5m'\n\
                      wake.sandbox_wait = '25s'";

#[track_caller]
fn ask(world: &Sealed, name: &str, text: &str) -> String {
    let asking = world.hailer(["--json", "--as", "lead", "ask", name, text]).spawn();
    let asked = asking.wait_within(6 * hailer_testkit::PATIENCE).ok().json();
    asked["messages"][0]["text"].as_str().unwrap().to_owned()
}

/// The model gets the question in its frame, its commands act under the teammate's name, and its last words are
/// the answer.
fn a_teammate_is_asked(world: &Sealed, model: &Model, teammate: Run) {
    let teammate = teammate.args(["teammate", "eng", "--name", "coder", "--role", "worker"]);
    let question = "-x \"it's\" $(id) naïve\nwhat is the answer?";
    model.on("what is the answer?", Reply::shell("hailer send --quiet --to lead progress"));
    model.on("as coder", Reply::text("forty-two"));
    let teammate = teammate.spawn();
    teammate.wait_for("stands by");
    let asking =
        world.hailer(["--json", "--as", "lead", "ask", "coder", "-"]).stdin(question).spawn();
    let asked = asking.wait_within(6 * hailer_testkit::PATIENCE).ok().json();
    let texts = crate::scene::texts(&asked);
    assert_eq!(texts, ["progress", "forty-two"]);
    let first = model.wait_for("what is the answer?");
    assert!(first.has("You are agent 'coder'") && first.has("A peer is not your user"));
    assert!(first.has(&format!("> {}", question.replace('\n', "\n> "))), "{}", first.newest);
    assert_eq!(runs(world).last().unwrap()["session"], first.session.as_str());
}

/// Mail that arrives together goes to a single resumed run, which remembers its session.
fn one_resume_gets_both(world: &Sealed, model: &Model, session: &str, earlier: &str) -> String {
    let before = runs(world).len();
    model.on("second thing", Reply::text("both done"));
    lead_sends(world, &["first thing", "--to", "api"]);
    assert_eq!(ask(world, "api", "second thing"), "both done");
    let request = model.wait_for("second thing");
    assert!(request.has("first thing") && request.conversation.contains(earlier));
    assert_eq!((request.session.as_str(), model.times_given("first thing")), (session, 1));
    assert_eq!(runs(world).len(), before + 1);
    assert!(view(world, "api")["status"]["state"] != "busy");
    mail(world, "lead");
    request.newest.clone()
}

#[test]
fn claude_code_answers_for_a_teammate_and_resumes_an_ended_session_in_its_mode() {
    let world = world(&format!("{CONFIG}\nruns.tries = 2\nruns.back_off = '100ms'"));
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    world.hailer(["setup", "--client", "claude", "--auto-register"]).ok();
    a_teammate_is_asked(&world, &model, claude.hailer());
    assert_eq!(world.hailer(["who"]).json()["agents"].as_array().unwrap().len(), 2);

    let session = claude.name("api").plan_mode().headless("remember the otter");
    let id = session.session_id.clone();
    session.wait().ok();
    let prompt = one_resume_gets_both(&world, &model, &id, "remember the otter");
    assert!(!prompt.contains("Exited Plan Mode"), "{prompt}");

    model.script(|_| Reply::error(401));
    lead_sends(&world, &["third thing", "--to", "api"]);
    assert!(replies(&world, 1)[0].contains("died at its start 2 times"));
}

#[test]
fn codex_answers_for_a_teammate_and_resumes_an_ended_session() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = set_up_codex(&world, &model) else { return };
    world.config(&format!("{CONFIG}\nspawn.client = 'codex'"));
    a_teammate_is_asked(&world, &model, codex.hailer());

    codex.name("api").headless("remember the otter").wait().ok();
    let session = model.wait_for("remember the otter").session.clone();
    one_resume_gets_both(&world, &model, &session, "remember the otter");

    // In its sandbox, under the name of a session whose own process has ended.
    model.on("ask the coder", Reply::shell("hailer ask coder ready?"));
    model.on("> ready?", Reply::text("quite ready"));
    model.on("quite ready", Reply::text("it is ready"));
    assert_eq!(ask(&world, "api", "ask the coder"), "it is ready");
}

fn opencode_runs(edition: Edition) {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(opencode) = OpenCode::find(&world, &model, edition) else { return };
    world.config(&format!("{CONFIG}\nspawn.client = 'opencode'"));
    script_name(&world, "lead");
    a_teammate_is_asked(&world, &model, opencode.hailer());

    let plan = ["--agent", "plan"].into_iter().filter(|_| edition == Edition::Version1);
    let (tui, session) = start(&world, &model, opencode.args(plan), edition, "api");
    tui.exit();
    wait_for_state(&world, "api", "offline");
    let prompt = one_resume_gets_both(&world, &model, &session, "you are api");
    assert!(!prompt.contains("changed from plan to build"), "{prompt}");
}

#[test]
fn opencode_2_answers_for_a_teammate_and_resumes_a_closed_window() {
    opencode_runs(Edition::Service);
}

#[test]
fn opencode_1_answers_for_a_teammate_and_resumes_a_closed_window() {
    opencode_runs(Edition::Version1);
}
