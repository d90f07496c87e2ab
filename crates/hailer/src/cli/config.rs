//! `hailer config`.

use hailer_core::config::Entry;
use hailer_ops::Result;
use serde::Serialize;

use super::NoArguments;
use crate::context::{Context, warn};
use crate::render::table;

#[derive(Serialize)]
struct Setting {
    #[serde(flatten)]
    entry: Entry,
    /// `default`, or the file's line.
    source: String,
}

pub fn run(context: &Context, _: NoArguments) -> Result<()> {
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
