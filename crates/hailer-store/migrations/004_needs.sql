-- Who has been told of each agent's need, as JSON.
CREATE TABLE needs (agent INTEGER PRIMARY KEY, state TEXT NOT NULL);

-- hailer's own mail about an agent, which is withdrawn once its cause has gone.
-- subject is the seq of the mail that went unheard.
CREATE TABLE notices (message INTEGER PRIMARY KEY, agent INTEGER NOT NULL, topic TEXT NOT NULL, subject INTEGER);
CREATE INDEX notices_by_agent ON notices (agent);
