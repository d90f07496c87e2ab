//! Times whole processes beside a floor program, in one run, and prints the tables of `docs/performance.md`.
//!
//! Run it with `scripts/bench [PART]...`.

mod call;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/it/call_rig.rs"]
mod call_rig;
mod checkout;
mod crowd;
mod events;
mod idle;
mod link;
#[allow(dead_code)]
#[path = "../../tests/it/link_rig.rs"]
mod link_rig;
mod measure;
mod need;
mod processes;
mod ring;
mod runs;
#[path = "../../tests/it/subscribe_rig.rs"]
mod subscribe_rig;
mod wait;
mod web;
#[allow(dead_code)]
#[path = "../../tests/it/web_client.rs"]
mod web_client;

mod who;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use hailer_testkit::Sealed;

const PARTS: &[(&str, fn())] = &[
    ("processes", processes::run),
    ("checkout", checkout::run),
    ("who", who::run),
    ("crowd", crowd::run),
    ("idle", idle::run),
    ("ring", ring::run),
    ("need", need::run),
    ("link", link::run),
    ("call", call::run),
    ("runs", runs::run),
    ("events", events::run),
    ("web", web::run),
    ("wait", wait::run),
];

static INSTALLED: LazyLock<PathBuf> =
    LazyLock::new(|| install(Path::new(env!("CARGO_BIN_EXE_hailer"))));

/// A copy, as an install makes. The file that the linker wrote is cached in smaller pieces, and starts more slowly.
fn install(program: &Path) -> PathBuf {
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join(program.file_name().expect("a name"));
    std::fs::remove_file(&copy).ok();
    std::fs::copy(program, &copy).expect("copy");
    copy
}

fn world() -> Sealed {
    Sealed::new(&*INSTALLED)
}

fn main() {
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, run) in PARTS {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            run();
            println!();
        }
    }
}
