//! Blast for a person: the game that is saved, with its statistics, worlds and banners.

mod banners;
mod table;
mod worlds;

use std::thread::{self, JoinHandle};
use std::time::Instant;

use anyhow::{Result, ensure};
use bitgym::blast::{Objective, Position, Round};
use bitgym::replay::Assists;
use bitgym::{Action, Task};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::banners::{Feat, Herald};
pub(crate) use self::table::{Blocks, Offer, Table, full_lines};
pub(crate) use self::worlds::{Place, WORLDS};
pub(crate) use super::profile::BlastRecords;
use super::{Person, Session};

pub(crate) const ACCEPT: Action = 192;
pub(crate) const DECLINE: Action = 193;
const FILE: &str = "blast.json";

/// What a game is played on.
#[derive(Clone)]
pub(crate) enum Venue {
    /// The standard game, which is saved and sets records. The task's levels are the usual start and
    /// the opening of the very first game.
    Home(Task),
    /// Any other options, position or seed.
    Away(Task),
}

/// A game is its seed and its moves, so it goes on with the same pieces to come.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Save {
    /// As text, since many JSON readers round numbers above 2^53.
    seed: String,
    is_first: bool,
    opening: usize,
    record_before: u64,
    hints: bool,
    bot: bool,
    actions: Vec<Action>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(crate) struct Statistics {
    pub pieces: u64,
    pub lines: u64,
    pub best_combo: u64,
    round_lines: usize,
    streak: u64,
}

/// What there is to show of a move.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Effects {
    pub cleared: u64,
    pub points: u64,
    pub banner: Option<&'static str>,
}

pub(crate) struct Game {
    pub session: Session,
    pub table: Table,
    pub statistics: Statistics,
    pub records: BlastRecords,
    venue: Venue,
    save: Save,
    herald: Herald,
    /// The solver's best for this round. A move never waits for it.
    best: Option<JoinHandle<Option<Round>>>,
    person: Person,
}

impl Game {
    /// The saved game if there is one, and else a new one.
    pub(crate) fn resume(venue: Venue, seed: u64, person: Person) -> Result<Self> {
        let saved =
            matches!(venue, Venue::Home(_)).then(|| person.shelf().load::<Save>(FILE)).flatten();
        match saved.map(|save| Self::of(venue.clone(), save, person.clone())) {
            Some(Ok(game)) if !game.save.actions.is_empty() => return Ok(game),
            Some(Err(_)) => person.shelf().set_aside(FILE),
            _ => {}
        }
        Self::new(venue, seed, person)
    }

    pub(crate) fn new(venue: Venue, seed: u64, person: Person) -> Result<Self> {
        let records = person.profile().blast;
        let is_first = records.moves == 0 && matches!(venue, Venue::Home(_));
        let (opening, record_before) = (records.opening, records.best);
        Self::of(
            venue,
            Save { seed: seed.to_string(), is_first, opening, record_before, ..Save::default() },
            person,
        )
    }

    /// Gives this game up for another.
    pub(crate) fn renew(&mut self) -> Result<()> {
        self.session.leave()?;
        let (is_daily, Assists { hints, bot, .. }) = (self.session.is_daily, self.session.help());
        *self = Self::new(self.venue.clone(), self.session.next_seed(), self.person.clone())?;
        self.session.is_daily = is_daily;
        self.session.set_help(Assists::default().hints(is_daily && (hints || bot)));
        self.keep(0, 0);
        Ok(())
    }

    fn of(venue: Venue, save: Save, person: Person) -> Result<Self> {
        let (Venue::Home(task) | Venue::Away(task)) = &venue;
        let mut session =
            Session::new(task, save.seed.parse()?, Some(save.is_first.into()), person.clone())?;
        session.set_help(Assists::default().hints(save.hints).bot(save.bot));
        let (table, records, actions) =
            (Table::of(session.env()), person.profile().blast, save.actions.clone());
        let (statistics, herald) = Default::default();
        let mut game =
            Self { session, table, statistics, records, venue, save, herald, best: None, person };
        for action in actions {
            ensure!(game.step(action)?.is_some(), "a saved move is not legal");
        }
        game.session.inherited = game.save.actions.len();
        if game.table.score > game.save.record_before {
            game.herald.announce(&Feat { beats_record: true, ..Feat::default() }, Instant::now());
        }
        game.think();
        Ok(game)
    }

    pub(crate) fn is_over(&self) -> bool {
        self.session.env().episode().status.is_over()
    }

    /// Whether it is the very first move of the very first game, which comes with a hint.
    pub(crate) fn is_opening(&self) -> bool {
        self.save.is_first && self.statistics.pieces == 0
    }

    pub(crate) fn place(&self) -> Place {
        Place::new(self.save.opening, self.session.env().episode().seed, self.statistics.lines)
    }

    /// Has games open in a world that is unlocked: the next, and this one if it has not begun.
    pub(crate) fn choose_opening(&mut self, world: usize) {
        if self.records.lock_of(world).is_none() {
            self.records = self.person.update(|profile| profile.blast.opening = world).blast;
            self.save.opening = if self.statistics.pieces == 0 { world } else { self.save.opening };
        }
    }

    /// The first move of the solver's best round.
    pub(crate) fn hint(&mut self) -> Option<Action> {
        self.session.set_help(self.session.help().hints(true));
        Position::of(self.session.env())?.solve(Objective::Lines).actions.first().copied()
    }

