//! What is known of Claude Code as plain data.

use hailer_core::checkout::Tools;
use hailer_core::client::{Profile, Variables};
use hailer_core::worker::launch::Breadth::{Edits, ReadOnly, Reviewed, Unchecked, Usual};
use hailer_core::worker::launch::Options;

pub const PROFILE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    package: None,
    variables: Variables {
        session: "CLAUDE_CODE_SESSION_ID",
        thread: None,
        pid: Some("CLAUDE_PID"),
        of_a_session: "AI_AGENT CLAUDECODE CLAUDE_BG_* CLAUDE_CODE_CHILD_* CLAUDE_CODE_ENTRYPOINT \
            CLAUDE_CODE_EXECPATH CLAUDE_CODE_HOST_* CLAUDE_CODE_MESSAGING_* CLAUDE_CODE_PERSONS_* \
            CLAUDE_CODE_SESSION_* CLAUDE_CODE_SSE_PORT CLAUDE_CODE_STARTER_* CLAUDE_ENV_FILE CLAUDE_JOB_DIR \
            CLAUDE_PID CLAUDE_PROJECT_DIR CLAUDE_RELAUNCH_*",
        of_a_launch: "CLAUDE_RELAUNCH_SESSION_ADD_DIRS",
        locating: "ANTHROPIC_CONFIG_DIR CLAUDE_CODE_CUSTOM_OAUTH_URL CLAUDE_CODE_PLUGIN_CACHE_DIR \
            CLAUDE_CODE_PROJECT_DIR_NAME CLAUDE_CODE_TMPDIR CLAUDE_CODE_USE_COWORK_PLUGINS CLAUDE_CONFIG_DIR \
            CLAUDE_SECURESTORAGE_CONFIG_DIR",
        of_its_server: "",
    },
    options: OPTIONS,
    tools: Tools { hook: "PreToolUse", shell: "Bash", edit: "Edit Write NotebookEdit" },
    one_session_per_process: true,
    hooks_run_in_server: false,
    named_at_start: true,
    rewrites_command: false,
    hook_limits_in_milliseconds: false,
    short_hooks: &[],
    held_hooks: &["PermissionRequest"],
    patterns: "",
    lacks: super::lacks::ALL,
};

/// As of 2.1.358.
const OPTIONS: Options = Options {
    aliases: "-c=--continue -d=--debug -n=--name -p=--print -r=--resume -w=--worktree \
              --background=--bg --allowed-tools=--allowedTools --disallowed-tools=--disallowedTools",
    none: "--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --bg --bare \
           --brief --chrome --continue --dangerously-skip-permissions --desktop --disable-slash-commands \
           --exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text --ide \
           --include-hook-events --include-partial-messages --no-chrome --no-session-persistence --print \
           --replay-user-messages --restricted --safe-mode --strict-mcp-config --tmux --verbose",
    one: "--agent --agents --append-system-prompt --append-system-prompt-file --autocompact --debug-file \
          --effort --environment --fallback-model --input-format --json-schema --max-budget-usd \
          --max-turns --model --name --output-format --permission-mode --permission-prompt-tool \
          --permission-prompts --plugin-dir --plugin-url --remote-control-session-name-prefix \
          --session-id --setting-sources --settings --system-prompt --system-prompt-file \
          --system-prompt-snapshot",
    optional: "--cloud --debug --from-pr --prompt-suggestions --remote-control --resume --teleport \
               --worktree",
    many: "--add-dir --allowedTools --betas --disallowedTools --file --mcp-config --tools",
    own: "--bg --cloud --continue --debug-file --desktop --environment --file --fork-session \
          --forward-subagent-text --from-pr --include-hook-events --include-partial-messages \
          --input-format --json-schema --name --no-session-persistence --output-format \
          --permission-prompt-tool --permission-prompts --print --remote-control \
          --replay-user-messages --resume --session-id --teleport --tmux --worktree",
    interactive: "--ide",
    paths: "--add-dir --agents --append-system-prompt-file --mcp-config --plugin-dir --settings \
            --system-prompt-file",
    bring_hooks: "--settings",
    restricting: "--agent --disallowedTools --max-budget-usd --restricted --safe-mode --tools",
    modes: &[
        ("--permission-mode", "plan", ReadOnly),
        ("--permission-mode", "default", Usual),
        ("--permission-mode", "manual", Usual),
        ("--permission-mode", "dontAsk", Usual),
        ("--permission-mode", "acceptEdits", Edits),
        ("--permission-mode", "auto", Reviewed),
        ("--permission-mode", "*", Unchecked),
        ("--dangerously-skip-permissions", "*", Unchecked),
    ],
    guarded: &[
        ("--allow-dangerously-skip-permissions", Unchecked),
        ("--allowedTools", Reviewed),
        ("--add-dir", Edits),
    ],
};
