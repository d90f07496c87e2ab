use std::time::Duration;

use jiff::Timestamp;

use super::wire::{Beat, Content, NOTE_LIMIT, Say};
use super::*;
use crate::{ErrorCode, token};

const MINUTE: Duration = Duration::from_secs(60);

fn say(from: &mut Channel, answers: Option<&Content>, clock: Duration) -> Content {
    let answers = answers.map(|content| match content {
        Content::Live { pulse, .. } => *pulse,
        _ => unreachable!(),
    });
    from.live(Say::Beat(Beat::default()), answers, clock)
}

fn hear(to: &mut Channel, content: &Content, clock: Duration) -> Heard {
    let Content::Live { pulse, echo, .. } = content else { unreachable!() };
    to.hear(*pulse, *echo, MINUTE, clock)
}

#[test]
fn a_live_frame_counts_once_and_not_late_nor_after_a_restart() {
    let (mut a, mut b, start) = (Channel::new(1), Channel::new(2), Duration::ZERO);
    let hello = say(&mut a, None, start);
    assert_eq!(hear(&mut b, &hello, start), Heard::Stale);
    // The two clocks are a week apart.
    let week = MINUTE * 10_080;
    assert_eq!(hear(&mut a, &say(&mut b, Some(&hello), week), start), Heard::Fresh);

    let (call, withheld) = (say(&mut a, None, start), say(&mut a, None, start));
    assert_eq!(hear(&mut b, &call, week), Heard::Fresh);
    assert_eq!(hear(&mut b, &call, week), Heard::Replayed);
    assert_eq!(hear(&mut Channel::new(3), &call, week), Heard::Stale);
    assert_eq!(hear(&mut b, &withheld, week + MINUTE * 2), Heard::Stale);
}

#[test]
fn a_long_note_arrives_whole_and_one_too_long_holds_up_no_other() {
    let notes = ["é".repeat(500_000), "x".repeat(NOTE_LIMIT + 1), "end".to_owned()];
    let numbered: Vec<_> =
        (1..).zip(&notes).map(|(n, it)| (n, it.clone(), MINUTE, Default::default())).collect();
    let (mut receiver, mut got) = (Channel::new(2), Vec::new());
    for frame in Channel::new(1).publish(&numbered, Duration::ZERO) {
        let Content::Pieces(pieces) = frame else { unreachable!() };
        let intake = receiver.assemble(pieces, got.len() as i64, None);
        assert!(!intake.gap);
        got.extend(intake.notes.into_iter().map(|(text, _)| text));
    }
    assert!(got == [notes[0].as_str(), "", "end"]);
}

#[test]
fn a_removed_machines_broker_serves_only_to_tell_it_and_is_then_forgotten() {
    let stored = r#"{"name": "laptop", "invitations": [],
        "brokers": [{"urls": [], "pin": "pin", "replicas": 0, "tunnel": {"command": ["ssh"]}}],
        "pairings": [{"id": "1", "machine": "box", "key": "key", "allows": "read", "broker": "pin"}]}"#;
    let mut link_config: LinkConfig = serde_json::from_str(stored).unwrap();
    let (now, keep) = (Timestamp::UNIX_EPOCH, MINUTE * 60);
    assert_eq!(link_config.on_hand().count(), 1);
    link_config.remove(&"box".parse().unwrap(), keep, now).unwrap();
    assert_eq!(link_config.on_hand().count(), 0);
    link_config.tidy(keep, now + MINUTE * 59);
    assert_eq!([59, 60].map(|n| link_config.in_use(now + MINUTE * n).count()), [1, 0]);
    link_config.tidy(keep, now + keep);
    assert_eq!((link_config.brokers.len(), link_config.untold.len()), (0, 0));
}

#[test]
fn a_code_works_once_and_expires() {
    let now = Timestamp::UNIX_EPOCH;
    let invitation = |id: &str| Invitation {
        id: id.to_owned(),
        secret_hash: token::hash("secret"),
        allows: Level::Prompt,
        broker: String::new(),
        expires_at: now + MINUTE,
        used: false,
    };
    let mut link_config =
        LinkConfig { invitations: vec![invitation("1"), invitation("2")], ..LinkConfig::default() };
    let mut join = |id, secret, name: &str, key, at| {
        link_config
            .redeem(id, secret, &name.parse().unwrap(), key, at)
            .map_err(|refusal| refusal.code)
    };
    assert_eq!(join("1", "guess", "box", "key", now), Err(ErrorCode::CodeUnknown));
    assert_eq!(join("1", "secret", "box", "key", now), Ok(Level::Prompt));
    assert_eq!(join("1", "secret", "box", "key", now), Ok(Level::Prompt));
    assert_eq!(join("1", "secret", "other", "other key", now), Err(ErrorCode::CodeUsed));
    assert_eq!(join("2", "secret", "box", "other key", now), Err(ErrorCode::MachineTaken));
    assert_eq!(
        join("2", "secret", "other", "other key", now + MINUTE),
        Err(ErrorCode::CodeExpired)
    );
}
