//! The text for `hailer schedule`.

use hailer_core::Timestamp;
use hailer_core::text::{excerpt, list};
use hailer_ops::team::schedule::ScheduleView;

use crate::render::{clock, table};

pub fn removed(schedule: &ScheduleView) -> String {
    format!("Removed schedule {}.", schedule.id)
}

pub fn listing(schedules: &[ScheduleView], now: Timestamp) -> String {
    let rows = schedules.iter().map(|schedule| {
        let what = match (&schedule.text, schedule.to.as_slice()) {
            (None, _) => format!("check the roster of #{}", schedule.room),
            (Some(text), []) => format!("to #{}: {}", schedule.room, excerpt(text, 40)),
            (Some(text), to) => format!("to {}: {}", list(to), excerpt(text, 40)),
        };
        [
            schedule.id.clone(),
            schedule.cron.as_ref().map_or("once".to_owned(), |line| {
                format!("{} ({})", excerpt(line, 40), schedule.zone)
            }),
            schedule.next_run.map_or("finished".to_owned(), |at| clock(at, now)),
            schedule.last_run.map_or("never".to_owned(), |at| clock(at, now)),
            schedule.runs.to_string(),
            what,
        ]
    });
    if schedules.is_empty() {
        "No schedules.".to_owned()
    } else {
        table(["ID", "WHEN", "NEXT (LOCAL)", "LAST", "RUNS", "WHAT"], rows)
    }
}
