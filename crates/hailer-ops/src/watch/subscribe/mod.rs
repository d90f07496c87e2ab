//! Subscriptions: an agent asks to be woken by other agents' events, which reach it as ordinary mail.

pub mod grants;
pub(crate) mod lifetime;
mod mail;
pub(crate) mod pace;
pub(crate) mod remote;
mod request;
pub(crate) mod sift;
pub(crate) mod watched_half;
pub(crate) mod watcher_half;

use grants::{allow_watching, may_watch};
use hailer_core::text::{count, quoted};
use hailer_core::watch::pacing::{Queue, Quiet};
use hailer_core::watch::subscription::{Allowed, Terms};
use hailer_core::{Address, AgentName, Config, Timestamp, refusal, words};
use hailer_host::identity::Caller;
use hailer_host::os::zone;
use hailer_store::{Agent, Job, Subscription, Tx};
use lifetime::{ask_to_take_over, end_subscription};
pub use request::Request;
use serde::Serialize;
use watcher_half::subscribe_everywhere;

use crate::agents::identity::{Me, named, refuse_agents};
use crate::agents::remote::down;
use crate::human::requests::{ask_human, request};
use crate::remote::calls::catch_up_with;
use crate::remote::directory::find_known;
use crate::{Hailer, Result, Work};

words! {
    pub enum Standing {
        /// It waits for the human.
        Pending = "pending",
        Active = "active",
        /// It takes no more events, and goes once those that it holds are sent.
        Ending = "ending",
    }
}

#[derive(Debug, Serialize)]
pub struct SubscriptionView {
    pub id: String,
    pub watcher: AgentName,
    pub state: Standing,
    #[serde(flatten)]
    pub terms: Terms,
    /// How many events it holds, and when the next of them go out.
    pub held: usize,
    pub due: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
pub struct Subscribed {
    /// The request that waits for the human, if one does.
    pub approval: Option<String>,
    pub subscriptions: Vec<SubscriptionView>,
    /// What the caller needs to know.
    pub summary: String,
}

/// Whom an agent watches, and who watches it.
#[derive(Debug, Default, Serialize)]
pub struct Watching {
    pub watches_all: bool,
    /// Those that it watches by name.
    pub watches: Vec<AgentName>,
    pub watched_by: Vec<AgentName>,
}

impl Watching {
    pub(crate) fn of(subscriptions: &[Subscription], agent: &Agent) -> Self {
        let mut found = Self::default();
        for it in subscriptions.iter().filter(|it| is_active(it)) {
            if it.watcher == agent.id {
                found.watches_all |= it.terms.all && it.terms.machine.is_none();
                found.watches.extend_from_slice(&it.terms.agents);
            } else if it.terms.covers(&it.watcher_name, &agent.name) {
                found.watched_by.push(it.watcher_name.clone());
            }
        }
        for names in [&mut found.watches, &mut found.watched_by] {
            names.sort();
            names.dedup();
        }
        found
    }
}

impl Hailer {
    /// Subscribes the caller, or asks the human first. Asking again for the same adds nothing.
    pub fn subscribe(&mut self, caller: &Caller, request: &Request) -> Result<Subscribed> {
        let mut find = |address: &Address| find_known(self, caller, address);
        let old = request.take_over.as_ref().map(|old| find(&old.parse()?)).transpose();
        let done = request.terms(&mut find).and_then(|terms| {
            let old = old?;
            self.write(|work| {
                let me = Me::inbox(work, caller)?;
                match &old {
                    Some(old) => ask_to_take_over(work, &me, &named(work, old)?),
                    None => subscribe_everywhere(work, &me, terms),
                }
            })
        });
        self.keep_daemon_if_needed();
        // Events count from when the other machine has the subscription.
        let mut done = done.map_err(|refusal| refusal.so("nothing was subscribed"))?;
        for machine in done.subscriptions.iter().filter_map(|it| it.terms.machine.as_ref()) {
            catch_up_with(self, machine)?;
            let now = self.now();
            if let Some(why) = down(&self.store.read()?, machine, now)? {
                done.summary +=
                    &format!(" Events on {machine} count only from when its link is back: {why}.");
            }
        }
        Ok(done)
    }

    /// An agent's own subscriptions; everyone's for the human, for a script, or on request.
    pub fn subscriptions(&mut self, caller: &Caller, all: bool) -> Result<Vec<SubscriptionView>> {
        let (now, tx) = (self.world.now(), self.store.read()?);
        let found = match Me::claimed(&tx, caller)?.into_member() {
            Some(me) if !all => tx.subscriptions_of(me.id)?,
            _ => tx.subscriptions()?,
        };
        found.iter().map(|it| view(&tx, it, &self.config, now)).collect()
    }

