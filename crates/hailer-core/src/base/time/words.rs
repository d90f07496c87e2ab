//! Sorts the words of a moment into day, time and zone. Each word must find a place, and each place takes one.

use jiff::civil::{Date, Weekday};
use jiff::tz::{Offset, TimeZone};

use super::Reader;
use super::of_day::{Half, TimeOfDay};
use crate::text::quoted;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Looks up a zone by its name.
pub type FindZone<'a> = &'a dyn Fn(&str) -> Option<TimeZone>;

/// Why a text is no moment.
#[derive(Debug, thiserror::Error)]
pub enum Unclear {
    #[error("is not a time: cannot place {}", quoted(.0))]
    Word(String),
    #[error("is not a time: {} needs am or pm, or minutes, or a month", quoted(.0))]
    Number(String),
    #[error("could mean two days; write the date as 2030-01-05")]
    Day,
    #[error("could mean a time of day or a wait; write it as 21:00, or as 'in 2h'")]
    TimeOrWait,
    #[error("could mean the start of that day or its end; write 00:00 or 24:00")]
    Midnight,
    #[error("has no time of day")]
    NoTime,
    #[error("names no day that exists")]
    NoSuchDay,
    #[error("contradicts itself")]
    Contradicts,
    #[error(
        "does not fit that zone's summer or winter time on that day; name only the zone, as in Europe/Berlin"
    )]
    Offset,
    #[error("is in the past")]
    Past,
}

#[derive(Debug, Default)]
pub struct Words {
    pub year: Option<i16>,
    pub month: Option<i8>,
    pub day: Option<i8>,
    /// 0 for today, 1 for tomorrow.
    pub days_ahead: Option<i8>,
    pub weekday: Option<Weekday>,
    pub next: bool,
    pub tonight: bool,
    pub midnight: bool,
    pub half: Option<Half>,
    pub time: Option<TimeOfDay>,
    pub offset: Option<Offset>,
    pub zone: Option<TimeZone>,
}

/// Reads `Z`, `UTC`, `+02:00`, `-0500` or `UTC+9`, which is east of Greenwich.
pub fn parse_offset(text: &str) -> Option<Offset> {
    let text = text.to_lowercase();
    let signed = text.strip_prefix("utc").or(text.strip_prefix("gmt")).unwrap_or(&text);
    if text == "z" || (signed.is_empty() && !text.is_empty()) {
        return Some(Offset::UTC);
    }
    let digits = signed.strip_prefix(['+', '-'])?;
    let (hours, minutes) = match digits.split_once(':') {
        Some(split) => split,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        None => (digits, "00"),
    };
    let (hours, minutes) = (
        number(hours).filter(|it| *it <= 14)?,
        number(minutes).filter(|it| *it < 60 && minutes.len() == 2)?,
    );
    let seconds = i32::from(hours) * 3600 + i32::from(minutes) * 60;
    Offset::from_seconds(if signed.starts_with('-') { -seconds } else { seconds }).ok()
}

fn number(word: &str) -> Option<i16> {
    word.parse().ok().filter(|_| word.bytes().all(|it| it.is_ascii_digit()))
}

/// The place, from 1, of the name that `word` spells or shortens.
fn place_in(names: &[&str], word: &str) -> Option<i8> {
    let word = word.trim_end_matches('.');
    (1..).zip(names).find(|(_, name)| word.len() >= 3 && name.starts_with(word)).map(|it| it.0)
}

/// A date in numbers that can be read in only one way, as year, month and day, and what follows its `T`.
fn dated(word: &str) -> Option<([i16; 3], &str)> {
    let (date, time) = word.split_once('t').unwrap_or((word, ""));
    let parts: Vec<i16> = date.split(['-', '/', '.']).map(number).collect::<Option<_>>()?;
    let [first, second, third]: [i16; 3] = parts.try_into().ok()?;
    let date = match (first, second, third) {
        (year @ 1000.., month, day) | (month, day @ 13.., year @ 1000..) => [year, month, day],
        (day, month, year @ 1000..) if day > 12 || day == month || date.contains('.') => {
            [year, month, day]
        }
        _ => return None,
    };
    Some((date, time))
}

