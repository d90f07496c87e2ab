//! What `setup` does to the files of each client. No client is started.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hailer_host::registry::ADAPTERS;
use hailer_testkit::Sealed;

/// Each file below the folder, but for backups.
fn files(folder: &Path) -> BTreeMap<PathBuf, String> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let below = |path: PathBuf| match path.is_dir() {
        true => files(&path),
        false => [(path.clone(), std::fs::read_to_string(path).unwrap())].into(),
    };
    paths.filter(|path| !path.ends_with("hailer-backups")).flat_map(below).collect()
}

fn write_own_settings(world: &Sealed) {
    let hook =
        r#""hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}"#;
    let servers = r#""mcpServers": {"docs": {"command": "docs"}}"#;
    let own = [
        (
            ".qwen/settings.json",
            format!(
                "{{\n\t// mine\n\t{hook},\n\t\"permissions\": {{\"allow\": [\"Bash(hailer who *)\"]}}\n}}"
            ),
        ),
        (".gemini/settings.json", format!("{{\r\n  {servers}\r\n}}\r\n")),
        (".pi/agent/mcp.json", r#"{"mcpServers":{}}"#.to_owned()),
        (".config/kilo/kilo.jsonc", "{\n  // mine\n  \"model\": \"a/b\",\n}\n".to_owned()),
        (".copilot/settings.json", r#"{"experimental": false}"#.to_owned()),
    ];
    for (path, text) in own {
        world.write(world.home().join(path), text);
    }
}

#[test]
fn removal_leaves_every_file_as_it_was() {
    for (has_own, scope) in [(false, None), (true, None), (true, Some("--project"))] {
        let world = crate::world();
        has_own.then(|| write_own_settings(&world));
        let all = || (files(&world.home()), files(&world.project()));
        let before = all();
        // What a project's set-up adds to Codex's own settings stays, as other projects may need it.
        let is_exact = |client| scope.is_none() || client != hailer_host::clients::codex::CLIENT;
        for adapter in ADAPTERS.iter().filter(|it| is_exact(it.client())) {
            let setup =
                || world.hailer(["setup", "--client", adapter.client().as_str()]).args(scope);
            setup().arg("--experimental").ok();
            assert_ne!(all(), before);
            assert!(setup().ok().stdout.contains("nothing to change"), "{}", adapter.client());
            setup().arg("--remove").ok();
            assert_eq!(all(), before, "{}", adapter.client());
        }
    }
}

#[test]
fn experimental_features_are_turned_on_only_with_the_users_consent() {
    let world = crate::world();
    let Some(tmux) = world.tmux() else { return };
    let is_on = || {
        std::fs::read_to_string(world.home().join(".copilot/settings.json"))
            .is_ok_and(|it| it.contains("true"))
    };
    let setup = || world.hailer(["setup", "--client", "copilot"]);
    assert!(setup().ok().stdout.contains("hailer setup --experimental") && !is_on());
    assert!(world.hailer(["doctor"]).run().stdout.contains("only a typed line can wake it"));

    for answer in ["", "y"] {
        setup().arg("--remove").ok();
        let pane = tmux.open(setup());
        pane.wait_for("Turn them on? [y/N]");
        pane.type_line(answer);
        pane.wait_for("Go ahead?");
        pane.type_line("");
        pane.wait_until_dead();
        assert_eq!(is_on(), answer == "y");
    }
}
