//! Handing mail over. The agent's lock is held until the delivery is recorded, so only one of two hooks
//! delivers, and a crash before that repeats a message rather than losing it.

use std::io;
use std::time::Duration;

use hailer_core::budget::Allowance;
use hailer_core::frame::{self, COUNT_CAP, Delivery, Unread};
use hailer_core::printed::Moment;
use hailer_core::session::Session;
use hailer_core::wake::Route;
use hailer_core::{Kind, Message, Refusal, refusal};
use hailer_host::home::marker::{Marker, Source, TurnEnd};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_host::registry::adapter;
use hailer_store::{Agent, AgentId, Selection};

use crate::agents::identity::{Me, is_anothers};
use crate::base::work::Work;
use crate::mail::printed::needs_record;
use crate::{Hailer, Result};

/// How long a `read` waits for the record to show whether an earlier one reached the model.
const RECORD_LAG: Duration = Duration::from_millis(200);

/// Mail that commands have printed this often in vain is left to the other routes, or a loop of waits would never end.
const MOST_MISSES: u32 = 2;

/// Why mail is being fetched, which decides what is worth handing over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// The model is about to be called anyway.
    Ride,
    /// The same, with a prompt that may be a person's.
    Prompt,
    /// A ring started a turn that only directed mail justifies.
    Doorbell,
    /// The turn is ending, and keeping it going costs a wake.
    Stop { again: bool },
    /// A wait returns this directed mail, and no posts.
    Wait(Selection),
    /// The agent asked.
    Read { skip_posts: bool },
}

pub(crate) struct Fetch<'a> {
    pub agent: AgentId,
    /// The agent's own session, if that is who must get the text.
    pub session: Option<&'a Session>,
    pub occasion: Occasion,
    /// For the receipt.
    pub via: &'a str,
    pub limit: usize,
    pub lock_wait: Duration,
}

/// Writes and flushes a delivery; only its success marks the mail delivered.
pub type HandOver<'a> = &'a mut dyn FnMut(&Delivery) -> io::Result<()>;

#[derive(Debug, Clone, Copy, Default)]
pub struct ReadOptions {
    /// Print everything, even inside a client that may cut long output.
    pub all: bool,
    /// Mark the posts read without printing them.
    pub skip_posts: bool,
}

impl Hailer {
    /// Hands the caller its unread mail. `hand_over` is not called if there is none. An agent or a person
    /// who reads another session's mail leaves it unread.
    pub fn read(
        &mut self,
        caller: &Caller,
        options: ReadOptions,
        hand_over: HandOver,
    ) -> Result<Delivery> {
        let tx = self.store.read()?;
        if let Some(other) = Me::claimed(&tx, caller)?.agent.filter(|_| caller.acting_as.is_some())
            && (is_anothers(&tx, caller, &other)?
                || (caller.is_person && tx.binding(other.id)?.is_some()))
        {
            drop(tx);
            return self.read_anothers(caller, &other, options, hand_over);
        }
        let agent = Me::inbox_to_take(&tx, caller)?;
        let own = tx.binding(agent.id)?.filter(|it| needs_record(&*self.world, caller, it));
        drop(tx);
        if own.is_some() && options.skip_posts && caller.is_subagent() {
            return Err(refusal!(InSubagent, "a sub-agent cannot drop its parent's posts")
                .hint("`hailer log` shows messages without taking them"));
        }
        if own.is_some() {
            self.await_printed(agent.id, RECORD_LAG)?;
        }
        let fetch = Fetch {
            agent: agent.id,
            session: own.as_ref().map(|binding| &binding.session),
            occasion: Occasion::Read { skip_posts: options.skip_posts },
            via: "read",
            limit: if options.all { usize::MAX } else { self.page(caller) },
            lock_wait: self.config.store_lock_wait,
        };
        self.deliver(&fetch, hand_over)?.ok_or_else(|| {
            refusal!(MailBusy, "another process is being handed {}'s mail", agent.name)
                .hint("try again")
        })
    }

