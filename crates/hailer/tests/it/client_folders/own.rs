//! What `setup` takes for its own.

use std::fs;

use serde_json::{Value, json};

use super::read_json;

fn group(command: &str) -> Value {
    json!({"hooks": [{"type": "command", "command": command}]})
}

#[test]
fn the_users_own_hooks_are_untouched_whatever_they_are_called() {
    let world = crate::world();
    let wrapper = world.write("wrappers/hailer", "#!/bin/sh\nchime; exec hailer \"$@\"\n");
    let commands = [
        "/opt/hailer-chime.sh hook Stop",
        "/opt/hailer.py hook Stop",
        "chime;/usr/bin/hailer hook Stop",
        "hailer hook Stop --home /x;chime",
        "hailer hook Stop --home \"$(pick-home)\"",
        "hailer hook SessionEnd",
        &format!("{} hook Stop", wrapper.display()),
    ];
    let theirs = json!({"hooks": {"Stop": commands.map(group)}});
    for (client, file) in
        [("claude", "home/.claude/settings.json"), ("codex", "home/.codex/hooks.json")]
    {
        let file = world.write(file, format!("{theirs:#}"));
        for _ in 0..2 {
            world.hailer(["setup", "--client", client]).ok();
            let mut groups = read_json(&file)["hooks"]["Stop"].as_array().unwrap().clone();
            groups.pop();
            assert_eq!(json!(groups), theirs["hooks"]["Stop"]);
        }
        world.hailer(["setup", "--client", client, "--remove"]).ok();
        assert_eq!(fs::read_to_string(file).unwrap(), format!("{theirs:#}"));
    }
}

#[test]
fn the_users_own_servers_and_rules_are_untouched() {
    let world = crate::world();
    let files = [
        ("home/.claude/settings.json", r#"{"permissions": {"allow": ["Bash(hailer send *)"]}}"#),
        (
            "home/.claude.json",
            r#"{"mcpServers": {"hailer": {"command": "/opt/hailer-logged.sh", "args": ["mcp"]}}}"#,
        ),
        (
            "home/.codex/config.toml",
            "[mcp_servers.hailer]\ncommand = \"/opt/hailer-logged.sh\"\nargs = [\"mcp\"]\n",
        ),
        (
            "home/.config/opencode/opencode.json",
            r#"{"mcp": {"hailer": {"command": ["/opt/hailer_logged", "mcp"]}}}"#,
        ),
    ];
    let files = files.map(|(file, text)| (world.write(file, text), text));
    let all_are_untouched = || {
        files.iter().for_each(|(file, text)| assert_eq!(fs::read_to_string(file).unwrap(), *text));
    };
    world.hailer(["setup", "--remove"]).ok();
    all_are_untouched();
    world.hailer(["setup"]).ok();
    world.hailer(["setup", "--remove"]).ok();
    all_are_untouched();
}

#[test]
fn removal_puts_back_the_hooks_of_agent_chat_that_setup_replaced() {
    let world = crate::world();
    world.write("home/agent-chat/agent-chat", "#!/bin/sh\n");
    let hooks = |event| [group(&format!("~/agent-chat/agent-chat hook {event}")), group("chime")];
    let theirs =
        json!({"hooks": {"Stop": hooks("Stop"), "Notification": [hooks("Notification")[0]]}});
    let files = ["home/.claude/settings.json", "home/.codex/hooks.json"];
    let files = files.map(|file| world.write(file, theirs.to_string()));
    for _ in 0..2 {
        world.hailer(["setup", "--replace-agent-chat"]).ok();
        assert!(files.iter().all(|it| !fs::read_to_string(it).unwrap().contains("agent-chat")));
        world.hailer(["setup"]).ok();
        world.hailer(["setup", "--remove"]).ok();
        files.iter().for_each(|file| assert_eq!(read_json(file), theirs));
    }

    // Those that the user took out stay out.
    world.hailer(["setup"]).ok();
    let mut settings = read_json(&files[0]);
    settings["hooks"]["Stop"].as_array_mut().unwrap().remove(0);
    world.write(&files[0], settings.to_string());
    world.hailer(["setup", "--remove"]).ok();
    assert_eq!(read_json(&files[0])["hooks"]["Stop"], json!([group("chime")]));
}
