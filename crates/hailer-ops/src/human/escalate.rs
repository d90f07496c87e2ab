//! One look at the open escalations: read presence, ask each which rung is due, act, and record.

use hailer_core::human::escalation::{Escalation, Rung, gathers};
use hailer_core::human::presence::Evidence;
use hailer_core::human::push::{Answers, Card, Push};
use hailer_core::text::list;
use hailer_core::time::{between, rough};
use hailer_host::home::lock::Lock;
use hailer_host::home::signal::Topic;
use hailer_reach::desktop::UNCONFIRMED;
use hailer_store::Job;

use super::call::{CallOrder, Dialled, note_call};
use super::calls::rung::place_call;
use super::desktops::show_on_desktops;
use super::phone::{Phone, silence_phone};
use super::push::push_escalations;
use super::raise::{change_escalation, forget_old_escalations};
use super::{Above, card, catch_up, presence};
use crate::base::Wiring;
use crate::{Hailer, Result, Work};

/// An escalation whose next rung is due.
#[derive(Clone)]
pub(super) struct Due {
    pub seq: i64,
    pub rung: Rung,
    pub card: Card,
    pub escalation: Escalation,
    /// The human's presence, in words.
    presence: String,
}

pub(crate) fn escalate(hailer: &mut Hailer) -> Result<()> {
    let lock_file = hailer.home.root().join("ladder.lock");
    let Some(_lock) = Lock::take(&lock_file, hailer.config.store_lock_wait)? else {
        return Ok(());
    };
    let escalations = hailer.store.read()?.open_escalations()?;
    // A need may have ended with no hook to tell of it.
    let needs = escalations
        .iter()
        .filter(|(_, it)| it.is_need && it.is_under_way() && it.rung >= Some(Rung::Warning));
    for name in needs.filter_map(|(_, escalation)| escalation.agent.as_ref()) {
        let agent = hailer.store.read()?.agent_ever_named(name)?;
        agent.map(|agent| Wiring::follow_need(hailer, &agent)).transpose()?;
    }
    let (evidence, read_at) = (presence::evidence(hailer), hailer.now());
    let due = hailer.write(|work| look_at_escalations(work, &evidence))?;
    let of = |rung| due.iter().filter(move |due| due.rung == rung).cloned();

    let (alone, together): (Vec<_>, Vec<_>) =
        of(Rung::Push).partition(|due| due.card.stands_alone());
    let mut pushes: Vec<Vec<Due>> =
        alone.into_iter().map(|due| vec![due]).chain([together]).collect();
    pushes.retain(|push| !push.is_empty());
    // The budget's last push should go to what matters most.
    pushes.sort_by_key(|push| {
        std::cmp::Reverse(push.iter().map(|due| due.escalation.priority).max())
    });
    for due in of(Rung::Call) {
        call_for(hailer, &due)?;
    }
    for push in pushes {
        push_escalations(hailer, &push)?;
        // The human may be back by now, so the rest waits for a fresh look.
        if between(read_at, hailer.now()) > hailer.config.ladder_look {
            break;
        }
    }
    for rung in [Rung::Chat, Rung::Warning] {
        show_escalations(hailer, rung, &of(rung).collect::<Vec<_>>())?;
    }
    let shown: Vec<_> = of(Rung::Chat).map(|due| due.seq).collect();
    show_on_desktops(hailer, &shown, &evidence)?;
    silence_phone(hailer, &evidence)?;
    hailer.write(|work| plan_next_look(work, !due.is_empty()))
}

fn show_escalations(hailer: &mut Hailer, rung: Rung, due: &[Due]) -> Result<()> {
    if due.is_empty() {
        return Ok(());
    }
    let cards: Vec<Card> = due.iter().map(|due| due.card.clone()).collect();
    // The screen is the human's own, so `push.text` does not apply.
    let config = hailer_core::Config { push_text: true, ..hailer.config.clone() };
    let mut push = Push::of(&cards, "", Answers::Nothing, &config);
    if rung == Rung::Warning {
        let wait = rough(hailer.config.ladder_confirm);
        push.title = format!("You seem away; your phone is next, in {wait}. {}", push.title);
    }
    let ways =
        if hailer.config.ladder_show { hailer.reach.show(&hailer.home, &push) } else { Vec::new() };
    hailer.write(|work| {
        due.iter().try_for_each(|due| {
            let lead = if rung == Rung::Chat { "inbox" } else { &due.presence };
            change_escalation(work, due.seq, |escalation| {
                escalation.take(rung, work.config, work.now);
                escalation.may_be_unseen =
                    ways == [UNCONFIRMED] && (rung == Rung::Chat || escalation.may_be_unseen);
                let ways = list([lead].into_iter().chain(ways.iter().copied()));
                escalation.note(format!("{rung}: {ways}"), work.now);
            })
        })
    })
}

