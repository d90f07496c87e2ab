//! What must hold of the whole store, checked against the ledger.

use hailer_core::mail::message::Receipt;
use hailer_core::{AgentName, Kind, Message};

use crate::ledger::Ledger;
use crate::sim::Sim;
use crate::teams::QUESTION;

type Audit = fn(&Books);

pub const ALWAYS: &[Audit] = &[
    acknowledged_mail_is_stored,
    only_what_was_handed_over_is_delivered,
    only_what_a_model_had_is_confirmed,
    a_sender_is_told_once_for_each_receipt,
    what_is_reported_was_told,
    a_notice_never_causes_a_notice,
    no_job_of_the_daemon_fails,
    crate::supervision::a_limit_ends_with_a_wake,
];
pub const ONCE_SETTLED: &[Audit] = &[
    no_silence_is_unreported,
    no_task_is_forgotten,
    crate::needs::each_need_is_told_and_none_outlives_its_cause,
    an_unheard_notice_is_the_humans,
    crate::calls::spoken_words_arrive,
    crate::far::far_mail_is_heard_or_reported,
    crate::supervision::no_supervision_ends_untold,
    crate::upkeep::a_schedule_runs_once,
];
/// After every name has read all that is left for it.
pub const AT_THE_END: &[Audit] = &[
    acknowledged_mail_has_arrived,
    every_run_is_accounted_for,
    crate::watching::no_event_is_lost,
    count_cases,
];

pub struct Books<'a> {
    pub sim: &'a Sim,
    pub ledger: &'a Ledger,
    stored: Vec<(Message, Vec<Receipt>)>,
}

pub fn audit(sim: &Sim, tables: &[&[Audit]]) {
    let stored = [sim.ledger.borrow().pruned.clone(), sim.books()].concat();
    let books = Books { sim, ledger: &sim.ledger.borrow(), stored };
    tables.concat().iter().for_each(|audit| audit(&books));
}

impl Books<'_> {
    fn receipts(&self) -> impl Iterator<Item = (&Message, &Receipt)> {
        self.stored.iter().flat_map(|(message, all)| all.iter().map(move |one| (message, one)))
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.stored.iter().map(|stored| &stored.0)
    }

    pub fn notices(&self) -> impl Iterator<Item = &Message> {
        self.messages().filter(|message| message.kind == Kind::Notice)
    }

    fn cause_of(&self, notice: &Message) -> Option<&(Message, Vec<Receipt>)> {
        let cause = notice.caused_by.as_ref()?;
        self.stored.iter().find(|(message, _)| message.id == *cause)
    }
}

/// What a notice is about, by its words.
fn case_of(notice: &Message) -> &'static str {
    let cases = [
        ("Unheard", "notice"),
        ("Wakes", "hold"),
        ("You went idle", "reminder"),
        ("Stalled", "stall"),
        ("Roster", "absence"),
        ("Your usage limit", "limit waited out"),
    ];
    cases.iter().find(|(start, _)| notice.text.starts_with(start)).map_or("other", |case| case.1)
}

/// Nothing more will happen, so the sender of each task that is still open must have been told.
fn no_task_is_forgotten(books: &Books) {
    for task in books.sim.inspect(|tx| tx.tasks()) {
        assert!(task.told_at.is_some(), "a task is open and untold: {task:?}");
    }
}

fn acknowledged_mail_is_stored(books: &Books) {
    for letter in &books.ledger.letters {
        let id = &letter.id;
        let stored = books.stored.iter().find(|(message, _)| message.id == *id);
        let (message, receipts) = stored.unwrap_or_else(|| panic!("{id} is not in the store"));
        assert_eq!(message.text, letter.text);
        for to in &letter.to {
            let receipt = receipts.iter().find(|receipt| receipt.to == *to);
            let receipt = receipt.unwrap_or_else(|| panic!("{id} has no receipt for {to}"));
            assert_eq!(receipt.deadline.is_some(), letter.has_deadline, "{id}'s deadline");
            let withdrawn = letter.withdrawn_from.contains(to);
            assert_eq!(receipt.withdrawn_at.is_some(), withdrawn, "{id}'s withdrawal from {to}");
        }
    }
}

fn only_what_was_handed_over_is_delivered(books: &Books) {
    let mail = books.receipts().filter(|(it, _)| !it.text.starts_with(crate::upkeep::IMPORTED));
    for (Message { id, .. }, Receipt { to, delivered_at, via, .. }) in mail {
        // A need is shown as such, and is no mail of the human's.
        let true_so_far = delivered_at.is_none()
            || via.as_deref() == Some("need")
            || books.ledger.was_handed(to, id);
        assert!(true_so_far, "{id} is marked delivered, and {to} was never handed it");
    }
}

fn only_what_a_model_had_is_confirmed(books: &Books) {
    // An answer counts as proof, whoever wrote it under that name.
    let confirmed =
        books.receipts().filter(|(_, it)| it.confirmed_at.is_some() && it.answered_at.is_none());
    for (Message { id, .. }, receipt) in
        confirmed.filter(|(it, _)| !it.text.starts_with(crate::upkeep::IMPORTED))
    {
        assert!(books.ledger.was_heard(&receipt.to, id), "no model has had {id}: {receipt:?}");
    }
}

