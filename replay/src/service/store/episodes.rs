//! Reading one stored episode, as JSON or as a replay.

use rusqlite::{Connection, OptionalExtension, Row};
use serde_json::{Value, json};

use super::segments;
use super::sql::{date, merged};
use crate::format::STATUSES;
use crate::service::intake::EpisodeMetrics;
use crate::service::problem::{ApiResult, Problem};
use crate::{Assists, Replay};

/// Reads a row of `episodes` that is joined to its lot.
pub(super) fn metrics(row: &Row<'_>) -> rusqlite::Result<EpisodeMetrics> {
    Ok(EpisodeMetrics {
        status: STATUSES[row.get::<_, usize>("status")? % STATUSES.len()],
        steps: row.get("steps")?,
        total_reward: row.get("total_reward")?,
        score: row.get("score")?,
        excess: row.get("excess")?,
        time: row.get("time")?,
        training_step: row.get("training_step")?,
    })
}

/// The fields of an [`EpisodeInfo`](crate::EpisodeInfo), with `id` in place of `episode`.
pub(crate) fn episode(db: &Connection, id: i64) -> ApiResult<Value> {
    let mut query = db.prepare_cached(
        "SELECT e.*, lots.status, setups.json, setups.run_id, levels.name, levels.par, shipped,
         EXISTS (SELECT 1 FROM ranked_tries WHERE episode = e.id) AS ranked
         FROM episodes e JOIN lots ON lots.id = e.lot JOIN setups ON setups.id = lots.setup
         JOIN levels ON levels.id = e.level WHERE e.id = ?",
    )?;
    let found = query.query_row([id], |row| {
        let (episode, setup) = (metrics(row)?, row.get::<_, Value>("json")?);
        // The option `split` is meaningless for a level that the user supplied.
        let split = row.get::<_, bool>("shipped")?.then(|| &setup["options"]["split"]);
        let fields = json!({
            "run_id": row.get::<_, Option<String>>("run_id")?,
            "split": split,
            "ranked": row.get::<_, bool>("ranked")?,
            "level": row.get::<_, String>("name")?,
            "par": row.get::<_, Option<u32>>("par")?,
            "episode_seed": (row.get::<_, i64>("seed")? as u64).to_string(),
            "status": episode.status,
            "steps": episode.steps,
            "excess": episode.excess,
            "return": episode.total_reward,
            "score": episode.score,
            "training_step": episode.training_step,
            "time": date(episode.time),
        });
        let parts = [setup, fields, json!(Assists::from_bits(row.get("help")?))];
        Ok(parts.into_iter().fold(json!({"id": id}), merged))
    });
    found.optional()?.ok_or_else(|| Problem::not_found(format_args!("episode {id}")))
}

/// The episode as a replay, with the par that the service trusts and its id as its number.
pub(crate) fn replay(db: &Connection, id: i64) -> ApiResult<Replay> {
    let par = episode(db, id)?["par"].as_u64().map(|par| par as u32);
    let query = "SELECT max(first) FROM segments WHERE first <= ?";
    let first = db.query_row(query, [id], |row| row.get(0))?;
    let kept = segments::kept(db, first)?;
    let segment = segments::read(db, first, kept.len())?;
    let row = kept.binary_search(&id).map(|index| &segment.rows[index]);
    let row = row.map_err(|_| Problem::internal("a segment is missing"))?;
    let replay = segment.replay(row, id as u64);
    Ok(Replay { level: replay.level.with_par(par), ..replay })
}
