//! Rosters, coordinators and charters.

use hailer_testkit::{InboxState, Run, Sealed, StandIn, until};
use insta::assert_snapshot;
use serde_json::Value;

use crate::scene::*;
use crate::waiting::blocked;

#[track_caller]
pub fn standing(world: &Sealed, name: &str) -> String {
    let roster = world.hailer(["roster"]).json();
    let row = roster["agents"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap();
    [&row["status"], &row["cause"]]
        .iter()
        .filter_map(|word| word.as_str())
        .collect::<Vec<_>>()
        .join(", ")
}

#[track_caller]
fn refusal(command: Run) -> Value {
    command.arg("--json").run().exits(1).json()["error"]["code"].take()
}

fn claim(agent: Run) -> String {
    agent.json()["token"].as_str().unwrap().to_owned()
}

#[test]
fn the_roster_tells_each_way_of_listening_and_of_not() {
    let world = crate::world();
    world.config(NO_DAEMON);
    let [lead, woken, dead, _free] = agents(&world, ["lead", "woken", "dead", "free"]);
    for name in ["looping", "never"] {
        script_name(&world, name);
    }
    lead.hailer(["roster", "require", "woken", "dead", "free", "looping", "never"]).ok();
    lead.hailer(["roster", "release", "free"]).ok();
    world.hailer(["wait", "--as", "looping", "--timeout", "1s", "--room", "project"]).ok();
    woken.hailer(["read"]).ok();
    dead.kill();
    let _masks = masks();
    assert_snapshot!(said(world.hailer(["roster"])), @r"
    #project, no coordinator
    AGENT  STATUS  HEARTBEAT  UNREAD  CAUSE
    dead  ABSENT  -  1  dead
    free  released  -  1  -
    looping  watching  [ago]  0  -
    never  NEVER_STARTED  -  1  unknown
    woken  wakeable  -  0  -
    ");
}

#[test]
fn only_a_wait_on_that_room_is_a_heartbeat_and_for_as_long_as_it_blocks() {
    let world = crate::world();
    world.config("roster.absent = '200ms'\ndaemon.autostart = false");
    script_name(&world, "api");
    let api = |args: &[&str]| world.hailer(["--as", "api"]).args(args);
    api(&["roster", "enrol"]).ok();
    api(&["wait", "--room", "general", "--timeout", "10ms"]).run().exits(3);
    api(&["read"]).ok();
    api(&["rearm"]).ok();
    assert_eq!(standing(&world, "api"), "NEVER_STARTED, unknown");

    let waiting = blocked(&world, api(&["wait", "--room", "project"]));
    api(&["wait", "--room", "general", "--timeout", "400ms"]).run().exits(3);
    assert_eq!(standing(&world, "api"), "watching");
    waiting.kill();
    until("its absence", || standing(&world, "api") == "ABSENT, unknown");
    api(&["send", "still working"]).ok();
    assert_eq!(standing(&world, "api"), "ABSENT, alive but deaf");
}

#[test]
fn wakeable_is_lost_when_rings_go_unconfirmed_and_regained_when_one_is_answered() {
    let world = crate::world();
    world.config("wake.confirm = '200ms'\nwake.rings = 1");
    let [api] = agents(&world, ["api"]);
    assert!(
        api.hailer(["roster", "enrol"])
            .ok()
            .stdout
            .contains("wakeable. There is nothing more to do")
    );
    world.hailer(["send", "hello?", "--to", "api"]).ok();
    until("its absence", || standing(&world, "api") == "ABSENT, alive but deaf");
    api.answer_ring();
    assert_eq!(standing(&world, "api"), "wakeable");
}

#[test]
fn nobody_releases_themselves_or_escapes() {
    let world = crate::world();
    let [api, web, stranger] = agents(&world, ["api", "web", "stranger"]);
    web.hailer(["join", "team"]).ok();
    web.hailer(["roster", "require", "api", "--room", "team"]).ok();
    let release = ["roster", "release", "api", "--room", "team"];
    assert_eq!(refusal(api.hailer(release)), "self_release");
    assert_eq!(refusal(stranger.hailer(release)), "not_a_member");
    assert_eq!(refusal(api.hailer(["leave", "team"])), "on_roster");
    assert_eq!(refusal(api.hailer(["unregister"])), "on_roster");
    assert_eq!(refusal(web.hailer(["roster", "require", "aip"])), "unknown_agent");
    assert_eq!(refusal(web.hailer(["roster", "taem"])), "unknown_room");
    web.hailer(release).ok();
    api.hailer(["leave", "team"]).ok();
}

#[test]
fn an_absence_is_reported_once_to_the_coordinator_then_to_the_human_and_so_is_the_return() {
    let world = crate::world();
    world.config("roster.absent = '300ms'\nroster.escalate = '300ms'");
    script_name(&world, "lead");
    let [api] = agents(&world, ["api"]);
    let token = claim(world.hailer(["coordinator", "claim", "--as", "lead"]));
    world.hailer(["roster", "require", "api", "--as", "lead", "--token", &token]).ok();
    api.kill();
    let absent = "Roster of #project: api is ABSENT (cause: dead; no heartbeat; 1 unread message). \
        Its mail is kept; do not resend it. Restart it with HAILER_NAME=api in its folder.";
    assert_eq!([wait_for_notice(&world, "lead"), wait_for_notice(&world, "human")], [absent; 2]);
    assert_eq!(world.hailer([""; 0]).json()["needs_human"][0]["matter"], "absent");

    let _api = StandIn::named(&world, "api");
    let back = "Roster of #project: api is back (wakeable).";
    assert_eq!([wait_for_notice(&world, "lead"), wait_for_notice(&world, "human")], [back; 2]);
}

#[test]
fn members_are_those_who_joined_wrote_or_are_on_the_roster() {
    let world = crate::world();
    let [api, web, docs] = agents(&world, ["api", "web", "docs"]);
    web.hailer(["send", "passing by", "--room", "team"]).ok();
    web.hailer(["leave", "team"]).ok();
    api.hailer(["join", "team"]).ok();
    api.hailer(["roster", "require", "docs", "--room", "team"]).ok();
    api.hailer(["roster", "release", "docs", "--room", "team"]).ok();
    docs.hailer(["leave", "team"]).ok();
    let members = world.hailer(["members", "#team"]).json();
    let tagged = api.hailer(["send", members["members"][2]["mention"].as_str().unwrap()]).json();
    assert_eq!(tagged["tagged"][0], "web");
    let _masks = masks();
    assert_snapshot!(said(world.hailer(["members", "team"])), @r"
    NAME  TAG  ROSTER  PRESENT AS
    api  @api  -  joined
    docs  @docs  released
    web  @web  -  wrote [ago]
    ");
}

#[test]
fn a_title_is_first_come_and_its_token_is_needed_rotated_and_never_stored() {
    let world = crate::world();
    let [lead, heir, api] = agents(&world, ["lead", "heir", "api"]);
    let first = claim(lead.hailer(["coordinator", "claim"]));
    assert_eq!(refusal(heir.hailer(["coordinator", "claim"])), "title_taken");
    let require =
        |agent: &StandIn, token: &str| agent.hailer(["roster", "require", "api", "--token", token]);
    assert_eq!(refusal(heir.hailer(["roster", "require", "api"])), "token_needed");
    assert_eq!(refusal(require(&lead, "hcw_0")), "wrong_token");
    require(&lead, &first).ok();
    let leak = format!("use {first}.");
    assert_eq!(refusal(lead.hailer(["send", &leak, "--to", "heir"])), "token_in_text");
    assert_eq!(
        refusal(lead.hailer(["charter", "--set", "-", "--token", &first]).stdin(&leak)),
        "token_in_text"
    );
    assert_eq!(refusal(lead.hailer(["schedule", "add", &leak, "--in", "1h"])), "token_in_text");

    let second = claim(lead.hailer(["coordinator", "transfer", "heir", "--token", &first]));
    assert_eq!(refusal(require(&lead, &first)), "wrong_token");
    assert!(heir.answer_ring().text().contains("hailer coordinator claim project"));
    let third = claim(heir.hailer(["coordinator", "claim"]));
    assert_eq!(refusal(require(&lead, &second)), "wrong_token");
    require(&heir, &third).ok();
    for token in [first, second, third] {
        world
            .program("grep")
            .args(["-rqF", "-D", "skip", &token[4..]])
            .arg(world.hailer_home())
            .run()
            .exits(1);
    }

    assert_eq!(refusal(api.hailer(["coordinator", "reset"])), "human_only");
    assert_eq!(
        refusal(api.hailer(["coordinator", "reset"]).env_remove("CLAUDE_CODE_SESSION_ID")),
        "human_only"
    );
    world.hailer(["coordinator", "reset"]).on_terminal().ok();
    api.hailer(["coordinator", "claim"]).ok();
}

#[test]
fn a_joiner_gets_the_charter_and_gets_it_again_when_it_changes() {
    let world = crate::world();
    let [lead, api] = agents(&world, ["lead", "api"]);
    lead.hailer(["join", "team"]).ok();
    let set =
        |text: &str| lead.hailer(["charter", "team", "--set"]).arg(world.write("charter.md", text));
    set("\u{feff}Be brief.\r\n").ok();
    api.hailer(["join", "team"]).ok();
    assert!(api.prompt("work").text().contains("The room's charter, from peer lead in #team"));
    set("Be brief.").ok();
    assert!(api.tool_call().is_empty(), "the same text is no change");
    set("Be very brief.").ok();
    set("Be kind.").ok();
    assert_eq!((mail(&world, "api"), api.rings()), (vec!["Be kind.".to_owned()], vec![]));
    assert_eq!(refusal(lead.hailer(["charter", "team", "--set", "missing.md"])), "bad_file");
    assert_eq!(world.hailer(["charter", "team"]).ok().stdout, "Be kind.\n");
}

#[test]
fn a_session_whose_inbox_is_closed_to_rings_is_not_wakeable() {
    let world = crate::world();
    let [api] = agents(&world, ["api"]);
    api.hailer(["roster", "enrol"]).ok();
    api.set_inbox(InboxState::Closed);
    world.hailer(["send", "hello?", "--to", "api"]).ok();
    assert_eq!(standing(&world, "api"), "ABSENT, alive but deaf");
}
