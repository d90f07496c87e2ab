//! A notification on the desktop. The text is never part of a script.

use std::time::Duration;

use hailer_core::Priority;
use hailer_core::push::Push;
use hailer_core::text::excerpt;
use hailer_host::bounded::output;
use hailer_host::environment::For;
use hailer_host::home::Home;
use hailer_host::presence::Desk;

const PATIENCE: Duration = Duration::from_secs(5);

/// The text comes in variables, which other users cannot read. `system attribute` would garble all but ASCII.
const NOTIFY: &str = r#"set heading to do shell script "printenv HAILER_TITLE"
display notification (do shell script "printenv HAILER_TEXT") with title heading"#;

/// A login over SSH has a bus too, with nothing on it that shows notifications.
pub fn is_there(home: &Home) -> bool {
    std::env::consts::OS == "macos" || on_any_bus(home, "GetServerInformation", &[])
}

/// False if no desktop took it.
pub fn show(home: &Home, push: &Push) -> bool {
    let (title, text) = (format!("hailer: {}", push.title), excerpt(&push.text, 300));
    if std::env::consts::OS == "macos" {
        let mut command = For::Everyone.command("osascript");
        command.args(["-e", NOTIFY]).env("HAILER_TITLE", title).env("HAILER_TEXT", text);
        return output(&mut command, PATIENCE).is_some();
    }
    // A notification's body is markup.
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let urgency = if push.priority == Priority::Critical { 2 } else { 1 };
    let hints = format!("{{'urgency': <byte {urgency}>}}");
    let (title, text) = (literal(&title), literal(&text));
    on_any_bus(
        home,
        "Notify",
        &["'hailer'", "uint32 0", "''", &title, &text, "@as []", &hints, "int32 -1"],
    )
}

/// gdbus comes with GLib, and so is on more desktops than notify-send is.
fn on_any_bus(home: &Home, method: &str, arguments: &[&str]) -> bool {
    let call = |desk: &Desk| {
        let mut command = desk.command("gdbus");
        command.args(["call", "--session", "--dest", "org.freedesktop.Notifications"]);
        command.args(["--object-path", "/org/freedesktop/Notifications", "--method"]);
        command.arg(format!("org.freedesktop.Notifications.{method}")).args(arguments);
        output(&mut command, PATIENCE).is_some()
    };
    Desk::known(home).iter().filter(|desk| desk.has_bus()).any(call)
}

/// As GVariant writes a string.
fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}
