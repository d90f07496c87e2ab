//! Input of any shape costs time in step with its size, and input past a limit is refused.

use serde_json::json;

use crate::scene::{NO_DAEMON, said, script_name, texts};

#[test]
fn the_longest_message_is_sent_whatever_it_repeats() {
    let world = crate::world();
    world.config(NO_DAEMON);
    script_name(&world, "api");
    let unmatched: String = (2..1000).map(|length| "`".repeat(length) + " ").collect();
    let strangers: String = (0..100_000).map(|n| format!("@n{n} ")).collect();
    let spans = unmatched + &"` ".repeat(260_000);
    for text in ["-@".repeat(500_000), ".@a".repeat(340_000), spans, strangers] {
        let sent = world.hailer(["send", "-"]).stdin(format!("{text} @api")).json();
        assert_eq!(sent["tagged"], json!(["api"]), "{}", &text[..20]);
    }
}

#[test]
fn an_import_past_its_limits_is_refused_whole() {
    let world = crate::world();
    let line = r#"{"from": "old", "text": "hello"}"#;
    for (source, limit) in [
        (format!("yes '{line}'"), "256 MiB"),
        ("cat /dev/zero".to_owned(), "256 MiB"),
        (format!("(echo '{line}'; yes | head -n 1000000)"), "1000000 lines"),
        (
            "(echo [; yes 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0, | head -n 900000)".into(),
            "32 MiB",
        ),
    ] {
        // With no limit, an endless stream ends in a failed allocation.
        let script = format!("ulimit -v 2000000; {source} | hailer import - --room past");
        let refusal = said(world.shell(&script));
        assert!(refusal.contains(limit) && refusal.contains("nothing was imported"), "{refusal}");
    }
    assert_eq!(texts(&world.hailer(["search", "hello"]).json()), [""; 0]);
}
