//! `hailer doctor`.

use std::rc::Rc;

use hailer_core::refusal;
use hailer_core::text::{count, visible};
use hailer_host::setup::Level;
use hailer_host::world::Machine;
use hailer_ops::Result;
use hailer_ops::views::doctor::{Check, diagnose};

use crate::context::Context;
use crate::render::{BAD, DIM, GOOD, WARN};

#[derive(clap::Args)]
pub struct Args {
    /// Try what hailer needs of this system, in a throwaway home, and print a report for a bug
    #[arg(long)]
    self_test: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let diagnosis = if args.self_test {
        crate::demo::self_test::run()?
    } else {
        diagnose(&context.home, &std::env::current_dir().unwrap_or_default(), Rc::new(Machine))
    };
    context.print(&diagnosis, |diagnosis| diagnosis.checks.iter().map(line).collect())?;
    match diagnosis.checks.iter().filter(|check| check.finding.level == Level::Fault).count() {
        0 => Ok(()),
        faults => Err(refusal!(Unhealthy, "{} found", count(faults, "fault"))),
    }
}

fn line(check: &Check) -> String {
    let (word, style) = match check.finding.level {
        Level::Ok => ("ok", GOOD),
        Level::Warn => ("warn", WARN),
        Level::Fault => ("FAULT", BAD),
    };
    let fix = check
        .finding
        .fix
        .as_ref()
        .map(|fix| format!("{:16}{DIM}fix:{DIM:#} {}\n", "", visible(fix)));
    format!(
        "{style}{word:6}{style:#}{:10}{}\n{}",
        check.area,
        visible(&check.finding.what),
        fix.unwrap_or_default()
    )
}
