//! Giving out packets: notes, beats, the directory, presence, calls and their answers.

use std::time::Duration;

use hailer_core::Refusal;
use hailer_core::human::presence::{Presence, State};
use hailer_core::link::FAREWELL;
use hailer_core::link::wire::{Beat, Content, Denial, Marks, Pulse, Say, mark};
use hailer_core::time::between;
use hailer_store::Link;
use tracing::warn;

use super::{Exchange, Exchanges, Outgoing};
use crate::base::json::{read, write};
use crate::link::answer::Asked;
use crate::link::changes::vetted;
use crate::link::pairing::follow_link_config;
use crate::remote::calls::proof;
use crate::remote::wire::Call;
use crate::{Hailer, Result};

impl Hailer {
    /// Leaves what is due in `all.outgoing`, and returns when to be called again at the latest.
    pub fn give_out(&mut self, all: &mut Exchanges, clock: Duration) -> Result<Duration> {
        let (now, tx) = (self.world.now(), self.store.read()?);
        let (links, called) = (tx.links()?, tx.called_machines(now - self.config.link_call)?);
        drop(tx);
        if links.len() != all.link_config.paired().count() {
            // The store has been replaced, or has yet to follow the link config.
            self.write(follow_link_config)?;
        }
        let mut next = clock + self.config.link_beat;
        for it in all.each.iter_mut().filter(|it| all.connected.contains(&it.pairing.broker)) {
            let link = links.iter().find(|link| link.pairing == it.pairing.id);
            let Some(link) = link.filter(|_| it.pairing.removed_at.is_none()) else {
                if it.pairing.removed_at.is_some() && it.beat_at <= clock {
                    // Each new connection makes it due again.
                    (it.beat_at, it.gone_at) = (Duration::MAX, clock);
                    all.outgoing.push(it.out(Content::Gone));
                } else if all.link_config.untold.contains_key(&it.pairing.id)
                    && clock >= it.gone_at + FAREWELL
                {
                    self.home.change_link_config(|link_config| {
                        Ok(link_config.untold.remove(&it.pairing.id))
                    })?;
                }
                continue;
            };
            publish(self, it, link, &mut all.outgoing, clock)?;
            if it.beat_at <= clock {
                it.beat_at = clock + self.config.link_beat;
                all.outgoing.extend(beat_for(self, it, None, clock)?);
            }
            if it.greeted && link.contact.down(&link.machine, now).is_none() {
                if it.edition_there != all.directory.1 && all.directory.1 != 0 {
                    all.outgoing.push(directory_for(self, it, &all.directory, clock)?);
                }
                if called.contains(&link.machine) {
                    send_calls(self, it, &mut all.outgoing, clock)?;
                }
            }
            next = next.min(it.beat_at);
        }
        Ok(next)
    }

    /// Tells each machine what [`own_desk`](Self::own_desk) found.
    pub fn tell_presence(
        &self,
        all: &mut Exchanges,
        (it, desktop): &(Presence, bool),
        clock: Duration,
    ) {
        let say = match self.config.link_one_human {
            true => Say::Presence {
                state: it.state,
                idle: it.idle_seconds.map(Duration::from_secs),
                desktop: *desktop,
            },
            false => Say::Presence { state: State::Unknown, idle: None, desktop: false },
        };
        let listening =
            all.each.iter_mut().filter(|it| it.greeted && it.pairing.removed_at.is_none());
        all.outgoing.extend(listening.map(|it| it.say(say.clone(), None, clock)));
    }

    /// Takes up what [`survey`](Self::survey) found.
    pub fn set_directory(&self, all: &mut Exchanges, agents: String) {
        if all.directory.0 != agents {
            all.directory = (agents, self.world.random().max(1));
        }
    }

    /// Leaves the answer to a call to go out, after the directory if the caller's machine lacks that.
    pub fn give_answer(
        &self,
        all: &mut Exchanges,
        asked: &Asked,
        result: std::result::Result<String, Refusal>,
        clock: Duration,
    ) -> Result<()> {
        let is_theirs = |it: &&mut Exchange| {
            it.peer.machine == asked.peer.machine && it.pairing.removed_at.is_none()
        };
        if let Some(it) = all.each.iter_mut().find(is_theirs) {
            if it.edition_there != all.directory.1 && all.directory.1 != 0 {
                all.outgoing.push(directory_for(self, it, &all.directory, clock)?);
            }
            let answer = Say::Answer { id: asked.id, result: result.map_err(Denial::from) };
            all.outgoing.push(it.say(answer, None, clock));
        }
        Ok(())
    }
}

