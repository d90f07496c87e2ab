//! Keeps the logins at this machine's own broker in step with the pairings of all who meet there.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use hailer_core::link::{Broker, LinkConfig};
use hailer_core::text::list;
use hailer_core::{Refusal, Timestamp, refusal};
use hailer_host::home::Home;
use hailer_link::access::{self, Lists, Peers};
use hailer_link::keys::Public;
use hailer_link::server;
use hailer_ops::Result;
use serde_json::json;

use super::programs::SERVER_CONFIG;

const LISTS: &str = "peers.json";
/// A machine that has been silent for this long cannot say when its codes expire, so they end.
const SILENCE: Duration = Duration::from_secs(60);

pub struct Admission {
    own: Public,
    lists: Lists,
    /// When each other machine last gave its list.
    heard: HashMap<String, Instant>,
    /// What the server's configuration was last made from.
    configured: Option<(Broker, Lists)>,
}

/// The machines give their lists again, so a file that cannot be read costs only time.
fn stored_lists(home: &Home) -> Lists {
    let text = home.read_link_file(LISTS).ok().flatten();
    text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

impl Admission {
    pub fn new(home: &Home, own: Public) -> Self {
        Self { own, lists: stored_lists(home), heard: HashMap::new(), configured: None }
    }

    /// True if the list is new.
    pub fn take(&mut self, address: String, peers: Peers) -> bool {
        self.heard.insert(address.clone(), Instant::now());
        self.lists.insert(address, peers.clone()) != Some(peers)
    }

    /// The addresses that need a mailbox.
    pub fn members(&self) -> impl Iterator<Item = String> {
        access::members(self.own, &self.lists).into_keys()
    }

    /// Writes the server's configuration. True if that has changed.
    pub fn follow(
        &mut self,
        home: &Home,
        link_config: &LinkConfig,
        now: Timestamp,
        beat: Duration,
    ) -> Result<bool> {
        let served =
            link_config.brokers.iter().find_map(|it| Some((it, it.served.as_ref()?.listen)));
        let Some((broker, listen)) = served else { return Ok(false) };
        self.heard.retain(|_, at| at.elapsed() < SILENCE.max(beat * 4));
        let silent =
            self.lists.iter_mut().filter(|(address, _)| !self.heard.contains_key(*address));
        silent.for_each(|(_, list)| list.invited.clear());
        self.lists.insert(self.own.address(), Peers::of(link_config, &broker.id(), now));
        if self.configured.as_ref().is_some_and(|it| (&it.0, &it.1) == (broker, &self.lists)) {
            return Ok(false);
        }
        let members = access::members(self.own, &self.lists);
        self.lists.retain(|address, _| members.contains_key(address));
        // A shared token lasts until all can do without it, or until somebody must be kept out.
        let keeps_token = members.len() > self.lists.len()
            && self.lists.values().all(|it| it.removed.is_empty() && it.invited.is_empty());
        if broker.token.is_some() && !keeps_token {
            home.change_link_config(|link_config| {
                link_config
                    .brokers
                    .iter_mut()
                    .filter(|it| it.served.is_some())
                    .for_each(|it| it.token = None);
                Ok(())
            })?;
        }
        let authorization = match &broker.token {
            Some(token) if keeps_token => json!({ "token": token }),
            _ => json!({ "users": access::users(self.own, &self.lists) }),
        };
        let files = ["cert.pem", "key.pem", "nats"].map(|name| home.link_file(name));
        let config = server::config(listen, &files, authorization);
        home.write_link_file(LISTS, &json!(self.lists).to_string())?;
        let has_changed = home.read_link_file(SERVER_CONFIG)?.as_ref() != Some(&config);
        if has_changed {
            home.write_link_file(SERVER_CONFIG, &config)?;
        }
        self.configured = Some((broker.clone(), self.lists.clone()));
        Ok(has_changed)
    }
}

/// A warning if machines still need the shared token, which an invitation or a removal ends.
pub fn not_updated(
    home: &Home,
    leaving: Option<&hailer_core::MachineName>,
) -> Result<Option<Refusal>> {
    let (link_config, lists) = (home.link_config()?, stored_lists(home));
    let shared = link_config
        .brokers
        .iter()
        .find(|it| it.served.is_some() && it.token.is_some())
        .map(Broker::id);
    let has_login =
        |key: &str| key.parse::<Public>().is_ok_and(|it| lists.contains_key(&it.address()));
    let there = link_config
        .paired()
        .filter(|it| Some(&it.broker) == shared.as_ref() && !has_login(&it.key));
    let machines: Vec<_> = there.map(|it| &it.machine).filter(|it| Some(*it) != leaving).collect();
    Ok((!machines.is_empty()).then(|| {
        let text =
            format!("the broker's shared token ends now, which may cut off {}", list(machines));
        refusal!(TokenEnded, "{text}").hint(
            "update hailer there and run `hailer daemon stop`; the pairing and its mail are kept",
        )
    }))
}
