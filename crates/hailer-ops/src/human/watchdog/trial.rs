//! The check that arming makes, so that whoever wrote a condition sees at once what it does.

use hailer_core::human::watchdog::Condition;
use hailer_core::{Refusal, refusal};

use super::check::check_condition;
use super::name;
use crate::{Hailer, Result};

/// Records the result, and neither fires nor reports. Returns a warning if the check failed.
pub(super) fn try_watchdog(hailer: &mut Hailer, id: i64) -> Result<Option<Refusal>> {
    let dog = hailer.store.read()?.watchdog(id)?;
    let (Some(dog), None) = (dog, hailer.switch()?.by) else {
        return Ok(None);
    };
    if matches!(dog.condition, Condition::Prompt { .. } | Condition::Run { .. }) {
        return Ok(None);
    }
    let finding = check_condition(hailer, &dog)?;
    let fault = finding.fault().map(str::to_owned);
    hailer.write(|work| match work.watchdog(id)? {
        // The daemon may have checked it meanwhile.
        Some(mut stored) if stored == dog => {
            stored.note_trial(finding);
            Ok(work.put_watchdog(Some(id), &stored).map(drop)?)
        }
        _ => Ok(()),
    })?;
    let quiet = match dog.condition {
        Condition::Check { .. } => {
            "; if this only means \"not yet\", have the check exit 1 with nothing on stderr"
        }
        _ => "",
    };
    Ok(fault.map(|why| {
        let id = name(id);
        refusal!(CheckFails, "{id} is armed, but its check fails: {why}")
            .hint(format!("correct it with `hailer watchdog retarget {id}`{quiet}"))
    }))
}
