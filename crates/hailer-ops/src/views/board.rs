//! The whole team at one moment, and all that waits for the human.

use hailer_core::human::escalation::Matter;
use hailer_core::{AgentName, Message, MessageId, RoomName};
use hailer_host::identity::Caller;
use hailer_host::os::patience::Patience;
use hailer_store::{AgentId, Job};

use super::links::LinkView;
use super::overview::{Overview, overview_of, unseen};
use crate::agents::identity::require_human;
use crate::base::daemon::Switch;
use crate::human::EscalationView;
use crate::human::requests::{ApprovalView, waiting};
use crate::human::respond::acknowledge_escalation;
use crate::mail::history;
use crate::team::roster::{Roster, roster_of};
use crate::watch::subscribe::SubscriptionView;
use crate::{Hailer, Result, human};

/// The page counts an agent's unread posts no further, so that a long backlog costs nothing.
pub const POSTS_COUNTED: usize = 10;

#[derive(Debug)]
pub struct Board {
    pub overview: Overview,
    /// Their agents are in the overview.
    pub links: Vec<LinkView>,
    pub rooms: Vec<RoomName>,
    pub rosters: Vec<Roster>,
    pub switch: Switch,
    /// The open pages that are questions or watchdogs.
    pub questions: Vec<EscalationView>,
    pub approvals: Vec<ApprovalView>,
    pub subscriptions: Vec<SubscriptionView>,
    /// The newest of the human's unread mail, newest first, less the questions and approvals.
    pub inbox: Vec<Message>,
    /// How much more of it there is.
    pub inbox_left: usize,
    pub unheard: Vec<Unheard>,
}

#[derive(Debug)]
pub struct Unheard {
    pub agent: AgentName,
    pub total: usize,
    pub oldest: Message,
    pub cause: String,
}

impl Hailer {
    /// It writes nothing and asks no other machine, since either would have the page rendered again.
    pub fn board(&mut self) -> Result<Board> {
        let _patience = Patience::brief();
        self.posts_counted = POSTS_COUNTED;
        let (mut agents, mut links) = (self.who()?, self.links()?.links);
        links.iter_mut().for_each(|link| agents.append(&mut link.agents));
        let (overview, switch) = (overview_of(self, agents)?, self.switch()?);
        let subscriptions = self.subscriptions(&Caller::default(), true)?;
        let rostered = self.store.read()?.rostered_rooms()?;
        let rosters =
            rostered.into_iter().map(|room| roster_of(self, room)).collect::<Result<_>>()?;
        let tx = self.store.read()?;
        let mut questions = human::waiting(&tx, &self.home)?;
        questions.retain(|it| {
            it.watchdog.is_some() || (it.card.matter == Matter::Question && !it.is_need)
        });
        let mut carded: Vec<_> = tx.approvals()?.iter().map(|request| request.card).collect();
        for it in &questions {
            carded.push(history::find(&tx, &it.card.id)?.seq);
        }
        let mut unread = unseen(&tx, tx.unread_mail(AgentId::HUMAN)?, self.world.now())?;
        unread.retain(|it| !carded.contains(it));
        let newest = unread.iter().rev().take(self.config.web_messages as usize);
        let inbox: Vec<_> =
            newest.map(|&seq| Ok(self.home.vouched(tx.message(seq)?))).collect::<Result<_>>()?;
        let mut unheard = Vec::new();
        for (agent, total, seq) in tx.unheard()? {
            let receipt = tx.receipts(seq)?.into_iter().find(|receipt| receipt.to == agent);
            let cause = receipt.and_then(|receipt| receipt.cause).unwrap_or_default();
            let oldest = self.home.vouched(tx.message(seq)?);
            unheard.push(Unheard { agent, total, oldest, cause });
        }
        Ok(Board {
            rooms: tx.rooms()?.into_iter().map(|room| room.name).collect(),
            approvals: waiting(&tx)?,
            inbox_left: unread.len() - inbox.len(),
            overview,
            questions,
            links,
            rosters,
            switch,
            subscriptions,
            inbox,
            unheard,
        })
    }

    /// Takes messages that the page has shown out of the human's inbox, and ends their climb.
    pub fn mark_read(&mut self, caller: &Caller, ids: &[MessageId]) -> Result<()> {
        require_human(caller, "read the human's mail")?;
        self.write(|work| {
            for id in ids {
                let seq = history::find(work, id)?.seq;
                work.mark_delivered(seq, AgentId::HUMAN, "the page", None, work.now)?;
                if work.escalation(seq)?.is_some_and(|page| page.open && page.watchdog.is_none()) {
                    acknowledge_escalation(work, seq)?;
                    work.soon(Job::Climb, 0)?;
                }
            }
            work.changed(AgentId::HUMAN)
        })
    }
}
