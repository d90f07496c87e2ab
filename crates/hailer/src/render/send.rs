//! The text for `hailer send`.

use hailer_core::text::list;
use hailer_ops::mail::send::Sent;

use crate::render::BOLD;

pub fn text(sent: &Sent) -> String {
    let verb = if sent.post { "Posted" } else { "Sent" };
    let end = match (sent.tagged.as_slice(), sent.recipients.is_empty()) {
        ([], true) => "; it wakes nobody".to_owned(),
        ([], false) => String::new(),
        (tagged, _) => format!("; tagged {}", list(tagged)),
    };
    let each =
        sent.recipients.iter().map(|to| format!("  {BOLD}{}{BOLD:#}: {}\n", to.name, to.forecast));
    format!(
        "{verb} {} in #{} as {}{end}\n{}",
        sent.id,
        sent.room,
        sent.from,
        each.collect::<String>()
    )
}
