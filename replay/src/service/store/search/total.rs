//! Counting the matches of a search, from stored sums where possible.

use rusqlite::{Connection, OptionalExtension, params};

use super::query::{EpisodeQuery, Partition};
use crate::service::problem::ApiResult;
use crate::service::store::sql::query_all;
use crate::service::store::totals::bucket_of;

impl EpisodeQuery {
    pub(super) fn total(&self, db: &Connection, partitions: &[Partition]) -> ApiResult<i64> {
        partitions.iter().map(|partition| self.count(db, partition)).sum()
    }

    fn count(&self, db: &Connection, partition: &Partition) -> ApiResult<i64> {
        let has_other_filters = self.entry.or(self.upload).is_some() || self.has_steps();
        if !has_other_filters
            && let Some(episodes) = partition.level.and_then(|share| share.episodes)
        {
            return Ok(episodes);
        }
        let mut level = partition.level.map(|share| share.id);
        // If the partition has only this level, as in a game without levels, the filter can be
        // dropped.
        let is_only = "SELECT (SELECT min(level) FROM episodes WHERE lot = ?1) = ?2
                       AND (SELECT max(level) FROM episodes WHERE lot = ?1) = ?2";
        if let Some(id) = level
            && db.prepare_cached(is_only)?.query_row([partition.id, id], |row| row.get(0))?
        {
            level = None;
        }
        match (level.or(self.entry), self.upload, self.has_steps()) {
            (None, None, false) => Ok(partition.episodes),
            (None, None, true) => self.count_by_points(db, partition),
            (None, Some(upload), false) => {
                let query = "SELECT episodes FROM upload_lots WHERE upload = ? AND lot = ?";
                let found =
                    db.prepare_cached(query)?.query_row([upload, partition.id], |row| row.get(0));
                Ok(found.optional()?.unwrap_or(0))
            }
            _ => {
                self.count_in_index(db, partition, level, self.steps(), self.window(db, partition)?)
            }
        }
    }

    /// Sums the buckets of the learning curve. Only those at the ends of the step range need their
    /// episodes counted.
    fn count_by_points(&self, db: &Connection, partition: &Partition) -> ApiResult<i64> {
        let [min_step, max_step] = self.steps();
        let query = "SELECT step, episodes, min_time, max_time FROM points
                     WHERE lot = ? AND step BETWEEN ? AND ?";
        let values = [partition.id, bucket_of(min_step).0, max_step];
        let points = query_all(db, query, values, |row| row.try_into())?;
        let count = |(first, episodes, from, to): (i64, i64, f64, f64)| {
            let last = first + bucket_of(first).1 - 1;
            let steps = [first.max(min_step), last.min(max_step)];
            if steps == [first, last] {
                return Ok(episodes);
            }
            self.count_in_index(db, partition, None, steps, ([0, i64::MAX], [from, to]))
        };
        points.into_iter().map(count).sum()
    }

    fn count_in_index(
        &self,
        db: &Connection,
        partition: &Partition,
        level: Option<i64>,
        [min_step, max_step]: [i64; 2],
        ([first, last], [from, to]): ([i64; 2], [f64; 2]),
    ) -> ApiResult<i64> {
        let (index, of_entry) = match (self.entry, level) {
            (Some(_), _) => {
                ("NOT INDEXED", "id IN (SELECT episode FROM ranked_tries WHERE attempt = ?9)")
            }
            (None, Some(_)) => ("INDEXED BY by_level", "?9 IS NULL"),
            (None, None) => ("INDEXED BY by_time", "?9 IS NULL"),
        };
        let of_level = if level.is_some() { "level = ?2" } else { "1" };
        let steps = if self.has_steps() { "training_step BETWEEN ?7 AND ?8" } else { "1" };
        let mut query = db.prepare_cached(&format!(
            "SELECT count({}) FROM episodes {index} WHERE lot = ?1 AND {of_level}
             AND +id BETWEEN ?3 AND ?4 AND time BETWEEN ?5 AND ?6 AND {steps} AND {of_entry}",
            self.column()
        ))?;
        let values =
            params![partition.id, level, first, last, from, to, min_step, max_step, self.entry];
        Ok(query.query_row(values, |row| row.get(0))?)
    }
}
