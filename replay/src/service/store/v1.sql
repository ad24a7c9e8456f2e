-- Times are milliseconds since 1970. The columns from `episodes` to `measured` are a `Sums`.

CREATE TABLE uploads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    -- Of its episodes.
    min_time INTEGER NOT NULL,
    max_time INTEGER NOT NULL
);

-- Ids of episodes are never used twice, so that a link never leads to another.
CREATE TABLE counter (next_episode INTEGER NOT NULL);
INSERT INTO counter VALUES (1);

-- The segments of the replay files as they came. Episode `first + i` is the i-th of one.
CREATE TABLE segments (
    first INTEGER PRIMARY KEY,
    episodes INTEGER NOT NULL,
    upload INTEGER NOT NULL,
    digest BLOB NOT NULL UNIQUE,
    body BLOB NOT NULL
);
CREATE INDEX segments_by_upload ON segments (upload, episodes);

CREATE TABLE setups (
    id INTEGER PRIMARY KEY,
    env TEXT NOT NULL,
    player TEXT NOT NULL,
    run TEXT,
    json TEXT NOT NULL UNIQUE
);
CREATE INDEX setups_by_run ON setups (run);

-- A lot is the episodes of one setup with one outcome. Every filter but the level picks whole lots.
-- The bounds let a query leave most lots alone, and stay as they are when episodes are deleted.
CREATE TABLE lots (
    id INTEGER PRIMARY KEY,
    setup INTEGER NOT NULL,
    status INTEGER NOT NULL,
    episodes INTEGER NOT NULL DEFAULT 0, wins INTEGER NOT NULL DEFAULT 0,
    steps INTEGER NOT NULL DEFAULT 0, returns REAL NOT NULL DEFAULT 0,
    scores REAL NOT NULL DEFAULT 0, scored INTEGER NOT NULL DEFAULT 0,
    excess INTEGER NOT NULL DEFAULT 0, measured INTEGER NOT NULL DEFAULT 0,
    min_id INTEGER, max_id INTEGER, min_time INTEGER, max_time INTEGER,
    min_merit REAL, max_merit REAL, min_excess INTEGER, max_excess INTEGER,
    UNIQUE (setup, status)
);

CREATE TABLE levels (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    env TEXT NOT NULL,
    shipped INTEGER NOT NULL,
    par INTEGER,
    episodes INTEGER NOT NULL DEFAULT 0, wins INTEGER NOT NULL DEFAULT 0,
    steps INTEGER NOT NULL DEFAULT 0, returns REAL NOT NULL DEFAULT 0,
    scores REAL NOT NULL DEFAULT 0, scored INTEGER NOT NULL DEFAULT 0,
    excess INTEGER NOT NULL DEFAULT 0, measured INTEGER NOT NULL DEFAULT 0,
    UNIQUE (env, name, shipped)
);

CREATE TABLE episodes (
    id INTEGER PRIMARY KEY,
    lot INTEGER NOT NULL,
    level INTEGER NOT NULL,
    time INTEGER NOT NULL,
    -- The score, or else the return.
    merit REAL NOT NULL,
    excess INTEGER,
    steps INTEGER NOT NULL,
    total_reward REAL NOT NULL,
    score INTEGER,
    training_step INTEGER,
    seed INTEGER NOT NULL,
    help INTEGER NOT NULL
);
CREATE INDEX by_time ON episodes (lot, time);
CREATE INDEX by_merit ON episodes (lot, merit);
CREATE INDEX by_excess ON episodes (lot, excess) WHERE excess IS NOT NULL;
CREATE INDEX by_level ON episodes (lot, level, time, merit, excess);

-- The points of learning curves: the episodes from a training step up to that of the next point.
CREATE TABLE points (
    setup INTEGER NOT NULL,
    step INTEGER NOT NULL,
    episodes INTEGER NOT NULL DEFAULT 0, wins INTEGER NOT NULL DEFAULT 0,
    steps INTEGER NOT NULL DEFAULT 0, returns REAL NOT NULL DEFAULT 0,
    scores REAL NOT NULL DEFAULT 0, scored INTEGER NOT NULL DEFAULT 0,
    excess INTEGER NOT NULL DEFAULT 0, measured INTEGER NOT NULL DEFAULT 0,
    min_time INTEGER, max_time INTEGER,
    PRIMARY KEY (setup, step)
) WITHOUT ROWID;

-- A whole test by one player, within one upload.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    board TEXT NOT NULL,
    setup INTEGER NOT NULL,
    training_step INTEGER,
    upload INTEGER NOT NULL,
    episodes INTEGER NOT NULL DEFAULT 0, wins INTEGER NOT NULL DEFAULT 0,
    steps INTEGER NOT NULL DEFAULT 0, returns REAL NOT NULL DEFAULT 0,
    scores REAL NOT NULL DEFAULT 0, scored INTEGER NOT NULL DEFAULT 0,
    excess INTEGER NOT NULL DEFAULT 0, measured INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX entries_by_upload ON entries (upload);
