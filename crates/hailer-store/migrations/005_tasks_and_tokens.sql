-- result: a hailer_core::team::result::TaskResult in JSON, on a message that closes a task.
ALTER TABLE messages ADD COLUMN result TEXT;
CREATE INDEX task_messages ON messages (seq) WHERE kind = 'task';

-- summary, claimed_at: its agent has said that it is done, and the check has yet to confirm that.
ALTER TABLE tasks ADD COLUMN summary TEXT;
ALTER TABLE tasks ADD COLUMN claimed_at INTEGER;
ALTER TABLE tasks ADD COLUMN failed_checks INTEGER NOT NULL DEFAULT 0;

-- Tasks that come after others. after is a list of seqs, in JSON. While it waits, a task has no receipt,
-- and within is the time in milliseconds that it may then go unheard.
CREATE TABLE later_tasks (message INTEGER, agent INTEGER, after TEXT NOT NULL, within INTEGER, PRIMARY KEY (message, agent)) WITHOUT ROWID;

-- cost is in millionths of a US dollar.
CREATE TABLE model_calls (
  id TEXT PRIMARY KEY, agent INTEGER NOT NULL, at INTEGER NOT NULL,
  input INTEGER NOT NULL, cache_read INTEGER NOT NULL, cache_write INTEGER NOT NULL, output INTEGER NOT NULL, cost INTEGER
) WITHOUT ROWID;
CREATE INDEX model_calls_by_agent ON model_calls (agent, at);

-- state: a hailer_store::Counted, in JSON.
CREATE TABLE counted (agent INTEGER PRIMARY KEY, state TEXT NOT NULL);
