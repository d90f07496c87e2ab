-- name is the agent's key, which never changes. project and plain are what it is called now, and former is
-- what it was called before. plain is NULL once it has been merged into another agent.
-- made_up is 2 once the session that has such a name has written something.
ALTER TABLE agents ADD COLUMN project TEXT;
ALTER TABLE agents ADD COLUMN plain TEXT;
ALTER TABLE agents ADD COLUMN former TEXT;
UPDATE agents SET plain = name, project = (SELECT name FROM rooms WHERE id = project_room);
CREATE INDEX agents_by_plain ON agents (plain);
CREATE INDEX agents_by_former ON agents (former) WHERE former IS NOT NULL;
CREATE INDEX last_words ON events (agent) WHERE kind = 'turn_end';
