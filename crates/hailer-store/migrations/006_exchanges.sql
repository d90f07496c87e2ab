-- The run of mail between agents that each agent is part of. Those in the same run have the same since.
CREATE TABLE exchanges (
  agent INTEGER PRIMARY KEY, since INTEGER NOT NULL, length INTEGER NOT NULL, at INTEGER NOT NULL,
  has_turn INTEGER NOT NULL, has_need INTEGER NOT NULL, is_over INTEGER NOT NULL
);

-- Mail of an exchange that has gone on too long. It has no receipt yet. within is as in later_tasks.
CREATE TABLE held_mail (message INTEGER, agent INTEGER, since INTEGER NOT NULL, within INTEGER, PRIMARY KEY (message, agent)) WITHOUT ROWID;

ALTER TABLE receipts ADD COLUMN turn_failed INTEGER;
UPDATE receipts SET turn_failed = TRUE WHERE cause LIKE 'its turn failed before the model acted%';

-- One row, which changes whenever any agent's name does.
CREATE TABLE names_version (id INTEGER PRIMARY KEY, version INTEGER NOT NULL);

CREATE INDEX printed ON receipts (agent) WHERE printed;
