//! The plugin marketplace. `scripts/write-reference` makes its files from what a real `setup` writes.

use std::path::{Path, PathBuf};

use hailer_host::plugin::OPTION;
use hailer_testkit::{Claude, Codex, Model, Run, Sealed};
use serde_json::{Value, json};

use crate::codex_scene::{lead_sends, start, wait_until};
use crate::scene::script_name;

const ABOUT: &str =
    "Mail between coding agents, which wakes the idle ones. Needs the hailer program.";
const MISSING: &str = "hailer is not on the PATH, so its plugin does nothing. Install it as the README of this marketplace says.";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// In words that sh, zsh and fish read alike.
fn of_plugin(event: &str, of_setup: &str) -> String {
    let (_program, arguments) = of_setup.split_once(' ').unwrap();
    let otherwise = match event {
        "SessionStart" => format!("echo '{}'", json!({ "systemMessage": MISSING })),
        _ => "true".to_owned(),
    };
    format!("command -v hailer >/dev/null && exec hailer {arguments} {OPTION} || {otherwise}")
}

fn files() -> Vec<(String, String)> {
    let pretty = |value: Value| format!("{value:#}\n");
    let (claude, codex) =
        ("./plugins/claude", json!({"source": "local", "path": "./plugins/codex"}));
    let policy = json!({"installation": "AVAILABLE", "authentication": "ON_INSTALL"});
    let mut files = vec![
        (
            ".claude-plugin/marketplace.json".to_owned(),
            pretty(json!({
                "name": "hailer", "description": ABOUT, "owner": {"name": "hailer"},
                "plugins": [{"name": "hailer", "source": claude, "description": ABOUT}],
            })),
        ),
        (
            ".agents/plugins/marketplace.json".to_owned(),
            pretty(json!({
                "name": "hailer",
                "plugins": [{"name": "hailer", "source": codex, "policy": policy, "category": "Productivity"}],
            })),
        ),
    ];
    for (client, settings) in [("claude", "settings.json"), ("codex", "hooks.json")] {
        let world = crate::world();
        world.hailer(["setup", "--client", client]).env_remove("HAILER_HOME").ok();
        let read = |name| std::fs::read_to_string(world.home().join(format!(".{client}/{name}")));
        let mut hooks =
            serde_json::from_str::<Value>(&read(settings).unwrap()).unwrap()["hooks"].take();
        for (event, groups) in hooks.as_object_mut().unwrap() {
            for group in groups.as_array_mut().unwrap() {
                let command = &mut group["hooks"][0]["command"];
                *command = of_plugin(event, command.as_str().unwrap()).into();
            }
        }
        let skill = read("skills/hailer/SKILL.md").unwrap();
        let skill = skill.split_inclusive('\n').filter(|line| !line.starts_with("<!--")).collect();
        let manifest = json!({
            "name": "hailer", "version": env!("CARGO_PKG_VERSION"), "description": ABOUT,
            "author": {"name": "hailer"}, "license": env!("CARGO_PKG_LICENSE"),
        });
        files.extend([
            (format!("plugins/{client}/.{client}-plugin/plugin.json"), pretty(manifest)),
            (format!("plugins/{client}/hooks/hooks.json"), pretty(json!({ "hooks": hooks }))),
            (format!("plugins/{client}/skills/hailer/SKILL.md"), skill),
        ]);
    }
    files
}

#[test]
fn the_marketplace_is_current() {
    for (name, text) in files() {
        let path = repository().join(&name);
        if std::env::var_os("HAILER_WRITE_REFERENCE").is_some() {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, &text).unwrap();
        }
        let held = std::fs::read_to_string(&path).unwrap_or_default();
        assert!(held == text, "{name} is out of date; run scripts/write-reference");
    }
}

