use hailer_core::Client;
use serde_json::json;

use super::*;
use crate::clients::{claude, codex, copilot, gemini, kilo, opencode, pi, qwen};
use crate::registry::adapter;

/// The arguments for resuming a conversation whose transcript ends with that entry.
fn resumed(client: Client, flags: &str, entry: &Value, says: &str) -> String {
    let transcript = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&transcript, format!("{entry}\n{{\"type\":\"other\"}}\n")).unwrap();
    let words: Vec<String> = flags.split_whitespace().map(str::to_owned).collect();
    let flags = Flags::of(client, &words);
    let start = Start {
        flags,
        resume: Some("s1"),
        transcript: Some(transcript.path()),
        ask: &|_| says.to_owned(),
    };
    adapter(client).headless().arguments(start).join(" ")
}

#[test]
fn a_transcript_narrows_a_run_and_never_widens_one() {
    let claude = |flags, mode| resumed(claude::CLIENT, flags, &json!({"permissionMode": mode}), "");
    let narrowed = claude("--dangerously-skip-permissions", "plan");
    assert!(narrowed.starts_with("--permission-mode plan -p"), "{narrowed}");
    assert!(claude("", "bypassPermissions").starts_with("-p"));
    assert!(claude("", "--dangerously-skip-permissions").starts_with("-p"));

    let entry = |mode| json!({"payload": {"sandbox_policy": {"type": mode}}});
    let codex = |flags, mode| resumed(codex::CLIENT, flags, &entry(mode), "");
    let narrowed = codex("-s danger-full-access", "read-only");
    assert_eq!(narrowed, "exec --sandbox=read-only --json --skip-git-repo-check resume s1 -");
    assert!(!codex("", "danger-full-access").contains("danger"));
    assert!(!codex("-s read-only", "workspace-write").contains("workspace"));
}

#[test]
fn opencode_keeps_the_agent_of_a_conversation() {
    let opencode = |says: &str| resumed(opencode::CLIENT, "--agent build", &json!({}), says);
    assert_eq!(opencode("--standalone"), "run --format=json --standalone --session=s1");
    let export = json!({"messages": [{"info": {"role": "user", "agent": "plan"}}]});
    let export = format!("Exporting session: s1\n{export}");
    assert_eq!(opencode(&export), "run --format=json --session=s1 --agent=plan");
}

#[test]
fn a_refused_request_is_no_step() {
    let refusals = [
        (claude::CLIENT, json!({"type": "assistant", "message": {"model": "<synthetic>"}})),
        (claude::CLIENT, json!({"type": "result", "is_error": true, "result": "401"})),
        (codex::CLIENT, json!({"type": "item.completed", "item": {"type": "error"}})),
        (codex::CLIENT, json!({"type": "turn.failed", "error": {"message": "401"}})),
        (opencode::CLIENT, json!({"type": "error", "error": {"data": {"message": "401"}}})),
        (
            qwen::CLIENT,
            json!({"type": "assistant", "message": {"content": [{"text": "[API Error: 401]"}]}}),
        ),
        (qwen::CLIENT, json!({"type": "result", "is_error": true, "error": {"message": "401"}})),
        (
            pi::CLIENT,
            json!({"type": "message_end", "message": {"role": "assistant", "errorMessage": "401"}}),
        ),
        (kilo::CLIENT, json!({"type": "error", "error": {"data": {"message": "401"}}})),
        (gemini::CLIENT, json!({"type": "result", "status": "error", "error": {"message": "401"}})),
        (copilot::CLIENT, json!({"type": "session.error", "data": {"message": "401"}})),
    ];
    for client in Client::all() {
        let mut heard = Heard::default();
        for (_, event) in refusals.iter().filter(|(whose, _)| *whose == client) {
            adapter(client).headless().read(event, &mut heard);
        }
        assert_eq!(
            heard,
            Heard { error: Some("401".into()), has_failed: heard.has_failed, ..Heard::default() },
            "{client}"
        );
    }
}
