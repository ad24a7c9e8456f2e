//! The SQLite database: one connection that writes, and a few that read beside it.
//!
//! `v1.sql` and `v2.sql` have the schema. These are its terms:
//!
//! | table | a row is |
//! |---|---|
//! | `setups` | a combination of game, options, player, run and tags |
//! | `lots` | a partition: the episodes of one setup with one status, with their sums and bounds |
//! | `points` | a bucket of training steps on a lot's learning curve |
//! | `attempts` | one player's go at a test, which is a leaderboard entry once it is ranked |
//! | `tries` | an episode that belongs to an attempt |

mod attempts;
mod daily;
mod delete;
mod episodes;
mod host;
mod insert;
mod leaderboards;
mod overviews;
mod paging;
mod receipt;
mod runs;
mod search;
mod segments;
mod sql;
mod totals;
mod upgrade;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bitgym_gym::Registry;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, Transaction, TransactionBehavior};

pub(super) use self::daily::daily;
pub(super) use self::delete::{DeleteTarget, dry_run};
pub(super) use self::episodes::{episode, replay};
use self::host::HostLock;
pub(super) use self::insert::insert;
pub(super) use self::leaderboards::leaderboards;
pub(super) use self::overviews::{levels, summary, uploads};
pub(super) use self::paging::{ListQuery, Paging};
pub(super) use self::runs::{run, runs};
pub(super) use self::search::{EpisodeQuery, search};
use super::problem::{ApiResult, Problem};

/// Migration `i` leads from schema version `i` to `i + 1`. A released migration never changes.
const MIGRATIONS: [&str; 2] = [include_str!("v1.sql"), include_str!("v2.sql")];
/// "BGYM", which marks the database as bitgym's in SQLite's header.
const APPLICATION_ID: i64 = 0x4247_594d;

/// The page caches, in KiB.
const WRITER_CACHE: i64 = 32 << 10;
const READER_CACHE: i64 = 4 << 10;

/// How long a connection waits for another process, and how long a deletion waits for readers to
/// leave the write-ahead log.
const BUSY_WAIT: Duration = Duration::from_secs(60);
const CHECKPOINT_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Store {
    path: PathBuf,
    writer: Mutex<Connection>,
    idle_readers: Mutex<Vec<Connection>>,
    /// Declared last, so that it is released after the connections have closed.
    host: HostLock,
}

