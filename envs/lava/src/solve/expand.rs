//! Every move from some positions. It reads nothing that the search has stored, so any thread can
//! do it.

use bitgym_gym::{Bits, Dir};

use super::reach::{Reach, Relaxed};
use super::world::{Positions, World};
use crate::board::Board;

/// What the moves of one layer have in common.
pub(super) struct Turn<'a, const N: usize> {
    pub relaxed: &'a Relaxed<'a, N>,
    pub reach: Option<&'a Reach<N>>,
    /// How many moves have been made after this one.
    pub moves: usize,
}

/// Consecutive visits of a layer, and where they lead.
#[derive(Default)]
pub(super) struct Batch<const N: usize> {
    pub sources: Vec<Positions<N>>,
    /// How many positions those are.
    pub states: usize,
    /// Each with the hash of its world.
    pub found: Vec<(u32, Positions<N>)>,
    /// Whether the last of the sources has a winning move. Any after it have been dropped.
    pub wins: bool,
    /// Whether a position was dropped for being too far from a win.
    pub is_limited: bool,
}

impl<const N: usize> Batch<N> {
    pub(super) fn bytes(&self) -> usize {
        size_of_val(self.sources.as_slice()) + size_of_val(self.found.as_slice())
    }

    pub(super) fn expand(&mut self, turn: &Turn<'_, N>) {
        self.found.clear();
        (self.states, self.wins, self.is_limited) = (0, false, false);
        for index in 0..self.sources.len() {
            self.states += self.sources[index].cells.count();
            if self.move_from(self.sources[index], turn) {
                self.wins = true;
                return self.sources.truncate(index + 1);
            }
        }
    }

    /// Returns whether one of the moves wins.
    #[inline(always)]
    fn move_from(&mut self, from: Positions<N>, turn: &Turn<'_, N>) -> bool {
        let (grid, board) = (turn.relaxed.grid, from.world.board(turn.relaxed));
        let (solid, ahead) = (board.solid(), grid.shifts(from.cells));
        let steps = (ahead[0] | ahead[1] | ahead[2] | ahead[3]) - solid - board.boxes - board.lava;
        let mut won = self.arrive(&board, steps - board.orbs, turn);
        for orb in (steps & board.orbs).singles() {
            won |= self.arrive(&Board { orbs: board.orbs - orb, ..board }, orb, turn);
        }
        for (ahead, dir) in ahead.into_iter().zip(Dir::ALL) {
            for first in (ahead & board.boxes).singles() {
                let front = board.past_boxes(grid, first, dir) - solid;
                if front.any() {
                    let mut pushed = Board { orbs: board.orbs - first, ..board };
                    pushed.push(first, front);
                    won |= self.arrive(&pushed, first, turn);
                }
            }
        }
        won
    }

    /// Finishes a move that has put the player in one of `cells`.
    #[inline]
    fn arrive(&mut self, board: &Board<N>, cells: Bits<N>, turn: &Turn<'_, N>) -> bool {
        let Turn { relaxed, reach, moves } = *turn;
        if board.wins_at(cells) {
            return true;
        }
        let in_time = reach.map_or(cells, |r| cells & r.cells(moves, relaxed.subset(board.orbs)));
        self.is_limited |= in_time != cells;
        if in_time.any() {
            let mut board = *board;
            board.flow(relaxed.grid);
            let cells = in_time - board.lava - board.walls;
            if cells.any() && !board.is_ruined() {
                let world = World::of(&board, moves.min(relaxed.last_door()));
                self.found.push((world.hash(), Positions { world, cells }));
            }
        }
        false
    }
}
