//! Warnings for a message that may not do what its sender thinks.

use hailer_core::link::Level;
use hailer_core::mail::mention;
use hailer_core::text::excerpt;
use hailer_core::time::ago;
use hailer_core::{AgentName, Refusal, RoomName, refusal};
use hailer_store::{Agent, Room, Tx};

use super::Draft;
use crate::agents::identity::Me;
use crate::agents::names::look_up;
use crate::remote::calls::call;
use crate::remote::directory::{learn, refresh_room};
use crate::remote::wire::Ask;
use crate::{Hailer, Result, Work};

/// A warning for a post that wakes nobody and seems meant to.
pub(super) fn untagged(
    tx: &Tx,
    draft: &Draft,
    (me, project): (&Me, &RoomName),
    room: &Room,
) -> Result<Option<Refusal>> {
    if draft.nudge {
        return Ok(Some(refusal!(EmptyRoom, "nobody else is in #{} to wake", room.name)));
    }
    let appeal = mention::appeal(draft.body.as_str());
    let warning = |whom: &str, name: &str| {
        refusal!(
            NobodyTagged,
            "this seems meant for {whom}, but nobody was tagged, so it wakes nobody"
        )
        .hint(format!("to wake them, use --to {name} or write @{name}"))
    };
    for word in &appeal.candidates {
        let agent = look_up(tx, project, word).ok().flatten();
        if agent.is_some_and(|it| it.name != me.name && it.retired_at.is_none()) {
            return Ok(Some(warning(word.plain(), word.plain())));
        }
    }
    Ok(appeal.asks_someone.then(|| warning("someone", "NAME")))
}

/// A warning for each machine that shares the room and takes no posts from this one.
pub(super) fn barred(tx: &Tx, room: &Room) -> Result<Vec<Refusal>> {
    let (sharing, mut warnings) = (tx.sharing(room.id)?.unwrap_or_default(), Vec::new());
    // The owner passes a guest's post on to the other guests.
    for machine in sharing.owner.map_or(sharing.machines, |owner| vec![owner]) {
        if tx.link(&machine)?.is_some_and(|it| it.contact.allows < Level::Prompt) {
            let text =
                format!("the post does not reach {machine}, which lets this machine only read");
            warnings.push(
                refusal!(AboveLevel, "{text}")
                    .hint("its human raises that with `hailer link allow`"),
            );
        }
    }
    Ok(warnings)
}

/// A warning if the recipient has written something that the sender has yet to read.
pub(super) fn crossed(work: &Work, me: &Me, recipient: &Agent) -> Result<Option<Refusal>> {
    let Some(agent) = me.agent.as_ref().filter(|agent| agent.id != recipient.id) else {
        return Ok(None);
    };
    let unread = work.unread_mail_from(agent.id, &recipient.name)?;
    let Some(seq) = unread.max(work.unread_post_by(agent, &recipient.name)?) else {
        return Ok(None);
    };
    let theirs = work.message(seq)?;
    let (when, start) = (ago(theirs.sent_at, work.now), excerpt(&theirs.text, 60));
    let text = format!(
        "crossed mail: you have not read what {} wrote {when} ({}): {start:?}",
        theirs.from, theirs.id
    );
    Ok(Some(refusal!(CrossedMail, "{text}").hint("`hailer read` shows it")))
}

/// Learns a draft's remote names, and refuses mail that their machines would.
pub(super) fn check_links(hailer: &mut Hailer, draft: &Draft) -> Result<()> {
    let mut names = draft.to.clone();
    for address in mention::mentions(draft.body.as_str()).iter().filter(|it| it.machine().is_some())
    {
        names.extend(
            crate::agents::names::meant(&hailer.store.read()?, &RoomName::general(), address).ok(),
        );
    }
    learn(hailer, &names, draft.live);
    if draft.nudge {
        let shared = hailer.store.read()?.shared_rooms()?;
        let meant = |room: &Room| draft.room.as_ref().is_none_or(|name| *name == room.name);
        shared.iter().filter(|it| meant(&it.0)).try_for_each(|it| refresh_room(hailer, &it.0))?;
    }
    for machine in
        draft.to.iter().filter_map(AgentName::machine).filter(|_| draft.reply_to.is_none())
    {
        let tx = hailer.store.read()?;
        let Some((link, own)) = tx.link(&machine)?.zip(tx.own_machine()?) else { continue };
        drop(tx);
        match link.contact.allows.admit(Level::Prompt, "sending mail", &own, &machine) {
            Err(_) if link.contact.down(&machine, hailer.now()).is_none() => {
                call::<()>(hailer, &machine, None, Ask::MaySend)?;
            }
            as_last_heard => as_last_heard?,
        }
    }
    Ok(())
}
