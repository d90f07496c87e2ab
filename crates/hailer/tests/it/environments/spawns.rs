//! Each spawned agent has its own spawner's variables, and its prompt is in no command line.

use hailer_host::os::process::Process;
use hailer_testkit::{Claude, Codex, Edition, Model, OpenCode, Puppets, Reply, Run, Sealed, until};

use super::command_lines;
use crate::spawn_scene::{configure, lead, mail_of, puppets, slowly, stage};

#[test]
fn a_tmux_server_that_a_spawn_starts_keeps_none_of_its_variables() {
    let world = crate::world();
    let Some(_tmux) = world.tmux() else { return };
    configure(&world, "");
    let puppets = Puppets::install(&world);
    let server = StartedServer(world.program("tmux"));
    let first = world.hailer(["spawn", "one"]).env("SECRET", "first");
    first.env("CLAUDE_CONFIG_DIR", world.home().join(".claude")).ok();
    world.hailer(["spawn", "two"]).ok();
    let (one, two) = (puppets.run(0), puppets.run(1));
    assert_eq!((one.secret.as_str(), two.secret.as_str()), ("first", ""));
    assert_eq!(Process::find(two.pid).unwrap().given("CLAUDE_CONFIG_DIR"), None);
    assert!(!server.0.clone().args(["show-environment", "-g"]).ok().stdout.contains("SECRET"));
}

/// The world's usual tmux server, which hailer starts and so the world does not end.
struct StartedServer(Run);

impl Drop for StartedServer {
    fn drop(&mut self) {
        self.0.clone().arg("kill-server").run();
    }
}

#[test]
fn the_keys_of_the_users_tmux_server_reach_no_agent_in_any_placement_or_after_a_respawn() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "") else { return };
    tmux.command(["set-environment", "-g", "SECRET", "the server's"]);
    world.hailer(["spawn", "boss"]).ok();
    let boss = puppets.run(0);
    puppets.hailer(&boss, &["spawn", "api", "--pane"]).ok();
    puppets.hailer(&boss, &["spawn", "web", "--tab"]).ok();
    puppets.run(1).kill();
    world.hailer(["respawn", "api"]).env("SECRET", "the respawner's").ok();
    assert_eq!([0, 1, 2, 3].map(|run| puppets.run(run).secret), [""; 4]);
}

#[test]
fn a_key_that_a_client_was_started_without_stays_away_from_its_successor() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "") else { return };
    tmux.shell().type_line("export SECRET=unwanted; env -u SECRET HAILER_NAME=api claude");
    crate::codex_scene::wait_until(&world, "api", "idle");
    world.hailer(["respawn", "api"]).ok();
    assert_eq!(puppets.run(1).secret, "");
}

#[test]
fn a_prompt_is_in_no_command_line_after_a_spawn_or_a_respawn() {
    let world = crate::world();
    let Some((_tmux, puppets)) = puppets(&world, "") else { return };
    for (run, command) in ["spawn", "respawn"].into_iter().enumerate() {
        let private = format!("private words for {command} in {}", world.root().display());
        lead(&world, &[command, "api", "--prompt", "-"]).stdin(&private).ok();
        assert!(!command_lines(&world).contains(&private));
        assert!(mail_of(&puppets, &puppets.run(run)).contains(&private));
    }
}

/// Spawns an agent with a private prompt and `MINE` set, and returns what its commands see of that.
#[track_caller]
fn variable_of(world: &Sealed, model: &Model, name: &str, mine: &str, options: &[&str]) -> String {
    let private = format!("private words for {name} in {}", world.root().display());
    model.on(&private, Reply::shell(format!("printenv MINE; echo {name}-has-$((1+1))")));
    let spawn = lead(world, &["spawn", name, "--prompt", "-"]).args(options).stdin(&private);
    slowly(if mine.is_empty() { spawn } else { spawn.env("MINE", mine) });
    let seen = model.wait_for(&format!("{name}-has-2"));
    assert!(!command_lines(world).contains(&private));
    seen.tool_results.concat()
}

fn each_has_its_own(world: &Sealed, model: &Model, options: &[&str]) {
    assert!(variable_of(world, model, "one", "first-key", options).contains("first-key"));
    assert!(!variable_of(world, model, "two", "", options).contains("first-key"));
}

