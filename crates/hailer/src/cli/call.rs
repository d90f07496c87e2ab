//! `hailer call`.

use hailer_ops::Result;
use hailer_ops::human::calls::Request;

use crate::context::Context;
use crate::render::call::{news, transcript};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Ring, say the opening line and wait for the reply; returns within 25 s
    Start {
        /// Plain sentences; ids, logs and URLs are not read aloud
        text: String,
    },
    /// Say something in your call and wait for the reply; returns within 25 s
    Say {
        /// Leave it out to go on listening
        text: Option<String>,
    },
    /// Show all that was said in a call
    Transcript {
        /// The call's number; by default the latest
        number: Option<i64>,
    },
    /// Hang up. The human can end anyone's call
    End {
        /// Last words
        text: Option<String>,
    },
    /// Make a call that has been opened
    #[command(hide = true)]
    Run { number: i64 },
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let request = match &args.step {
        Step::Start { text } => Request::Start(text),
        Step::Say { text } => Request::Say(text.as_deref()),
        Step::End { text } => Request::End(text.as_deref()),
        Step::Transcript { number } => {
            return context.print(&context.open()?.call_transcript(*number)?, transcript);
        }
        Step::Run { number } => return crate::daemon::conduct_call(&context.home, *number),
    };
    context.open()?.talk(&context.caller()?, request, None, |call| {
        context.print(call, |call| news(call, "`hailer call say`"))
    })
}
