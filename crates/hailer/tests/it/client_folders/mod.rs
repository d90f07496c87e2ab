//! `setup` writes where each client reads, takes only what is its own, and `spawn` agrees with it.

mod own;

use std::fs;

use hailer_testkit::{Claude, Codex, Edition, Model, OpenCode, Sealed};
use serde_json::{Value, json};

use crate::scene::*;
use crate::spawn_scene::{lead, slowly, stage};

fn read_json(path: &std::path::Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// The real Claude Code gets its name and hailer's tools, in the world as `arrange` leaves it.
fn claude_is_set_up(arrange: impl FnOnce(&Sealed)) {
    let world = crate::world();
    arrange(&world);
    let model = Model::start(&world);
    let Some(claude) = set_up_claude(&world, &model) else { return };
    assert_eq!(
        world.hailer(["setup", "--client", "claude"]).json()["clients"][0]["changes"],
        json!([])
    );
    let servers = claude.hailer().under(["sh", "-c", "claude mcp get hailer"]).run();
    assert!(servers.stdout.contains("Args: mcp"), "{servers}");
    claude.name("api").headless("hello").wait().ok();
    assert!(model.wait_for("hello").has("You are agent 'api'"));
    let doctor = said(world.hailer(["doctor"]));
    assert!(doctor.contains("hooks are in") && !doctor.contains("MCP"), "{doctor}");
}

#[test]
fn claude_code_is_set_up_in_a_folder_that_its_own_settings_move() {
    claude_is_set_up(|world| {
        let settings = json!({"env": {"CLAUDE_CONFIG_DIR": world.folder("moved")}});
        world.write("home/.claude/settings.json", settings.to_string());
    });
}

#[test]
fn claude_code_is_set_up_in_the_other_files_that_it_may_read() {
    claude_is_set_up(|world| {
        world.set_env("CLAUDE_CONFIG_DIR", "../relative");
        world.set_env("CLAUDE_CODE_USE_COWORK_PLUGINS", "1");
        world.write("relative/.config.json", "{}");
    });
}

fn opencode_gets_mail_with_its_folders_moved(edition: Edition) {
    let world = crate::world();
    let model = Model::start(&world);
    // Only the client and setup know of them: neither the sender nor the daemon does.
    let (config, state) = (world.root().join("moved"), world.root().join("state"));
    let Some(opencode) = OpenCode::find(&world, &model, edition) else { return };
    let usual = world.home().join(".config/opencode");
    world.program("cp").arg("-r").args([&usual, &config]).ok();
    script_name(&world, "lead");
    let _daemon = world.hailer(["daemon", "run"]).spawn();
    world.hailer(["setup", "--client", "opencode"]).env("OPENCODE_CONFIG_DIR", &config).ok();
    assert!(config.join("plugins/hailer.js").exists() && !usual.join("plugins").exists());

    let opencode = opencode.env("OPENCODE_CONFIG_DIR", &config).env("XDG_STATE_HOME", &state);
    let tui = opencode.name("api").tui();
    tui.prompt("hello");
    model.wait_for("You are agent 'api'");
    crate::opencode::wait_for_state(&world, "api", "idle");
    send(lead(&world, &["send", "--to", "api", "the build is green"]));
    model.wait_for("the build is green");
}

#[test]
fn opencode_2_gets_mail_with_its_folders_moved() {
    opencode_gets_mail_with_its_folders_moved(Edition::Standalone);
}

#[test]
fn opencode_1_gets_mail_with_its_folders_moved() {
    opencode_gets_mail_with_its_folders_moved(Edition::Version1);
}

#[test]
fn codex_is_woken_by_its_queue_with_its_databases_moved() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = crate::codex_scene::set_up_codex(&world, &model) else { return };
    let codex = codex.env("CODEX_SQLITE_HOME", world.folder("databases")).args(["--no-daemon"]);
    let Some(api) = crate::codex_scene::start(&world, &model, codex, "api") else { return };
    let (_, forecast) = crate::codex_scene::lead_sends(&world, "api", "the build is green");
    assert!(forecast.contains("queue"), "{forecast}");
    api.model.wait_for("the build is green");
}

#[test]
fn spawn_looks_for_a_relative_folder_where_the_client_will() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(_tmux) = stage(&world, "") else { return };
    let Some(_claude) = Claude::find(&world, &model) else { return };
    world.set_env("CLAUDE_CONFIG_DIR", "settings");
    world.hailer(["setup", "--client", "claude"]).ok();
    let spawn = lead(&world, &["spawn", "web", "--json", "--dir"]).arg(world.folder("other"));
    assert_eq!(spawn.run().exits(1).json()["error"]["code"], "not_set_up");
}

#[test]
fn spawn_starts_a_codex_that_lacks_only_its_interrupt_hook() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(_tmux) = stage(&world, "") else { return };
    let Some(codex) = Codex::find(&world, &model) else { return };
    world.hailer(["setup-codex"]).ok();
    let file = codex.folder().join("hooks.json");
    let mut hooks = read_json(&file);
    hooks["hooks"].as_object_mut().unwrap().remove("Interrupt");
    world.write(file, hooks.to_string());
    codex.trust_hooks();
    codex.for_spawning();
    slowly(lead(&world, &["spawn", "web", "--client", "codex", "--prompt", "count the files"]));
    model.wait_for("count the files");
}

#[test]
fn spawn_refuses_an_opencode_whose_plugin_is_out_of_date() {
    let world = crate::world();
    let Some(_tmux) = stage(&world, "spawn.timeout = '1s'") else { return };
    world.write("bin/opencode", "#!/bin/sh\necho 1.19.5\n");
    world.shell("chmod +x ../bin/opencode").ok();
    world.hailer(["setup", "--client", "opencode"]).ok();
    let plugin = world.home().join(".config/opencode/plugins/hailer.js");
    world.write(&plugin, fs::read_to_string(&plugin).unwrap() + "// of an earlier version\n");
    let refused = lead(&world, &["spawn", "web", "--client", "opencode"]).run().exits(1);
    assert!(
        refused.stderr.contains("not this version's plugin")
            && refused.stderr.contains("hailer setup"),
        "{refused}"
    );
}
