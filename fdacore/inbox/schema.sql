-- The record of an inbox. A change here needs a new format version in formats.py.

-- The format stamp, the settings and the current model version, each as JSON.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE versions (
    number INTEGER PRIMARY KEY,
    sha256 TEXT NOT NULL,
    follows INTEGER REFERENCES versions,  -- the one that was current before it
    highest_cluster INTEGER NOT NULL,
    time TEXT NOT NULL
);

-- Curves that arrived together. `drift` is NULL until they are tested, and '' if they pass.
CREATE TABLE batches (
    id INTEGER PRIMARY KEY,
    version INTEGER NOT NULL REFERENCES versions,
    time TEXT NOT NULL,
    drift TEXT
);

-- Each distinct content that was read. Nothing is ever deleted from here.
CREATE TABLE contents (
    id INTEGER PRIMARY KEY,
    sha256 TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,  -- the path at which it was first seen
    n_curves INTEGER NOT NULL DEFAULT 0,
    summary TEXT,  -- how it was read, as JSON
    notes TEXT,  -- and in words
    batch INTEGER REFERENCES batches,
    version INTEGER REFERENCES versions,  -- of its current rows
    due INTEGER NOT NULL DEFAULT 1,  -- the current model has yet to assign it
    fault TEXT  -- why the current model cannot
);
CREATE INDEX contents_by_batch ON contents (batch);

-- Its curves, a chunk at a time.
CREATE TABLE pieces (
    content INTEGER NOT NULL REFERENCES contents,
    start INTEGER NOT NULL,
    header TEXT NOT NULL,
    axis BLOB NOT NULL,
    observed BLOB NOT NULL,  -- one bit a cell
    readings BLOB NOT NULL,
    PRIMARY KEY (content, start)
);

-- Each path in the inbox, also after its file is removed.
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    stamp TEXT,  -- size and times when last read; NULL has it read again
    present INTEGER NOT NULL DEFAULT 1,
    unsettled INTEGER NOT NULL DEFAULT 0,
    content INTEGER REFERENCES contents,
    earlier INTEGER REFERENCES contents,  -- its rows stand until `content` has some
    fault TEXT,  -- why it cannot be read
    time TEXT NOT NULL
);
CREATE INDEX files_by_content ON files (content);

-- The history: every content under every version that has assigned it.
CREATE TABLE assigned (
    id INTEGER PRIMARY KEY,
    content INTEGER NOT NULL REFERENCES contents,
    version INTEGER NOT NULL REFERENCES versions,
    time TEXT NOT NULL,
    UNIQUE (content, version)
);

CREATE TABLE curve_rows (
    content INTEGER NOT NULL,
    version INTEGER NOT NULL,
    position INTEGER NOT NULL,
    id TEXT NOT NULL,
    cluster INTEGER NOT NULL,
    unit INTEGER NOT NULL,
    confidence REAL,
    flags TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (content, version, position)
) WITHOUT ROWID;

-- What users must hear of once. It is stored with its cause, and marked when it has been sent.
CREATE TABLE alerts (
    key TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    source TEXT NOT NULL,
    reason TEXT NOT NULL,
    sent INTEGER NOT NULL DEFAULT 0
);

-- The contents in assignments.csv, each under the first of its paths.
CREATE VIEW shown AS
SELECT
    CASE WHEN contents.version IS NULL THEN files.earlier ELSE files.content END AS content,
    path,
    min(files.rowid)
FROM files LEFT JOIN contents ON contents.id = files.content
GROUP BY 1;
