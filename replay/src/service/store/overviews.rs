//! Runs, levels, uploads and leaderboards, read from the sums alone.

use rusqlite::{Connection, Params, Row, params};
use serde::Deserialize;
use serde_json::{Value, json};

use super::totals::{SUMS, Sums, TOTALS, point_of};
use super::{date, joined};
use crate::service::intake::TEST_EPISODES;
use crate::service::limits;
use crate::service::problem::{Answer, Problem};

/// The most names of each kind that a summary offers for filtering.
const MOST_NAMES: usize = 500;
/// The most curves of a run, and the most entries of a class on a leaderboard.
const MOST_CURVES: usize = 16;
const MOST_ENTRIES: usize = 100;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Listing {
    #[serde(alias = "env")]
    pub game: Option<String>,
    /// What the name starts with.
    prefix: Option<String>,
    limit: Option<usize>,
    cursor: Option<i64>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Paging {
    limit: Option<usize>,
    cursor: Option<i64>,
}

pub(crate) fn page_size(limit: Option<usize>) -> Answer<usize> {
    match limit.unwrap_or(limits::PAGE) {
        size @ 1..=limits::LONGEST_PAGE => Ok(size),
        _ => Err(Problem::bad_request(format_args!(
            "`limit` must be from 1 to {}",
            limits::LONGEST_PAGE
        ))),
    }
}

fn all<T>(
    db: &Connection,
    query: &str,
    values: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> Answer<Vec<T>> {
    Ok(db.prepare_cached(query)?.query_map(values, read)?.collect::<Result<_, _>>()?)
}

/// `rows` has one more than fits if another page follows. Each comes with its cursor.
fn page(name: &str, mut rows: Vec<(i64, Value)>, size: usize) -> Value {
    let next = (rows.len() > size).then(|| rows[size - 1].0.to_string());
    rows.truncate(size);
    json!({name: Vec::from_iter(rows.into_iter().map(|(_, row)| row)), "next": next})
}

pub(crate) fn summary(db: &Connection) -> Answer<Value> {
    let names = |query: &str| {
        all(db, &format!("{query} ORDER BY 1 LIMIT {MOST_NAMES}"), [], |row| {
            row.get::<_, String>(0)
        })
    };
    let (episodes, steps): (i64, i64) = db.query_row(
        "SELECT coalesce(sum(episodes), 0), coalesce(sum(steps), 0) FROM lots",
        [],
        |row| row.try_into(),
    )?;
    Ok(json!({
        "episodes": episodes,
        "steps": steps,
        "games": names("SELECT DISTINCT env FROM setups")?,
        "players": names("SELECT DISTINCT player FROM setups")?,
        "runs": names("SELECT DISTINCT run FROM setups WHERE run IS NOT NULL")?,
        "tags": names("SELECT DISTINCT value FROM setups, json_each(setups.json, '$.tags')")?,
    }))
}

/// Those that were added to last come first. `name` picks one.
fn run_rows(
    db: &Connection,
    name: Option<&str>,
    listing: &Listing,
    size: usize,
) -> Answer<Vec<(i64, Value)>> {
    let query = format!(
        "SELECT run, json_group_array(DISTINCT env) AS games, json_group_array(DISTINCT player) AS players,
         max(max_id) AS latest, max(max_time) AS time, {TOTALS}
         FROM setups JOIN lots ON lots.setup = setups.id
         WHERE run = coalesce(?1, run) AND (?2 IS NULL OR env = ?2)
         AND (?3 IS NULL OR instr(run, ?3) = 1)
         GROUP BY run HAVING ?4 IS NULL OR latest < ?4 ORDER BY latest DESC LIMIT ?5"
    );
    all(db, &query, params![name, listing.game, listing.prefix, listing.cursor, size + 1], |row| {
        let own = json!({
            "name": row.get::<_, String>("run")?,
            "games": row.get::<_, Value>("games")?,
            "players": row.get::<_, Value>("players")?,
            "time": date(row.get("time")?),
        });
        Ok((row.get("latest")?, joined(own, Sums::means(row)?)))
    })
}

pub(crate) fn runs(db: &Connection, listing: &Listing) -> Answer<Value> {
    let size = page_size(listing.limit)?;
    Ok(page("runs", run_rows(db, None, listing, size)?, size))
}

/// With a learning curve for each of its setups that has training steps.
pub(crate) fn run(db: &Connection, name: &str) -> Answer<Value> {
    let unfiltered = Listing { game: None, prefix: None, limit: None, cursor: None };
    let found = run_rows(db, Some(name), &unfiltered, 1)?.pop();
    let (_, run) = found.ok_or_else(|| Problem::not_found(format_args!("run `{name}`")))?;
    let query = "SELECT id, json FROM setups WHERE run = ? AND EXISTS (SELECT 1 FROM points WHERE setup = id) LIMIT ?";
    let curve = |(id, setup): (i64, Value)| {
        let query = format!("SELECT step, {SUMS} FROM points WHERE setup = ? ORDER BY step");
        let points = all(db, &query, [id], |row| {
            let (step, span) = point_of(row.get("step")?);
            Ok(joined(json!({"min_step": step, "max_step": step + span - 1}), Sums::means(row)?))
        })?;
        Ok(joined(setup, json!({"points": points})))
    };
    let curves =
        all(db, query, params![name, MOST_CURVES], |row| row.try_into())?.into_iter().map(curve);
    Ok(joined(run, json!({"curves": curves.collect::<Answer<Vec<_>>>()?})))
}

/// By game and name.
pub(crate) fn levels(db: &Connection, listing: &Listing) -> Answer<Value> {
    let (size, prefix) = (page_size(listing.limit)?, listing.prefix.as_deref().unwrap_or_default());
    let last =
        all(db, "SELECT env, name, shipped FROM levels WHERE id = ?", [listing.cursor], |row| {
            row.try_into()
        })?;
    let (last_env, last_name, shipped): (String, String, i64) =
        match (listing.cursor, last.into_iter().next()) {
            (Some(_), None) => {
                return Err(Problem::bad_request("`cursor` is not the `next` of such a page"));
            }
            (_, last) => last.unwrap_or_default(),
        };
    let query =
        "SELECT DISTINCT env FROM setups WHERE env >= ?1 AND env = coalesce(?2, env) ORDER BY env";
    let mut rows = Vec::new();
    for env in all(db, query, params![last_env, listing.game], |row| row.get::<_, String>(0))? {
        let after =
            Some((&*last_name, shipped)).filter(|_| env == last_env && *last_name >= *prefix);
        let (name, shipped) = after.unwrap_or((prefix, -1));
        let query = "SELECT * FROM levels WHERE env = ?1 AND (name, shipped) > (?2, ?3)
                     AND name < ?4 || char(1114111) ORDER BY name, shipped LIMIT ?5";
        rows.extend(all(
            db,
            query,
            params![env, name, shipped, prefix, size + 1 - rows.len()],
            |row| {
                let own = json!({
                    "env": env,
                    "name": row.get::<_, String>("name")?,
                    "shipped": row.get::<_, bool>("shipped")?,
                    "par": row.get::<_, Option<u32>>("par")?,
                });
                Ok((row.get("id")?, joined(own, Sums::means(row)?)))
            },
        )?);
    }
    Ok(page("levels", rows, size))
}

/// The latest first.
pub(crate) fn uploads(db: &Connection, paging: &Paging) -> Answer<Value> {
    let size = page_size(paging.limit)?;
    let query = "SELECT id, time, bytes, (SELECT sum(episodes) FROM segments WHERE upload = id)
                 FROM uploads WHERE id < ? ORDER BY id DESC LIMIT ?";
    let rows = all(db, query, params![paging.cursor.unwrap_or(i64::MAX), size + 1], |row| {
        let (id, time, bytes, episodes): (i64, i64, i64, i64) = row.try_into()?;
        Ok((id, json!({"id": id, "time": date(time), "bytes": bytes, "episodes": episodes})))
    })?;
    Ok(page("uploads", rows, size))
}

/// A board for each game, options and class. Wins count first, then the score or else the return,
/// then the steps over par. Equal results share a rank.
pub(crate) fn leaderboards(db: &Connection, game: Option<&str>) -> Answer<Value> {
    let query = format!(
        "SELECT * FROM (
            SELECT entries.*, json, json ->> 'class' AS class, uploads.time, rank() OVER (
                PARTITION BY board, json ->> 'class'
                ORDER BY wins DESC, iif(scored, scores, returns) DESC, excess
            ) AS rank
            FROM entries JOIN setups ON setups.id = setup JOIN uploads ON uploads.id = upload
            WHERE env = coalesce(?, env)
         ) WHERE rank <= {MOST_ENTRIES} ORDER BY board, class, rank, id"
    );
    let rows = all(db, &query, [game], |row| {
        let setup: Value = row.get("json")?;
        let board =
            joined(row.get("board")?, json!({"class": setup["class"], "episodes": TEST_EPISODES}));
        let entry = json!({
            "rank": row.get::<_, i64>("rank")?,
            "player": setup["player"],
            "run": setup["run"],
            "tags": setup["tags"],
            "training_step": row.get::<_, Option<i64>>("training_step")?,
            "upload": row.get::<_, i64>("upload")?,
            "time": date(row.get("time")?),
        });
        Ok((board, joined(entry, Sums::means(row)?)))
    })?;
    let boards = rows.chunk_by(|a, b| a.0 == b.0).map(|rows| {
        let entries = rows.iter().take(MOST_ENTRIES).map(|(_, entry)| entry);
        joined(rows[0].0.clone(), json!({"entries": Vec::from_iter(entries)}))
    });
    Ok(json!({"leaderboards": Vec::from_iter(boards)}))
}
