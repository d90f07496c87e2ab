//! OpenCode in a terminal: which window shows a session, and what its screen shows.

use hailer_core::Refusal;
use hailer_core::agent::session::Session;
use hailer_core::agent::status::State;
use hailer_core::wake::typing::Look;

use super::server::Host;
use super::{Fork, OpenCode, window};
use crate::os::process::Process;
use crate::terminal::{Claim, Screen, Tui, unlocated};

const AGAIN: &str = "open its session in a window of its own, and have it register again";

impl<F: Fork> Tui for OpenCode<F> {
    fn claim(&self, session: &Session) -> Result<Claim, Refusal> {
        if session.clues.contains_key(window::LOOKALIKES) {
            return Err(unlocated("several OpenCode windows could be its own").hint(AGAIN));
        }
        let window = session.process.as_ref().and_then(|id| {
            Process::find(id.pid).filter(|process| process.id() == *id && !process.zombie)
        });
        let gone = || unlocated("the window that it registered in is not known to be open");
        window.map(Claim::Process).ok_or_else(|| gone().hint(AGAIN))
    }

    /// A window can go on to another conversation. Its title has no id, but has the conversation's title.
    fn confirm(&self, session: &Session, title: &str) -> Result<(), Refusal> {
        let own = Host::server_of(session).and_then(|server| server.title(&session.key.id)).ok();
        let shown = title.strip_prefix(F::TITLES.1).map(|shown| shown.trim_end_matches(['.', '…']));
        match shown {
            Some(shown) if own.as_ref().is_none_or(|own| own.starts_with(shown)) => Ok(()),
            // Until its first turn has given it a title, the window has none.
            None if title == F::TITLES.0
                && own.is_some_and(|own| own.starts_with("New session - ")) =>
            {
                Ok(())
            }
            _ => Err(unlocated("its window's title does not name its conversation").hint(AGAIN)),
        }
    }

    fn read(&self, screen: &Screen) -> Look {
        let mut footer = screen.lines.iter().rev().take_while(|line| !line.contains('╹'));
        Look { spinner: footer.any(|line| line.contains("interrupt")), input: input(screen) }
    }

    fn title_state(&self, _title: &str) -> Option<State> {
        None
    }
}

/// The box has a bar down its left, the agent's name in its last line, and a rule of its width below.
fn input(screen: &Screen) -> Option<String> {
    let foot = screen.lines.iter().rposition(|line| line.trim_start().starts_with('╹'))?;
    let left = screen.lines[foot].chars().take_while(|&c| c != '╹').count();
    // A side bar may stand to its right.
    let rule = screen.lines[foot].chars().skip(left + 1).take_while(|&c| c == '▀').count();
    let inside = |line: &String| {
        let mut cells = line.chars().skip(left);
        let width = if rule == 0 { usize::MAX } else { rule };
        (cells.next()? == '┃').then(|| cells.take(width).collect::<String>().trim().to_owned())
    };
    let mut rows: Vec<String> = screen.lines[..foot].iter().rev().map_while(inside).collect();
    rows.reverse();
    let (top, agent) = (foot - rows.len(), rows.pop()?);
    // A dialog is drawn over the box, and has `esc` in its corner.
    let has_focus = match screen.cursor {
        Some((_, row)) => (top..foot).contains(&row),
        None => {
            !screen.lines.iter().any(|line| line.contains("  esc  ") || line.ends_with("  esc"))
        }
    };
    (has_focus && !agent.starts_with("Shell")).then(|| rows.join(" ").trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, agent: &str, row: usize) -> Option<String> {
        let drawn =
            format!("  ┃ old\n\n  ┃\n  ┃  {text:<9} side\n  ┃\n  ┃  {agent}\n  ╹▀▀▀▀▀▀▀▀▀▀\n");
        input(&Screen::parse(&drawn, Some((5, row))))
    }

    #[test]
    fn the_box_counts_only_with_the_cursor_in_it_and_outside_shell_mode() {
        assert_eq!(read("half a", "Build", 3).unwrap(), "half a");
        assert_eq!(read("", "Plan", 3).unwrap(), "");
        assert_eq!(read("", "Build", 0), None);
        assert_eq!(read("", "Shell", 3), None);
    }
}
