//! Deleting episodes, along with their stored bytes and their share of every sum and leaderboard.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;
use rusqlite::types::Value;
use serde_json::json;

use super::episodes::metrics;
use super::sql::query_all;
use super::totals::{EpisodeIds, SumUpdates};
use super::{attempts, leaderboards, runs, segments};
use crate::service::problem::{ApiResult, Problem};

pub(crate) enum DeleteTarget {
    Episode(i64),
    Upload(i64),
    /// By its id or its name.
    Run(String),
}

impl DeleteTarget {
    /// Returns a description for messages, an SQL condition on `episodes e`, and the condition's
    /// one parameter.
    fn selection(self, db: &Connection) -> ApiResult<(String, &'static str, Value)> {
        Ok(match self {
            Self::Episode(id) => (format!("episode {id}"), "e.id = ?1", id.into()),
            // The episode ids of an upload are contiguous.
            Self::Upload(id) => (
                format!("upload {id}"),
                "e.id BETWEEN (SELECT min(first) FROM segments WHERE upload = ?1)
                 AND (SELECT max(first + episodes - 1) FROM segments WHERE upload = ?1)",
                id.into(),
            ),
            Self::Run(name) => (
                format!("run `{name}`"),
                "e.lot IN (SELECT lots.id FROM setups JOIN lots ON lots.setup = setups.id WHERE run_id = ?1)",
                runs::find_to_delete(db, &name)?.into(),
            ),
        })
    }
}

/// Removes the episodes from their attempts. Returns their number, and the leaderboard entries that
/// are lost.
fn withdraw(
    db: &Connection,
    what: &str,
    condition: &str,
    value: &Value,
) -> ApiResult<serde_json::Value> {
    let episodes = format!("SELECT e.id FROM episodes e WHERE {condition}");
    let count: i64 =
        db.query_row(&format!("SELECT count(*) FROM ({episodes})"), [value], |row| row.get(0))?;
    if count == 0 {
        return Err(Problem::not_found(what));
    }
    let delete = format!("DELETE FROM tries WHERE episode IN ({episodes}) RETURNING attempt");
    let attempts = BTreeSet::from_iter(query_all(db, &delete, [value], |row| row.get(0))?);
    let mut entries = leaderboards::entries_among(db, &attempts)?;
    attempts.iter().try_for_each(|&attempt| attempts::refresh(db, attempt))?;
    let left = leaderboards::entries_among(db, &attempts)?;
    entries.retain(|entry| left.iter().all(|kept| kept["id"] != entry["id"]));
    Ok(json!({"deleted": count, "entries": entries}))
}

/// Returns what [`delete`] would, without changing anything.
pub(crate) fn dry_run(db: &Connection, target: DeleteTarget) -> ApiResult<serde_json::Value> {
    let (what, condition, value) = target.selection(db)?;
    db.execute_batch("SAVEPOINT dry_run")?;
    let deleted = withdraw(db, &what, condition, &value)?;
    db.execute_batch("ROLLBACK TO dry_run")?;
    Ok(deleted)
}

/// Returns the number of deleted episodes, and the leaderboard entries that are lost.
pub(super) fn delete(db: &Connection, target: DeleteTarget) -> ApiResult<serde_json::Value> {
    let (what, condition, value) = target.selection(db)?;
    let deleted = withdraw(db, &what, condition, &value)?;
    let mut query = db.prepare(&format!(
        "SELECT e.*, lots.setup, lots.status, first, upload
         FROM episodes e CROSS JOIN lots ON lots.id = e.lot
         CROSS JOIN segments ON first = (SELECT max(first) FROM segments WHERE first <= e.id)
         WHERE {condition}"
    ))?;
    let (mut rows, mut totals) = (query.query([&value])?, SumUpdates::default());
    let mut losses = BTreeMap::<i64, usize>::new();
    while let Some(row) = rows.next()? {
        totals.add(EpisodeIds::of(row)?, &metrics(row)?, -1);
        *losses.entry(row.get("first")?).or_default() += 1;
    }

    // A segment that keeps some of its episodes is rewritten, and the others are deleted.
    let (mut to_rewrite, mut to_delete) = (Vec::new(), Vec::new());
    for (&first, &lost) in &losses {
        match segments::kept(db, first)? {
            before if before.len() > lost => to_rewrite.push((first, before)),
            _ => to_delete.push(first),
        }
    }
    db.execute(&format!("DELETE FROM episodes AS e WHERE {condition}"), [&value])?;
    for first in to_delete {
        db.prepare_cached("DELETE FROM segments WHERE first = ?")?.execute([first])?;
    }
    for (first, before) in to_rewrite {
        let after = segments::kept(db, first)?;
        let kept = Vec::from_iter(before.iter().map(|id| after.binary_search(id).is_ok()));
        segments::write(db, first, &segments::read(db, first, before.len())?.filtered(&kept))?;
    }
    totals.save(db)?;
    db.execute_batch(
        "DELETE FROM lots WHERE episodes = 0;
         DELETE FROM levels WHERE episodes = 0;
         DELETE FROM points WHERE episodes = 0;
         DELETE FROM upload_lots WHERE episodes = 0;
         DELETE FROM setups WHERE id NOT IN (SELECT setup FROM lots);
         DELETE FROM uploads WHERE id NOT IN (SELECT upload FROM segments);",
    )?;
    Ok(deleted)
}
