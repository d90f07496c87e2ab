//! Runs, and the place of messages in their chains.

use hailer_core::agent::role::Profile;
use hailer_core::agent::session::SessionKey;
use hailer_core::worker::run::{Cue, RunId, RunState};
use hailer_core::{AgentName, Client, Timestamp};
use serde_json::json;

use crate::column::{Columns, micros};
use crate::{Agent, AgentId, Result, Tx};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    pub id: RunId,
    pub agent: AgentId,
    /// The seqs of the mail that started it, oldest first. Never empty.
    pub mail: Vec<i64>,
    /// The seqs of the messages that its result answers.
    pub answers: Vec<i64>,
    pub parent: Option<RunId>,
    pub depth: u32,
    /// Absent for a command.
    pub client: Option<Client>,
    /// Its conversation, once that is known.
    pub session: Option<String>,
    pub resumed: bool,
    pub state: RunState,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// What went wrong.
    pub detail: Option<String>,
    pub cancelled_by: Option<AgentName>,
}

impl Run {
    /// The place in its chain of a message that it sends.
    pub fn cue(&self, is_result: bool) -> Cue {
        Cue { run: Some(self.id.clone()), depth: self.depth, is_result, continues: None }
    }
}

const SELECT: &str =
    "SELECT id, agent, mail, answers, parent, depth, client, session, resumed, state,
    started_at, ended_at, detail, cancelled_by FROM runs";

fn read(row: &mut Columns) -> rusqlite::Result<Run> {
    Ok(Run {
        id: row.word()?,
        agent: AgentId(row.get()?),
        mail: row.json()?,
        answers: row.json()?,
        parent: row.maybe_word()?,
        depth: row.get()?,
        client: row.maybe_word()?,
        session: row.get()?,
        resumed: row.get()?,
        state: row.word()?,
        started_at: row.time()?,
        ended_at: row.maybe_time()?,
        detail: row.get()?,
        cancelled_by: row.maybe_word()?.map(|name| row.tx.shown(name)),
    })
}

