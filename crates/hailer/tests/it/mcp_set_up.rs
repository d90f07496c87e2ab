//! `hailer setup` registers the MCP server with each client, and takes it out again.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use hailer_testkit::until;
use serde_json::{Value, json};

fn read(file: &Path) -> String {
    fs::read_to_string(file).unwrap()
}

fn parsed(file: &Path) -> Value {
    serde_json::from_str(&read(file)).unwrap()
}

#[test]
fn each_client_gets_the_server_once_keeps_the_users_options_and_loses_it_on_remove() {
    for (client, file, theirs) in [
        ("claude", ".claude.json", "{\n\t\"primaryApiKey\": \"made-up\",\n\t\"mcpServers\": {}\n}"),
        ("codex", ".codex/config.toml", "# mine\n[mcp_servers.other]\ncommand = 'x' # why\n"),
        ("opencode", ".config/opencode/opencode.json", "{ \"permission\": {\"*\": \"ask\"} }\n"),
        ("opencode", ".config/opencode/opencode.json", "{\n  // mine\n  \"mcp\": {}, // none\n}\n"),
        ("opencode", ".config/opencode/opencode.jsonc", "// mine\n{ \"model\": \"a/b\" }\n"),
    ] {
        let world = crate::world();
        let file = world.write(world.home().join(file), theirs);
        let setup = || world.hailer(["setup", "--client", client]);
        let warned = || world.hailer(["doctor"]).run().stdout.contains("MCP server");
        assert!(!setup().arg("--json").ok().stdout.contains("made-up"), "a key is in the diff");
        assert!(read(&file).contains("\"mcp\",") && !warned(), "{}", read(&file));

        let edited = read(&file).replace("\"mcp\",", "\"mcp\", \"--tools\", \"all\",");
        fs::write(&file, &edited).unwrap();
        assert_eq!(setup().json()["clients"][0]["changes"], json!([]));
        fs::write(&file, theirs).unwrap();
        assert!(warned(), "{client}");
        fs::write(&file, &edited).unwrap();
        setup().arg("--remove").ok();
        assert_eq!(read(&file), theirs);
    }
}

#[test]
fn of_opencodes_two_files_the_one_with_the_server_or_the_rule_to_ask_is_edited() {
    let world = crate::world();
    let (plain, asking) = (r#"{"model": "a/b"}"#, r#"{"permission": {"*": "ask"}}"#);
    let json = world.write("home/.config/opencode/opencode.json", plain);
    let jsonc = world.write(json.with_extension("jsonc"), asking);
    let setup = || world.hailer(["setup", "--client", "opencode"]);
    setup().ok();
    assert_eq!(parsed(&jsonc)["permission"]["hailer_send_message"], "allow");
    assert_eq!(
        (&parsed(&jsonc)["mcp"]["hailer"]["command"][1], &*read(&json)),
        (&json!("mcp"), plain)
    );

    let by_hand = r#"{"model": "a/b", "mcp": {"hailer": {"command": ["hailer", "mcp"]}}}"#;
    fs::write(&json, by_hand).unwrap();
    setup().arg("--remove").ok();
    assert_eq!([read(&json), read(&jsonc)], [plain, asking]);

    fs::write(&json, by_hand).unwrap();
    setup().ok();
    assert!(read(&json).contains("/hailer\",") && read(&jsonc) == asking, "{}", read(&json));

    fs::write(&jsonc, "{\n  // mine\n  model: 1\n}").unwrap();
    let said = setup().ok().stdout;
    assert!(said.contains("opencode.jsonc is left alone, as it is not valid at line 3"), "{said}");
}

#[test]
fn a_project_gets_a_server_of_its_own_and_nothing_is_left_after_remove() {
    let world = crate::world();
    let before = fs::read_dir(world.project()).unwrap().count();
    let run = |extra: &[&str]| {
        for client in ["claude", "codex", "opencode"] {
            world.hailer(["setup", "--project", "--client", client]).args(extra).ok();
        }
    };
    run(&[]);
    let state = world.home().join(".claude.json");
    let own = &parsed(&state)["projects"][world.project().to_str().unwrap()];
    assert_eq!(own["mcpServers"]["hailer"]["args"][0], "mcp");
    assert_eq!(state.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    for file in [".codex/config.toml", ".opencode/opencode.json"] {
        assert!(read(&world.project().join(file)).contains("\"mcp\","));
    }
    run(&["--remove"]);
    assert!(!state.exists());
    assert_eq!(fs::read_dir(world.project()).unwrap().count(), before);
}

#[test]
fn what_a_running_claude_code_writes_during_setup_is_kept() {
    let world = crate::world();
    let state = world.write("home/.claude.json", r#"{"numStartups": 1}"#);
    let lock = world.folder("home/.claude.json.lock");
    // A lock from the future never goes stale, however slow this machine is.
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(3600);
    fs::File::open(&lock).unwrap().set_modified(later).unwrap();
    let setup = world.hailer(["setup", "--client", "claude"]).spawn();
    until("setup to reach the lock", || {
        world.home().join(".claude/commands/rearm-watch.md").exists()
    });
    fs::write(&state, r#"{"numStartups": 2}"#).unwrap();
    fs::remove_dir(&lock).unwrap();
    setup.wait().ok();
    let state = parsed(&state);
    assert!(state["numStartups"] == 2 && state["mcpServers"]["hailer"].is_object(), "{state}");
    assert!(!lock.exists());
}

#[test]
fn another_server_of_that_name_is_left_alone_and_its_tools_are_not_allowed() {
    let world = crate::world();
    let theirs = r#"{"mcpServers": {"hailer": {"command": "taxi"}}}"#;
    let state = world.write("home/.claude.json", theirs);
    assert!(world.hailer(["setup", "--client", "claude"]).ok().stdout.contains("left alone"));
    assert_eq!(read(&state), theirs);
    assert!(!read(&world.home().join(".claude/settings.json")).contains("mcp__"));
}
