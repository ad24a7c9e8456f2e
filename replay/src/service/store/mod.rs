//! The database: one connection that writes, and a few that read beside it.

mod daily;
mod episodes;
mod forget;
mod insert;
mod overviews;
mod search;
mod totals;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use rusqlite::{Connection, Transaction, TransactionBehavior};

pub(super) use self::daily::daily;
pub(super) use self::episodes::{episode, replay};
pub(super) use self::forget::{Doomed, forget};
pub(super) use self::insert::insert;
pub(super) use self::overviews::*;
pub(super) use self::search::{Search, search};
pub(super) use self::totals::Sums;
use super::problem::{Answer, Problem};

/// Each leads from the schema version of its index to the next. None is ever changed once it is
/// released.
const MIGRATIONS: [&str; 1] = [include_str!("v1.sql")];
/// "BGYM", by which SQLite's header tells whose file it is.
const APPLICATION_ID: i64 = 0x4247_594d;

/// The page caches, in KiB.
const WRITER_CACHE: i64 = 32 << 10;
const READER_CACHE: i64 = 4 << 10;

pub(super) struct Store {
    path: PathBuf,
    writer: Mutex<Connection>,
    idle_readers: Mutex<Vec<Connection>>,
}

impl Store {
    pub(super) fn open(folder: &Path) -> Answer<Self> {
        fs::create_dir_all(folder).map_err(Problem::internal)?;
        let path = folder.join("replays.sqlite3");
        let mut writer = connect(&path, WRITER_CACHE)?;
        migrate(&mut writer, &MIGRATIONS)?;
        // An upload is on the disk before it is acknowledged.
        writer.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             PRAGMA wal_autocheckpoint = 16384; PRAGMA journal_size_limit = 268435456;",
        )?;
        Ok(Self { path, writer: Mutex::new(writer), idle_readers: Mutex::default() })
    }

    /// Makes all of a change, or none of it.
    pub(super) fn write<T>(&self, change: impl FnOnce(&Transaction<'_>) -> Answer<T>) -> Answer<T> {
        let mut writer = lock(&self.writer);
        let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let result = change(&transaction)?;
        transaction.commit()?;
        Ok(result)
    }

    /// Reads one state of the database, whatever is being written.
    pub(super) fn read<T>(&self, query: impl FnOnce(&Connection) -> Answer<T>) -> Answer<T> {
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

fn connect(path: &Path, cache: i64) -> Answer<Connection> {
    let connection = Connection::open(path)?;
    // Another process may be using the same folder.
    connection.busy_timeout(Duration::from_secs(60))?;
    connection.pragma_update(None, "cache_size", -cache)?;
    connection.set_prepared_statement_cache_capacity(64);
    Ok(connection)
}

fn migrate(connection: &mut Connection, migrations: &[&str]) -> Answer<()> {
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
    db.pragma_update(None, "application_id", APPLICATION_ID)?;
    db.pragma_update(None, "user_version", newest)?;
    Ok(db.commit()?)
}

/// A stored time in RFC 3339.
fn date(millis: i64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(millis as u64)).to_string()
}

/// The fields of both objects.
fn joined(mut base: serde_json::Value, more: serde_json::Value) -> serde_json::Value {
    if let (Some(base), serde_json::Value::Object(more)) = (base.as_object_mut(), more) {
        base.extend(more);
    }
    base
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
    fn migrations_run_once_and_in_full_and_a_newer_or_foreign_database_is_left_alone() {
        let mut db = Connection::open_in_memory().unwrap();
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
