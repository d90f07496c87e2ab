//! Proof that a pane holds a session. Only an [`OwnedPane`] can be read or typed into.

use hailer_core::agent::session::{ProcessId, Session};
use hailer_core::agent::status::{Liveness, Sight, State};
use hailer_core::wake::typing::Look;
use hailer_core::{ErrorCode, Refusal, refusal};

use super::{Host, Input, Pane, Screen, Seat, View, ambiguous, changed, seat_of, seats, unlocated};
use crate::identity::is_client;
use crate::os::process::{self, Process};
use crate::registry::adapter;

/// What shows which pane a session is in.
pub enum Claim {
    /// This live process holds the session now, so the pane is the one on its tty.
    Process(Process),
    /// The one pane of this client whose title holds `mark`. `absent` is the refusal if none does.
    Title { mark: String, absent: Refusal },
}

/// A client's interface in a terminal.
pub trait Tui: Sync {
    /// Runs on every directed `send`, so it reads a file or two at most.
    fn claim(&self, session: &Session) -> Result<Claim, Refusal>;

    /// A further check of the claimed pane's title, which may take longer.
    fn confirm(&self, _session: &Session, _title: &str) -> Result<(), Refusal> {
        Ok(())
    }

    fn read(&self, screen: &Screen) -> Look;

    fn title_state(&self, title: &str) -> Option<State>;

    /// What to show in place of a screen, for a session that runs in the background.
    fn job(&self, _session: &Session) -> Option<String> {
        None
    }
}

fn tui(session: &Session) -> Result<&'static dyn Tui, Refusal> {
    let tui = adapter(session.key.client).tui();
    tui.ok_or_else(|| unlocated("hailer cannot read its client's screen"))
}

/// A pane in which a session was proven to be the foreground program.
pub struct OwnedPane<'a> {
    session: &'a Session,
    tui: &'static dyn Tui,
    seat: Seat,
    mark: Option<String>,
}

impl<'a> OwnedPane<'a> {
    pub fn prove(session: &'a Session) -> Result<Self, Refusal> {
        let (tui, client) = (tui(session)?, session.key.client);
        let (seat, mark) = match tui.claim(session)? {
            Claim::Process(process) if is_client(&process, client) => (seat_of(process)?, None),
            Claim::Process(_) => return Err(unlocated(format!("its process is not {client}"))),
            Claim::Title { mark, absent } => {
                let mut titled =
                    seats(client)?.into_iter().filter(|seat| seat.pane.title.contains(&mark));
                match (titled.next(), titled.next()) {
                    (Some(seat), None) => (seat, Some(mark)),
                    (Some(one), Some(other)) => return Err(ambiguous(&one.pane, &other.pane)),
                    (None, _) => return Err(absent),
                }
            }
        };
        if !seat.process.foreground {
            let why = "it is suspended or in the background, and another program has its pane";
            return Err(refusal!(NotForeground, "{why}").hint("run `fg` in that pane"));
        }
        tui.confirm(session, &seat.pane.title)?;
        Ok(Self { session, tui, seat, mark })
    }

    pub fn pane(&self) -> &Pane {
        &self.seat.pane
    }

    pub(super) fn into_seat(self) -> Seat {
        self.seat
    }

    /// The screen, after up to `history` lines that have scrolled off it.
    pub fn view(&self, history: usize) -> Result<View, Refusal> {
        self.seat.pane.view(history)
    }

    pub fn read(&self, screen: &Screen) -> Look {
        self.tui.read(screen)
    }

    /// Refuses a pane where keys would go astray.
    pub fn takes_keys(&self) -> Result<(), Refusal> {
        self.seat.pane.takes_keys()
    }

    /// Proves the session afresh, and writes only if it is the same process in the same pane.
    pub fn write(&self, input: Input) -> Result<(), Refusal> {
        self.write_if(input, || Ok(()))
    }

    /// The same, with a last `check` between the proof and the write, since a proof may be slow.
    pub fn write_if<E: From<Refusal>>(
        &self,
        input: Input,
        check: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        let fresh = Self::prove(self.session)?;
        let place = |seat: &Seat| (seat.process.id(), seat.pane.host.clone(), seat.pane.id.clone());
        if place(&fresh.seat) != place(&self.seat) {
            return Err(changed().into());
        }
        fresh.takes_keys()?;
        check()?;
        Ok(fresh.seat.pane.write(input, fresh.mark.as_deref())?)
    }
}

/// Whether a proof could succeed, judged without asking any terminal. False if only a terminal can tell.
pub fn could_type(session: &Session) -> Result<bool, Refusal> {
    match tui(session)?.claim(session)? {
        Claim::Process(process) => Host::of(&process).map(|_| true),
        Claim::Title { .. } => Ok(false),
    }
}

const WINDOW: &str = "window";

/// A clue to keep with a session: the shell that its window was opened on, which ends when that closes.
pub fn window_clue(client: &Process) -> Option<(String, String)> {
    let on_its_tty =
        client.lineage().take_while(|each| each.tty.is_some() && each.tty == client.tty);
    let shell = on_its_tty.skip(1).last()?;
    Some((WINDOW.to_owned(), format!("{} {}", shell.pid, shell.start)))
}

/// What the terminal tells of a session on which its client is silent.
pub fn sight(session: &Session, liveness: Liveness) -> Sight {
    if liveness == Liveness::Gone {
        let shell = session.clues.get(WINDOW).and_then(|clue| {
            let (pid, start) = clue.split_once(' ')?;
            let (pid, start) = (pid.parse().ok()?, start.to_owned());
            Some(ProcessId { pid, start, ..session.process.clone()? })
        });
        let closed = shell.is_some_and(|shell| process::liveness(&shell) == Liveness::Gone);
        return if closed { Sight::Closed } else { Sight::Nothing };
    }
    match OwnedPane::prove(session) {
        Ok(owned) => {
            owned.tui.title_state(&owned.pane().title).map_or(Sight::Nothing, Sight::Title)
        }
        Err(refusal) if matches!(refusal.code, ErrorCode::Unlocated | ErrorCode::AmbiguousPane) => {
            Sight::Unlocated(refusal.message)
        }
        Err(_) => Sight::Nothing,
    }
}