fn a_sender_is_told_once_for_each_receipt(books: &Books) {
    for (message, receipts) in books.notices().filter_map(|notice| books.cause_of(notice)) {
        let told = books.notices().filter(|notice| {
            notice.caused_by.as_ref() == Some(&message.id) && case_of(notice) == "notice"
        });
        for notice in told {
            let first_report = receipts.iter().any(|one| one.reported_at == Some(notice.sent_at));
            assert!(first_report, "{} tells of {} once more", notice.id, message.id);
        }
    }
}

/// A report comes with a notice for the sender, but one hold is told to each sender only once.
fn what_is_reported_was_told(books: &Books) {
    // `ask` gives its caller the cause itself.
    let is_ours =
        |it: &Message| !it.from.is_hailer() && !it.from.is_remote() && it.text != QUESTION;
    for (message, receipt) in books.receipts().filter(|(message, _)| is_ours(message)) {
        // A run's failure is told by its reply.
        let Some(reported_at) =
            receipt.reported_at.filter(|_| receipt.via.as_deref() != Some("run"))
        else {
            continue;
        };
        let held = books.notices().any(|notice| case_of(notice) == "hold");
        let has_asked = books.messages().any(|it| {
            it.text == QUESTION && it.from == message.from && it.to.contains(&receipt.to)
        });
        let told = (held && has_asked)
            || books.notices().any(|notice| {
                let about_this = books.cause_of(notice).is_some_and(|(cause, _)| {
                    // Mail for a role takes its report along to another teammate.
                    let may_have_moved = crate::runs::TEAMMATES.contains(&receipt.to.key());
                    cause.from == message.from && (cause.to.contains(&receipt.to) || may_have_moved)
                });
                let reaches = notice.to.iter().any(|to| *to == message.from || to.is_human());
                about_this && reaches && (notice.sent_at == reported_at || held)
            });
        assert!(told, "{} is marked reported for {}, and nobody was told", message.id, receipt.to);
    }
}

fn a_notice_never_causes_a_notice(books: &Books) {
    for notice in books.notices() {
        let cause = books.cause_of(notice).map(|(cause, _)| cause.kind);
        assert_ne!(cause, Some(Kind::Notice), "the notice {} is about a notice", notice.id);
    }
}

fn no_job_of_the_daemon_fails(books: &Books) {
    let log = std::fs::read_to_string(books.sim.home.log_file()).unwrap_or_default();
    let expected = |line: &&str| {
        ["down for a spell", "HAILER_NAME", "it is replayed", "no agent on a is"]
            .iter()
            .any(|it| line.contains(it))
    };
    assert_eq!(log.lines().find(|line| !expected(line)), None, "a fault was logged");
}

/// Being handed over is not enough: a model took a step with it, or it was withdrawn, or someone was told.
fn no_silence_is_unreported(books: &Books) {
    for (Message { id, .. }, receipt) in books.receipts() {
        let ended = books.ledger.was_heard(&receipt.to, id)
            || receipt.withdrawn_at.is_some()
            || receipt.reported_at.is_some();
        assert!(ended || receipt.deadline.is_none(), "{id} is unheard and untold: {receipt:?}");
    }
}

fn an_unheard_notice_is_the_humans(books: &Books) {
    for Message { id, to, .. } in books.notices().filter(|notice| case_of(notice) != "other") {
        // A stall that keeps coming back is quiet mail for the lead, and a need for the human.
        let is_excused = |(message, receipt): (&Message, &Receipt)| {
            let is_quiet_stall = receipt.deadline.is_none() && message.text.starts_with("Stalled");
            message.id == *id && (receipt.withdrawn_at.is_some() || is_quiet_stall)
        };
        if books.receipts().any(is_excused) {
            continue;
        }
        let had = |to: &AgentName| to.is_human() || books.ledger.was_heard(to, id);
        assert!(to.iter().any(had), "the notice {id} reached neither {to:?} nor the human");
    }
}

fn acknowledged_mail_has_arrived(books: &Books) {
    for letter in &books.ledger.letters {
        for to in letter.to.iter().chain(&letter.members).filter(|to| letter.is_owed_to(to)) {
            assert!(books.ledger.was_handed(to, &letter.id), "{to} never got {}", letter.id);
        }
    }
}

fn every_run_is_accounted_for(books: &Books) {
    let stored: Vec<_> = books.messages().collect();
    crate::runs::every_run_is_accounted_for(books.sim, &stored);
}

fn count_cases(books: &Books) {
    for notice in books.notices() {
        books.sim.met(case_of(notice));
    }
    for (message, receipt) in books.receipts() {
        if message.kind == Kind::Notice && receipt.reported_at.is_some() {
            books.sim.met("notice passed to the human");
        }
    }
}
