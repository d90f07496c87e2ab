//! The real clients, spawned in tmux, killed and respawned. The proof is what each model receives.

use hailer_testkit::{
    Claude, Codex, Edition, Gate, Model, OpenCode, Reply, Sealed, eventually, kill, until,
};
use serde_json::Value;

use crate::codex_scene::wait_until;
use crate::scene::receipt;
use crate::spawn_scene::{AWKWARD, hears, lead, quoted, slowly, stage};
use crate::terminal::refused;

fn id(result: &Value) -> String {
    result["session"]["id"].as_str().unwrap().to_owned()
}

/// The client's pid, as a dry run proves it.
#[track_caller]
fn pid(world: &Sealed) -> u32 {
    let plan =
        || world.hailer(["respawn", "api", "--dry-run", "--ignore-cooldown", "--json"]).run();
    let plan = eventually("api to be proven idle", || Some(plan()).filter(|plan| plan.code == 0));
    plan.json()["old_pid"].as_u64().unwrap().try_into().unwrap()
}

/// Spawns `api` with a task that its model closes. Returns its session.
#[track_caller]
fn spawn(world: &Sealed, model: &Model, options: &[&str]) -> String {
    let gate = Gate::new();
    let close = "hailer done $(hailer tasks --json | cut -d'\"' -f6) 'all counted'";
    model.on("second line", Reply::shell(close).held(&gate));
    let spawned = slowly(lead(world, &["spawn", "api", "--prompt", AWKWARD]).args(options));
    gate.release();
    let first = model.session(&id(&spawned)).wait_for("second line");
    assert!(first.has(&quoted(AWKWARD)), "{}", first.newest);
    id(&spawned)
}

/// Kills it, mails it, and has two respawns race. Returns the new session.
#[track_caller]
fn kill_and_respawn(world: &Sealed, model: &Model, old: &str) -> String {
    kill(pid(world));
    lead(world, &["send", "--to", "api", "sent meanwhile"]).ok();
    let racers = [(); 2].map(|()| lead(world, &["respawn", "api", "--json"]).spawn());
    let mut outcomes = racers.map(|racer| racer.wait_within(4 * hailer_testkit::PATIENCE));
    outcomes.sort_by_key(|outcome| outcome.code);
    let [winner, loser] = outcomes;
    let new = id(&winner.ok().json());
    loser.exits(1);
    assert!(!model.session(&new).wait_for("sent meanwhile").conversation.contains("second line"));
    assert_eq!((new == old, model.session(old).times_given("sent meanwhile")), (false, 0));
    new
}

/// Replaces it while it lives, and requires that its model still has the conversation.
#[track_caller]
fn resume(world: &Sealed, model: &Model, session: &str) {
    pid(world);
    // A ring and a kickoff may be two turns, with a moment of idleness between.
    let again = [
        "respawn",
        "api",
        "--resume",
        "--ignore-cooldown",
        "--force-busy",
        "--prompt",
        "third task",
    ];
    assert_eq!(id(&slowly(lead(world, &again))), session);
    assert!(model.session(session).wait_for("third task").conversation.contains("sent meanwhile"));
}

#[test]
fn claude_code_is_spawned_respawned_and_supervised() {
    let world = crate::world();
    let config = "supervise.limit_retry = '3s'\ntask.idle = '10m'";
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, config)) else { return };
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    world.hailer(["setup", "--client", "claude"]).ok();
    let folder = world.folder("it's $(new) é");
    let folder = folder.to_str().unwrap();
    refused(world.hailer(["spawn", "api", "--dir", folder]), "Yes, I trust this folder");
    let cmd = "claude --permission-mode manual --allowedTools Bash";
    let first =
        spawn(&world, &model, &["--dir", folder, "--trust", "--model", "haiku", "--cmd", cmd]);
    hears(&world, "lead", "all counted");
    let second = kill_and_respawn(&world, &model, &first);
    assert!(model.session(&second).requests()[0].body["model"].to_string().contains("haiku"));

    let own = "hailer respawn api --resume --ignore-cooldown --report-to lead --prompt 'my note'";
    model.on("restart yourself", Reply::shell(own));
    lead(&world, &["send", "--to", "api", "restart yourself"]).ok();
    hears(&world, "lead", "with its conversation");
    let noted = model.session(&second).wait_for("your own note:\n> my note");
    assert!(noted.conversation.contains("sent meanwhile"));

    let patterns = "[[pattern]]\nevent = 'limit'\nerror = 'scripted failure'";
    world.write(world.hailer_home().join("patterns.toml"), patterns);
    let running = pid(&world);
    lead(&world, &["supervise", "api"]).ok();
    model.on("after a crash", Reply::error(429));
    kill(running);
    assert!(model.session(&second).wait_for("after a crash").conversation.contains("my note"));
    model.session(&second).wait_for("usage limit should have reset");
    pid(&world);
    assert_eq!(world.hailer(["stop", "api", "--force-busy"]).json()["closed_pane"], true);
}

