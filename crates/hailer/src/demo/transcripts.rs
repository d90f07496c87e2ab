//! The transcripts that the scripted team is made to have, as its client would have written them.

use std::path::Path;

use hailer_core::Timestamp;
use hailer_ops::Result;
use serde_json::{Value, json};

use super::failed;
use super::past::minutes_before;

/// An agent's last turn: how many minutes ago it began, its prompt, its commands with their output, and its words.
type Turn =
    (&'static str, u64, &'static str, &'static [(&'static str, &'static str)], &'static str);

#[rustfmt::skip]
const TURNS: [Turn; 6] = [
    ("api", 31, "Take over the backfill, in batches of 500.", &[("cat scripts/backfill.py", "import ledger\nBATCH = 5000"), ("scripts/backfill.py --batch 500 --dry-run", "48,210 orders, 1,377 refunds, 0 mismatches")], "The dry run is clean. I am adding a resume point, so that a failed batch is not run twice."),
    ("docs", 88, "The contract is final, so the page can be finished.", &[("make docs", "14 pages built")], "The refunds page is written, with an example of a partial refund."),
    ("lead", 14, "Where do we stand?", &[("hailer tasks", "3 open")], "The endpoint is approved and the docs are done. The backfill waits for a go-ahead."),
    ("migrator", 104, "Go ahead with the backfill.", &[("psql -c 'select count(*) from ledger'", "48210")], "Starting the backfill on staging."),
    ("reviewer", 22, "Please check the backfill script while it runs dry.", &[("git diff main -- scripts", "1 file changed, 41 insertions(+)"), ("pytest tests/backfill", "18 passed in 4.2s")], "The tests pass. Checking what happens when two batches overlap."),
    ("storefront", 44, "Use the fixtures for now, and run the browser tests.", &[("npm test", "Error: the fixtures are stale")], "The fixtures are stale, so I will make them again."),
];

pub fn last_words(agent: &str) -> Option<&'static str> {
    TURNS.iter().find(|turn| turn.0 == agent).map(|turn| turn.4)
}

pub fn write(root: &Path, now: Timestamp) -> Result<()> {
    let folder = root.join(".claude/projects/shop");
    std::fs::create_dir_all(&folder).map_err(failed)?;
    for (name, minutes, prompt, commands, words) in TURNS {
        let mut blocks = vec![("user", json!({ "type": "text", "text": prompt }))];
        for (command, output) in commands {
            blocks.push((
                "assistant",
                json!({ "type": "tool_use", "name": "Bash", "input": { "command": command } }),
            ));
            blocks.push(("user", json!({ "type": "tool_result", "content": output })));
        }
        blocks.push(("assistant", json!({ "type": "text", "text": words })));
        let line = |(step, (speaker, block)): (u64, (&str, Value))| {
            let usage = json!({ "input_tokens": 900 * step, "cache_read_input_tokens": 2100 * (120 - minutes), "output_tokens": 340 * step });
            let message =
                json!({ "id": format!("{name}-{step}"), "content": [block], "usage": usage });
            let at = minutes_before(now, minutes - step);
            format!("{}\n", json!({ "type": speaker, "timestamp": at, "message": message }))
        };
        let text: String = (0..).zip(blocks).map(line).collect();
        std::fs::write(folder.join(format!("{name}.jsonl")), text).map_err(failed)?;
    }
    Ok(())
}
