//! What is known of Gemini CLI as plain data.

use hailer_core::checkout::Tools;
use hailer_core::client::ability::{Ability, Lack};
use hailer_core::client::{Profile, Variables};
use hailer_core::worker::launch::Breadth::{Edits, ReadOnly, Reviewed, Unchecked, Usual};
use hailer_core::worker::launch::Options;

pub const PROFILE: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    package: Some("@google/gemini-cli"),
    variables: Variables {
        session: "GEMINI_SESSION_ID",
        thread: None,
        pid: None,
        of_a_session: "GEMINI_CLI GEMINI_CLI_IN_SHELL GEMINI_CLI_NO_RELAUNCH GEMINI_CWD GEMINI_PLANS_DIR \
            GEMINI_PROJECT_DIR GEMINI_SESSION_ID",
        of_a_launch: "",
        locating: "GEMINI_CLI_HOME",
        of_its_server: "",
    },
    options: OPTIONS,
    tools: Tools { hook: "BeforeTool", shell: "run_shell_command", edit: "replace write_file" },
    one_session_per_process: true,
    hooks_run_in_server: false,
    named_at_start: true,
    rewrites_command: false,
    hook_limits_in_milliseconds: true,
    short_hooks: &[],
    held_hooks: &[],
    patterns: "",
    lacks: &[
        Lack {
            ability: Ability::IdleWake,
            edition: None,
            instead: "hailer types the wake, in tmux or iTerm2, and waits while there is a draft.",
        },
        Lack {
            ability: Ability::Permission,
            edition: None,
            instead: "You are told of the dialog, and answer it in its window.",
        },
        Lack {
            ability: Ability::Question,
            edition: None,
            instead: "You are told the question, and answer it in its window.",
        },
    ],
};

/// As of 0.72.0.
const OPTIONS: Options = Options {
    aliases: "-d=--debug -e=--extensions -i=--prompt-interactive -m=--model -o=--output-format -p=--prompt \
              -r=--resume -s=--sandbox -w=--worktree -y=--yolo",
    none: "--accept-raw-output-risk --acp --debug --raw-output --sandbox --screen-reader --skip-trust --yolo",
    one: "--approval-mode --model --output-format --prompt --prompt-interactive --session-file --session-id",
    optional: "--resume --worktree",
    many: "--admin-policy --allowed-mcp-server-names --allowed-tools --extensions --include-directories --policy",
    own: "--acp --output-format --prompt --prompt-interactive --resume --session-file --session-id --worktree",
    interactive: "--screen-reader",
    paths: "--admin-policy --include-directories --policy",
    bring_hooks: "",
    restricting: "--admin-policy --allowed-mcp-server-names --policy --sandbox",
    modes: &[
        ("--approval-mode", "plan", ReadOnly),
        ("--approval-mode", "default", Usual),
        ("--approval-mode", "auto_edit", Edits),
        ("--approval-mode", "*", Unchecked),
        ("--yolo", "*", Unchecked),
    ],
    guarded: &[
        ("--admin-policy", Unchecked),
        ("--policy", Unchecked),
        ("--allowed-tools", Reviewed),
        ("--include-directories", Edits),
    ],
};