#[test]
fn a_background_session_is_replaced_by_another_with_its_options() {
    let world = crate::world();
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, "task.idle = '10m'")) else {
        return;
    };
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    world.hailer(["setup", "--client", "claude"]).ok();
    let spawned =
        slowly(lead(&world, &["spawn", "api", "--bg", "--model", "haiku", "--prompt", AWKWARD]));
    assert!(model.session(&id(&spawned)).wait_for("second line").has(&quoted(AWKWARD)));
    until("the task to be heard", || {
        receipt(&world, spawned["task"].as_str().unwrap())["confirmed_at"].is_string()
    });
    pid(&world);
    world.hailer(["stop", "api", "--force-busy"]).ok();
    wait_until(&world, "api", "stopped");
    lead(&world, &["send", "--to", "api", "sent meanwhile"]).ok();
    let second = id(&slowly(lead(&world, &["respawn", "api"])));
    assert_ne!(second, id(&spawned));
    assert!(
        model.session(&second).wait_for("sent meanwhile").body["model"]
            .to_string()
            .contains("haiku")
    );
    resume(&world, &model, &second);
}

#[test]
fn codex_is_spawned_respawned_and_stopped_in_mid_turn() {
    let world = crate::world();
    let (model, Some(tmux)) = (Model::start(&world), stage(&world, "task.idle = '10m'")) else {
        return;
    };
    let Some(codex) = Codex::find(&world, &model) else { return };
    world.hailer(["setup-codex"]).ok();
    codex.trust_hooks();
    codex.for_spawning();
    let folder = world.folder("untrusted");
    world.program("git").args(["init", "-q"]).cwd(&folder).ok();
    let options =
        ["--client", "codex", "--model", "other", "--trust", "--dir", folder.to_str().unwrap()];
    let first = spawn(&world, &model, &options);
    hears(&world, "lead", "all counted");
    let second = kill_and_respawn(&world, &model, &first);
    assert_eq!(model.session(&second).requests()[0].body["model"], "other");
    resume(&world, &model, &second);

    let running = pid(&world);
    lead(&world, &["supervise", "api"]).ok();
    let gate = Gate::new();
    model.on("after a crash", Reply::shell("touch unseen").held(&gate));
    kill(running);
    gate.wait_until_reached();
    hears(&world, "lead", "with its conversation");
    until("the stop to be refused", || {
        world.hailer(["stop", "api"]).run().stderr.contains("is busy")
    });
    assert_eq!(
        world.hailer(["stop", "api", "--force-busy"]).json()["warnings"],
        serde_json::json!([])
    );
    let transcripts = world
        .program("grep")
        .args(["-rq", "turn_aborted"])
        .arg(world.home().join(".codex/sessions"));
    until("its turn to be cut short", || transcripts.clone().run().code == 0);
    assert_eq!(crate::spawn_scene::panes(&tmux), 0);
}

fn opencode(edition: Edition, config: &str) {
    let world = crate::world();
    let config = format!("task.idle = '10m'\n{config}");
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, &config)) else { return };
    let Some(opencode) = OpenCode::find(&world, &model, edition) else { return };
    opencode.for_spawning();
    world.hailer(["setup", "--client", "opencode"]).ok();
    let first = spawn(&world, &model, &["--client", "opencode", "--model", "mock/other"]);
    hears(&world, "lead", "all counted");
    let second = kill_and_respawn(&world, &model, &first);
    assert_eq!(model.session(&second).requests()[0].body["model"], "other");
    resume(&world, &model, &second);
}

#[test]
fn opencode_is_spawned_and_respawned_in_its_service() {
    opencode(Edition::Service, "");
}

#[test]
fn opencode_is_spawned_and_respawned_standalone() {
    opencode(Edition::Standalone, "flags.opencode = ['--standalone']");
}

#[test]
fn opencode_1_is_spawned_and_respawned() {
    opencode(Edition::Version1, "wake.confirm = '2s'\ntyping.retry = '500ms'");
}
