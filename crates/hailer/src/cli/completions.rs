//! `hailer completions`.

use clap::CommandFactory;
use hailer_ops::Result;

use super::Cli;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "hailer", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    context.print(&serde_json::json!({ "script": script }), |_| script.clone())
}
