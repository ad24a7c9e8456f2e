//! The part of an upload's receipt that reports which tests were ranked.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;
use serde_json::{Value, json};

use super::runs::run_id;
use crate::service::intake::{Contestant, TEST_EPISODES, Upload};
use crate::service::problem::ApiResult;

/// A test episode in an upload, whether it is new or was stored before.
pub(super) struct UploadedTestEpisode {
    pub contestant: Contestant,
    pub episode: i64,
    pub number: usize,
    pub is_new: bool,
}

/// Returns the number of leaderboard entries that the upload makes, and the complete tests that are
/// not ranked.
pub(super) fn ranking_report(
    db: &Connection,
    upload: &Upload,
    test_episodes: &[UploadedTestEpisode],
) -> ApiResult<(usize, Vec<Value>)> {
    let mut query = db.prepare_cached(
        "SELECT id, ranked, flaw FROM tries JOIN attempts ON id = attempt WHERE episode = ?
         ORDER BY tries.rowid",
    )?;
    let (mut entries, mut judged, mut flaws) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    // Clients add up the receipts for a file's parts. So when a file is sent again, only the part
    // with the test's last episode reports the test.
    for it in test_episodes.iter().filter(|it| it.is_new || it.number == TEST_EPISODES - 1) {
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
