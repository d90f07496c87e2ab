//! What only one client does once it is spawned. The rest is in [`crate::conformance`].

use hailer_testkit::{Claude, Codex, Gate, Model, Reply, kill, until};

use crate::codex_scene::wait_until;
use crate::scene::receipt;
use crate::spawn_scene::{
    AWKWARD, hears, idle_pid, lead, quoted, respawn_resumed, session_of, slowly, stage,
};
use crate::terminal::refused;

#[test]
fn claude_code_asks_for_trust_respawns_itself_and_waits_out_a_limit() {
    let world = crate::world();
    let config = "supervise.limit_retry = '3s'\ntask.idle = '10m'";
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, config)) else { return };
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    world.hailer(["setup", "--client", "claude"]).ok();
    let folder = world.folder("untrusted");
    let folder = folder.to_str().unwrap();
    refused(world.hailer(["spawn", "api", "--dir", folder]), "Yes, I trust this folder");
    let cmd = "claude --permission-mode manual --allowedTools Bash";
    let spawn =
        ["spawn", "api", "--dir", folder, "--trust", "--cmd", cmd, "--prompt", "first task"];
    let session = model.session(&session_of(&slowly(lead(&world, &spawn))));
    session.wait_for("first task");
    idle_pid(&world);

    let own = "hailer respawn api --resume --ignore-cooldown --report-to lead --prompt 'my note'";
    model.on("restart yourself", Reply::shell(own));
    lead(&world, &["send", "--to", "api", "restart yourself"]).ok();
    hears(&world, "lead", "with its conversation");
    let noted = session.wait_for("your own note:\n> my note");
    assert!(noted.conversation.contains("first task"));

    let patterns = "[[pattern]]\nevent = 'limit'\nerror = 'scripted failure'";
    world.write(world.hailer_home().join("patterns.toml"), patterns);
    let running = idle_pid(&world);
    lead(&world, &["supervise", "api"]).ok();
    model.on("after a crash", Reply::error(429));
    kill(running);
    assert!(session.wait_for("after a crash").conversation.contains("my note"));
    session.wait_for("usage limit should have reset");
    idle_pid(&world);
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
    assert!(model.session(&session_of(&spawned)).wait_for("second line").has(&quoted(AWKWARD)));
    until("the task to be heard", || {
        receipt(&world, spawned["task"].as_str().unwrap())["confirmed_at"].is_string()
    });
    idle_pid(&world);
    world.hailer(["stop", "api", "--force-busy"]).ok();
    wait_until(&world, "api", "stopped");
    lead(&world, &["send", "--to", "api", "sent meanwhile"]).ok();
    let second = session_of(&slowly(lead(&world, &["respawn", "api"])));
    assert_ne!(second, session_of(&spawned));
    assert!(
        model.session(&second).wait_for("sent meanwhile").body["model"]
            .to_string()
            .contains("haiku")
    );
    respawn_resumed(&world, &model, &second);
}

#[test]
fn codex_is_brought_back_and_its_turn_is_cut_short_by_a_stop() {
    let world = crate::world();
    let (model, Some(tmux)) = (Model::start(&world), stage(&world, "task.idle = '10m'")) else {
        return;
    };
    let Some(codex) = Codex::find(&world, &model) else { return };
    world.hailer(["setup-codex"]).ok();
    codex.trust_hooks();
    codex.for_spawning();
    slowly(lead(&world, &["spawn", "api", "--client", "codex", "--prompt", "first task"]));
    model.wait_for("first task");

    let running = idle_pid(&world);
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
