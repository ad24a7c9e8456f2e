//! Generating successor positions. This reads nothing that the search has stored, so it can run on
//! any thread.

use bitgym_gym::{Bits, Dir};

use super::winnable::{RelaxedGame, WinnableCells};
use super::world::{Positions, WorldState};
use crate::board::Board;

/// What all expansions of one breadth-first layer share.
pub(super) struct LayerContext<'a, const N: usize> {
    pub relaxed: &'a RelaxedGame<'a, N>,
    pub winnable: Option<&'a WinnableCells<N>>,
    /// The depth of the successors.
    pub moves: usize,
}

/// A part of a layer, and its successors.
#[derive(Default)]
pub(super) struct LayerChunk<const N: usize> {
    pub sources: Vec<Positions<N>>,
    /// The number of positions in `sources`.
    pub states: usize,
    /// The successors, each with the hash of its world state.
    pub found: Vec<(u32, Positions<N>)>,
    /// Whether the last source has a winning move. Expansion stops there.
    pub wins: bool,
    /// Whether the depth limit pruned a successor.
    pub is_limited: bool,
}

impl<const N: usize> LayerChunk<N> {
    pub(super) fn bytes(&self) -> usize {
        size_of_val(self.sources.as_slice()) + size_of_val(self.found.as_slice())
    }

    pub(super) fn expand(&mut self, context: &LayerContext<'_, N>) {
        self.found.clear();
        (self.states, self.wins, self.is_limited) = (0, false, false);
        for index in 0..self.sources.len() {
            self.states += self.sources[index].cells.count();
            if self.move_from(self.sources[index], context) {
                self.wins = true;
                return self.sources.truncate(index + 1);
            }
        }
    }

    /// Adds the successors of `from`, and returns whether one of the moves wins.
    #[inline(always)]
    fn move_from(&mut self, from: Positions<N>, context: &LayerContext<'_, N>) -> bool {
        let (grid, board) = (context.relaxed.grid, from.world.board(context.relaxed));
        let (solid, ahead) = (board.solid(), grid.shifts(from.cells));
        let steps = (ahead[0] | ahead[1] | ahead[2] | ahead[3]) - solid - board.boxes - board.lava;
        let mut won = self.arrive(&board, steps - board.orbs, context);
        for orb in (steps & board.orbs).singles() {
            won |= self.arrive(&Board { orbs: board.orbs - orb, ..board }, orb, context);
        }
        for (ahead, dir) in ahead.into_iter().zip(Dir::ALL) {
            for first in (ahead & board.boxes).singles() {
                let front = board.past_boxes(grid, first, dir) - solid;
                if front.any() {
                    let mut pushed = Board { orbs: board.orbs - first, ..board };
                    pushed.push(first, front);
                    won |= self.arrive(&pushed, first, context);
                }
            }
        }
        won
    }

    /// Finishes a move that put the player in any of `cells`, and returns whether it wins.
    #[inline]
    fn arrive(&mut self, board: &Board<N>, cells: Bits<N>, context: &LayerContext<'_, N>) -> bool {
        let LayerContext { relaxed, winnable, moves } = *context;
        if board.wins_at(cells) {
            return true;
        }
        let in_time =
            winnable.map_or(cells, |r| cells & r.cells(moves, relaxed.subset(board.orbs)));
        self.is_limited |= in_time != cells;
        if in_time.any() {
            let mut board = *board;
            board.flow(relaxed.grid);
            let cells = in_time - board.lava - board.walls;
            if cells.any() && !board.is_unwinnable() {
                let world = WorldState::of(&board, moves.min(relaxed.last_door()));
                self.found.push((world.hash(), Positions { world, cells }));
            }
        }
        false
    }
}
