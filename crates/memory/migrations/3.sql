-- Derived, and empty unless search by meaning is on. See store/vectors.rs.
CREATE TABLE vectors (key INTEGER PRIMARY KEY, list BLOB);
CREATE TABLE sketches (key INTEGER PRIMARY KEY, list BLOB);
CREATE TABLE rule_vectors (key INTEGER PRIMARY KEY, list BLOB);
ALTER TABLE sessions ADD is_embedded INT DEFAULT 0;

-- An older store was written without `secure_delete`, so its first scrub must write it anew.
ALTER TABLE upkeep ADD rewrite INT DEFAULT 0;
UPDATE upkeep SET rewrite = EXISTS (SELECT 1 FROM frames);
