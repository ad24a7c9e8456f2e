//! Leaderboards: the ranked attempts, best first.

use std::collections::BTreeSet;

use bitgym_gym::Registry;
use rusqlite::{Connection, Row};
use serde_json::{Value, json};

use super::sql::{date, is_winnable, merged, query_all};
use super::totals::Sums;
use crate::service::intake::TEST_EPISODES;
use crate::service::problem::ApiResult;

/// The most entries of a class on a leaderboard.
const MAX_ENTRIES: usize = 100;
/// Means that are closer than this differ only by the rounding of their sums.
const TIE: f64 = 1e-9;

/// A board for each game, options and class. Wins count first, then the score or else the return,
/// then the steps over par. Equal results share a rank.
pub(crate) fn leaderboards(
    db: &Connection,
    registry: &Registry,
    game: Option<&str>,
) -> ApiResult<Value> {
    let query = format!(
        "SELECT * FROM (
            SELECT attempts.id, board, training_step, upload, episodes, wins, steps, returns,
            scores, scored, excess, measured, env, run_id, json, json ->> 'class' AS class, time,
            rank() OVER (
                PARTITION BY board, json ->> 'class'
                ORDER BY wins DESC, round(iif(scored, scores, returns), 6) DESC, excess
            ) AS rank
            FROM attempts JOIN setups ON setups.id = setup JOIN uploads ON uploads.id = upload
            WHERE ranked AND env = coalesce(?, env)
         ) WHERE rank <= {MAX_ENTRIES} ORDER BY board, class, rank, id"
    );
    let rows = query_all(db, &query, [game], |row| {
        let class: String = row.get("class")?;
        let board = merged(row.get("board")?, json!({"class": class, "episodes": TEST_EPISODES}));
        let standing = json!({
            "rank": row.get::<_, i64>("rank")?,
            "upload": row.get::<_, i64>("upload")?,
            "time": date(row.get("time")?),
            "options": row.get::<_, Value>("json")?["options"],
            "filter": {"entry": row.get::<_, i64>("id")?},
        });
        let means = Sums::means(row, is_winnable(registry, &row.get::<_, String>("env")?))?;
        Ok((board, [standing, means].into_iter().fold(entrant(row)?, merged)))
    })?;
    let boards = rows.chunk_by(|a, b| a.0 == b.0).map(|rows| {
        let entries = Vec::from_iter(rows.iter().take(MAX_ENTRIES).map(|(_, entry)| entry));
        let (ranked_by, deciding) = criteria(&entries);
        let fields = json!({"ranked_by": ranked_by, "deciding": deciding, "entries": entries});
        merged(rows[0].0.clone(), fields)
    });
    Ok(json!({"leaderboards": Vec::from_iter(boards)}))
}

/// The fields by which a board ranks, in order, and the first in which its entries differ.
fn criteria(entries: &[&Value]) -> (Vec<&'static str>, &'static str) {
    let has = |field: &str| entries.iter().any(|entry| !entry[field].is_null());
    let merit = if has("mean_score") { "mean_score" } else { "mean_return" };
    let fields = Vec::from_iter(["win_rate", merit, "mean_excess"].into_iter().filter(|f| has(f)));
    let differs = |field: &&&str| {
        let value = |entry: &Value| entry[**field].as_f64().unwrap_or_default();
        entries.iter().any(|entry| (value(entry) - value(entries[0])).abs() > TIE)
    };
    let deciding = fields.iter().find(differs).or(fields.first()).copied().unwrap_or(merit);
    (fields, deciding)
}

/// The player of an entry, from a row of `attempts` that is joined to its setup.
fn entrant(row: &Row<'_>) -> rusqlite::Result<Value> {
    let setup: Value = row.get("json")?;
    Ok(json!({
        "id": row.get::<_, i64>("id")?,
        "env": setup["env"],
        "player": setup["player"],
        "run": setup["run"],
        "run_id": row.get::<_, Option<String>>("run_id")?,
        "tags": setup["tags"],
        "training_step": row.get::<_, Option<i64>>("training_step")?,
    }))
}

/// The leaderboard entries among `attempts`.
pub(super) fn entries_among(db: &Connection, attempts: &BTreeSet<i64>) -> ApiResult<Vec<Value>> {
    let query = "SELECT attempts.id, training_step, run_id, json
        FROM attempts JOIN setups ON setups.id = setup
        WHERE ranked AND attempts.id IN (SELECT value FROM json_each(?)) ORDER BY attempts.id";
    query_all(db, query, [json!(attempts)], entrant)
}