/// The days in `2days` or `aweek`.
fn days_in(word: &str) -> Option<i8> {
    let word = word.strip_suffix('s').unwrap_or(word);
    let mut units = [("day", 1), ("week", 7)].into_iter();
    let (count, days) = units.find_map(|(unit, days)| Some((word.strip_suffix(unit)?, days)))?;
    i8::try_from(if count == "a" { 1 } else { number(count)? }).ok()?.checked_mul(days)
}

/// Turns `half past 9pm` into `9:30pm`.
fn join_past_the_hour(words: &mut Vec<String>) {
    let joined = words.windows(3).enumerate().find_map(|(at, three)| {
        let minutes = match (three[0].as_str(), three[1].as_str()) {
            ("quarter", "past") => 15,
            ("half", "past") => 30,
            (minutes, "past") => number(minutes)?,
            _ => return None,
        };
        let hour = three[2].trim_end_matches(['a', 'p', 'm']);
        number(hour)?;
        Some((at, format!("{hour}:{minutes:02}{}", &three[2][hour.len()..])))
    });
    if let Some((at, time)) = joined {
        words.splice(at..at + 3, [time]);
    }
}

fn fill<T>(place: &mut Option<T>, value: T) -> Result<(), Unclear> {
    place.replace(value).map_or(Ok(()), |_| Err(Unclear::Contradicts))
}

