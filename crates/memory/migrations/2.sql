-- `derived` is the version of the project's index, rules, work and fixes.
ALTER TABLE projects ADD derived INT DEFAULT 0;

-- `line` is the branch of a session's work, or its worktree if it has no branch. `rollout`,
-- `clone` and `is_open` are what this machine saw of it.
CREATE TABLE new_sessions (key INTEGER PRIMARY KEY, project INT, id TEXT, started INT, ended INT, tidied INT,
  owner INT, line TEXT, active INT, work TEXT, rollout TEXT, clone TEXT, is_open INT);
INSERT INTO new_sessions SELECT key, project, id, started, ended, tidied, 0, NULL, 0, '{}', NULL, NULL, 0 FROM sessions;
DROP TABLE sessions;
ALTER TABLE new_sessions RENAME TO sessions;
CREATE INDEX sessions_by_id ON sessions (id);
CREATE INDEX sessions_by_line ON sessions (project, line, active);
CREATE INDEX sessions_by_time ON sessions (project, owner, active);

-- Derived. The upgrade reads the first release's rules from `highlights`, and then drops it.
CREATE TABLE statements (scope INT, sort INT, at INT, id INT, session INT, text TEXT, retired TEXT, about TEXT,
  PRIMARY KEY (scope, sort, at, id)) WITHOUT ROWID;

CREATE TABLE repositories (local TEXT PRIMARY KEY, project TEXT, created INT, described INT) WITHOUT ROWID;

-- One row. See store/upkeep.rs.
CREATE TABLE upkeep (journal INT, tombstones INT, expired INT, scrub INT, reread INT, statements INT);
INSERT INTO upkeep VALUES (0, 0, 0, 0, EXISTS (SELECT 1 FROM rollouts), 0);

-- Each rollout is read again from its start, for what the first release skipped.
UPDATE rollouts SET length = -1, position = json_object('read_by_first_release',
  CASE WHEN json_valid(position) THEN position ->> 'returned' ELSE 0 END);
