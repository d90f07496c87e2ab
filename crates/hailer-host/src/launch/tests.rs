//! What each client's flags grant.

use hailer_core::worker::launch::{Flags, Starter, grant};
use hailer_core::{AgentName, Client, Config, ErrorCode, Timestamp};

use crate::clients::{claude, codex, opencode};

fn flags(client: Client, line: &str) -> Flags {
    Flags::of(client, &line.split('|').map(str::to_owned).collect::<Vec<_>>())
}

fn kept(client: Client, line: &str) -> String {
    flags(client, line).words().join("|")
}

fn lead(client: Client, line: &str) -> Starter {
    Starter::session("lead".parse().unwrap(), 0, client, flags(client, line))
}

fn config() -> Config {
    let text = "[flags]\nclaude = ['--dangerously-skip-permissions', '--model', 'haiku']\n\
                codex = ['--yolo', '--search']";
    hailer_core::config::parse(text, "").config
}

fn granted(client: Client, starter: &Starter) -> String {
    grant(client, starter, &config(), None).unwrap().flags.words().join(" ")
}

#[test]
fn selectors_names_and_prompts_are_dropped() {
    let line =
        "-r|abc|--model|opus|-n|x|--verbose|fix it|--add-dir|a|b|--session-id=1|-c|--|--bare";
    assert_eq!(kept(claude::CLIENT, line), "--model|opus|--verbose|--add-dir|a|b");
    let line = "resume|--last|-mo3|-c|a=b c|-C|/x|--search|0199|go on";
    assert_eq!(kept(codex::CLIENT, line), "--model|o3|--config|a=b c|--search");
    let line = "/dir|-s|ses_1|--prompt|--auto|--standalone";
    assert_eq!(kept(opencode::CLIENT, line), "--standalone");
}

#[test]
fn an_unknown_option_is_kept_without_the_prompt_after_it() {
    assert_eq!(kept(claude::CLIENT, "--cap|3|--new|fix the bug"), "--cap|3|--new");
    assert_eq!(kept(claude::CLIENT, "--system-prompt|-x y"), "--system-prompt=-x y");
}

#[test]
fn a_headless_command_gets_no_option_that_it_refuses() {
    let all = flags(codex::CLIENT, "-a|never|--no-daemon|-s|read-only");
    assert_eq!(all.headless_words(codex::CLIENT), ["--sandbox", "read-only"]);
}

#[test]
fn flags_are_inherited_only_by_the_same_client() {
    let starter = lead(claude::CLIENT, "--permission-mode|bypassPermissions|--model|opus");
    assert_eq!(
        granted(claude::CLIENT, &starter),
        "--permission-mode bypassPermissions --model opus"
    );
    assert_eq!(
        granted(codex::CLIENT, &starter),
        "--dangerously-bypass-approvals-and-sandbox --search"
    );
    let chosen = grant(claude::CLIENT, &starter, &config(), Some("sonnet")).unwrap();
    assert!(chosen.flags.words().join(" ").ends_with("bypassPermissions --model sonnet"));
}

#[test]
fn nobody_gets_more_than_its_starter_was_given() {
    let starters = [
        (claude::CLIENT, "--permission-mode|plan"),
        (claude::CLIENT, "--verbose"),
        (claude::CLIENT, "--permission-mode|acceptEdits"),
        (codex::CLIENT, "-c|sandbox_mode=\"read-only\""),
        (codex::CLIENT, "--approve-for-me"),
        (opencode::CLIENT, "--agent|plan"),
    ];
    for (own, line) in starters {
        for client in Client::all() {
            let starter = lead(own, line);
            let given = grant(client, &starter, &config(), None).unwrap().flags;
            assert!(given.breadth(client) <= starter.breadth, "{line}: {given:?}");
            assert_eq!(starter.may_give(client, &given), Ok(()), "{line}");
        }
    }
    let asks = lead(claude::CLIENT, "--verbose");
    let given = grant(claude::CLIENT, &asks, &config(), None).unwrap();
    assert_eq!(given.withheld, ["--dangerously-skip-permissions"]);
    let wide = flags(claude::CLIENT, "--allowed-tools|Bash");
    assert_eq!(asks.may_give(claude::CLIENT, &wide).unwrap_err().code, ErrorCode::WiderPermissions);
    let person = Starter::free(AgentName::human());
    assert_eq!(granted(claude::CLIENT, &person), "--dangerously-skip-permissions --model haiku");
}

#[test]
fn a_chain_of_starts_ends() {
    let (config, now) = (Config::default(), Timestamp::UNIX_EPOCH);
    let at_depth = |depth| Starter { depth, ..lead(claude::CLIENT, "") }.origin(&config, now);
    assert_eq!(at_depth(2).unwrap().depth, 3);
    assert_eq!(at_depth(3).unwrap_err().code, ErrorCode::TooDeep);
}
