//! Subscriptions, the events that they hold, and what pacing remembers of each watcher.

use crate::Job;
use hailer_core::watch::event::EventKind;
use std::time::Duration;

use hailer_core::watch::pacing::{Item, Mailing};
use hailer_core::watch::subscription::{SubscriptionState, Terms};
use hailer_core::{AgentName, Timestamp};
use serde_json::json;

use crate::column::{Columns, micros};
use crate::{AgentId, Result, Tx};

#[derive(Debug, Clone)]
pub struct Subscription {
    /// The id that users see.
    pub id: String,
    pub watcher: AgentId,
    pub watcher_name: AgentName,
    pub terms: Terms,
    /// It waits for the approval of the same id.
    pub pending: bool,
    /// It takes no more events, and goes once those that it holds are sent.
    pub ended: bool,
    /// It has sifted the events after `since`, up to `cursor`.
    pub since: i64,
    pub cursor: i64,
    pub subscription_state: SubscriptionState,
}

#[derive(Debug, Clone)]
pub struct Held {
    /// Its seq in the event log, if it is from there.
    pub event: Option<i64>,
    pub at: Timestamp,
    pub depth: u32,
    pub item: Item,
}

pub(crate) const SELECT: &str = "SELECT s.id, watcher, name, every, s.agents, exclude, events, pattern, once, machine, stalled_after, heartbeat, digest, quiet_hours, zone, pending, ended, since, cursor, vigil
    FROM subscriptions s JOIN agents a ON a.id = watcher";

pub(crate) fn read(row: &mut Columns) -> rusqlite::Result<Subscription> {
    // The bounds are those of a duration that was parsed, whoever wrote the row.
    let span = |ms: Option<i64>| {
        ms.map(|ms| Duration::from_millis(ms.clamp(1000, 315_360_000_000).unsigned_abs()))
    };
    Ok(Subscription {
        id: row.get()?,
        watcher: AgentId(row.get()?),
        watcher_name: row.name()?,
        terms: Terms {
            all: row.get()?,
            agents: row.names()?,
            exclude: row.names()?,
            events: row.words()?,
            pattern: row.get()?,
            once: row.get()?,
            machine: row.maybe_word()?,
            stalled_after: span(row.get()?),
            heartbeat: span(row.get()?),
            digest: span(row.get()?),
            quiet_hours: row.maybe_word()?,
            tz: row.get()?,
        },
        pending: row.get()?,
        ended: row.get()?,
        since: row.get()?,
        cursor: row.get()?,
        subscription_state: row.json()?,
    })
}

fn keys(names: &[AgentName]) -> String {
    joined(&Vec::from_iter(names.iter().map(AgentName::key)))
}

fn joined<T: ToString>(words: &[T]) -> String {
    words.iter().map(T::to_string).collect::<Vec<_>>().join(" ")
}

