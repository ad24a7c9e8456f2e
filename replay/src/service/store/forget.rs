//! Deleting episodes, and with them their bytes and their part in every sum and leaderboard.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;
use rusqlite::types::Value;
use serde_json::json;

use super::episodes::measure;
use super::totals::{Ids, Totals};
use super::{all, attempts, leaderboards, runs, segments};
use crate::service::problem::{Answer, Problem};

pub(crate) enum Doomed {
    Episode(i64),
    Upload(i64),
    /// By its id or its name.
    Run(String),
}

impl Doomed {
    /// What it is in words, a condition on `episodes e`, and the value of its one parameter.
    fn selection(self, db: &Connection) -> Answer<(String, &'static str, Value)> {
        Ok(match self {
            Self::Episode(id) => (format!("episode {id}"), "e.id = ?1", id.into()),
            // An upload's ids have no others among them.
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

/// Takes episodes out of the tests that they are part of. Says how many episodes there are, and
/// which leaderboard entries have gone.
fn withdraw(
    db: &Connection,
    what: &str,
    condition: &str,
    value: &Value,
) -> Answer<serde_json::Value> {
    let episodes = format!("SELECT e.id FROM episodes e WHERE {condition}");
    let count: i64 =
        db.query_row(&format!("SELECT count(*) FROM ({episodes})"), [value], |row| row.get(0))?;
    if count == 0 {
        return Err(Problem::not_found(what));
    }
    let delete = format!("DELETE FROM tries WHERE episode IN ({episodes}) RETURNING attempt");
    let attempts = BTreeSet::from_iter(all(db, &delete, [value], |row| row.get(0))?);
    let mut entries = leaderboards::entries_among(db, &attempts)?;
    attempts.iter().try_for_each(|&attempt| attempts::settle(db, attempt))?;
    let left = leaderboards::entries_among(db, &attempts)?;
    entries.retain(|entry| left.iter().all(|kept| kept["id"] != entry["id"]));
    Ok(json!({"deleted": count, "entries": entries}))
}

/// Answers as [`forget`] would, and changes nothing.
pub(crate) fn dry_run(db: &Connection, doomed: Doomed) -> Answer<serde_json::Value> {
    let (what, condition, value) = doomed.selection(db)?;
    db.execute_batch("SAVEPOINT dry_run")?;
    let gone = withdraw(db, &what, condition, &value)?;
    db.execute_batch("ROLLBACK TO dry_run")?;
    Ok(gone)
}

/// Says how many episodes are gone, and which leaderboard entries.
pub(super) fn forget(db: &Connection, doomed: Doomed) -> Answer<serde_json::Value> {
    let (what, condition, value) = doomed.selection(db)?;
    let gone = withdraw(db, &what, condition, &value)?;
    let mut query = db.prepare(&format!(
        "SELECT e.*, lots.setup, lots.status, first, upload
         FROM episodes e CROSS JOIN lots ON lots.id = e.lot
         CROSS JOIN segments ON first = (SELECT max(first) FROM segments WHERE first <= e.id)
         WHERE {condition}"
    ))?;
    let (mut rows, mut totals) = (query.query([&value])?, Totals::default());
    let mut losses = BTreeMap::<i64, usize>::new();
    while let Some(row) = rows.next()? {
        totals.add(Ids::of(row)?, &measure(row)?, -1);
        *losses.entry(row.get("first")?).or_default() += 1;
    }

    // Only a segment that keeps some episodes has to be written anew.
    let (mut thinned, mut emptied) = (Vec::new(), Vec::new());
    for (&first, &lost) in &losses {
        match segments::kept(db, first)? {
            before if before.len() > lost => thinned.push((first, before)),
            _ => emptied.push(first),
        }
    }
    db.execute(&format!("DELETE FROM episodes AS e WHERE {condition}"), [&value])?;
    for first in emptied {
        db.prepare_cached("DELETE FROM segments WHERE first = ?")?.execute([first])?;
    }
    for (first, before) in thinned {
        let after = segments::kept(db, first)?;
        let kept = Vec::from_iter(before.iter().map(|id| after.binary_search(id).is_ok()));
        segments::write(db, first, &segments::read(db, first, before.len())?.only(&kept))?;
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
    Ok(gone)
}
