//! Handing mail over. The agent's lock is held until the delivery is recorded, so only one of two hooks
//! delivers, and a crash before that repeats a message rather than losing it.

use std::io;
use std::time::Duration;

use hailer_core::agent::session::Session;
use hailer_core::mail::frame;
use hailer_core::mail::frame::{COUNT_CAP, Delivery, Unread};
use hailer_core::mail::printed::Moment;
use hailer_core::wake::Route;
use hailer_core::wake::budget::Allowance;
use hailer_core::{Kind, Message, Refusal, refusal};
use hailer_host::home::marker::{Marker, Source, TurnEnd};
use hailer_host::home::signal::Topic;
use hailer_host::identity::Caller;
use hailer_host::registry::adapter;
use hailer_store::{Agent, AgentId, Selection, Tx};

use super::confirm::settle_posts;
use super::injections::{in_conversation, recall_injections};
use super::printed::{await_printed, needs_record, settle_printed};
use super::wait::waiter::spend_on_wait;
use super::wake::allowance;
use crate::agents::briefing::up_to_date;
use crate::agents::identity::{Me, is_anothers};
use crate::{Hailer, Result, Work};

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

impl Occasion {
    /// True if the mail is a command's output.
    fn is_printed(self) -> bool {
        matches!(self, Self::Read { .. } | Self::Wait(_))
    }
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
            return read_anothers(self, caller, &other, options, hand_over);
        }
        let agent = Me::inbox_to_take(&tx, caller)?;
        let own = tx.binding(agent.id)?.filter(|it| needs_record(&*self.world, caller, it));
        drop(tx);
        if own.is_some() && options.skip_posts && caller.is_subagent() {
            return Err(refusal!(InSubagent, "a sub-agent cannot drop its parent's posts")
                .hint("`hailer log` shows messages without taking them"));
        }
        if own.is_some() {
            await_printed(self, agent.id, RECORD_LAG)?;
        }
        let fetch = Fetch {
            agent: agent.id,
            session: own.as_ref().map(|binding| &binding.session),
            occasion: Occasion::Read { skip_posts: options.skip_posts },
            via: "read",
            limit: if options.all { usize::MAX } else { output_limit_of(self, caller) },
            lock_wait: self.config.store_lock_wait,
        };
        deliver(self, &fetch, hand_over)?.ok_or_else(|| {
            refusal!(MailBusy, "another process is being handed {}'s mail", agent.name)
                .hint("try again")
        })
    }
}

