use super::*;
use crate::agent::status::Source;
use crate::time::at;

fn agent(state: State) -> Observed {
    Observed {
        routes: vec![Offer { route: Route::Inbox, closed: None }],
        ..Observed::bare(Status::new(state, Source::SessionRecord, None))
    }
}

fn plan(agent: &Observed, mail: &[Pending], rung_at: &[u64], now: u64) -> WakePlan {
    let ring = |&seconds: &u64| Ring { route: Route::Inbox, at: at(seconds), error: None };
    let rings: Vec<_> = rung_at.iter().map(ring).collect();
    plan_wake(agent, mail, &rings, Allowance::Ample, &Config::default(), at(now))
}

fn mail(queued: u64, deadline: u64) -> Pending {
    Pending { queued_at: at(queued), deadline: at(deadline), reported: false }
}

#[test]
fn a_silent_route_is_rung_twice_and_rings_are_merged_meanwhile() {
    let (idle, mail) = (agent(State::Idle), [mail(0, 120)]);
    let route = Route::Inbox;
    assert_eq!(plan(&idle, &mail, &[], 0), WakePlan::Ring { route, confirm_by: at(20) });
    assert_eq!(plan(&idle, &mail, &[0], 19), WakePlan::AwaitRing { route, confirm_by: at(20) });
    assert_eq!(plan(&idle, &mail, &[0], 20), WakePlan::Ring { route, confirm_by: at(40) });
    let unanswered = WakePlan::Unanswered { rings: 2, route, error: None, retry_at: None };
    assert_eq!(plan(&idle, &mail, &[0, 20], 40), unanswered);
}

#[test]
fn a_short_deadline_still_has_room_for_every_ring() {
    let second = plan(&agent(State::Idle), &[mail(0, 3)], &[0], 1);
    assert_eq!(second, WakePlan::Ring { route: Route::Inbox, confirm_by: at(2) });
}

#[test]
fn new_mail_is_rung_after_old_mail_was_given_up() {
    let old = Pending { reported: true, ..mail(0, 120) };
    let idle = agent(State::Idle);
    assert!(matches!(plan(&idle, &[old], &[0, 20], 200), WakePlan::Unanswered { .. }));
    assert!(matches!(plan(&idle, &[old, mail(200, 320)], &[0, 20], 200), WakePlan::Ring { .. }));
}

#[test]
fn a_session_that_stays_busy_after_its_turn_is_rung() {
    let ended = Observed { turn_ended_at: Some(at(0)), ..agent(State::Busy) };
    let mail = [mail(0, 120)];
    assert_eq!(plan(&agent(State::Busy), &mail, &[], 60), WakePlan::LeaveToHook);
    assert_eq!(plan(&ended, &mail, &[], 1), WakePlan::AwaitTurnEnd);
    assert!(matches!(plan(&ended, &mail, &[], 60), WakePlan::Ring { .. }));
}
