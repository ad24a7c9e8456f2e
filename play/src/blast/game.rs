//! A game of Blast, which is saved after every move.

use std::time::Duration;

use bitgym_blast::{Objective, Position, Round, quality};
use bitgym_gym::{Action, Error, Result, Task};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::banners::{BannerHistory, MoveSummary};
use super::board::{ACCEPT, BoardView, PieceMove, full_lines};
use super::worlds::{WORLDS, WorldProgress};
use crate::platform::{JobResult, in_background};
use crate::player::Player;
use crate::profile::BlastRecords;
use crate::session::Session;

/// The time between two moves of the bot.
pub const BOT_PACE: Duration = Duration::from_millis(450);

const FILE: &str = "blast.json";
/// The move that puts the first piece into the gap of a person's very first board.
const TUTORIAL_MOVE: PieceMove = PieceMove { slot: 0, cell: 8 * 6 + 3 };

/// A game is saved as its seed and its moves, so it goes on with the same pieces to come.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct SavedGame {
    /// Written as text, since many JSON readers round numbers above 2^53.
    seed: String,
    /// Whether it is the person's first game, which starts on the tutorial board.
    is_first: bool,
    /// The index of the world that it opened in.
    opening: usize,
    /// The person's best score when it began.
    record_before: u64,
    hints: bool,
    bot: bool,
    actions: Vec<Action>,
}

/// The totals of one game.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Statistics {
    /// The pieces placed.
    pub pieces: u64,
    /// The rows and columns cleared.
    pub lines: u64,
    /// The highest combo reached.
    pub best_combo: u64,
    round_lines: usize,
    /// The rounds in a row that had a clear.
    streak: u64,
}

/// What a view animates after a move.
#[derive(Debug, Clone, Copy)]
pub struct MoveEffects {
    /// The cells that were cleared.
    pub cleared: u64,
    /// The points that the move scored.
    pub points: u64,
    /// The key of a message of praise.
    pub banner: Option<&'static str>,
}

/// A person's game of Blast.
pub struct BlastGame {
    /// The episode.
    pub session: Session,
    /// The current position.
    pub view: BoardView,
    /// The totals so far.
    pub statistics: Statistics,
    /// The person's records over all games.
    pub records: BlastRecords,
    /// Only the standard game is saved and sets records. Its task has two levels: the empty board
    /// and the tutorial board.
    is_standard: bool,
    save: SavedGame,
    banners: BannerHistory,
    /// The solver's best play of this round. A move never waits for it.
    best_round: JobResult<Option<Round>>,
}

impl BlastGame {
    /// The saved game if there is one, and else a new game.
    pub(crate) fn resume(
        task: &Task,
        is_standard: bool,
        seed: u64,
        player: Player,
    ) -> Result<Self> {
        let saved = is_standard.then(|| player.saves().load(FILE)).flatten();
        match saved.map(|save| Self::replay(task, is_standard, save, player.clone())) {
            Some(Ok(game)) if !game.save.actions.is_empty() => return Ok(game),
            Some(Err(_)) => player.saves().set_aside(FILE),
            _ => {}
        }
        Self::new(task, is_standard, seed, player)
    }

    fn new(task: &Task, is_standard: bool, seed: u64, player: Player) -> Result<Self> {
        let BlastRecords { moves, opening, best: record_before, .. } = player.profile().blast;
        let (seed, is_first) = (seed.to_string(), is_standard && moves == 0);
        let save = SavedGame { seed, is_first, opening, record_before, ..SavedGame::default() };
        Self::replay(task, is_standard, save, player)
    }

    fn replay(task: &Task, is_standard: bool, save: SavedGame, player: Player) -> Result<Self> {
        let damaged = || Error::Damaged("the saved game cannot be played".into());
        let (seed, records) = (save.seed.parse().map_err(|_| damaged())?, player.profile().blast);
        let mut session = Session::new(task, seed, Some(save.is_first.into()), player)?;
        (session.help.hints, session.help.bot) = (save.hints, save.bot);
        session.already_recorded = save.actions.len();
        let (view, actions) = (BoardView::of(session.env()), save.actions.clone());
        let (statistics, banners, best_round) = Default::default();
        let mut game =
            Self { session, view, statistics, records, is_standard, save, banners, best_round };
        for action in actions {
            game.step(action)?.ok_or_else(damaged)?;
        }
        if game.view.score > game.save.record_before {
            // The new record was announced before the game was saved, so mark it as shown.
            game.choose_banner(&MoveSummary { beats_record: true, ..MoveSummary::default() });
        }
        game.solve_new_round();
        Ok(game)
    }

    /// Gives this game up and starts another.
    pub fn restart(&mut self) -> Result<()> {
        let old = &self.session;
        old.leave()?;
        let mut new =
            Self::new(old.env().task(), self.is_standard, old.next_seed(), old.player.clone())?;
        new.session.help.hints = old.daily.is_some() && (old.help.hints || old.help.bot);
        new.session.daily = old.daily.clone();
        *self = new;
        self.save_progress(0, 0);
        Ok(())
    }

    /// The move to suggest at the start of a person's very first game.
    pub fn tutorial_move(&self) -> Option<PieceMove> {
        (self.save.is_first && self.statistics.pieces == 0).then_some(TUTORIAL_MOVE)
    }

    /// The world and the stage that the game has reached.
    pub fn world(&self) -> WorldProgress {
        let seed = self.session.env().episode().seed;
        WorldProgress::new(self.save.opening, seed, self.statistics.lines)
    }

