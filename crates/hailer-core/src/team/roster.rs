//! Who on a room's roster is listening, and when an absence is reported.

use jiff::Timestamp;

use crate::Config;
use crate::agent::status::State;
use crate::time::between;

words! {
    pub enum Standing {
        /// A wait is blocked on the room, or was a short while ago.
        Watching = "watching",
        /// hailer can wake it without typing.
        Wakeable = "wakeable",
        Absent = "ABSENT",
        NeverStarted = "NEVER_STARTED",
        Released = "released",
    }
}

impl Standing {
    /// True if it owes the room its attention and is not giving it.
    pub fn is_deaf(self) -> bool {
        matches!(self, Self::Absent | Self::NeverStarted)
    }
}

words! {
    /// What is known of why an agent is not listening. The first needs a re-arm, the second a restart.
    pub enum Cause {
        Deaf = "alive but deaf",
        Dead = "dead",
        Unknown = "unknown",
    }
}

/// One agent's place on one roster.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Post {
    pub required_at: Timestamp,
    pub released_at: Option<Timestamp>,
    /// The last moment at which a wait on this room was known to be blocked.
    pub heartbeat_at: Option<Timestamp>,
    /// True once it has been seen watching or wakeable.
    pub started: bool,
    /// When it was first seen not to be listening, in this period.
    pub lost_at: Option<Timestamp>,
    /// When that period was reported, and with which notice.
    pub told: Option<(Timestamp, i64)>,
    pub human_told: bool,
}

/// How an agent can be reached now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reach {
    /// A wait of its own is blocked on the room.
    pub waiting: bool,
    pub wakeable: bool,
    /// Its session's state; absent if no session holds the name.
    pub state: Option<State>,
    pub last_wrote_at: Option<Timestamp>,
}

impl Post {
    pub fn standing(&self, reach: Reach, config: &Config, now: Timestamp) -> Standing {
        let recent = self.heartbeat_at.is_some_and(|at| between(at, now) < config.roster_absent);
        if self.released_at.is_some() {
            Standing::Released
        } else if reach.waiting {
            Standing::Watching
        } else if reach.wakeable {
            Standing::Wakeable
        } else if recent && !reach.state.is_some_and(State::is_gone) {
            Standing::Watching
        } else if self.started || self.heartbeat_at.is_some() {
            Standing::Absent
        } else {
            Standing::NeverStarted
        }
    }

    /// A message after the last heartbeat proves life. No message proves nothing.
    pub fn cause(&self, reach: Reach) -> Cause {
        match reach.state {
            Some(state) if state.is_gone() => Cause::Dead,
            Some(State::Busy | State::Idle | State::Waiting) => Cause::Deaf,
            _ if reach.last_wrote_at > Some(self.heartbeat_at.unwrap_or(self.required_at)) => {
                Cause::Deaf
            }
            _ => Cause::Unknown,
        }
    }

    /// Takes in what is seen now, and says whom to tell. Each is told once in a period.
    pub fn review(
        &mut self,
        standing: Standing,
        config: &Config,
        now: Timestamp,
    ) -> Option<Report> {
        if !standing.is_deaf() {
            let back = self
                .told
                .filter(|_| standing != Standing::Released)
                .map(|(_, notice)| Report::Back { notice });
            *self = Self {
                started: self.started || standing != Standing::Released,
                lost_at: None,
                told: None,
                human_told: false,
                ..*self
            };
            return back;
        }
        // A heartbeat that has just run out has had its time already.
        let ran_out = self
            .heartbeat_at
            .filter(|&at| between(at, now) < config.roster_absent + pace(config) * 2);
        let lost_at = *self.lost_at.insert(self.lost_at.or(ran_out).unwrap_or(now).min(now));
        match self.told {
            None if between(lost_at, now) >= config.roster_absent => Some(Report::Absent),
            Some((at, notice))
                if !self.human_told && between(at, now) >= config.roster_escalate =>
            {
                Some(Report::StillAbsent { notice })
            }
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Report {
    /// For the coordinator, or with none for the human.
    Absent,
    /// The coordinator's notice goes on to the human.
    StillAbsent { notice: i64 },
    /// For all who got that notice.
    Back { notice: i64 },
}

/// How often the daemon looks at a roster.
pub fn pace(config: &Config) -> std::time::Duration {
    config.roster_absent.min(config.roster_escalate) / 5
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    const DEAF: Reach = Reach { waiting: false, wakeable: false, state: None, last_wrote_at: None };

    fn post(heartbeat: Option<u64>) -> Post {
        Post {
            required_at: at(0),
            released_at: None,
            heartbeat_at: heartbeat.map(at),
            started: false,
            lost_at: None,
            told: None,
            human_told: false,
        }
    }

    fn standing(post: Post, reach: Reach, now: u64) -> Standing {
        post.standing(reach, &Config::default(), at(now))
    }

    #[test]
    fn only_a_wait_makes_an_agent_watching_and_for_five_minutes_after() {
        assert_eq!(standing(post(None), DEAF, 1), Standing::NeverStarted);
        assert_eq!(standing(post(None), Reach { wakeable: true, ..DEAF }, 1), Standing::Wakeable);
        assert_eq!(
            standing(post(Some(0)), Reach { waiting: true, ..DEAF }, 9000),
            Standing::Watching
        );
        assert_eq!(standing(post(Some(0)), DEAF, 299), Standing::Watching);
        assert_eq!(standing(post(Some(0)), DEAF, 300), Standing::Absent);
        assert_eq!(
            standing(post(Some(0)), Reach { state: Some(State::Dead), ..DEAF }, 1),
            Standing::Absent
        );
    }

    #[test]
    fn a_later_message_proves_life_and_silence_proves_nothing() {
        assert_eq!(
            post(Some(10)).cause(Reach { last_wrote_at: Some(at(428)), ..DEAF }),
            Cause::Deaf
        );
        assert_eq!(
            post(Some(10)).cause(Reach { last_wrote_at: Some(at(5)), ..DEAF }),
            Cause::Unknown
        );
        assert_eq!(post(Some(10)).cause(Reach { state: Some(State::Dead), ..DEAF }), Cause::Dead);
    }

    #[test]
    fn an_absence_is_told_to_the_coordinator_then_the_human_and_so_is_the_return() {
        let (config, mut post) = (Config::default(), post(Some(0)));
        assert_eq!(post.review(Standing::Absent, &config, at(310)), Some(Report::Absent));
        post.told = Some((at(310), 7));
        assert_eq!(post.review(Standing::Absent, &config, at(400)), None);
        assert_eq!(
            post.review(Standing::Absent, &config, at(430)),
            Some(Report::StillAbsent { notice: 7 })
        );
        post.human_told = true;
        assert_eq!(post.review(Standing::Absent, &config, at(9000)), None);
        assert_eq!(
            post.review(Standing::Watching, &config, at(9001)),
            Some(Report::Back { notice: 7 })
        );
        assert_eq!(post.review(Standing::Watching, &config, at(9002)), None);
    }

    #[test]
    fn time_in_which_nobody_looked_does_not_count_toward_a_report() {
        let (config, mut post) = (Config::default(), post(Some(0)));
        assert_eq!(post.review(Standing::Absent, &config, at(28_800)), None);
        assert_eq!(post.review(Standing::Absent, &config, at(29_100)), Some(Report::Absent));
    }
}
