//! The link thread's part in logins: it tells a broker's machine whom this one meets there, and has its own broker follow.

use std::time::Duration;

use hailer_core::link::wire::{Content, Packet};
use hailer_link::access::Peers;
use hailer_link::keys::Public;
use hailer_ops::Result;

use super::Link;

/// About how long a broker takes to act on a list.
const TAKES_EFFECT: Duration = Duration::from_millis(300);

/// What has been said over one connection to a broker that hailer runs.
#[derive(Default)]
pub struct Told {
    peers: Option<Peers>,
    again_at: Duration,
    greet_at: Option<Duration>,
}

impl Link {
    /// Returns when it is next due.
    pub(super) fn keep_logins(&mut self) -> Result<Duration> {
        let (clock, own, mut next) =
            (self.start.elapsed(), self.sealer.public().address(), Duration::MAX);
        for (id, told) in &mut self.told {
            let Some((broker, connection)) = self.connections.get(id) else { continue };
            if broker.pin.is_none() {
                continue;
            }
            // Only now, as the signal would end a server that is still starting.
            if broker.served.is_some() && (self.reload_is_due || told.peers.is_none()) {
                self.admission.members().for_each(|address| connection.make_mailbox(&address));
                if std::mem::take(&mut self.reload_is_due) {
                    self.programs.reload(id);
                }
            }
            let peers = Peers::of(self.exchanges.link_config(), id, self.hailer.now());
            if told.peers.as_ref() != Some(&peers) {
                (told.again_at, told.greet_at) =
                    (clock, broker.is_borrowed().then_some(clock + TAKES_EFFECT));
            }
            if told.again_at <= clock {
                told.again_at = clock + self.hailer.config().link_beat;
                if broker.is_borrowed() {
                    connection.tell_peers(&own, &peers);
                }
                // A machine that was removed has no mailbox in which word of that could wait.
                let pairings = self.exchanges.link_config().pairings.iter();
                for it in pairings.filter(|it| it.broker == *id && it.removed_at.is_some()) {
                    let (to, pairing) = (it.key.parse::<Public>()?, it.id.clone());
                    let frame =
                        self.sealer.seal(to, &Packet { pairing, content: Content::Gone })?;
                    connection.send(&to.address(), frame, false);
                }
            }
            if told.greet_at.take_if(|at| *at <= clock).is_some() {
                self.exchanges.greet_again();
            }
            told.peers = Some(peers);
            next = next.min(told.again_at).min(told.greet_at.unwrap_or(next));
        }
        Ok(next)
    }

    /// A broker that no longer knows this machine will carry no word of a removal.
    pub(super) fn give_up_telling(&self, broker: &str) -> Result<()> {
        let link_config = self.exchanges.link_config();
        let there = link_config.pairings.iter().filter(|it| it.broker == broker);
        for it in there.filter(|it| link_config.untold.contains_key(&it.id)) {
            self.hailer
                .home()
                .change_link_config(|link_config| Ok(link_config.untold.remove(&it.id)))?;
        }
        Ok(())
    }
}
