//! Runs and their learning curves, read from the sums alone.

use axum::http::StatusCode;
use bitgym_gym::Registry;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::paging::Listing;
use super::totals::{Sums, TOTALS, point_of};
use super::{all, date, is_winnable, joined};
use crate::service::problem::{Answer, Problem};

const MOST_CURVES: usize = 16;
/// The most ids that a refusal names.
const MOST_CANDIDATES: usize = 8;

/// The ids of the setups that differ from setup `?1` at most in the name of the run.
pub(super) const SETUPS_OF_CURVE: &str = "SELECT b.id FROM setups a
    CROSS JOIN setups b ON b.run_id IS a.run_id AND b.player = a.player AND b.curve = a.curve
    WHERE a.id = ?1";

/// The id under which a recording's run is stored. Without one of its own, its name is all that
/// tells it from others.
pub(super) fn run_id(id: Option<&str>, name: Option<&str>) -> Option<String> {
    let of_name = |name: &str| format!("name-{:.16}", blake3::hash(name.as_bytes()).to_hex());
    id.map(str::to_owned).or_else(|| name.map(of_name))
}

/// The id of the run with this id, or else with this name, or else with episodes under this name.
/// It comes with the run's own name.
pub(super) fn look_up(db: &Connection, key: &str) -> Answer<Option<(String, String)>> {
    for condition in ["id = ?", "name = ?", "id IN (SELECT run_id FROM setups WHERE run = ?)"] {
        let query = format!("SELECT id, name FROM runs WHERE {condition} ORDER BY id");
        let mut runs: Vec<(String, String)> = all(db, &query, [key], |row| row.try_into())?;
        if runs.len() > 1 {
            let ids = Vec::from_iter(runs.iter().take(MOST_CANDIDATES).map(|(id, _)| id.as_str()));
            let (count, ids) = (runs.len(), ids.join(", "));
            return Err(ambiguous(format!("{count} runs are called `{key}`; give an id: {ids}")));
        } else if let Some(run) = runs.pop() {
            return Ok(Some(run));
        }
    }
    Ok(None)
}

fn find(db: &Connection, key: &str) -> Answer<(String, String)> {
    look_up(db, key)?.ok_or_else(|| Problem::not_found(format_args!("run `{key}`")))
}

/// A name that only some of a run's episodes have must not delete the others.
pub(super) fn find_to_delete(db: &Connection, key: &str) -> Answer<String> {
    let (id, name) = find(db, key)?;
    if key != id && key != name {
        let words = format!("`{key}` is part of the run `{name}`; to delete all of it, give {id}");
        return Err(ambiguous(words));
    }
    Ok(id)
}

fn ambiguous(words: String) -> Problem {
    Problem::new(StatusCode::CONFLICT, "ambiguous", words)
}

/// Those that were added to last come first.
pub(crate) fn runs(db: &Connection, registry: &Registry, listing: &Listing) -> Answer<Value> {
    let Listing { game, prefix, paging } = listing;
    let query = "SELECT runs.id, name, max(max_id) AS latest
         FROM runs CROSS JOIN setups ON run_id = runs.id CROSS JOIN lots ON lots.setup = setups.id
         WHERE (?1 IS NULL OR env = ?1) AND (?2 IS NULL OR instr(name, ?2) = 1)
         GROUP BY runs.id HAVING ?3 IS NULL OR latest < ?3 ORDER BY latest DESC LIMIT ?4";
    let found = all(db, query, params![game, prefix, paging.cursor, paging.size + 1], |row| {
        row.try_into()
    })?;
    let rows = found.into_iter().map(|(id, name, latest): (String, String, i64)| {
        Ok((latest, overview(db, registry, &id, &name, game.as_deref())?))
    });
    Ok(paging.page("runs", rows.collect::<Answer<_>>()?))
}

/// A run's figures in each game, or in one.
fn overview(
    db: &Connection,
    registry: &Registry,
    id: &str,
    name: &str,
    game: Option<&str>,
) -> Answer<Value> {
    let lots =
        "setups JOIN lots ON lots.setup = setups.id WHERE run_id = ?1 AND env = coalesce(?2, env)";
    let query = format!("SELECT env, {TOTALS} FROM {lots} GROUP BY env ORDER BY env");
    let by_game = all(db, &query, params![id, game], |row| {
        let env: String = row.get("env")?;
        let winnable = is_winnable(registry, &env);
        Ok(joined(json!({"env": env, "winnable": winnable}), Sums::means(row, winnable)?))
    })?;
    let query = format!(
        "SELECT json_group_array(DISTINCT player ORDER BY player) AS players,
         max(max_time) AS time, {TOTALS} FROM {lots}"
    );
    let run = db.prepare_cached(&query)?.query_row(params![id, game], |row| {
        let mut means = Sums::means(row, by_game.iter().all(|game| game["winnable"] == true))?;
        // Wins, rewards, steps and points are worth something else in each game.
        if by_game.len() > 1 {
            for mean in ["win_rate", "mean_return", "mean_length", "mean_score", "mean_excess"] {
                means[mean] = Value::Null;
            }
        }
        let own = json!({
            "id": id,
            "name": name,
            "games": Vec::from_iter(by_game.iter().map(|game| &game["env"])),
            "by_game": by_game,
            "players": row.get::<_, Value>("players")?,
            "time": date(row.get("time")?),
        });
        Ok(joined(own, means))
    });
    Ok(run?)
}

/// With a learning curve for each of its setups that has training steps, those of training first.
/// Setups that differ only in the run's name share one.
pub(crate) fn run(db: &Connection, registry: &Registry, key: &str) -> Answer<Value> {
    let (id, name) = find(db, key)?;
    let curve = |(setup, env, about): (i64, String, Value)| {
        let query = format!(
            "SELECT step, {TOTALS} FROM points
             WHERE lot IN (SELECT id FROM lots WHERE setup IN ({SETUPS_OF_CURVE}))
             GROUP BY step ORDER BY step"
        );
        let points = all(db, &query, [setup], |row| {
            let (step, span) = point_of(row.get("step")?);
            let steps = json!({"min_step": step, "max_step": step + span - 1});
            let filter = joined(json!({"run": id, "setup": setup}), steps.clone());
            let point = joined(steps, json!({"filter": filter}));
            Ok(joined(point, Sums::means(row, is_winnable(registry, &env))?))
        })?;
        Ok(joined(about, json!({"run": name, "run_id": id, "points": points})))
    };
    let query = "SELECT min(id) AS first, env, json FROM setups WHERE run_id = ?
        AND EXISTS (SELECT 1 FROM lots JOIN points ON lot = lots.id WHERE setup = setups.id)
        GROUP BY curve ORDER BY json ->> 'training' DESC, first LIMIT ?";
    let curves = all(db, query, params![id, MOST_CURVES], |row| row.try_into())?;
    let curves = curves.into_iter().map(curve).collect::<Answer<Vec<_>>>()?;
    Ok(joined(overview(db, registry, &id, &name, None)?, json!({"curves": curves})))
}
