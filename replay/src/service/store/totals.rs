//! Running sums per lot, level, curve point and upload, so that overviews never scan the episodes.

use std::collections::BTreeMap;

use bitgym_gym::Status;
use rusqlite::{Connection, Row, ToSql, params};
use serde_json::{Value, json};

use crate::service::intake::EpisodeMetrics;

/// The columns of a [`Sums`], added up.
pub(super) const TOTALS: &str = "sum(episodes) AS episodes, sum(wins) AS wins, sum(steps) AS steps, \
    sum(returns) AS returns, sum(scores) AS scores, sum(scored) AS scored, sum(excess) AS excess, \
    sum(measured) AS measured";
const ADD: &str = "episodes = episodes + ?1, wins = wins + ?2, steps = steps + ?3, \
    returns = returns + ?4, scores = scores + ?5, scored = scored + ?6, excess = excess + ?7, \
    measured = measured + ?8";
pub(super) const SET: &str = "episodes = ?1, wins = ?2, steps = ?3, returns = ?4, scores = ?5, \
    scored = ?6, excess = ?7, measured = ?8";

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sums {
    episodes: i64,
    wins: i64,
    steps: i64,
    returns: f64,
    /// `scored` counts the episodes that have a score, and `measured` those that have an excess.
    scores: f64,
    scored: i64,
    excess: i64,
    measured: i64,
}

impl Sums {
    /// `sign` is 1 to add the episode, and -1 to remove it.
    pub(super) fn add(&mut self, episode: &EpisodeMetrics, sign: i64) {
        self.episodes += sign;
        self.wins += sign * i64::from(episode.status == Status::Won);
        self.steps += sign * episode.steps;
        self.returns += sign as f64 * episode.total_reward;
        self.scores += sign as f64 * episode.score.unwrap_or(0) as f64;
        self.scored += sign * i64::from(episode.score.is_some());
        self.excess += sign * episode.excess.unwrap_or(0);
        self.measured += sign * i64::from(episode.excess.is_some());
    }

    /// The means of a row that has these columns, under the names that `eval` gives them. A game
    /// that cannot be won has no win rate.
    pub(super) fn means(row: &Row<'_>, winnable: bool) -> rusqlite::Result<Value> {
        let sum = |name| row.get::<_, Option<f64>>(name).map(Option::unwrap_or_default);
        let mean = |name, count| {
            Ok::<_, rusqlite::Error>(Some(sum(name)? / sum(count)?).filter(|mean| mean.is_finite()))
        };
        Ok(json!({
            "episodes": sum("episodes")? as i64,
            "steps": sum("steps")? as i64,
            "wins": sum("wins")? as i64,
            "scored": sum("scored")? as i64,
            "measured": sum("measured")? as i64,
            "win_rate": mean("wins", "episodes")?.filter(|_| winnable),
            "mean_return": mean("returns", "episodes")?,
            "mean_length": mean("steps", "episodes")?,
            "mean_score": mean("scores", "scored")?,
            "mean_excess": mean("excess", "measured")?,
        }))
    }

    /// Runs `statement` with these sums as `?1` to `?8`, and `more` from `?9` on.
    pub(super) fn update(
        &self,
        db: &Connection,
        statement: &str,
        more: &[&dyn ToSql],
    ) -> rusqlite::Result<()> {
        let Self { episodes, wins, steps, returns, scores, scored, excess, measured } = self;
        let own = params![episodes, wins, steps, returns, scores, scored, excess, measured];
        db.prepare_cached(statement)?.execute(&*[own, more].concat()).map(drop)
    }
}

/// A running minimum and maximum.
#[derive(Clone, Copy, Default)]
struct Bounds(Option<f64>, Option<f64>);

impl Bounds {
    fn add(&mut self, value: Option<f64>) {
        if let Some(value) = value {
            self.0 = Some(self.0.unwrap_or(value).min(value));
            self.1 = Some(self.1.unwrap_or(value).max(value));
        }
    }
}

