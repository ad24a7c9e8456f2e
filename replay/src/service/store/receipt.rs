//! What an uploader is told of the tests in a file.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;
use serde_json::{Value, json};

use super::runs::run_id;
use crate::service::intake::{Contestant, TEST_EPISODES, Upload};
use crate::service::problem::Answer;

/// An episode of a test that an upload holds.
pub(super) struct Held {
    pub contestant: Contestant,
    pub episode: i64,
    pub number: usize,
    pub is_new: bool,
}

/// How many leaderboard entries the upload makes, and the whole tests that make none.
pub(super) fn verdicts(
    db: &Connection,
    upload: &Upload,
    held: &[Held],
) -> Answer<(usize, Vec<Value>)> {
    let mut query = db.prepare_cached(
        "SELECT id, ranked, flaw FROM tries JOIN attempts ON id = attempt WHERE episode = ?
         ORDER BY tries.rowid",
    )?;
    let (mut entries, mut judged, mut flaws) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    // Of the parts of a file that comes again only one tells of a test, since clients add them up.
    for it in held.iter().filter(|it| it.is_new || it.number == TEST_EPISODES - 1) {
        let (attempt, ranked, flaw): (i64, bool, Option<String>) =
            query.query_row([it.episode], |row| row.try_into())?;
        if ranked || flaw.is_some() {
            judged.insert(it.contestant);
        }
        entries.extend(ranked.then_some(attempt));
        flaws.extend(flaw.map(|flaw| (it.contestant, flaw)));
    }
    let misses = upload.ranking.misses(&upload.setups).into_iter();
    flaws.extend(misses.filter(|(contestant, _)| !judged.contains(contestant)));
    let unranked = flaws.into_iter().map(|((setup, _), reason)| {
        let setup = &upload.setups[setup];
        let run_id = run_id(setup.run_id.as_deref(), setup.run.as_deref());
        json!({"player": setup.player, "run": setup.run, "run_id": run_id, "reason": reason})
    });
    Ok((entries.len(), unranked.collect()))
}
