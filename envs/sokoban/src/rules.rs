//! One move, and its reward.

use bitgym_gym::{Bits, Dir, Grid, Outcome, Status};

use crate::board::Board;

/// What every step costs, even a blocked one.
pub(crate) const STEP_COST: f32 = 0.1;
/// It comes on top of 1 for a box that is pushed onto a target, and −1 for one that is pushed off.
pub(crate) const WIN_REWARD: i32 = 10;

/// A position with its [moves](Board::moves).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct State<const N: usize> {
    pub board: Board<N>,
    pub moves: u8,
}

impl<const N: usize> Board<N> {
    /// Bit `d` says that the player can move in the direction `d`, and bit `4 + d` that it is a push.
    #[inline(always)]
    pub(crate) fn moves(&self, grid: &Grid<N>) -> u8 {
        let free = self.floor(grid) - self.boxes;
        let (ahead, before_free) = (grid.shifts(self.player), grid.shifts(free));
        let (mut walks, mut pushes) = (0, 0);
        for dir in 0..4 {
            walks |= u8::from(ahead[dir].meets(free)) << dir;
            pushes |= u8::from(ahead[dir].meets(self.boxes & before_free[dir ^ 2])) << dir;
        }
        walks | pushes | pushes << 4
    }

    /// Moves the box that the player has stepped onto to the cell `behind` it.
    #[inline(always)]
    pub(crate) fn push(&mut self, behind: Bits<N>) -> Outcome {
        self.boxes ^= self.player | behind;
        let placed =
            i32::from(behind.meets(self.targets)) - i32::from(self.player.meets(self.targets));
        match self.is_solved() {
            true => Outcome::new((placed + WIN_REWARD) as f32, Status::Won),
            false => Outcome::new(placed as f32, Status::Playing),
        }
    }
}

impl<const N: usize> State<N> {
    #[inline(always)]
    pub(crate) fn new(grid: &Grid<N>, board: Board<N>) -> Self {
        Self { board, moves: board.moves(grid) }
    }

    #[inline(always)]
    pub(crate) fn advance(&mut self, grid: &Grid<N>, dir: Dir) -> Outcome {
        if self.moves >> dir as u8 & 1 == 0 {
            return Outcome::ILLEGAL;
        }
        let player = grid.shift(self.board.player, dir);
        let mut board = Board { player, ..self.board };
        let outcome = match player.meets(board.boxes) {
            true => board.push(grid.shift(player, dir)),
            false => Outcome::new(0.0, Status::Playing),
        };
        *self = Self::new(grid, board);
        outcome
    }
}
