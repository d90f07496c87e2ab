//! What `hailer setup` changes for Gemini CLI.

use serde_json::json;

use crate::setup::mcp::TOOLS;
use crate::setup::owned::{MARK, plan_file};
use crate::setup::settings_file::SettingsFile;
use crate::setup::{CHAT_COMMANDS, Plan, Request, Scope, SetupError, agent_chat};

pub const SETTINGS: SettingsFile = SettingsFile {
    client: super::CLIENT,
    in_project: ".gemini",
    events: &[
        "SessionStart",
        "BeforeAgent",
        "AfterTool",
        "AfterAgent",
        "Notification",
        "SessionEnd",
    ],
    hooks_off: ("/hooksConfig/enabled", false),
};

/// The chat commands are allowed by a policy, since `tools.allowed` would deny every other command.
/// It reads no policy from a project (0.72.0).
pub fn plan(request: &Request) -> Result<Plan, SetupError> {
    SETTINGS.plan(request, &|_, has_server, plan| match request.scope {
        Scope::User => {
            let (root, text) = (&request.config_dir, policy(request, has_server));
            plan_file(
                "permission for chat commands",
                root,
                &root.join("policies/hailer.toml"),
                &text,
                request,
                plan,
            )
        }
        Scope::Project(_) => Ok(()),
    })
}

/// With the lowest priority, any rule of the user's own wins.
fn policy(request: &Request, has_server: bool) -> String {
    let programs = ["hailer"].into_iter().chain(request.alias.then_some(agent_chat::NAME));
    let commands: Vec<_> = programs
        .flat_map(|program| CHAT_COMMANDS.iter().map(move |it| format!("{program} {it}")))
        .collect();
    let shell = format!("toolName = \"run_shell_command\"\ncommandPrefix = {}", json!(commands));
    // Given with `mcpName`, `who` draws a warning at each start.
    let tools: Vec<_> = TOOLS.iter().map(|tool| format!("mcp_hailer_{tool}")).collect();
    let tools = has_server.then(|| format!("toolName = {}", json!(tools)));
    let head =
        format!("# {MARK}, which replaces this file. Delete this line to keep your edits.\n");
    [shell].into_iter().chain(tools).fold(head, |text, rule| {
        format!("{text}\n[[rule]]\n{rule}\ndecision = \"allow\"\npriority = 0\n")
    })
}
