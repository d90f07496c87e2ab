-- printed: a command printed it inside the agent's session, and that session's record has yet to show it.
-- misses: how often such output never reached the model.
ALTER TABLE receipts ADD COLUMN printed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE receipts ADD COLUMN misses INTEGER NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN printed INTEGER NOT NULL DEFAULT 0;

-- name_request: null or a hailer_store::NameRequest, in JSON.
ALTER TABLE approvals ADD COLUMN name_request TEXT NOT NULL DEFAULT 'null';

-- allowed: a list of hailer_core::subscription::Allowed, in JSON.
-- kept: a list of ids in JSON. A grant that does not say what it showed keeps these subscriptions, and allows no other.
ALTER TABLE grants ADD COLUMN allowed TEXT NOT NULL DEFAULT '[]';
ALTER TABLE grants ADD COLUMN kept TEXT NOT NULL DEFAULT '[]';
UPDATE grants SET kept = (
  SELECT json_group_array(id) FROM subscriptions s WHERE watcher = grants.agent AND NOT pending
  AND (id = grants.approval OR id NOT IN (SELECT approval FROM grants g WHERE g.agent = s.watcher))
);
