//! Grouping test episodes into attempts, and deciding which attempts are ranked.
//!
//! An upload with a complete test is an attempt of its own. Partial uploads accumulate in the
//! player's one open attempt until it is complete. Attempts with identical actions are merged, and
//! an attempt with two different plays of the same episode is not ranked, so the order of uploads
//! never affects a result. An attempt whose episodes were deleted is repaired with copies from the
//! player's other attempts.

use std::collections::{BTreeMap, BTreeSet};

use bitgym_gym::Status;
use rusqlite::{Connection, OptionalExtension, params};
use serde_json::Value;

use super::episodes::metrics;
use super::runs::SETUPS_OF_CURVE;
use super::sql::query_all;
use super::totals::{SET, Sums};
use crate::service::intake::{TEST_EPISODES, TestEpisode};
use crate::service::problem::ApiResult;

/// A player at one point of its training: the id of its setup, and the training step.
pub(super) type StoredContestant = (i64, Option<i64>);

/// Adds a player's test episodes from one upload, each with its id in `episodes`.
pub(super) fn enter(
    db: &Connection,
    player @ (setup, step): StoredContestant,
    board: &Value,
    tries: &[(i64, TestEpisode)],
) -> ApiResult<()> {
    let is_part = BTreeSet::from_iter(tries.iter().map(|(_, it)| it.number)).len() < TEST_EPISODES;
    let known = if is_part { continued_by(db, player, tries)? } else { None };
    let add = "INSERT INTO attempts (board, setup, training_step, open) VALUES (?, ?, ?, ?)";
    let attempt = known
        .map_or_else(|| db.prepare_cached(add)?.insert(params![board, setup, step, is_part]), Ok)?;
    let mut add = db.prepare_cached("INSERT INTO tries VALUES (?, ?, ?, ?)")?;
    for (episode, TestEpisode { number, digest }) in tries {
        add.execute(params![episode, attempt, number, digest])?;
    }
    let query = "SELECT sibling FROM sibling_attempts
                 WHERE attempt = ? AND digests IS NOT NULL AND NOT ranked AND flaw IS NULL";
    let broken: Vec<i64> = query_all(db, query, [attempt], |row| row.get(0))?;
    [attempt].into_iter().chain(broken).try_for_each(|attempt| refresh(db, attempt))
}

/// The attempt that a partial upload continues: one from which these same episodes were deleted, or
/// else the open one. The run may have been renamed since that attempt began.
fn continued_by(
    db: &Connection,
    (setup, step): StoredContestant,
    tries: &[(i64, TestEpisode)],
) -> ApiResult<Option<i64>> {
    let same_player = format!("setup IN ({SETUPS_OF_CURVE}) AND training_step IS ?2");
    let query = &format!(
        "SELECT id, digests FROM attempts
         WHERE {same_player} AND digests IS NOT NULL AND NOT ranked AND flaw IS NULL ORDER BY id"
    );
    let broken: Vec<(i64, Vec<u8>)> =
        query_all(db, query, params![setup, step], |row| row.try_into())?;
    for (attempt, digests) in broken {
        let digests = digests.as_chunks().0;
        if tries.iter().all(|(_, it)| digests.get(it.number) == Some(&it.digest.to_le_bytes())) {
            return Ok(Some(attempt));
        }
    }
    let query = &format!("SELECT id FROM attempts WHERE {same_player} AND open");
    Ok(db.prepare_cached(query)?.query_row(params![setup, step], |row| row.get(0)).optional()?)
}

/// The sums over an attempt's episodes. Copies of an episode count once.
#[derive(Default)]
struct AttemptTotals {
    /// Keyed by the episode's index in the test.
    digests: BTreeMap<usize, i64>,
    sums: Sums,
    is_retried: bool,
    is_helped: bool,
    is_unfinished: bool,
}

impl AttemptTotals {
    fn of(db: &Connection, attempt: i64) -> ApiResult<Self> {
        let mut query = db.prepare_cached(
            "SELECT number, digest, e.*, status FROM tries
             JOIN episodes e ON e.id = episode JOIN lots ON lots.id = e.lot
             WHERE attempt = ? ORDER BY number",
        )?;
        let (mut rows, mut totals) = (query.query([attempt])?, Self::default());
        while let Some(row) = rows.next()? {
            let (digest, episode) = (row.get("digest")?, metrics(row)?);
            match totals.digests.insert(row.get("number")?, digest) {
                Some(other) => totals.is_retried |= other != digest,
                None => totals.sums.add(&episode, 1),
            }
            totals.is_helped |= row.get::<_, u8>("help")? != 0;
            totals.is_unfinished |= episode.status == Status::Playing;
        }
        Ok(totals)
    }

