//! Ending a run's process, with all that it has started.

use std::time::{Duration, Instant};

use hailer_core::agent::session::ProcessId;
use hailer_core::agent::status::Liveness;
use hailer_core::worker::run::RunId;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::home::Home;
use crate::os::process;

/// Ends whatever is left of a run whose runner has died, so that no work goes on unwatched.
pub fn end_orphan(home: &Home, run: &RunId) {
    if let Some(root) = home.run_process(run) {
        end(&root, Duration::ZERO);
    }
    home.forget_run_process(run);
}

/// Asks them all to end, and kills those that are left after `grace`. `root` leads a process group.
pub(super) fn end(root: &ProcessId, grace: Duration) {
    let is_alive = |id: &ProcessId| process::liveness(id) == Liveness::Alive;
    let (mut doomed, start) = (vec![root.clone()], Instant::now());
    let gently = (!grace.is_zero()).then_some(Signal::TERM);
    for signal in gently.into_iter().chain([Signal::KILL]) {
        doomed.retain(is_alive);
        // Clients give each command a group of its own, so the group alone would not do.
        add_descendants(&mut doomed);
        // A process that has just ended needs no signal, so the errors do not matter.
        let group = i32::try_from(root.pid).ok().and_then(Pid::from_raw).filter(|_| is_alive(root));
        group.map(|group| kill_process_group(group, signal));
        for id in &doomed {
            process::signal(id, signal).ok();
        }
        while doomed.iter().any(is_alive) && start.elapsed() < grace {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn add_descendants(family: &mut Vec<ProcessId>) {
    let mut others = process::own();
    others.retain(|other| family.iter().all(|member| member.pid != other.pid));
    let mut next = 0;
    while let Some(parent) = family.get(next).map(|member| member.pid) {
        family.extend(others.extract_if(.., |it| it.parent == parent).map(|child| child.id()));
        next += 1;
    }
}
