//! A notification on the desktop. The text is never part of a script.

use std::time::Duration;

use hailer_core::Priority;
use hailer_core::human::push::Push;
use hailer_core::text::excerpt;
use hailer_host::environment::For;
use hailer_host::home::Home;
use hailer_host::os::bounded::output;
use hailer_host::os::program;
use hailer_host::presence::Desk;

use crate::bus::{Bus, Call, Values};

/// `osascript` reports success even when macOS does not let it show notifications.
pub const UNCONFIRMED: &str = "desktop (unconfirmed)";

const SERVICE: &str = "org.freedesktop.Notifications";
const GREETING: &str = "GetServerInformation";
const PATIENCE: Duration = Duration::from_secs(5);

/// The text comes in variables, which other users cannot read. `system attribute` would garble all but ASCII.
const NOTIFY: &str = r#"set heading to do shell script "printenv HAILER_TITLE"
display notification (do shell script "printenv HAILER_TEXT") with title heading"#;

/// A login over SSH has a bus too, with nothing on it that shows notifications.
pub fn is_there(home: &Home) -> bool {
    let call = Call { service: SERVICE, method: GREETING, types: "", arguments: Values::default() };
    has_osascript() || on_any_bus(home, &call, &[])
}

fn has_osascript() -> bool {
    program::find("osascript").is_some()
}

/// Where it was shown; `None` if no desktop took it.
pub fn show(home: &Home, push: &Push) -> Option<&'static str> {
    let (title, text) = (format!("hailer: {}", push.title), excerpt(&push.text, 300));
    if has_osascript() {
        let mut command = For::Everyone.command("osascript");
        command.args(["-e", NOTIFY]).env("HAILER_TITLE", title).env("HAILER_TEXT", text);
        return output(&mut command, PATIENCE).map(|_| UNCONFIRMED);
    }
    // A notification's body is markup.
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let urgency = if push.priority == Priority::Critical { 2 } else { 1 };
    let hints = Values::default().text("urgency").signature("y").bytes(&[urgency]);
    let arguments = Values::default().text("hailer").number(0).text("").text(&title).text(&text);
    // No actions, and the desktop's own time to expire.
    let arguments = arguments.number(0).entries(&hints).number(u32::MAX);
    let call = Call { service: SERVICE, method: "Notify", types: "susssasa{sv}i", arguments };
    let hints = format!("{{'urgency': <byte {urgency}>}}");
    let (title, text) = (literal(&title), literal(&text));
    on_any_bus(
        home,
        &call,
        &["'hailer'", "uint32 0", "''", &title, &text, "@as []", &hints, "int32 -1"],
    )
    .then_some("desktop")
}

/// gdbus takes the arguments as `words`. It gets them only for a bus that it can reach and hailer cannot.
fn on_any_bus(home: &Home, call: &Call, words: &[&str]) -> bool {
    let by_gdbus = |desk: &Desk, method: &str, words: &[&str]| {
        let mut command = desk.command("gdbus");
        command.args(["call", "--session", "--dest", SERVICE]);
        command.args(["--object-path", "/org/freedesktop/Notifications", "--method"]);
        output(command.arg(format!("{SERVICE}.{method}")).args(words), PATIENCE).is_some()
    };
    Desk::known(home).iter().any(|desk| match desk.bus().map(|it| Bus::connect(&it)) {
        Some(Some(bus)) => bus.call(call, PATIENCE).unwrap_or(false),
        Some(None) => by_gdbus(desk, GREETING, &[]) && by_gdbus(desk, call.method, words),
        None => false,
    })
}

/// As GVariant writes a string.
fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}
