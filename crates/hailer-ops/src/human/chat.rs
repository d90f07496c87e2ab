//! What the human writes from the phone: an answer to a push, `@name text`, or `status`.

use hailer_core::human::answer::Response;
use hailer_core::human::push::{Claim, Push, Reply, Stub, claim};
use hailer_core::text::list;
use hailer_core::{Address, Body, Priority, Refusal, RoomName, refusal};
use hailer_host::identity::Caller;
use hailer_reach::Slot;

use super::Above;
use super::dialogs::answer_dialog;
use super::phone::change_phone;
use super::respond::{Via, respond, wake_for};
use crate::agents::names::meant;
use crate::base::Wiring;
use crate::mail::send::Draft;
use crate::{Hailer, Result};

/// Acts on the reply, and returns what to tell the phone. `None` if it was meant for another machine.
pub(super) fn take_reply(hailer: &mut Hailer, slot: &Slot, reply: &Reply) -> Result<Option<Push>> {
    let said = match reply.text() {
        Some(text) if text.trim_end_matches(['?', '.']).eq_ignore_ascii_case("status") => {
            return Ok(Some(Push::plain(
                "Status",
                &Wiring::brief_overview(hailer)?,
                Priority::Low,
            )));
        }
        Some(text) if text.starts_with('@') => write_to_agent(hailer, text),
        _ => {
            let push_tokens =
                hailer.write(|work| change_phone(work, |phone| phone.push_tokens_of(slot)))?;
            match claim(&push_tokens, reply, hailer.now()) {
                Claim::Answers(stubs, response) => answer(hailer, slot, &stubs, &response),
                Claim::Refused(why) => return Ok(Some(not_passed_on(&why))),
                Claim::Ignored => return Ok(None),
            }
        }
    };
    match said {
        Ok(outcome) => Ok(Some(Push::plain("Done", &outcome, Priority::Low))),
        // It is tried again.
        Err(refusal) if refusal.code.is_storage() => Err(refusal),
        Err(Refusal { message, hint, .. }) => Ok(Some(not_passed_on(&format!(
            "{message}.{}",
            hint.map(|it| format!("\n{it}")).unwrap_or_default()
        )))),
    }
}

fn not_passed_on(why: &str) -> Push {
    Push::plain("Your answer was not passed on", why, Priority::Low)
}

fn write_to_agent(hailer: &mut Hailer, text: &str) -> Result<String> {
    let (name, words) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let address: Address = name.trim_end_matches([':', ',']).parse()?;
    let body = Body::new(words.trim().as_bytes())
        .map_err(|it| it.hint(format!("write: {name} YOUR TEXT")))?;
    let to = vec![meant(&hailer.store.read()?, &RoomName::general(), &address)?];
    // Someone who is away learns that it went unheard only by the phone.
    let draft = Draft { to, priority: Priority::Medium, ..Draft::new(body) };
    let sent =
        hailer.send(&Caller { is_person: true, cwd: "/".into(), ..Caller::default() }, &draft)?;
    Ok(list(sent.recipients.iter().map(|to| format!("Sent to {}: {}", to.full_name, to.forecast))))
}

fn answer(hailer: &mut Hailer, slot: &Slot, stubs: &[Stub], response: &Response) -> Result<String> {
    let mut outcomes = Vec::new();
    for Stub { escalation: id, allows, .. } in stubs {
        let how = match slot.may_allow {
            true => {
                format!("press Allow if its push has that, or send: {} allow", Stub::code_of(id))
            }
            false => "this phone may not allow things; `hailer notify setup --allow` permits it"
                .to_owned(),
        };
        let barred = || {
            refusal!(NotApproved, "nothing was allowed")
                .hint(format!("{how}\nIn a terminal: hailer answer {id} allow"))
        };
        let leave = (*allows && slot.may_allow).then_some(()).ok_or_else(barred);
        let responded = match answer_dialog(hailer, id, response, Via::Push, leave)? {
            Some(responded) => responded,
            None => hailer.write(|work| respond(work, id, response, Via::Push))?,
        };
        wake_for(hailer, &responded);
        if responded.is_lost && stubs.len() == 1 {
            return Err(refusal!(NoRecipient, "{}", responded.outcome));
        }
        outcomes.push(format!("{}: {}", Stub::code_of(id), responded.outcome));
    }
    Ok(outcomes.join("\n"))
}
