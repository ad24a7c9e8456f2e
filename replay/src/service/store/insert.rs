//! Storing an upload that has been verified.

use std::collections::BTreeMap;
use std::time::SystemTime;

use hashbrown::HashMap;
use rusqlite::{Connection, OptionalExtension, ToSql, params};
use serde_json::{Value, json};

use super::receipt::{self, Held};
use super::runs::run_id;
use super::totals::{Ids, Totals};
use super::{attempts, segments};
use crate::format::Row;
use crate::service::intake::{Checked, Contestant, Fact, LevelKey, Measure, Try, Upload};
use crate::service::problem::Answer;

/// Episodes that are there already are left out. So a file is stored once, also if it comes again
/// in other portions, or longer, and it brings back what was deleted of it. Returns the receipt.
pub(crate) fn insert(db: &Connection, upload: &Upload) -> Answer<Value> {
    let (ids, totals, tries, held) = Default::default();
    let mut insertion = Insertion { db, upload, id: None, ids, totals, tries, held };
    let (mut holder, mut stored) = (None, 0);
    for segment in &upload.segments {
        let (upload, added) = insertion.segment(segment)?;
        // The upload that is named is one that has gained, if any has.
        if holder.is_none() || stored == 0 && added > 0 {
            holder = Some(upload);
        }
        stored += added;
    }
    insertion.totals.save(db)?;
    for ((setup, step), tries) in std::mem::take(&mut insertion.tries) {
        if let Some(test) = upload.ranking.test(setup) {
            attempts::enter(db, (insertion.setup(setup)?, step), &test.board, &tries)?;
        }
    }
    let (ranked, unranked) = receipt::verdicts(db, upload, &insertion.held)?;
    Ok(json!({
        "id": insertion.id.or(holder),
        "episodes": upload.segments.iter().map(|segment| segment.facts.len()).sum::<usize>(),
        "steps": upload.steps,
        "stored": stored,
        "duplicate": stored == 0,
        "ranked": ranked,
        "unranked": unranked,
    }))
}

/// A row that is looked up once for an upload, by its index there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Setup(usize),
    Lot(usize, u8),
    Level(usize),
}

struct Insertion<'a> {
    db: &'a Connection,
    upload: &'a Upload,
    /// The upload's, once anything of it is new.
    id: Option<i64>,
    ids: HashMap<Key, i64>,
    totals: Totals,
    /// The episodes of tests that are new, with their ids.
    tries: BTreeMap<Contestant, Vec<(i64, Try)>>,
    held: Vec<Held>,
}

