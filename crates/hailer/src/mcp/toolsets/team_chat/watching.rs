//! The roster, and the wait that is its heartbeat.

use hailer_core::mail::frame::{self, Delivery, Unread};
use hailer_core::{AgentName, Category, ErrorCode, Kind, Refusal, RoomName};
use hailer_host::identity::Caller;
use hailer_ops::mail::wait::{Ending, Waited};
use hailer_ops::team::roster::Roster;
use hailer_ops::{Hailer, Result};
use serde_json::{Value, json};

use super::channels::{channel, token};
use crate::mcp::call::{Call, clamp};
use crate::render;

pub fn start(call: &Call) -> Result<()> {
    let (caller, mut hailer) = (call.caller()?, call.open()?);
    let mut enrolled = hailer.enrol(&caller, channel(call)?.as_ref())?;
    let room = &enrolled.room;
    let name = call.arguments.maybe::<AgentName>("as_agent")?;
    let name = name.map(|name| format!(", as_agent=\"{name}\"")).unwrap_or_default();
    // The caller may have no shell, so the repair is given as a tool.
    enrolled.rearm = enrolled.rearm.map(|_| {
        format!(
            "Nothing can wake you. Before anything else, call await_my_turn(channel_id=\"{room}\"{name}), and again each time that it returns."
        )
    });
    let charter = hailer.charter(&caller, Some(room))?.charter;
    let charter =
        charter.map(|_| "\nThe channel's charter comes as mail; read_channel_policy shows it.");
    call.say(&(render::roster::enrolled_text(&enrolled) + charter.unwrap_or_default()))
}

pub fn await_my_turn(call: &Call) -> Result<()> {
    let wait = || {
        let (room, caller, mut hailer) = (channel(call)?, call.caller()?, call.open()?);
        let asked = call.arguments.seconds("timeout_s").unwrap_or(hailer.config().mcp_turn);
        let (timeout, clamped) = clamp(asked, hailer.config().mcp_turn_limit);
        let (cursor, limits) = (call.arguments.text("cursor"), call.limits(timeout));
        let most = hailer.config().delivery_read_bytes as usize;
        hailer.wait(&caller, room.as_ref(), cursor, limits, &mut |waited, delivery| {
            let mut turn = turn(waited, delivery, most);
            turn["timeout_s"] = timeout.as_secs_f64().into();
            if let Some(note) = &clamped {
                turn["note"] = note.as_str().into();
            }
            call.hand_over(&turn.to_string())
        })?;
        hailer.keep_daemon_if_needed();
        Ok(())
    };
    // Watchers know this one word for a failure that must not be taken for a quiet channel.
    wait().map_err(|refusal: Refusal| match refusal.code.category() == Category::Store {
        true => Refusal { code: ErrorCode::ReadFailed, ..refusal },
        false => refusal,
    })
}

/// The charter takes at `most` so many bytes.
fn turn(waited: &Waited, delivery: &Delivery, most: usize) -> Value {
    let paused = matches!(waited.ending, Ending::Paused { .. });
    let mut turn = json!({
        "my_turn": !delivery.directed.is_empty(),
        "cursor": waited.cursor,
        "paused": paused,
        "waited_seconds": waited.waited_seconds,
    });
    if let Some(rearm) = &waited.rearm {
        turn["rearm"] = rearm.as_str().into();
    }
    if let Some(why) = render::wait::shortfall(waited, false).filter(|_| paused) {
        turn["reason"] = format!("{}; {}", why.message, why.hint.unwrap_or_default()).into();
    }
    // The texts are given only in the frame that says whose word each is.
    let heads = delivery.directed.iter().map(|message| {
        json!({ "id": message.id, "from": message.from.to_string(), "kind": message.kind, "sent_at": message.sent_at })
    });
    turn["messages"] = heads.collect();
    if !delivery.text.is_empty() {
        turn["mail"] = delivery.text.as_str().into();
    }
    if let Some(charter) = delivery.directed.iter().rfind(|message| message.kind == Kind::Charter) {
        let alone = Unread { directed: vec![charter.clone()], ..Unread::default() };
        turn["channel_policy"] = frame::compose(alone, most, charter.sent_at).text.into();
    }
    turn
}

pub fn watchers(call: &Call) -> Result<()> {
    let mut hailer = call.open()?;
    let roster = hailer.roster(&call.anyone()?, channel(call)?.as_ref())?;
    call.say(&render::roster::text(&roster, hailer.now()))
}

type Change =
    fn(&mut Hailer, &Caller, Option<&RoomName>, &[AgentName], Option<&str>) -> Result<Roster>;

pub fn change(call: &Call, change: Change) -> Result<()> {
    let (room, names) = (channel(call)?, call.names("agent_names")?);
    let mut hailer = call.open()?;
    let roster = change(&mut hailer, &call.caller()?, room.as_ref(), &names, token(call))?;
    call.say(&render::roster::text(&roster, hailer.now()))
}
