//! The summary and the lists of levels and uploads, which read stored sums and never the episodes.

use bitgym_gym::Registry;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::paging::{ListQuery, Paging, bad_cursor};
use super::sql::{date, is_winnable, merged, query_all};
use super::totals::Sums;
use crate::service::problem::ApiResult;

/// The most names of each kind that a summary offers for filtering.
const MAX_NAMES: usize = 500;

pub(crate) fn summary(db: &Connection) -> ApiResult<Value> {
    let names = |query: &str| {
        query_all(db, &format!("{query} ORDER BY 1 LIMIT {MAX_NAMES}"), [], |row| {
            row.get::<_, String>(0)
        })
    };
    let query = "SELECT coalesce(sum(episodes), 0), coalesce(sum(steps), 0) FROM lots";
    let (episodes, steps): (i64, i64) = db.query_row(query, [], |row| row.try_into())?;
    let query = format!("SELECT id, name FROM runs ORDER BY name, id LIMIT {MAX_NAMES}");
    let runs = query_all(db, &query, [], |row| {
        Ok(json!({"id": row.get::<_, String>("id")?, "name": row.get::<_, String>("name")?}))
    })?;
    Ok(json!({
        "episodes": episodes,
        "steps": steps,
        "games": names("SELECT DISTINCT env FROM setups")?,
        "players": names("SELECT DISTINCT player FROM setups")?,
        "runs": names("SELECT DISTINCT run FROM setups WHERE run IS NOT NULL")?,
        "runs_with_ids": runs,
        "tags": names("SELECT DISTINCT value FROM setups, json_each(setups.json, '$.tags')")?,
    }))
}

/// A page of levels, ordered by game and name.
pub(crate) fn levels(
    db: &Connection,
    registry: &Registry,
    list_query: &ListQuery,
) -> ApiResult<Value> {
    let Paging { size, cursor } = list_query.paging;
    let prefix = list_query.prefix.as_deref().unwrap_or_default();
    let query = "SELECT env, name, shipped FROM levels WHERE id = ?";
    let last = query_all(db, query, [cursor], |row| row.try_into())?;
    let (last_env, last_name, shipped): (String, String, i64) =
        match (cursor, last.into_iter().next()) {
            (Some(_), None) => return Err(bad_cursor()),
            (_, last) => last.unwrap_or_default(),
        };
    let query =
        "SELECT DISTINCT env FROM setups WHERE env >= ?1 AND env = coalesce(?2, env) ORDER BY env";
    let envs: Vec<String> =
        query_all(db, query, params![last_env, list_query.game], |row| row.get(0))?;
    let mut rows = Vec::new();
    for env in envs {
        let after =
            Some((&*last_name, shipped)).filter(|_| env == last_env && *last_name >= *prefix);
        let (name, shipped) = after.unwrap_or((prefix, -1));
        let query = "SELECT * FROM levels WHERE env = ?1 AND (name, shipped) > (?2, ?3)
                     AND name < ?4 || char(1114111) ORDER BY name, shipped LIMIT ?5";
        let values = params![env, name, shipped, prefix, size + 1 - rows.len()];
        rows.extend(query_all(db, query, values, |row| {
            let fields = json!({
                "env": env,
                "name": row.get::<_, String>("name")?,
                "shipped": row.get::<_, bool>("shipped")?,
                "par": row.get::<_, Option<u32>>("par")?,
            });
            Ok((row.get("id")?, merged(fields, Sums::means(row, is_winnable(registry, &env))?)))
        })?);
    }
    Ok(list_query.paging.page("levels", rows))
}

/// A page of uploads, the latest first.
pub(crate) fn uploads(db: &Connection, paging: &Paging) -> ApiResult<Value> {
    let query = "
        WITH held AS NOT MATERIALIZED (
            SELECT upload, upload_lots.episodes, player, run_id
            FROM upload_lots JOIN lots ON lots.id = lot JOIN setups ON setups.id = setup
        )
        SELECT id, time, bytes,
        (SELECT sum(episodes) FROM held WHERE upload = uploads.id) AS episodes,
        (SELECT json_group_array(DISTINCT player ORDER BY player) FROM held WHERE upload = uploads.id) AS players,
        (SELECT json_group_array(json_object('id', id, 'name', name) ORDER BY name, id) FROM runs
         WHERE id IN (SELECT run_id FROM held WHERE upload = uploads.id)) AS runs
        FROM uploads WHERE id < ? ORDER BY id DESC LIMIT ?";
    let values = params![paging.cursor.unwrap_or(i64::MAX), paging.size + 1];
    let rows = query_all(db, query, values, |row| {
        let (id, time, bytes, episodes, players, runs): (i64, i64, i64, i64, Value, Value) =
            row.try_into()?;
        let upload = json!({
            "id": id, "time": date(time), "bytes": bytes, "episodes": episodes,
            "players": players, "runs": runs,
        });
        Ok((id, upload))
    })?;
    Ok(paging.page("uploads", rows))
}
