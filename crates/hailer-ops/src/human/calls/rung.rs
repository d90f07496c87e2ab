//! The call as the top rung of the human's ladder.

use hailer_core::human::call::{Opening, Purpose, Wait, summary};
use hailer_core::{AgentName, ErrorCode, Refusal};
use hailer_host::setup::Diagnosis;
use hailer_reach::line::Equipment;
use hailer_reach::sip;

use super::{calls, place};
use crate::human::call::{CallOrder, Dialled};
use crate::{Hailer, Result};

fn with_hint(refusal: Refusal) -> String {
    refusal.hint.map_or(refusal.message.clone(), |hint| format!("{}; {hint}", refusal.message))
}

/// Returns once the call is under way. Asked again for the same escalation, it makes no second one.
pub(crate) fn place_call(hailer: &mut Hailer, order: &CallOrder) -> Result<Dialled> {
    let id = order.escalation.to_string();
    let is_its =
        |it: &Purpose| matches!(it, Purpose::Escalation { escalation, .. } if *escalation == id);
    if calls(&hailer.home)?.iter().any(|call| is_its(&call.transcript.opening.purpose)) {
        return Ok(Dialled::Placed);
    }
    if let Err(refusal) = hailer.reach.can_call(&hailer.home, &hailer.config) {
        return Ok(Dialled::Cannot(refusal.message));
    }
    let title = if order.text.contains(&order.title) { "" } else { &order.title };
    let placed = place(
        hailer,
        Opening {
            by: order.agent.clone().unwrap_or_else(AgentName::hailer),
            text: summary(&format!("{title}\n{}", order.text)),
            purpose: Purpose::Escalation {
                escalation: id,
                question: order.is_question,
                choices: order.choices.clone(),
                stub: Some(order.stub.clone()),
            },
        },
    );
    Ok(match placed {
        Ok(Ok(_)) => Dialled::Placed,
        Ok(Err(Wait::Busy { .. })) => Dialled::Later { at: hailer.now() },
        Ok(Err(Wait::Limit { until })) => Dialled::Later { at: until },
        Err(refusal) if refusal.code == ErrorCode::StoreLocked => return Err(refusal),
        Err(refusal) => Dialled::Cannot(refusal.message),
    })
}

/// Registers, and rings nobody. It returns why speech is not understood, if it is not.
fn try_line(hailer: &Hailer) -> Result<Option<Refusal>> {
    let equipment = Equipment::find(&hailer.home, &hailer.config)?;
    if hailer.config.sip_register && !hailer.world.in_sandbox() {
        sip::log_in(&equipment.account, &hailer.home.calls_dir()?)?;
    }
    Ok(equipment.scribe.err())
}

/// How a call is made from here, or why none can be.
pub(crate) fn call_rung(hailer: &Hailer) -> std::result::Result<String, String> {
    Ok(match try_line(hailer).map_err(with_hint)? {
        None => "by SIP, with keys or speech".to_owned(),
        Some(deaf) => format!("by SIP, with keys only: {deaf}"),
    })
}

/// For `doctor`. Whoever has not set calls up hears nothing of them.
pub(crate) fn check_calls(hailer: &Hailer) -> Option<Diagnosis> {
    let fix = |it: &Refusal| it.hint.clone().unwrap_or_else(|| "hailer notify setup sip".into());
    (!hailer.config.sip_account.is_empty()).then(|| match try_line(hailer) {
        Ok(None) => Diagnosis::ok("calls go by SIP, with keys or speech"),
        Ok(Some(deaf)) => Diagnosis::warn(format!("calls take keys only: {deaf}"), fix(&deaf)),
        Err(fault) => Diagnosis::fault(format!("no call can be made: {fault}"), fix(&fault)),
    })
}
