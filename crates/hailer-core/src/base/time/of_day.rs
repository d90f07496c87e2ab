//! Reads a time of day.

use jiff::civil::Time;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Half {
    Am,
    Pm,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeOfDay {
    pub time: Time,
    /// It was written with am or pm, or as a word.
    pub names_half: bool,
    /// It was written as on a 12-hour clock, but with no am or pm.
    pub lacks_half: bool,
    /// `24:00`, which belongs to the day that it ends.
    pub ends_day: bool,
}

impl TimeOfDay {
    /// Reads `9am`, `9:30 p.m.`, `21:30`, `21:30:15`, `21h30`, `noon` or `midnight`. A number alone is none.
    pub fn read(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase().replace("a.m.", "am").replace("p.m.", "pm");
        let text = match text.as_str() {
            "noon" | "midday" => "12pm",
            "midnight" => "12am",
            text => text,
        };
        let halves = [("am", Half::Am), ("pm", Half::Pm)];
        let half = halves.iter().find_map(|&(word, half)| Some((text.strip_suffix(word)?, half)));
        let digits = half.map_or(text, |(digits, _)| digits.trim_end());
        let (hour, rest) = match digits.split_once([':', 'h']) {
            Some((hour, "")) if digits.ends_with('h') => (hour, "00"),
            Some(split) => split,
            None => half.map(|_| digits.split_once('.').unwrap_or((digits, "00")))?,
        };
        let (minute, second) = rest.split_once(':').unwrap_or((rest, "00"));
        let (second, fraction) = second.split_once('.').unwrap_or((second, "0"));
        let is_plain = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
        if ![hour, minute, second, fraction].into_iter().all(is_plain) || hour.len() > 2 {
            return None;
        }
        let written: i8 = hour.parse().ok()?;
        let of_24 = match half {
            Some(_) if !(1..=12).contains(&written) => return None,
            Some((_, Half::Am)) => written % 12,
            Some((_, Half::Pm)) => written % 12 + 12,
            None if written == 24 && (minute, second) == ("00", "00") => 0,
            None => written,
        };
        Some(Self {
            time: format!("{of_24:02}:{minute}:{second}.{fraction}").parse().ok()?,
            names_half: half.is_some(),
            lacks_half: half.is_none() && (1..=12).contains(&written) && !hour.starts_with('0'),
            ends_day: written == 24,
        })
    }

    /// The same, where other words say which half of the day it is in. `None` if it cannot be.
    pub fn within(self, half: Half) -> Option<Self> {
        let (hour, start) = (self.time.hour(), if half == Half::Pm { 12 } else { 0 });
        let hour = if self.lacks_half { hour % 12 + start } else { hour };
        let time = self.time.with().hour(hour).build().ok()?;
        (start..start + 12).contains(&hour).then_some(Self { time, lacks_half: false, ..self })
    }
}
