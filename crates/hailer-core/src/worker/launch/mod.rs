//! What a new agent is started with: its client's configured flags, its starter's own, and never more
//! permissions than its starter was given.

pub mod brief;
mod edit;
mod flags;
pub mod kickoff;

pub use flags::{ADDED_FOLDER, Flag, Flags, Options};
use serde::{Deserialize, Serialize};

use crate::{AgentName, Client, Config, Refusal, Timestamp};

words! {
    /// How much a session may do without asking, narrowest first.
    pub enum Breadth {
        ReadOnly = "read_only",
        /// Whatever the user's settings for the client say.
        Usual = "usual",
        Edits = "edits",
        /// A model answers its permission prompts.
        Reviewed = "reviewed",
        Unchecked = "unchecked",
    }
}

/// Whoever starts an agent or a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Starter {
    pub name: AgentName,
    /// How many starts lie between it and a person.
    pub depth: u32,
    pub client: Option<Client>,
    pub flags: Flags,
    pub breadth: Breadth,
}

/// Who started an agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub starter: AgentName,
    /// One more than its starter's.
    pub depth: u32,
    pub at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Granted {
    pub flags: Flags,
    /// The configured flags that are wider than the starter's own.
    pub withheld: Vec<String>,
}

impl Starter {
    /// A person or their script, whom nothing confines.
    pub fn free(name: AgentName) -> Self {
        Self { name, depth: 0, client: None, flags: Flags::default(), breadth: Breadth::Unchecked }
    }

    /// A session that runs with these flags.
    pub fn session(name: AgentName, depth: u32, client: Client, flags: Flags) -> Self {
        Self { name, depth, client: Some(client), breadth: flags.breadth(client), flags }
    }

    /// The origin of an agent that it starts now, unless the chain is too long.
    pub fn origin(&self, config: &Config, now: Timestamp) -> Result<Origin, Refusal> {
        if self.depth >= config.spawn_depth {
            let why = format!(
                "{} is the last in a chain of {} agents that started one another",
                self.name, self.depth
            );
            return Err(refusal!(TooDeep, "{why}")
                .hint("do the work yourself, or ask your user to raise spawn.depth"));
        }
        Ok(Origin { starter: self.name.clone(), depth: self.depth + 1, at: now })
    }

    /// Refuses flags that were written out by a starter who may not give them.
    pub fn may_give(&self, client: Client, flags: &Flags) -> Result<(), Refusal> {
        let own = |flag: &Flag| self.client == Some(client) && self.flags.0.contains(flag);
        let wide = flags.0.iter().find(|flag| flag.needs(client) > self.breadth && !own(flag));
        let what = match wide {
            Some(flag) => format!("`{}`", flag.words().join(" ")),
            None if flags.breadth(client) > self.breadth => "a session that can write".to_owned(),
            None => return Ok(()),
        };
        Err(refusal!(WiderPermissions, "{what} is more than {} was given", self.name)
            .hint("leave out --cmd to pass on your own flags, or ask your user to start it"))
    }
}

/// The flags for a new session of `client`: the configured ones, under the starter's if it runs the same client.
pub fn grant(
    client: Client,
    starter: &Starter,
    config: &Config,
    model: Option<&str>,
) -> Result<Granted, Refusal> {
    let mut flags =
        Flags::of(client, config.flags.get(client.as_str()).map_or(&[], Vec::as_slice)).0;
    let inherited = if starter.client == Some(client) { &starter.flags.0[..] } else { &[] };
    flags.retain(|flag| inherited.iter().all(|it| it.subject(client) != flag.subject(client)));
    let wide = flags.extract_if(.., |flag| flag.needs(client) > starter.breadth);
    let withheld = wide.map(|flag| flag.words().join(" ")).collect();
    flags.extend_from_slice(inherited);
    let mut flags = Flags(flags);
    let read_only = client.profile().options.modes.iter().find(|mode| mode.2 == Breadth::ReadOnly);
    if let Some((name, value, _)) = read_only.filter(|_| flags.breadth(client) > starter.breadth) {
        flags.take(name);
        flags.0.push(Flag::new(name, value));
    }
    // A client may have no mode that is narrow enough.
    if flags.breadth(client) > starter.breadth {
        starter.may_give(client, &flags)?;
    }
    Ok(Granted { flags: flags.with_model(model)?, withheld })
}

/// The flags for a session of `client` that takes over from one that ran with `old`. They permit no more than those did.
pub fn hand_over(
    name: &AgentName,
    old: (Client, Flags),
    client: Client,
    config: &Config,
) -> Result<Flags, Refusal> {
    let anew = format!(
        "to start it without that: hailer stop {name}, then: hailer spawn {name} --client {client}"
    );
    if let Some(flag) = old.1.restriction(old.0) {
        return Err(refusal!(
            WiderPermissions,
            "{name} runs with {}, which {client} cannot be told",
            flag.name
        )
        .hint(anew));
    }
    let granted = grant(client, &Starter::session(name.clone(), 0, old.0, old.1), config, None);
    granted.map(|it| it.flags).map_err(|why| why.hint(anew))
}

impl Flags {
    /// With the permissions of `other` in place of its own, if those are narrower.
    #[must_use]
    pub fn no_wider_than(self, client: Client, other: Self) -> Self {
        if self.breadth(client) <= other.breadth(client) {
            return self;
        }
        let mut flags = self.only(|flag| flag.mode(client).is_none());
        flags.0.extend(other.only(|flag| flag.mode(client).is_some()).0);
        flags
    }

    /// With that model in place of its own, if one is given.
    pub fn with_model(mut self, model: Option<&str>) -> Result<Self, Refusal> {
        if let Some(model) = model {
            if model.is_empty() || model.starts_with('-') || model.contains(char::is_control) {
                let why = format!("{} cannot name a model", crate::text::quoted(model));
                return Err(refusal!(BadModel, "{why}").hint("give it as its client writes it"));
            }
            self.take("--model");
            self.0.push(Flag::new("--model", model));
        }
        Ok(self)
    }
}
