//! `hailer man`.

use std::path::PathBuf;

use clap::CommandFactory;
use hailer_core::refusal;
use hailer_ops::Result;

use super::Cli;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// The folder, such as ~/.local/share/man/man1
    folder: PathBuf,
}

pub fn run(context: &Context, Args { folder }: Args) -> Result<()> {
    std::fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
        .map_err(|error| {
            refusal!(BadFolder, "cannot write in {}: {error}", folder.display())
                .hint("name a folder that you can write in")
        })?;
    context.print(&serde_json::json!({ "folder": folder.to_string_lossy() }), |_| {
        format!("Wrote the manual pages into {}.", folder.display())
    })
}
