//! What model calls have used.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::quoted;
use crate::{Refusal, Timestamp};

/// No count is part of another.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// With any reasoning.
    pub output: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        [self.cache_read, self.cache_write, self.output]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }
}

/// One call of a model, as its client has recorded it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelCall {
    /// Unique among its client's calls. A later record with the same id replaces the earlier.
    pub id: String,
    pub at: Timestamp,
    pub tokens: Tokens,
    /// In millionths of a US dollar, if the client states it.
    pub cost: Option<u64>,
}

/// The sum of some calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Used {
    pub calls: u64,
    #[serde(flatten)]
    pub tokens: Tokens,
    pub total: u64,
    /// In millionths of a US dollar, of the calls whose cost is stated.
    pub cost_microdollars: Option<u64>,
}

impl Used {
    pub fn cost(&self) -> Option<String> {
        self.cost_microdollars.map(|cost| format!("${:.2}", cost as f64 / 1e6))
    }
}

impl std::ops::AddAssign for Used {
    fn add_assign(&mut self, other: Self) {
        let (own, more) = (&mut self.tokens, other.tokens);
        own.input += more.input;
        own.cache_read += more.cache_read;
        own.cache_write += more.cache_write;
        own.output += more.output;
        self.calls += other.calls;
        self.total += other.total;
        let costs = self.cost_microdollars.into_iter().chain(other.cost_microdollars);
        self.cost_microdollars = costs.reduce(u64::saturating_add);
    }
}

impl fmt::Display for Used {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} tokens", short(self.total))?;
        self.cost().iter().try_for_each(|cost| write!(f, " ({cost})"))
    }
}

/// `950`, `12.3k`, `4.0M`.
pub fn short(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        1000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// Reads `500000`, `500,000`, `500k` or `1.5M`.
pub fn parse_count(text: &str) -> Result<u64, Refusal> {
    let word = text.trim().to_ascii_lowercase().replace('_', ",");
    let (number, unit) = match (word.strip_suffix('k'), word.strip_suffix('m')) {
        (Some(number), _) => (number, 1e3),
        (_, Some(number)) => (number, 1e6),
        _ => (word.as_str(), 1.0),
    };
    // `1,5M` and `500.000` are read differently from country to country.
    let is_clear = number.split(',').skip(1).all(|group| group.len() == 3)
        && (unit > 1.0 || !number.contains('.'));
    let count = number.replace(',', "").trim().parse::<f64>().ok().map(|number| number * unit);
    count
        .filter(|count| is_clear && (1.0..1e15).contains(count))
        .map(|count| count.round() as u64)
        .ok_or_else(|| {
            refusal!(BadArgument, "{} is not a number of tokens", quoted(text))
                .hint("write it as 500000, 500k or 2M")
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_read_as_people_write_it_and_a_doubtful_one_is_refused() {
        for text in ["1500000", "1,500,000", "1_500_000", "1500k", " 1.5M ", "1.5 m"] {
            assert_eq!(parse_count(text), Ok(1_500_000), "{text}");
        }
        for text in ["", "0", "-5", "1,5M", "500.000", "lots", "inf", "$5"] {
            assert!(parse_count(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_count_is_shown_in_few_figures() {
        assert_eq!([950, 12_340, 999_999].map(short), ["950", "12.3k", "1.0M"]);
    }
}
