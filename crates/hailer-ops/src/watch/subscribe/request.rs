//! A subscription as it was typed. Every front hands over the same words, so all refuse alike.

use hailer_core::text::{list, quoted};
use hailer_core::time::parse_duration;
use hailer_core::watch::event::EventKind;
use hailer_core::watch::subscription::Terms;
use hailer_core::{Address, AgentName, refusal};
use hailer_host::os::zone;

use crate::Result;

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub agents: Vec<String>,
    pub all: bool,
    /// The linked machine that `all` and plain names mean.
    pub machine: Option<String>,
    pub exclude: Vec<String>,
    pub events: Vec<String>,
    pub pattern: Option<String>,
    pub once: bool,
    pub stalled_after: Option<String>,
    pub heartbeat: Option<String>,
    pub digest: Option<String>,
    pub quiet_hours: Option<String>,
    pub tz: Option<String>,
    /// The watcher whose subscriptions are wanted, as they are.
    pub take_over: Option<String>,
}

impl Request {
    pub(super) fn terms(
        &self,
        find: &mut dyn FnMut(&Address) -> Result<AgentName>,
    ) -> Result<Terms> {
        let machine = self.machine.as_deref().map(str::parse).transpose()?;
        let mut names = |names: &[String]| -> Result<Vec<AgentName>> {
            let there = |it: Address| it.on(it.machine().as_ref().or(machine.as_ref()));
            names.iter().map(|name| find(&there(name.parse()?))).collect()
        };
        let span = |text: &Option<String>| text.as_deref().map(parse_duration).transpose();
        let has_zone = self.quiet_hours.is_some() || self.tz.is_some();
        let terms = Terms {
            all: self.all,

            agents: names(&self.agents)?,
            exclude: names(&self.exclude)?,
            machine,
            events: self.events.iter().map(|word| event(word.trim())).collect::<Result<_>>()?,
            pattern: self.pattern.clone(),
            once: self.once,
            stalled_after: span(&self.stalled_after)?,
            heartbeat: span(&self.heartbeat)?,
            digest: span(&self.digest)?,
            quiet_hours: self.quiet_hours.as_deref().map(str::parse).transpose()?,
            tz: has_zone.then(|| zone::find(self.tz.as_deref())).transpose()?.map(|zone| zone.0),
        };
        if self.take_over.is_some() && terms != Terms::default() {
            return Err(refusal!(BadSubscription, "a take-over has no agents or options")
                .hint("the subscriptions keep their own; subscribe separately for more"));
        }
        Ok(terms)
    }
}

fn event(word: &str) -> Result<EventKind> {
    word.parse().map_err(|_| {
        refusal!(UnknownEvent, "{} is no event", quoted(word)).suggest(
            word,
            EventKind::ALL.iter().map(|kind| kind.as_str()),
            &format!("the events are {}", list(EventKind::ALL)),
        )
    })
}
