//! Scheduled tasks, and the switch that stops them.

use hailer_core::refusal;
use hailer_core::text::quoted;
use hailer_ops::Result;
use hailer_ops::team::schedule::{Plan, When};

use super::channels::channel;
use crate::mcp::arguments::missing;
use crate::mcp::call::Call;
use crate::render;

fn plan(call: &Call) -> Result<Plan> {
    let given = &call.arguments;
    let needed = |name| given.text(name).map(str::to_owned).ok_or_else(|| missing(name));
    let (when, stray) = match needed("type")?.as_str() {
        "recurring" => (When::Cron(needed("cron_expr")?), "run_at"),
        "once" | "one_off" | "one_time" => (When::At(needed("run_at")?), "cron_expr"),
        other => {
            return Err(refusal!(BadArgument, "{} is no type of task", quoted(other))
                .hint("give recurring with cron_expr, or once with run_at"));
        }
    };
    if given.text(stray).is_some() {
        return Err(refusal!(BadArgument, "'{stray}' does not go with this type")
            .hint("give recurring with cron_expr, or once with run_at"));
    }
    let room = channel(call)?;
    let checks_roster = room.is_some() && given.text("prompt").is_none();
    Ok(Plan {
        when,
        zone: given.text("timezone").map(str::to_owned),
        text: (!checks_roster).then(|| given.body("prompt")).transpose()?,
        to: Vec::new(),
        room,
    })
}

pub fn create(call: &Call) -> Result<()> {
    let plan = plan(call).map_err(|refusal| refusal.so("nothing was scheduled"))?;
    let mut hailer = call.open()?;
    let added = hailer.add_schedule(&call.caller()?, &plan)?;
    let id = added.id.clone();
    call.say(&format!("task_id: {id}\n{}", render::schedule::listing(&[added], hailer.now())))
}

pub fn delete(call: &Call) -> Result<()> {
    let id = call.arguments.text("task_id").unwrap_or_default();
    call.say(&render::schedule::removed(&call.open()?.remove_schedule(&call.caller()?, id)?))
}

pub fn runtime_status(call: &Call) -> Result<()> {
    let mut hailer = call.open()?;
    let (switch, schedules) = (hailer.switch()?, hailer.schedules()?);
    let status = || {
        serde_json::json!({
            "agents_paused": switch.paused,
            "paused_by": switch.by,
            "paused_since": switch.since,
            "scheduled_tasks": schedules,
        })
    };
    call.say(&call.shown(|| status().to_string()))
}
