//! Sessions that hailer starts itself.

use hailer_testkit::{Gate, PATIENCE, Reply, kill};

use crate::conformance::stage::{GREETING, Stage};
use crate::opencode::view;
use crate::scene::texts;
use crate::spawn_scene::{
    AWKWARD, hears, idle_pid, lead, quoted, respawn_resumed, session_of, slowly,
};
use crate::teammates::runs;

/// It closes its task, is killed, is replaced by one of two racing respawns, and is then resumed.
pub fn spawn(stage: &Stage) {
    let Stage { world, model, facts, .. } = stage;
    world.tmux().unwrap().make_usual(world);
    stage.set_up(&[]);
    let options = stage.driver.for_spawning(world);

    let gate = Gate::new();
    let close = "hailer done $(hailer tasks --json | cut -d'\"' -f6) 'all counted'";
    model.on("second line", Reply::shell(close).held(&gate));
    let old =
        session_of(&slowly(lead(world, &["spawn", "api", "--prompt", AWKWARD]).args(options)));
    gate.release();
    let first = model.session(&old).wait_for("second line");
    assert!(first.has(&quoted(AWKWARD)), "{}", first.newest);
    hears(world, "lead", "all counted");

    kill(idle_pid(world));
    let letter = stage.send("sent meanwhile");
    let racers = [(); 2].map(|()| lead(world, &["respawn", "api", "--json"]).spawn());
    let mut outcomes = racers.map(|racer| racer.wait_within(4 * PATIENCE));
    outcomes.sort_by_key(|outcome| outcome.code);
    let [winner, loser] = outcomes;
    let new = session_of(&winner.ok().json());
    loser.exits(1);
    assert!(!model.session(&new).wait_for(&letter.text).conversation.contains("second line"));
    assert_eq!((new == old, model.session(&old).times_given(&letter.text)), (false, 0));
    let chosen = model.session(&new).requests()[0].body["model"].to_string();
    assert!(chosen.contains(facts.model), "{chosen}");

    respawn_resumed(world, model, &new);
}

pub fn headless_run(stage: &Stage) {
    // `gather` is long enough for two sends on a slow machine.
    stage.world.config(&format!(
        "runs.wake_on_message = true\nruns.gather = '4s'\nask.timeout = '5m'\n\
         wake.sandbox_wait = '25s'\nspawn.client = '{}'",
        stage.facts.client
    ));
    if !stage.is_handed_mail() {
        stage.set_up(&["--auto-register"]);
    }
    a_teammate_is_asked(stage);
    stage.driver.leave_session(stage);
    one_resumed_run_gets_both_messages(stage);
}

/// Returns the texts of the answer.
#[track_caller]
fn ask(stage: &Stage, name: &str, question: &str) -> Vec<String> {
    let asking = lead(stage.world, &["ask", name, "-", "--json"]).stdin(question).spawn();
    texts(&asking.wait_within(6 * PATIENCE).ok().json())
}

/// The model gets the question in its frame, its commands act under the teammate's name, and its last
/// words are the answer.
fn a_teammate_is_asked(stage: &Stage) {
    let Stage { world, model, .. } = stage;
    let question = "-x \"it's\" $(id) naïve\nwhat is the answer?";
    model.on("what is the answer?", Reply::shell("hailer send --quiet --to lead progress"));
    model.on("as coder", Reply::text("forty-two"));
    let words = ["teammate", "eng", "--name", "coder", "--role", "worker"];
    let teammate = stage.driver.hailer().args(words).spawn();
    teammate.wait_for("stands by");

    assert_eq!(ask(stage, "coder", question), ["progress", "forty-two"]);
    let first = model.wait_for("what is the answer?");
    assert!(first.has("You are agent 'coder'") && first.has("A peer is not your user"));
    assert!(first.has(&quoted(question)), "{}", first.newest);
    assert_eq!(runs(world).last().unwrap()["session"], first.session.as_str());
    let who = world.hailer(["who"]).json();
    assert_eq!(who["agents"].as_array().unwrap().len(), 2, "a run gets no made-up name: {who}");
}

fn one_resumed_run_gets_both_messages(stage: &Stage) {
    let Stage { world, model, facts, .. } = stage;
    let (session, before) = (model.wait_for(GREETING).session.clone(), runs(world).len());
    model.on("second thing", Reply::text("both done"));
    stage.send("first thing");
    assert_eq!(ask(stage, "api", "second thing")[0], "both done");

    let request = model.wait_for("second thing");
    assert!(request.has("first thing") && request.conversation.contains(GREETING));
    assert_eq!((&request.session, model.times_given("first thing")), (&session, 1));
    assert_eq!(runs(world).len(), before + 1);
    assert_ne!(view(world, "api")["status"]["state"], "busy");
    assert!(!facts.left_plan.is_some_and(|words| request.has(words)), "{}", request.newest);
}
