//! Seeded mutations of good input, fed to each parser that we wrote. `HAILER_FUZZ` sets how many.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hailer_core::mail::{mention, schedule};
use hailer_core::time::{exact, parse_duration};
use hailer_core::watch::pacing::Hours;
use hailer_core::watch::patterns::{Patterns, Shown};
use hailer_core::{AgentName, RoomName, Timestamp, config};
use hailer_host::chat_log;
use hailer_host::registry::ADAPTERS;
use hailer_host::terminal::Screen;
use jiff::tz::TimeZone;

const ODD: &[&str] = &[
    "\0",
    "\r\n",
    "\n",
    "\u{feff}",
    "é",
    "👩‍💻",
    "\u{202e}",
    "\"",
    "\\",
    "`",
    "```",
    "@",
    "[",
    "{",
    "-",
    "/",
    ":",
    "null",
    "1e999",
    "99999999999999999999",
    "\x1b[",
    "\x1b]",
    "──",
    "❯",
    "›",
    "\\ud800",
    " ",
];

fn mutate(rng: &mut fastrand::Rng, seeds: &[&str]) -> Vec<u8> {
    let mut bytes = seeds[rng.usize(..seeds.len())].as_bytes().to_vec();
    for _ in 0..rng.usize(1..5) {
        let at = rng.usize(..=bytes.len());
        let span = at..(at + rng.usize(..12)).min(bytes.len());
        let other = seeds[rng.usize(..seeds.len())].as_bytes();
        let (span, new) = match rng.u8(..6) {
            0 => (span, Vec::new()),
            1 => (at..at, bytes[span].repeat(rng.usize(1..9))),
            2 => (span, vec![rng.u8(..)]),
            3 => (at..bytes.len(), other[rng.usize(..=other.len())..].to_vec()),
            _ => (at..at, ODD[rng.usize(..ODD.len())].into()),
        };
        bytes.splice(span, new);
    }
    bytes
}

fn fuzz(seeds: &[&str], check: impl Fn(&[u8], &str)) {
    let mut rng = fastrand::Rng::with_seed(11);
    for _ in 0..std::env::var("HAILER_FUZZ").map_or(2000, |rounds| rounds.parse().unwrap()) {
        let bytes = mutate(&mut rng, seeds);
        let text = String::from_utf8_lossy(&bytes);
        assert!(catch_unwind(AssertUnwindSafe(|| check(&bytes, &text))).is_ok(), "on {text:?}");
    }
}

#[test]
fn a_mention_is_a_name_that_the_text_holds() {
    let seeds =
        ["@api, see `@web` and a@b.example", "```\n@x\n```\n[@TeamMember:Db Two:7] hey api: go?"];
    fuzz(&seeds, |_, text| {
        let flat = text.to_ascii_lowercase().replace(' ', "-");
        for name in mention::mentions(text) {
            assert!(text.contains('`') || flat.contains(&name.to_string()));
            assert_eq!(name.to_string().parse().ok(), Some(name));
        }
        mention::appeal(text);
    });
}

#[test]
fn a_duration_or_time_that_is_read_can_be_used() {
    let now = Timestamp::constant(1_800_000_000, 0);
    fuzz(
        &[
            "1h30m",
            "500ms",
            "3650d",
            "22:00-07:00",
            "2027-03-28 02:30",
            "*/5 9-17 * * 1-5",
            "next fri 9:30pm +02:00",
            "1.5y 6mo",
        ],
        |_, text| {
            if let Ok(duration) = parse_duration(text) {
                assert_eq!(
                    parse_duration(&exact(duration)).unwrap().as_millis(),
                    duration.as_millis()
                );
                assert!(now - duration <= now + duration);
            }
            if let Ok(hours) = text.parse::<Hours>() {
                assert_eq!(hours.to_string().parse(), Ok(hours));
            }
            assert!(
                schedule::next_run(text, &TimeZone::UTC, now).ok().is_none_or(|next| next > now)
            );
            hailer_host::os::zone::reader(&TimeZone::UTC, now).moment(text).ok();
        },
    );
}