impl Tx<'_> {
    /// Adds the run, or records what can change in one.
    pub fn put_run(&self, run: &Run) -> Result<()> {
        self.run(
            "INSERT INTO runs (id, agent, message, mail, answers, parent, depth, client, session, resumed, state,
                started_at, ended_at, detail, cancelled_by) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT (id) DO UPDATE SET session = excluded.session, state = excluded.state,
                ended_at = excluded.ended_at, detail = excluded.detail, cancelled_by = excluded.cancelled_by",
            (
                run.id.as_str(),
                run.agent.0,
                run.mail.first(),
                json!(run.mail).to_string(),
                json!(run.answers).to_string(),
                run.parent.as_ref().map(RunId::as_str),
                run.depth,
                run.client.map(Client::as_str),
                &run.session,
                run.resumed,
                run.state.as_str(),
                micros(run.started_at),
                run.ended_at.map(micros),
                &run.detail,
                run.cancelled_by.as_ref().map(AgentName::key),
            ),
        )
        .map(drop)
    }

    pub fn run_with_id(&self, id: &RunId) -> Result<Option<Run>> {
        self.first(&format!("{SELECT} WHERE id = ?"), [id.as_str()], read)
    }

    /// Up to two runs whose id starts so.
    pub fn runs_by_id(&self, start: &RunId) -> Result<Vec<Run>> {
        self.all(
            &format!("{SELECT} WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2"),
            [start.as_str()],
            read,
        )
    }

    /// The newest runs, of one agent or of all, newest first.
    pub fn latest_runs(&self, agent: Option<AgentId>, most: usize) -> Result<Vec<Run>> {
        let sql = format!("{SELECT} WHERE ?1 IS NULL OR agent = ?1 ORDER BY rowid DESC LIMIT +?2");
        self.all(&sql, (agent.map(|agent| agent.0), i64::try_from(most).unwrap_or(i64::MAX)), read)
    }

    /// The runs that have not ended, of one agent or of all, oldest first.
    pub fn open_runs(&self, agent: Option<AgentId>) -> Result<Vec<Run>> {
        let sql = format!(
            "{SELECT} INDEXED BY open_runs WHERE ended_at IS NULL AND (?1 IS NULL OR agent = ?1) ORDER BY rowid"
        );
        self.all(&sql, [agent.map(|agent| agent.0)], read)
    }

    /// The run that has that conversation now.
    pub fn run_in(&self, key: &SessionKey) -> Result<Option<Run>> {
        let has_it = |run: &Run| {
            run.client == Some(key.client) && run.session.as_deref() == Some(key.id.as_str())
        };
        Ok(self.open_runs(None)?.into_iter().find(has_it))
    }

    /// The agent for which a run has that conversation now.
    pub fn agent_run_in(&self, key: &SessionKey) -> Result<Option<Agent>> {
        self.run_in(key)?.map(|run| self.agent(run.agent)).transpose()
    }

    /// The agent's runs for that message which died at their start, oldest first.
    pub fn false_starts(&self, agent: AgentId, seq: i64) -> Result<Vec<Run>> {
        let sql = format!(
            "{SELECT} WHERE agent = ? AND message = ? AND state = 'retried' ORDER BY rowid"
        );
        self.all(&sql, (agent.0, seq), read)
    }

    /// When the `nth` newest run began, counting from 1.
    pub fn nth_last_start(&self, nth: u32) -> Result<Option<Timestamp>> {
        let sql = "SELECT started_at FROM runs ORDER BY rowid DESC LIMIT 1 OFFSET ?";
        self.first(sql, [nth.saturating_sub(1)], |row| row.time())
    }

    /// Forgets the runs that have ended, but for the newest `keep` and those begun after `since`.
    pub fn prune_runs(&self, keep: u32, since: Timestamp) -> Result<Vec<RunId>> {
        self.all(
            "DELETE FROM runs WHERE rowid <= (SELECT max(rowid) FROM runs) - ? AND ended_at IS NOT NULL
             AND started_at <= ? RETURNING id",
            (keep, micros(since)),
            |row| row.word(),
        )
    }

    /// Forgets the place in a chain of messages before `seq` that have been read, unless their run is kept.
    pub fn prune_traces(&self, seq: i64) -> Result<()> {
        self.run(
            "DELETE FROM run_mail WHERE message < ? AND NOT EXISTS (SELECT 1 FROM runs WHERE id = run)
             AND NOT EXISTS (SELECT 1 FROM receipts r
                WHERE r.message = run_mail.message AND delivered_at IS NULL AND withdrawn_at IS NULL)",
            [seq],
        )
        .map(drop)
    }

    /// Records the run that sent a message, and what its recipient was picked for.
    pub fn trace(&self, seq: i64, cue: &Cue, wanted: Option<&Profile>) -> Result<()> {
        let (id, depth, is_result) =
            (cue.run.as_ref().map(RunId::as_str), cue.depth, cue.is_result);
        let wanted = wanted.map(|wanted| json!(wanted).to_string());
        self.run(
            "REPLACE INTO run_mail VALUES (?, ?, ?, ?, ?)",
            (seq, id, depth, is_result, wanted),
        )
        .map(drop)
    }

    pub fn cue(&self, seq: i64) -> Result<Cue> {
        let cue = self.first(
            "SELECT own.run, coalesce(own.depth, 0), coalesce(own.result, 0), (SELECT run FROM run_mail
                WHERE message = (SELECT seq FROM messages WHERE id = m.reply_to))
             FROM messages m LEFT JOIN run_mail own ON own.message = m.seq WHERE m.seq = ?",
            [seq],
            |row| {
                Ok(Cue {
                    run: row.maybe_word()?,
                    depth: row.get()?,
                    is_result: row.get()?,
                    continues: row.maybe_word()?,
                })
            },
        )?;
        Ok(cue.unwrap_or_default())
    }

    /// What the message's recipient was picked for, if any agent that fits will do.
    pub fn wanted_for(&self, seq: i64) -> Result<Option<Profile>> {
        let sql = "SELECT wanted FROM run_mail WHERE message = ? AND wanted IS NOT NULL";
        self.first(sql, [seq], |row| row.json())
    }

    /// Makes one agent's undelivered mail another's, with its deadline and its task.
    pub fn move_mail(&self, seq: i64, from: AgentId, to: AgentId) -> Result<()> {
        const STATEMENTS: [&str; 2] = [
            "UPDATE OR IGNORE receipts SET agent = ?3, rung_at = NULL WHERE message = ?1 AND agent = ?2",
            "UPDATE OR IGNORE tasks SET agent = ?3 WHERE message = ?1 AND agent = ?2",
        ];
        STATEMENTS.iter().try_for_each(|sql| self.run(sql, (seq, from.0, to.0)).map(drop))
    }
}
