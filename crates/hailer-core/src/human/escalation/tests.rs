use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::human::presence::{Evidence, Reading, Sign, State};
use crate::time::at;

/// When the escalation is raised. The human's last key before that was at 0.
const RAISED: u64 = 1000;

/// A day's events, in seconds after the escalation is raised.
#[derive(Debug, Clone, Default)]
struct Day {
    /// How long before the escalation the last key was pressed. With none, presence cannot be read.
    idle: Option<u64>,
    keys: Vec<u64>,
    asleep: Range<u64>,
    acknowledged: Option<u64>,
}

impl Day {
    fn away() -> Self {
        Self { idle: Some(RAISED), ..Self::default() }
    }

    fn presence(&self, second: u64) -> Presence {
        let key = self.keys.iter().filter(|&&key| key <= second).map(|key| RAISED + key).max();
        let last = self.idle.map(|idle| key.unwrap_or(RAISED - idle));
        let readings = Vec::from_iter(last.map(|key| Reading::new("keys", Sign::Input(at(key)))));
        Evidence { readings, said: None }.judge(None, &Config::default(), at(RAISED + second))
    }

    /// Each rung that an escalation takes, and when.
    fn climb(&self, matter: Matter, priority: Priority) -> Vec<(Rung, u64)> {
        let (config, mut taken) = (Config::default(), Vec::new());
        let mut escalation = Escalation::new(matter, priority, at(RAISED));
        for second in (0..2000).chain(30_000..30_400).filter(|it| !self.asleep.contains(it)) {
            let now = at(RAISED + second);
            if self.acknowledged.is_some_and(|at| at <= second) {
                escalation.stop(Stop::Acknowledged, now);
            }
            while let Some(rung) = escalation.look(&self.presence(second), &config, now) {
                escalation.take(rung, &config, now);
                taken.push((rung, second));
            }
        }
        taken
    }
}

