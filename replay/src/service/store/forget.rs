//! Deleting episodes, and with them their part in every sum and leaderboard.

use std::collections::BTreeSet;

use rusqlite::Connection;
use rusqlite::types::Value;

use super::episodes::measure;
use super::totals::{Ids, Totals};
use crate::service::problem::{Answer, Problem};

pub(crate) enum Doomed {
    Episode(i64),
    Upload(i64),
    Run(String),
}

/// Returns how many episodes are gone.
pub(crate) fn forget(db: &Connection, doomed: Doomed) -> Answer<usize> {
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
            "e.lot IN (SELECT lots.id FROM setups JOIN lots ON lots.setup = setups.id WHERE run = ?1)",
            name.into(),
        ),
    };
    let mut query = db.prepare(&format!(
        "SELECT e.*, lots.setup, lots.status,
         (SELECT upload FROM segments WHERE first <= e.id ORDER BY first DESC) AS upload
         FROM episodes e JOIN lots ON lots.id = e.lot WHERE {condition}"
    ))?;
    let (mut rows, mut totals, mut touched) =
        (query.query([&value])?, Totals::default(), BTreeSet::new());
    while let Some(row) = rows.next()? {
        let ids = Ids {
            episode: row.get("id")?,
            setup: row.get("setup")?,
            lot: row.get("lot")?,
            level: row.get("level")?,
        };
        totals.add(ids, &measure(row)?, -1);
        touched.insert([row.get("upload")?, ids.setup]);
    }
    let gone = db.execute(&format!("DELETE FROM episodes AS e WHERE {condition}"), [&value])?;
    if gone == 0 {
        return Err(Problem::not_found(what));
    }
    totals.save(db)?;
    for [upload, setup] in touched {
        db.execute("DELETE FROM entries WHERE upload = ? AND setup = ?", [upload, setup])?;
        db.execute(
            "DELETE FROM segments WHERE upload = ? AND NOT EXISTS
             (SELECT 1 FROM episodes e WHERE e.id BETWEEN first AND first + segments.episodes - 1)",
            [upload],
        )?;
    }
    db.execute_batch(
        "DELETE FROM lots WHERE episodes = 0;
         DELETE FROM levels WHERE episodes = 0;
         DELETE FROM points WHERE episodes = 0;
         DELETE FROM setups WHERE id NOT IN (SELECT setup FROM lots);
         DELETE FROM uploads WHERE id NOT IN (SELECT upload FROM segments);
         DELETE FROM entries WHERE upload NOT IN (SELECT id FROM uploads) OR setup NOT IN (SELECT id FROM setups);",
    )?;
    Ok(gone)
}
