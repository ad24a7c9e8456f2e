//! Filling the tables of version 2 from what a database of version 1 holds.

use std::collections::BTreeMap;

use bitgym_gym::Registry;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::attempts::{self, StoredContestant};
use super::episodes::metrics;
use super::runs::run_id;
use super::segments;
use super::sql::query_all;
use super::totals::{EpisodeIds, SumUpdates};
use crate::service::intake::{LeaderboardTest, Pools, ShippedLevels, TEST_EPISODES, TestEpisode};
use crate::service::problem::{ApiResult, Problem};

pub(super) fn from_version_1(db: &Connection, registry: &Registry) -> ApiResult<()> {
    let mut upgrade =
        Upgrade { db, registry, pools: Pools::default(), tests: setups(db, registry)? };
    let uploads = query_all(db, "SELECT id FROM uploads ORDER BY id", [], |row| row.get(0))?;
    uploads.into_iter().try_for_each(|upload| upgrade.upload(upload))
}

/// Rewrites each setup's JSON in the current form, so that new uploads match it. Returns the setups
/// of the test split, with their tests not yet looked up.
fn setups(db: &Connection, registry: &Registry) -> ApiResult<Tests> {
    let query =
        "SELECT id, json, (SELECT total(episodes) FROM lots WHERE setup = setups.id) FROM setups";
    let mut tests = Tests::new();
    for (id, old, episodes) in query_all(db, query, [], |row| <(i64, Value, f64)>::try_from(row))? {
        let new = json!({
            "env": old["env"], "options": old["options"], "player": old["player"],
            "class": old["class"], "run": old["run"], "run_id": old["run_id"], "tags": old["tags"],
            "training": old["training"] == true,
        });
        db.execute("UPDATE OR IGNORE setups SET json = ? WHERE id = ?", params![new, id])?;
        let run_id = run_id(old["run_id"].as_str(), old["run"].as_str());
        db.execute("UPDATE setups SET run_id = ? WHERE id = ?", params![run_id, id])?;
        if old["options"]["split"] != "test" {
            continue;
        }
        let env = old["env"].as_str().unwrap_or_default();
        if registry.task(env).is_ok() {
            tests.insert(id, None);
        } else if episodes >= TEST_EPISODES as f64 && !old["class"].is_null() {
            return Err(Problem::internal(format_args!(
                "its database must be upgraded by a program that has the game {env}, or that \
                 game's leaderboards would be lost"
            )));
        }
    }
    Ok(tests)
}

/// Maps a setup's id to its test, once that has been looked up.
type Tests = BTreeMap<i64, Option<(LeaderboardTest, ShippedLevels)>>;

struct Upgrade<'a> {
    db: &'a Connection,
    registry: &'a Registry,
    pools: Pools,
    tests: Tests,
}

impl Upgrade<'_> {
    fn upload(&mut self, upload: i64) -> ApiResult<()> {
        let (db, mut totals) = (self.db, SumUpdates::default());
        let mut tries = BTreeMap::<StoredContestant, (Value, Vec<(i64, TestEpisode)>)>::new();
        let query = "SELECT first, episodes FROM segments WHERE upload = ? ORDER BY first";
        for (first, count) in query_all(db, query, [upload], |row| <(i64, usize)>::try_from(row))? {
            let query = "SELECT e.*, setup, status, ?3 AS upload FROM episodes e
                         JOIN lots ON lots.id = e.lot WHERE e.id >= ?1 AND e.id < ?1 + ?2";
            let episodes = query_all(db, query, params![first, count, upload], |row| {
                Ok((EpisodeIds::of(row)?, metrics(row)?))
            })?;
            episodes.iter().for_each(|(ids, episode)| totals.add(*ids, episode, 1));
            let has_tests = episodes.iter().any(|(ids, _)| self.tests.contains_key(&ids.setup));
            if !has_tests && episodes.len() == count {
                continue;
            }
            let (segment, mut kept) = (segments::read(db, first, count)?, vec![false; count]);
            for (ids, episode) in &episodes {
                let index = (ids.episode - first) as usize;
                kept[index] = true;
                let row = &segment.rows[index];
                let (setup, level) = &segment.levels[row.level];
                let Some((test, shipped)) = self.test(ids.setup, &segment.setups[*setup])? else {
                    continue;
                };
                let found = shipped
                    .find(level)
                    .and_then(|(pool_index, _)| test.identify(&segment, row, pool_index));
                if let Some(found) = found {
                    let entered = tries.entry((ids.setup, episode.training_step));
                    let (_, entered) = entered.or_insert_with(|| (test.board.clone(), Vec::new()));
                    entered.push((ids.episode, found));
                }
            }
            // Version 1 kept the bytes of deleted episodes.
            if episodes.len() < count {
                segments::write(db, first, &segment.filtered(&kept))?;
            }
        }
        totals.save_points_and_uploads(db)?;
        tries
            .iter()
            .try_for_each(|(player, (board, entered))| attempts::enter(db, *player, board, entered))
    }

    fn test(
        &mut self,
        id: i64,
        setup: &crate::Setup,
    ) -> ApiResult<Option<&(LeaderboardTest, ShippedLevels)>> {
        if let Some(None) = self.tests.get(&id) {
            match LeaderboardTest::of(self.registry, setup) {
                Ok(test) => {
                    self.tests.insert(id, Some((test, self.pools.levels_of(self.registry, setup)?)))
                }
                Err(_) => self.tests.remove(&id),
            };
        }
        Ok(self.tests.get(&id).and_then(Option::as_ref))
    }
}
