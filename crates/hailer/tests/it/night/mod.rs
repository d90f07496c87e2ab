//! A team lasts the night: tasks that wait and are checked, tokens, recovery, reboots and hand-overs.

mod checks;
mod clients;
mod order;
mod places;
mod recovery;

use std::path::Path;

use hailer_testkit::{Puppet, Puppets, Sealed};
use serde_json::{Value, json};

use crate::spawn_scene::{lead, mail_of};

/// Runs a script in which git has an author, and may clone from a path.
#[track_caller]
pub fn sh(world: &Sealed, folder: &Path, script: &str) -> String {
    let git = "git() { command git -c user.name=t -c user.email=t@example.test -c protocol.file.allow=always \"$@\"; }";
    world.shell(&format!("set -e; {git}; {script}")).cwd(folder).ok().stdout
}

/// Makes the project a repository whose one commit is old.
pub fn repository(world: &Sealed) {
    let script = "git init -qb main; echo a >a; git add .; GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -qm first";
    sh(world, &world.project(), script);
}

/// Has `lead` spawn a puppet with a task, which it reads. Returns it with the task's id.
#[track_caller]
fn at_work(world: &Sealed, puppets: &Puppets, name: &str, more: &[&str]) -> (Puppet, String) {
    let number = puppets.count();
    let spawned = lead(world, &["spawn", name, "--prompt", "do the work"]).args(more).json();
    let (puppet, task) = (puppets.run(number), spawned["task"].as_str().unwrap().to_owned());
    assert_eq!(mail_of(puppets, &puppet), ["do the work"]);
    puppets.hailer(&puppet, &["ack", &task]).ok();
    (puppet, task)
}

fn need(world: &Sealed, name: &str) -> Value {
    world.hailer(["status", name]).json()["need"].take()
}

/// The state of each open task, or with `--closed` of each closed one.
fn states(world: &Sealed, flags: &[&str]) -> Value {
    let listed = world.hailer(["tasks"]).args(flags).json();
    json!(listed["tasks"].as_array().unwrap().iter().map(|it| &it["progress"]).collect::<Vec<_>>())
}
