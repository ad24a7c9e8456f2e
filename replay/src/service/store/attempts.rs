//! Putting tries together into attempts at a test, and deciding which of those are ranked.
//!
//! An upload that holds a whole test is an attempt of its own. Parts of a test gather in the
//! player's one open attempt, until that is whole. Attempts with the same moves are merged, and one
//! with two different tries at an episode is not ranked. So the order of episodes decides nothing.
//! An attempt that has lost episodes takes copies of them from the player's other attempts.

use std::collections::{BTreeMap, BTreeSet};

use bitgym_gym::Status;
use rusqlite::{Connection, OptionalExtension, params};
use serde_json::Value;

use super::all;
use super::episodes::measure;
use super::runs::SETUPS_OF_CURVE;
use super::totals::Sums;
use crate::service::intake::{TEST_EPISODES, Try};
use crate::service::problem::Answer;

/// A setup's id and a training step: one player at one stage.
pub(super) type Player = (i64, Option<i64>);

/// Adds a player's tries from one upload, each with its episode's id.
pub(super) fn enter(
    db: &Connection,
    player @ (setup, step): Player,
    board: &Value,
    tries: &[(i64, Try)],
) -> Answer<()> {
    let is_part = BTreeSet::from_iter(tries.iter().map(|(_, it)| it.number)).len() < TEST_EPISODES;
    let known = if is_part { continued_by(db, player, tries)? } else { None };
    let add = "INSERT INTO attempts (board, setup, training_step, open) VALUES (?, ?, ?, ?)";
    let attempt = known
        .map_or_else(|| db.prepare_cached(add)?.insert(params![board, setup, step, is_part]), Ok)?;
    let mut add = db.prepare_cached("INSERT INTO tries VALUES (?, ?, ?, ?)")?;
    for (episode, Try { number, digest }) in tries {
        add.execute(params![episode, attempt, number, digest])?;
    }
    let query = "SELECT sibling FROM sibling_attempts
                 WHERE attempt = ? AND digests IS NOT NULL AND NOT ranked AND flaw IS NULL";
    let broken: Vec<i64> = all(db, query, [attempt], |row| row.get(0))?;
    [attempt].into_iter().chain(broken).try_for_each(|attempt| settle(db, attempt))
}

/// The attempt that a part of a test belongs to: one that has lost these very episodes, or else
/// the open one. The run may have had another name when that began.
fn continued_by(
    db: &Connection,
    (setup, step): Player,
    tries: &[(i64, Try)],
) -> Answer<Option<i64>> {
    let own = format!("setup IN ({SETUPS_OF_CURVE}) AND training_step IS ?2");
    let query = &format!(
        "SELECT id, digests FROM attempts
         WHERE {own} AND digests IS NOT NULL AND NOT ranked AND flaw IS NULL ORDER BY id"
    );
    let broken: Vec<(i64, Vec<u8>)> = all(db, query, params![setup, step], |row| row.try_into())?;
    for (attempt, digests) in broken {
        let digests = digests.as_chunks().0;
        if tries.iter().all(|(_, it)| digests.get(it.number) == Some(&it.digest.to_le_bytes())) {
            return Ok(Some(attempt));
        }
    }
    let query = &format!("SELECT id FROM attempts WHERE {own} AND open");
    Ok(db.prepare_cached(query)?.query_row(params![setup, step], |row| row.get(0)).optional()?)
}

/// What the tries of an attempt add up to. Copies of an episode count once.
#[derive(Default)]
struct Tally {
    /// By the number of the episode.
    digests: BTreeMap<usize, i64>,
    sums: Sums,
    is_retried: bool,
    is_helped: bool,
    is_unfinished: bool,
}

impl Tally {
    fn of(db: &Connection, attempt: i64) -> Answer<Self> {
        let mut query = db.prepare_cached(
            "SELECT number, digest, e.*, status FROM tries
             JOIN episodes e ON e.id = episode JOIN lots ON lots.id = e.lot
             WHERE attempt = ? ORDER BY number",
        )?;
        let (mut rows, mut tally) = (query.query([attempt])?, Self::default());
        while let Some(row) = rows.next()? {
            let (digest, episode) = (row.get("digest")?, measure(row)?);
            match tally.digests.insert(row.get("number")?, digest) {
                Some(other) => tally.is_retried |= other != digest,
                None => tally.sums.add(&episode, 1),
            }
            tally.is_helped |= row.get::<_, u8>("help")? != 0;
            tally.is_unfinished |= episode.status == Status::Playing;
        }
        Ok(tally)
    }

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

/// Makes an attempt whole again, if the player's other attempts have a copy of each episode that it
/// has lost.
fn replace_lost_tries(db: &Connection, attempt: i64) -> Answer<()> {
    let query = "SELECT digests FROM attempts WHERE id = ? AND digests IS NOT NULL";
    let digests: Vec<Vec<u8>> = all(db, query, [attempt], |row| row.get(0))?;
    let digests = digests.iter().flat_map(|digests| digests.as_chunks().0);
    let mut lost = BTreeMap::from_iter(digests.map(|it| i64::from_le_bytes(*it)).enumerate());
    for number in
        all(db, "SELECT number FROM tries WHERE attempt = ?", [attempt], |row| row.get(0))?
    {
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

/// Brings an attempt up to date with its tries, after some have come or gone.
pub(super) fn settle(db: &Connection, attempt: i64) -> Answer<()> {
    replace_lost_tries(db, attempt)?;
    let tally = Tally::of(db, attempt)?;
    let is_whole = tally.digests.len() == TEST_EPISODES;
    let digests = (is_whole && !tally.is_retried)
        .then(|| Vec::from_iter(tally.digests.values().flat_map(|digest| digest.to_le_bytes())));
    let (has_class, twin): (bool, Option<i64>) = db.query_row(
        "SELECT json ->> 'class' IS NOT NULL, (
            SELECT sibling FROM sibling_attempts WHERE attempt = ?1 AND digests = ?2
         ) FROM attempts own JOIN setups ON setups.id = own.setup WHERE own.id = ?1",
        params![attempt, digests],
        |row| row.try_into(),
    )?;
    if let Some(twin) = twin {
        db.execute("UPDATE OR REPLACE tries SET attempt = ? WHERE attempt = ?", [twin, attempt])?;
        settle(db, twin)?;
    }
    if twin.is_some() || tally.digests.is_empty() {
        db.execute("DELETE FROM attempts WHERE id = ?", [attempt])?;
        return Ok(());
    }
    let flaw = tally.flaw(has_class).filter(|_| is_whole);
    let rest = ", ranked = ?10, flaw = ?11, digests = coalesce(?12, digests),
        open = open AND ?12 IS NULL, upload = (
            SELECT upload FROM segments
            WHERE first <= (SELECT min(episode) FROM tries WHERE attempt = ?9) ORDER BY first DESC
        ), setup = (
            SELECT lots.setup FROM episodes JOIN lots ON lots.id = lot
            WHERE episodes.id = (SELECT min(episode) FROM tries WHERE attempt = ?9)
        ) WHERE id = ?9";
    let values = params![attempt, is_whole && flaw.is_none(), flaw, digests];
    Ok(tally.sums.set_in(db, "attempts", rest, values)?)
}
