//! Many senders and many hooks at once, each a process of its own.

use std::thread;

use hailer_testkit::Sealed;

/// All senders at once, each with the texts `NAME 0`, `NAME 1` and so on, one process a message.
pub fn send_from_many(world: &Sealed, senders: &[&str], each: usize, options: &[&str]) {
    thread::scope(|scope| {
        for name in senders {
            let send = world.hailer(["--as", name, "send"]).args(options);
            scope.spawn(move || {
                for n in 0..each {
                    let sent = send.command().arg(format!("{name} {n}")).output().unwrap();
                    assert!(sent.status.success(), "{}", String::from_utf8_lossy(&sent.stderr));
                }
            });
        }
    });
}
