//! What is known of Pi as plain data.

use hailer_core::checkout::Tools;
use hailer_core::client::ability::{Ability, Lack};
use hailer_core::client::{Profile, Variables};
use hailer_core::worker::launch::Breadth::ReadOnly;
use hailer_core::worker::launch::Options;

const IN_ITS_WINDOW: &str = "Pi asks nothing by itself. You are told of an extension's dialog, and answer it in its window.";

pub const PROFILE: Profile = Profile {
    name: "pi",
    title: "Pi",
    package: Some("@earendil-works/pi-coding-agent"),
    variables: Variables {
        session: "PI_SESSION_ID",
        thread: None,
        pid: None,
        of_a_session: "AI_AGENT PI_CODING_AGENT PI_SESSION_FILE PI_SESSION_ID",
        of_a_launch: "",
        locating: "PI_CODING_AGENT_DIR PI_CODING_AGENT_SESSION_DIR",
        of_its_server: "",
    },
    options: OPTIONS,
    tools: Tools { hook: "PreToolUse", shell: "bash", edit: "edit write" },
    one_session_per_process: true,
    hooks_run_in_server: false,
    named_at_start: true,
    rewrites_command: false,
    hook_limits_in_milliseconds: false,
    short_hooks: &[],
    held_hooks: &[],
    patterns: "",
    lacks: &[
        Lack { ability: Ability::Permission, edition: None, instead: IN_ITS_WINDOW },
        Lack { ability: Ability::Question, edition: None, instead: IN_ITS_WINDOW },
    ],
};

/// As of 1.11.0.
const OPTIONS: Options = Options {
    aliases: "-a=--approve -c=--continue -e=--extension -n=--name -p=--print -r=--resume -t=--tools \
              -na=--no-approve -nbt=--no-builtin-tools -nc=--no-context-files -ne=--no-extensions \
              -np=--no-prompt-templates -ns=--no-skills -nt=--no-tools -xt=--exclude-tools",
    none: "--approve --continue --no-approve --no-builtin-tools --no-context-files --no-extensions --no-mcp \
           --no-prompt-templates --no-session --no-skills --no-themes --no-tools --offline --print --resume --verbose",
    one: "--agent-dir --api-key --append-system-prompt --exclude-tools --extension --fork --mode --model \
          --models --name --prompt-template --provider --session --session-dir --session-id --skill \
          --system-prompt --theme --thinking --tools --tui-mode --use-theme",
    optional: "",
    many: "",
    own: "--api-key --continue --fork --mode --name --no-session --print --resume --session --session-id",
    interactive: "--tui-mode",
    paths: "--agent-dir --extension --prompt-template --session-dir --skill --theme",
    bring_hooks: "--agent-dir --extension",
    restricting: "--exclude-tools --no-builtin-tools --no-tools --tools",
    modes: &[("--tools", "read,grep,find,ls", ReadOnly)],
    guarded: &[],
};
