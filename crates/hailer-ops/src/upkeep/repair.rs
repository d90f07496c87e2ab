//! Setting a damaged store aside, and going on with what could be read of it.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use hailer_core::human::escalation::{Escalation, Matter};
use hailer_core::text::{count, excerpt};
use hailer_core::{AgentName, Config, ErrorCode, Kind, MessageId, Priority, Refusal, refusal};
use hailer_host::home::Home;
use hailer_host::home::lock::Lock;
use hailer_host::home::signal::Topic;
use hailer_host::world::World;
use hailer_store::{AgentId, NewMessage, Room, Tx, Wreck};
use serde::Serialize;
use tracing::warn;

use super::put_back::await_daemon;
use super::reset_markers;
use crate::human::raise::{new_escalation, raise};
use crate::{Hailer, Result, Work, store_options};

#[derive(Debug, Serialize)]
pub struct Repair {
    /// False if the store was sound.
    pub repaired: bool,
    /// The folder that keeps the damaged files.
    pub set_aside: Option<PathBuf>,
    /// What happened, as the human's inbox has it too.
    pub report: String,
}

/// Repairs the store if it is damaged. It can be cut off at any point and run again.
pub fn repair(home: &Home, config: &Config, world: Rc<dyn World>) -> Result<Repair> {
    let was_deleted = !home.store_file().exists() && home.has_had_mail();
    await_daemon(home, config.daemon_safety_net + Duration::from_secs(5));
    let _lock = lock_repair(home, config)?;
    let resumed = Wreck::finish(&home.store_file())? || (was_deleted && home.store_file().exists());
    let open = || Hailer::open(home.clone(), config.clone(), world.clone());
    let mut repair = match open().and_then(|mut hailer| check_store(&mut hailer)) {
        Err(fault) if fault.code == ErrorCode::StoreDamaged => {
            replace(home, config, &*world, &fault)?
        }
        checked => {
            checked?;
            Repair { repaired: resumed, set_aside: None, report: "The store is sound.".to_owned() }
        }
    };
    if resumed && repair.set_aside.is_none() {
        repair.report = "Finished an earlier repair; `hailer read` has its report.".to_owned();
    }
    let mut hailer = open()?;
    hailer.store.forget_search_index()?;
    hailer.write(|work| {
        work.signal(Topic::Daemon);
        work.changed(AgentId::HUMAN)?;
        reset_markers(home, work)
    })?;
    Ok(repair)
}

/// A repair that nobody asked for, so its report is escalated. False if the store was sound.
pub fn repair_and_escalate(home: &Home, config: &Config, world: Rc<dyn World>) -> Result<bool> {
    let repair = repair(home, config, world.clone())?;
    if repair.set_aside.is_some() {
        Hailer::open(home.clone(), config.clone(), world)?.write(|work| {
            let mut unread = work.unread_mail(AgentId::HUMAN)?.into_iter();
            let is_report = |&seq: &i64| work.message(seq).is_ok_and(|it| it.text == repair.report);
            unread.rfind(is_report).map_or(Ok(()), |seq| escalate_repair(work, seq))
        })?;
    }
    Ok(repair.repaired)
}

pub(super) fn escalate_repair(work: &Work, seq: i64) -> Result<()> {
    let title = Some("hailer has repaired its store".to_owned());
    raise(
        work,
        seq,
        &Escalation { title, ..new_escalation(work, Matter::Mail, Priority::Medium, None) },
    )
}

pub(super) fn lock_repair(home: &Home, config: &Config) -> Result<Lock> {
    let busy = || refusal!(StoreLocked, "another repair is under way").hint("try again");
    home.create()?;
    Lock::take(&home.root().join("repair.lock"), config.store_lock_wait)?.ok_or_else(busy)
}

fn replace(home: &Home, config: &Config, world: &dyn World, fault: &Refusal) -> Result<Repair> {
    let (options, now) = (store_options(config), world.now());
    let wreck = Wreck::seize(&home.store_file(), options)?;
    let folder = home.set_aside(&wreck.files(), now)?;
    let mut report = String::new();
    // The notice is part of the new store, so that none is ever in place without it.
    wreck.replace(options, |tx: &Tx| {
        let messages = tx.room_summaries()?.iter().map(|room| room.messages).sum();
        report = format!(
            "Repaired: {fault}. What was left of it is kept in {}. The new store has {} and {}; \
             anything else is lost, so check `hailer who` and `hailer tasks`, or go back to a \
             backup.",
            folder.display(),
            count(messages, "message"),
            count(tx.agents()?.len(), "agent"),
        );
        let notice = NewMessage {
            room: &Room::general(),
            from: &AgentName::hailer(),
            post: false,
            kind: Kind::Notice,
            priority: Priority::Normal,
            text: &report,
            reply_to: None,
            caused_by: None,
        };
        let seq = tx.append(&MessageId::from_random(world.random()), &notice, now)?;
        seq.map_or(Ok(()), |seq| tx.queue(seq, AgentId::HUMAN, None, now))
    })?;
    warn!(target: "store", "{report}");
    Ok(Repair { repaired: true, set_aside: Some(folder), report })
}

pub(crate) fn check_store(hailer: &mut Hailer) -> Result<()> {
    if let Some(complaint) = hailer.store.damage()?.first() {
        return Err(refusal!(StoreDamaged, "the store is damaged ({})", excerpt(complaint, 100))
            .hint(hailer_store::REPAIR));
    }
    hailer.store.read()?.check_rows()?;
    hailer.write(|work| Ok(work.set_collected(hailer_store::AgentId::HUMAN, work.now)?))
}
