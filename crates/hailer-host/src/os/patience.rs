//! Bounds what frozen servers and terminals cost one operation in all, however many calls it makes.

use std::cell::RefCell;
use std::time::{Duration, Instant};

/// What a call still gets once the time is spent, so that a server that is well can answer.
const LEAST: Duration = Duration::from_millis(250);

struct Budget {
    until: Instant,
    /// The servers that have let a call run out.
    silent: Vec<String>,
}

thread_local! {
    static BUDGET: RefCell<Option<Budget>> = const { RefCell::new(None) };
}

/// While it lives, this thread's calls share one time limit. One that is made inside another changes nothing.
#[must_use]
pub struct Patience {
    is_outermost: bool,
}

impl Patience {
    /// For a command that somebody waits for. With the last calls that it lets begin, that is under 5 s.
    pub fn brief() -> Self {
        Self::of(Duration::from_millis(2500))
    }

    pub fn of(time: Duration) -> Self {
        BUDGET.with_borrow_mut(|budget| {
            let is_outermost = budget.is_none();
            budget.get_or_insert(Budget { until: Instant::now() + time, silent: Vec::new() });
            Self { is_outermost }
        })
    }

    pub fn is_spent(&self) -> bool {
        left().is_some_and(|left| left.is_zero())
    }
}

impl Drop for Patience {
    fn drop(&mut self) {
        if self.is_outermost {
            BUDGET.set(None);
        }
    }
}

fn left() -> Option<Duration> {
    BUDGET.with_borrow(|it| Some(it.as_ref()?.until.saturating_duration_since(Instant::now())))
}

/// How long a wait may last that would by itself last `own`.
pub fn limit(own: Duration) -> Duration {
    left().map_or(own, |left| left.max(LEAST).min(own))
}

/// Makes a call, which must keep to the limit that it is given. `None` if that server has been silent before.
pub(crate) fn ask<T, E>(
    server: &str,
    own: Duration,
    call: impl FnOnce(Duration) -> Result<T, E>,
) -> Option<Result<T, E>> {
    if BUDGET.with_borrow(|it| it.iter().flat_map(|it| &it.silent).any(|it| it == server)) {
        return None;
    }
    let (start, limit) = (Instant::now(), limit(own));
    let answer = call(limit);
    // A socket's timeout may end a tick early.
    if answer.is_err() && start.elapsed() >= limit.mul_f32(0.9) {
        BUDGET.with_borrow_mut(|it| it.iter_mut().for_each(|it| it.silent.push(server.to_owned())));
    }
    Some(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silent_server_is_asked_once_in_an_operation_and_again_in_the_next() {
        let hang = |limit| -> Result<(), ()> {
            std::thread::sleep(limit);
            Err(())
        };
        let (long, patience) = (Duration::from_secs(600), Patience::of(Duration::ZERO));
        assert_eq!(ask("frozen", long, hang), Some(Err(())));
        drop(Patience::of(long));
        assert_eq!(ask("frozen", long, hang), None);
        assert_eq!(ask("well", long, Ok::<_, ()>), Some(Ok(LEAST)));
        drop(patience);
        assert_eq!(ask("frozen", long, Ok::<_, ()>), Some(Ok(long)));
    }
}