impl Insertion<'_> {
    /// Returns the upload that holds the segment, and how many of its episodes were not there.
    fn segment(&mut self, segment: &Checked) -> Answer<(i64, usize)> {
        let mut find =
            self.db.prepare_cached("SELECT first, upload FROM segments WHERE digest = ?")?;
        let known = find.query_row([segment.digest.as_bytes()], |row| row.try_into()).optional()?;
        let (first, upload) = known.map_or_else(|| self.new_segment(segment), Ok)?;
        let kept = if known.is_some() { segments::kept(self.db, first)? } else { Vec::new() };
        if known.is_some() && kept.len() < segment.facts.len() {
            let restore = "UPDATE segments SET body = ? WHERE first = ?";
            self.db.execute(restore, params![segment.body, first])?;
        }
        for (episode, fact) in (first..).zip(&segment.facts) {
            let is_new = kept.binary_search(&episode).is_err();
            if is_new {
                self.episode(episode, upload, fact)?;
            }
            if let Some(test) = fact.test {
                let contestant = (fact.setup, fact.measure.training_step);
                self.held.push(Held { contestant, episode, number: test.number, is_new });
                if is_new {
                    self.tries.entry(contestant).or_default().push((episode, test));
                }
            }
        }
        Ok((upload, segment.facts.len() - kept.len()))
    }

    /// Returns the id of its first episode, and that of the upload.
    fn new_segment(&mut self, segment: &Checked) -> Answer<(i64, i64)> {
        let (db, count) = (self.db, segment.facts.len());
        let upload = self.id.map_or_else(|| self.new_upload(), Ok)?;
        let take =
            "UPDATE counter SET next_episode = next_episode + ?1 RETURNING next_episode - ?1";
        let first: i64 = db.query_row(take, [count], |row| row.get(0))?;
        let values = params![first, count, upload, segment.digest.as_bytes(), segment.body];
        db.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?)", values)?;
        Ok((first, upload))
    }

    fn new_upload(&mut self) -> Answer<i64> {
        let now = Row::millis(SystemTime::now());
        let times =
            || self.upload.segments.iter().flat_map(|s| &s.facts).map(|fact| fact.measure.time);
        let values = params![now, self.upload.bytes, times().min(), times().max()];
        self.db.execute("INSERT INTO uploads VALUES (NULL, ?, ?, ?, ?)", values)?;
        Ok(*self.id.insert(self.db.last_insert_rowid()))
    }

    fn episode(&mut self, episode: i64, upload: i64, fact: &Fact) -> Answer<()> {
        let ids @ Ids { lot, level, .. } = self.ids_of(episode, upload, fact)?;
        let Measure { time, excess, steps, total_reward, score, training_step, .. } = fact.measure;
        let (merit, seed, help) = (fact.measure.merit(), fact.seed as i64, fact.help.bits());
        let add = "INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        self.db.prepare_cached(add)?.execute(params![
            episode,
            lot,
            level,
            time,
            merit,
            excess,
            steps,
            total_reward,
            score,
            training_step,
            seed,
            help
        ])?;
        self.totals.add(ids, &fact.measure, 1);
        Ok(())
    }

    fn ids_of(&mut self, episode: i64, upload: i64, fact: &Fact) -> Answer<Ids> {
        let (setup, status) = (self.setup(fact.setup)?, fact.measure.status as u8);
        let lot = self.row(
            Key::Lot(fact.setup, status),
            "SELECT id FROM lots WHERE setup = ? AND status = ?",
            "INSERT INTO lots (setup, status) VALUES (?, ?)",
            params![setup, status],
        )?;
        let LevelKey { env, name, shipped, par } = &self.upload.levels[fact.level];
        let level = self.row(
            Key::Level(fact.level),
            "SELECT id FROM levels WHERE env = ? AND name = ? AND shipped = ? AND par IS ?",
            "INSERT INTO levels (env, name, shipped, par) VALUES (?, ?, ?, ?)",
            params![env, name, shipped, par],
        )?;
        Ok(Ids { episode, upload, setup, lot, level })
    }

    fn setup(&mut self, index: usize) -> Answer<i64> {
        if let Some(&id) = self.ids.get(&Key::Setup(index)) {
            return Ok(id);
        }
        let setup = &self.upload.setups[index];
        let run_id = run_id(setup.run_id.as_deref(), setup.run.as_deref());
        self.row(
            Key::Setup(index),
            "SELECT id FROM setups WHERE json = ?5",
            "INSERT INTO setups (env, player, run, run_id, json) VALUES (?, ?, ?, ?, ?)",
            params![setup.env, setup.player, setup.run, run_id, json!(setup)],
        )
    }

    /// The id of a row, which is added if it is not found. Both statements take the same values.
    fn row(&mut self, key: Key, find: &str, add: &str, values: &[&dyn ToSql]) -> Answer<i64> {
        if let Some(&id) = self.ids.get(&key) {
            return Ok(id);
        }
        let found = self.db.prepare_cached(find)?.query_row(values, |row| row.get(0)).optional()?;
        let id = found.map_or_else(|| self.db.prepare_cached(add)?.insert(values), Ok)?;
        self.ids.insert(key, id);
        Ok(id)
    }
}
