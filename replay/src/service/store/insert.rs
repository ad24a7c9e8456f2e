//! Storing an upload that has been verified.

use std::collections::BTreeMap;
use std::time::SystemTime;

use hashbrown::HashMap;
use rusqlite::{Connection, OptionalExtension, ToSql, params};
use serde_json::{Value, json};

use super::receipt::{self, UploadedTestEpisode};
use super::runs::run_id;
use super::totals::{EpisodeIds, SumUpdates};
use super::{attempts, segments};
use crate::format::SegmentRow;
use crate::service::intake::{
    Contestant, EpisodeMetrics, LevelKey, TestEpisode, Upload, VerifiedEpisode, VerifiedSegment,
};
use crate::service::problem::ApiResult;

/// Stores an upload and returns its receipt. Segments are deduplicated by hash, so a file is stored
/// once even if it is sent again in other pieces or after it has grown. Sending it again also
/// restores deleted episodes.
pub(crate) fn insert(db: &Connection, upload: &Upload) -> ApiResult<Value> {
    let (ids, totals, tries, test_episodes) = Default::default();
    let mut insertion = Insertion { db, upload, id: None, ids, totals, tries, test_episodes };
    let (mut holder, mut stored) = (None, 0);
    for segment in &upload.segments {
        let (upload, added) = insertion.segment(segment)?;
        // The receipt names an upload that gained episodes, if any did.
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
    let (ranked, unranked) = receipt::ranking_report(db, upload, &insertion.test_episodes)?;
    Ok(json!({
        "id": insertion.id.or(holder),
        "episodes": upload.segments.iter().map(|segment| segment.episodes.len()).sum::<usize>(),
        "steps": upload.steps,
        "stored": stored,
        "duplicate": stored == 0,
        "ranked": ranked,
        "unranked": unranked,
    }))
}

/// A cache key for the id of a database row, by its index in the upload.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum RowKey {
    Setup(usize),
    Lot(usize, u8),
    Level(usize),
}

struct Insertion<'a> {
    db: &'a Connection,
    upload: &'a Upload,
    /// The id in `uploads`, which is created for the first new segment.
    id: Option<i64>,
    ids: HashMap<RowKey, i64>,
    totals: SumUpdates,
    /// The new test episodes, with their ids.
    tries: BTreeMap<Contestant, Vec<(i64, TestEpisode)>>,
    test_episodes: Vec<UploadedTestEpisode>,
}

