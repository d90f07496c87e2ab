//! Takes over the terminal, and leaves it as it was found.

use std::io::{self, Stdout, stdout};
use std::sync::mpsc::{Sender, channel};

use hailer_ops::Result;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::crossterm::{cursor, execute};
use ratatui::style::Color;
use ratatui::{Frame, Terminal};
use rustix::process::{Signal, kill_current_process_group};

use super::{Update, broken, start};

pub struct Screen {
    terminal: Terminal<CrosstermBackend<Stdout>>,
    has_colour: bool,
    /// The keyboard is read only when this says so, since another program may have been lent the terminal.
    reading: Sender<()>,
}

/// A paste is marked as one, or its letters would be taken for keys.
fn take_over() -> io::Result<()> {
    enable_raw_mode()?;
    execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste)
}

fn give_back() -> io::Result<()> {
    let shown = execute!(stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
    disable_raw_mode().and(shown)
}

impl Screen {
    pub fn enter(updates: Sender<Update>) -> Result<Self> {
        let (reading, may_read) = channel();
        let screen = Self {
            terminal: Terminal::new(CrosstermBackend::new(stdout())).map_err(broken)?,
            has_colour: std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty()),
            reading,
        };
        let (report, quit) = (std::panic::take_hook(), updates.clone());
        std::panic::set_hook(Box::new(move |panic| {
            give_back().ok();
            report(panic);
            quit.send(Update::Quit).ok();
        }));
        take_over().map_err(broken)?;
        start(move || {
            while updates.send(event::read().map_or(Update::Quit, Update::Key)).is_ok()
                && may_read.recv().is_ok()
            {}
        })?;
        Ok(screen)
    }

    /// Follows each key.
    pub fn read_on(&self) {
        self.reading.send(()).ok();
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> Result<()> {
        let drawn = self.terminal.draw(|frame| {
            draw(frame);
            if !self.has_colour {
                frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
            }
        });
        drawn.map(drop).map_err(broken)
    }

    /// Has the next frame drawn whole.
    pub fn forget(&mut self) -> Result<()> {
        self.terminal.size().and_then(|size| self.terminal.resize(size.into())).map_err(broken)
    }

    /// Call it between a key and [`read_on`](Self::read_on).
    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> Result<T> {
        give_back().map_err(broken)?;
        let result = borrower();
        take_over().map_err(broken)?;
        self.forget().map(|()| result)
    }

    /// What Ctrl-Z does to any other program.
    pub fn suspend(&mut self) -> Result<()> {
        self.lend(|| kill_current_process_group(Signal::TSTP))?.map_err(|it| broken(it.into()))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // A terminal that has gone needs no mending.
        give_back().ok();
    }
}