/// Has the client itself install the plugin, from a copy of the marketplace.
fn install(world: &Sealed, in_clients_environment: Run, client: &str, verb: &str) {
    let folder = world.folder("marketplace");
    let parts = [".claude-plugin", ".agents", "plugins"].map(|part| repository().join(part));
    world.program("cp").arg("-R").args(parts).arg(&folder).ok();
    let script = format!(
        "{client} plugin marketplace add {} && {client} plugin {verb} hailer@hailer",
        folder.display()
    );
    in_clients_environment.under(["/bin/sh", "-c", &script]).ok();
    script_name(world, "lead");
}

#[test]
fn claude_code_is_woken_by_the_plugin_alone_and_hears_all_once_with_setup_too() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(claude) = Claude::find(&world, &model) else { return };
    install(&world, claude.hailer(), "claude", "install");
    assert!(world.hailer(["doctor"]).run().stdout.contains("only the plugin is installed"));
    for name in ["api", "web"] {
        let Some(_tui) = Claude::find(&world, &model).unwrap().name(name).tui() else { return };
        wait_until(&world, name, "idle");
        let text = format!("news for {name}");
        lead_sends(&world, name, &text);
        let given = &model.wait_for(&text).conversation;
        let briefing = format!("You are agent '{name}'");
        assert_eq!([&text, &briefing].map(|it| given.matches(it).count()), [1, 1], "{given}");
        world.hailer(["setup", "--client", "claude"]).ok();
    }
}

#[test]
fn codex_gets_mail_by_the_plugin_alone_and_once_with_setup_too() {
    let world = crate::world();
    let model = Model::start(&world);
    let Some(codex) = Codex::find(&world, &model) else { return };
    let config = codex.folder().join("config.toml");
    let text = std::fs::read_to_string(&config).unwrap();
    world.write(&config, text.replace("plugins = false", "plugins = true"));
    install(&world, codex.hailer(), "codex", "add");
    assert!(world.hailer(["doctor"]).run().stdout.contains("only the plugin is installed"));
    for name in ["api", "web"] {
        codex.trust_hooks();
        let own = codex.clone().args(["--no-daemon"]);
        let Some(agent) = start(&world, &model, own, name) else { return };
        let text = format!("news for {name}");
        world.hailer(["send", "--to", name, "--quiet", &text]).ok();
        agent.tui.prompt("go on");
        let given = &model.wait_for(&text).conversation;
        let briefing = format!("You are agent '{name}'");
        assert_eq!([&text, &briefing].map(|it| given.matches(it).count()), [1, 1], "{given}");
        world.hailer(["setup-codex"]).ok();
    }
}

#[test]
fn its_hook_gives_way_to_that_of_setup() {
    let world = crate::world();
    let [api] = crate::scene::agents(&world, ["api"]);
    world.hailer(["setup", "--client", "claude"]).ok();
    world.hailer(["send", "--to", "api", "--quiet", "hello"]).ok();
    let input = json!({"session_id": api.session_id()}).to_string();
    let hook = || api.hailer(["hook", "PostToolUse", OPTION]).stdin(&input).ok().stdout;
    assert_eq!(hook(), "");
    world.hailer(["setup", "--client", "claude", "--remove"]).ok();
    assert!(hook().contains("hello"));
}

#[test]
fn without_the_program_it_says_so_once_and_harms_nothing() {
    let world = Sealed::without_hailer();
    for client in ["claude", "codex"] {
        let file = std::fs::read(repository().join(format!("plugins/{client}/hooks/hooks.json")));
        let file: Value = serde_json::from_slice(&file.unwrap()).unwrap();
        for (event, groups) in file["hooks"].as_object().unwrap() {
            let command = groups[0]["hooks"][0]["command"].as_str().unwrap();
            let ran = world.shell(command).env("PATH", world.root().join("bin")).ok();
            let said = (event == "SessionStart").then(|| json!({ "systemMessage": MISSING }));
            assert_eq!((ran.json_lines(), ran.stderr.as_str()), (Vec::from_iter(said), ""));
        }
    }
}
