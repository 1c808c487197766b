-- Keys pack a project, a session and a place into one integer (see store/key.rs), so that a
-- project or a session is a range of rows. Every process parses this schema: keep it short.
CREATE TABLE projects (id TEXT PRIMARY KEY, number INT, frames INT, words INT) WITHOUT ROWID;
CREATE TABLE sessions (key INTEGER PRIMARY KEY, project INT, id TEXT, branch TEXT, started INT, ended INT, progress TEXT,
    tidied INT);
CREATE INDEX sessions_by_id ON sessions (id);
CREATE INDEX sessions_by_branch ON sessions (project, branch, ended);
CREATE TABLE frames (key INTEGER PRIMARY KEY, id INT UNIQUE, kind INT, importance INT, at INT, text TEXT, details TEXT);

-- Derived from frames.
CREATE TABLE postings (key INTEGER PRIMARY KEY, list BLOB);
CREATE TABLE extents (key INTEGER PRIMARY KEY, list BLOB);
CREATE TABLE highlights (project INT, is_rule INT, at INT, id INT, frame INT, text TEXT, topic TEXT,
    PRIMARY KEY (project, is_rule, at, id)) WITHOUT ROWID;

-- How far each rollout was read, and those whose turn is still open.
CREATE TABLE rollouts (name INTEGER PRIMARY KEY, length INT, position TEXT);
CREATE TABLE watched (project TEXT, path TEXT, length INT, at INT, PRIMARY KEY (project, path)) WITHOUT ROWID;

-- The order in which frames came in, for whatever passes them on.
CREATE TABLE arrivals (serial INTEGER PRIMARY KEY, id INT, source INT);
