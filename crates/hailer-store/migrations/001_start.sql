-- Times are microseconds since 1970. Comments stand outside the statements, because SQLite keeps
-- and parses each statement's text whenever the store is opened.

-- project_root is set for a project's room: the repository or folder that it stands for.
-- charter: the seq of the message that holds it.
-- sharing: a hailer_core::link::Sharing in JSON, for a room that spans machines.
CREATE TABLE rooms (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, project_root BLOB UNIQUE, charter INTEGER, sharing TEXT);

-- collected_at: when it last took mail or got a new session; earlier rings no longer count against it.
-- backlog_told: how many unread posts it was last told of without being given them.
-- lifted_wake: the newest wake when the human last lifted a hold; only later ones count against its budget.
-- deaf_since: when a ring that types nothing went unanswered, unless one has been answered since.
-- made_up: hailer chose the name, and retires it once its session has long been gone.
-- An agent on another machine has a negative id. listed: what that machine last said of it, in JSON.
CREATE TABLE agents (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, project_room INTEGER NOT NULL,
  registered_at INTEGER NOT NULL, retired_at INTEGER, collected_at INTEGER NOT NULL,
  backlog_told INTEGER NOT NULL DEFAULT 0,
  hold_since INTEGER, hold_until INTEGER, hold_count INTEGER, lifted_wake INTEGER NOT NULL DEFAULT 0,
  listed TEXT, made_up INTEGER NOT NULL DEFAULT 0, deaf_since INTEGER
);

CREATE TABLE sessions (
  agent INTEGER PRIMARY KEY, client TEXT NOT NULL, id TEXT NOT NULL,
  pid INTEGER, pid_start TEXT, pid_namespace TEXT,
  cwd BLOB NOT NULL, client_dir BLOB NOT NULL, transcript BLOB, clues TEXT NOT NULL,
  bound_at INTEGER NOT NULL, ended_at INTEGER, UNIQUE (client, id)
);

-- What a session that lost its name has yet to be told. It has no name, so this cannot be mail.
CREATE TABLE partings (
  client TEXT, session TEXT, text TEXT NOT NULL, PRIMARY KEY (client, session)
) WITHOUT ROWID;

-- cursor: the seq of the last post that the member has been given.
-- followed: the first post that came with a prompt which may yet be taken back; the rest as in receipts.
CREATE TABLE members (
  agent INTEGER, room INTEGER, cursor INTEGER NOT NULL,
  followed INTEGER, followed_at INTEGER, followed_from INTEGER, PRIMARY KEY (agent, room)
) WITHOUT ROWID;

-- post: 1 if the room's members get it, 2 if it was imported and is only history.
-- thread: the seq of the first message of the exchange, for replies and notices.
CREATE TABLE messages (
  seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, room INTEGER NOT NULL, sender TEXT NOT NULL,
  post INTEGER NOT NULL, kind TEXT NOT NULL, priority TEXT NOT NULL,
  reply_to TEXT, caused_by TEXT, thread INTEGER, sent_at INTEGER NOT NULL, text TEXT NOT NULL
);
CREATE INDEX messages_by_room ON messages (room);
CREATE INDEX posts ON messages (room, seq, sender) WHERE post = 1;
CREATE INDEX threads ON messages (thread) WHERE thread IS NOT NULL;

CREATE TABLE withdrawals (message INTEGER PRIMARY KEY, at INTEGER NOT NULL);

-- followed_from: set while a delivery is followed; the place in the client's record at which to look.
-- link: the other machine, for mail that crosses one. told: how much of the receipt that has been told.
CREATE TABLE receipts (
  message INTEGER, agent INTEGER, queued_at INTEGER NOT NULL, deadline INTEGER, rung_at INTEGER,
  delivered_at INTEGER, via TEXT, deliveries INTEGER NOT NULL DEFAULT 0, followed_from INTEGER,
  confirmed_at INTEGER, answered_at INTEGER, withdrawn_at INTEGER, reported_at INTEGER, cause TEXT,
  link TEXT, told INTEGER, PRIMARY KEY (message, agent)
) WITHOUT ROWID;
CREATE INDEX unread ON receipts (agent, message) WHERE delivered_at IS NULL AND withdrawn_at IS NULL;
CREATE INDEX untold ON receipts (link) WHERE link IS NOT NULL AND told !=
    CASE WHEN agent < 0 THEN withdrawn_at NOT NULL ELSE (rung_at NOT NULL) + 2 * (delivered_at NOT NULL)
    + 4 * (confirmed_at NOT NULL) + 8 * (answered_at NOT NULL) + 16 * (withdrawn_at NOT NULL) + 32 * length(ifnull(cause, '')) END;
