//! The filters and the order of an episode search, and the SQL for them.

use std::collections::HashMap;

use crate::Selection;
use crate::service::parameters::Parameters;
use crate::service::problem::{ApiResult, Problem};
use crate::service::store::paging::{bad_cursor, page_size};
use crate::service::store::runs::{SETUPS_OF_CURVE, look_up};
use crate::service::store::sql::query_all;
use crate::service::store::totals::bucket_of;
use bitgym_gym::{Registry, Status};
use rusqlite::{Connection, params};

/// If a partition has fewer episodes of a level than this, sorting them is faster than scanning the
/// sort index for them.
const FEW_EPISODES: i64 = 20_000;

#[derive(Debug, Clone, Copy, PartialEq)]
enum SortColumn {
    Time,
    Score,
    Excess,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Direction {
    Asc,
    Desc,
}

#[derive(Debug)]
pub(crate) struct EpisodeQuery {
    game: Option<String>,
    /// Its id, or a name that no other run has.
    run: Option<String>,
    player: Option<String>,
    level: Option<String>,
    status: Option<Status>,
    tag: Option<String>,
    /// The setup of one learning curve.
    setup: Option<i64>,
    pub(super) entry: Option<i64>,
    pub(super) upload: Option<i64>,
    min_step: Option<i64>,
    max_step: Option<i64>,
    sort: SortColumn,
    order: Direction,
    pub(super) limit: usize,
    cursor: Option<String>,
}

/// An episode's value in the sorted column, and its id. Both are negated for a descending search,
/// so that keys always ascend.
pub(super) type SortKey = (f64, i64);

/// A row of `lots`: the episodes of one setup with one status.
#[derive(Clone)]
pub(super) struct Partition {
    pub id: i64,
    env: String,
    /// How many of its episodes have a value in the sorted column.
    pub episodes: i64,
    /// No episode has a key outside these.
    pub bounds: [SortKey; 2],
    /// With the filter `level`, only this part of it matches.
    pub level: Option<LevelShare>,
}

/// A partition's episodes on one level.
#[derive(Clone, Copy)]
pub(super) struct LevelShare {
    pub id: i64,
    /// How many have a value in the sorted column, if they are few.
    pub episodes: Option<i64>,
}

impl EpisodeQuery {
    pub(crate) fn parse(given: &mut Parameters, registry: &Registry) -> ApiResult<Self> {
        let sorts = [
            ("time", SortColumn::Time),
            ("score", SortColumn::Score),
            ("excess", SortColumn::Excess),
        ];
        let orders = [("desc", Direction::Desc), ("asc", Direction::Asc)];
        let search = Self {
            game: given.game(registry)?,
            run: given.text("run")?,
            player: given.text("player")?,
            level: given.text("level")?,
            status: given.choice("status", &Selection::STATUS_NAMES)?,
            tag: given.text("tag")?,
            setup: given.number("setup")?,
            entry: given.number("entry")?,
            upload: given.number("upload")?,
            min_step: given.number("min_step")?,
            max_step: given.number("max_step")?,
            sort: given.choice("sort", &sorts)?.unwrap_or(SortColumn::Time),
            order: given.choice("order", &orders)?.unwrap_or(Direction::Desc),
            limit: page_size(given)?,
            cursor: given.text("cursor")?,
        };
        if search.sort != SortColumn::Time && (search.has_steps() || search.upload.is_some()) {
            return Err(Problem::bad_request(
                "`min_step`, `max_step` and `upload` only go with `sort=time`",
            ));
        }
        Ok(search)
    }

    /// The least and the greatest training step that are asked for.
    pub(super) fn steps(&self) -> [i64; 2] {
        [self.min_step.unwrap_or(0), self.max_step.unwrap_or(i64::MAX)]
    }

    pub(super) fn column(&self) -> &'static str {
        ["time", "merit", "excess"][self.sort as usize]
    }

    pub(super) fn has_steps(&self) -> bool {
        self.min_step.or(self.max_step).is_some()
    }

    /// Converts a value and an id to a key, and back. Adding 0.0 turns -0.0 into 0.0.
    fn orient(&self, (value, id): SortKey) -> SortKey {
        match self.order {
            Direction::Asc => (value + 0.0, id),
            Direction::Desc => (-value + 0.0, id.saturating_neg()),
        }
    }

    /// The cursor for the page that follows the episode with this key.
    pub(super) fn cursor_after(&self, (value, id): SortKey) -> String {
        format!("{}{:x}.{id}", self.sort as u8, value.to_bits())
    }