impl Insertion<'_> {
    /// Returns the id of the upload that holds the segment, and the number of episodes added.
    fn segment(&mut self, segment: &VerifiedSegment) -> ApiResult<(i64, usize)> {
        let mut find =
            self.db.prepare_cached("SELECT first, upload FROM segments WHERE digest = ?")?;
        let known = find.query_row([segment.digest.as_bytes()], |row| row.try_into()).optional()?;
        let (first, upload) = known.map_or_else(|| self.new_segment(segment), Ok)?;
        let kept = if known.is_some() { segments::kept(self.db, first)? } else { Vec::new() };
        if known.is_some() && kept.len() < segment.episodes.len() {
            let restore = "UPDATE segments SET body = ? WHERE first = ?";
            self.db.execute(restore, params![segment.body, first])?;
        }
        for (episode, verified) in (first..).zip(&segment.episodes) {
            let is_new = kept.binary_search(&episode).is_err();
            if is_new {
                self.episode(episode, upload, verified)?;
            }
            if let Some(test) = verified.test {
                let contestant = (verified.setup, verified.metrics.training_step);
                self.test_episodes.push(UploadedTestEpisode {
                    contestant,
                    episode,
                    number: test.number,
                    is_new,
                });
                if is_new {
                    self.tries.entry(contestant).or_default().push((episode, test));
                }
            }
        }
        Ok((upload, segment.episodes.len() - kept.len()))
    }

    /// Returns the id of its first episode, and that of the upload.
    fn new_segment(&mut self, segment: &VerifiedSegment) -> ApiResult<(i64, i64)> {
        let (db, count) = (self.db, segment.episodes.len());
        let upload = self.id.map_or_else(|| self.new_upload(), Ok)?;
        let take =
            "UPDATE counter SET next_episode = next_episode + ?1 RETURNING next_episode - ?1";
        let first: i64 = db.query_row(take, [count], |row| row.get(0))?;
        let values = params![first, count, upload, segment.digest.as_bytes(), segment.body];
        db.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?)", values)?;
        Ok((first, upload))
    }

    fn new_upload(&mut self) -> ApiResult<i64> {
        let now = SegmentRow::millis(SystemTime::now());
        let episodes = self.upload.segments.iter().flat_map(|segment| &segment.episodes);
        let times = episodes.map(|episode| episode.metrics.time);
        let values = params![now, self.upload.bytes, times.clone().min(), times.max()];
        self.db.execute("INSERT INTO uploads VALUES (NULL, ?, ?, ?, ?)", values)?;
        Ok(*self.id.insert(self.db.last_insert_rowid()))
    }

    fn episode(&mut self, episode: i64, upload: i64, verified: &VerifiedEpisode) -> ApiResult<()> {
        let ids @ EpisodeIds { lot, level, .. } = self.ids_of(episode, upload, verified)?;
        let EpisodeMetrics { time, excess, steps, total_reward, score, training_step, .. } =
            verified.metrics;
        let (merit, seed, help) =
            (verified.metrics.merit(), verified.seed as i64, verified.help.bits());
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
        self.totals.add(ids, &verified.metrics, 1);
        Ok(())
    }

    fn ids_of(
        &mut self,
        episode: i64,
        upload: i64,
        verified: &VerifiedEpisode,
    ) -> ApiResult<EpisodeIds> {
        let (setup, status) = (self.setup(verified.setup)?, verified.metrics.status as u8);
        let lot = self.row(
            RowKey::Lot(verified.setup, status),
            "SELECT id FROM lots WHERE setup = ? AND status = ?",
            "INSERT INTO lots (setup, status) VALUES (?, ?)",
            params![setup, status],
        )?;
        let LevelKey { env, name, shipped, par } = &self.upload.levels[verified.level];
        let level = self.row(
            RowKey::Level(verified.level),
            "SELECT id FROM levels WHERE env = ? AND name = ? AND shipped = ? AND par IS ?",
            "INSERT INTO levels (env, name, shipped, par) VALUES (?, ?, ?, ?)",
            params![env, name, shipped, par],
        )?;
        Ok(EpisodeIds { episode, upload, setup, lot, level })
    }

    fn setup(&mut self, index: usize) -> ApiResult<i64> {
        if let Some(&id) = self.ids.get(&RowKey::Setup(index)) {
            return Ok(id);
        }
        let setup = &self.upload.setups[index];
        let run_id = run_id(setup.run_id.as_deref(), setup.run.as_deref());
        self.row(
            RowKey::Setup(index),
            "SELECT id FROM setups WHERE json = ?5",
            "INSERT INTO setups (env, player, run, run_id, json) VALUES (?, ?, ?, ?, ?)",
            params![setup.env, setup.player, setup.run, run_id, json!(setup)],
        )
    }

    /// The id of a row, which is added if it is not found. Both statements take the same values.
    fn row(&mut self, key: RowKey, find: &str, add: &str, values: &[&dyn ToSql]) -> ApiResult<i64> {
        if let Some(&id) = self.ids.get(&key) {
            return Ok(id);
        }
        let found = self.db.prepare_cached(find)?.query_row(values, |row| row.get(0)).optional()?;
        let id = found.map_or_else(|| self.db.prepare_cached(add)?.insert(values), Ok)?;
        self.ids.insert(key, id);
        Ok(id)
    }
}
