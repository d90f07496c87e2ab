//! An agent's mail and name are its own, and only the human gives leave, for no more than they were shown.

mod grants;
mod names;
mod people;
mod printed;
mod printed_clients;

use hailer_testkit::{Run, Sealed};

/// The code of the error with which a command fails.
#[track_caller]
fn refusal(command: Run) -> String {
    command.arg("--json").run().exits(1).json()["error"]["code"].as_str().unwrap().into()
}

/// The id and text of the one request that waits.
#[track_caller]
fn only_request(world: &Sealed) -> (String, String) {
    let waiting = world.hailer(["approvals"]).json()["approvals"].take();
    assert_eq!(waiting.as_array().unwrap().len(), 1, "{waiting}");
    ["id", "request"].map(|field| waiting[0][field].as_str().unwrap().to_owned()).into()
}

/// Runs `approve` or `deny` as the human.
#[track_caller]
fn decide(world: &Sealed, verdict: &str, id: &str) -> String {
    world.hailer([verdict, id]).on_terminal().ok().stdout
}
