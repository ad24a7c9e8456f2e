//! Lives, and the way from one board to the next. A single board is a run of one, with one life.

use std::ops::Deref;

use bitgym_gym::{Action, Grid, Sink, Status};

use crate::board::Board;
use crate::circuit::Circuit;
use crate::events::Event;
use crate::rules::Ending;
use crate::state::Play;

pub(crate) const LIVES: u8 = 3;

/// A board that is ready to be played.
pub(crate) struct Course<const N: usize> {
    pub circuit: Circuit<N>,
    pub start: Play<N>,
    pub board: Box<Board<N>>,
}

impl<const N: usize> Course<N> {
    pub(crate) fn new(grid: &Grid<N>, board: Board<N>) -> Self {
        let circuit = Circuit::new(grid, &board);
        Self { start: Play::new(&board, circuit.homes), circuit, board: Box::new(board) }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct State<const N: usize> {
    pub play: Play<N>,
    /// A copy, so that a step never has to fetch its level from a large pool.
    pub circuit: Circuit<N>,
    /// Which of the level's boards is played.
    pub board: u8,
    pub lives: u8,
    /// How the latest step ended a board or a life, for a scene to tell.
    pub ending: Option<Ending>,
}

impl<const N: usize> State<N> {
    #[inline(always)]
    pub(crate) fn new(boards: &[Course<N>], lives: u8) -> Self {
        Self { play: boards[0].start, circuit: boards[0].circuit, board: 0, lives, ending: None }
    }

    #[inline(always)]
    pub(crate) fn course<'a>(&self, boards: &'a [Course<N>]) -> &'a Course<N> {
        &boards[usize::from(self.board)]
    }

    /// `boards` is only followed when one ends.
    #[inline(always)]
    pub(crate) fn advance(
        &mut self,
        grid: &Grid<N>,
        boards: &impl Deref<Target = [Course<N>]>,
        is_run: bool,
        action: Action,
        events: &mut impl Sink<Event>,
    ) -> Status {
        let circuit = &self.circuit;
        self.ending = self.play.advance(grid, circuit, action, events);
        let Some(ending) = self.ending else { return Status::Playing };
        let passed = match ending {
            Ending::Cleared => true,
            Ending::Hit => false,
            Ending::TimeUp => circuit.is_chase && self.play.caught || is_run && circuit.facts.bonus,
        };
        self.lives = self.lives.saturating_sub(u8::from(!passed));
        if self.lives > 0 && ending == Ending::Hit {
            self.play.start_over(circuit);
            return Status::Playing;
        }
        if self.lives > 0
            && let Some(next) = boards.get(usize::from(self.board) + 1)
        {
            self.play = Play { score: self.play.score, ..next.start };
            (self.circuit, self.board) = (next.circuit, self.board + 1);
            events.emit(Event::NextBoard { board: self.board.into(), lives: self.lives });
            return Status::Playing;
        }
        events.emit(if passed { Event::Won } else { Event::Lost });
        if passed { Status::Won } else { Status::Lost }
    }
}
