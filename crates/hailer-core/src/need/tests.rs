use super::dialog::{Answer, Question};
use super::*;
use crate::Config;
use crate::agent::status::{Source, State, Status};
use crate::human::answer::Response;
use crate::time::at;
use crate::watch::detector::Period;

fn period(detail: &str) -> Period {
    Period { since: at(100), detail: detail.to_owned() }
}

fn verdict(state: State, seconds: u64, change: impl FnOnce(&mut Facts)) -> Verdict {
    verdict_on(Status::new(state, Source::Hook, Some(at(100))), seconds, change)
}

fn verdict_on(status: Status, seconds: u64, change: impl FnOnce(&mut Facts)) -> Verdict {
    let mut facts = Facts {
        status: &status,
        run: "run".into(),
        dialog: None,
        asked: None,
        failure: None,
        plan: None,
        question: None,
        last_words: None,
        silence: None,
        overspent: None,
        looping: None,
        has_crashed: false,
        is_looked_after: false,
        task: Some(OpenTask { mentioned_at: at(50), is_reminded: false }),
        is_being_woken: false,
        waits_on_others: false,
    };
    change(&mut facts);
    judge(&facts, &Config::default(), at(seconds))
}

fn kind(state: State, seconds: u64, change: impl FnOnce(&mut Facts)) -> Option<Kind> {
    match verdict(state, seconds, change) {
        Verdict::Needs(need) => Some(need.kind),
        _ => None,
    }
}

fn limited(facts: &mut Facts) {
    facts.failure = Some(Failure {
        period: period("limit"),
        is_limit: true,
        resets_at: Some(at(900)),
        is_waited_out: false,
    });
}

#[test]
fn an_idle_agent_is_reminded_before_anyone_is_told_and_not_while_it_is_occupied() {
    assert_eq!(verdict(State::Idle, 101, |_| {}), Verdict::Until(at(105)));
    assert_eq!(verdict(State::Idle, 105, |_| {}), Verdict::Remind);
    let reminded =
        |it: &mut Facts| it.task = Some(OpenTask { mentioned_at: at(105), is_reminded: true });
    assert_eq!(
        [kind(State::Idle, 109, reminded), kind(State::Idle, 110, reminded)],
        [None, Some(Kind::Idle)]
    );
    assert_eq!(verdict(State::Idle, 999, |it| it.is_being_woken = true), Verdict::Fine);
    assert_eq!(verdict(State::Idle, 999, |it| it.waits_on_others = true), Verdict::Fine);
    assert_eq!(verdict(State::Idle, 999, |it| it.task = None), Verdict::Fine);
}

#[test]
fn a_background_command_and_an_agent_out_of_sight_get_longer_but_not_for_ever() {
    let building =
        Status::new(State::Idle, Source::Hook, Some(at(100))).because(Status::BACKGROUND);
    assert_eq!(
        [699, 700].map(|now| verdict_on(building.clone(), now, |_| {})),
        [Verdict::Until(at(700)), Verdict::Remind]
    );
    assert_eq!([219, 220].map(|now| kind(State::Unknown, now, |_| {})), [None, Some(Kind::Hung)]);
}

#[test]
fn a_time_from_before_the_clock_was_set_back_lengthens_no_wait() {
    assert_eq!(verdict(State::Idle, 10, |_| {}), Verdict::Remind);
}

#[test]
fn a_limit_hides_idleness_and_a_menu_until_it_resets() {
    assert_eq!(
        [State::Idle, State::Waiting].map(|state| kind(state, 899, limited)),
        [Some(Kind::Limit); 2]
    );
    assert_eq!(verdict(State::Idle, 900, limited), Verdict::Remind);
    let Verdict::Needs(need) = verdict(State::Idle, 200, limited) else { panic!() };
    let until = jiff::tz::TimeZone::UTC.to_datetime(at(900)).strftime("%H:%M");
    assert_eq!(need.headline(None, at(200)), format!("has hit a usage limit until {until}"));
}

