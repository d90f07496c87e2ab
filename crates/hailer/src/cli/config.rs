//! `hailer config`.

use hailer_core::config::Entry;
use hailer_ops::Result;
use hailer_ops::upkeep::settings::change_setting;
use serde::Serialize;

use crate::context::{Context, warn};
use crate::render::table;

#[derive(Serialize)]
struct Setting {
    #[serde(flatten)]
    entry: Entry,
    /// `default`, or the file's line.
    source: String,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Check a value and write it to config.toml, whose comments stay (not for agents)
    Set {
        /// The setting, such as mail.deadline
        key: String,
        /// Its value, such as 5m. A list is given as one argument: "--model opus"
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Go back to a setting's default (not for agents)
    Unset {
        /// The setting
        key: String,
    },
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let (key, value) = match args.action {
        None => return list(context),
        Some(Action::Set { key, value }) => (key, Some(value)),
        Some(Action::Unset { key }) => (key, None),
    };
    let entry = change_setting(&context.home, &context.caller()?, &key, value.as_deref())?;
    context.home.load_config().problems().for_each(|problem| warn(&problem));
    context.print(&entry, |it| format!("{} = {}", it.key, it.value))
}

fn list(context: &Context) -> Result<()> {
    let loaded = context.home.load_config();
    loaded.unknown.iter().for_each(warn);
    if let Some(fault) = loaded.problems().next().filter(|_| !loaded.faults.is_empty()) {
        return Err(fault);
    }
    hailer_ops::base::fault::keep_good_config(&context.home);
    let setting = |entry: Entry| {
        let line = loaded.lines.iter().find(|(key, _)| *key == entry.key);
        Setting {
            source: line
                .map_or("default".to_owned(), |(_, line)| format!("config.toml line {line}")),
            entry,
        }
    };
    let settings: Vec<_> = loaded.config.entries().into_iter().map(setting).collect();
    let file = context.home.config_file().display().to_string();
    context.print(&serde_json::json!({ "file": file, "settings": settings }), |_| {
        let rows = settings
            .iter()
            .map(|s| [s.entry.key.to_owned(), s.entry.value.clone(), s.source.clone()]);
        format!("{}\nThe file is {file}", table(["KEY", "VALUE", "FROM"], rows))
    })
}
