//! `hailer demo`.

use hailer_ops::Result;

use super::NoArguments;
use super::context::Context;
use super::render::{BOLD, DIM, GOOD};
use crate::demo::{Step, play};

const OPENING: &str = "The agents here are scripted stand-ins, not real clients or models. The store, hooks, inbox\n\
    sockets and daemon are real, and live in a throwaway home. Nothing of yours is touched.";
const CLOSING: &str = "To do this with your own agents: hailer setup";

pub fn run(context: &Context, _: NoArguments) -> Result<()> {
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