pub(super) fn beat_for(
    hailer: &mut Hailer,
    it: &mut Exchange,
    answers: Option<Pulse>,
    clock: Duration,
) -> Result<Option<Outgoing>> {
    let (now, tx) = (hailer.world.now(), hailer.store.read()?);
    let Some(link) = tx.link(&it.peer.machine)? else {
        return Ok(None);
    };
    let beat = Beat {
        got: link.received,
        mark: link.contact.mark,
        gap: std::mem::take(&mut it.gap),
        floor: tx.note_floor(&link)?,
        asks: answers.is_some() || !it.greeted || link.contact.down(&link.machine, now).is_some(),
        every: hailer.config.link_beat,
        allows: it.peer.allows,
        edition: it.edition_here,
    };
    Ok(Some(it.say(Say::Beat(beat), answers, clock)))
}

fn publish(
    hailer: &mut Hailer,
    it: &mut Exchange,
    link: &Link,
    out: &mut Vec<Outgoing>,
    clock: Duration,
) -> Result<()> {
    if link.sent > it.channel.wanted().0 {
        let (now, tx) = (hailer.world.now(), hailer.store.read()?);
        it.channel.forgo(tx.note_floor(link)?);
        let ((after, upto), mut notes, mut follows) = (it.channel.wanted(), Vec::new(), None);
        for (n, text, at) in tx.notes(&link.machine, (after - 1, upto))? {
            let marks = Marks { mark: Some(mark(&text, at)), follows };
            follows = marks.mark;
            if n > after {
                notes.push((n, vetted(&tx, &hailer.home, text)?, between(at, now), marks));
            }
        }
        let frames = it.channel.publish(&notes, clock);
        out.extend(frames.into_iter().map(|content| it.out(content)));
    }
    Ok(())
}

fn directory_for(
    hailer: &Hailer,
    it: &mut Exchange,
    (agents, edition): &(String, u64),
    clock: Duration,
) -> Result<Outgoing> {
    it.edition_there = *edition;
    let text = format!("[{},{agents}]", write(&hailer.now())?);
    Ok(it.say(Say::Directory { edition: *edition, text }, None, clock))
}

fn send_calls(
    hailer: &mut Hailer,
    it: &mut Exchange,
    out: &mut Vec<Outgoing>,
    clock: Duration,
) -> Result<()> {
    let machine = it.peer.machine.clone();
    let waiting = hailer
        .write_unseen(|work| Ok(work.take_calls(&machine, work.now - work.config.link_call)?))?;
    for (id, text) in waiting {
        let is_proven = || hailer.home.spend_grant(&proof(id, &machine, &text));
        if read(&text, "a call").is_ok_and(|call: Call| !call.needs_proof() || is_proven()) {
            out.push(it.say(Say::Call { id, text }, None, clock));
        } else {
            warn!(target: "link", "refused to send {machine} a call that has no proof");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use hailer_core::link::{Broker, Level, Pairing};
    use hailer_core::{Config, ErrorCode, MachineName};
    use hailer_host::home::Home;
    use hailer_host::identity::Caller;
    use hailer_host::world::Machine;

    use super::*;

    #[test]
    fn word_of_a_removal_waits_for_a_connection_that_outlasts_it() {
        let folder = tempfile::tempdir().unwrap();
        let config = Config { daemon_autostart: false, ..Config::default() };
        let mut hailer = Hailer::open(Home::at(folder.path()), config, Rc::new(Machine)).unwrap();
        let human = Caller { is_person: true, ..Caller::default() };
        let broker = Broker { urls: vec!["b".into()], ..Broker::default() };
        let [own, other] = ["laptop", "box"].map(|name| name.parse::<MachineName>().unwrap());
        let pairing = Pairing {
            id: "1".into(),
            machine: other.clone(),
            key: "key".into(),
            allows: Level::Read,
            broker: broker.id(),
            removed_at: None,
        };
        hailer.joined(&human, &own, broker, pairing, Level::Read).unwrap();
        assert_eq!(hailer.unlink(&human, &other).unwrap().unwrap().code, ErrorCode::NotTold);

        let mut all = Exchanges::default();
        hailer.open_exchanges(&mut all, Duration::ZERO).unwrap();
        // The minute, whether the broker connects then, the frames so far, and whether it stays in use.
        for (minute, connects, frames, in_use) in
            [(10, false, 0, true), (20, true, 1, true), (30, true, 2, true), (31, false, 2, false)]
        {
            if connects {
                hailer.broker_changed(&mut all, "b", None).unwrap();
            }
            hailer.give_out(&mut all, Duration::from_secs(minute * 60)).unwrap();
            let is_used = hailer.home.link_config().unwrap().in_use(hailer.now()).next().is_some();
            assert_eq!((all.outgoing.len(), is_used), (frames, in_use), "minute {minute}");
        }
        assert!(all.outgoing.iter().all(|it| it.packet.content == Content::Gone));
    }
}
