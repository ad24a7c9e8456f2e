//! The leaderboard of a daily challenge.

use bitgym_gym::{Daily, Task};
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::episodes::episode;
use crate::service::problem::{ApiResult, Problem};

/// Each person's best finished, unassisted play of the day's episode: wins first, then by score,
/// then by the fewest steps. The tag only narrows the search; the level and the seed are checked.
pub(crate) fn daily(db: &Connection, day: &Daily, task: &Task) -> ApiResult<Vec<Value>> {
    let level = task.level(task.env(day.seed()).episode().level).map_err(Problem::internal)?;
    let mut query = db.prepare_cached(
        "SELECT id FROM (
            SELECT e.id, status = 1 AS won, e.merit, e.steps, row_number() OVER (
                PARTITION BY player ORDER BY status = 1 DESC, e.merit DESC, e.steps, e.id
            ) AS try
            FROM setups CROSS JOIN lots ON lots.setup = setups.id
            CROSS JOIN levels ON (levels.env, levels.name, levels.shipped) = (?1, ?2, 1)
            CROSS JOIN episodes e ON e.lot = lots.id AND e.level = levels.id
            WHERE setups.env = ?1 AND json ->> 'class' = 'person' AND json -> 'options' = ?3
            AND EXISTS (SELECT 1 FROM json_each(setups.json, '$.tags') WHERE value = ?4)
            AND status > 0 AND seed = ?5 AND help = 0
         ) WHERE try = 1 ORDER BY won DESC, merit DESC, steps, id LIMIT 100",
    )?;
    let values =
        params![task.spec().id, level.name(), json!(task.options()), day.tag(), day.seed() as i64];
    query.query_map(values, |row| row.get(0))?.map(|id| episode(db, id?)).collect()
}
