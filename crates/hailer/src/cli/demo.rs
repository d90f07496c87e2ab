//! `hailer demo`.

use hailer_ops::Result;

use crate::access::Access;
use crate::context::Context;
use crate::demo::{Step, play, team};
use crate::render::{BOLD, DIM, GOOD};
use crate::web::Server;

const OPENING: &str = "The agents here are scripted stand-ins, not real clients or models. The \
                       store, hooks, inbox\nsockets and daemon are real, and live in a throwaway \
                       home. Nothing of yours is touched.";
const CLOSING: &str = "To see a whole team at a glance: hailer demo --web, or hailer demo --top\n\
                       To do this with your own agents: hailer setup";

#[derive(clap::Args)]
pub struct Args {
    /// Show a scripted team on the live page, until Ctrl-C [default: any free port]
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "0")]
    web: Option<u16>,
    /// Show the same team in the terminal dashboard
    #[arg(long, conflicts_with = "web")]
    top: bool,
}

fn on_the_page(context: &Context, port: u16) -> Result<()> {
    let server = Server::bind((std::net::Ipv4Addr::LOCALHOST, port).into(), Vec::new())?;
    if !context.json {
        context.print(&format!("{OPENING}\n "), |text| text.clone())?;
    }
    team::gather(|home| super::web::serve(context, server, home, Access::Human, false))
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    if let Some(port) = args.web {
        return on_the_page(context, port);
    }
    if args.top {
        crate::top::require_terminal(context.json)?;
        context.print(OPENING, str::to_owned)?;
        return team::gather(|home| crate::top::run(home, Access::Human, String::new()));
    }
    let mut steps = Vec::new();
    if !context.json {
        context.print(OPENING, str::to_owned)?;
    }
    play(&mut |step| {
        if !context.json {
            context.print(&step, text)?;
        }
        steps.push(step);
        Ok(())
    })?;
    context
        .print(&serde_json::json!({ "note": OPENING, "steps": steps }), |_| format!("\n{CLOSING}"))
}

fn text(step: &Step) -> String {
    let indented = |text: &str, lead: &str| {
        text.lines()
            .map(|line| format!("{lead}{line}").trim_end().to_owned() + "\n")
            .collect::<String>()
    };
    match step {
        Step::Scene { title } => format!("\n{BOLD}== {title}{BOLD:#}"),
        Step::Command { agent, line, output } => {
            format!("\n{DIM}{agent} (stand-in) ${DIM:#} {line}\n{}", indented(output, "  "))
        }
        Step::Model { agent, when, text } => {
            format!(
                "\n{DIM}{agent}'s model is given, {when}:{DIM:#}\n{}",
                indented(text, &format!("  {GOOD}│{GOOD:#} "))
            )
        }
    }
}
