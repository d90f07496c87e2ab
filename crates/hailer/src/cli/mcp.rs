//! `hailer mcp`.

use hailer_ops::Result;

use crate::context::Context;
use crate::mcp;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "TOOLSET", value_delimiter = ',', default_value = mcp::DEFAULT)]
    #[arg(help = format!("The toolsets to offer, from: {}", mcp::choices().join(", ")))]
    tools: Vec<String>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    mcp::serve(context.clone(), mcp::pick(&args.tools)?)
}
