//! The steps that many tests share: making names, sending, and looking at mail and receipts.

use hailer_testkit::{Claude, Model, Outcome, Run, Sealed, StandIn, eventually, until};
use serde_json::Value;

/// A config under which only the sender rings. On a slow machine a daemon may get there first,
/// which changes what `send` says. [`masks`] hides the warning that this earns.
pub const NO_DAEMON: &str = "daemon.autostart = false\nwake.confirm = '10m'\nmail.deadline = '1h'";

/// The real client, after a real `hailer setup`.
pub fn set_up_claude<'world>(world: &'world Sealed, model: &Model) -> Option<Claude<'world>> {
    let claude = Claude::find(world, model)?;
    world.hailer(["setup", "--client", "claude"]).ok();
    Some(claude)
}

/// Registers a name with no session, for use with `--as`.
pub fn script_name(world: &Sealed, name: &str) {
    world.hailer(["register", name]).ok();
}

/// Runs a `send`, and returns the message's id.
#[track_caller]
pub fn send(command: Run) -> String {
    command.json()["id"].as_str().unwrap().to_owned()
}

/// The receipt of a message's first recipient.
#[track_caller]
pub fn receipt(world: &Sealed, id: &str) -> Value {
    world.hailer(["show", id]).json()["receipts"][0].take()
}

/// The texts in a list of messages, without events.
pub fn texts(list: &Value) -> Vec<String> {
    let messages = list["messages"].as_array().unwrap().iter();
    messages.filter(|m| m["kind"] != "event").map(|m| m["text"].as_str().unwrap().into()).collect()
}

/// Reads the mail of an agent, or of `human`.
#[track_caller]
pub fn mail(world: &Sealed, name: &str) -> Vec<String> {
    let read = world.hailer(["read", "--all"]);
    texts(&if name == "human" { read.on_terminal() } else { read.args(["--as", name]) }.json())
}

/// Reads a name's mail until a notice comes, and requires that it comes alone.
#[track_caller]
pub fn wait_for_notice(world: &Sealed, name: &str) -> String {
    let some_mail = || Some(mail(world, name)).filter(|mail| !mail.is_empty());
    let mut notices = eventually(&format!("a notice for {name}"), some_mail);
    assert_eq!(notices.len(), 1, "{notices:?}");
    notices.remove(0)
}

/// All that a command shows its user: stdout, stderr, and an exit code other than 0.
#[track_caller]
pub fn said(command: Run) -> String {
    let Outcome { code, stdout, stderr, .. } = command.run();
    format!(
        "{stdout}{stderr}{}",
        if code == 0 { String::new() } else { format!("[exit {code}]\n") }
    )
}

/// While it lives, snapshots mask ids, times, pids, the world's folder and the widths of columns.
#[must_use]
pub fn masks() -> impl Drop {
    let mut settings = insta::Settings::clone_current();
    for (pattern, mask) in [
        (r"warning: nobody is keeping this message's deadline.*\n.*\n", ""),
        (r"(/private)?/tmp/hl-\w+", "[root]"),
        (r"--resume [0-9a-f-]{36}", "--resume [session]"),
        (r"\b[0-9a-hjkmnp-tv-z]{10}\b", "[id]"),
        (r"(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d", "[time]"),
        (r"just now|\b\d+(ms|s|m) ago", "[ago]"),
        (r" <?\d+ ?(ms|s|m)\b", " [span]"),
        (r"pid \d+", "pid [n]"),
        (r"(\S)  +", "$1  "),
    ] {
        settings.add_filter(pattern, mask);
    }
    settings.bind_to_scope()
}

/// Stand-ins in the project, idle and with nothing unread.
#[track_caller]
pub fn agents<const N: usize>(world: &Sealed, names: [&str; N]) -> [StandIn; N] {
    let agents = names.map(|name| StandIn::named(world, name));
    for agent in &agents {
        agent.hailer(["read"]).ok();
    }
    agents
}

/// Waits until the daemon has done all that it was going to, so that what has not happened never will.
#[track_caller]
pub fn wait_until_settled(world: &Sealed) {
    until("the last timer", || world.hailer(["daemon", "status"]).json()["timers"] == 0);
}

/// Waits until the daemon has reported a message as unheard, and returns the cause.
#[track_caller]
pub fn wait_for_cause(world: &Sealed, id: &str) -> String {
    eventually("a cause on the receipt", || receipt(world, id)["cause"].as_str().map(Into::into))
}
