-- Runs get an identity, sums go by lot, and a test may come in several uploads. `upgrade.rs` fills
-- the new tables. From this version on, the body of a segment holds only the episodes that are not
-- deleted, in the order of their ids.

-- A recording that names its run and gives no id gets one that is derived from the name.
ALTER TABLE setups ADD COLUMN run_id TEXT;
CREATE INDEX setups_by_run_id ON setups (run_id);

-- The setups of a run that have the same `curve` are one learning curve, whatever the run was called
-- at the time. Those with the same `entrant` are one player on a leaderboard.
ALTER TABLE setups ADD COLUMN curve TEXT AS (json_remove(json, '$.run', '$.run_id'));
ALTER TABLE setups ADD COLUMN entrant TEXT AS (json_remove(curve, '$.options'));

-- A run goes by the name under which it was last trained, or else last played.
CREATE VIEW runs AS
SELECT run_id AS id, coalesce(run, run_id) AS name FROM setups own WHERE own.id = (
    SELECT id FROM setups WHERE run_id = own.run_id
    ORDER BY run IS NULL, json ->> 'training' DESC, id DESC
);

-- The points of learning curves: the episodes from a training step up to that of the next point.
DROP TABLE points;
CREATE TABLE points (
    lot INTEGER NOT NULL,
    step INTEGER NOT NULL,
    episodes INTEGER NOT NULL DEFAULT 0, wins INTEGER NOT NULL DEFAULT 0,
    steps INTEGER NOT NULL DEFAULT 0, returns REAL NOT NULL DEFAULT 0,
    scores REAL NOT NULL DEFAULT 0, scored INTEGER NOT NULL DEFAULT 0,
    excess INTEGER NOT NULL DEFAULT 0, measured INTEGER NOT NULL DEFAULT 0,
    min_time INTEGER, max_time INTEGER,
    PRIMARY KEY (lot, step)
) WITHOUT ROWID;

-- How many episodes of each lot an upload holds.
CREATE TABLE upload_lots (
    upload INTEGER NOT NULL,
    lot INTEGER NOT NULL,
    episodes INTEGER NOT NULL,
    PRIMARY KEY (upload, lot)
) WITHOUT ROWID;

-- One player's go at a test, whole or not. Those that are `ranked` are the leaderboards' entries.
DROP TABLE entries;
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    board TEXT NOT NULL,
    -- That of its first episode.
    setup INTEGER NOT NULL,
    training_step INTEGER,
    -- Whether it is being put together from several uploads, and takes any further part.
    open INTEGER NOT NULL,
    ranked INTEGER NOT NULL DEFAULT 0,
    -- Why it is not ranked although it is whole.
    flaw TEXT,
    -- The upload that holds its first episode.
    upload INTEGER,
    episodes INTEGER NOT NULL DEFAULT 0, wins INTEGER NOT NULL DEFAULT 0,
    steps INTEGER NOT NULL DEFAULT 0, returns REAL NOT NULL DEFAULT 0,
    scores REAL NOT NULL DEFAULT 0, scored INTEGER NOT NULL DEFAULT 0,
    excess INTEGER NOT NULL DEFAULT 0, measured INTEGER NOT NULL DEFAULT 0,
    -- Once it has been whole: the `digest` of each of its tries in order, 8 bytes each.
    digests BLOB
);
CREATE INDEX attempts_by_player ON attempts (setup, training_step);

-- For each attempt, the others by the same player, on the same board and at the same training step.
CREATE VIEW sibling_attempts AS
SELECT own.id AS attempt, other.id AS sibling, other.digests, other.ranked, other.flaw
FROM attempts own CROSS JOIN setups a ON a.id = own.setup
CROSS JOIN setups b ON b.run_id IS a.run_id AND b.player = a.player AND b.entrant = a.entrant
CROSS JOIN attempts other ON other.setup = b.id AND other.training_step IS own.training_step
WHERE other.board = own.board AND other.id != own.id;

-- The stored episodes that are episode `number` of a test. `digest` is a hash of the moves. An
-- episode's first row is for the attempt that it came with, and others may stand in for lost copies.
CREATE TABLE tries (
    episode INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    number INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    UNIQUE (episode, attempt)
);
CREATE INDEX tries_by_attempt ON tries (attempt, number);

-- The episodes of each entry. Of several copies of one episode, the first stands for all.
CREATE VIEW ranked_tries AS
SELECT attempt, episode FROM tries own JOIN attempts ON attempts.id = attempt
WHERE ranked AND episode = (
    SELECT min(episode) FROM tries WHERE attempt = own.attempt AND number = own.number
);
