//! Deleting episodes, and with them their bytes and their part in every sum and leaderboard.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;
use rusqlite::types::Value;
use serde_json::json;

use super::episodes::measure;
use super::totals::{Ids, Totals};
use super::{attempts, leaderboards, runs, segments};
use crate::service::problem::{Answer, Problem};

pub(crate) enum Doomed {
    Episode(i64),
    Upload(i64),
    /// By its id or its name.
    Run(String),
}

/// Says how many episodes are gone, and which leaderboard entries.
pub(super) fn forget(db: &Connection, doomed: Doomed) -> Answer<serde_json::Value> {
    let (what, condition, value) = match doomed {
        Doomed::Episode(id) => (format!("episode {id}"), "e.id = ?1", Value::from(id)),
        // An upload's ids have no others among them.
        Doomed::Upload(id) => (
            format!("upload {id}"),
            "e.id BETWEEN (SELECT min(first) FROM segments WHERE upload = ?1)
             AND (SELECT max(first + episodes - 1) FROM segments WHERE upload = ?1)",
            id.into(),
        ),
        Doomed::Run(name) => (
            format!("run `{name}`"),
            "e.lot IN (SELECT lots.id FROM setups JOIN lots ON lots.setup = setups.id WHERE run_id = ?1)",
            runs::find_to_delete(db, &name)?.into(),
        ),
    };
    let mut query = db.prepare(&format!(
        "SELECT e.*, lots.setup, lots.status, first, upload, attempt
         FROM episodes e CROSS JOIN lots ON lots.id = e.lot
         CROSS JOIN segments ON first = (SELECT max(first) FROM segments WHERE first <= e.id)
         LEFT JOIN tries ON episode = e.id WHERE {condition}"
    ))?;
    let (mut rows, mut totals) = (query.query([&value])?, Totals::default());
    let (mut losses, mut attempts) = (BTreeMap::<i64, usize>::new(), BTreeSet::new());
    while let Some(row) = rows.next()? {
        totals.add(Ids::of(row)?, &measure(row)?, -1);
        *losses.entry(row.get("first")?).or_default() += 1;
        attempts.extend(row.get::<_, Option<i64>>("attempt")?);
    }
    if losses.is_empty() {
        return Err(Problem::not_found(what));
    }
    let entries = leaderboards::entries_among(db, &attempts)?;

    // Only a segment that keeps some episodes has to be written anew.
    let (mut thinned, mut emptied) = (Vec::new(), Vec::new());
    for (&first, &lost) in &losses {
        match segments::kept(db, first)? {
            before if before.len() > lost => thinned.push((first, before)),
            _ => emptied.push(first),
        }
    }
    let gone = db.execute(&format!("DELETE FROM episodes AS e WHERE {condition}"), [&value])?;
    for first in emptied {
        db.prepare_cached("DELETE FROM segments WHERE first = ?")?.execute([first])?;
    }
    for (first, before) in thinned {
        let after = segments::kept(db, first)?;
        let kept = Vec::from_iter(before.iter().map(|id| after.binary_search(id).is_ok()));
        segments::write(db, first, &segments::read(db, first, before.len())?.only(&kept))?;
    }
    for &attempt in &attempts {
        let orphans = "DELETE FROM tries WHERE attempt = ?
                       AND NOT EXISTS (SELECT 1 FROM episodes WHERE id = episode)";
        db.execute(orphans, [attempt])?;
    }
    attempts.iter().try_for_each(|&attempt| attempts::settle(db, attempt))?;
    let left = leaderboards::entries_among(db, &attempts)?;
    let entries = Vec::from_iter(entries.into_iter().filter(|entry| !left.contains(entry)));

    totals.save(db)?;
    db.execute_batch(
        "DELETE FROM lots WHERE episodes = 0;
         DELETE FROM levels WHERE episodes = 0;
         DELETE FROM points WHERE episodes = 0;
         DELETE FROM upload_lots WHERE episodes = 0;
         DELETE FROM setups WHERE id NOT IN (SELECT setup FROM lots);
         DELETE FROM uploads WHERE id NOT IN (SELECT upload FROM segments);",
    )?;
    Ok(json!({"deleted": gone, "entries": entries}))
}
