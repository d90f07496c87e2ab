//! The daemon's loop: sleep until the next timer or a signal, then run what is due.

use std::rc::Rc;

use hailer_core::time::between;
use hailer_core::{Refusal, Timestamp};
use hailer_host::daemon;
use hailer_host::home::Home;
use hailer_host::home::lock::Lock;
use hailer_host::home::signal::Topic;
use hailer_host::program;
use hailer_host::world::Machine;
use hailer_ops::{Hailer, Result};

use crate::chores::Chores;

/// Serves until it is signalled or its home is gone. One that was `detached` also leaves when it has no work.
pub fn run(home: &Home, detached: bool) -> Result<()> {
    if detached {
        daemon::detach();
    }
    let mut served = serve(home, detached);
    if served.as_ref().is_err_and(|fault| fault.code == "store_damaged") {
        let repair = hailer_ops::upkeep::repair(home, &home.load_config().config, Rc::new(Machine));
        served = repair.and_then(|_| serve(home, detached));
    }
    if let Err(fault) = &served {
        home.log("daemon", fault);
    }
    served
}

/// The process of one phone call. Like the daemon it has nowhere to print, and outlives a faulty key.
pub fn conduct_call(home: &Home, number: i64) -> Result<()> {
    daemon::detach();
    Hailer::open(home.clone(), home.load_config().config, Rc::new(Machine))
        .and_then(|mut hailer| hailer.conduct_call(number))
        .inspect_err(|fault| home.log("call", fault))
}

fn serve(home: &Home, detached: bool) -> Result<()> {
    if detached && !home.store_file().exists() {
        return Ok(());
    }
    home.refuse_backup()?;
    let mut hailer = Hailer::open(home.clone(), home.load_config().config, Rc::new(Machine))?;
    loop {
        let Some(lock) = daemon::claim(home)? else {
            let rival = Refusal::new("daemon_running", "a daemon is running already")
                .hint("`hailer daemon stop` ends it");
            return if detached { Ok(()) } else { Err(rival) };
        };
        if !keep_time(&mut hailer, &lock, detached)? {
            return Ok(());
        }
        // Whoever set a timer while this daemon still listened has started no other, so it looks once more.
        drop(lock);
        if !hailer.daemon_is_needed()? {
            return Ok(());
        }
    }
}

/// Returns true when there is no work left, and false when the home is gone.
fn keep_time(hailer: &mut Hailer, lock: &Lock, leave_when_idle: bool) -> Result<bool> {
    let listener = hailer.home().listen(Topic::Daemon)?;
    let (chores, mut last_round) = (Chores::default(), hailer.now());
    let edition = program::edition();
    while lock.still_counts() && listener.is_in_place() {
        // This is as safe as being killed, which only a line that is half typed would mind.
        if !chores.is_typing() && program::edition().is_some_and(|now| Some(now) != edition) {
            hailer.home().log("upgrade", &daemon::become_new(hailer.home(), leave_when_idle));
        }
        hailer.reload_config();
        let next = match make_round(hailer, &mut last_round) {
            Ok(None) if leave_when_idle && !hailer.daemon_is_needed()? => return Ok(true),
            Ok(next) => next,
            Err(fault) if fault.code == "store_locked" => Some(hailer.now()),
            Err(fault) => return Err(fault),
        };
        chores.start_due(hailer);
        crate::link::keep(hailer);
        let safety_net = hailer.config().daemon_safety_net;
        listener
            .wait(next.map_or(safety_net, |next| between(hailer.now(), next).min(safety_net)))?;
    }
    Ok(false)
}

/// Runs what is due, and returns when the next job is. Sleep may come during a round as well as between two.
fn make_round(hailer: &mut Hailer, awake_at: &mut Timestamp) -> Result<Option<Timestamp>> {
    hailer.allow_for_sleep(awake_at)?;
    hailer.keep_rounds()?;
    let next = hailer.run_due()?;
    hailer.allow_for_sleep(awake_at).map(|()| next)
}
