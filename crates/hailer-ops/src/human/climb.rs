//! One look at the ladder: read presence, ask each page which rung is due, act, and record.

use hailer_core::ladder::{Matter, Page, Rung, gathers};
use hailer_core::presence::Evidence;
use hailer_core::push::{Answers, Card, Push};
use hailer_core::text::list;
use hailer_core::time::{between, rough};
use hailer_host::home::lock::Lock;
use hailer_host::home::signal::Topic;
use hailer_store::Job;

use super::call::{CallOrder, Dialled};
use super::phone::Phone;
use super::{card, catch_up};
use crate::base::work::Work;
use crate::{Hailer, Result};

/// A page whose next rung is due.
#[derive(Clone)]
pub(super) struct Due {
    pub seq: i64,
    pub rung: Rung,
    pub card: Card,
    pub page: Page,
    /// The human's presence, in words.
    presence: String,
}

impl Hailer {
    pub(crate) fn climb_ladder(&mut self) -> Result<()> {
        let lock_file = self.home.root().join("ladder.lock");
        let Some(_lock) = Lock::take(&lock_file, self.config.store_lock_wait)? else {
            return Ok(());
        };
        let pages = self.store.read()?.open_pages()?;
        let at_dialogs =
            pages.iter().filter(|(_, it)| it.matter == Matter::Dialog && it.is_climbing());
        for name in at_dialogs.filter_map(|(_, page)| page.agent.as_ref()) {
            let agent = self.store.read()?.agent_ever_named(name)?;
            agent.map(|agent| self.page_if_stuck(&agent)).transpose()?;
        }
        let (evidence, read_at) = (self.evidence(), self.now());
        let due = self.write(|work| work.look_at_pages(&evidence))?;
        let of = |rung| due.iter().filter(move |due| due.rung == rung).cloned();

        let (alone, together): (Vec<_>, Vec<_>) =
            of(Rung::Push).partition(|due| due.card.stands_alone());
        let mut pushes: Vec<Vec<Due>> =
            alone.into_iter().map(|due| vec![due]).chain([together]).collect();
        pushes.retain(|push| !push.is_empty());
        // The budget's last push should go to what matters most.
        pushes
            .sort_by_key(|push| std::cmp::Reverse(push.iter().map(|due| due.page.priority).max()));
        for due in of(Rung::Call) {
            self.call_for(&due)?;
        }
        for push in pushes {
            self.push_pages(&push)?;
            // The human may be back by now, so the rest waits for a fresh look.
            if between(read_at, self.now()) > self.config.ladder_look {
                break;
            }
        }
        for rung in [Rung::Chat, Rung::Warning] {
            self.show_pages(rung, &of(rung).collect::<Vec<_>>())?;
        }
        let shown: Vec<_> = of(Rung::Chat).map(|due| due.seq).collect();
        self.show_on_desktops(&shown, &evidence)?;
        self.silence_phone(&evidence)?;
        self.write(|work| work.plan_next_look(!due.is_empty()))
    }

    fn show_pages(&mut self, rung: Rung, due: &[Due]) -> Result<()> {
        if due.is_empty() {
            return Ok(());
        }
        let cards: Vec<Card> = due.iter().map(|due| due.card.clone()).collect();
        // The screen is the human's own, so `push.text` does not apply.
        let config = hailer_core::Config { push_text: true, ..self.config.clone() };
        let mut push = Push::of(&cards, "", Answers::Nothing, &config);
        if rung == Rung::Warning {
            let wait = rough(self.config.ladder_confirm);
            push.title = format!("You seem away; your phone is next, in {wait}. {}", push.title);
        }
        let ways =
            if self.config.ladder_show { self.reach.show(&self.home, &push) } else { Vec::new() };
        self.write(|work| {
            due.iter().try_for_each(|due| {
                let lead = if rung == Rung::Chat { "inbox" } else { &due.presence };
                work.change_page(due.seq, |page| {
                    page.take(rung, work.config, work.now);
                    let ways = list([lead].into_iter().chain(ways.iter().copied()));
                    page.note(format!("{rung}: {ways}"), work.now);
                })
            })
        })
    }

    fn call_for(&mut self, due: &Due) -> Result<()> {
        let Card { id, agent, title, text, choices, matter, .. } = due.card.clone();
        let is_question = matter == hailer_core::ladder::Matter::Question;
        let stub = hailer_core::push::Stub::new(&due.card);
        let dialled = self.place_call(&CallOrder {
            page: id,
            agent,
            title,
            text,
            choices,
            is_question,
            stub,
        })?;
        self.write(|work| {
            work.change_page(due.seq, |page| match &dialled {
                Dialled::Later { at } => {
                    page.call_at = Some(*at.max(&(work.now + work.config.ladder_look)))
                }
                Dialled::Placed | Dialled::Cannot(_) => {
                    page.take(Rung::Call, work.config, work.now)
                }
            })?;
            match &dialled {
                Dialled::Placed => work.note_call(&due.card.id, "placed", false),
                Dialled::Cannot(why) => work.note_call(&due.card.id, why, true),
                Dialled::Later { .. } => Ok(()),
            }
        })
    }
}

impl Work<'_> {
    fn look_at_pages(&self, evidence: &Evidence) -> Result<Vec<Due>> {
        if self.paused()?.is_some() {
            return Ok(Vec::new());
        }
        let (config, now) = (self.config, self.now);
        self.forget_old_pages()?;
        let (mut due, mut later) = (Vec::new(), Vec::new());
        for (seq, before) in self.open_pages()? {
            let (message, mut page) = (self.message(seq)?, before.clone());
            catch_up(self, &message, &mut page, now)?;
            let presence =
                evidence.judge(page.forced.or(self.world.presence_override()), config, now);
            let rung = page.look(&presence, config, now);
            if page != before {
                self.put_page(seq, &page)?;
            }
            match (rung, page.next(config)) {
                (Some(rung), _) => {
                    let (card, presence) = (card(&message, &page), presence.to_string());
                    due.push(Due { seq, rung, card, page, presence });
                }
                (None, Some((Rung::Push, at)))
                    if page.is_climbing() && !card(&message, &page).stands_alone() =>
                {
                    later.push(at);
                }
                (None, _) => {}
            }
        }
        // What is warned of now is pushed a whole wait later, so it is not waited for.
        let can_wait = |due: &Due| {
            due.rung == Rung::Push
                && due.page.rung == Some(Rung::Warning)
                && !due.card.stands_alone()
        };
        let first = due
            .iter()
            .filter(|due| can_wait(due))
            .map(|due| due.page.since + config.ladder_confirm)
            .min();
        if first.is_some_and(|first| gathers(first, &later, config, now)) {
            due.retain(|due| !can_wait(due));
        }
        Ok(due)
    }

    /// After a rung the next may be due at once.
    fn plan_next_look(&self, moved: bool) -> Result<()> {
        let pages = self.open_pages()?;
        let looks = pages.iter().filter_map(|(_, page)| page.next_look(self.config, self.now));
        let repeats = Phone::of(self.home).repeats().then(|| self.now + self.config.ladder_look);
        let next = looks.chain(repeats).min().map(|next| if moved { self.now } else { next });
        self.signal(Topic::Daemon);
        Ok(self.set_timer(Job::Climb, 0, next, self.now)?)
    }
}
