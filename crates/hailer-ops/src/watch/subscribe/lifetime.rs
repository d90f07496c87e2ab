//! How subscriptions end, and how they change hands.

use hailer_core::text::count;
use hailer_core::watch::subscription::Allowed;
use hailer_core::{AgentName, refusal};
use hailer_store::{Agent, Approval, Job, Subscription};

use super::grants::{allow_watching, forget_grant};
use super::mail::pass_on_unread;
use super::remote::end_remote;
use super::sift::{remark, sift_all};
use super::{Subscribed, is_active, require_room, view};
use crate::human::requests::{ask_human, close_request, request, tell_asker};
use crate::{Result, Work};

/// Removes it at once, with its held events and its request.
pub(super) fn end_subscription(work: &Work, it: &Subscription) -> Result<()> {
    end_remote(work, it)?;
    close_request(work, &it.id)?;
    work.remove_subscription(&it.id)?;
    work.soon(Job::Pace, it.watcher.0)
}

/// A name that is unregistered watches no more, loses its approvals, and is watched no more.
pub(crate) fn leave_subscriptions(work: &Work, agent: &Agent) -> Result<()> {
    for grant in work.grants(Some(agent.id))? {
        forget_grant(work, agent, &grant)?;
    }
    for request in work.approvals()? {
        if let Some(asked) = request.name_request.filter(|_| request.agent == agent.id) {
            let (id, name) = (&request.id, &agent.name);
            tell_asker(work, &asked, &format!("Request {id} is closed: {name} was unregistered."))?;
        }
        if request.take_over == Some(agent.id) {
            let text = format!("Nothing is left to take over: {} was unregistered.", agent.name);
            work.tell(&work.agent(request.agent)?, &text, false)?;
        }
        if request.agent == agent.id || request.take_over == Some(agent.id) {
            close_request(work, &request.id)?;
        }
    }
    for it in work.subscriptions()? {
        if it.watcher == agent.id {
            end_subscription(work, &it)?;
        } else if it.terms.agents.contains(&agent.name) {
            // What it did before it left is still told.
            sift_all(work, it.watcher)?;
        }
    }
    for mut it in work.subscriptions()? {
        if it.terms.agents.contains(&agent.name) {
            stop_watching(work, &mut it, &agent.name, "was unregistered")?;
        }
    }
    Ok(())
}

/// Takes a name off its list. It ends with the last one, and its watcher is told.
fn stop_watching(work: &Work, it: &mut Subscription, name: &AgentName, why: &str) -> Result<()> {
    it.terms.agents.retain(|listed| listed != name);
    if it.terms.agents.is_empty() && !it.ended {
        let text = format!("subscription {} has ended: {name} {why}", it.id);
        if it.pending {
            work.tell(&work.agent(it.watcher)?, &format!("Your {text}."), false)?;
            return end_subscription(work, it);
        }
        work.hold(&it.id, &remark("ended", text, work.now))?;
        it.ended = true;
    }
    work.put_subscription(it)?;
    work.soon(Job::Pace, it.watcher.0)
}

pub(super) fn ask_to_take_over(work: &Work, me: &Agent, old: &Agent) -> Result<Subscribed> {
    let moving = movable(work, me, old)?;
    if work.config.approve_take_over || me.name.is_human() {
        if me.name.is_human() {
            let allowed = moving.iter().map(|it| Allowed::of(&it.id, &it.terms));
            allow_watching(work, me, &work.short_id(), allowed.collect())?;
        }
        let summary = self::take_over(work, me, old)?;
        let mut moved = work.subscriptions_of(me.id)?;
        moved.retain(|it| moving.iter().any(|was| was.id == it.id));
        let views = moved.iter().map(|it| view(work, it, work.config, work.now));
        let subscriptions = views.collect::<Result<_>>()?;
        return Ok(Subscribed { approval: None, subscriptions, summary });
    }
    let mut asked = work.approvals()?.into_iter();
    let id = match asked.find(|it| it.agent == me.id && it.take_over == Some(old.id)) {
        Some(asked) => asked.id,
        None => {
            let id = work.short_id();
            ask_human(work, Approval { take_over: Some(old.id), ..request(work, me, &id) })?;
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
fn movable(work: &Work, new: &Agent, old: &Agent) -> Result<Vec<Subscription>> {
    let mut moving = work.subscriptions_of(old.id)?;
    moving.retain(|it| !it.pending);
    if new.id == old.id || moving.is_empty() {
        let why = format!("{} has no subscriptions for {} to take over", old.name, new.name);
        return Err(refusal!(NothingToTakeOver, "{why}")
            .hint("`hailer subscriptions --all` lists everyone's"));
    }
    require_room(work, new, moving.iter().filter(|it| is_active(it)).count())?;
    Ok(moving)
}

/// Moves the subscriptions, with their settings and held events, and says what it did.
pub(crate) fn take_over(work: &Work, new: &Agent, old: &Agent) -> Result<String> {
    let moving = movable(work, new, old)?;
    let moved = count(moving.len(), "subscription");
    for it in moving {
        let mut it = Subscription { watcher: new.id, watcher_name: new.name.clone(), ..it };
        work.put_subscription(&it)?;
        if it.terms.agents.contains(&new.name) {
            stop_watching(work, &mut it, &new.name, "is now its watcher")?;
        }
    }
    pass_on_unread(work, old, new)?;
    work.soon(Job::Pace, old.id.0)?;
    work.soon(Job::Pace, new.id.0)?;
    work.tell(old, &format!("{} has taken over your {moved}.", new.name), true)?;
    Ok(format!("{} has taken over {moved} from {}.", new.name, old.name))
}