    /// Makes later games open in `world` if it is unlocked, and this one too if it has not begun.
    pub fn choose_opening(&mut self, world: usize) {
        if world < WORLDS.len() && self.records.lines_to_unlock(world).is_none() {
            self.records = self.session.player.update_profile(|it| it.blast.opening = world).blast;
            if self.statistics.pieces == 0 {
                self.save.opening = world;
            }
        }
    }

    /// The first move of the solver's best round.
    pub fn hint(&mut self) -> Option<PieceMove> {
        self.session.help.hints = true;
        PieceMove::of(*Position::of(self.session.env())?.solve(Objective::Lines).actions.first()?)
    }

    /// Plays and saves a move, unless it is illegal.
    pub fn play(&mut self, action: Action) -> Result<Option<MoveEffects>> {
        if self.is_stale() {
            let (old, player) = (&self.session, self.session.player.clone());
            *self = Self::resume(old.env().task(), true, old.next_seed(), player.clone())?;
            player.saves().notify("The saved game has gone on elsewhere. This is where it stands.");
            return Ok(None);
        }
        let before = self.view.clone();
        let Some(mut summary) = self.step(action)? else { return Ok(None) };
        let (lines, record) = (summary.rows + summary.columns, self.save.record_before);
        summary.equals_solver =
            self.best_round.get().and_then(Option::as_ref).is_some_and(|best| {
                best.lines as usize == summary.earlier_lines + lines
                    && best.quality == quality(self.view.board.cells)
            });
        summary.beats_record = self.sets_records() && record > 0 && self.view.score > record;
        self.solve_new_round();
        self.save_progress(1, lines as u64);
        let placed = PieceMove::of(action).map_or(0, |it| before.tray[it.slot].cells << it.cell);
        Ok(Some(MoveEffects {
            cleared: full_lines(before.board.cells | placed),
            points: self.view.score - before.score,
            banner: self.choose_banner(&summary),
        }))
    }

    fn choose_banner(&mut self, summary: &MoveSummary) -> Option<&'static str> {
        self.banners.choose(summary, self.session.player.platform.elapsed())
    }

    /// Whether another page or terminal has saved a game that this one would overwrite.
    fn is_stale(&self) -> bool {
        let saved = self.is_standard.then(|| self.session.player.saves().load(FILE)).flatten();
        saved.is_some_and(|SavedGame { seed, actions, .. }| {
            !actions.is_empty() && (seed != self.save.seed || actions != self.save.actions)
        })
    }

    /// Plays a legal move and counts it in the statistics.
    fn step(&mut self, action: Action) -> Result<Option<MoveSummary>> {
        let Some(events) = self.session.act(action)? else { return Ok(None) };
        let before = std::mem::replace(&mut self.view, BoardView::of(self.session.env()));
        let event = |name: &str| events.iter().find(|event| event["event"] == name);
        let clear = event("cleared").unwrap_or(&Value::Null);
        let [rows, columns] =
            ["rows", "columns"].map(|key| clear[key].as_array().map_or(0, Vec::len));
        let combo = clear["combo"].as_u64().unwrap_or(0);
        let ends_round = action < ACCEPT && before.pieces_left() == 1;

        let totals = &mut self.statistics;
        let earlier_lines = totals.round_lines;
        totals.pieces += u64::from(action < ACCEPT);
        totals.lines += (rows + columns) as u64;
        totals.best_combo = totals.best_combo.max(combo);
        totals.round_lines += rows + columns;
        if ends_round {
            totals.streak = if totals.round_lines > 0 { totals.streak + 1 } else { 0 };
        }
        if event("dealt").is_some() {
            totals.round_lines = 0;
        }
        Ok(Some(MoveSummary {
            rows,
            columns,
            emptied: event("all_clear").is_some(),
            combo,
            ends_round,
            earlier_lines,
            streak: totals.streak,
            legal_moves: [before.legal_moves(), self.view.legal_moves()],
            ..MoveSummary::default()
        }))
    }

    fn solve_new_round(&mut self) {
        if self.view.pieces_left() == self.view.tray.len() {
            let position = Position::of(self.session.env());
            let solve = || Some(position?.solve(Objective::Lines));
            self.best_round = in_background(self.session.player.platform.as_ref(), solve);
        }
    }

    /// A game in which the bot has moved is not the person's own.
    fn sets_records(&self) -> bool {
        self.is_standard && !self.session.help.bot
    }

    /// Saves the game, and adds `moves` and `lines` to the person's totals.
    fn save_progress(&mut self, moves: u64, lines: u64) {
        if !self.is_standard {
            return;
        }
        let session = &self.session;
        (self.save.hints, self.save.bot) = (session.help.hints, session.help.bot);
        self.save.actions = if session.is_over() { Vec::new() } else { session.actions.clone() };
        session.player.saves().save(FILE, &self.save);
        if self.sets_records() {
            let profile = session.player.update_profile(|profile| {
                let records = &mut profile.blast;
                records.moves = records.moves.saturating_add(moves);
                records.lines = records.lines.saturating_add(lines);
                records.best = records.best.max(self.view.score);
                records.reached.insert(self.world().index);
            });
            self.records = profile.blast;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::board::DECLINE;
    use super::*;

    #[test]
    fn the_solver_plays_brilliant_rounds_and_the_statistics_follow() {
        let task = bitgym_suite::registry().task("blast").unwrap().build().unwrap();
        let mut game = BlastGame::new(&task, false, 1, crate::testing::player()).unwrap();
        let mut lines = 0;
        for _ in 0..30 {
            let round = Position::of(game.session.env()).unwrap().solve(Objective::Lines);
            let play = |&action: &Action| {
                game.banners = BannerHistory::default();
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
