//! Who may do what at a broker that hailer runs. It follows from who is paired with whom.

use std::collections::{BTreeMap, BTreeSet};

use hailer_core::Timestamp;
use hailer_core::link::LinkConfig;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::keys::Public;
use crate::login::{Login, User};
use crate::subject::{live, mailbox, peers, stream};

/// So that no machine's list can exhaust the broker.
const MOST_MEMBERS: usize = 2000;

/// Whom one machine meets at one broker.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Peers {
    /// Public keys.
    pub paired: Vec<String>,
    pub removed: Vec<String>,
    /// The logins of its codes that can still be used.
    pub invited: Vec<User>,
}

/// By the address of the machine that gave each.
pub type Lists = BTreeMap<String, Peers>;

impl Peers {
    pub fn of(link_config: &LinkConfig, broker: &str, now: Timestamp) -> Self {
        let keys = |is_removed: bool| {
            let there = link_config.pairings.iter().filter(|it| it.broker == broker);
            there
                .filter(|it| it.removed_at.is_some() == is_removed)
                .map(|it| it.key.clone())
                .collect()
        };
        let open = link_config
            .invitations
            .iter()
            .filter(|it| it.broker == broker && !it.used && now < it.expires_at);
        let invited = open.map(|it| Login::of_invitation(&it.secret_hash).user()).collect();
        Self { paired: keys(false), removed: keys(true), invited }
    }
}

fn parsed(keys: &[String]) -> impl Iterator<Item = Public> {
    keys.iter().filter_map(|key| key.parse().ok())
}

/// The machine that runs the broker, and all that a chain of pairings links with it, by address.
pub fn members(own: Public, lists: &Lists) -> BTreeMap<String, Public> {
    let (mut members, mut next) = (BTreeMap::new(), std::collections::VecDeque::from([own]));
    while let Some(machine) = next.pop_front().filter(|_| members.len() < MOST_MEMBERS) {
        let address = machine.address();
        if members.insert(address.clone(), machine).is_none() {
            next.extend(lists.get(&address).into_iter().flat_map(|it| parsed(&it.paired)));
        }
    }
    members
}

#[derive(Default)]
struct Rights {
    publish: BTreeSet<String>,
    subscribe: BTreeSet<String>,
}

/// A member reads its own mailbox, and writes to the machines that say that they are paired with it. A code reaches
/// its inviter. A machine that was removed can only listen, for word of that.
fn rights(own: Public, lists: &Lists) -> BTreeMap<User, Rights> {
    let (members, mut all) = (members(own, lists), BTreeMap::<User, Rights>::new());
    let below = |user: User| format!("{}.>", user.inbox());
    for (address, machine) in &members {
        let (stream, user) = (stream(address), machine.user());
        let its = all.entry(user).or_default();
        its.subscribe.extend([live(address), below(user)]);
        its.publish.extend([
            peers(address),
            format!("$JS.API.STREAM.INFO.{stream}"),
            format!("$JS.API.CONSUMER.*.{stream}.*"),
            format!("$JS.API.CONSUMER.MSG.NEXT.{stream}.*"),
            format!("$JS.ACK.{stream}.>"),
            format!("$JS.ACK._.*.{stream}.>"),
        ]);
        let Some(list) = lists.get(address) else { continue };
        for peer in parsed(&list.paired).filter(|it| members.contains_key(&it.address())) {
            all.entry(peer.user()).or_default().publish.extend([mailbox(address), live(address)]);
            // A machine whose welcome was lost asks for it again.
            all.entry(user).or_default().publish.insert(below(peer.user()));
        }
        for gone in parsed(&list.removed).filter(|it| !members.contains_key(&it.address())) {
            all.entry(gone.user()).or_default().subscribe.insert(live(&gone.address()));
            all.entry(user).or_default().publish.insert(live(&gone.address()));
        }
        for &code in &list.invited {
            let its = all.entry(code).or_default();
            its.publish.insert(live(address));
            its.subscribe.insert(below(code));
            all.entry(user).or_default().publish.insert(below(code));
        }
    }
    all
}

/// The `users` of the server's configuration.
pub fn users(own: Public, lists: &Lists) -> Value {
    // To NATS an empty list allows everything.
    let only = |subjects: BTreeSet<String>| match subjects.is_empty() {
        true => json!({ "deny": [">"] }),
        false => json!({ "allow": subjects }),
    };
    let entry = |(user, it): (User, Rights)| match user == own.user() {
        true => json!({ "nkey": user.nkey() }),
        false => json!({
            "nkey": user.nkey(),
            "permissions": { "publish": only(it.publish), "subscribe": only(it.subscribe) },
        }),
    };
    rights(own, lists).into_iter().map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keys::Keys;

    #[test]
    fn a_machine_writes_only_to_those_that_name_it() {
        let [hub, kept, guest, gone, its_guest] =
            [(); 5].map(|()| Keys::generate().unwrap().parse::<Keys>().unwrap().public());
        let keys = |all: &[Public]| all.iter().map(Public::to_string).collect();
        let list = |of: Public, paired: &[Public], removed: &[Public]| {
            (
                of.address(),
                Peers { paired: keys(paired), removed: keys(removed), invited: Vec::new() },
            )
        };
        let lists = Lists::from([
            list(hub, &[kept], &[gone]),
            list(kept, &[hub, guest], &[]),
            list(guest, &[kept, hub], &[]),
            list(gone, &[hub, kept, its_guest], &[]),
        ]);
        let rights = rights(hub, &lists);
        let writes = |from: Public, to: Public| {
            rights[&from.user()].publish.contains(&mailbox(&to.address()))
        };
        assert!(writes(kept, hub) && writes(kept, guest) && writes(guest, kept));
        assert!(!writes(guest, hub));
        assert!(rights[&gone.user()].publish.is_empty() && !rights.contains_key(&its_guest.user()));
    }
}
