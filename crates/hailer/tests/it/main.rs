//! Tests of the real binary, in one program so that it is linked once. One module for each behaviour.

mod approvals;
mod auto_register;
mod babysit;
mod bad_input;
mod chat;
mod claude_idle;
mod claude_turns;
mod climbing;
mod codex_peers;
mod codex_scene;
mod codex_wake;
mod demo;
mod events;
mod events_clients;
mod field_mail;
mod fuzz;
mod gate;
mod human_scene;
mod iterm;
mod ladder;
mod link_faults;
mod link_human;
mod link_mail;
mod link_pairing;
mod link_rig;
mod link_rooms;
mod link_spawn;
mod link_watching;
mod mcp;
mod mcp_client;
mod mcp_clients;
mod mcp_set_up;
mod mcp_team_chat;
mod moving_in;
mod names;
mod notifiers;
mod opencode;
mod opencode_faults;
mod pairs;
mod phone;
mod presence;
mod reference;
mod respawn;
mod roster;
mod runs_clients;
mod scene;
mod schedules;
mod set_up;
mod spawn;
mod spawn_clients;
mod spawn_scene;
mod status;
mod stress;
mod subscribe;
mod subscribe_rig;
mod subscribe_weeks;
mod sweeps;
mod tasks;
mod teammates;
mod terminal;
mod typed;
mod typed_clients;
mod upkeep;
mod waiting;
mod wake_on_message;
mod watch;
mod watchdogs;
mod web;
mod web_browser;
mod web_client;

use hailer_testkit::Sealed;

fn world() -> Sealed {
    Sealed::new(env!("CARGO_BIN_EXE_hailer"))
}
