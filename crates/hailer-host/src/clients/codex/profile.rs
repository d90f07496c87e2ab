//! What is known of Codex as plain data.

use hailer_core::checkout::Tools;
use hailer_core::client::{Profile, Variables};
use hailer_core::worker::launch::Breadth::{Edits, ReadOnly, Reviewed, Unchecked, Usual};
use hailer_core::worker::launch::Options;

pub const PROFILE: Profile = Profile {
    name: "codex",
    title: "Codex",
    package: None,
    variables: Variables {
        session: "CODEX_SESSION_ID",
        thread: Some("CODEX_THREAD_ID"),
        pid: None,
        of_a_session: "CODEX_CI CODEX_SANDBOX* CODEX_SESSION_ID CODEX_THREAD_ID",
        of_a_launch: "",
        locating: "CODEX_HOME CODEX_SQLITE_HOME",
        of_its_server: "CODEX_INTERNAL_* CODEX_MANAGED_*",
    },
    options: OPTIONS,
    tools: Tools { hook: "PreToolUse", shell: "Bash", edit: "apply_patch" },
    one_session_per_process: false,
    hooks_run_in_server: true,
    named_at_start: false,
    rewrites_command: false,
    hook_limits_in_milliseconds: false,
    short_hooks: &["Interrupt", "SessionEnd"],
    held_hooks: &[],
    patterns: include_str!("patterns.toml"),
    lacks: super::lacks::ALL,
};

/// As of 0.177.3.
const OPTIONS: Options = Options {
    aliases: "-a=--ask-for-approval -c=--config -C=--cd -i=--image -m=--model \
              -o=--output-last-message -p=--profile -s=--sandbox \
              --yolo=--dangerously-bypass-approvals-and-sandbox",
    none: "--all --approve-for-me --cloud --dangerously-bypass-approvals-and-sandbox \
           --dangerously-bypass-hook-trust --ephemeral --full-auto --ignore-rules --ignore-user-config \
           --include-non-interactive --json --last --no-alt-screen --no-daemon --oss --search \
           --skip-git-repo-check --strict-config --trust --worktree",
    one: "--add-dir --ask-for-approval --cd --color --config --disable --enable --env --local-provider \
          --model --output-last-message --output-schema --profile --remote --remote-auth-token-env \
          --sandbox --thread-source",
    optional: "",
    many: "--image",
    own: "--all --cd --cloud --color --env --ephemeral --ignore-rules --ignore-user-config --image \
          --include-non-interactive --json --last --output-last-message --output-schema \
          --skip-git-repo-check --thread-source --trust --worktree",
    interactive: "--ask-for-approval --no-alt-screen --no-daemon --search",
    paths: "--add-dir",
    bring_hooks: "--dangerously-bypass-hook-trust",
    restricting: "--disable",
    modes: &[
        ("--sandbox", "read-only", ReadOnly),
        ("--sandbox", "workspace-write", Usual),
        ("--sandbox", "*", Unchecked),
        ("--config", "sandbox_mode=read-only", ReadOnly),
        ("--config", "sandbox_mode=workspace-write", Usual),
        ("--config", "sandbox_mode=*", Unchecked),
        ("--full-auto", "*", Usual),
        ("--approve-for-me", "*", Reviewed),
        ("--dangerously-bypass-approvals-and-sandbox", "*", Unchecked),
    ],
    guarded: &[("--dangerously-bypass-hook-trust", Unchecked), ("--add-dir", Edits)],
};

#[cfg(test)]
mod tests {
    use hailer_core::watch::patterns::{Patterns, Shown};

    const GATE: &str = "ⓘ This content can't be shown\n  Apply for Daybreak";

    fn on_screen(screen: &str) -> Vec<&'static str> {
        let shown = Shown { lines: screen.lines().map(Into::into).collect(), ..Shown::default() };
        let patterns = Patterns::of_user("", "").after_built_in();
        assert_eq!(patterns.faults, []);
        patterns
            .find(crate::clients::codex::CLIENT, &shown)
            .iter()
            .map(|(kind, _)| kind.as_str())
            .collect()
    }

    #[test]
    fn only_the_clients_own_latest_notice_matches() {
        assert_eq!(on_screen(&format!("› go\n\n{GATE}\n")), ["filter"]);
        assert_eq!(on_screen("• ok\n■ You've hit your usage limit."), ["limit"]);
        for screen in [
            &format!("• Ran cat notes\n  └ {}", GATE.replace('\n', "\n    ")),
            &format!("• {GATE}"),
            &format!("• It said:\n  {GATE}\n  ■ usage limit"),
            &format!("{GATE}\n› again\n• done"),
            "ⓘ This content can't be shown",
        ] {
            assert!(on_screen(screen).is_empty(), "{screen}");
        }
    }
}