impl Store {
    /// A migration needs the games, to find the tests among the episodes.
    pub(super) fn open(folder: &Path, registry: &Registry) -> ApiResult<Self> {
        fs::create_dir_all(folder).map_err(Problem::internal)?;
        let host = HostLock::take(folder, &gethostname::gethostname().to_string_lossy())?;
        let path = folder.join("replays.sqlite3");
        let mut writer = connect(&path, WRITER_CACHE)?;
        let before = migrate(&mut writer, &MIGRATIONS, |db, version| match version {
            1 => upgrade::from_version_1(db, registry),
            _ => Ok(()),
        })?;
        if before == 1 {
            // Version 1 left deleted episodes in free pages. The vacuum may fail for lack of disk
            // space, which leaves the database valid.
            _ = writer.execute_batch("VACUUM");
            truncate_wal(&writer)?;
        }
        // An upload is on the disk before it is acknowledged.
        writer.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             PRAGMA wal_autocheckpoint = 16384; PRAGMA journal_size_limit = 268435456;",
        )?;
        Ok(Self { path, writer: Mutex::new(writer), idle_readers: Mutex::default(), host })
    }

    /// Runs `change` in one transaction.
    pub(super) fn write<T>(
        &self,
        change: impl FnOnce(&Transaction<'_>) -> ApiResult<T>,
    ) -> ApiResult<T> {
        let mut writer = lock(&self.writer);
        self.host.check()?;
        let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let result = change(&transaction)?;
        transaction.commit()?;
        Ok(result)
    }

    /// Deletes episodes, and says how many and which leaderboard entries went with them.
    pub(super) fn delete(&self, target: DeleteTarget) -> ApiResult<serde_json::Value> {
        let deleted = self.write(|db| delete::delete(db, target))?;
        truncate_wal(&lock(&self.writer))?;
        Ok(deleted)
    }

    /// Runs `query` on a consistent snapshot, without blocking the writer.
    pub(super) fn read<T>(&self, query: impl FnOnce(&Connection) -> ApiResult<T>) -> ApiResult<T> {
        let idle = lock(&self.idle_readers).pop();
        let mut reader = idle.map_or_else(|| connect(&self.path, READER_CACHE), Ok)?;
        let result = query(&*reader.transaction()?);
        lock(&self.idle_readers).push(reader);
        result
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn connect(path: &Path, cache: i64) -> ApiResult<Connection> {
    let connection = Connection::open(path)?;
    // Another process may be using the same folder.
    connection.busy_timeout(BUSY_WAIT)?;
    // On macOS a plain fsync leaves the data in the drive's cache.
    connection.pragma_update(None, "fullfsync", true)?;
    connection.pragma_update(None, "secure_delete", true)?;
    connection.pragma_update(None, "cache_size", -cache)?;
    // Otherwise SQLite compiles a statement again whenever its `LIMIT` is bound.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.set_prepared_statement_cache_capacity(128);
    Ok(connection)
}

/// Checkpoints and truncates the write-ahead log, which still has copies of deleted pages. If a
/// reader or a full disk prevents that, later writes overwrite them.
fn truncate_wal(writer: &Connection) -> ApiResult<()> {
    writer.busy_timeout(CHECKPOINT_WAIT)?;
    _ = writer.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
    Ok(writer.busy_timeout(BUSY_WAIT)?)
}

/// Applies the pending migrations, and returns the version that the database had. `fill` gets that
/// version too, and fills the new tables in the same transaction.
fn migrate(
    connection: &mut Connection,
    migrations: &[&str],
    fill: impl FnOnce(&Connection, i64) -> ApiResult<()>,
) -> ApiResult<i64> {
    let db = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let number = |query| db.query_row(query, [], |row| row.get::<_, i64>(0));
    let (owner, version) = (number("PRAGMA application_id")?, number("PRAGMA user_version")?);
    if owner != APPLICATION_ID && number("SELECT count(*) FROM sqlite_schema")? > 0 {
        return Err(Problem::internal("its database is not bitgym's"));
    }
    let newest = migrations.len();
    let pending = migrations.get(version as usize..).ok_or_else(|| {
        Problem::internal(format!(
            "its database has version {version}, and this bitgym reads up to {newest}"
        ))
    })?;
    pending.iter().try_for_each(|migration| db.execute_batch(migration))?;
    fill(&db, version)?;
    db.pragma_update(None, "application_id", APPLICATION_ID)?;
    db.pragma_update(None, "user_version", newest)?;
    db.commit()?;
    Ok(version)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Earlier versions can corrupt a database when two processes write and checkpoint at once.
    #[test]
    fn sqlite_has_the_fix_for_the_wal_reset_bug() {
        assert!(rusqlite::version_number() >= 3_051_003, "{}", rusqlite::version());
    }

    #[test]
    fn every_connection_syncs_in_full_and_overwrites_what_it_deletes() {
        let db = connect(Path::new(":memory:"), READER_CACHE).unwrap();
        for pragma in ["fullfsync", "secure_delete"] {
            assert_eq!(db.pragma_query_value(None, pragma, |row| row.get(0)), Ok(1), "{pragma}");
        }
    }

    #[test]
    fn migrations_run_once_and_in_full_and_a_newer_or_foreign_database_is_left_alone() {
        let mut db = Connection::open_in_memory().unwrap();
        let migrate =
            |db: &mut Connection, migrations: &[&str]| migrate(db, migrations, |_, _| Ok(()));
        let [first, second] =
            ["CREATE TABLE a (x); INSERT INTO a VALUES (1);", "UPDATE a SET x = x + 1;"];
        for migrations in [&[first][..], &[first, second], &[first, second]] {
            migrate(&mut db, migrations).unwrap();
        }
        assert!(migrate(&mut db, &[first, second, "UPDATE a SET x = 0; nonsense"]).is_err());
        assert_eq!(db.query_row("SELECT x FROM a", [], |row| row.get(0)), Ok(2));
        assert!(migrate(&mut db, &[first]).unwrap_err().to_string().contains("has version 2"));
        db.pragma_update(None, "application_id", 7).unwrap();
        assert!(
            migrate(&mut db, &[first, second]).unwrap_err().to_string().contains("not bitgym's")
        );
    }
}
