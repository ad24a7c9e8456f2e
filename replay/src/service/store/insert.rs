//! Storing an upload that has been verified.

use std::time::SystemTime;

use hashbrown::HashMap;
use rusqlite::{Connection, OptionalExtension, ToSql, params};
use serde_json::{Value, json};

use super::totals::{Ids, Totals};
use crate::format::Row;
use crate::service::intake::{Checked, Fact, LevelKey, Measure, Upload};
use crate::service::problem::Answer;

/// Segments that are there already are left out. So a file is stored once, also if it comes again
/// in other portions, or longer. Returns the receipt.
pub(crate) fn insert(db: &Connection, upload: &Upload) -> Answer<Value> {
    let mut insertion =
        Insertion { db, upload, id: None, ids: HashMap::new(), totals: Totals::default() };
    let (mut earlier, mut stored) = (None, 0);
    for segment in &upload.segments {
        let mut find = db.prepare_cached("SELECT upload FROM segments WHERE digest = ?")?;
        match find.query_row([segment.digest.as_bytes()], |row| row.get::<_, i64>(0)).optional()? {
            Some(known) => earlier = earlier.or(Some(known)),
            None => stored += insertion.segment(segment)?,
        }
    }
    insertion.totals.save(db)?;
    if let Some(id) = insertion.id {
        for entry in &upload.entries {
            let setup = insertion.setup(entry.setup)?;
            let add =
                "INSERT INTO entries (board, setup, training_step, upload) VALUES (?, ?, ?, ?)";
            db.execute(add, params![entry.board, setup, entry.training_step, id])?;
            entry.sums.add_to(db, "entries", "WHERE id = ?9", params![db.last_insert_rowid()])?;
        }
    }
    let id = insertion.id.or(earlier);
    let ranked: i64 =
        db.query_row("SELECT count(*) FROM entries WHERE upload = ?", [id], |row| row.get(0))?;
    Ok(json!({
        "id": id,
        "episodes": upload.segments.iter().map(|segment| segment.facts.len()).sum::<usize>(),
        "steps": upload.steps,
        "stored": stored,
        "duplicate": stored == 0,
        "ranked": ranked,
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
}

impl Insertion<'_> {
    fn segment(&mut self, segment: &Checked) -> Answer<usize> {
        let (db, count) = (self.db, segment.facts.len());
        if self.id.is_none() {
            let now = Row::millis(SystemTime::now());
            let times =
                || self.upload.segments.iter().flat_map(|s| &s.facts).map(|fact| fact.measure.time);
            let values = params![now, self.upload.bytes, times().min(), times().max()];
            db.execute("INSERT INTO uploads VALUES (NULL, ?, ?, ?, ?)", values)?;
            self.id = Some(db.last_insert_rowid());
        }
        let take =
            "UPDATE counter SET next_episode = next_episode + ?1 RETURNING next_episode - ?1";
        let first: i64 = db.query_row(take, [count], |row| row.get(0))?;
        let values = params![first, count, self.id, segment.digest.as_bytes(), segment.body];
        db.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?)", values)?;

        let mut add =
            db.prepare_cached("INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for (episode, fact) in (first..).zip(&segment.facts) {
            let ids @ Ids { lot, level, .. } = self.ids_of(episode, fact)?;
            let Measure { time, excess, steps, total_reward, score, training_step, .. } =
                fact.measure;
            let (merit, seed, help) = (fact.measure.merit(), fact.seed as i64, fact.help.bits());
            add.execute(params![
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
        }
        Ok(count)
    }

    fn ids_of(&mut self, episode: i64, fact: &Fact) -> Answer<Ids> {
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
        Ok(Ids { episode, setup, lot, level })
    }

    fn setup(&mut self, index: usize) -> Answer<i64> {
        if let Some(&id) = self.ids.get(&Key::Setup(index)) {
            return Ok(id);
        }
        let setup = &self.upload.setups[index];
        self.row(
            Key::Setup(index),
            "SELECT id FROM setups WHERE json = ?4",
            "INSERT INTO setups (env, player, run, json) VALUES (?, ?, ?, ?)",
            params![setup.env, setup.player, setup.run, json!(setup)],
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
