//! Counting the episodes that a search matches, from the stored sums wherever those tell.

use rusqlite::{Connection, OptionalExtension, params};

use super::{Lot, Search};
use crate::service::problem::Answer;
use crate::service::store::all;
use crate::service::store::totals::point_of;

impl Search {
    pub(super) fn total(&self, db: &Connection, lots: &[Lot]) -> Answer<i64> {
        let mut total = 0;
        for lot in lots {
            for level in self.levels(db, lot)? {
                total += self.count(db, lot, level)?;
            }
        }
        Ok(total)
    }

    fn count(&self, db: &Connection, lot: &Lot, mut level: Option<i64>) -> Answer<i64> {
        // In a game without levels all episodes have the same one, and need not be counted.
        let is_only = "SELECT (SELECT min(level) FROM episodes WHERE lot = ?1) = ?2
                       AND (SELECT max(level) FROM episodes WHERE lot = ?1) = ?2";
        if let Some(id) = level
            && db.prepare_cached(is_only)?.query_row([lot.id, id], |row| row.get(0))?
        {
            level = None;
        }
        match (level.or(self.entry), self.upload, self.has_steps()) {
            (None, None, false) => Ok(lot.episodes),
            (None, None, true) => self.count_by_points(db, lot),
            (None, Some(upload), false) => {
                let query = "SELECT episodes FROM upload_lots WHERE upload = ? AND lot = ?";
                let found = db.prepare_cached(query)?.query_row([upload, lot.id], |row| row.get(0));
                Ok(found.optional()?.unwrap_or(0))
            }
            _ => self.count_in_index(db, lot, level, self.steps(), self.window(db, lot)?),
        }
    }

    /// Only a point that the steps cut through has its episodes counted one by one.
    fn count_by_points(&self, db: &Connection, lot: &Lot) -> Answer<i64> {
        let [min_step, max_step] = self.steps();
        let query = "SELECT step, episodes, min_time, max_time FROM points
                     WHERE lot = ? AND step BETWEEN ? AND ?";
        let points =
            all(db, query, [lot.id, point_of(min_step).0, max_step], |row| row.try_into())?;
        let count = |(first, episodes, from, to): (i64, i64, f64, f64)| {
            let last = first + point_of(first).1 - 1;
            let steps = [first.max(min_step), last.min(max_step)];
            if steps == [first, last] {
                return Ok(episodes);
            }
            self.count_in_index(db, lot, None, steps, ([0, i64::MAX], [from, to]))
        };
        points.into_iter().map(count).sum()
    }

    fn count_in_index(
        &self,
        db: &Connection,
        lot: &Lot,
        level: Option<i64>,
        [min_step, max_step]: [i64; 2],
        ([first, last], [from, to]): ([i64; 2], [f64; 2]),
    ) -> Answer<i64> {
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
        let values = params![lot.id, level, first, last, from, to, min_step, max_step, self.entry];
        Ok(query.query_row(values, |row| row.get(0))?)
    }
}
