-- The record of an inbox. A change here needs a new format version, and a step in migration.py.

-- The format stamp, the settings and the current model version, each as JSON.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE versions (
    number INTEGER PRIMARY KEY,
    sha256 TEXT NOT NULL,
    follows INTEGER REFERENCES versions,  -- the one that was current before it
    highest_cluster INTEGER NOT NULL,
    time TEXT NOT NULL
);

-- Each path in the inbox, also after its file is removed.
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    stamp TEXT,  -- size and times when last read, or NULL to have it read again
    present INTEGER NOT NULL DEFAULT 1,
    unsettled INTEGER NOT NULL DEFAULT 0,
    content INTEGER REFERENCES contents,
    earlier INTEGER REFERENCES contents,  -- it stands until `content` is accepted
    fault TEXT,  -- why it cannot be read
    time TEXT NOT NULL
);
CREATE INDEX files_by_content ON files (content);
CREATE INDEX files_by_earlier ON files (earlier);

-- Each distinct content that a file has had. Its state is one of:
--   read       it has members, but no model has found a usable curve among them
--   accepted   one has
--   replaced   no file has it any more, and it has no members
--   forgotten  the user has taken it out, and it has no members
CREATE TABLE contents (
    id INTEGER PRIMARY KEY,
    sha256 TEXT UNIQUE,  -- NULL if no file is to be taken for it
    state TEXT NOT NULL DEFAULT 'read',
    n_curves INTEGER NOT NULL DEFAULT 0,
    n_unusable INTEGER NOT NULL DEFAULT 0,
    column_names TEXT NOT NULL DEFAULT '[]',  -- of the input's other columns, as JSON
    summary TEXT,  -- how it was read, as JSON
    notes TEXT,  -- and in words
    left_out TEXT NOT NULL DEFAULT '',  -- what reached no curve, in words
    unusable TEXT NOT NULL DEFAULT '',  -- why curves got cluster -1, in words
    trained INTEGER REFERENCES versions,  -- which learnt from it before it was assigned
    due INTEGER NOT NULL DEFAULT 1,  -- the current model has yet to see it
    fault TEXT  -- why the current model cannot use it
);
CREATE INDEX contents_with_members ON contents (id) WHERE state IN ('read', 'accepted');

-- An axis, with the names and attributes of the axis and the signal as JSON.
CREATE TABLE grids (
    number INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    axis BLOB NOT NULL
);

-- Each distinct set of readings, for as long as it has a member. No number is used twice.
CREATE TABLE curves (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    grid INTEGER NOT NULL REFERENCES grids,
    observed BLOB NOT NULL,  -- one bit a cell
    readings BLOB NOT NULL
);
CREATE INDEX curves_by_grid ON curves (grid);

-- The curves of a content. Those that its file has dropped since have negative positions.
CREATE TABLE members (
    content INTEGER NOT NULL,
    position INTEGER NOT NULL,
    curve INTEGER NOT NULL REFERENCES curves,
    id TEXT NOT NULL,
    columns TEXT NOT NULL,  -- the input's other columns, as JSON
    history INTEGER REFERENCES history,  -- its current row
    batch INTEGER REFERENCES batches,  -- in which it first arrived
    due TEXT DEFAULT 'new',  -- why the current model must assign it: new, reprocess or rollback
    PRIMARY KEY (content, position)
) WITHOUT ROWID;
CREATE INDEX members_by_curve ON members (curve, id);

-- Curves that a path must not bring back. `id` is NULL where the ids only counted the rows.
CREATE TABLE forgotten (path TEXT NOT NULL, digest BLOB NOT NULL, id TEXT);
CREATE INDEX forgotten_by_path ON forgotten (path);

-- New curves that arrived together. `drift` is NULL until they are tested, and '' if they pass.
CREATE TABLE batches (
    id INTEGER PRIMARY KEY,
    version INTEGER NOT NULL REFERENCES versions,
    time TEXT NOT NULL,
    drift TEXT,
    training INTEGER NOT NULL DEFAULT 0  -- the version learnt from them, so they are not tested
);

-- Each time that a model assigned curves of a content.
CREATE TABLE assigned (
    number INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    sha256 TEXT,
    version INTEGER NOT NULL REFERENCES versions,
    time TEXT NOT NULL
);

-- Every row ever assigned. None is ever deleted.
CREATE TABLE history (
    number INTEGER PRIMARY KEY,
    assigned INTEGER NOT NULL REFERENCES assigned,
    curve INTEGER NOT NULL,
    batch INTEGER REFERENCES batches,  -- only on a curve's first row
    cause TEXT NOT NULL,
    replaces INTEGER REFERENCES history,
    id TEXT NOT NULL,
    cluster INTEGER NOT NULL,
    unit INTEGER NOT NULL,
    confidence REAL,
    flags TEXT NOT NULL,
    reason TEXT NOT NULL,
    extras TEXT  -- the columns that only some models give, as JSON
);
CREATE INDEX history_by_batch ON history (batch) WHERE batch NOTNULL;
CREATE INDEX arrivals_by_curve ON history (curve, id) WHERE batch NOTNULL;

-- What users must hear of once. It is stored with its cause, and marked when it has been sent.
CREATE TABLE alerts (
    key TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    source TEXT NOT NULL,
    reason TEXT NOT NULL,
    sent INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX alerts_by_source ON alerts (source);

-- The contents that have members, each under the first of its paths.
CREATE VIEW held AS
SELECT id AS content, (
    SELECT path FROM files WHERE content = contents.id OR earlier = contents.id ORDER BY rowid
) AS path
FROM contents WHERE state IN ('read', 'accepted');

-- Those in assignments.csv.
CREATE VIEW shown AS
SELECT coalesce(earlier, content) AS content, path, min(rowid) FROM files GROUP BY 1;

-- Its rows.
CREATE VIEW current AS
SELECT
    members.id, cluster, unit, confidence, flags, reason, path AS source, version, time, extras,
    columns, position, members.batch
FROM shown
CROSS JOIN members ON members.content = shown.content AND position >= 0
JOIN history ON history.number = members.history
JOIN assigned ON assigned.number = history.assigned;