#[test]
fn a_crash_is_a_need_at_once_and_an_end_only_with_a_task() {
    let crashed = |it: &mut Facts| (it.has_crashed, it.task) = (true, None);
    assert_eq!(
        [100, 99_999].map(|now| kind(State::Dead, now, crashed)),
        [Some(Kind::Crashed), None]
    );
    assert_eq!([101, 103].map(|now| kind(State::Offline, now, |_| {})), [None, Some(Kind::Ended)]);
    assert_eq!(kind(State::Offline, 200, |it| it.task = None), None);
    assert_eq!(
        kind(State::Dead, 200, |it| (it.has_crashed, it.is_looked_after) = (true, true)),
        None
    );
}

#[test]
fn only_a_turn_hangs() {
    let silent = |it: &mut Facts| (it.silence, it.task) = (Some(period("quiet")), None);
    assert_eq!(
        [State::Busy, State::Idle].map(|state| kind(state, 200, silent)),
        [Some(Kind::Hung), None]
    );
}

#[test]
fn a_closing_question_is_found_with_its_options_and_no_other_mark_counts() {
    for question in [
        "Which database?",
        "**Shall I go on?**",
        "Which one? Tell me.",
        "Which?\n\n1. Postgres\n2. SQLite",
        "哪一个？",
    ] {
        assert_eq!(
            closing_question(&format!("I looked.\n\n{question}\n")).as_deref(),
            Some(question)
        );
    }
    for words in [
        "",
        "Why did it fail?\n\nA typo. It is mended.",
        "See https://a.example/?q=1",
        "I added `x?` there.",
        "```\nlet a = b?\n```",
    ] {
        assert_eq!(closing_question(words), None, "{words}");
    }
    assert!(
        closing_question(&format!("{} so?", "é".repeat(5000)))
            .is_some_and(|it| it.ends_with("so?") && it.len() <= 2000)
    );
}

fn read(dialog: &Dialog, words: &str) -> Option<Answer> {
    dialog.read(&Response::WordsOrNumber(words.into())).ok()
}

#[test]
fn only_a_plain_yes_allows_and_only_what_was_shown_whole() {
    let dialog = Dialog::new("1".into(), Kind::Permission, "rm -r build");
    assert_eq!(
        ["allow", "Yes.", "1"].map(|words| read(&dialog, words)),
        [(); 3].map(|()| Some(Answer::Allow))
    );
    assert_eq!(
        read(&dialog, "no, use make clean"),
        Some(Answer::Deny(Some("use make clean".into())))
    );
    assert_eq!(["yes but not yet", "ok", ""].map(|words| read(&dialog, words)), [None, None, None]);
    let cut = Dialog::new("2".into(), Kind::Permission, &"x".repeat(40_000));
    assert_eq!((cut.choices(), read(&cut, "allow")), (vec!["Deny".to_owned()], None));
}

#[test]
fn each_question_takes_an_option_or_words() {
    let options = vec![("Red".to_owned(), String::new()), ("Blue".to_owned(), String::new())];
    let question =
        |takes_several| Question { text: "Which?".into(), options: options.clone(), takes_several };
    let chosen = |all: &[&[&str]]| {
        Some(Answer::Chosen(
            all.iter().map(|one| one.iter().map(|&it| it.into()).collect()).collect(),
        ))
    };
    let one = Dialog::asking("1".into(), vec![question(false)]);
    assert_eq!(read(&one, "2"), chosen(&[&["Blue"]]));
    assert_eq!(read(&one, "green; or teal"), chosen(&[&["green; or teal"]]));
    let two = Dialog::asking("2".into(), vec![question(false), question(true)]);
    assert_eq!(read(&two, "red; blue, red"), chosen(&[&["Red"], &["Blue", "Red"]]));
    assert_eq!(read(&two, "red"), None);
}