fn call_for(hailer: &mut Hailer, due: &Due) -> Result<()> {
    let Card { id, agent, title, text, choices, matter, .. } = due.card.clone();
    let is_question = matter == hailer_core::human::escalation::Matter::Question;
    let stub = hailer_core::human::push::Stub::new(&due.card);
    let dialled = place_call(
        hailer,
        &CallOrder { escalation: id, agent, title, text, choices, is_question, stub },
    )?;
    hailer.write(|work| {
        change_escalation(work, due.seq, |escalation| match &dialled {
            Dialled::Later { at } => {
                escalation.call_at = Some(*at.max(&(work.now + work.config.ladder_look)))
            }
            Dialled::Placed | Dialled::Cannot(_) => {
                escalation.take(Rung::Call, work.config, work.now)
            }
        })?;
        match &dialled {
            Dialled::Placed => note_call(work, &due.card.id, "placed", false),
            Dialled::Cannot(why) => note_call(work, &due.card.id, why, true),
            Dialled::Later { .. } => Ok(()),
        }
    })
}

fn look_at_escalations(work: &Work, evidence: &Evidence) -> Result<Vec<Due>> {
    if work.paused()?.is_some() {
        return Ok(Vec::new());
    }
    let (config, now) = (work.config, work.now);
    forget_old_escalations(work)?;
    let (mut due, mut later) = (Vec::new(), Vec::new());
    for (seq, before) in work.open_escalations()? {
        let (message, mut escalation) = (work.message(seq)?, before.clone());
        catch_up(work, &message, &mut escalation, now)?;
        let presence =
            evidence.judge(escalation.forced.or(work.world.presence_override()), config, now);
        let rung = escalation.look(&presence, config, now);
        let (since, looked_at) = (escalation.since, escalation.looked_at);
        if escalation != (Escalation { since, looked_at, ..before.clone() }) {
            work.put_escalation(seq, &escalation)?;
        } else if escalation != before {
            work.put_escalation_clocks(seq, &escalation)?;
        }
        match (rung, escalation.next(config)) {
            (Some(rung), _) => {
                let (card, presence) =
                    (card(work.home, &message, &escalation), presence.to_string());
                due.push(Due { seq, rung, card, escalation, presence });
            }
            (None, Some((Rung::Push, at)))
                if escalation.is_under_way()
                    && !card(work.home, &message, &escalation).stands_alone() =>
            {
                later.push(at);
            }
            (None, _) => {}
        }
    }
    // What is warned of now is pushed a whole wait later, so it is not waited for.
    let can_wait = |due: &Due| {
        due.rung == Rung::Push
            && due.escalation.rung == Some(Rung::Warning)
            && !due.card.stands_alone()
    };
    let first = due
        .iter()
        .filter(|due| can_wait(due))
        .map(|due| due.escalation.since + config.ladder_confirm)
        .min();
    if first.is_some_and(|first| gathers(first, &later, config, now)) {
        due.retain(|due| !can_wait(due));
    }
    Ok(due)
}

/// After a rung the next may be due at once.
fn plan_next_look(work: &Work, moved: bool) -> Result<()> {
    let escalations = work.open_escalations()?;
    let looks = escalations
        .iter()
        .filter_map(|(_, escalation)| escalation.next_look(work.config, work.now));
    let repeats = Phone::of(work.home).repeats().then(|| work.now + work.config.ladder_look);
    let next = looks.chain(repeats).min().map(|next| if moved { work.now } else { next });
    work.signal(Topic::Daemon);
    Ok(work.set_timer(Job::Climb, 0, next, work.now)?)
}
