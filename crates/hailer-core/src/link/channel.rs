//! One machine's end of one link: what is fresh, what is whole, and what must be sent again.
//!
//! `clock` is always the time since this run of the link began, so no two machines' clocks are compared.

use std::collections::BTreeMap;
use std::time::Duration;

use super::wire::{Content, Marks, NOTE_LIMIT, Piece, Pulse, Say, TEXT_LIMIT};
use crate::text::prefix;

/// The most notes that are published and not acknowledged.
const WINDOW: i64 = 2000;
/// What a piece takes besides its text.
const PIECE_COST: usize = 160;

#[derive(Debug, Clone, Default)]
pub struct Channel {
    run: u64,
    said: u64,
    theirs: Option<Pulse>,
    /// The latest pulse of each of their runs.
    seen: BTreeMap<u64, u64>,
    /// The last note that was handed to the broker, and the last that they have applied.
    published: i64,
    acked: i64,
    /// When the wait for the next acknowledgement began, and how often that has been in vain.
    waiting_since: Duration,
    tries: u32,
    /// The long note that is coming in: its number, its length so far, and its text unless it is too long.
    partial: (i64, usize, String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Heard {
    Fresh,
    /// Nothing proves that it was made lately. So it is with a machine's first beat.
    Stale,
    Replayed,
}

/// What came of some pieces.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Intake {
    /// The next notes, in order, each with how long it had waited. One that was too long is empty.
    pub notes: Vec<(String, Duration)>,
    /// The mark of the last note that has been taken, now or before.
    pub mark: Option<u64>,
    pub repeats: usize,
    pub gap: bool,
}

impl Channel {
    /// `run` is random.
    pub fn new(run: u64) -> Self {
        Self { run, ..Self::default() }
    }

    /// Wraps what is to be said now. It echoes their latest pulse, or else the one that it `answers`.
    pub fn live(&mut self, say: Say, answers: Option<Pulse>, clock: Duration) -> Content {
        self.said = (self.said + 1).max(clock.as_micros() as u64);
        let pulse = Pulse { run: self.run, micros: self.said };
        Content::Live { pulse, echo: answers.or(self.theirs), say }
    }

    /// A frame is fresh once, and only if it echoes a pulse that this run made `within` that time.
    pub fn hear(
        &mut self,
        pulse: Pulse,
        echo: Option<Pulse>,
        within: Duration,
        clock: Duration,
    ) -> Heard {
        let recent = |echo: Pulse| {
            echo.run == self.run
                && clock.saturating_sub(Duration::from_micros(echo.micros)) <= within
        };
        if self.seen.get(&pulse.run).is_some_and(|&last| pulse.micros <= last) {
            Heard::Replayed
        } else if echo.is_some_and(recent) {
            self.seen.insert(pulse.run, pulse.micros);
            self.theirs = Some(pulse);
            Heard::Fresh
        } else {
            Heard::Stale
        }
    }

    /// The notes to publish next lie after the first number, up to the second.
    pub fn wanted(&self) -> (i64, i64) {
        (self.published, self.acked.saturating_add(WINDOW))
    }

    /// Cuts notes, each with its number, wait and marks, into the contents of frames, and takes them as published.
    pub fn publish(
        &mut self,
        notes: &[(i64, String, Duration, Marks)],
        clock: Duration,
    ) -> Vec<Content> {
        if self.published == self.acked {
            self.waiting_since = clock;
        }
        let (mut frames, mut pieces, mut used) = (Vec::new(), Vec::new(), 0);
        for &(n, ref note, waited, marks) in notes {
            let mut at = 0;
            loop {
                let text = prefix(&note[at..], TEXT_LIMIT - PIECE_COST);
                if used + text.len() + PIECE_COST > TEXT_LIMIT {
                    frames.push(Content::Pieces(std::mem::take(&mut pieces)));
                    used = 0;
                }
                let last = at + text.len() == note.len();
                pieces.push(Piece { n, at, last, waited, text: text.to_owned(), marks });
                (at, used) = (at + text.len(), used + text.len() + PIECE_COST);
                if last {
                    break;
                }
            }
            self.published = n;
        }
        frames.extend((!pieces.is_empty()).then_some(Content::Pieces(pieces)));
        frames
    }

    /// Takes in how far they have got. What stays unacknowledged is published again, ever more slowly.
    pub fn acknowledged(&mut self, got: i64, gap: bool, beat: Duration, clock: Duration) {
        if got > self.acked {
            (self.acked, self.waiting_since, self.tries) = (got, clock, 0);
            self.published = self.published.max(got);
        }
        let patience = if gap { beat / 5 } else { beat * 2 } * (1 << self.tries.min(4));
        if self.published > self.acked && clock >= self.waiting_since + patience {
            self.tries += 1;
            self.rewind();
        }
    }

    /// Takes the notes up to `floor` as acknowledged, as an earlier run found them to be.
    pub fn forgo(&mut self, floor: i64) {
        (self.acked, self.published) = (self.acked.max(floor), self.published.max(floor));
    }

    /// Has everything that is unacknowledged published again.
    pub fn rewind(&mut self) {
        self.published = self.acked;
    }

    /// True until the first note of the pairing has been acknowledged.
    pub fn is_new(&self) -> bool {
        self.acked == 0
    }

    /// They are back, and get the time to take what the broker has kept for them.
    pub fn resume(&mut self, clock: Duration) {
        (self.waiting_since, self.tries) = (clock, 0);
    }

    /// Picks out the notes that follow the last one `received`, which has that `mark`.
    pub fn assemble(&mut self, pieces: Vec<Piece>, received: i64, mark: Option<u64>) -> Intake {
        let mut intake = Intake { mark, ..Intake::default() };
        for piece in pieces {
            let next = received.saturating_add(1 + intake.notes.len() as i64);
            let follows =
                piece.marks.follows.zip(intake.mark).is_none_or(|(its, last)| its == last);
            if piece.n == next && piece.at == 0 && follows {
                self.partial = (next, 0, String::new());
            }
            let (n, length, text) = &mut self.partial;
            if piece.n < next {
                intake.repeats += usize::from(piece.last);
            } else if !follows || (piece.n, piece.n, piece.at) != (next, *n, *length) {
                intake.gap = true;
            } else {
                *length += piece.text.len();
                match *length > NOTE_LIMIT {
                    true => *text = String::new(),
                    false => text.push_str(&piece.text),
                }
                if piece.last {
                    intake.notes.push((std::mem::take(&mut self.partial).2, piece.waited));
                    intake.mark = piece.marks.mark;
                }
            }
        }
        intake
    }
}
