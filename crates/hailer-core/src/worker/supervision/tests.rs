use jiff::tz::{TimeZone, offset};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::time::at;

fn resets(text: &str) -> Option<String> {
    let said_at = "2027-12-30T20:00:00Z".parse().unwrap();
    let find = |name: &str| (name == "Europe/Berlin").then(|| TimeZone::fixed(offset(1)));
    reset_time(text, said_at, &TimeZone::UTC, find).map(|at| at.to_string())
}

#[test]
fn each_clients_words_give_the_reset_time() {
    for (text, time) in [
        ("You've hit your limit · resets 3am (Europe/Berlin)", "2027-12-31T02:00:00Z"),
        ("5-hour limit reached ∙ resets 11:30pm", "2027-12-30T23:30:00Z"),
        ("Weekly limit reached · resets Jan 2, 12am", "2028-01-02T00:00:00Z"),
        ("■ Upgrade (https://a.test) or try again at 7:55 PM.", "2027-12-30T19:55:00Z"),
        ("or try again at Jan 3rd, 2028 3:45 PM.", "2028-01-03T15:45:00Z"),
        ("Try again in 1 day 2 hours and 5 minutes.", "2027-12-31T22:05:00Z"),
        ("AI usage limit reached|1830211200", "2027-12-31T00:00:00Z"),
    ] {
        assert_eq!(resets(text).as_deref(), Some(time), "{text}");
    }
    for text in ["quota exceeded", "try again later", "resets 27:61", "again in 4000000000 days"] {
        assert_eq!(resets(text), None, "{text}");
    }
}

#[test]
fn restarts_back_off_then_give_up_until_one_is_made_by_hand() {
    let (config, mut restarts) = (Config::default(), Restarts::default());
    assert_eq!(restarts.revival(&config, at(0)), Revival::Now);
    restarts.record(true, &config, at(0));
    assert_eq!(restarts.revival(&config, at(1)), Revival::At(at(10)));
    restarts.record(true, &config, at(10));
    assert_eq!(restarts.revival(&config, at(11)), Revival::At(at(30)));
    restarts.record(true, &config, at(30));
    assert_eq!(restarts.revival(&config, at(99)), Revival::CrashLoop(3));
    assert_eq!(restarts.cooldown(&config, at(329)), Some(Duration::from_secs(1)));
    assert_eq!(restarts.cooldown(&config, at(330)), None);
    restarts.record(false, &config, at(100));
    assert_eq!(restarts.revival(&config, at(101)), Revival::Now);
}

#[test]
fn a_failed_turn_is_retried_ever_more_slowly_then_left_and_a_later_one_starts_afresh() {
    let (config, restarts) = (Config::default(), Restarts::default());
    let mut order = Supervision::new(AgentName::human(), "UTC".to_owned(), &config, at(0));
    let mut pause_after = |failed: u64| {
        let mut step = |now| order.step(Condition::Failed(at(failed)), &restarts, &config, at(now));
        let pause = (0..1000).find(|pause| matches!(step(failed + pause), Step::Retry(_)));
        assert!(!order.will_retry(at(failed)));
        pause
    };
    let pauses = [0, 11, 42, 133, 404, 1215, 1300, 5000].map(&mut pause_after);
    assert_eq!(pauses, [Some(10), Some(30), Some(90), Some(270), Some(810), None, None, Some(10)]);
}

#[test]
fn a_fallback_takes_over_once_and_the_next_limit_is_waited_out() {
    let (config, restarts) = (Config::default(), Restarts::default());
    let usual = Supervision::new(AgentName::human(), "UTC".to_owned(), &config, at(0));
    let mut order = Supervision { fallback: Some(Client::usual()), ..usual };
    let mut limited = |hit| {
        order.step(
            Condition::Limited { hit_at: at(hit), resets_at: None },
            &restarts,
            &config,
            at(hit),
        )
    };
    assert_eq!(
        [1, 1, 9].map(&mut limited),
        [Step::HandOver(Client::usual()), Step::Nothing, Step::HoldRings(at(1809))]
    );
}

const NIGHT: u64 = 8 * 3600;

/// Plays a night in which the agent meets each mishap after so many seconds of health.
fn night(max_restarts: u32, mishaps: &[(u64, u8, u64)]) {
    let (config, mut restarts) = (Config::default(), Restarts::default());
    let usual = Supervision::new(AgentName::human(), "UTC".to_owned(), &config, at(0));
    let mut order = Supervision { until: at(NIGHT), max_restarts, ..usual };
    let mut mishaps = mishaps.iter().peekable();
    let (mut condition, mut since, mut made) = (Condition::Fine, 0, Vec::new());
    for second in (0..=NIGHT).step_by(5) {
        let now = at(second);
        let strikes =
            |(after, ..): &&(u64, u8, u64)| condition == Condition::Fine && second >= since + after;
        if let Some(&(_, kind, lasts)) = mishaps.next_if(strikes) {
            let resets_at = (kind == 2).then(|| at(second + lasts));
            since = second;
            condition = match kind {
                0 => Condition::Troubled(Trouble::Crash),
                1 => Condition::Troubled(Trouble::Filter),
                _ => Condition::Limited { hit_at: now, resets_at },
            };
        }
        let step = order.step(condition, &restarts, &config, now);
        match (step, condition) {
            (Step::Expire, _) => return assert_eq!(second, NIGHT),
            (Step::OutOfRestarts, Condition::Troubled(_)) => {
                return assert_eq!(made.len(), max_restarts as usize);
            }
            (Step::CrashLoop(tries), Condition::Troubled(_)) => {
                return assert!(second - made[made.len() - tries] < 900);
            }
            (Step::Restart(trouble), _) => {
                assert_eq!(condition, Condition::Troubled(trouble));
                assert!(made.len() < max_restarts as usize);
                assert!(made.iter().filter(|&&earlier| second - earlier < 900).count() < 3);
                restarts.record(true, &config, now);
                made.push(second);
                (condition, since) = (Condition::Fine, second);
            }
            (Step::Wake, Condition::Limited { hit_at, resets_at }) => {
                let due = resets_at.unwrap_or(hit_at + config.supervise_limit_retry);
                assert!(due <= now && between(due, now).as_secs() <= 65);
                assert_eq!(order.step(condition, &restarts, &config, now), Step::Nothing);
                (condition, since) = (Condition::Fine, second);
            }
            (Step::Nothing, Condition::Troubled(_)) => assert!(second - since <= 20, "left down"),
            (Step::Nothing | Step::HoldRings(_), _) => {}
            _ => panic!("{step:?} for {condition:?}"),
        }
        let is_limited = matches!(condition, Condition::Limited { .. });
        assert_eq!(order.held_until(now).is_some(), is_limited);
    }
    panic!("the supervision outlived its end");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn all_night_an_agent_is_brought_back_or_someone_is_told(
        max_restarts in 0u32..12,
        mishaps in prop::collection::vec((prop_oneof![0u64..30, 0u64..4000], 0u8..4, 0u64..9000), 0..20),
    ) {
        night(max_restarts, &mishaps);
    }

    #[test]
    fn no_text_breaks_the_reading_of_a_reset_time(text in "(resets|again|in|at|[0-9]{1,11}|:|pm|feb|days|\\||\\(|é| ){0,12}") {
        resets(&text);
    }
}