impl Tx<'_> {
    /// Oldest first.
    pub fn subscriptions(&self) -> Result<Vec<Subscription>> {
        self.readable(&format!("{SELECT} ORDER BY s.rowid"), [], read)
    }

    pub fn subscriptions_of(&self, watcher: AgentId) -> Result<Vec<Subscription>> {
        self.readable(&format!("{SELECT} WHERE watcher = ? ORDER BY s.rowid"), [watcher.0], read)
    }

    /// Adds it, or records what has changed about it.
    pub fn put_subscription(&self, it: &Subscription) -> Result<()> {
        let ms = |span: Option<Duration>| span.and_then(|it| i64::try_from(it.as_millis()).ok());
        let terms = &it.terms;
        self.run(
            "INSERT INTO subscriptions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET watcher = ?2, agents = ?4, pending = ?14, ended = ?15,
                cursor = ?17, vigil = ?18",
            rusqlite::params![
                it.id,
                it.watcher.0,
                terms.all,
                keys(&terms.agents), keys(&terms.exclude),
                joined(&terms.events),
                terms.pattern,
                terms.once,
                ms(terms.stalled_after),
                ms(terms.heartbeat),
                ms(terms.digest),
                terms.quiet_hours.map(|hours| hours.to_string()),
                terms.tz,
                it.pending,
                it.ended,
                it.since,
                it.cursor,
                json!(it.subscription_state).to_string(),
                terms.machine.as_ref().map(|it| it.as_str()),
            ],
        )
        .map(drop)
    }

    /// Removes it with the events that it holds.
    pub fn remove_subscription(&self, id: &str) -> Result<()> {
        self.run("DELETE FROM held WHERE subscription IN (?1, ?1 || ' replay')", [id])?;
        self.run("DELETE FROM subscriptions WHERE id = ?", [id]).map(drop)
    }

    /// The watchers that have events to sift, and whose timers are not due in time, each with when it should be.
    /// That is `now` for an event of an `urgent` kind, for another machine, and for a short digest; and else `lag` later.
    pub fn watchers_behind(
        &self,
        urgent: &[EventKind],
        lag: Duration,
        now: Timestamp,
    ) -> Result<Vec<(AgentId, Timestamp)>> {
        let sql = "SELECT * FROM (SELECT watcher, min(iif(watcher < 0 OR digest * 1000 < ?3
                OR EXISTS (SELECT 1 FROM events WHERE seq > cursor AND instr(?1, kind)), ?2, ?2 + ?3)) AS due
            FROM subscriptions WHERE NOT pending AND NOT ended AND cursor < (SELECT max(seq) FROM events) GROUP BY watcher)
            WHERE NOT EXISTS (SELECT 1 FROM timers WHERE job = ?4 AND subject = watcher AND due_at <= due)";
        let values =
            (joined(urgent), micros(now), micros(now + lag) - micros(now), Job::Pace.as_str());
        self.all(sql, values, |row| Ok((AgentId(row.get()?), row.time()?)))
    }

    pub fn hold(&self, subscription: &str, held: &Held) -> Result<()> {
        let Held { event, at, depth, item } = held;
        self.run(
            "INSERT INTO held VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (subscription, item.urgent, micros(*at), event, depth, &item.kind, &item.line),
        )
        .map(drop)
    }

    /// When the oldest of its urgent events happened, or of its others.
    pub fn first_held(&self, subscription: &str, urgent: bool) -> Result<Option<Timestamp>> {
        let sql = "SELECT at FROM held WHERE subscription = ? AND urgent = ? ORDER BY at LIMIT 1";
        self.first(sql, (subscription, urgent), |row| row.time())
    }

    pub fn count_held(&self, subscription: &str) -> Result<usize> {
        self.count("SELECT count(*) FROM held WHERE subscription = ?", [subscription])
    }

    /// Removes and returns its urgent events, or its others, each with its place in the order of holding.
    pub fn take_held(&self, subscription: &str, urgent: bool) -> Result<Vec<(i64, Held)>> {
        let sql = "DELETE FROM held WHERE subscription = ? AND urgent = ?
            RETURNING id, event, at, depth, kind, line";
        self.all(sql, (subscription, urgent), |row| {
            let (place, event, at, depth) = (row.get()?, row.get()?, row.time()?, row.get()?);
            let item = Item { kind: row.get()?, urgent, line: row.get()? };
            Ok((place, Held { event, at, depth, item }))
        })
    }

    /// Drops all but `keep` of its events, the oldest first and urgent ones last. Returns how many went.
    pub fn trim_held(&self, subscription: &str, keep: u32) -> Result<usize> {
        let sql = "DELETE FROM held WHERE id IN (
            SELECT id FROM held WHERE subscription = ? ORDER BY urgent DESC, id DESC LIMIT -1 OFFSET ?)";
        self.run(sql, (subscription, keep))
    }

    /// Drops an event from each of the watcher's subscriptions.
    pub fn drop_held_event(&self, watcher: AgentId, event: i64) -> Result<()> {
        let sql = "DELETE FROM held WHERE event = ?2
            AND subscription IN (SELECT id FROM subscriptions WHERE watcher = ?1)";
        self.run(sql, (watcher.0, event)).map(drop)
    }

    /// Drops the lines of one kind that are not from the log.
    pub fn drop_held_findings(&self, subscription: &str, kind: &str) -> Result<()> {
        let sql = "DELETE FROM held INDEXED BY held_events WHERE event IS NULL AND subscription = ? AND kind = ?";
        self.run(sql, (subscription, kind)).map(drop)
    }

    /// After the clock has been set back, no event is held for longer than was meant.
    pub fn rewind_held(&self, subscription: &str, now: Timestamp) -> Result<()> {
        let sql = "UPDATE held SET at = ?2 WHERE subscription = ?1 AND urgent = 0 AND at > ?2";
        self.run(sql, (subscription, micros(now))).map(drop)
    }

    /// `None` for an agent that has never had event mail.
    pub fn mailing(&self, watcher: AgentId) -> Result<Option<Mailing>> {
        self.first("SELECT state FROM mailings WHERE watcher = ?", [watcher.0], |row| row.json())
    }

    pub fn set_mailing(&self, watcher: AgentId, mailing: &Mailing) -> Result<()> {
        self.run("REPLACE INTO mailings VALUES (?, ?)", (watcher.0, json!(mailing).to_string()))
            .map(drop)
    }

    pub fn is_unread(&self, seq: i64, agent: AgentId) -> Result<bool> {
        let sql = "SELECT 1 FROM receipts WHERE message = ? AND agent = ?
            AND delivered_at IS NULL AND withdrawn_at IS NULL AND answered_at IS NULL";
        Ok(self.count(sql, (seq, agent.0))? > 0)
    }

    /// Puts `new` in the place of `old` for all who have not read that, with the rings and reports that it
    /// has had. A message that nobody was given leaves the log.
    pub fn supersede(&self, old: i64, new: i64) -> Result<()> {
        self.run(
            "UPDATE receipts SET message = ?2 WHERE message = ?1 AND delivered_at IS NULL AND withdrawn_at IS NULL",
            (old, new),
        )?;
        let sql = "DELETE FROM messages WHERE seq = ?1 AND NOT EXISTS (SELECT 1 FROM receipts WHERE message = ?1)";
        self.run(sql, [old]).map(drop)
    }

    /// Gives unread mail the ladder afresh. If it has been reported, it is not reported again.
    pub fn renew(&self, seq: i64, agent: AgentId, due: Timestamp, now: Timestamp) -> Result<()> {
        let sql = "UPDATE receipts SET queued_at = ?, deadline = ? WHERE message = ? AND agent = ?";
        self.run(sql, (micros(now), micros(due), seq, agent.0)).map(drop)
    }

    pub fn set_depth(&self, event: i64, depth: u32) -> Result<()> {
        self.run("DELETE FROM depths WHERE event < (SELECT min(seq) FROM events)", [])?;
        self.run("REPLACE INTO depths VALUES (?, ?)", (event, depth)).map(drop)
    }

    pub fn depth(&self, event: i64) -> Result<u32> {
        let sql = "SELECT depth FROM depths WHERE event = ?";
        Ok(self.first(sql, [event], |row| row.get())?.unwrap_or(0))
    }

    /// Notes that `ask` has returned the watcher an answer which the agent wrote `at` that time.
    pub fn note_answer(&self, watcher: AgentId, agent: AgentId, at: Timestamp) -> Result<()> {
        self.run("REPLACE INTO answers VALUES (?, ?, ?)", (watcher.0, agent.0, micros(at)))
            .map(drop)
    }

    pub fn forget_answers(&self, watcher: AgentId, before: Timestamp) -> Result<()> {
        self.run("DELETE FROM answers WHERE watcher = ? AND at < ?", (watcher.0, micros(before)))
            .map(drop)
    }

    /// Forgets the answers whose turns are known to have ended by event `upto`, and returns the `turn_end`
    /// of each that ended well and `within` that time.
    pub fn take_echoes(&self, watcher: AgentId, upto: i64, within: Duration) -> Result<Vec<i64>> {
        let within = i64::try_from(within.as_micros()).unwrap_or(i64::MAX);
        let ended = self.all(
            "SELECT w.agent, e.seq, e.kind = 'turn_end' AND e.at - w.at <= ?3 FROM answers w JOIN events e ON e.seq = (
                SELECT min(seq) FROM events WHERE agent = w.agent AND at >= w.at AND kind IN ('turn_end', 'error')
             ) WHERE w.watcher = ?1 AND e.seq <= ?2",
            (watcher.0, upto, within),
            |row| Ok((row.get::<i64>()?, row.get::<i64>()?, row.get::<bool>()?)),
        )?;
        for (agent, ..) in &ended {
            self.run("DELETE FROM answers WHERE watcher = ? AND agent = ?", (watcher.0, agent))?;
        }
        Ok(ended.into_iter().filter_map(|(_, seq, is_echo)| is_echo.then_some(seq)).collect())
    }
}