#[test]
fn a_second_background_session_does_not_get_the_first_spawners_variables() {
    let world = crate::world();
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, "")) else { return };
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    world.hailer(["setup", "--client", "claude"]).ok();
    let cmd = "claude --permission-mode manual --allowedTools Bash";
    each_has_its_own(&world, &model, &["--bg", "--cmd", cmd]);
    let same = slowly(lead(&world, &["spawn", "three", "--bg"]).env("MINE", "first-key"));
    assert!(same["place"].as_str().unwrap().starts_with("background job"), "{same}");
}

#[test]
fn a_second_codex_does_not_get_the_first_spawners_variables() {
    let world = crate::world();
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, "")) else { return };
    let Some(codex) = Codex::find(&world, &model) else { return };
    world.hailer(["setup-codex"]).ok();
    codex.trust_hooks();
    codex.for_spawning();
    each_has_its_own(&world, &model, &["--client", "codex"]);
    let same = lead(&world, &["spawn", "three", "--client", "codex"]).env("MINE", "first-key");
    assert_eq!(slowly(same)["warnings"], serde_json::json!([]));
}

#[test]
fn opencode_runs_apart_from_a_service_that_has_other_keys() {
    let world = crate::world();
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, "")) else { return };
    let Some(opencode) = OpenCode::find(&world, &model, Edition::Service) else { return };
    opencode.for_spawning();
    world.hailer(["setup", "--client", "opencode"]).ok();
    let seen = variable_of(&world, &model, "one", "own-key", &["--client", "opencode"]);
    assert!(seen.contains("own-key"));
    let plan = world.hailer(["respawn", "one", "--dry-run", "--force-busy"]).json();
    assert!(plan["launch_line"].as_str().unwrap().contains("--standalone"), "{plan}");
}

#[test]
fn a_spawn_that_is_killed_before_its_terminal_opens_leaves_no_key() {
    let world = crate::world();
    configure(&world, "");
    let _puppets = Puppets::install(&world);
    let hangs =
        "#!/bin/sh\ncase $* in *new-session*) while kill -0 $PPID; do sleep 0.1; done; esac";
    world.program("chmod").arg("+x").arg(world.write("bin/tmux", hangs)).ok();
    let spawn = world.hailer(["spawn", "api"]).env("SECRET", "made up").spawn();
    let search = world.program("grep").args(["-rqI", "made up"]).arg(world.hailer_home());
    until("its launch file", || world.hailer_home().join("launches/project+api.ticket").exists());
    spawn.signal(rustix::process::Signal::KILL);
    until("the key to be gone", || search.clone().run().code == 1);
}

/// The model has all of it before its first step, or with the next one.
fn long_prompt_arrives_whole(world: &Sealed, model: &Model, client: &str) {
    world.hailer(["setup", "--client", client]).ok();
    let lines: Vec<_> = (0..1500).map(|n| format!("private step {n} of many")).collect();
    let spawn = lead(world, &["spawn", "api", "--client", client, "--prompt", "-"]);
    slowly(spawn.stdin(lines.join("\n")));
    let body = model
        .wait_for_request("the end of the prompt", |it| it.body.to_string().contains(&lines[1499]))
        .body
        .to_string();
    assert_eq!(lines.iter().find(|line| !body.contains(*line)), None);
    assert!(!command_lines(world).contains(&lines[0]));
}

#[test]
fn claude_code_gets_a_long_prompt_whole() {
    let world = crate::world();
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, "")) else { return };
    let Some(claude) = Claude::find(&world, &model) else { return };
    claude.for_spawning();
    long_prompt_arrives_whole(&world, &model, "claude");
    world.hailer(["stop", "api", "--force-busy"]).ok();
    assert!(!world.hailer_home().join("launches/api.prompt").exists());
}

#[test]
fn opencode_1_gets_a_long_prompt_whole() {
    let world = crate::world();
    let (model, Some(_tmux)) = (Model::start(&world), stage(&world, "")) else { return };
    let Some(opencode) = OpenCode::find(&world, &model, Edition::Version1) else { return };
    opencode.for_spawning();
    long_prompt_arrives_whole(&world, &model, "opencode");
}
