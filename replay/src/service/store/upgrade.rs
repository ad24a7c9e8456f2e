//! Filling the tables of version 2 from what a database of version 1 holds.

use std::collections::BTreeMap;

use bitgym_gym::Registry;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::attempts::{self, Player};
use super::episodes::measure;
use super::runs::run_id;
use super::totals::{Ids, Totals};
use super::{all, segments};
use crate::service::intake::{Origin, Pools, TEST_EPISODES, Test, Try};
use crate::service::problem::{Answer, Problem};

pub(super) fn from_version_1(db: &Connection, registry: &Registry) -> Answer<()> {
    let mut upgrade =
        Upgrade { db, registry, pools: Pools::default(), tests: setups(db, registry)? };
    let uploads = all(db, "SELECT id FROM uploads ORDER BY id", [], |row| row.get(0))?;
    uploads.into_iter().try_for_each(|upload| upgrade.upload(upload))
}

/// Gives each setup the form in which it would be stored today, so that it is found again. Returns
/// those of the test split, whose tests are still to be looked up.
fn setups(db: &Connection, registry: &Registry) -> Answer<Tests> {
    let query =
        "SELECT id, json, (SELECT total(episodes) FROM lots WHERE setup = setups.id) FROM setups";
    let mut tests = Tests::new();
    for (id, old, episodes) in all(db, query, [], |row| <(i64, Value, f64)>::try_from(row))? {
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

/// By the id of a setup: its test, once that has been looked up.
type Tests = BTreeMap<i64, Option<(Test, Origin)>>;

struct Upgrade<'a> {
    db: &'a Connection,
    registry: &'a Registry,
    pools: Pools,
    tests: Tests,
}

impl Upgrade<'_> {
    fn upload(&mut self, upload: i64) -> Answer<()> {
        let (db, mut totals) = (self.db, Totals::default());
        let mut tries = BTreeMap::<Player, (Value, Vec<(i64, Try)>)>::new();
        let query = "SELECT first, episodes FROM segments WHERE upload = ? ORDER BY first";
        for (first, count) in all(db, query, [upload], |row| <(i64, usize)>::try_from(row))? {
            let query = "SELECT e.*, setup, status, ?3 AS upload FROM episodes e
                         JOIN lots ON lots.id = e.lot WHERE e.id >= ?1 AND e.id < ?1 + ?2";
            let episodes = all(db, query, params![first, count, upload], |row| {
                Ok((Ids::of(row)?, measure(row)?))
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
                let Some((test, origin)) = self.test(ids.setup, &segment.setups[*setup])? else {
                    continue;
                };
                let found =
                    origin.find(level).and_then(|(place, _)| test.try_of(&segment, row, place));
                if let Some(found) = found {
                    let own = tries.entry((ids.setup, episode.training_step));
                    own.or_insert_with(|| (test.board.clone(), Vec::new()))
                        .1
                        .push((ids.episode, found));
                }
            }
            // Version 1 kept the bytes of deleted episodes.
            if episodes.len() < count {
                segments::write(db, first, &segment.only(&kept))?;
            }
        }
        totals.save_points_and_uploads(db)?;
        tries.iter().try_for_each(|(player, (board, own))| attempts::enter(db, *player, board, own))
    }

    fn test(&mut self, id: i64, setup: &crate::Setup) -> Answer<Option<&(Test, Origin)>> {
        if let Some(None) = self.tests.get(&id) {
            match Test::of(self.registry, setup) {
                Ok(test) => {
                    self.tests.insert(id, Some((test, self.pools.origin(self.registry, setup)?)))
                }
                Err(_) => self.tests.remove(&id),
            };
        }
        Ok(self.tests.get(&id).and_then(Option::as_ref))
    }
}