CREATE INDEX followed ON receipts (agent, message) WHERE followed_from IS NOT NULL;

-- Mail that a client with no hooks has been handed. directed and posts are lists of seqs, in JSON.
CREATE TABLE parcels (
  agent INTEGER, id TEXT, client TEXT NOT NULL, session TEXT NOT NULL, clues TEXT NOT NULL,
  directed TEXT NOT NULL, posts TEXT NOT NULL, posts_left INTEGER NOT NULL, wakes INTEGER NOT NULL,
  stage TEXT NOT NULL, PRIMARY KEY (agent, id)
);

-- A ring, or with no route a turn kept from ending. One with an error cost nothing.
CREATE TABLE wakes (
  id INTEGER PRIMARY KEY, agent INTEGER NOT NULL, at INTEGER NOT NULL, route TEXT, error TEXT
);
CREATE INDEX wakes_by_agent ON wakes (agent, at);

-- When and why typing at an agent was last put off. It is no wake, so it costs nothing.
CREATE TABLE deferrals (agent INTEGER PRIMARY KEY, at INTEGER NOT NULL, why TEXT NOT NULL);

-- What the daemon last did for an agent's mail, for a sender in a sandbox. NULL while that is awaited.
CREATE TABLE outlooks (agent INTEGER PRIMARY KEY, text TEXT);

-- Open tasks only. How one ended is the message that closed it.
CREATE TABLE tasks (
  agent INTEGER, message INTEGER, reminded_at INTEGER, told_at INTEGER, told_gone INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (agent, message)
) WITHOUT ROWID;

-- room: a teammate's team. From holder to left_at, the columns are those of hailer_store::Standby.
CREATE TABLE roles (
  agent INTEGER PRIMARY KEY, room INTEGER, role TEXT, capabilities TEXT NOT NULL,
  holder TEXT, client TEXT, max_runs INTEGER, beat_at INTEGER, left_at INTEGER, picked INTEGER NOT NULL
);

-- The columns are those of hailer_store::Run. mail and answers are lists of seqs, in JSON; message is the first of mail.
CREATE TABLE runs (
  id TEXT NOT NULL UNIQUE, agent INTEGER NOT NULL, message INTEGER NOT NULL, mail TEXT NOT NULL, answers TEXT NOT NULL,
  parent TEXT, depth INTEGER NOT NULL, client TEXT, session TEXT, resumed INTEGER NOT NULL, state TEXT NOT NULL,
  started_at INTEGER NOT NULL, ended_at INTEGER, detail TEXT, cancelled_by TEXT
);
CREATE INDEX open_runs ON runs (agent) WHERE ended_at IS NULL;

-- Messages that a run sent, or whose recipient was picked for what wanted (a hailer_core::role::Profile) asks.
CREATE TABLE run_mail (message INTEGER PRIMARY KEY, run TEXT, depth INTEGER NOT NULL, result INTEGER NOT NULL, wanted TEXT);

-- The columns are those of hailer_core::roster::Post.
CREATE TABLE roster (
  agent INTEGER, room INTEGER, required_at INTEGER NOT NULL, released_at INTEGER, heartbeat_at INTEGER,
  started INTEGER NOT NULL, lost_at INTEGER, told_at INTEGER, notice INTEGER, human_told INTEGER NOT NULL,
  PRIMARY KEY (agent, room)
) WITHOUT ROWID;

-- handed: the title was transferred, and its new holder has yet to claim a token of their own.
CREATE TABLE coordinators (
  room INTEGER PRIMARY KEY, agent INTEGER NOT NULL, title TEXT NOT NULL, token_hash BLOB NOT NULL,
  handed INTEGER NOT NULL
);

-- With no text, a schedule checks the room's roster. With no cron line, it runs once.
CREATE TABLE schedules (
  id INTEGER PRIMARY KEY, code TEXT NOT NULL, owner TEXT NOT NULL, room INTEGER NOT NULL, recipients TEXT,
  text TEXT, cron TEXT, zone TEXT NOT NULL, next_at INTEGER, last_at INTEGER, runs INTEGER NOT NULL
);

CREATE TABLE events (
  seq INTEGER PRIMARY KEY, agent INTEGER NOT NULL, kind TEXT NOT NULL, at INTEGER NOT NULL, detail TEXT NOT NULL
);

-- state: a hailer_core::lookout::Lookout, in JSON.
CREATE TABLE lookouts (agent INTEGER PRIMARY KEY, state TEXT NOT NULL);