fn read_anothers(
    hailer: &mut Hailer,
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
        limit: if options.all { usize::MAX } else { output_limit_of(hailer, caller) },
        lock_wait: Duration::ZERO,
    };
    let mut delivery = hailer.write(|work| {
        let mut unread = self::unread(work, agent, &fetch)?;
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
pub(super) fn output_limit_of(hailer: &Hailer, caller: &Caller) -> usize {
    let is_for_model = caller.session.is_some() || caller.over_mcp;
    let uncut = caller.session.as_ref().and_then(|key| adapter(key.client).output_limit());
    let most = hailer.config.delivery_read_bytes.min(uncut.unwrap_or(u32::MAX));
    if is_for_model { most as usize } else { usize::MAX }
}

/// `None` if another process holds the agent's lock.
pub(crate) fn deliver(
    hailer: &mut Hailer,
    fetch: &Fetch,
    hand_over: HandOver,
) -> Result<Option<Delivery>> {
    let Some(_lock) = hailer.home.lock_agent(fetch.agent.0, fetch.lock_wait)? else {
        return Ok(None);
    };
    recall_injections(hailer, fetch.agent)?;
    settle_printed(hailer, fetch.agent, Moment::Working)?;
    settle_posts(hailer, fetch.agent)?;
    let delivery = hailer.write(|work| pick(work, fetch))?;
    if delivery.text.is_empty() {
        return Ok(Some(delivery));
    }
    let record_from = fetch.session.map(|session| hailer.world.record_end(session));
    hand_over(&delivery).map_err(|error| not_handed_over(&error))?;
    // Giving up now would repeat the mail, so even a hook waits its turn.
    hailer.store.set_lock_wait(hailer.config.store_lock_wait.max(Duration::from_secs(6)));
    let confirmed = hailer.write(|work| confirm(work, fetch, &delivery, record_from));
    hailer.store.set_lock_wait(hailer.config.store_lock_wait);
    confirmed.map(|()| Some(delivery))
}

pub(super) fn not_handed_over(error: &io::Error) -> Refusal {
    let text = format!("the mail could not be written out ({error}), so it stays unread");
    refusal!(NotHandedOver, "{text}").hint("run `hailer read` with somewhere for its output to go")
}

fn pick(work: &Work, fetch: &Fetch) -> Result<Delivery> {
    if !still_holds(work, fetch)? {
        return Ok(Delivery::default());
    }
    let agent = work.agent(fetch.agent)?;
    if fetch.occasion == (Occasion::Read { skip_posts: true }) {
        work.unfollow_posts(agent.id)?;
        work.pass_all_posts(agent.id)?;
    }
    if let Some(since) = agent.deaf_since.filter(|_| fetch.occasion == Occasion::Doorbell)
        && work.rings(agent.id, since)?.last().is_none_or(|ring| ring.route != Route::Typed)
    {
        work.set_deaf(agent.id, None)?;
    }
    let mut delivery = compose(&agent, unread(work, &agent, fetch)?, fetch.limit, work);
    if !fetch.occasion.is_printed() {
        delivery.shorten(&agent.project.name);
    }
    let wanted = match fetch.occasion {
        _ if delivery.text.is_empty() => false,
        Occasion::Ride | Occasion::Prompt | Occasion::Read { .. } => true,
        Occasion::Wait(_) => spend_on_wait(work, &agent, fetch.session)?,
        Occasion::Doorbell => !delivery.directed.is_empty(),
        Occasion::Stop { again } => spend_on_stop(work, &agent, &delivery, again)?,
    };
    if !wanted {
        note_if_clear(work, &agent, fetch)?;
        return Ok(Delivery::default());
    }
    // A real write, so that a store which could not record the delivery fails before it is made.
    work.set_collected(agent.id, work.now)?;
    Ok(delivery)
}

/// False if the session lost the name while this delivery was being prepared.
pub(super) fn still_holds(tx: &Tx, fetch: &Fetch) -> Result<bool> {
    let Some(session) = fetch.session else {
        return Ok(true);
    };
    Ok(tx.binding(fetch.agent)?.is_some_and(|binding| binding.session.key == session.key))
}

pub(super) fn unread(work: &Work, agent: &Agent, fetch: &Fetch) -> Result<Unread> {
    let most = if fetch.limit == usize::MAX { usize::MAX } else { COUNT_CAP };
    let (mut directed, mut posts) = match fetch.occasion {
        Occasion::Wait(selection) => (awaited(work, agent.id, selection)?, Vec::new()),
        Occasion::Read { .. } => (work.unread_mail(agent.id)?, work.unread_posts(agent, most)?),
        _ => (work.unread_mail(agent.id)?, work.settled_posts(agent, most)?),
    };
    for seq in in_conversation(work, agent.id)?.into_iter().filter(|_| fetch.session.is_some()) {
        directed.retain(|&unread| unread != seq);
        posts.retain(|&unread| unread != seq);
    }
    if matches!(fetch.occasion, Occasion::Wait(_)) && fetch.session.is_some() {
        let missed = work.missed(agent.id, MOST_MISSES)?;
        directed.retain(|seq| !missed.contains(seq));
    }
    let mut post_count = posts.len();
    if !matches!(fetch.occasion, Occasion::Read { .. }) && is_backlog(work, posts.len()) {
        posts.clear();
        if directed.is_empty() && !is_news(work, agent, post_count) {
            post_count = 0;
        }
    }
    let load = |seqs: &[i64]| -> Result<Vec<Message>> {
        work.messages_within(seqs, fetch.limit)?
            .into_iter()
            .map(|message| up_to_date(work, agent, work.home.vouched(message)))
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
fn awaited(tx: &Tx, agent: AgentId, selection: Selection) -> Result<Vec<i64>> {
    let mut mail = tx.selected_mail(agent, selection)?;
    if selection.from.is_some() && tx.is_teammate(agent)? {
        mail.retain(|it| match it.kind {
            Kind::Task => false,
            Kind::Chat => it.quiet || selection.replay_after.is_some_and(|asked| it.seq > asked),
            _ => true,
        });
    }
    Ok(mail.iter().map(|mail| mail.seq).collect())
}

/// A pile of posts would flood the model over many tool calls, so hooks only count it.
fn is_backlog(work: &Work, posts: usize) -> bool {
    posts > work.config.delivery_backlog as usize
}

/// True if the pile has grown enough since the agent was last told of it.
fn is_news(work: &Work, agent: &Agent, posts: usize) -> bool {
    is_backlog(work, posts.saturating_sub(agent.backlog_told))
}

/// Decides whether the delivery is worth keeping a turn going for, and if so charges the budget.
fn spend_on_stop(work: &Work, agent: &Agent, delivery: &Delivery, again: bool) -> Result<bool> {
    let spend = is_worth_a_step(work, agent, delivery, again)?;
    if spend {
        work.add_wake(agent.id, None, work.now)?;
    }
    Ok(spend)
}

pub(super) fn is_worth_a_step(
    work: &Work,
    agent: &Agent,
    delivery: &Delivery,
    again: bool,
) -> Result<bool> {
    let urgent = !work.waiting(agent.id, 1)?.is_empty();
    let passive = !again
        && !agent.is_bystander
        && work.config.delivery_passive_at_stop
        && delivery.messages().any(|m| !m.from.is_hailer());
    Ok(match allowance(work, agent, None)? {
        _ if work.paused()?.is_some() => false,
        Allowance::Ample => urgent || passive,
        Allowance::Scarce => urgent,
        Allowance::Spent(_) | Allowance::Held(_) => false,
    })
}

fn confirm(
    work: &Work,
    fetch: &Fetch,
    delivery: &Delivery,
    record_from: Option<u64>,
) -> Result<()> {
    // What went to a session that has just lost the name is still owed to the new one.
    if !still_holds(work, fetch)? {
        return Ok(());
    }
    let id = fetch.agent;
    // A command's output may never reach the model, so it is looked for in the record, if there is one.
    let printed_from = record_from.filter(|&from| fetch.occasion.is_printed() && from > 0);
    for Message { seq, .. } in &delivery.directed {
        match printed_from {
            Some(from) => work.mark_printed(*seq, id, fetch.via, from, work.now)?,
            None => work.mark_delivered(*seq, id, fetch.via, record_from, work.now)?,
        }
    }
    // Escape takes a prompt back together with what rode on it, so there even posts are followed.
    let is_prompt = matches!(fetch.occasion, Occasion::Prompt | Occasion::Doorbell);
    let posts_from = record_from.filter(|_| is_prompt);
    for post in &delivery.posts {
        work.pass_post(id, post)?;
        posts_from.map(|from| work.follow_post(id, post, from, work.now)).transpose()?;
        printed_from.map(|from| work.mark_post_printed(id, post, from, work.now)).transpose()?;
    }
    if !matches!(fetch.occasion, Occasion::Wait(_)) {
        note_backlog(work, id, delivery.posts_left)?;
    }
    if (!delivery.directed.is_empty() || posts_from.or(printed_from).is_some())
        && id != AgentId::HUMAN
    {
        work.wake_soon(id)?;
        work.signal(Topic::Agent(id.0));
    }
    note_if_clear(work, &work.agent(id)?, fetch)
}

/// Records that the agent has been told how many posts are left.
pub(super) fn note_backlog(work: &Work, agent: AgentId, left: usize) -> Result<()> {
    Ok(work.set_backlog_told(agent, if is_backlog(work, left) { left } else { 0 })?)
}

/// If a hook would have nothing to say, lets the session's next hooks leave without opening the store.
fn note_if_clear(work: &Work, agent: &Agent, fetch: &Fetch) -> Result<()> {
    let posts = work.unread_posts(agent, COUNT_CAP)?.len();
    if posts == 0 {
        // Past its own posts too, so that no later look has to step over them.
        work.pass_all_posts(agent.id)?;
    }
    let Some(session) = fetch.session else {
        return Ok(());
    };
    let marker = work.home.ensure_marker(&session.key)?;
    let posts_settled = posts == 0 || (is_backlog(work, posts) && !is_news(work, agent, posts));
    if !posts_settled || !work.unread_mail(agent.id)?.is_empty() || work.has_printed(agent.id)? {
        return marker.set_unclear();
    }
    set_clear(work, agent.id, &marker)
}

/// Records that every change to the agent's mail so far has been seen to.
pub(super) fn set_clear(work: &Work, agent: AgentId, marker: &Marker) -> Result<()> {
    let rooms = work.rooms_of(agent)?.into_iter().map(|room| Source::Room(room.id.0));
    let sources: Vec<Source> = rooms.chain([Source::Agent(agent.0)]).collect();
    let turn_end = match (work.duties(agent)?.is_empty(), work.follows_any(agent)?) {
        (false, _) => TurnEnd::Gate,
        (true, true) => TurnEnd::Confirm,
        (true, false) => TurnEnd::Nothing,
    };
    marker.set_clear(work.home, &sources, turn_end)
}

/// The mail in its frame, with names as its reader would write them.
pub(crate) fn compose(reader: &Agent, unread: Unread, limit: usize, work: &Work) -> Delivery {
    let project = reader.project.name.clone();
    hailer_core::name::shown_to(|| Some(project), || frame::compose(unread, limit, work.now))
}
