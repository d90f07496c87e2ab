//! The generated pages of the docs. `scripts/write-reference` rewrites them.

use std::path::{Path, PathBuf};

use clap::CommandFactory;
use hailer_core::client::Profile;
use hailer_core::client::ability::Ability;
use hailer_host::registry::ADAPTERS;

const COMMON: &str = "mail.deadline budget.short_limit budget.long_limit budget.exchange events.stalled_after \
    spawn.client spawn.depth flags.claude flags.codex checkouts.guard supervise.lasts runs.wake_on_message runs.concurrent \
    presence.away presence.assume ladder.question ladder.dialog ladder.stuck push.text push.daily approve.subscribe store.sync";

fn path_of(page: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(page)
}

fn holds(page: &str, text: &str) {
    let path = path_of(page);
    if std::env::var_os("HAILER_WRITE_REFERENCE").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    let held = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(held == text, "docs/{page} is out of date; run scripts/write-reference");
}

fn section(world: &hailer_testkit::Sealed, command: &clap::Command, path: &[&str]) -> String {
    let help = world.hailer(path).arg(if path.is_empty() { "help" } else { "-h" }).ok().stdout;
    // The global options are given once, at the top.
    let help =
        if path.is_empty() { &help } else { help.split("\nGlobal options:").next().unwrap() };
    let help: Vec<_> = help.trim_end().lines().map(str::trim_end).collect();
    let title = ["hailer"].iter().chain(path).copied().collect::<Vec<_>>().join(" ");
    let mut text = format!("\n## {title}\n\n```text\n{}\n```\n", help.join("\n"));
    for inner in
        command.get_subcommands().filter(|inner| inner.get_name() != "help" && !inner.is_hide_set())
    {
        text += &section(world, inner, &[path, &[inner.get_name()]].concat());
    }
    text
}

fn tools(world: &hailer_testkit::Sealed) -> String {
    let mut text = "\n## MCP tools\n\nRequired arguments are bold.\n".to_owned();
    for set in ["default", "watch", "agents", "runs", "human", "watchdog", "call", "team-chat"] {
        let mut client = crate::mcp_client::Client::start(world.hailer(["mcp", "--tools", set]));
        client.request("tools/list", serde_json::json!({}));
        text += &format!("\n### {set}\n\n| Tool | Arguments | Does |\n|---|---|---|\n");
        for tool in client.reply()["result"]["tools"].as_array().unwrap() {
            let schema = &tool["inputSchema"];
            let is_required = |name: &String| {
                schema["required"].as_array().is_some_and(|it| it.contains(&name.as_str().into()))
            };
            let names = schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
            let names: Vec<_> = names
                .map(|it| if is_required(it) { format!("**{it}**") } else { it.clone() })
                .collect();
            let [name, does] = ["name", "description"].map(|key| tool[key].as_str().unwrap());
            text += &format!("| `{name}` | {} | {does} |\n", names.join(", "));
        }
    }
    text
}

#[test]
fn the_command_reference_is_current() {
    let mut command = hailer::cli::Cli::command();
    command.build();
    let head = "# Commands\n\nGenerated from the help by `scripts/write-reference`.\n";
    let world = crate::world();
    holds("cli.md", &format!("{head}{}{}", section(&world, &command, &[]), tools(&world)));
}

#[test]
fn the_first_help_has_a_dozen_commands_on_one_small_screen_and_help_has_all() {
    let world = crate::world();
    let [first, all] = ["--help", "help"].map(|word| world.hailer([word]).ok().stdout);
    assert!(first.lines().count() < 24 && first.lines().all(|line| line.len() <= 80), "{first}");
    let lists = |help: &str, name: &str| help.contains(&format!("\n  {name} "));
    let cli = hailer::cli::Cli::command();
    assert_eq!(cli.get_subcommands().filter(|it| lists(&first, it.get_name())).count(), 12);
    for command in cli.get_subcommands() {
        assert_eq!(
            lists(&all, command.get_name()),
            !command.is_hide_set(),
            "{}",
            command.get_name()
        );
    }
}

#[test]
fn a_short_flag_has_one_meaning_in_every_command() {
    fn gather(command: &clap::Command, meanings: &mut std::collections::BTreeMap<char, String>) {
        for (short, long) in
            command.get_arguments().filter_map(|it| it.get_short().zip(it.get_long()))
        {
            assert_eq!(
                meanings.entry(short).or_insert(long.into()),
                long,
                "-{short} of {}",
                command.get_name()
            );
        }
        command.get_subcommands().for_each(|inner| gather(inner, meanings));
    }
    let (mut cli, mut meanings) = (hailer::cli::Cli::command(), Default::default());
    cli.build();
    gather(&cli, &mut meanings);
    assert_eq!(meanings[&'n'], "last");
}

#[test]
fn the_settings_reference_is_current() {
    let head = "# Settings\n\nGenerated by `scripts/write-reference`.\n\n\
        `hailer config` shows each value, where it came from and the path of `config.toml`. \
        `hailer config set KEY VALUE` changes one, and `hailer config unset KEY` restores its default. \
        In the file, the key `mail.deadline` is `deadline` under `[mail]`. Durations read `500ms`, `90s`, `5m`, `2h` or `7d`.\n\n\
        An unknown key is a warning. While the file has a mistake, \
        [the last good settings are used](upkeep.md#a-mistake-in-the-settings).\n";
    let entries = hailer_core::Config::default().entries();
    let table = |title: &str, is_common: bool| {
        let chosen = entries
            .iter()
            .filter(|it| COMMON.split_whitespace().any(|key| key == it.key) == is_common);
        let rows: String = chosen
            .map(|it| format!("| `{}` | `{}` | {} |\n", it.key, it.value, it.meaning))
            .collect();
        format!("\n## {title}\n\n| Key | Default | Meaning |\n|---|---|---|\n{rows}")
    };
    assert!(COMMON.split_whitespace().all(|key| entries.iter().any(|it| it.key == key)));
    holds(
        "config.md",
        &[head, &table("Settings that people change", true), &table("For tuning", false)].concat(),
    );
}

fn ability_row(ability: Ability, profiles: &[&Profile]) -> String {
    let cell = |profile: &&Profile| {
        let lacks = profile.lacks.iter().filter(|lack| lack.ability == ability);
        let lacks = lacks.map(|lack| match lack.edition {
            Some(edition) => format!("**Not with {edition}.** {}", lack.instead),
            None => format!("**No.** {}", lack.instead),
        });
        lacks.reduce(|all, next| format!("{all} {next}")).unwrap_or_else(|| "Yes".to_owned())
    };
    let cells: Vec<_> = profiles.iter().map(cell).collect();
    format!("| {} | {} |\n", ability.promise(), cells.join(" | "))
}

#[test]
fn the_table_of_abilities_is_current() {
    const START: &str = "<!-- abilities -->\n";
    let profiles: Vec<_> = ADAPTERS.iter().map(|adapter| adapter.profile()).collect();
    let titles: Vec<_> = profiles.iter().map(|profile| profile.title).collect();
    let head =
        format!("| Promise | {} |\n|---|{}\n", titles.join(" | "), "---|".repeat(titles.len()));
    let rows: String = Ability::ALL.iter().map(|&it| ability_row(it, &profiles)).collect();

    let page = std::fs::read_to_string(path_of("clients.md")).unwrap();
    let (before, rest) = page.split_once(START).unwrap();
    let after = &rest[rest.find("<!-- /abilities -->").unwrap()..];
    holds("clients.md", &format!("{before}{START}\n{head}{rows}\n{after}"));
}
