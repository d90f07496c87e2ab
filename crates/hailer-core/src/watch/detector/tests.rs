use super::*;
use crate::Config;
use crate::agent::session::Phase;
use crate::agent::status::{Source, State};
use crate::time::at;

fn detector() -> EventDetector {
    EventDetector { session: "s".into(), ..EventDetector::default() }
}

fn kinds(logged: Logged) -> Vec<&'static str> {
    logged.iter().map(|(kind, _)| kind.as_str()).collect()
}

/// Looks once a minute for an hour from `from`, with a last hook at that time.
fn hour(detector: &mut EventDetector, state: State, phase: Phase, from: u64) -> Vec<&'static str> {
    let status = Status::new(state, Source::Hook, Some(at(from)));
    let stamp = Some(Stamp { phase, at: at(from), prompted_at: None, bypasses_permissions: None });
    let (bound_at, written_at) = (Some(at(0)), None);
    let facts =
        Facts { status: &status, stamp, bound_at, written_at, shown: None, awake_since: None };
    let look = |minute: u64| detector.see(&facts, &Config::default(), at(from + minute * 60));
    kinds((1..60).flat_map(look).collect())
}

#[test]
fn each_quiet_period_is_stalled_once_even_when_the_stamp_has_gone_stale() {
    let detector = &mut detector();
    assert_eq!(hour(detector, State::Busy, Phase::Working, 0), ["stalled"]);
    assert_eq!(hour(detector, State::Unknown, Phase::Working, 3600), ["stalled"]);
    assert_eq!(hour(detector, State::Idle, Phase::Finished, 7200), ["idle"]);
    assert_eq!(hour(detector, State::Dead, Phase::Finished, 10_800), ["dead"]);
}

#[test]
fn an_agent_that_waits_for_an_answer_is_asked_about_once_and_never_stalled() {
    assert_eq!(hour(&mut detector(), State::Waiting, Phase::Working, 0), ["question_asked"]);
    assert!(hour(&mut detector(), State::Waiting, Phase::AtDialog, 0).is_empty(), "its hook told");
}

#[test]
fn unknown_is_no_condition() {
    assert!(hour(&mut detector(), State::Unknown, Phase::Started, 0).is_empty());
}

#[test]
fn one_failed_look_is_not_unlocated() {
    let status = Status::new(State::Unlocated, Source::Terminal, None);
    let (stamp, bound_at, written_at) = (None, Some(at(0)), None);
    let facts =
        Facts { status: &status, stamp, bound_at, written_at, shown: None, awake_since: None };
    let mut detector = detector();
    let seen = [0, 5, 9].map(|second| detector.see(&facts, &Config::default(), at(second)).len());
    assert_eq!(seen, [0, 1, 0]);
}

#[test]
fn a_silent_background_task_stalls_and_is_not_idle() {
    let detector = &mut detector();
    detector.tell(Happening::TaskStarted { id: "t".into(), what: "build".into() }, at(0));
    assert_eq!(hour(detector, State::Idle, Phase::Finished, 0), ["stalled"]);
}

#[test]
fn time_asleep_raises_no_alarm() {
    for state in [State::Busy, State::Idle] {
        let (status, now) = (Status::new(state, Source::Api, Some(at(0))), at(8 * 3600));
        let (bound_at, awake_since) = (Some(at(0)), Some(now));
        let facts = Facts {
            status: &status,
            stamp: None,
            bound_at,
            written_at: None,
            shown: None,
            awake_since,
        };
        assert!(detector().see(&facts, &Config::default(), now).is_empty(), "{state}");
    }
}

#[test]
fn a_command_counts_only_as_a_background_task_in_whichever_order_that_is_told() {
    let start = || Happening::TaskStarted { id: "c".into(), what: "make".into() };
    let end = || Happening::CommandEnded { id: "c".into(), ok: false, what: "make".into() };
    for told in [[start(), end(), start()], [end(), start(), start()]] {
        let mut detector = detector();
        let logged = told.into_iter().flat_map(|it| detector.tell(it, at(0))).collect();
        assert_eq!(kinds(logged), ["task_started", "task_failed"]);
        assert!(detector.tasks.is_empty());
    }
    assert!(detector().tell(end(), at(0)).is_empty());
}
