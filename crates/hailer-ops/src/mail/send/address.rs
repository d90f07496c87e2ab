//! Storing a message: whom it is for, and in which room.

use hailer_core::{ErrorCode, Kind, Message, Refusal, RoomName, Timestamp, mention, refusal, room};
use hailer_host::identity::Caller;
use hailer_store::{Agent, NewMessage, Room};

use super::{Draft, Sent};
use crate::agents::identity::{self, Me, named};
use crate::agents::rooms::{self, Project, own_project};
use crate::base::work::Work;
use crate::mail::history;
use crate::{Result, link};

/// Each recipient, with the deadline of its mail.
type Addressed = Vec<(Agent, Option<Timestamp>)>;

impl Work<'_> {
    pub(crate) fn send(
        &self,
        caller: &Caller,
        draft: &Draft,
        live: &[Agent],
    ) -> Result<(Sent, Addressed)> {
        let me = Me::of(self, caller)?;
        let mut warnings = Vec::new();
        let parent = draft.reply_to.as_ref().map(|id| history::find(self, id)).transpose()?;
        let mut recipients: Vec<Agent> =
            draft.to.iter().map(|name| named(self, name)).collect::<Result<_>>()?;
        recipients.extend(self.pick_among(&draft.wanted, live)?);
        let is_addressed = !recipients.is_empty();
        let closes = matches!(draft.kind, Kind::Done | Kind::Failed);
        match parent.as_ref().filter(|_| !is_addressed) {
            Some(task) if closes => recipients = self.close(task, &me)?,
            Some(parent) => recipients = self.answerees(parent, &me, &mut warnings)?,
            None => {}
        }
        // An answer goes as widely as what it answers.
        let answers_post = !is_addressed && parent.as_ref().is_some_and(|parent| parent.post);
        let post = !closes && (recipients.is_empty() || answers_post || draft.nudge);
        let room = match (&draft.room, &parent) {
            (Some(name), _) => self.chosen_room(name, &me, &mut warnings)?,
            (None, _) if let Some(team) = &draft.wanted.team => rooms::existing(self, team)?,
            (None, Some(parent)) => rooms::existing(self, &parent.room)?,
            (None, None) if post => own_project(self, me.clone(), caller)?.create(self)?,
            (None, None) => self.shared_room(&me, caller, &recipients)?,
        };
        // Each recipient of a task or question must answer it, so a name in its text adds none to those given.
        let mentions_count = draft.kind == Kind::Chat || (post && recipients.is_empty());
        let tagged = if mentions_count && !draft.wanted.picks_one() {
            self.tagged(draft.body.as_str(), &me, &mut warnings)?
        } else {
            Vec::new()
        };
        recipients.extend(tagged.iter().cloned());
        if post && parent.is_none() && !draft.quiet {
            let named: Vec<_> = recipients.iter().map(|agent| agent.id).collect();
            let team = self.teammates_for(&room, &named)?;
            recipients.extend(team.into_iter().filter(|teammate| teammate.name != me.name));
        }
        if draft.nudge {
            recipients
                .extend(self.members(room.id)?.into_iter().filter(|member| member.name != me.name));
        }
        let mut seen = std::collections::HashSet::new();
        recipients.retain(|agent| seen.insert(agent.id));
        if draft.kind == Kind::Task && recipients.is_empty() {
            return Err(
                refusal!(NoRecipient, "a task needs someone to do it").hint("add --to NAME")
            );
        }

        let message = self.store(&NewMessage {
            room: &room,
            from: &me.name,
            post,
            kind: draft.kind,
            priority: draft.priority,
            text: draft.body.as_str(),
            reply_to: parent.as_ref().map(|parent| &parent.id),
            caused_by: None,
        })?;
        self.trace_sent(&message, (caller, &me), parent.as_ref(), &draft.wanted)?;
        if let (Some(parent), Some(agent)) = (&parent, &me.agent) {
            self.mark_answered(parent.seq, agent.id, self.now)?;
            self.signal(hailer_host::home::signal::Topic::Agent(agent.id.0));
        }
        if post && recipients.is_empty() && warnings.is_empty() {
            warnings.extend(self.untagged(draft, &me, &room)?);
        }
        if post {
            warnings.extend(self.barred(&room)?);
        }
        if me.agent.is_none() && caller.session.is_some() {
            let text = "sent as 'script', which cannot be answered: this session has no name";
            warnings.push(refusal!(NotRegistered, "{text}").hint("run `hailer register NAME`"));
        }
        self.quiet_post.set(draft.quiet.then_some(message.seq));
        let within = (!draft.quiet).then(|| draft.deadline.unwrap_or(self.config.mail_deadline));
        let mut addressed = Addressed::new();
        for agent in recipients {
            warnings.extend(self.crossed(&me, &agent)?);
            let deadline = self.address(message.seq, agent.id, within)?;
            if deadline.is_some() && self.world.in_sandbox() {
                self.ask_forecast(agent.id)?;
            }
            if draft.kind == Kind::Task {
                self.open_task(message.seq, agent.id)?;
            }
            addressed.push((agent, deadline));
        }
        self.seal(&message)?;
        self.keep_override(&message)?;
        if me.name.is_human() {
            let to: Vec<_> = addressed.iter().map(|(agent, _)| &agent.name).collect();
            self.human_wrote(&message, parent.as_ref(), &to)?;
        }
        let tagged = tagged.into_iter().map(|agent| agent.name).collect();
        let sent = Sent {
            id: message.id,
            from: me.name,
            room: room.name,
            sent_at: self.now,
            post,
            tagged,
            recipients: Vec::new(),
            warnings,
        };
        Ok((sent, addressed))
    }

    /// Whom an answer with no `--to` is for: the sender, or for one's own message its recipients.
    fn answerees(
        &self,
        parent: &Message,
        me: &Me,
        warnings: &mut Vec<Refusal>,
    ) -> Result<Vec<Agent>> {
        if parent.from == me.name {
            return parent.to.iter().map(|name| named(self, name)).collect();
        }
        if let Some(agent) = self.agent_of_page(parent.seq)?.filter(|_| me.name.is_human()) {
            return Ok(vec![agent]);
        }
        let sender = parent.from.local();
        let is_hearsay = parent.from.is_remote() && self.agent_ever_named(&parent.from)?.is_none();
        if is_hearsay || (sender.is_reserved() && !sender.is_human()) {
            let text = format!(
                "'{}' has no inbox, so this answer is only posted to #{}",
                parent.from, parent.room
            );
            warnings.push(refusal!(NoInbox, "{text}"));
            return Ok(Vec::new());
        }
        Ok(vec![named(self, &parent.from)?])
    }

    fn chosen_room(&self, name: &RoomName, me: &Me, warnings: &mut Vec<Refusal>) -> Result<Room> {
        let room = match self.room_named(name)? {
            Some(room) => room,
            None => {
                let text = format!("#{name} is a new room, and nobody else is in it yet");
                warnings.push(Refusal {
                    code: ErrorCode::NewRoom,
                    message: text,
                    ..rooms::unknown(self, name)?
                });
                self.create_room(name, None)?
            }
        };
        me.clone().into_member().map(|agent| self.admit(agent.id, &room)).transpose()?;
        Ok(room)
    }

    /// The room for a direct message. The human and scripts count as being in every room.
    fn shared_room(&self, me: &Me, caller: &Caller, recipients: &[Agent]) -> Result<Room> {
        let project = own_project(self, me.clone(), caller)?;
        let mut shared: Option<Vec<RoomName>> = None;
        for agent in me.agent.iter().chain(recipients).filter(|agent| !agent.name.is_human()) {
            let mut rooms: Vec<_> =
                self.rooms_of(agent.id)?.into_iter().map(|room| room.name).collect();
            rooms.retain(|room| shared.as_ref().is_none_or(|shared| shared.contains(room)));
            shared = Some(rooms);
        }
        let project = Some(project.name()).filter(|_| matches!(project, Project::Known(_)));
        rooms::existing(self, &room::for_direct(project, &shared.unwrap_or_default()))
    }

    fn tagged(&self, text: &str, me: &Me, warnings: &mut Vec<Refusal>) -> Result<Vec<Agent>> {
        const MOST_WARNINGS: usize = 5;
        let (mut tagged, mut strangers) = (Vec::new(), Vec::new());
        for name in mention::mentions(text).into_iter().filter(|name| *name != me.name) {
            match self.agent_named(&name)? {
                Some(agent) => tagged.push(agent),
                // Such as an address in a social network.
                None if !link::is_linked(self, &name)? => {}
                None if name.is_remote() => match named(self, &name) {
                    Ok(agent) => tagged.push(agent),
                    Err(_) => strangers.push(name),
                },
                None => strangers.push(name),
            }
        }
        let agents = if strangers.is_empty() { Vec::new() } else { self.agents()? };
        for name in strangers.iter().take(MOST_WARNINGS) {
            let mut warning = identity::unknown(&agents, name);
            if ["all", "everyone", "here", "channel"].contains(&name.as_str()) {
                warning = warning.hint("--nudge wakes everyone in the room");
            }
            let message = format!("@{name} matches no agent, so it tagged nobody");
            warnings.push(Refusal { code: ErrorCode::UnknownMention, message, ..warning });
        }
        Ok(tagged)
    }
}