    /// Plays and saves a move, unless it is not legal.
    pub(crate) fn play(&mut self, action: Action) -> Result<Option<Effects>> {
        if self.is_stale() {
            *self =
                Self::resume(self.venue.clone(), self.session.next_seed(), self.person.clone())?;
            self.person
                .shelf()
                .tell("The saved game has gone on elsewhere. This is where it stands.");
            return Ok(None);
        }
        let (before, lines) = (self.table.clone(), self.statistics.lines);
        let Some(mut feat) = self.step(action)? else { return Ok(None) };
        let best = self.best.take_if(|best| feat.is_third && best.is_finished());
        feat.equals_solver = best.and_then(|best| best.join().ok().flatten()).is_some_and(|best| {
            let own = (
                feat.earlier_lines + feat.rows + feat.columns,
                bitgym::blast::quality(self.table.board.cells),
            );
            (best.lines as usize, best.quality) == own
        });
        feat.beats_record = self.counts()
            && self.save.record_before > 0
            && self.table.score > self.save.record_before;
        self.think();
        self.keep(1, self.statistics.lines - lines);
        let piece = before
            .tray
            .get(usize::from(action / 64))
            .map_or(0, |piece| piece.cells << (action % 64));
        Ok(Some(Effects {
            cleared: full_lines(before.board.cells | piece),
            points: self.table.score - before.score,
            banner: self.herald.announce(&feat, Instant::now()),
        }))
    }

    /// Whether another page or terminal has saved a game that this one would overwrite.
    fn is_stale(&self) -> bool {
        let saved =
            matches!(self.venue, Venue::Home(_)).then(|| self.person.shelf().load::<Save>(FILE));
        saved.flatten().is_some_and(|Save { seed, actions, .. }| {
            !actions.is_empty() && (seed != self.save.seed || actions != self.save.actions)
        })
    }

    fn step(&mut self, action: Action) -> Result<Option<Feat>> {
        let Some(events) = self.session.act(action)? else { return Ok(None) };
        let before = std::mem::replace(&mut self.table, Table::of(self.session.env()));
        let event = |name: &str| events.iter().find(|event| event["event"] == name);
        let clear = event("cleared").unwrap_or(&Value::Null);
        let [rows, columns] =
            ["rows", "columns"].map(|key| clear[key].as_array().map_or(0, Vec::len));
        let (is_third, combo) =
            (action < ACCEPT && before.pieces_left() == 1, clear["combo"].as_u64().unwrap_or(0));
        let all = &mut self.statistics;
        let earlier_lines = all.round_lines;
        (all.pieces, all.lines) =
            (all.pieces + u64::from(action < ACCEPT), all.lines + (rows + columns) as u64);
        (all.best_combo, all.round_lines) =
            (all.best_combo.max(combo), earlier_lines + rows + columns);
        if is_third {
            all.streak = if all.round_lines > 0 { all.streak + 1 } else { 0 };
        }
        all.round_lines *= usize::from(event("dealt").is_none());
        let (emptied, streak, moves) =
            (event("all_clear").is_some(), all.streak, [before.moves(), self.table.moves()]);
        Ok(Some(Feat {
            rows,
            columns,
            emptied,
            combo,
            is_third,
            earlier_lines,
            streak,
            moves,
            ..Feat::default()
        }))
    }

    fn think(&mut self) {
        if self.table.pieces_left() == self.table.tray.len() {
            let position = Position::of(self.session.env());
            self.best =
                thread::Builder::new().spawn(|| Some(position?.solve(Objective::Lines))).ok();
        }
    }

    /// Whether it sets records: a bot's moves are not the person's.
    fn counts(&self) -> bool {
        matches!(self.venue, Venue::Home(_)) && !self.session.help().bot
    }

    /// Saves the game, and adds so many moves and lines to the records.
    fn keep(&mut self, moves: u64, lines: u64) {
        if matches!(self.venue, Venue::Away(_)) {
            return;
        }
        let Assists { hints, bot, .. } = self.session.help();
        let actions = if self.is_over() { Vec::new() } else { self.session.played().to_vec() };
        self.save = Save { hints, bot, actions, ..std::mem::take(&mut self.save) };
        self.person.shelf().save(FILE, &self.save);
        if self.counts() {
            let profile = self.person.update(|profile| {
                let records = &mut profile.blast;
                (records.moves, records.lines) =
                    (records.moves.saturating_add(moves), records.lines.saturating_add(lines));
                records.best = records.best.max(self.table.score);
                records.reached.insert(self.place().world);
            });
            self.records = profile.blast;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use bitgym::gym::Trajectory;
    use bitgym::replay::About;

    use super::*;
    use crate::human::Shelf;

    #[test]
    fn the_solver_plays_brilliant_rounds_and_the_statistics_follow() {
        let (scribe, shelf) = (
            Arc::new(|_: &_, _: &Trajectory<'_>, _: &_| Ok(())),
            Arc::new(Shelf::new(None).into()),
        );
        let person = Person { about: About::new("ada"), scribe, shelf };
        let task = bitgym::registry().task("blast").unwrap().build().unwrap();
        let (mut game, mut lines) = (Game::new(Venue::Away(task), 1, person).unwrap(), 0);
        for _ in 0..30 {
            let round = Position::of(game.session.env()).unwrap().solve(Objective::Lines);
            while !game.best.as_ref().unwrap().is_finished() {
                thread::yield_now();
            }
            let play = |&action: &Action| {
                game.herald = Herald::default();
                game.play(action).unwrap().unwrap().banner
            };
            let last = round.actions.iter().map(play).fold(None, |_, banner| banner);
            assert_eq!(last, Some(if round.board == 0 { "perfect_round" } else { "brilliant" }));
            lines += u64::from(round.lines);
            game.play(DECLINE).unwrap();
        }
        assert_eq!((game.statistics.pieces, game.statistics.lines), (90, lines));
    }
}
