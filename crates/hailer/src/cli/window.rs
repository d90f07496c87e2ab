//! `-n` and `--since`, which mean the same in every command that lists what has happened.

use hailer_core::Timestamp;
use hailer_core::time::parse_duration;
use hailer_ops::Result;

const USUAL: u32 = 20;
/// The most that `--since` alone shows.
const MOST: u32 = 10_000;

#[derive(clap::Args)]
pub struct Window {
    /// Show the latest N [default: 20, or with --since 10000]
    #[arg(long, short = 'n', alias = "limit", value_name = "N")]
    pub last: Option<u32>,
    /// Only those of this long ago or newer, such as 30m or 2d
    #[arg(long, value_name = "DURATION")]
    since: Option<String>,
}

impl Window {
    pub fn most(&self) -> u32 {
        self.last.unwrap_or(if self.since.is_some() { MOST } else { USUAL })
    }

    /// The oldest time that is shown.
    pub fn start(&self) -> Result<Timestamp> {
        let age = self.since.as_deref().map(parse_duration).transpose()?;
        Ok(age.and_then(|age| Timestamp::now().checked_sub(age).ok()).unwrap_or(Timestamp::MIN))
    }
}