impl Words {
    pub fn sort(text: &str, reader: &Reader) -> Result<Self, Unclear> {
        let is_gap = |c: char| c.is_whitespace() || ",()[]".contains(c);
        let find_as_written = |name: &str| {
            text.split(is_gap)
                .find(|word| word.eq_ignore_ascii_case(name))
                .and_then(reader.find_zone)
        };
        let lower = text.to_lowercase().replace(".m.", "m").replace(".m", "m");
        let lower = lower.trim_end_matches('.').replace("day after tomorrow", "2 days");
        let mut words: Vec<String> = Vec::new();
        for word in lower.split(is_gap) {
            match (word, words.last_mut()) {
                ("", _) => {}
                ("am" | "pm", Some(last)) => last.push_str(word),
                ("noon" | "midnight", Some(last)) if last == "12" => *last = word.to_owned(),
                ("day" | "days" | "week" | "weeks", Some(last)) => last.push_str(word),
                _ => words.push(word.to_owned()),
            }
        }
        join_past_the_hour(&mut words);
        let (mut sorted, mut numbers) = (Self::default(), Vec::new());
        for word in &words {
            let bare = ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end));
            match (number(word), bare.and_then(number)) {
                (Some(_), _) => numbers.push(word),
                (_, Some(day)) => {
                    fill(&mut sorted.day, day.try_into().or(Err(Unclear::NoSuchDay))?)?
                }
                _ => match sorted.place(word, &find_as_written) {
                    Err(Unclear::Word(_)) => sorted.place_zone(word, reader)?,
                    placed => placed?,
                },
            }
        }
        numbers.into_iter().try_for_each(|word| sorted.place_number(word))?;
        Ok(sorted)
    }

    fn place(&mut self, word: &str, find_zone: FindZone) -> Result<(), Unclear> {
        match word {
            "at" | "on" | "in" | "the" | "of" | "this" | "until" | "o'clock" => return Ok(()),
            "today" => return fill(&mut self.days_ahead, 0),
            "tomorrow" => return fill(&mut self.days_ahead, 1),
            "morning" => return fill(&mut self.half, Half::Am),
            "afternoon" | "evening" => return fill(&mut self.half, Half::Pm),
            "next" => self.next = true,
            "tonight" => {
                self.tonight = true;
                fill(&mut self.days_ahead, 0)?;
            }
            _ => self.place_value(word, find_zone)?,
        }
        Ok(())
    }

    fn place_zone(&mut self, word: &str, reader: &Reader) -> Result<(), Unclear> {
        let (zone, offset) = reader.zone_called(word).ok_or_else(|| Unclear::Word(word.into()))?;
        fill(&mut self.zone, zone)?;
        offset.map_or(Ok(()), |offset| fill(&mut self.offset, offset))
    }

    fn place_value(&mut self, word: &str, find_zone: FindZone) -> Result<(), Unclear> {
        let weekday =
            place_in(&WEEKDAYS, word).and_then(|it| Weekday::from_monday_one_offset(it).ok());
        if let Some(weekday) = weekday {
            fill(&mut self.weekday, weekday)
        } else if let Some(month) = place_in(&MONTHS, word) {
            fill(&mut self.month, month)
        } else if let Some(([year, month, day], time)) = dated(word) {
            let small = |number: i16| i8::try_from(number).or(Err(Unclear::NoSuchDay));
            fill(&mut self.year, year)?;
            fill(&mut self.month, small(month)?)?;
            fill(&mut self.day, small(day)?)?;
            if time.is_empty() { Ok(()) } else { self.place_time(time) }
        } else if let Some(days) = days_in(word) {
            fill(&mut self.days_ahead, days)
        } else if let Some(offset) = parse_offset(word) {
            fill(&mut self.offset, offset)
        } else if word.contains('/') && word.starts_with(|c: char| c.is_ascii_digit()) {
            Err(Unclear::Day)
        } else if word.contains('/') {
            fill(&mut self.zone, find_zone(word).ok_or_else(|| Unclear::Word(word.to_owned()))?)
        } else {
            self.place_time(word)
        }
    }

    /// A time of day, which may end in an offset.
    fn place_time(&mut self, word: &str) -> Result<(), Unclear> {
        let unknown = || Unclear::Word(word.to_owned());
        let (time, offset) = word.split_at(
            word.find(['+', '-', 'z', 'u', 'g'])
                .filter(|_| word != "midnight")
                .unwrap_or(word.len()),
        );
        let time = TimeOfDay::read(time).ok_or_else(unknown)?;
        if !offset.is_empty() {
            let end = offset.strip_prefix('-').and_then(TimeOfDay::read);
            // 9:00-12:00 is a span of the day.
            if self.day.is_none() && end.is_some_and(|end| end.time > time.time) {
                return Err(unknown());
            }
            fill(&mut self.offset, parse_offset(offset).ok_or_else(unknown)?)?;
        }
        self.midnight = word == "midnight";
        fill(&mut self.time, time)
    }

    /// A number is what the other words leave for it to be.
    fn place_number(&mut self, word: &str) -> Result<(), Unclear> {
        let unclear = || Unclear::Number(word.to_owned());
        match number(word).ok_or_else(unclear)? {
            year @ 1000.. if self.month.is_some() => fill(&mut self.year, year),
            day @ ..=31 if self.month.is_some() && self.day.is_none() => {
                fill(&mut self.day, day as i8)
            }
            _ if self.half.is_some() || self.tonight => {
                fill(&mut self.time, TimeOfDay::read(&format!("{word}:00")).ok_or_else(unclear)?)
            }
            _ => Err(unclear()),
        }
    }

    /// The days that the words may mean, soonest first. Only those that leave the day open give several.
    pub fn days(&self, today: Date) -> Result<Vec<Date>, Unclear> {
        let ahead = |days: i8| today.saturating_add(jiff::Span::new().days(days));
        let mut days: Vec<Date> = match (self.month, self.day, self.days_ahead) {
            (Some(month), Some(day), _) => {
                let years = self.year.map_or(today.year()..=today.year() + 4, |year| year..=year);
                let dates = years.filter_map(|year| Date::new(year, month, day).ok());
                let dates: Vec<_> =
                    dates.filter(|it| self.year.is_some() || *it >= today).collect();
                let kept = if self.weekday.is_some() { 1 } else { 2 };
                dates.first().ok_or(Unclear::NoSuchDay)?;
                dates.into_iter().take(kept).collect()
            }
            (Some(_), None, _) => return Err(Unclear::Day),
            (None, Some(day), _) => (0..=62).map(ahead).filter(|it| it.day() == day).collect(),
            (None, None, Some(days)) => vec![ahead(days)],
            (None, None, None) => (i8::from(self.next)..=7).map(ahead).collect(),
        };
        days.retain(|day| {
            self.weekday.is_none_or(|it| it == day.weekday())
                && self.days_ahead.is_none_or(|it| ahead(it) == *day)
        });
        let first = days.first().ok_or(Unclear::Contradicts)?;
        // On a Monday, "next Friday" is in four days to some and in eleven to others.
        let is_this_week = first.iso_week_date().week() == today.iso_week_date().week();
        if self.next && (self.weekday.is_none() || is_this_week) {
            Err(Unclear::Day)
        } else {
            Ok(days)
        }
    }
}
