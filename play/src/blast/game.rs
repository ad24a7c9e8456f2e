//! A game of Blast, which is saved after every move.

use std::time::Duration;

use bitgym_blast::quality;
use bitgym_gym::{Action, Error, Result, Task};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::banners::{BannerHistory, MoveSummary};
use super::board::{ACCEPT, BoardView, PieceMove, full_lines};
use super::worlds::{WORLDS, WorldProgress};
use crate::job::{SolverAnswer, Work};
use crate::mailbox::{Pending, take_answer};
use crate::player::Player;
use crate::profile::BlastRecords;
use crate::request::{Mode, SaveSlot};
use crate::session::Session;

/// The time between two moves of the bot.
pub const BOT_PACE: Duration = Duration::from_millis(450);

/// The move that puts the first piece into the gap of a person's very first board.
const TUTORIAL_MOVE: PieceMove = PieceMove { slot: 0, cell: 8 * 6 + 3 };

/// A game is saved as its seed and its moves, so it goes on with the same pieces to come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct SavedGame {
    /// See [`SaveSlot::task`].
    #[serde(default, skip_serializing_if = "String::is_empty")]
    task: String,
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
    slot: Option<SaveSlot>,
    /// The game as it was last read or written here.
    save: SavedGame,
    banners: BannerHistory,
    /// The search for the solver's best play of this round. A move never waits for it.
    round_search: Option<Pending<SolverAnswer>>,
}

impl SaveSlot {
    fn blast_game(&self, player: &Player) -> Option<SavedGame> {
        player.saves().load::<SavedGame>(&self.name).filter(|save| save.task == self.task)
    }
}

impl BlastGame {
    /// The saved game if there is one, and else a new game. The classic game's task has two levels:
    /// the empty board and the tutorial board.
    pub(crate) fn resume(
        task: &Task,
        mode: Mode,
        slot: Option<SaveSlot>,
        seed: u64,
        player: Player,
    ) -> Result<Self> {
        let saved = slot.as_ref().and_then(|slot| slot.blast_game(&player));
        let helped = saved.as_ref().is_some_and(|save| save.hints || save.bot);
        if let Some(save) = saved.filter(|save| !save.actions.is_empty()) {
            match (Self::replay(task, mode.clone(), slot.clone(), save, player.clone()), &slot) {
                (Ok(mut game), _) => return game.save_progress(0, 0).map(|()| game),
                (Err(_), slot) => slot.iter().for_each(|slot| player.saves().set_aside(&slot.name)),
            }
        }
        Self::new(task, mode, slot, (seed, helped), player)
    }

    /// `helped` says whether the previous game had help, which counts if this one has the same seed.
    fn new(
        task: &Task,
        mode: Mode,
        slot: Option<SaveSlot>,
        (seed, helped): (u64, bool),
        player: Player,
    ) -> Result<Self> {
        let BlastRecords { moves, opening, best: record_before, .. } = player.profile().blast;
        let save = SavedGame {
            task: slot.as_ref().map_or(String::new(), |slot| slot.task.clone()),
            seed: seed.to_string(),
            is_first: mode == Mode::Classic && moves == 0,
            opening,
            record_before,
            hints: helped && matches!(mode, Mode::Daily(_)),
            ..SavedGame::default()
        };
        Self::replay(task, mode, slot, save, player)
    }

    fn replay(
        task: &Task,
        mode: Mode,
        slot: Option<SaveSlot>,
        save: SavedGame,
        player: Player,
    ) -> Result<Self> {
        let damaged = || Error::Damaged("the saved game cannot be played".into());
        let (seed, records) = (save.seed.parse().map_err(|_| damaged())?, player.profile().blast);
        let mut session = Session::new(task, mode, seed, Some(save.is_first.into()), player)?;
        (session.help.hints, session.help.bot) = (save.hints, save.bot);
        session.already_recorded = save.actions.len();
        let (view, actions) = (BoardView::of(session.env()), save.actions.clone());
        let (statistics, banners, round_search) = Default::default();
        let mut game =
            Self { session, view, statistics, records, slot, save, banners, round_search };
        for action in actions {
            game.step(action)?.ok_or_else(damaged)?;
        }
        if game.has_beaten_the_record() {
            // The new record was announced before the game was saved, so mark it as shown.
            game.choose_banner(&MoveSummary { beats_record: true, ..MoveSummary::default() });
        }
        game.solve_new_round().map(|()| game)
    }

    /// Gives this game up and starts another, unless it has gone on elsewhere.
    pub fn restart(&mut self) -> Result<()> {
        if self.catch_up()? {
            return Ok(());
        }
        self.leave()?;
        let old = &self.session;
        let start = (old.next_seed(), old.help.remembered().any());
        *self = Self::new(
            old.env().task(),
            old.mode.clone(),
            self.slot.clone(),
            start,
            old.player.clone(),
        )?;
        self.write_save();
        Ok(())
    }

