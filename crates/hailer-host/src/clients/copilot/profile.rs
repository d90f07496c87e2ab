//! What is known of GitHub Copilot CLI as plain data.

use hailer_core::checkout::Tools;
use hailer_core::client::ability::{Ability, Lack};
use hailer_core::client::{Profile, Variables};
use hailer_core::worker::launch::Breadth::{Edits, ReadOnly, Reviewed, Unchecked};
use hailer_core::worker::launch::Options;

pub const PROFILE: Profile = Profile {
    name: "copilot",
    title: "Copilot CLI",
    package: Some("@github/copilot"),
    variables: Variables {
        session: "COPILOT_AGENT_SESSION_ID",
        thread: None,
        pid: None,
        of_a_session: "COPILOT_AGENT_SESSION_ID COPILOT_CLI COPILOT_CLI_BINARY_VERSION COPILOT_CLI_DIST_DIR \
            COPILOT_CLI_RESOLVED_DIST_DIR COPILOT_LOADER_PID COPILOT_PROJECT_DIR",
        of_a_launch: "",
        locating: "COPILOT_HOME",
        of_its_server: "",
    },
    options: OPTIONS,
    tools: Tools { hook: "PreToolUse", shell: "bash", edit: "edit create apply_patch" },
    one_session_per_process: true,
    hooks_run_in_server: false,
    named_at_start: false,
    rewrites_command: false,
    hook_limits_in_milliseconds: false,
    short_hooks: &[],
    held_hooks: &[],
    patterns: "",
    lacks: &[Lack {
        ability: Ability::Permission,
        edition: None,
        instead: "You are told of the dialog, and answer it in its window.",
    }],
};

/// As of 1.0.102.
const OPTIONS: Options = Options {
    aliases: "-i=--interactive -n=--name -p=--prompt -r=--resume -s=--silent",
    none: "--acp --allow-all --allow-all-paths --allow-all-tools --allow-all-urls --assisted-approval --autopilot \
           --banner --continue --disable-builtin-mcps --disallow-temp-dir --experimental --no-ask-user \
           --no-auto-update --no-color --no-custom-instructions --no-experimental --plan --screen-reader \
           --share-gist --silent --trust-folder --yolo",
    one: "-C --add-dir --additional-mcp-config --agent --attachment --context --disable-mcp-server --interactive \
          --log-dir --log-level --max-ai-credits --mode --model --name --output-format --plugin-dir --prompt \
          --reasoning-effort --session-id --stream",
    optional: "--connect --resume --share",
    many: "--allow-tool --allow-url --available-tools --deny-tool --deny-url --excluded-tools --secret-env-vars",
    own: "-C --acp --attachment --connect --continue --interactive --name --output-format --prompt --resume \
          --session-id --share --share-gist --silent",
    interactive: "--banner --screen-reader",
    paths: "--add-dir --log-dir --plugin-dir",
    bring_hooks: "--plugin-dir",
    restricting: "--agent --available-tools --deny-tool --deny-url --excluded-tools --max-ai-credits",
    modes: &[
        ("--mode", "plan", ReadOnly),
        ("--plan", "*", ReadOnly),
        ("--assisted-approval", "*", Reviewed),
        ("--allow-all", "*", Unchecked),
        ("--allow-all-tools", "*", Unchecked),
        ("--yolo", "*", Unchecked),
    ],
    guarded: &[
        ("--allow-all-paths", Unchecked),
        ("--allow-all-urls", Reviewed),
        ("--allow-tool", Reviewed),
        ("--allow-url", Reviewed),
        ("--add-dir", Edits),
    ],
};
