//! The text for `hailer send`.

use hailer_core::AgentName;
use hailer_core::text::list;
use hailer_ops::mail::send::Sent;

use crate::render::BOLD;

pub fn text(sent: &Sent) -> String {
    // Mail that leaves the sender's project is easily meant for a namesake at home.
    let name = |it: &AgentName| match it.project().is_some_and(|project| project != sent.project) {
        true => it.full().to_string(),
        false => it.to_string(),
    };
    let verb = if sent.post { "Posted" } else { "Sent" };
    let end = match (sent.tagged.as_slice(), sent.recipients.is_empty()) {
        ([], true) => "; it wakes nobody".to_owned(),
        ([], false) => String::new(),
        (tagged, _) => format!("; tagged {}", list(tagged.iter().map(name))),
    };
    let each = sent
        .recipients
        .iter()
        .map(|to| format!("  {BOLD}{}{BOLD:#}: {}\n", name(&to.name), to.forecast));
    format!(
        "{verb} {} in #{} as {}{end}\n{}",
        sent.id,
        sent.room,
        sent.from,
        each.collect::<String>()
    )
}