#[test]
fn hook_input_never_yields_a_session_id_that_is_a_path() {
    let seeds = [
        r#"{"session_id":"0b1c-2d","cwd":"/p","transcript_path":"/t.jsonl","permission_mode":"default","source":"resume","prompt":"go"}"#,
        r#"{"session_id":"a1","agent_id":"b","tool_name":"Bash","tool_input":{"command":"ls","run_in_background":true},"tool_response":{"backgroundTaskId":"x"}}"#,
        r#"{"session_id":"a1","stop_hook_active":false,"last_assistant_message":"ok","error":"rate_limit","background_tasks":[{"id":"1"}]}"#,
    ];
    fuzz(&seeds, |bytes, _| {
        for adapter in ADAPTERS {
            for event in hailer_host::clients::claude::setup::EVENTS {
                if let Ok(Some(event)) = adapter.parse_hook(event, bytes) {
                    assert!(!event.key.id.to_string().contains(['/', '\0']));
                }
            }
        }
    });
}

#[test]
fn a_screen_is_read_into_lines_with_no_control_characters() {
    let seeds = [
        "✻ Working… (esc to interrupt)\n────\n❯ \x1b[7mT\x1b[0;2mry this\x1b[0m\n────\n  ? for shortcuts",
        "■ usage limit\n\x1b]8;;https://a.example\x1b\\link\x1b]8;;\x1b\\\n────\n› [Pasted Content 9 chars]\n────\n",
        "  ┃\n  ┃  \x1b[38;2;1;2;3mAsk anything\n  ┃\n  ┃  Build model\n  ╹▀▀▀▀\n  esc interrupt",
    ];
    let patterns = Patterns::of_user("", "patterns.toml").after_built_in();
    fuzz(&seeds, |bytes, text| {
        let screen =
            Screen::parse(text, Some((bytes.len() % 7, bytes.len() % 6)).filter(|it| it.0 > 0));
        assert!(!screen.lines.concat().contains(char::is_control));
        for adapter in ADAPTERS {
            adapter.tui().map(|tui| (tui.read(&screen), tui.title_state(text)));
            let shown =
                Shown { lines: screen.history().to_vec(), input: None, error: Some(text.into()) };
            patterns.find(adapter.client(), &shown);
        }
    });
}

#[test]
fn a_chat_log_accounts_for_its_lines_and_its_names_can_be_stored() {
    let seeds = [
        "{\"ts\":1772616600.5,\"from\":\"José M.\",\"to\":[\"a\"],\"text\":\"hi\"}\r\n{\"user\":{\"name\":\"-\"},\"content\":[{\"text\":\"x\"}],\"date\":\"2026-03-04\",\"time\":\"08:00\"}",
        r#"[{"id":"0123456789","room":"a b","from":"api","post":true,"kind":"chat","priority":"low","withdrawn":false,"text":"x","sent_at":"9999-12-30T09:30:00Z"}]"#,
    ];
    fuzz(&seeds, |bytes, _| {
        let lines = chat_log::read(bytes, &TimeZone::UTC).unwrap();
        assert!(lines.is_sorted_by(|a, b| a.0 < b.0));
        for entry in lines.into_iter().filter_map(|(_, entry)| entry.ok()) {
            chat_log::plain_name(&entry.from).parse::<AgentName>().unwrap();
            chat_log::plain_name(&entry.room.unwrap_or_default()).parse::<RoomName>().unwrap();
        }
    });
}

#[test]
fn a_config_that_is_read_can_be_written_and_read_again() {
    fuzz(
        &[
            "[mail]\ndeadline = '90s'\n[budget]\nholds = 3",
            "store.sync = true\nwake = { rings = 2 }",
        ],
        |_, text| {
            let entries = config::parse(text, "config.toml").config.entries();
            let lines: Vec<_> =
                entries.iter().take(12).map(|it| format!("{} = {}\n", it.key, it.value)).collect();
            assert_eq!(config::parse(&lines.concat(), "config.toml").faults, []);
        },
    );
}