    /// Decodes the cursor: the key of the last episode on the previous page.
    pub(super) fn after(&self) -> ApiResult<SortKey> {
        let Some(cursor) = &self.cursor else { return Ok((f64::NEG_INFINITY, 0)) };
        let encoded = cursor.strip_prefix(char::from(b'0' + self.sort as u8));
        let key = encoded.and_then(|encoded| encoded.split_once('.')).and_then(|(value, id)| {
            Some((f64::from_bits(u64::from_str_radix(value, 16).ok()?), id.parse().ok()?))
        });
        let is_ours = |&(value, id): &SortKey| {
            value.is_finite() && (id < 0) == (self.order == Direction::Desc)
        };
        key.filter(is_ours).ok_or_else(bad_cursor)
    }

    /// The partitions that match the filters, ordered by their best possible key.
    pub(super) fn partitions(&self, db: &Connection) -> ApiResult<Vec<Partition>> {
        let column = self.column();
        let episodes = if self.sort == SortColumn::Excess { "measured" } else { "episodes" };
        let mut query = db.prepare_cached(&format!(
            "SELECT lots.id, {episodes}, env, min_{column}, min_id, max_{column}, max_id
             FROM setups JOIN lots ON lots.setup = setups.id
             WHERE min_{column} IS NOT NULL AND (?1 IS NULL OR setup IN ({SETUPS_OF_CURVE}))
             AND (?2 IS NULL OR run_id = ?2) AND (?8 IS NULL OR run = ?8) AND (?6 IS NULL OR env = ?6)
             AND (?7 IS NULL OR setup IN (
                SELECT setup FROM tries CROSS JOIN episodes e ON e.id = episode
                CROSS JOIN lots ON lots.id = e.lot WHERE attempt = ?7
             ))
             AND (?3 IS NULL OR player = ?3) AND (?4 IS NULL OR status = ?4)
             AND (?5 IS NULL OR EXISTS (SELECT 1 FROM json_each(setups.json, '$.tags') WHERE value = ?5))"
        ))?;
        let Self { game, run, player, tag, setup, entry, .. } = self;
        let status = self.status.map(|status| status as i64);
        let (run_id, label) = match run.as_deref().map(|key| look_up(db, key)).transpose()? {
            None => (None, None),
            Some(None) => return Ok(Vec::new()),
            // An earlier name of a run matches only the episodes that were recorded under it.
            Some(Some((id, name))) => {
                let label = run.as_ref().filter(|key| **key != id && **key != name);
                (Some(id), label)
            }
        };
        let values = params![setup, run_id, player, status, tag, game, entry, label];
        let partitions = query.query_map(values, |row| {
            let [a, b] = [(row.get(3)?, row.get(4)?), (row.get(5)?, row.get(6)?)]
                .map(|end| self.orient(end));
            let bounds = if a < b { [a, b] } else { [b, a] };
            Ok(Partition {
                id: row.get(0)?,
                episodes: row.get(1)?,
                env: row.get(2)?,
                bounds,
                level: None,
            })
        })?;
        let mut partitions = partitions.collect::<Result<Vec<_>, _>>()?;
        partitions.sort_by(|a, b| {
            a.bounds[0].0.total_cmp(&b.bounds[0].0).then(a.bounds[0].1.cmp(&b.bounds[0].1))
        });
        match &self.level {
            Some(name) => self.of_level(db, partitions, name),
            None => Ok(partitions),
        }
    }