#[test]
fn the_ladder_by_cases() {
    use Matter::{Alert, Mail, Question, Watchdog};
    use Priority::{Critical, Low, Medium};
    let away = Day::away;
    let keys = |keys: &[u64]| Day { keys: keys.to_vec(), ..away() };
    let cases = [
        (Watchdog, Low, away(), "chat 0"),
        (Watchdog, Medium, away(), "chat 0, warning 0, push 60"),
        (Watchdog, Critical, away(), "chat 0, warning 0, push 60, call 120"),
        // Presence cannot be read.
        (Watchdog, Critical, Day::default(), "chat 0"),
        // At work, and so sees it.
        (Watchdog, Critical, Day { idle: Some(1), ..keys(&[20]) }, "chat 0"),
        // Has just left, and still counts as active when it fires.
        (Watchdog, Medium, Day { idle: Some(30), ..away() }, "chat 0, warning 270, push 330"),
        (Mail, Medium, Day { idle: Some(1), ..keys(&[2]) }, "chat 0, warning 302, push 362"),
        // A return ends a watchdog's climb, and only suspends a question's.
        (Watchdog, Critical, keys(&[30]), "chat 0, warning 0"),
        (Watchdog, Critical, keys(&[90]), "chat 0, warning 0, push 60"),
        (Question, Medium, keys(&[30]), "chat 0, warning 0, warning 330, push 390"),
        (Question, Critical, keys(&[90]), "chat 0, warning 0, push 60, call 449"),
        (
            Question,
            Critical,
            Day { acknowledged: Some(70), ..away() },
            "chat 0, warning 0, push 60",
        ),
        // The wait starts again after eight hours of sleep.
        (
            Watchdog,
            Critical,
            Day { asleep: 10..30_000, ..away() },
            "chat 0, warning 0, push 30060, call 30120",
        ),
        (Alert, Critical, Day { idle: Some(0), ..keys(&[1]) }, "chat 0, push 0"),
    ];
    for (matter, priority, day, expected) in cases {
        let rungs = day.climb(matter, priority);
        let said = crate::text::list(rungs.iter().map(|(rung, at)| format!("{rung} {at}")));
        assert_eq!(said, expected, "{priority} {matter} on {day:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 96, ..Default::default() })]

    #[test]
    fn nobody_present_is_paged_and_no_rung_is_skipped(
        matter in prop::sample::select(Matter::ALL).prop_filter("no alert", |it| *it != Matter::Alert),
        priority in prop::sample::select(Priority::ALL),
        idle in prop::option::weighted(0.9, 0..RAISED),
        keys in prop::collection::vec(0..900u64, 0..3),
        (sleep, length) in (0..600u64, 0..400u64),
        acknowledged in prop::option::weighted(0.3, 0..700u64),
    ) {
        let day = Day { idle, keys, asleep: sleep..sleep + length, acknowledged };
        let taken = day.climb(matter, priority);
        for (place, &(rung, second)) in taken.iter().enumerate() {
            let below = place.checked_sub(1).map(|below| taken[below]);
            prop_assert!(rung <= matter.ceiling(priority));
            prop_assert!(acknowledged.is_none_or(|at| second < at));
            prop_assert!(rung == Rung::Chat || day.presence(second).state == State::Away);
            match (below, rung) {
                (None, Rung::Chat) | (Some((Rung::Chat | Rung::Warning, _)), Rung::Warning) => {}
                (Some((Rung::Warning, since)), Rung::Push) | (Some((Rung::Push, since)), Rung::Call) => {
                    prop_assert!(second >= since + 60);
                    prop_assert!((second - 59..second).all(|it| day.presence(it).is_away()));
                    let cut_short = length > 60 && (second - 59..=second).contains(&day.asleep.end);
                    prop_assert!(!cut_short, "a wait was spent asleep");
                }
                skipped => prop_assert!(false, "{skipped:?} in {taken:?}"),
            }
        }
        // Nor is anyone left unaware.
        if idle.is_some() && acknowledged.is_none() && (matter.awaits_answer() || day.keys.is_empty()) {
            prop_assert_eq!(taken.last().map(|last| last.0), Some(matter.ceiling(priority)));
        }
    }
}

#[test]
fn a_failed_push_is_tried_again_ever_more_slowly_and_does_not_put_off_the_call() {
    let (config, away) = (Config::default(), Day::away());
    let mut escalation = Escalation::new(Matter::Watchdog, Priority::Critical, at(RAISED));
    let mut tried = Vec::new();
    for second in 0..1000 {
        let now = at(RAISED + second);
        while let Some(rung) = escalation.look(&away.presence(second), &config, now) {
            escalation.take(rung, &config, now);
            if rung == Rung::Push {
                escalation.fail("no network", Some(Duration::ZERO), &config, now);
            }
            tried.extend((rung > Rung::Warning).then(|| format!("{rung} {second}")));
        }
    }
    let expected =
        "push 60,push 65,push 75,push 95,call 120,push 135,push 215,push 375,push 675,push 975";
    assert_eq!(tried.join(","), expected);
}

#[test]
fn a_clock_that_is_set_back_lengthens_no_wait() {
    let config = Config::default();
    let away = Evidence::default().judge(Some(Forced::Absent), &config, at(0));
    let mut escalation = Escalation::new(Matter::Mail, Priority::Medium, at(5000));
    escalation.take(Rung::Warning, &config, at(5000));
    let due = [5030, 100, 129, 130].map(|now| escalation.look(&away, &config, at(now)));
    assert_eq!(due, [None, None, None, Some(Rung::Push)]);
}

#[test]
fn the_budget_keeps_room_for_critical_pushes() {
    let config = Config { push_daily: 3, push_reserve: 1, ..Config::default() };
    let wait = |pushes: &[u64], priority| {
        let pushes: Vec<_> = pushes.iter().map(|&second| at(second)).collect();
        budget_wait(&pushes, priority, &config, at(90_000)).map(|wait| wait.as_secs())
    };
    assert_eq!(wait(&[0, 10, 80_000], Priority::Medium), None);
    assert_eq!(wait(&[4000, 80_000], Priority::Medium), Some(400));
    assert_eq!(wait(&[4000, 80_000], Priority::Critical), None);
    assert_eq!(wait(&[4000, 5000, 80_000], Priority::Critical), Some(400));
}
