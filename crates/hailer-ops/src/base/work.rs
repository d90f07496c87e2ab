//! A write to the store, together with the markers and signals that make others notice it.

use hailer_core::AgentName;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::time::Duration;

use hailer_core::{Config, Message, MessageId, Timestamp, refusal, token};
use hailer_host::home::Home;
use hailer_host::home::marker::Source;
use hailer_host::home::signal::Topic;
use hailer_host::world::World;
use hailer_store::{AgentId, Job, NewMessage, Tx};
use tracing::warn;

use super::Wiring;
use super::daemon::Task;
use crate::{Hailer, Result};

/// How long the daemon leaves an agent to whoever just wrote, who rings it directly.
const HEAD_START: Duration = Duration::from_millis(100);

/// The messages that go to other machines, by seq.
pub(crate) type Leaving = BTreeMap<i64, Departure>;

#[derive(Default)]
pub(crate) struct Departure {
    /// Each remote recipient, with the time to its deadline.
    pub to: Vec<(AgentId, Option<Duration>)>,
    /// It is a post that is to start no run, which the store does not record.
    pub is_quiet: bool,
    /// The agent whose stall it tells of.
    pub stalled: Option<AgentName>,
}

/// What a write needs of the layers above.
pub(crate) trait Above {
    /// Mail has reached the human's inbox, and may have to be escalated.
    fn human_has_mail(work: &Work, seq: i64) -> Result<()>;
    /// A task has been closed, for which others may have waited.
    fn closed_a_task(work: &Work) -> Result<()>;
    /// Queues the messages for other machines.
    fn ship(work: &Work, leaving: Leaving) -> Result<()>;
}

pub(crate) struct Work<'a> {
    tx: Tx<'a>,
    /// Read under the write lock, so that times follow the order of commits.
    pub now: Timestamp,
    pub home: &'a Home,
    pub config: &'a Config,
    pub world: &'a dyn World,
    topics: RefCell<Vec<Topic>>,
    /// The messages that go to other machines once the work is done.
    leaving: RefCell<Leaving>,
}

impl<'a> Deref for Work<'a> {
    type Target = Tx<'a>;

    fn deref(&self) -> &Tx<'a> {
        &self.tx
    }
}

/// The timer's job that is being done. It looks at the world before it writes, so whoever hastens its
/// timer meanwhile knows something that it does not, and it must run again.
pub(crate) struct RunningJob {
    task: Task,
    /// Of the timer, as this job last saw it.
    set_at: Option<Timestamp>,
    is_due_again: bool,
}

impl Hailer {
    /// Does a timer's job, whose writes then lose no call for another run.
    pub(crate) fn as_job(
        &mut self,
        task: Task,
        job: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let set_at = self.store.read()?.timer_set_at(task.job, task.subject)?;
        self.running = Some(RunningJob { task, set_at, is_due_again: false });
        let done = job(self);
        self.running = None;
        done
    }

    /// For a process that is about to end. Closing the store saves nothing, and takes a tenth of a short run.
    pub fn leave_to_exit(self) {
        std::mem::forget(self);
    }

    /// Does all of `work` or none of it, then wakes those who wait for it.
    pub(crate) fn write<T>(&mut self, work: impl FnOnce(&Work) -> Result<T>) -> Result<T> {
        self.write_unseen(|context| {
            let result = work(context)?;
            if context.changed_more_than_timers() {
                context.signal(Topic::Web);
            }
            Ok(result)
        })
    }

    /// The same for work that the live page does not show. A call that the page makes must not have it drawn again.
    pub(crate) fn write_unseen<T>(&mut self, work: impl FnOnce(&Work) -> Result<T>) -> Result<T> {
        let (home, config, world) = (&self.home, &self.config, &*self.world);
        let tx = self.store.write()?;
        let (topics, leaving) = Default::default();
        let context = Work { tx, now: world.now(), home, config, world, topics, leaving };
        if let Some(job) = &mut self.running {
            job.is_due_again |= context.timer_set_at(job.task.job, job.task.subject)? != job.set_at;
        }
        let result = work(&context)?;
        if context.has_closed_a_task() {
            Wiring::closed_a_task(&context)?;
        }
        if let Some(RunningJob { task, set_at, is_due_again }) = &mut self.running {
            if *is_due_again {
                context.soon(task.job, task.subject)?;
            }
            *set_at = context.timer_set_at(task.job, task.subject)?;
        }

        context.ship()?;
        let Work { tx, topics, .. } = { context };
        tx.commit()?;
        topics.into_inner().into_iter().for_each(|topic| home.signal(topic));
        if let Err(error) = self.store.trim_log(|| home.has_listener(Topic::Daemon)) {
            warn!(target: "store", "{error}");
        }
        Ok(result)
    }
}