-- From `at` until its next shift, the agent was busy, idle, waiting, gone or unknown.
CREATE TABLE shifts (agent INTEGER, at INTEGER, doing TEXT NOT NULL, PRIMARY KEY (agent, at)) WITHOUT ROWID;

-- What each watcher's `watch` last reported. occasion: the run of a session, or the start of a spell.
CREATE TABLE alerts (
  watcher TEXT, agent INTEGER, kind TEXT, occasion TEXT NOT NULL, PRIMARY KEY (watcher, agent, kind)
) WITHOUT ROWID;

-- Messages on the human's ladder. state: a hailer_core::ladder::Page, in JSON.
CREATE TABLE pages (message INTEGER PRIMARY KEY, open INTEGER NOT NULL, raised_at INTEGER NOT NULL, state TEXT NOT NULL);

-- state: a hailer_core::watchdog::Watchdog, in JSON.
CREATE TABLE watchdogs (id INTEGER PRIMARY KEY, ended_at INTEGER, state TEXT NOT NULL);

-- One row while hailer is paused.
CREATE TABLE pause (since INTEGER NOT NULL, by TEXT NOT NULL);

-- The columns are those of hailer_store::Subscription and its terms; durations are in milliseconds.
CREATE TABLE subscriptions (
  id TEXT PRIMARY KEY, watcher INTEGER NOT NULL, every INTEGER NOT NULL, agents TEXT, exclude TEXT, events TEXT,
  pattern TEXT, once INTEGER NOT NULL, stalled_after INTEGER, heartbeat INTEGER, digest INTEGER,
  quiet_hours TEXT, zone TEXT, pending INTEGER NOT NULL, ended INTEGER NOT NULL,
  since INTEGER NOT NULL, cursor INTEGER NOT NULL, vigil TEXT NOT NULL, machine TEXT
);

-- Events that a subscription has yet to mail. Each has its own line, so it outlives the event log.
CREATE TABLE held (
  id INTEGER PRIMARY KEY, subscription TEXT NOT NULL, urgent INTEGER NOT NULL, at INTEGER NOT NULL,
  event INTEGER, depth INTEGER NOT NULL, kind TEXT NOT NULL, line TEXT NOT NULL
);
CREATE INDEX held_queues ON held (subscription, urgent, at);
CREATE INDEX held_events ON held (event, subscription);

-- state is a hailer_core::pacing::Mailing in JSON, which also says what an event's depth is.
CREATE TABLE mailings (watcher INTEGER PRIMARY KEY, state TEXT NOT NULL);
CREATE TABLE depths (event INTEGER PRIMARY KEY, depth INTEGER NOT NULL);

-- An answer that `ask` has returned to a watcher, until the turn that wrote it has ended.
CREATE TABLE answers (watcher INTEGER, agent INTEGER, at INTEGER NOT NULL, PRIMARY KEY (watcher, agent)) WITHOUT ROWID;

-- Requests that wait for the human, and those approved. A grant counts only with its proof, outside the store.
CREATE TABLE approvals (
  id TEXT PRIMARY KEY, agent INTEGER NOT NULL, take_over INTEGER, card INTEGER NOT NULL, asked_at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE grants (agent INTEGER, approval TEXT, PRIMARY KEY (agent, approval)) WITHOUT ROWID;

-- One row for each linked machine, and one with no pairing for this machine's own name.
-- sent, received: the numbers of the last notes each way. contact: a hailer_core::link::Contact in JSON.
CREATE TABLE links (
  machine TEXT PRIMARY KEY, pairing TEXT, sent INTEGER NOT NULL, received INTEGER NOT NULL, contact TEXT NOT NULL
) WITHOUT ROWID;
-- Notes that the other machine has yet to acknowledge.
CREATE TABLE outbox (machine TEXT NOT NULL, n INTEGER NOT NULL, at INTEGER NOT NULL, note TEXT NOT NULL);
CREATE INDEX outbox_order ON outbox (machine, n);
-- What a command is asking of another machine. text is NULL once that is sent.
CREATE TABLE requests (id INTEGER PRIMARY KEY, machine TEXT NOT NULL, at INTEGER NOT NULL, text TEXT, answer TEXT);

CREATE TABLE timers (
  job TEXT, subject INTEGER, due_at INTEGER NOT NULL, set_at INTEGER NOT NULL, PRIMARY KEY (job, subject)
) WITHOUT ROWID;

INSERT INTO rooms (id, name) VALUES (1, 'general');
INSERT INTO agents (id, name, project_room, registered_at, collected_at) VALUES (1, 'human', 1, 0, 0);
