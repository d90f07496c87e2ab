//! Telling of a need: first its agent's leads, and the human what only they can settle or no lead has.

use hailer_core::human::escalation::{Escalation, Matter};
use hailer_core::need::{Kind, Need, Streak, Told};
use hailer_core::text::{excerpt, list, prefix};
use hailer_core::time::between;
use hailer_core::{AgentName, Message, MessageId, Priority};
use hailer_host::home::dialogs::ShownDialog;
use hailer_host::os::zone;
use hailer_store::{About, Agent, AgentId, NoticeRow};

use crate::agents::observe::{Seen, observe};
use crate::agents::rooms;
use crate::base::notice::Notice;
use crate::human::raise::{new_escalation, raise};
use crate::mail::stale::was_told_of_silence;

use crate::{Hailer, Result, Work};

/// How much of a cause a lead is given, and of a dialog the store keeps.
const QUOTED: usize = 1500;

/// Whoever gave the agent its open tasks, or else its spawner.
pub(super) struct Leads {
    /// Each with its oldest task.
    agents: Vec<(Agent, Option<Message>)>,
    is_any_live: bool,
    /// The human is one, or stands in for a script or a name that has left.
    has_human: bool,
    /// The highest of its tasks'.
    priority: Priority,
    /// A notifier is set up.
    can_push: bool,
}

impl Leads {
    pub fn of(hailer: &mut Hailer, agent: &Agent) -> Result<Self> {
        let can_push = !hailer.notifiers().is_empty();
        let tx = hailer.store.read()?;
        let mut givers = Vec::new();
        for task in tx.given_tasks(agent.id)? {
            givers.push((task.from, Some(tx.message(task.seq)?)));
        }
        givers.extend(
            hailer
                .home
                .origin(&agent.name)
                .filter(|_| givers.is_empty())
                .map(|it| (it.starter, None)),
        );
        let mut leads = Self {
            agents: Vec::new(),
            is_any_live: false,
            has_human: false,
            priority: Priority::Normal,
            can_push,
        };
        for (name, task) in givers {
            leads.priority = task.iter().fold(leads.priority, |most, task| most.max(task.priority));
            match tx
                .agent_named(&name)?
                .filter(|lead| lead.id != agent.id && lead.id != AgentId::HUMAN)
            {
                Some(lead) if leads.agents.iter().any(|(known, _)| known.id == lead.id) => {}
                Some(lead) => leads.agents.push((lead, task)),
                None => leads.has_human = true,
            }
        }
        drop(tx);
        for (lead, _) in &leads.agents {
            let seen = observe(hailer, lead)?;
            // A script's name may yet read its mail.
            leads.is_any_live |= !seen.observed.status.state.is_gone()
                || (seen.binding.is_none() && !lead.id.is_remote());
        }
        Ok(leads)
    }
}

pub(crate) fn headline(need: &Need, now: hailer_core::Timestamp) -> String {
    need.headline(need.resets_at.and_then(|_| zone::find(None).ok()).map(|(_, zone)| zone), now)
}