/// SQL that widens the columns `min_NAME` and `max_NAME` to include the parameters `first` and
/// `first + 1`.
fn widen(name: &str, first: usize) -> String {
    let bound = |end, i| {
        format!(", {end}_{name} = coalesce({end}({end}_{name}, ?{i}), {end}_{name}, ?{i})")
    };
    bound("min", first) + &bound("max", first + 1)
}

/// The learning curve's bucket for a training step, as its first step and its width. Buckets are
/// logarithmic, 32 per doubling and at least 4,096 steps wide, so a curve stays short.
pub(super) fn bucket_of(step: i64) -> (i64, i64) {
    let span = 1 << (step.max(1).ilog2().saturating_sub(5)).max(12);
    (step & !(span - 1), span)
}

/// Pending changes to the sums. The maps are ordered, so that rows are updated in index order.
#[derive(Default)]
pub(super) struct SumUpdates {
    lots: BTreeMap<i64, (Sums, [Bounds; 4])>,
    levels: BTreeMap<i64, Sums>,
    points: BTreeMap<(i64, i64), (Sums, Bounds)>,
    /// By upload and lot.
    uploads: BTreeMap<(i64, i64), i64>,
}

/// The ids of an episode and of the rows that it belongs to.
#[derive(Clone, Copy)]
pub(super) struct EpisodeIds {
    pub episode: i64,
    pub upload: i64,
    pub setup: i64,
    pub lot: i64,
    pub level: i64,
}

impl EpisodeIds {
    /// Reads a row of `episodes` that is joined to its lot and its segment.
    pub(super) fn of(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            episode: row.get("id")?,
            upload: row.get("upload")?,
            setup: row.get("setup")?,
            lot: row.get("lot")?,
            level: row.get("level")?,
        })
    }
}

impl SumUpdates {
    pub(super) fn add(&mut self, ids: EpisodeIds, episode: &EpisodeMetrics, sign: i64) {
        let (sums, bounds) = self.lots.entry(ids.lot).or_default();
        let (time, excess) =
            (Some(episode.time as f64), episode.excess.map(|excess| excess as f64));
        sums.add(episode, sign);
        let values = [Some(ids.episode as f64), time, Some(episode.merit()), excess];
        bounds.iter_mut().zip(values).for_each(|(bounds, value)| bounds.add(value));
        self.levels.entry(ids.level).or_default().add(episode, sign);
        *self.uploads.entry((ids.upload, ids.lot)).or_default() += sign;
        if let Some(step) = episode.training_step {
            let (sums, bounds) = self.points.entry((ids.lot, bucket_of(step).0)).or_default();
            sums.add(episode, sign);
            bounds.add(time);
        }
    }

    pub(super) fn save(&self, db: &Connection) -> rusqlite::Result<()> {
        let names = ["id", "time", "merit", "excess"].into_iter().zip((10..).step_by(2));
        let bounds = String::from_iter(names.map(|(name, first)| widen(name, first)));
        let update = format!("UPDATE lots SET {ADD} {bounds} WHERE id = ?9");
        for (lot, (sums, [a, b, c, d])) in &self.lots {
            sums.update(db, &update, params![lot, a.0, a.1, b.0, b.1, c.0, c.1, d.0, d.1])?;
        }
        for (level, sums) in &self.levels {
            sums.update(db, &format!("UPDATE levels SET {ADD} WHERE id = ?9"), params![level])?;
        }
        self.save_points_and_uploads(db)
    }

    pub(super) fn save_points_and_uploads(&self, db: &Connection) -> rusqlite::Result<()> {
        let bounds = widen("time", 11);
        let update = format!("UPDATE points SET {ADD} {bounds} WHERE lot = ?9 AND step = ?10");
        for ((lot, step), (sums, times)) in &self.points {
            db.prepare_cached("INSERT OR IGNORE INTO points (lot, step) VALUES (?, ?)")?
                .execute([lot, step])?;
            sums.update(db, &update, params![lot, step, times.0, times.1])?;
        }
        let add = "INSERT INTO upload_lots VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET episodes = episodes + ?3";
        for ((upload, lot), episodes) in &self.uploads {
            db.prepare_cached(add)?.execute([upload, lot, episodes])?;
        }
        Ok(())
    }
}
