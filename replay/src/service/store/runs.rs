//! Runs and their learning curves, computed from stored sums.

use axum::http::StatusCode;
use bitgym_gym::Registry;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::paging::ListQuery;
use super::sql::{date, is_winnable, merged, query_all};
use super::totals::{Sums, TOTALS, bucket_of};
use crate::service::problem::{ApiResult, Problem};

const MAX_CURVES: usize = 16;
/// The most ids that the error for an ambiguous name lists.
const MAX_CANDIDATES: usize = 8;

/// The ids of the setups that differ from setup `?1` at most in the name of the run.
pub(super) const SETUPS_OF_CURVE: &str = "SELECT b.id FROM setups a
    CROSS JOIN setups b ON b.run_id IS a.run_id AND b.player = a.player AND b.curve = a.curve
    WHERE a.id = ?1";

/// The id under which a recording's run is stored: its own, or else a hash of its name.
pub(super) fn run_id(id: Option<&str>, name: Option<&str>) -> Option<String> {
    let of_name = |name: &str| format!("name-{:.16}", blake3::hash(name.as_bytes()).to_hex());
    id.map(str::to_owned).or_else(|| name.map(of_name))
}

/// Finds a run by its id, or else its current name, or else an earlier name that some of its
/// episodes have. Returns its id and current name.
pub(super) fn look_up(db: &Connection, key: &str) -> ApiResult<Option<(String, String)>> {
    for condition in ["id = ?", "name = ?", "id IN (SELECT run_id FROM setups WHERE run = ?)"] {
        let query = format!("SELECT id, name FROM runs WHERE {condition} ORDER BY id");
        let mut runs: Vec<(String, String)> = query_all(db, &query, [key], |row| row.try_into())?;
        if runs.len() > 1 {
            let ids = Vec::from_iter(runs.iter().take(MAX_CANDIDATES).map(|(id, _)| id.as_str()));
            let (count, ids) = (runs.len(), ids.join(", "));
            return Err(ambiguous(format!("{count} runs are called `{key}`; give an id: {ids}")));
        } else if let Some(run) = runs.pop() {
            return Ok(Some(run));
        }
    }
    Ok(None)
}

fn find(db: &Connection, key: &str) -> ApiResult<(String, String)> {
    look_up(db, key)?.ok_or_else(|| Problem::not_found(format_args!("run `{key}`")))
}

/// Rejects a run's earlier name: it covers only some of the episodes, and all would be deleted.
pub(super) fn find_to_delete(db: &Connection, key: &str) -> ApiResult<String> {
    let (id, name) = find(db, key)?;
    if key != id && key != name {
        let message =
            format!("`{key}` is part of the run `{name}`; to delete all of it, give {id}");
        return Err(ambiguous(message));
    }
    Ok(id)
}

fn ambiguous(message: String) -> Problem {
    Problem::new(StatusCode::CONFLICT, "ambiguous", message)
}

/// A page of runs, the most recently updated first.
pub(crate) fn runs(
    db: &Connection,
    registry: &Registry,
    list_query: &ListQuery,
) -> ApiResult<Value> {
    let ListQuery { game, prefix, paging } = list_query;
    let query = "SELECT runs.id, name, max(max_id) AS latest
         FROM runs CROSS JOIN setups ON run_id = runs.id CROSS JOIN lots ON lots.setup = setups.id
         WHERE (?1 IS NULL OR env = ?1) AND (?2 IS NULL OR instr(name, ?2) = 1)
         GROUP BY runs.id HAVING ?3 IS NULL OR latest < ?3 ORDER BY latest DESC LIMIT ?4";
    let values = params![game, prefix, paging.cursor, paging.size + 1];
    let found = query_all(db, query, values, |row| row.try_into())?;
    let rows = found.into_iter().map(|(id, name, latest): (String, String, i64)| {
        Ok((latest, overview(db, registry, &id, &name, game.as_deref())?))
    });
    Ok(paging.page("runs", rows.collect::<ApiResult<_>>()?))
}

/// A run's statistics in every game, or only in `game`.
fn overview(
    db: &Connection,
    registry: &Registry,
    id: &str,
    name: &str,
    game: Option<&str>,
) -> ApiResult<Value> {
    let lots =
        "setups JOIN lots ON lots.setup = setups.id WHERE run_id = ?1 AND env = coalesce(?2, env)";
    let query = format!("SELECT env, {TOTALS} FROM {lots} GROUP BY env ORDER BY env");
    let by_game = query_all(db, &query, params![id, game], |row| {
        let env: String = row.get("env")?;
        let winnable = is_winnable(registry, &env);
        Ok(merged(json!({"env": env, "winnable": winnable}), Sums::means(row, winnable)?))
    })?;
    let query = format!(
        "SELECT json_group_array(DISTINCT player ORDER BY player) AS players,
         max(max_time) AS time, {TOTALS} FROM {lots}"
    );
    let run = db.prepare_cached(&query)?.query_row(params![id, game], |row| {
        let mut means = Sums::means(row, by_game.iter().all(|game| game["winnable"] == true))?;
        // Means are not comparable across games.
        if by_game.len() > 1 {
            for mean in ["win_rate", "mean_return", "mean_length", "mean_score", "mean_excess"] {
                means[mean] = Value::Null;
            }
        }
        let fields = json!({
            "id": id,
            "name": name,
            "games": Vec::from_iter(by_game.iter().map(|game| &game["env"])),
            "by_game": by_game,
            "players": row.get::<_, Value>("players")?,
            "time": date(row.get("time")?),
        });
        Ok(merged(fields, means))
    });
    Ok(run?)
}

/// One run, with a learning curve for each setup that has training steps. Training curves come
/// before evaluations. Setups that differ only in the run's name share a curve.
pub(crate) fn run(db: &Connection, registry: &Registry, key: &str) -> ApiResult<Value> {
    let (id, name) = find(db, key)?;
    let curve = |(setup, env, setup_json): (i64, String, Value)| {
        let query = format!(
            "SELECT step, {TOTALS} FROM points
             WHERE lot IN (SELECT id FROM lots WHERE setup IN ({SETUPS_OF_CURVE}))
             GROUP BY step ORDER BY step"
        );
        let points = query_all(db, &query, [setup], |row| {
            let (step, span) = bucket_of(row.get("step")?);
            let steps = json!({"min_step": step, "max_step": step + span - 1});
            let filter = merged(json!({"run": id, "setup": setup}), steps.clone());
            let point = merged(steps, json!({"filter": filter}));
            Ok(merged(point, Sums::means(row, is_winnable(registry, &env))?))
        })?;
        Ok(merged(setup_json, json!({"run": name, "run_id": id, "points": points})))
    };
    let query = "SELECT min(id) AS first, env, json FROM setups WHERE run_id = ?
        AND EXISTS (SELECT 1 FROM lots JOIN points ON lot = lots.id WHERE setup = setups.id)
        GROUP BY curve ORDER BY json ->> 'training' DESC, first LIMIT ?";
    let curves = query_all(db, query, params![id, MAX_CURVES], |row| row.try_into())?;
    let curves = curves.into_iter().map(curve).collect::<ApiResult<Vec<_>>>()?;
    Ok(merged(overview(db, registry, &id, &name, None)?, json!({"curves": curves})))
}