    /// Narrows each partition to the levels with this name, and drops those that have none.
    fn of_level(
        &self,
        db: &Connection,
        all: Vec<Partition>,
        name: &str,
    ) -> ApiResult<Vec<Partition>> {
        let mut count = db.prepare_cached(&format!(
            "SELECT count(*), count(value) FROM (
                SELECT {} AS value FROM episodes INDEXED BY by_level
                WHERE lot = ? AND level = ? LIMIT {FEW_EPISODES}
             )",
            self.column()
        ))?;
        let (mut levels, mut narrowed) = (HashMap::<_, Vec<i64>>::new(), Vec::new());
        for partition in &all {
            if !levels.contains_key(&partition.env) {
                let query = "SELECT id FROM levels WHERE env = ? AND name = ?";
                let ids = query_all(db, query, [&partition.env, name], |row| row.get(0))?;
                levels.insert(&partition.env, ids);
            }
            for &id in &levels[&partition.env] {
                let (rows, values): (i64, i64) =
                    count.query_row([partition.id, id], |row| row.try_into())?;
                let episodes = (rows < FEW_EPISODES).then_some(values);
                if episodes != Some(0) {
                    narrowed.push(Partition {
                        level: Some(LevelShare { id, episodes }),
                        ..partition.clone()
                    });
                }
            }
        }
        Ok(narrowed)
    }

    /// The ranges of ids and times in which a matching episode must lie. Training steps and uploads
    /// have no index, so they are translated into a range of the time index.
    pub(super) fn window(
        &self,
        db: &Connection,
        partition: &Partition,
    ) -> ApiResult<([i64; 2], [f64; 2])> {
        let (mut ids, mut times) = ([0, i64::MAX], [f64::MIN, f64::MAX]);
        let pair = |row: &rusqlite::Row<'_>| {
            let (low, high): (Option<i64>, Option<i64>) = row.try_into()?;
            Ok([low.unwrap_or(1), high.unwrap_or(0)])
        };
        if self.has_steps() {
            let query = "SELECT min(min_time), max(max_time) FROM points WHERE lot = ? AND step BETWEEN ? AND ?";
            let [min_step, max_step] = self.steps();
            let steps = [partition.id, bucket_of(min_step).0, max_step];
            times = db.prepare_cached(query)?.query_row(steps, pair)?.map(|time| time as f64);
        }
        if let Some(upload) = self.upload {
            let query =
                "SELECT min(first), max(first + episodes - 1) FROM segments WHERE upload = ?";
            ids = db.prepare_cached(query)?.query_row([upload], pair)?;
            let [from, to] = db
                .prepare_cached("SELECT min_time, max_time FROM uploads WHERE id = ?")?
                .query_row([upload], pair)
                .unwrap_or([1, 0]);
            times = [times[0].max(from as f64), times[1].min(to as f64)];
        }
        Ok((ids, times))
    }

    /// The first `limit` keys in a partition that come after the key `after`.
    pub(super) fn keys(
        &self,
        db: &Connection,
        partition: &Partition,
        after: SortKey,
        limit: usize,
    ) -> ApiResult<Vec<SortKey>> {
        let (column, (beyond, order)) =
            (self.column(), [(">", "ASC"), ("<", "DESC")][self.order as usize]);
        let (index, of_level) = match partition.level {
            None => (column, "?2 IS NULL"),
            Some(share) => (if share.episodes.is_some() { "level" } else { column }, "level = ?2"),
        };
        let ([first, last], [low, high]) = self.window(db, partition)?;
        let steps = if self.has_steps() { "training_step BETWEEN ?8 AND ?9" } else { "1" };
        let (index, of_entry) = match self.entry {
            Some(_) => (
                "NOT INDEXED".into(),
                "id IN (SELECT episode FROM ranked_tries WHERE attempt = ?11)",
            ),
            None => (format!("INDEXED BY by_{index}"), "?11 IS NULL"),
        };
        let (value, id) = self.orient(after);
        // SQLite seeks with only one bound on each side, so the cursor and the window are combined
        // here.
        let (near, far) = match self.order {
            Direction::Asc => (value.max(low.next_down()), high),
            Direction::Desc => (value.min(high.next_up()), low),
        };
        // Episodes that tie with the cursor come first. As two queries, both parts can seek in the
        // index.
        let parts = [
            (format!("{column} = ?3 AND id {beyond} ?4"), value),
            (format!("{column} {beyond} ?3 AND ?5 {beyond}= {column}"), near),
        ];
        let mut keys = Vec::new();
        for (part, from) in parts.into_iter().skip(usize::from(self.cursor.is_none())) {
            let mut query = db.prepare_cached(&format!(
                "SELECT {column}, id FROM episodes {index}
                 WHERE lot = ?1 AND {of_level} AND {part} AND +id BETWEEN ?6 AND ?7 AND {steps}
                 AND {of_entry}
                 ORDER BY {column} {order}, id {order} LIMIT ?10"
            ))?;
            let [min_step, max_step] = self.steps();
            let values = params![
                partition.id,
                partition.level.map(|share| share.id),
                from,
                id,
                far,
                first,
                last,
                min_step,
                max_step,
                limit - keys.len(),
                self.entry
            ];
            for key in query.query_map(values, |row| row.try_into())? {
                keys.push(self.orient(key?));
            }
        }
        Ok(keys)
    }
}
