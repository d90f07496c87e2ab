//! Types one line and submits it, under the guards. Everything here blocks, for seconds.

use std::thread::sleep;
use std::time::{Duration, Instant};

use hailer_core::wake::typing::{self, Key, Look, NotNow, Unsent};
use hailer_core::{Config, ErrorCode, Refusal};

use super::{Input, OwnedPane, View};

const POLL: Duration = Duration::from_millis(100);

/// Why a line cannot be typed now.
#[derive(Debug, thiserror::Error)]
pub enum Objection {
    #[error(transparent)]
    Guard(#[from] NotNow),
    #[error(transparent)]
    Proof(#[from] Refusal),
}

impl From<Objection> for Unsent {
    fn from(objection: Objection) -> Self {
        Self::NotNow(objection.to_string())
    }
}

pub struct Typist<'a> {
    pub pane: OwnedPane<'a>,
    pub config: &'a Config,
    /// Waives the guards of courtesy.
    pub force: bool,
}

impl Typist<'_> {
    fn look(&self) -> Result<(View, Look), Objection> {
        let view = self.pane.view(0)?;
        let look = self.pane.read(&view.screen);
        Ok((view, look))
    }

    /// The guards that one look can judge.
    pub fn glance(&self) -> Result<(View, Look), Objection> {
        self.pane.takes_keys()?;
        let (view, look) = self.look()?;
        typing::guard(&look, view.last_key, self.force, self.config)?;
        Ok((view, look))
    }

    /// All the guards, which takes two looks.
    pub fn watch(&self) -> Result<(), Objection> {
        let (before, _) = self.glance()?;
        if self.force {
            return Ok(());
        }
        sleep(self.config.typing_still);
        let (after, _) = self.glance()?;
        if before.screen == after.screen { Ok(()) } else { Err(NotNow::Moving.into()) }
    }

    /// Types the line, and presses Enter only while the box holds it alone and it is still `wanted`.
    pub fn submit(&self, line: &str, wanted: &mut dyn FnMut() -> bool) -> Result<(), Unsent> {
        if let Some(leftover) = self.glance()?.1.leftover() {
            self.erase(leftover)?;
        }
        self.pane.write_if(Input::Text(line), || {
            self.glance()?.1.holds("").then_some(()).ok_or(Objection::from(NotNow::Draft))
        })?;
        sleep(self.config.typing_enter_pause);
        if !self.comes_to(|look| !look.holds(""))? {
            return Err(Unsent::Failed("its input box did not show the line".to_owned()));
        }
        // A client may draw a paste in pieces.
        self.comes_to(|look| shows(look, line) || look.input.is_none())?;
        // An Enter may be swallowed as part of the paste, so there is a second.
        for _ in 0..2 {
            if !wanted() {
                return Err(Unsent::NotNow("it took its mail meanwhile".to_owned()));
            }
            self.pane.write_if(Input::Key(Key::Enter, 1), || self.holds_only(line))?;
            // With the pane gone there is no more to learn, and the Enter did go out.
            if self.comes_to(|look| !shows(look, line)).unwrap_or(true) {
                return Ok(());
            }
        }
        Err(Unsent::Failed("its input box did not take Enter".to_owned()))
    }

    /// Erases a line that was not submitted. False if it may still be there, and that is not safe now.
    pub fn take_back(&self, line: &str) -> bool {
        match self.erase(line) {
            // Mixed with a person's words it is theirs to edit, and a lost pane does not come back.
            Ok(()) | Err(Objection::Guard(NotNow::Draft)) => true,
            Err(Objection::Proof(refusal)) => refusal.code != ErrorCode::PaneBlocked,
            Err(Objection::Guard(_)) => false,
        }
    }

    fn holds_only(&self, line: &str) -> Result<(), Objection> {
        let (view, look) = self.look()?;
        match look.input {
            None => Err(NotNow::Dialog.into()),
            Some(_) if !shows(&look, line) => Err(NotNow::Draft.into()),
            Some(_) if !self.force && typing::at_keyboard(view.last_key, self.config) => {
                Err(NotNow::AtKeyboard.into())
            }
            Some(_) => Ok(()),
        }
    }

    fn erase(&self, text: &str) -> Result<(), Objection> {
        let keys = Input::Key(Key::Backspace, text.chars().count());
        self.pane.write_if(keys, || self.holds_only(text))?;
        self.comes_to(|look| look.holds("")).map(drop)
    }

    /// Whether the screen meets the condition within the time that a client is given.
    fn comes_to(&self, condition: impl Fn(&Look) -> bool) -> Result<bool, Objection> {
        let start = Instant::now();
        loop {
            let is_late = start.elapsed() >= self.config.typing_verify;
            let is_met = condition(&self.look()?.1);
            if is_met || is_late {
                return Ok(is_met);
            }
            sleep(POLL);
        }
    }
}

/// True if the box holds the line and no more. It was empty before, so a folded paste is this one.
fn shows(look: &Look, line: &str) -> bool {
    look.holds(line) || line.len() > typing::LONGEST_UNFOLDED && look.holds_a_paste()
}