/// Tells whoever has yet to be told, and notes that in `told`.
pub(super) fn tell(
    work: &Work,
    agent: &Agent,
    seen: &Seen,
    need: &Need,
    leads: &Leads,
    told: &mut Told,
) -> Result<()> {
    if told.open.is_none() {
        (told.open, told.at) = (Some((need.kind, need.occurrence.clone())), Some(work.now));
        // Its next hook then has the daemon look again.
        work.changed(agent.id)?;
        if need.kind.ends_a_turn() {
            told.streak = Some(lengthened(work, agent, seen, told.streak)?);
        }
    }
    let is_endless = need.kind.ends_a_turn() && told.streak.is_some_and(Streak::is_too_long);
    let tasks = work.given_tasks(agent.id)?;
    // A limit that is waited out needs no human, unless nobody asked for that and the wait is too long.
    let is_supervised = need.kind == Kind::Limit
        && work.home.supervision(&agent.name).is_some_and(|order| {
            let is_brief = need
                .resets_at
                .is_none_or(|at| between(need.since, at) < work.config.supervise_lasts);
            !order.for_tasks || (is_brief && leads.priority == Priority::Normal)
        });
    let is_left_open =
        told.at.is_none_or(|at| at > work.now || between(at, work.now) >= work.config.ladder_stuck);
    let is_urgent = need.kind.is_dialog()
        || need.kind == Kind::Loop
        || is_endless
        || leads.priority != Priority::Normal;
    if let Some(id) = &told.card {
        revisit(work, id, priority(work, need, leads))?;
    } else if !is_supervised && (is_urgent || leads.has_human || !leads.is_any_live || is_left_open)
    {
        told.card = Some(tell_human(work, agent, seen, need, leads)?);
    }
    for (lead, task) in leads.agents.iter().filter(|(_, task)| !is_supervised || task.is_some()) {
        if !told.leads.contains(&lead.name) && !knows(work, agent, need, &lead.name)? {
            tell_lead(work, agent, need, (lead, task.as_ref()), told.card.as_ref(), is_endless)?;
        }
        told.leads.extend(Some(lead.name.clone()).filter(|name| !told.leads.contains(name)));
    }
    for task in tasks.iter().filter(|task| task.told_at.is_none()) {
        work.mark_stalled(task, false, work.now)?;
    }
    let is_gone = seen.observed.status.state.is_gone();
    told.is_polled =
        told.card.is_none() || (!is_gone && (need.kind.is_dialog() || !tasks.is_empty()));
    Ok(())
}

/// The streak with one more need, or a new one if anybody has prompted the agent or written to it.
fn lengthened(work: &Work, agent: &Agent, seen: &Seen, before: Option<Streak>) -> Result<Streak> {
    Ok(match before {
        Some(it)
            if seen.observed.prompted_at <= Some(it.since)
                && !work.was_written_to(agent.id, it.after)? =>
        {
            Streak { length: it.length.saturating_add(1), ..it }
        }
        _ => Streak { since: work.now, after: work.last_seq()?, length: 1 },
    })
}

/// True if the lead hears of the same cause because its mail has gone unheard.
fn knows(work: &Work, agent: &Agent, need: &Need, lead: &AgentName) -> Result<bool> {
    let tasks = work.tasks_for(agent.id)?;
    let mut own = tasks.iter().filter(|task| task.from == *lead).peekable();
    let none_has_arrived = own.peek().is_some() && own.all(|task| task.delivered_at.is_none());
    Ok(need.kind.silences_mail()
        && (none_has_arrived
            || was_told_of_silence(work, agent.id, lead, need.since - work.config.wake_turn_end)?))
}

fn tell_lead(
    work: &Work,
    agent: &Agent,
    need: &Need,
    (lead, task): (&Agent, Option<&Message>),
    card: Option<&MessageId>,
    quiet: bool,
) -> Result<()> {
    let cause = excerpt(&work.masked(&need.cause)?, QUOTED);
    let cause = if cause.is_empty() { cause } else { format!(": \"{cause}\"") };
    let whose = if need.kind.is_dialog() || need.kind == Kind::Loop {
        "Only the human can settle it, and is told"
    } else {
        "To settle it"
    };
    let mut text = format!(
        "Stalled: {} {}{cause}\n{whose}: {}",
        agent.name,
        headline(need, work.now),
        need.remedy(&agent.name.to_string(), card)
    );
    if let Some(Message { id, text: words, .. }) = task {
        text += &format!(
            "\nYour task {id} ({:?}) stays open; to drop it: hailer done {id} --failed REASON",
            excerpt(words, 50)
        );
    }
    let room = task.map_or(Ok(agent.project.clone()), |task| rooms::existing(work, &task.room))?;
    let seq = work
        .notice(
            &Notice { caused_by: task.map(|task| &task.id), quiet, ..Notice::new(&room, &text) },
            [lead.id],
        )?
        .seq;
    work.tell_of_stall(seq, &agent.name);
    Ok(work.add_notice(NoticeRow { seq, agent: agent.id, about: About::Need, subject: None })?)
}

