//! The clock's readings, by which a jump ahead is not believed at once.

use hailer_core::Timestamp;
use hailer_core::clock::Readings;
use hailer_host::home::Home;

use crate::Work;

pub(crate) const NOTE: &str = "clock";

impl Work<'_> {
    /// The time by which to judge that something is old enough to be deleted or given up.
    pub(crate) fn surely_now(&self) -> Timestamp {
        readings(self.home).surely(self.now)
    }
}

pub(crate) fn readings(home: &Home) -> Readings {
    home.read_note(NOTE).unwrap_or_default()
}
