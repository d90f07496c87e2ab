//! A captured screen, in which a client's faint hints can be told from what a person typed.

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Screen {
    pub lines: Vec<String>,
    /// The same lines with faint text blanked, as placeholders and suggestions are drawn faint.
    firm: Vec<String>,
    /// Column and row, where the terminal tells.
    pub cursor: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Default)]
struct Pen {
    faint: bool,
    inverse: bool,
}

impl Pen {
    fn set(&mut self, parameters: &str) {
        let mut codes = parameters.split(';');
        while let Some(code) = codes.next() {
            match code {
                "" | "0" => *self = Self::default(),
                "2" | "22" => self.faint = code == "2",
                "7" | "27" => self.inverse = code == "7",
                // A colour's own numbers follow.
                "38" | "48" | "58" => {
                    let last = if codes.next() == Some("2") { 2 } else { 0 };
                    codes.nth(last);
                }
                _ => {}
            }
        }
    }
}

impl Screen {
    /// Reads text that may hold colour and link sequences.
    pub fn parse(captured: &str, cursor: Option<(usize, usize)>) -> Self {
        let (mut screen, mut pen) = (Self { cursor, ..Self::default() }, Pen::default());
        for line in captured.lines() {
            let cells = cells(line, &mut pen);
            // Claude Code draws its cursor as an inverse cell, over a placeholder's first letter too.
            let is_hint = |place: usize, pen: Pen| {
                pen.faint || pen.inverse && cells.get(place + 1).is_some_and(|(_, next)| next.faint)
            };
            let firm = cells
                .iter()
                .enumerate()
                .map(|(at, &(c, pen))| if is_hint(at, pen) { ' ' } else { c });
            screen.firm.push(firm.collect::<String>().trim_end().to_owned());
            screen.lines.push(cells.iter().map(|(c, _)| c).collect::<String>().trim_end().into());
        }
        screen
    }

    /// True if the text is on it, however it is wrapped.
    pub fn shows(&self, text: &str) -> bool {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        squeezed(&self.lines.concat()).contains(&squeezed(text))
    }

    /// The lines above the input box, or all if there is none between rules.
    pub fn history(&self) -> &[String] {
        let top = ['❯', '›'].into_iter().find_map(|prompt| self.ruled_box(prompt));
        &self.lines[..top.map_or(self.lines.len(), |(_, top)| top)]
    }

    /// What is typed after `prompt` between the last two rules, and the row of the upper rule.
    pub fn ruled_box(&self, prompt: char) -> Option<(String, usize)> {
        let (text, top) =
            self.between_rules().filter(|(_, top)| self.lines[top + 1].starts_with(prompt))?;
        Some((text.strip_prefix(prompt).unwrap_or(&text).trim().to_owned(), top))
    }

    /// The same for an input box with no prompt.
    pub fn between_rules(&self) -> Option<(String, usize)> {
        /// With more than a footer below it, it is only a picture of a box, in output or a dialog.
        const FOOTER: usize = 12;
        let is_rule = |line: &String| line.starts_with("──");
        let bottom = self.lines.iter().rposition(is_rule)?;
        let top = self.lines[..bottom].iter().rposition(is_rule)?;
        let below = self.lines[bottom + 1..].iter().filter(|line| !line.is_empty()).count();
        let has_cursor = self.cursor.is_none_or(|(_, row)| top < row && row < bottom);
        if below > FOOTER || !has_cursor {
            return None;
        }
        let text = self.firm[top + 1..bottom].join(" ");
        let words: Vec<_> = text.split_whitespace().collect();
        Some((words.join(" "), top))
    }
}

fn cells(line: &str, pen: &mut Pen) -> Vec<(char, Pen)> {
    let (mut cells, mut rest) = (Vec::new(), line);
    while let Some(c) = rest.chars().next() {
        rest = if let Some(sequence) = rest.strip_prefix("\x1b[") {
            let end = sequence.find(|c| ('@'..='~').contains(&c)).unwrap_or(sequence.len());
            if sequence[end..].starts_with('m') {
                pen.set(&sequence[..end]);
            }
            sequence.get(end + 1..).unwrap_or_default()
        } else if let Some(link) = rest.strip_prefix("\x1b]") {
            link.split_once("\x1b\\").map_or("", |(_, after)| after)
        } else {
            cells.extend((!c.is_control()).then_some((c, *pen)));
            &rest[c.len_utf8()..]
        };
    }
    cells
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input(line: &str, row: usize) -> Option<String> {
        let screen = Screen::parse(&format!("output\n────\n{line}\n────\n footer"), Some((2, row)));
        screen.ruled_box('❯').map(|(text, _)| text)
    }

    #[test]
    fn a_faint_hint_is_no_draft_but_coloured_text_is() {
        assert_eq!(input("❯ \x1b[7mT\x1b[0;2mry this\x1b[0m", 2).unwrap(), "");
        assert_eq!(input("❯ \x1b[38;5;2mhalf \x1b[38;2;2;2;2ma\x1b[7m ", 2).unwrap(), "half a");
        assert_eq!(input("❯ \x1b[7mx\x1b[0m", 2).unwrap(), "x");
    }

    #[test]
    fn shell_mode_or_a_cursor_elsewhere_is_no_input_box() {
        assert_eq!(input("! ", 2), None);
        assert_eq!(input("❯ ", 4), None);
    }
}