fn tell_human(
    work: &Work,
    agent: &Agent,
    seen: &Seen,
    need: &Need,
    leads: &Leads,
) -> Result<MessageId> {
    let (name, cause) = (agent.name.full().to_string(), work.masked(&need.cause)?);
    let mut need = need.clone();
    need.dialog.iter_mut().for_each(|dialog| dialog.is_whole &= cause == need.cause);
    let mut lines = vec![format!("{name} {}", headline(&need, work.now)), cause];
    match need.obstacle() {
        Some(why) => lines.push(format!("{why} Go there: hailer attach {name}")),
        None if need.kind.is_dialog() || need.kind == Kind::Question => {}
        None => lines.push(format!("To settle it: {}", need.remedy(&name, None))),
    }
    lines.retain(|line| !line.is_empty());
    let text = lines.join("\n");
    // A tool's input may be a whole file. That is kept only for as long as its dialog is open.
    let stored = if need.dialog.is_some() { prefix(&text, QUOTED) } else { &text };
    let message = work.notice(&Notice::new(&agent.project, stored), [AgentId::HUMAN])?;
    // It is shown as the agent's need, and is mail as well only where the human gave out the work.
    if !leads.has_human {
        work.mark_delivered(message.seq, AgentId::HUMAN, "need", None, work.now)?;
    }
    if let Some((dialog, binding)) = need.dialog.clone().zip(seen.binding.clone()) {
        work.home.set_shown_dialog(
            &message.id,
            &ShownDialog { text, session: binding.session, dialog },
        )?;
    }
    let matter = match need.kind {
        kind if kind.is_dialog() => Matter::Dialog,
        Kind::Question => Matter::Question,
        _ => Matter::Stuck,
    };
    let mut escalation =
        new_escalation(work, matter, priority(work, &need, leads), Some(&agent.name));
    // The presence that this process was told to assume is not the agent's.
    (escalation.is_need, escalation.forced) = (true, None);
    raise(work, message.seq, &escalation)?;
    work.add_notice(NoticeRow {
        seq: message.seq,
        agent: agent.id,
        about: About::Need,
        subject: None,
    })?;
    Ok(message.id)
}

fn priority(work: &Work, need: &Need, leads: &Leads) -> Priority {
    let usual =
        if need.kind.is_dialog() { work.config.ladder_dialog } else { work.config.ladder_question };
    if leads.can_push { usual.max(Priority::Low) } else { Priority::Low }.max(leads.priority)
}

/// Moves on a message to the human that has waited long enough to be shown, or can now be pushed.
fn revisit(work: &Work, id: &MessageId, priority: Priority) -> Result<()> {
    let Some(seq) = work.messages_by_id(id)?.pop().map(|message| message.seq) else {
        return Ok(());
    };
    let Some(it) = work.escalation(seq)?.filter(|it| it.open && it.stopped.is_none()) else {
        return Ok(());
    };
    let is_due = it.rung.is_none() && between(it.raised_at, work.now) >= work.config.ladder_stuck;
    if is_due || it.priority < priority {
        raise(work, seq, &Escalation { priority: priority.max(it.priority), ..it })
    } else {
        Ok(())
    }
}

/// Gives the agent its one reminder of each task.
pub(super) fn remind(work: &Work, agent: &Agent) -> Result<()> {
    let mut tasks = Vec::new();
    for task in work.given_tasks(agent.id)?.iter().filter(|task| task.reminded_at.is_none()) {
        work.mark_reminded(task, work.now)?;
        tasks.push(work.message(task.seq)?);
    }
    let Some(first) = tasks.first() else { return Ok(()) };
    let each = tasks
        .iter()
        .take(10)
        .map(|task| format!("{} from {} ({:?})", task.id, task.from, excerpt(&task.text, 60)));
    let text = format!(
        "You went idle with an open task: {}. Finish it, or close it now: hailer done ID [--failed] SUMMARY",
        list(each)
    );
    let room = rooms::existing(work, &first.room)?;
    let seq = work
        .notice(&Notice { caused_by: Some(&first.id), ..Notice::new(&room, &text) }, [agent.id])?
        .seq;
    Ok(work.add_notice(NoticeRow {
        seq,
        agent: agent.id,
        about: About::Reminder,
        subject: None,
    })?)
}
