//! How subscriptions end, and how they change hands.

use hailer_core::subscription::Allowed;
use hailer_core::text::count;
use hailer_core::{AgentName, refusal};
use hailer_store::{Agent, Approval, Job, Subscription};

use super::sift::remark;
use super::{Subscribed, is_active, view};
use crate::Result;
use crate::base::work::Work;

impl Work<'_> {
    /// Removes it at once, with its held events and its request.
    pub(crate) fn end_subscription(&self, it: &Subscription) -> Result<()> {
        self.end_remote(it)?;
        self.close_request(&it.id)?;
        self.remove_subscription(&it.id)?;
        self.soon(Job::Pace, it.watcher.0)
    }

    /// A name that is unregistered watches no more, loses its approvals, and is watched no more.
    pub(crate) fn leave_subscriptions(&self, agent: &Agent) -> Result<()> {
        for grant in self.grants(Some(agent.id))? {
            self.forget_grant(agent, &grant)?;
        }
        for request in self.approvals()? {
            if let Some(asked) = request.name_request.filter(|_| request.agent == agent.id) {
                let (id, name) = (&request.id, &agent.name);
                self.tell_asker(
                    &asked,
                    &format!("Request {id} is closed: {name} was unregistered."),
                )?;
            }
            if request.take_over == Some(agent.id) {
                let text =
                    format!("Nothing is left to take over: {} was unregistered.", agent.name);
                self.tell(&self.agent(request.agent)?, &text, false)?;
            }
            if request.agent == agent.id || request.take_over == Some(agent.id) {
                self.close_request(&request.id)?;
            }
        }
        for it in self.subscriptions()? {
            if it.watcher == agent.id {
                self.end_subscription(&it)?;
            } else if it.terms.agents.contains(&agent.name) {
                // What it did before it left is still told.
                self.sift_all(it.watcher)?;
            }
        }
        for mut it in self.subscriptions()? {
            if it.terms.agents.contains(&agent.name) {
                self.stop_watching(&mut it, &agent.name, "was unregistered")?;
            }
        }
        Ok(())
    }

    /// Takes a name off its list. It ends with the last one, and its watcher is told.
    fn stop_watching(&self, it: &mut Subscription, name: &AgentName, why: &str) -> Result<()> {
        it.terms.agents.retain(|listed| listed != name);
        if it.terms.agents.is_empty() && !it.ended {
            let text = format!("subscription {} has ended: {name} {why}", it.id);
            if it.pending {
                self.tell(&self.agent(it.watcher)?, &format!("Your {text}."), false)?;
                return self.end_subscription(it);
            }
            self.hold(&it.id, &remark("ended", text, self.now))?;
            it.ended = true;
        }
        self.put_subscription(it)?;
        self.soon(Job::Pace, it.watcher.0)
    }

    pub(super) fn ask_to_take_over(&self, me: &Agent, old: &Agent) -> Result<Subscribed> {
        let moving = self.movable(me, old)?;
        if self.config.approve_take_over || me.name.is_human() {
            if me.name.is_human() {
                let allowed = moving.iter().map(|it| Allowed::of(&it.id, &it.terms));
                self.allow_watching(me, &self.short_id(), allowed.collect())?;
            }
            let summary = self.take_over(me, old)?;
            let mut moved = self.subscriptions_of(me.id)?;
            moved.retain(|it| moving.iter().any(|was| was.id == it.id));
            let views = moved.iter().map(|it| view(self, it, self.config, self.now));
            let subscriptions = views.collect::<Result<_>>()?;
            return Ok(Subscribed { approval: None, subscriptions, summary });
        }
        let mut asked = self.approvals()?.into_iter();
        let id = match asked.find(|it| it.agent == me.id && it.take_over == Some(old.id)) {
            Some(asked) => asked.id,
            None => {
                let id = self.short_id();
                self.ask_human(Approval { take_over: Some(old.id), ..self.request(me, &id) })?;
                id
            }
        };
        let summary = format!(
            "Taking over from {} is pending: your user has been asked to run `hailer approve \
             {id}`. You will be woken with the verdict; do not poll.",
            old.name
        );
        Ok(Subscribed { approval: Some(id), subscriptions: Vec::new(), summary })
    }

    /// The subscriptions that a take-over would move, or why there can be none.
    pub(crate) fn movable(&self, new: &Agent, old: &Agent) -> Result<Vec<Subscription>> {
        let mut moving = self.subscriptions_of(old.id)?;
        moving.retain(|it| !it.pending);
        if new.id == old.id || moving.is_empty() {
            let why = format!("{} has no subscriptions for {} to take over", old.name, new.name);
            return Err(refusal!(NothingToTakeOver, "{why}")
                .hint("`hailer subscriptions --all` lists everyone's"));
        }
        self.require_room(new, moving.iter().filter(|it| is_active(it)).count())?;
        Ok(moving)
    }

    /// Moves the subscriptions, with their settings and held events, and says what it did.
    pub(crate) fn take_over(&self, new: &Agent, old: &Agent) -> Result<String> {
        let moving = self.movable(new, old)?;
        let moved = count(moving.len(), "subscription");
        for it in moving {
            let mut it = Subscription { watcher: new.id, watcher_name: new.name.clone(), ..it };
            self.put_subscription(&it)?;
            if it.terms.agents.contains(&new.name) {
                self.stop_watching(&mut it, &new.name, "is now its watcher")?;
            }
        }
        self.pass_on_unread(old, new)?;
        self.soon(Job::Pace, old.id.0)?;
        self.soon(Job::Pace, new.id.0)?;
        self.tell(old, &format!("{} has taken over your {moved}.", new.name), true)?;
        Ok(format!("{} has taken over {moved} from {}.", new.name, old.name))
    }
}
