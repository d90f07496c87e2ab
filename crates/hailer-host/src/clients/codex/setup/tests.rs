use std::fs;

use serde_json::{Value, json};

use super::*;
use crate::clients::codex::CLIENT;
use crate::setup::Level;

struct User {
    request: Request,
    _home: tempfile::TempDir,
}

impl User {
    fn with_config(config: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let request = Request {
            auto_register: None,
            alias: false,
            replace_agent_chat: false,
            client: CLIENT,
            home: home.path().into(),
            config_dir: home.path().join(".codex"),
            scope: Scope::User,
            program: home.path().join("hailer"),
            hailer_home: None,
            mail_dir: "/state/mail".into(),
            remove: false,
            accept_inbound: false,
            experimental: false,
        };
        fs::create_dir(&request.config_dir).unwrap();
        fs::write(&request.program, "").unwrap();
        let user = Self { request, _home: home };
        user.write("config.toml", config);
        user
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.request.config_dir.join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.request.config_dir.join(name)).unwrap()
    }

    fn run(&self, remove: bool) -> Plan {
        let plan = plan(&Request { remove, ..self.request.clone() }).unwrap();
        plan.apply().unwrap();
        plan
    }

    fn approval(&self, position: &str, hash: &str) -> String {
        let file = self.request.config_dir.join("hooks.json");
        format!("\n[hooks.state.\"{}:{position}\"]\ntrusted_hash = \"{hash}\"\n", file.display())
    }
}

#[test]
fn removal_gives_back_the_users_config_byte_for_byte() {
    for config in [
        "# mine\nmodel = 'x'   # why\n\n[tui]\nanimations = false\n",
        "model = \"x\"\r\n",
        "model = 'x'\r\nnotes = '''\none\r\ntwo\n'''\n[tui]\r\nanimations = false\n",
        "\u{feff}model = 'x'\n",
        "model = 'x'\r\n[tui]\r\nterminal_title = ['project']\n",
        "model = 'x'",
        "model = 'x'\r\n# no line end",
        "",
        "mcp_servers = { docs = { command = 'npx' } }\n",
        "mcp_servers.docs.command = 'npx'\n",
        "sandbox_workspace_write = { writable_roots = [\"/a\"] }\ntui.terminal_title = ['project']\n",
        "[sandbox_workspace_write]\nwritable_roots = [\n  \"/a\", # data\n]\n",
        "[sandbox_workspace_write]\nwritable_roots = []\n",
    ] {
        let user = User::with_config(config);
        user.run(false);
        let set = user.read("config.toml");
        assert!(set.contains("\"/state/mail\"") && set.contains("\"thread-id\""), "{set}");
        assert!(user.run(false).changes.is_empty());
        user.run(true);
        assert_eq!(user.read("config.toml"), config);
        assert!(!user.request.config_dir.join("hooks.json").exists());
    }
}

#[test]
fn new_lines_end_as_the_one_above_does_and_the_others_keep_their_ends() {
    let theirs = "\u{feff}model = 'x'\nprofile = 'y'\r\n";
    let user = User::with_config(theirs);
    user.run(false);
    let set = user.read("config.toml");
    let ours = set.strip_prefix(theirs).unwrap();
    assert!(ours.split_inclusive('\n').all(|line| line.ends_with("\r\n")), "{ours:?}");
}

#[test]
fn the_users_hooks_keep_their_trust_before_and_behind_ours() {
    let group = |command| json!({"hooks": [{"type": "command", "command": command}]});
    let user = User::with_config("");
    user.write("hooks.json", &json!({"hooks": {"Stop": [group("first")]}}).to_string());
    let first = user.approval("stop:0:0", "first");
    user.write("config.toml", &first);
    user.run(false);
    let mut hooks: Value = serde_json::from_str(&user.read("hooks.json")).unwrap();
    assert_eq!(hooks["hooks"]["Stop"][0], group("first"));

    hooks["hooks"]["Stop"].as_array_mut().unwrap().push(group("last"));
    user.write("hooks.json", &hooks.to_string());
    let later = user.approval("stop:1:0", "ours") + &user.approval("stop:2:0", "last");
    user.write("config.toml", &(user.read("config.toml") + &later));
    user.run(true);
    assert_eq!(user.read("config.toml"), first + &user.approval("stop:1:0", "last"));
}

#[test]
fn setup_approves_nothing_and_says_so() {
    let user = User::with_config("");
    assert!(user.run(false).notes[0].starts_with("You must still approve"));
    assert!(!user.read("config.toml").contains("trusted_hash"));
    let findings = check(&user.request.config_dir, None);
    assert_eq!(findings[0].level, Level::Fault);
    assert!(findings[0].what.ends_with("are not trusted, so Codex skips them"));
}

#[test]
fn a_broken_config_is_refused_with_its_line() {
    for (config, said) in [
        ("model = 'x'\nnonsense\n", "is not valid TOML at line 2"),
        ("\nsandbox_workspace_write.writable_roots = '/a'\n", "line 2: `sandbox_workspace_write"),
    ] {
        let error = plan(&User::with_config(config).request).unwrap_err().to_string();
        assert!(error.contains(said), "{error}");
    }
}
