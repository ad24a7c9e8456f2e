//! A page of episodes under any filters and any order, in a time that does not grow with their
//! number.
//!
//! The filters pick lots, and each lot has an index for each order. The lots are read best bound
//! first, until none can have a better episode than the page has.

mod total;

use bitgym_gym::{Registry, Status};
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::episode;
use super::paging::{bad_cursor, page_size};
use super::runs::{SETUPS_OF_CURVE, look_up};
use super::totals::point_of;
use crate::service::parameters::Parameters;
use crate::service::problem::{Answer, Problem};

/// With fewer episodes of a level in a lot, sorting them is quicker than passing over the others.
const FEW: i64 = 20_000;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Sort {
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
pub(crate) struct Search {
    game: Option<String>,
    /// Its id, or a name that no other run has.
    run: Option<String>,
    player: Option<String>,
    level: Option<String>,
    outcome: Option<Status>,
    tag: Option<String>,
    /// One of a run's curves.
    setup: Option<i64>,
    entry: Option<i64>,
    upload: Option<i64>,
    min_step: Option<i64>,
    max_step: Option<i64>,
    sort: Sort,
    order: Direction,
    limit: usize,
    cursor: Option<String>,
}

/// An episode's value in the sorted column, and its id. Both are negated in a descending search,
/// so that the least always comes first.
type Key = (f64, i64);

struct Lot {
    id: i64,
    env: String,
    /// How many of its episodes have a value in the sorted column.
    episodes: i64,
    /// No episode has a key outside these.
    bounds: [Key; 2],
}

pub(crate) fn search(db: &Connection, search: &Search) -> Answer<Value> {
    let (limit, after, lots) = (search.limit, search.after()?, search.lots(db)?);
    let mut page = Vec::<Key>::new();
    for lot in lots.iter().filter(|lot| lot.bounds[1] > after) {
        if page.get(limit).is_some_and(|&last| last < lot.bounds[0]) {
            break;
        }
        for level in search.levels(db, lot)? {
            page.extend(search.keys(db, lot, level, after, limit + 1)?);
        }
        page.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        page.truncate(limit + 1);
    }
    let next = page
        .get(limit)
        .map(|_| page[limit - 1])
        .map(|(value, id)| format!("{}{:x}.{id}", search.sort as u8, value.to_bits()));
    let episodes = page.iter().take(limit).map(|&(_, id)| episode(db, id.abs()));
    let episodes = episodes.collect::<Answer<Vec<_>>>()?;
    Ok(json!({"episodes": episodes, "total": search.total(db, &lots)?, "next": next}))
}

impl Search {
    pub(crate) fn parse(given: &mut Parameters, registry: &Registry) -> Answer<Self> {
        let outcomes = [
            ("won", Status::Won),
            ("lost", Status::Lost),
            ("truncated", Status::Truncated),
            ("unfinished|playing", Status::Playing),
        ];
        let sorts = [
            ("time", Sort::Time),
            ("score", Sort::Score),
            ("excess|over_par|over-par", Sort::Excess),
        ];
        let orders = [("desc", Direction::Desc), ("asc", Direction::Asc)];
        let search = Self {
            game: given.game(registry)?,
            run: given.text("run")?,
            player: given.text("player")?,
            level: given.text("level")?,
            outcome: given.choice("outcome|status", &outcomes)?,
            tag: given.text("tag")?,
            setup: given.number("setup")?,
            entry: given.number("entry")?,
            upload: given.number("upload")?,
            min_step: given.number("min_step")?,
            max_step: given.number("max_step")?,
            sort: given.choice("sort", &sorts)?.unwrap_or(Sort::Time),
            order: given.choice("order", &orders)?.unwrap_or(Direction::Desc),
            limit: page_size(given)?,
            cursor: given.text("cursor")?,
        };
        if search.sort != Sort::Time && (search.has_steps() || search.upload.is_some()) {
            return Err(Problem::bad_request(
                "`min_step`, `max_step` and `upload` only go with `sort=time`",
            ));
        }
        Ok(search)
    }

    /// The least and the greatest training step that are asked for.
    fn steps(&self) -> [i64; 2] {
        [self.min_step.unwrap_or(0), self.max_step.unwrap_or(i64::MAX)]
    }

    fn column(&self) -> &'static str {
        ["time", "merit", "excess"][self.sort as usize]
    }

    fn has_steps(&self) -> bool {
        self.min_step.or(self.max_step).is_some()
    }

    /// From a value and an id to a key, and back. Adding 0 leaves one zero of the two.
    fn turn(&self, (value, id): Key) -> Key {
        match self.order {
            Direction::Asc => (value + 0.0, id),
            Direction::Desc => (-value + 0.0, id.saturating_neg()),
        }
    }

    /// The key of the last episode on the page before.
    fn after(&self) -> Answer<Key> {
        let Some(cursor) = &self.cursor else { return Ok((f64::NEG_INFINITY, 0)) };
        let own = cursor.strip_prefix(char::from(b'0' + self.sort as u8));
        let key = own.and_then(|own| own.split_once('.')).and_then(|(value, id)| {
            Some((f64::from_bits(u64::from_str_radix(value, 16).ok()?), id.parse().ok()?))
        });
        let is_ours =
            |&(value, id): &Key| value.is_finite() && (id < 0) == (self.order == Direction::Desc);
        key.filter(is_ours).ok_or_else(bad_cursor)
    }

    fn lots(&self, db: &Connection) -> Answer<Vec<Lot>> {
        let column = self.column();
        let episodes = if self.sort == Sort::Excess { "measured" } else { "episodes" };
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
        let status = self.outcome.map(|status| status as i64);
        let (run_id, label) = match run.as_deref().map(|key| look_up(db, key)).transpose()? {
            None => (None, None),
            Some(None) => return Ok(Vec::new()),
            // A name that only some of a run's episodes have lists only those.
            Some(Some((id, name))) => {
                let label = run.as_ref().filter(|key| **key != id && **key != name);
                (Some(id), label)
            }
        };
        let values = params![setup, run_id, player, status, tag, game, entry, label];
        let lots = query.query_map(values, |row| {
            let [a, b] =
                [(row.get(3)?, row.get(4)?), (row.get(5)?, row.get(6)?)].map(|end| self.turn(end));
            let bounds = if a < b { [a, b] } else { [b, a] };
            Ok(Lot { id: row.get(0)?, episodes: row.get(1)?, env: row.get(2)?, bounds })
        })?;
        let mut lots = lots.collect::<Result<Vec<_>, _>>()?;
        lots.sort_by(|a, b| {
            a.bounds[0].0.total_cmp(&b.bounds[0].0).then(a.bounds[0].1.cmp(&b.bounds[0].1))
        });
        Ok(lots)
    }

    /// The ids of the levels to search a lot for, or one `None` for all.
    fn levels(&self, db: &Connection, lot: &Lot) -> Answer<Vec<Option<i64>>> {
        let Some(name) = &self.level else { return Ok(vec![None]) };
        let mut query = db.prepare_cached("SELECT id FROM levels WHERE env = ? AND name = ?")?;
        Ok(query.query_map([&lot.env, name], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The least and the greatest id and time that an episode of this lot can have. The steps and
    /// the upload have no index, but say which part of the index of times to read.
    fn window(&self, db: &Connection, lot: &Lot) -> Answer<([i64; 2], [f64; 2])> {
        let (mut ids, mut times) = ([0, i64::MAX], [f64::MIN, f64::MAX]);
        let pair = |row: &rusqlite::Row<'_>| {
            Ok([
                row.get::<_, Option<i64>>(0)?.unwrap_or(1),
                row.get::<_, Option<i64>>(1)?.unwrap_or(0),
            ])
        };
        if self.has_steps() {
            let query = "SELECT min(min_time), max(max_time) FROM points WHERE lot = ? AND step BETWEEN ? AND ?";
            let [min_step, max_step] = self.steps();
            let steps = [lot.id, point_of(min_step).0, max_step];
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

    /// The first `limit` keys of a lot after one.
    fn keys(
        &self,
        db: &Connection,
        lot: &Lot,
        level: Option<i64>,
        after: Key,
        limit: usize,
    ) -> Answer<Vec<Key>> {
        let count =
            "SELECT count(*) FROM (SELECT 1 FROM episodes WHERE lot = ? AND level = ? LIMIT ?)";
        let count = |level| {
            db.prepare_cached(count)?.query_row([lot.id, level, FEW], |row| row.get::<_, i64>(0))
        };
        let (column, (beyond, order)) =
            (self.column(), [(">", "ASC"), ("<", "DESC")][self.order as usize]);
        let (index, of_level) = match level.map(count).transpose()? {
            None => (column, "?2 IS NULL"),
            Some(0) => return Ok(Vec::new()),
            Some(count) => (if count < FEW { "level" } else { column }, "level = ?2"),
        };
        let ([first, last], [low, high]) = self.window(db, lot)?;
        let steps = if self.has_steps() { "training_step BETWEEN ?8 AND ?9" } else { "1" };
        let (index, of_entry) = match self.entry {
            Some(_) => (
                "NOT INDEXED".into(),
                "id IN (SELECT episode FROM ranked_tries WHERE attempt = ?11)",
            ),
            None => (format!("INDEXED BY by_{index}"), "?11 IS NULL"),
        };
        let (value, id) = self.turn(after);
        // One bound on each side, since only one is used for seeking.
        let (near, far) = match self.order {
            Direction::Asc => (value.max(low.next_down()), high),
            Direction::Desc => (value.min(high.next_up()), low),
        };
        // Those that tie with the cursor come first. Asked for apart, both parts are a seek.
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
                lot.id,
                level,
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
                keys.push(self.turn(key?));
            }
        }
        Ok(keys)
    }
}
