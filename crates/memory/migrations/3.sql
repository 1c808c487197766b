-- Derived, and empty unless search by meaning is on. See store/vectors.rs.
CREATE TABLE vectors (key INTEGER PRIMARY KEY, list BLOB);
CREATE TABLE sketches (key INTEGER PRIMARY KEY, list BLOB);
CREATE TABLE rule_vectors (key INTEGER PRIMARY KEY, list BLOB);
ALTER TABLE sessions ADD is_embedded INT DEFAULT 0;