    fn read_anothers(
        &mut self,
        caller: &Caller,
        agent: &Agent,
        options: ReadOptions,
        hand_over: HandOver,
    ) -> Result<Delivery> {
        let fetch = Fetch {
            agent: agent.id,
            session: None,
            occasion: Occasion::Read { skip_posts: false },
            via: "",
            limit: if options.all { usize::MAX } else { self.page(caller) },
            lock_wait: Duration::ZERO,
        };
        let mut delivery = self.write(|work| {
            let mut unread = work.unread(agent, &fetch)?;
            if options.skip_posts {
                (unread.posts, unread.post_count) = (Vec::new(), 0);
            }
            Ok(frame::compose(unread, fetch.limit, work.now))
        })?;
        if !delivery.text.is_empty() {
            let note = format!("[hailer] This is {0}'s mail. It stays unread for {0}.", agent.name);
            delivery.text = format!("{note}\n{}", delivery.text);
            hand_over(&delivery).map_err(|error| not_handed_over(&error))?;
        }
        Ok(delivery)
    }

    /// The most bytes that a command or a tool gives at once. A client cuts long output.
    pub(crate) fn page(&self, caller: &Caller) -> usize {
        let is_for_model = caller.session.is_some() || caller.over_mcp;
        let uncut = caller.session.as_ref().and_then(|key| adapter(key.client).output_limit());
        let most = self.config.delivery_read_bytes.min(uncut.unwrap_or(u32::MAX));
        if is_for_model { most as usize } else { usize::MAX }
    }

    /// `None` if another process holds the agent's lock.
    pub(crate) fn deliver(
        &mut self,
        fetch: &Fetch,
        hand_over: HandOver,
    ) -> Result<Option<Delivery>> {
        let Some(_lock) = self.home.lock_agent(fetch.agent.0, fetch.lock_wait)? else {
            return Ok(None);
        };
        self.recall_injections(fetch.agent)?;
        self.settle_printed(fetch.agent, Moment::Working)?;
        self.settle_posts(fetch.agent)?;
        let delivery = self.write(|work| work.pick(fetch))?;
        if delivery.text.is_empty() {
            return Ok(Some(delivery));
        }
        let record_from = fetch.session.map(|session| self.world.record_end(session));
        hand_over(&delivery).map_err(|error| not_handed_over(&error))?;
        // Giving up now would repeat the mail, so even a hook waits its turn.
        self.store.set_lock_wait(self.config.store_lock_wait.max(Duration::from_secs(6)));
        let confirmed = self.write(|work| work.confirm(fetch, &delivery, record_from));
        self.store.set_lock_wait(self.config.store_lock_wait);
        confirmed.map(|()| Some(delivery))
    }
}

pub(crate) fn not_handed_over(error: &io::Error) -> Refusal {
    let text = format!("the mail could not be written out ({error}), so it stays unread");
    refusal!(NotHandedOver, "{text}").hint("run `hailer read` with somewhere for its output to go")
}