    /// Saves the game, and records it if it is under way.
    pub fn leave(&mut self) -> Result<()> {
        self.session.leave()?;
        self.save_progress(0, 0)
    }

    /// Takes in the results of searches, and saves any help that they have given.
    pub fn poll(&mut self) -> Result<()> {
        self.session.poll_solver();
        self.session.poll_bot();
        self.save_progress(0, 0)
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

    /// The first move of the solver's best round, once a hint has found it.
    pub fn hint(&self) -> Option<PieceMove> {
        PieceMove::of(self.session.hint()?)
    }

    /// Whether this game has set a record, and there was one before.
    pub fn has_beaten_the_record(&self) -> bool {
        self.sets_records() && (1..self.view.score).contains(&self.save.record_before)
    }

    /// Plays and saves a move, unless it is illegal.
    pub fn play(&mut self, action: Action) -> Result<Option<MoveEffects>> {
        if self.catch_up()? {
            return Ok(None);
        }
        let before = self.view.clone();
        let Some(mut summary) = self.step(action)? else { return Ok(None) };
        let lines = summary.rows + summary.columns;
        let best = summary.ends_round.then(|| take_answer(&mut self.round_search)?.ok()).flatten();
        summary.equals_solver = best.is_some_and(|SolverAnswer { details, .. }| {
            details["lines"] == summary.earlier_lines + lines
                && details["quality"] == quality(self.view.board.cells)
        });
        summary.beats_record = self.has_beaten_the_record();
        self.solve_new_round()?;
        self.save_progress(1, lines as u64)?;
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

    /// The game that another page or terminal has saved, if this one would overwrite it. Help that was
    /// taken there on the same seed counts here too.
    fn newer_save(&mut self) -> Option<SavedGame> {
        let saved = self.slot.as_ref()?.blast_game(&self.session.player)?;
        let help = &mut self.session.help;
        help.hints |= saved.seed == self.save.seed && (saved.hints || saved.bot && !help.bot);
        let is_known = (&saved.seed, &saved.actions) == (&self.save.seed, &self.save.actions);
        (!is_known && !saved.actions.is_empty()).then_some(saved)
    }

    /// Switches to such a game, and returns whether there was one.
    fn catch_up(&mut self) -> Result<bool> {
        if self.newer_save().is_none() {
            return Ok(false);
        }
        let (old, player) = (&self.session, self.session.player.clone());
        let (mode, slot) = (old.mode.clone(), self.slot.clone());
        *self = Self::resume(old.env().task(), mode, slot, old.next_seed(), player.clone())?;
        player.saves().notify("gone_on", "");
        Ok(true)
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

    fn solve_new_round(&mut self) -> Result<()> {
        if self.view.pieces_left() == self.view.tray.len() && !self.session.is_over() {
            self.round_search = Some(self.session.search(Work::Solve)?);
        }
        Ok(())
    }

    /// Only the classic game sets records, and one in which a bot has moved is not the person's own.
    pub fn sets_records(&self) -> bool {
        self.session.mode == Mode::Classic && !self.session.help.bot
    }

    fn to_save(&self) -> SavedGame {
        let session = &self.session;
        let is_open = !session.is_over() || session.awaits_name();
        let actions = if is_open { session.actions.clone() } else { Vec::new() };
        SavedGame { hints: session.help.hints, bot: session.help.bot, actions, ..self.save.clone() }
    }

    fn write_save(&mut self) {
        self.save = self.to_save();
        self.slot.iter().for_each(|slot| self.session.player.saves().save(&slot.name, &self.save));
    }

    /// Saves the game if it has changed, and adds `moves` and `lines` to the person's totals.
    pub(crate) fn save_progress(&mut self, moves: u64, lines: u64) -> Result<()> {
        if self.to_save() != self.save {
            let hints = self.session.help.hints;
            // A hint that has just come must count in a game that has gone on elsewhere, too.
            if moves == 0 && self.catch_up()? {
                self.session.help.hints |= hints;
            }
            self.write_save();
        }
        if self.sets_records() && moves > 0 {
            let profile = self.session.player.update_profile(|profile| {
                let records = &mut profile.blast;
                records.moves = records.moves.saturating_add(moves);
                records.lines = records.lines.saturating_add(lines);
                records.best = records.best.max(self.view.score);
                records.reached.insert(self.world().index);
            });
            self.records = profile.blast;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use bitgym_blast::{Objective, Position};

    use super::super::board::DECLINE;
    use super::*;

    #[test]
    fn the_solver_plays_brilliant_rounds_and_the_statistics_follow() {
        let task = bitgym_suite::registry().task("blast").unwrap().build().unwrap();
        let mut game =
            BlastGame::resume(&task, Mode::Given, None, 1, crate::testing::player()).unwrap();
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