    /// Why a complete attempt is not ranked, if it is not.
    fn flaw(&self, has_class: bool) -> Option<&'static str> {
        let flaws = [
            (!has_class, "it declares no class of player"),
            (
                self.is_retried,
                "it has different tries at the same episode, as when several agents share a name \
                 and a run; give each its own, or push each test from a file of its own",
            ),
            (self.is_helped, "an episode had undo, hints or a bot"),
            (self.is_unfinished, "an episode is unfinished"),
        ];
        flaws.into_iter().find_map(|(applies, words)| applies.then_some(words))
    }
}

/// Repairs an attempt, if the player's other attempts have a copy of each episode that was deleted
/// from it.
fn replace_lost_tries(db: &Connection, attempt: i64) -> ApiResult<()> {
    let query = "SELECT digests FROM attempts WHERE id = ? AND digests IS NOT NULL";
    let digests: Vec<Vec<u8>> = query_all(db, query, [attempt], |row| row.get(0))?;
    let digests = digests.iter().flat_map(|digests| digests.as_chunks().0);
    let mut lost = BTreeMap::from_iter(digests.map(|it| i64::from_le_bytes(*it)).enumerate());
    let query = "SELECT number FROM tries WHERE attempt = ?";
    for number in query_all(db, query, [attempt], |row| row.get(0))? {
        lost.remove(&number);
    }
    let mut find = db.prepare_cached(
        "SELECT min(episode) FROM tries WHERE number = ?2 AND digest = ?3
         AND attempt IN (SELECT value FROM json_each(?1))",
    )?;
    let query = "SELECT json_group_array(sibling) FROM sibling_attempts WHERE attempt = ?";
    let siblings: String = db.prepare_cached(query)?.query_row([attempt], |row| row.get(0))?;
    let mut copies = Vec::<(i64, usize, i64)>::new();
    for (number, digest) in lost {
        match find.query_row(params![siblings, number, digest], |row| row.get(0))? {
            Some(episode) => copies.push((episode, number, digest)),
            None => return Ok(()),
        }
    }
    let mut add = db.prepare_cached("INSERT INTO tries VALUES (?, ?, ?, ?)")?;
    for (episode, number, digest) in copies {
        add.execute(params![episode, attempt, number, digest])?;
    }
    Ok(())
}

/// Recomputes an attempt's sums and ranking after episodes were added or deleted.
pub(super) fn refresh(db: &Connection, attempt: i64) -> ApiResult<()> {
    replace_lost_tries(db, attempt)?;
    let totals = AttemptTotals::of(db, attempt)?;
    let is_complete = totals.digests.len() == TEST_EPISODES;
    let digests = (is_complete && !totals.is_retried)
        .then(|| Vec::from_iter(totals.digests.values().flat_map(|digest| digest.to_le_bytes())));
    let (has_class, duplicate): (bool, Option<i64>) = db.query_row(
        "SELECT json ->> 'class' IS NOT NULL, (
            SELECT sibling FROM sibling_attempts WHERE attempt = ?1 AND digests = ?2
         ) FROM attempts own JOIN setups ON setups.id = own.setup WHERE own.id = ?1",
        params![attempt, digests],
        |row| row.try_into(),
    )?;
    if let Some(duplicate) = duplicate {
        let merge = "UPDATE OR REPLACE tries SET attempt = ? WHERE attempt = ?";
        db.execute(merge, [duplicate, attempt])?;
        refresh(db, duplicate)?;
    }
    if duplicate.is_some() || totals.digests.is_empty() {
        db.execute("DELETE FROM attempts WHERE id = ?", [attempt])?;
        return Ok(());
    }
    let flaw = totals.flaw(has_class).filter(|_| is_complete);
    let rest = ", ranked = ?10, flaw = ?11, digests = coalesce(?12, digests),
        open = open AND ?12 IS NULL, upload = (
            SELECT upload FROM segments
            WHERE first <= (SELECT min(episode) FROM tries WHERE attempt = ?9) ORDER BY first DESC
        ), setup = (
            SELECT lots.setup FROM episodes JOIN lots ON lots.id = lot
            WHERE episodes.id = (SELECT min(episode) FROM tries WHERE attempt = ?9)
        ) WHERE id = ?9";
    let values = params![attempt, is_complete && flaw.is_none(), flaw, digests];
    Ok(totals.sums.update(db, &format!("UPDATE attempts SET {SET} {rest}"), values)?)
}
