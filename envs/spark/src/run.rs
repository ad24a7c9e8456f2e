//! Lives, and advancing from board to board. A single board is a run of one board with one life.

use std::ops::Deref;

use bitgym_gym::{Action, Grid, Sink, Status};

use crate::board::Board;
use crate::circuit::Circuit;
use crate::events::Event;
use crate::rules::BoardEnd;
use crate::state::BoardState;

pub(crate) const LIVES: u8 = 3;

/// A board that is ready to be played.
pub(crate) struct LoadedBoard<const N: usize> {
    pub circuit: Circuit<N>,
    pub start: BoardState<N>,
    pub board: Box<Board<N>>,
}

impl<const N: usize> LoadedBoard<N> {
    pub(crate) fn new(grid: &Grid<N>, board: Board<N>) -> Self {
        let circuit = Circuit::new(grid, &board);
        Self { start: BoardState::new(&board, circuit.homes), circuit, board: Box::new(board) }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct State<const N: usize> {
    pub play: BoardState<N>,
    /// A copy of the level's circuit, so that a step has no cache miss on the level.
    pub circuit: Circuit<N>,
    /// Which of the level's boards is played.
    pub board: u8,
    pub lives: u8,
    /// How the latest step ended a board or a life, for the scene's message.
    pub ending: Option<BoardEnd>,
}

impl<const N: usize> State<N> {
    #[inline(always)]
    pub(crate) fn new(boards: &[LoadedBoard<N>], lives: u8) -> Self {
        Self { play: boards[0].start, circuit: boards[0].circuit, board: 0, lives, ending: None }
    }

    #[inline(always)]
    pub(crate) fn current_board<'a>(&self, boards: &'a [LoadedBoard<N>]) -> &'a LoadedBoard<N> {
        &boards[usize::from(self.board)]
    }

    /// `boards` is only dereferenced when a board ends, which saves a cache miss on other steps.
    #[inline(always)]
    pub(crate) fn advance(
        &mut self,
        grid: &Grid<N>,
        boards: &impl Deref<Target = [LoadedBoard<N>]>,
        is_run: bool,
        action: Action,
        events: &mut impl Sink<Event>,
    ) -> Status {
        let circuit = &self.circuit;
        self.ending = self.play.advance(grid, circuit, action, events);
        let Some(ending) = self.ending else { return Status::Playing };
        let passed = match ending {
            BoardEnd::Cleared => true,
            BoardEnd::Hit => false,
            BoardEnd::TimeUp => {
                circuit.is_chase && self.play.caught || is_run && circuit.settings.bonus
            }
        };
        self.lives = self.lives.saturating_sub(u8::from(!passed));
        if self.lives > 0 && ending == BoardEnd::Hit {
            self.play.respawn(circuit);
            return Status::Playing;
        }
        if self.lives > 0
            && let Some(next) = boards.get(usize::from(self.board) + 1)
        {
            self.play = BoardState { score: self.play.score, ..next.start };
            (self.circuit, self.board) = (next.circuit, self.board + 1);
            events.emit(Event::NextBoard { board: self.board.into(), lives: self.lives });
            return Status::Playing;
        }
        events.emit(if passed { Event::Won } else { Event::Lost });
        if passed { Status::Won } else { Status::Lost }
    }
}