impl Work<'_> {
    fn pick(&self, fetch: &Fetch) -> Result<Delivery> {
        if !self.still_holds(fetch)? {
            return Ok(Delivery::default());
        }
        let agent = self.agent(fetch.agent)?;
        if fetch.occasion == (Occasion::Read { skip_posts: true }) {
            self.unfollow_posts(agent.id)?;
            self.pass_all_posts(agent.id)?;
        }
        if let Some(since) = agent.deaf_since.filter(|_| fetch.occasion == Occasion::Doorbell)
            && self.rings(agent.id, since)?.last().is_none_or(|ring| ring.route != Route::Typed)
        {
            self.set_deaf(agent.id, None)?;
        }
        let delivery = frame::compose(self.unread(&agent, fetch)?, fetch.limit, self.now);
        let wanted = match fetch.occasion {
            _ if delivery.text.is_empty() => false,
            Occasion::Ride | Occasion::Prompt | Occasion::Read { .. } => true,
            Occasion::Wait(_) => self.spend_on_wait(&agent, fetch.session)?,
            Occasion::Doorbell => !delivery.directed.is_empty(),
            Occasion::Stop { again } => self.spend_on_stop(&agent, &delivery, again)?,
        };
        if !wanted {
            self.note_if_clear(&agent, fetch)?;
            return Ok(Delivery::default());
        }
        // A real write, so that a store which could not record the delivery fails before it is made.
        self.set_collected(agent.id, self.now)?;
        Ok(delivery)
    }

    /// False if the session lost the name while this delivery was being prepared.
    pub(crate) fn still_holds(&self, fetch: &Fetch) -> Result<bool> {
        let Some(session) = fetch.session else {
            return Ok(true);
        };
        Ok(self.binding(fetch.agent)?.is_some_and(|binding| binding.session.key == session.key))
    }

    pub(crate) fn unread(&self, agent: &Agent, fetch: &Fetch) -> Result<Unread> {
        let most = if fetch.limit == usize::MAX { usize::MAX } else { COUNT_CAP };
        let (mut directed, mut posts) = match fetch.occasion {
            Occasion::Wait(selection) => (self.awaited(agent.id, selection)?, Vec::new()),
            Occasion::Read { .. } => (self.unread_mail(agent.id)?, self.unread_posts(agent, most)?),
            _ => (self.unread_mail(agent.id)?, self.settled_posts(agent, most)?),
        };
        for seq in self.in_conversation(agent.id)?.into_iter().filter(|_| fetch.session.is_some()) {
            directed.retain(|&unread| unread != seq);
            posts.retain(|&unread| unread != seq);
        }
        if matches!(fetch.occasion, Occasion::Wait(_)) && fetch.session.is_some() {
            let missed = self.missed(agent.id, MOST_MISSES)?;
            directed.retain(|seq| !missed.contains(seq));
        }
        let mut post_count = posts.len();
        if !matches!(fetch.occasion, Occasion::Read { .. }) && self.is_backlog(posts.len()) {
            posts.clear();
            if directed.is_empty() && !self.is_news(agent, post_count) {
                post_count = 0;
            }
        }
        let load = |seqs: &[i64]| -> Result<Vec<Message>> {
            self.messages_within(seqs, fetch.limit)?
                .into_iter()
                .map(|message| self.up_to_date(agent, self.home.vouched(message)))
                .collect()
        };
        Ok(Unread {
            directed: load(&directed)?,
            posts: load(&posts)?,
            directed_count: directed.len(),
            post_count,
        })
    }

    /// A teammate's `ask` leaves the other's new work for the runs that it will start.
    fn awaited(&self, agent: AgentId, selection: Selection) -> Result<Vec<i64>> {
        let mut mail = self.selected_mail(agent, selection)?;
        if selection.from.is_some() && self.is_teammate(agent)? {
            mail.retain(|it| match it.kind {
                Kind::Task => false,
                Kind::Chat => {
                    it.quiet || selection.replay_after.is_some_and(|asked| it.seq > asked)
                }
                _ => true,
            });
        }
        Ok(mail.iter().map(|mail| mail.seq).collect())
    }

    /// A pile of posts would flood the model over many tool calls, so hooks only count it.
    fn is_backlog(&self, posts: usize) -> bool {
        posts > self.config.delivery_backlog as usize
    }

    /// True if the pile has grown enough since the agent was last told of it.
    fn is_news(&self, agent: &Agent, posts: usize) -> bool {
        self.is_backlog(posts.saturating_sub(agent.backlog_told))
    }

    /// Decides whether the delivery is worth keeping a turn going for, and if so charges the budget.
    fn spend_on_stop(&self, agent: &Agent, delivery: &Delivery, again: bool) -> Result<bool> {
        let spend = self.is_worth_a_step(agent, delivery, again)?;
        if spend {
            self.add_wake(agent.id, None, self.now)?;
        }
        Ok(spend)
    }

    pub(crate) fn is_worth_a_step(
        &self,
        agent: &Agent,
        delivery: &Delivery,
        again: bool,
    ) -> Result<bool> {
        let urgent = !self.waiting(agent.id, 1)?.is_empty();
        let passive = !again
            && self.config.delivery_passive_at_stop
            && delivery.messages().any(|m| !m.from.is_hailer());
        Ok(match self.allowance(agent, None)? {
            _ if self.paused()?.is_some() => false,
            Allowance::Ample => urgent || passive,
            Allowance::Scarce => urgent,
            Allowance::Spent(_) | Allowance::Held(_) => false,
        })
    }

    fn confirm(&self, fetch: &Fetch, delivery: &Delivery, record_from: Option<u64>) -> Result<()> {
        // What went to a session that has just lost the name is still owed to the new one.
        if !self.still_holds(fetch)? {
            return Ok(());
        }
        let id = fetch.agent;
        // A command's output may never reach the model, so it is looked for in the record, if there is one.
        let is_printed = matches!(fetch.occasion, Occasion::Read { .. } | Occasion::Wait(_));
        let printed_from = record_from.filter(|&from| is_printed && from > 0);
        for Message { seq, .. } in &delivery.directed {
            match printed_from {
                Some(from) => self.mark_printed(*seq, id, fetch.via, from, self.now)?,
                None => self.mark_delivered(*seq, id, fetch.via, record_from, self.now)?,
            }
        }
        // Escape takes a prompt back together with what rode on it, so there even posts are followed.
        let is_prompt = matches!(fetch.occasion, Occasion::Prompt | Occasion::Doorbell);
        let posts_from = record_from.filter(|_| is_prompt);
        for post in &delivery.posts {
            self.pass_post(id, post)?;
            posts_from.map(|from| self.follow_post(id, post, from, self.now)).transpose()?;
            printed_from
                .map(|from| self.mark_post_printed(id, post, from, self.now))
                .transpose()?;
        }
        if !matches!(fetch.occasion, Occasion::Wait(_)) {
            self.note_backlog(id, delivery.posts_left)?;
        }
        if (!delivery.directed.is_empty() || posts_from.or(printed_from).is_some())
            && id != AgentId::HUMAN
        {
            self.wake_soon(id)?;
            self.signal(Topic::Agent(id.0));
        }
        self.note_if_clear(&self.agent(id)?, fetch)
    }

    /// Records that the agent has been told how many posts are left.
    pub(crate) fn note_backlog(&self, agent: AgentId, left: usize) -> Result<()> {
        Ok(self.set_backlog_told(agent, if self.is_backlog(left) { left } else { 0 })?)
    }

    /// If a hook would have nothing to say, lets the session's next hooks leave without opening the store.
    fn note_if_clear(&self, agent: &Agent, fetch: &Fetch) -> Result<()> {
        let posts = self.unread_posts(agent, COUNT_CAP)?.len();
        if posts == 0 {
            // Past its own posts too, so that no later look has to step over them.
            self.pass_all_posts(agent.id)?;
        }
        let Some(session) = fetch.session else {
            return Ok(());
        };
        let marker = self.home.ensure_marker(&session.key)?;
        let posts_settled = posts == 0 || (self.is_backlog(posts) && !self.is_news(agent, posts));
        if !posts_settled
            || !self.unread_mail(agent.id)?.is_empty()
            || self.has_printed(agent.id)?
        {
            return marker.set_unclear();
        }
        self.set_clear(agent.id, &marker)
    }

    /// Records that every change to the agent's mail so far has been seen to.
    pub(crate) fn set_clear(&self, agent: AgentId, marker: &Marker) -> Result<()> {
        let rooms = self.rooms_of(agent)?.into_iter().map(|room| Source::Room(room.id.0));
        let sources: Vec<Source> = rooms.chain([Source::Agent(agent.0)]).collect();
        let turn_end = match (self.duties(agent)?.is_empty(), self.follows_any(agent)?) {
            (false, _) => TurnEnd::Gate,
            (true, true) => TurnEnd::Confirm,
            (true, false) => TurnEnd::Nothing,
        };
        marker.set_clear(self.home, &sources, turn_end)
    }
}
