//! What is known of Qwen Code as plain data.

use hailer_core::checkout::Tools;
use hailer_core::client::ability::{Ability, Lack};
use hailer_core::client::{Profile, Variables};
use hailer_core::worker::launch::Breadth::{Edits, ReadOnly, Reviewed, Unchecked, Usual};
use hailer_core::worker::launch::Options;

pub const PROFILE: Profile = Profile {
    name: "qwen",
    title: "Qwen Code",
    package: Some("@qwen-code/qwen-code"),
    variables: Variables {
        session: "QWEN_CODE_SESSION_ID",
        thread: None,
        pid: None,
        of_a_session: "QWEN_CODE QWEN_CODE_AGENT_ID QWEN_CODE_CLI QWEN_CODE_LAUNCHER_PID \
            QWEN_CODE_MANAGED_* QWEN_CODE_MESSAGING_* QWEN_CODE_MODEL QWEN_CODE_MODEL_IDENTITY \
            QWEN_CODE_NO_RELAUNCH QWEN_CODE_PRIVATE_* QWEN_CODE_PROJECT_DIR QWEN_CODE_PROMPT_ID \
            QWEN_CODE_SESSION_ID QWEN_CODE_STARTUP_VERSION QWEN_PROJECT_DIR",
        of_a_launch: "",
        locating: "QWEN_HOME QWEN_RUNTIME_DIR",
        of_its_server: "",
    },
    options: OPTIONS,
    tools: Tools {
        hook: "PreToolUse",
        shell: "run_shell_command",
        edit: "edit write_file notebook_edit",
    },
    one_session_per_process: true,
    hooks_run_in_server: false,
    named_at_start: true,
    rewrites_command: false,
    hook_limits_in_milliseconds: false,
    short_hooks: &[],
    held_hooks: &[],
    patterns: "",
    lacks: &[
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

/// As of 0.24.4.
const OPTIONS: Options = Options {
    aliases: "-c=--continue -d=--debug -e=--extensions -i=--prompt-interactive -m=--model \
              -o=--output-format -p=--prompt -r=--resume -s=--sandbox -y=--yolo --add-dir=--include-directories",
    none: "--acp --bare --continue --debug --fork-session --include-partial-messages --safe-mode \
           --sandbox --screen-reader --yolo",
    one: "--append-system-prompt --approval-mode --auth-type --input-file --input-format --json-file \
          --max-session-turns --max-wall-time --mcp-config --model --openai-api-key --openai-base-url \
          --output-format --output-style --prompt --prompt-interactive --proxy --session-id --system-prompt",
    optional: "--resume --worktree",
    many: "--allowed-mcp-server-names --allowed-tools --core-tools --exclude-tools --extensions \
           --include-directories",
    own: "--acp --continue --fork-session --include-partial-messages --input-file --input-format \
          --json-file --openai-api-key --output-format --prompt --prompt-interactive --resume --session-id --worktree",
    interactive: "--screen-reader",
    paths: "--include-directories --mcp-config",
    bring_hooks: "",
    restricting: "--allowed-mcp-server-names --core-tools --exclude-tools --sandbox",
    modes: &[
        ("--approval-mode", "plan", ReadOnly),
        ("--approval-mode", "default", Usual),
        ("--approval-mode", "auto-edit", Edits),
        ("--approval-mode", "auto_edit", Edits),
        ("--approval-mode", "auto", Reviewed),
        ("--approval-mode", "*", Unchecked),
        ("--yolo", "*", Unchecked),
    ],
    guarded: &[("--allowed-tools", Reviewed), ("--include-directories", Edits)],
};
