//! One stored episode: what is listed of it, and the replay itself.

use rusqlite::{Connection, OptionalExtension, Row};
use serde_json::{Value, json};

use super::{date, joined, segments};
use crate::format::STATUSES;
use crate::service::intake::Measure;
use crate::service::problem::{Answer, Problem};
use crate::{Assists, Replay};

/// Of a row of `episodes` that is joined to its lot.
pub(super) fn measure(row: &Row<'_>) -> rusqlite::Result<Measure> {
    Ok(Measure {
        status: STATUSES[row.get::<_, usize>("status")? % STATUSES.len()],
        steps: row.get("steps")?,
        total_reward: row.get("total_reward")?,
        score: row.get("score")?,
        excess: row.get("excess")?,
        time: row.get("time")?,
        training_step: row.get("training_step")?,
    })
}

/// It has the fields of a [`EpisodeInfo`](crate::EpisodeInfo), with `id` for `episode`.
pub(crate) fn episode(db: &Connection, id: i64) -> Answer<Value> {
    let mut query = db.prepare_cached(
        "SELECT e.*, lots.status, setups.json, setups.run_id, levels.name, levels.par, shipped,
         EXISTS (SELECT 1 FROM ranked_tries WHERE episode = e.id) AS ranked
         FROM episodes e JOIN lots ON lots.id = e.lot JOIN setups ON setups.id = lots.setup
         JOIN levels ON levels.id = e.level WHERE e.id = ?",
    )?;
    let found = query.query_row([id], |row| {
        let (episode, setup) = (measure(row)?, row.get::<_, Value>("json")?);
        // The option says nothing of a level that was given.
        let split = row.get::<_, bool>("shipped")?.then(|| &setup["options"]["split"]);
        let own = json!({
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
        let parts = [setup, own, json!(Assists::from_bits(row.get("help")?))];
        Ok(parts.into_iter().fold(json!({"id": id}), joined))
    });
    found.optional()?.ok_or_else(|| Problem::not_found(format_args!("episode {id}")))
}

/// With the service's own par, and its id for a number.
pub(crate) fn replay(db: &Connection, id: i64) -> Answer<Replay> {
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
