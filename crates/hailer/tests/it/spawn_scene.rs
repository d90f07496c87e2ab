//! The steps that the tests of spawning share.

use hailer_testkit::{Model, Puppet, Puppets, Run, Sealed, Tmux, eventually};
use serde_json::Value;

use crate::scene::{mail, script_name};

/// Every byte that a shell, tmux or an option parser might take for its own.
pub const AWKWARD: &str = "-n 'it' \"is\" $(touch pwned) `id` #{pid}; é世 \\\nsecond line;\n";

/// Limits that a loaded machine does not reach. `more` adds keys, written with their tables.
pub fn configure(world: &Sealed, more: &str) {
    let usual = ["spawn.timeout = '170s'", "typing.glance = '30s'", "events.poll = '200ms'"];
    let unless_set = |line: &&str| !more.contains(line.split('=').next().unwrap());
    let usual: Vec<_> = usual.into_iter().filter(unless_set).collect();
    world.config(&format!("{}\n{more}", usual.join("\n")));
}

/// The world's tmux as the usual one, and the name `lead`.
pub fn stage(world: &Sealed, more: &str) -> Option<Tmux> {
    let tmux = world.tmux()?;
    tmux.make_usual(world);
    configure(world, more);
    script_name(world, "lead");
    Some(tmux)
}

pub fn puppets<'world>(world: &'world Sealed, more: &str) -> Option<(Tmux, Puppets<'world>)> {
    Some((stage(world, more)?, Puppets::install(world)))
}

pub fn lead(world: &Sealed, args: &[&str]) -> Run {
    world.hailer(["--as", "lead"]).args(args)
}

/// For a command that waits for a real client to start.
#[track_caller]
pub fn slowly(command: Run) -> Value {
    command.arg("--json").spawn().wait_within(4 * hailer_testkit::PATIENCE).ok().json()
}

/// Reads a name's mail until a message holds `text`, and returns that one.
#[track_caller]
pub fn hears(world: &Sealed, name: &str, text: &str) -> String {
    let found = || mail(world, name).into_iter().find(|message| message.contains(text));
    eventually(&format!("{name} to be told {text:?}"), found)
}

/// The texts of the mail that waits for a puppet, which it reads.
#[track_caller]
pub fn mail_of(puppets: &Puppets, puppet: &Puppet) -> Vec<String> {
    let read = puppets.hailer(puppet, &["read"]).json();
    let all = read["messages"].as_array().unwrap().iter().filter(|it| it["kind"] != "event");
    all.map(|it| it["text"].as_str().unwrap().trim_end().to_owned()).collect()
}

/// A text as a model is given it.
pub fn quoted(text: &str) -> String {
    format!("> {}", text.trim_end().replace('\n', "\n> "))
}

pub fn panes(tmux: &Tmux) -> usize {
    if tmux.command(["list-sessions"]).is_empty() {
        return 0;
    }
    tmux.command(["list-panes", "-a", "-F", "#{pane_dead}"]).lines().filter(|it| *it == "0").count()
}

pub fn session_of(result: &Value) -> String {
    result["session"]["id"].as_str().unwrap().to_owned()
}

/// The pid of `api`'s client, as a dry run proves it.
#[track_caller]
pub fn idle_pid(world: &Sealed) -> u32 {
    let plan =
        || world.hailer(["respawn", "api", "--dry-run", "--ignore-cooldown", "--json"]).run();
    let plan = eventually("api to be proven idle", || Some(plan()).filter(|plan| plan.code == 0));
    plan.json()["old_pid"].as_u64().unwrap().try_into().unwrap()
}

/// Replaces `api` while it lives, and requires that its model still has the message "sent meanwhile".
#[track_caller]
pub fn respawn_resumed(world: &Sealed, model: &Model, session: &str) {
    idle_pid(world);
    // A ring and a kickoff may be two turns, with a moment of idleness between.
    let again = [
        "respawn",
        "api",
        "--resume",
        "--ignore-cooldown",
        "--force-busy",
        "--prompt",
        "third task",
    ];
    assert_eq!(session_of(&slowly(lead(world, &again))), session);
    assert!(model.session(session).wait_for("third task").conversation.contains("sent meanwhile"));
}
