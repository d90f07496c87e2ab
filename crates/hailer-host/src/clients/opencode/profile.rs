//! What is known of OpenCode as plain data.

use hailer_core::checkout::Tools;
use hailer_core::client::{Profile, Variables};
use hailer_core::worker::launch::Breadth::{ReadOnly, Unchecked};
use hailer_core::worker::launch::Options;

pub const PROFILE: Profile = Profile {
    name: "opencode",
    title: "OpenCode",
    package: None,
    variables: Variables {
        session: "OPENCODE_SESSION_ID",
        thread: None,
        pid: None,
        of_a_session: "HAILER_RESUMED* OPENCODE OPENCODE_PID OPENCODE_SESSION_ID",
        of_a_launch: "HAILER_RESUMED HAILER_RESUMED_AGENT",
        locating: "OPENCODE_CONFIG OPENCODE_CONFIG_DIR OPENCODE_DB OPENCODE_TUI_CONFIG",
        of_its_server: "",
    },
    options: OPTIONS,
    tools: Tools {
        hook: "PreToolUse",
        shell: "bash shell",
        edit: "edit write multiedit patch apply_patch",
    },
    one_session_per_process: false,
    hooks_run_in_server: false,
    named_at_start: false,
    rewrites_command: true,
    hook_limits_in_milliseconds: false,
    short_hooks: &[],
    held_hooks: &[],
    patterns: "",
    lacks: super::lacks::ALL,
};

/// As of 1.19.5 and 2.2.5.
const OPTIONS: Options = Options {
    aliases: "-c=--continue -f=--file -m=--model -s=--session",
    none: "--auto --continue --fork --mdns --mini --no-replay --print-logs --pure --standalone --thinking",
    one: "--agent --cors --file --format --hostname --log-level --mdns-domain --model --port --prompt \
          --replay-limit --server --session --title",
    optional: "",
    many: "",
    own: "--continue --file --fork --format --port --prompt --session --thinking --title",
    interactive: "--cors --hostname --mdns --mdns-domain --mini --no-replay --replay-limit",
    paths: "",
    bring_hooks: "",
    restricting: "",
    modes: &[("--agent", "plan", ReadOnly), ("--auto", "*", Unchecked)],
    guarded: &[],
};
