//! Many names and messages, written straight into the store since a process for each would be slow.

use std::time::Duration;

use hailer_core::{Kind, MessageId, Priority, Timestamp};
use hailer_store::{NewMessage, Options, Store, Tx};
use hailer_testkit::Sealed;

/// The home must have a store already.
pub fn write(world: &Sealed, work: impl FnOnce(&Tx)) {
    let options = Options { sync: false, lock_wait: Duration::from_secs(60) };
    let mut store = Store::open(&world.hailer_home().join("mail/store.db"), options).unwrap();
    let tx = store.write().unwrap();
    work(&tx);
    tx.commit().unwrap();
}

/// Names with no sessions in the project's room, from `agent-000` on.
pub fn names(world: &Sealed, count: usize) {
    write(world, |tx| {
        let room = tx.room_named(&"project".parse().unwrap()).unwrap().unwrap().id;
        for n in 0..count {
            let name = format!("agent-{n:03}").parse().unwrap();
            tx.join(tx.enrol(&name, room, Timestamp::now()).unwrap().id, room).unwrap();
        }
    });
}

/// Posts by the first agent, in its project's room.
pub fn posts(world: &Sealed, texts: impl Iterator<Item = String>) {
    write(world, |tx| {
        let from = tx.agents().unwrap().remove(0);
        for text in texts {
            let message = NewMessage {
                room: &from.project,
                from: &from.name,
                post: true,
                kind: Kind::Chat,
                priority: Priority::Normal,
                text: &text,
                reply_to: None,
                caused_by: None,
            };
            tx.append(&MessageId::from_random(fastrand::u64(..)), &message, Timestamp::now())
                .unwrap();
        }
    });
}
