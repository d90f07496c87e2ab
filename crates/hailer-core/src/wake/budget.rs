//! A wake costs money, so each agent has one budget. Past it wakes are held, and any loop of agents ends.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::Config;

/// A period in which an agent is not woken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Hold {
    pub since: Timestamp,
    /// Absent if it lasts until the human lifts it.
    pub until: Option<Timestamp>,
    /// How many holds there have been, this one included, with no prompt from a person between.
    pub count: u32,
}

impl Hold {
    pub fn in_force(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now < until)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Allowance {
    /// Less than half is spent, so even passive mail may cost a wake.
    Ample,
    /// What is left is for directed mail.
    Scarce,
    /// The next wake that is wanted begins this hold.
    Spent(Hold),
    Held(Hold),
}

/// The longest stretch of past wakes that the budget looks at.
pub fn horizon(config: &Config) -> Duration {
    config.budget_short_window.max(config.budget_long_window)
}

/// Judges the times of an agent's past wakes, oldest first, and its latest hold.
pub fn allowance(
    wakes: &[Timestamp],
    last_hold: Option<Hold>,
    prompted_at: Option<Timestamp>,
    config: &Config,
    now: Timestamp,
) -> Allowance {
    if let Some(hold) = last_hold.filter(|hold| hold.in_force(now)) {
        return Allowance::Held(hold);
    }
    let windows = [
        (config.budget_short_limit as usize, config.budget_short_window),
        (config.budget_long_limit as usize, config.budget_long_window),
    ];
    // When a window will hold fewer than `limit` wakes, if it does not already.
    let below = |limit: usize, window: Duration| {
        let leaves = *wakes.get(wakes.len().checked_sub(limit)?)? + window;
        (leaves > now).then_some(leaves)
    };
    let half_free = |&(limit, window): &(usize, Duration)| below(limit.div_ceil(2), window);
    // A hold lasts until half of the window is free. Were it to end with the first free place,
    // one burst would bring three holds in a row.
    let full = windows.iter().filter(|&&(limit, window)| below(limit, window).is_some());
    match full.filter_map(half_free).max() {
        Some(until) => {
            let unbroken = last_hold.filter(|hold| prompted_at.is_none_or(|at| at < hold.since));
            let count = unbroken.map_or(1, |hold| hold.count + 1);
            let until = (count < config.budget_holds).then_some(until);
            Allowance::Spent(Hold { since: now, until, count })
        }
        None if windows.iter().any(|window| half_free(window).is_some()) => Allowance::Scarce,
        None => Allowance::Ample,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn judge(wakes: u64, every: u64, hold: Option<Hold>, prompt: Option<u64>) -> Allowance {
        let times: Vec<_> = (0..wakes).map(|n| at(1000 + n * every)).collect();
        allowance(&times, hold, prompt.map(at), &Config::default(), at(1000 + wakes * every))
    }

    #[test]
    fn twenty_wakes_in_ten_minutes_begin_a_hold_until_half_have_aged() {
        assert_eq!(judge(9, 1, None, None), Allowance::Ample);
        assert_eq!(judge(19, 1, None, None), Allowance::Scarce);
        let hold = Hold { since: at(1020), until: Some(at(1610)), count: 1 };
        assert_eq!(judge(20, 1, None, None), Allowance::Spent(hold));
        assert_eq!(judge(20, 1, Some(hold), None), Allowance::Held(hold));
    }

    #[test]
    fn sixty_wakes_in_an_hour_begin_a_hold() {
        assert_eq!(judge(59, 50, None, None), Allowance::Scarce);
        assert!(matches!(judge(60, 50, None, None), Allowance::Spent(_)));
    }

    #[test]
    fn a_third_hold_has_no_end_unless_a_person_prompted_between() {
        let second = Some(Hold { since: at(10), until: Some(at(700)), count: 2 });
        let spent = |prompt| match judge(20, 1, second, prompt) {
            Allowance::Spent(hold) => (hold.count, hold.until.is_some()),
            other => panic!("{other:?}"),
        };
        assert_eq!(spent(None), (3, false));
        assert_eq!(spent(Some(5)), (3, false));
        assert_eq!(spent(Some(800)), (1, true));
    }
}