    /// Ends those subscriptions, or with no id all of the caller's, and drops the events that they hold.
    pub fn unsubscribe(
        &mut self,
        caller: &Caller,
        ids: &[String],
    ) -> Result<Vec<SubscriptionView>> {
        let ended = self.write(|work| {
            let (me, known) = (Me::of(work, caller)?, work.subscriptions()?);
            let is = |it: &Subscription, id: &String| it.id.eq_ignore_ascii_case(id.trim());
            if let Some(id) = ids.iter().find(|id| !known.iter().any(|it| is(it, id))) {
                let why = format!("no subscription has the id {}", quoted(id));
                return Err(refusal!(UnknownSubscription, "{why}")
                    .hint("`hailer subscriptions` lists them"));
            }
            let chosen = |it: &&Subscription| match ids {
                [] => it.watcher_name == me.name,
                ids => ids.iter().any(|id| is(it, id)),
            };
            let mut ended = Vec::new();
            for it in known.iter().filter(chosen) {
                if it.watcher_name != me.name {
                    refuse_agents(caller, &format!("end {}'s subscription", it.watcher_name))?;
                    let text = format!("Your subscription {} was ended from outside.", it.id);
                    work.tell(&work.agent(it.watcher)?, &text, true)?;
                }
                ended.push(view(work, it, work.config, work.now)?);
                end_subscription(work, it)?;
            }
            Ok(ended)
        });
        ended.map_err(|refusal| refusal.so("nothing was ended"))
    }
}

fn subscribe(work: &Work, me: &Agent, terms: Terms) -> Result<Subscribed> {
    for name in terms.agents.iter().chain(&terms.exclude) {
        named(work, name)?;
    }
    terms.pattern.iter().try_for_each(|pattern| work.refuse_token(pattern))?;
    let same = work.subscriptions_of(me.id)?.into_iter().find(|it| !it.ended && it.terms == terms);
    let it = match same {
        Some(same) => same,
        None => add_subscription(work, me, terms)?,
    };
    let summary = match it.pending {
        true => format!(
            "Subscription {0} is pending: your user has been asked to run `hailer approve \
             {0}`. You will be woken with the verdict, and miss no event meanwhile; do not \
             poll.",
            it.id
        ),
        false => {
            format!("Subscription {} watches {} They arrive as mail; do not poll.", it.id, it.terms)
        }
    };
    Ok(Subscribed {
        approval: it.pending.then(|| it.id.clone()),
        subscriptions: vec![view(work, &it, work.config, work.now)?],
        summary,
    })
}

fn add_subscription(work: &Work, me: &Agent, terms: Terms) -> Result<Subscription> {
    require_room(work, me, 1)?;
    let (id, since) = (work.short_id(), work.last_event()?);
    if me.name.is_human() {
        allow_watching(work, me, &id, vec![Allowed::of(&id, &terms)])?;
    }
    let it = Subscription {
        pending: !may_watch(work, (work.home, work.config), me, &id, &terms)?,
        watcher: me.id,
        watcher_name: me.name.clone(),
        ended: false,
        cursor: since,
        subscription_state: Default::default(),
        id,
        terms,
        since,
    };
    work.put_subscription(&it)?;
    if it.pending {
        ask_human(work, request(work, me, &it.id))?;
    } else {
        work.soon(Job::Pace, me.id.0)?;
    }
    Ok(it)
}

fn require_room(work: &Work, watcher: &Agent, more: usize) -> Result<()> {
    let has = work.subscriptions_of(watcher.id)?.iter().filter(|it| !it.ended).count();
    let most = work.config.subscribe_limit;
    if has + more <= most as usize {
        return Ok(());
    }
    let has = count(has, "subscription");
    let why = format!("{} has {has}, and {more} more would pass the limit of {most}", watcher.name);
    Err(refusal!(TooManySubscriptions, "{why}").hint(format!(
        "`hailer unsubscribe ID` ends one; one subscription can name {} agents, or --all",
        work.config.subscribe_names
    )))
}

fn quiet(terms: &Terms) -> Option<Quiet> {
    // Should the zone leave the system's database, events flow rather than stop.
    let hours = terms.quiet_hours?;
    Some(Quiet { hours, zone: zone::find(terms.tz.as_deref()).ok()?.1 })
}

fn queue(tx: &Tx, it: &Subscription) -> Result<Queue> {
    Ok(Queue {
        digest: it.terms.digest,
        quiet: quiet(&it.terms),
        first: tx.first_held(&it.id, false)?,
        urgent: tx.first_held(&it.id, true)?.is_some(),
    })
}

fn view(tx: &Tx, it: &Subscription, config: &Config, now: Timestamp) -> Result<SubscriptionView> {
    let wakes = tx.mailing(it.watcher)?.unwrap_or_default().wakes;
    Ok(SubscriptionView {
        id: it.id.clone(),
        watcher: it.watcher_name.clone(),
        state: match (it.pending, it.ended) {
            (true, _) => Standing::Pending,
            (_, true) => Standing::Ending,
            _ => Standing::Active,
        },
        terms: it.terms.clone(),
        held: tx.count_held(&it.id)?,
        due: queue(tx, it)?.due(&wakes, config, now).filter(|_| !it.pending),
    })
}

fn is_active(it: &Subscription) -> bool {
    !it.pending && !it.ended
}
