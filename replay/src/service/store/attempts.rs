//! Putting tries together into attempts at a test, and deciding which of those are ranked.
//!
//! An upload that holds a whole test is an attempt of its own. Parts of a test gather in the
//! player's one open attempt, until that is whole. Attempts with the same moves are merged, and one
//! with two different tries at an episode is not ranked. So the order of episodes decides nothing.

use std::collections::{BTreeMap, BTreeSet};

use bitgym_gym::Status;
use rusqlite::{Connection, OptionalExtension, params};
use serde_json::Value;

use super::all;
use super::episodes::measure;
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
    settle(db, attempt)
}

/// The attempt that a part of a test belongs to: one that has lost these very episodes, or else
/// the open one.
fn continued_by(
    db: &Connection,
    (setup, step): Player,
    tries: &[(i64, Try)],
) -> Answer<Option<i64>> {
    let query = "SELECT id, digests FROM attempts WHERE setup = ? AND training_step IS ?
                 AND digests IS NOT NULL AND NOT ranked AND flaw IS NULL ORDER BY id";
    let broken: Vec<(i64, Vec<u8>)> = all(db, query, params![setup, step], |row| row.try_into())?;
    for (attempt, digests) in broken {
        let digests = digests.as_chunks().0;
        if tries.iter().all(|(_, it)| digests.get(it.number) == Some(&it.digest.to_le_bytes())) {
            return Ok(Some(attempt));
        }
    }
    let query = "SELECT id FROM attempts WHERE setup = ? AND training_step IS ? AND open";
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

/// Brings an attempt up to date with its tries, after some have come or gone.
pub(super) fn settle(db: &Connection, attempt: i64) -> Answer<()> {
    let tally = Tally::of(db, attempt)?;
    let is_whole = tally.digests.len() == TEST_EPISODES;
    let digests = (is_whole && !tally.is_retried)
        .then(|| Vec::from_iter(tally.digests.values().flat_map(|digest| digest.to_le_bytes())));
    let (has_class, twin): (bool, Option<i64>) = db.query_row(
        "SELECT json ->> 'class' IS NOT NULL, (
            SELECT id FROM attempts WHERE setup = own.setup AND training_step IS own.training_step
            AND id != own.id AND digests = ?2
         ) FROM attempts own JOIN setups ON setups.id = own.setup WHERE own.id = ?1",
        params![attempt, digests],
        |row| row.try_into(),
    )?;
    if let Some(twin) = twin {
        db.execute("UPDATE tries SET attempt = ? WHERE attempt = ?", [twin, attempt])?;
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
        ) WHERE id = ?9";
    let values = params![attempt, is_whole && flaw.is_none(), flaw, digests];
    Ok(tally.sums.set_in(db, "attempts", rest, values)?)
}