impl Work<'_> {
    /// Wakes the topic's listeners once the work is committed.
    pub fn signal(&self, topic: Topic) {
        let mut topics = self.topics.borrow_mut();
        // A receipt or a subscription may have changed, of which another machine must hear.
        let link = matches!(topic, Topic::Agent(_) | Topic::Daemon).then_some(Topic::Link);
        for topic in [topic].into_iter().chain(link) {
            if !topics.contains(&topic) {
                topics.push(topic);
            }
        }
    }

    /// Makes the agent's next hook look, and wakes whoever waits on it.
    pub fn changed(&self, agent: AgentId) -> Result<()> {
        self.signal(Topic::Agent(agent.0));
        self.home.mark_changed(Source::Agent(agent.0))
    }

    /// Has the daemon look after the agent shortly, even if this process dies.
    pub fn wake_soon(&self, agent: AgentId) -> Result<()> {
        self.soon(Job::Wake, agent.0)
    }

    /// Has the daemon run the job shortly.
    pub fn soon(&self, job: Job, subject: i64) -> Result<()> {
        self.signal(Topic::Daemon);
        Ok(self.hasten_timer(job, subject, self.now + HEAD_START, self.now)?)
    }

    /// Stores a message. It is nobody's directed mail until it is [`address`](Self::address)ed.
    pub fn store(&self, new: &NewMessage) -> Result<Message> {
        if !new.from.is_hailer() {
            self.refuse_token(new.text)?;
        }
        let (id, seq) = loop {
            let id = MessageId::from_random(self.world.random());
            if let Some(seq) = self.append(&id, new, self.now)? {
                break (id, seq);
            }
        };
        let message = Message {
            id,
            seq,
            room: new.room.name.clone(),
            from: new.from.clone(),
            to: Vec::new(),
            post: new.post,
            kind: new.kind,
            priority: new.priority,
            text: new.text.to_owned(),
            reply_to: new.reply_to.cloned(),
            caused_by: new.caused_by.cloned(),
            sent_at: self.now,
            withdrawn: false,
            result: None,
        };
        if new.post {
            self.home.mark_changed(Source::Room(new.room.id.0))?;
            // The daemon carries it to the members that have no hooks.
            self.signal(Topic::Daemon);
        }
        if message.spreads() && self.sharing(new.room.id)?.is_some() {
            self.leaving.borrow_mut().entry(seq).or_default();
        }
        self.signal(Topic::Log);
        Ok(message)
    }

    /// Has a post that goes to other machines start no run there.
    pub fn keep_quiet(&self, seq: i64) {
        self.leaving.borrow_mut().entry(seq).and_modify(|it| it.is_quiet = true);
    }

    /// Has the other machine mark the agent's task as stalled too, if the notice goes to one.
    pub fn tell_of_stall(&self, seq: i64, agent: &AgentName) {
        self.leaving.borrow_mut().entry(seq).and_modify(|it| it.stalled = Some(agent.clone()));
    }

    /// Queues the messages so far for other machines, ahead of any later note.
    pub fn ship(&self) -> Result<()> {
        Wiring::ship(self, self.leaving.take())
    }

    /// Seals a message of the human's, once it has all of its recipients.
    pub fn seal(&self, message: &Message) -> Result<()> {
        if message.from.is_human() { self.home.seal(&self.message(message.seq)?) } else { Ok(()) }
    }

    /// Makes a message an agent's directed mail, to be heard `within` that time, or else quiet.
    /// Returns its deadline. The human's inbox is the last stop, so mail there has none.
    pub fn address(
        &self,
        seq: i64,
        agent: AgentId,
        within: Option<Duration>,
    ) -> Result<Option<Timestamp>> {
        let deadline = within.filter(|_| agent != AgentId::HUMAN).map(|within| self.now + within);
        self.queue(seq, agent, deadline, self.now)?;
        if agent.is_remote() {
            self.leaving.borrow_mut().entry(seq).or_default().to.push((agent, within));
        }
        self.changed(agent)?;
        if agent == AgentId::HUMAN {
            Wiring::human_has_mail(self, seq)?;
        }
        if deadline.is_some() {
            self.wake_soon(agent)?;
        } else {
            self.signal(Topic::Daemon);
        }
        Ok(deadline)
    }

    /// Refuses text that is about to be stored and holds a live token.
    pub(crate) fn refuse_token(&self, text: &str) -> Result<()> {
        for hash in token::hashes_in(text) {
            if self.is_live_token(&hash)? {
                return Err(refusal!(
                    TokenInText,
                    "the text holds a coordinator's token, and every agent could read it"
                )
                .hint("leave it out; `hailer coordinator transfer` hands the title on"));
            }
        }
        Ok(())
    }

    pub(crate) fn short_id(&self) -> String {
        MessageId::from_random(self.world.random()).as_str()[..6].to_owned()
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use hailer_host::world::Machine;

    use super::*;

    #[test]
    fn a_timer_that_another_hastens_during_its_job_is_not_cleared_by_it() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Hailer::open(Home::at(folder.path()), Config::default(), Rc::new(Machine));
        let (mut daemon, mut other) = (open().unwrap(), open().unwrap());
        let hasten = |hailer: &mut Hailer| hailer.write(|work| work.soon(Job::Wake, 7));
        for by_another in [false, true] {
            let job = |daemon: &mut Hailer| {
                hasten(if by_another { &mut other } else { daemon })?;
                daemon.write(|work| Ok(work.set_timer(Job::Wake, 7, None, work.now)?))
            };
            daemon.as_job(Task { job: Job::Wake, subject: 7 }, job).unwrap();
            assert_eq!(daemon.timers_to_run().unwrap().len(), usize::from(by_another));
        }
    }
}
