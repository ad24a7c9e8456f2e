//! An admissible heuristic: the number of moves to a win in a relaxed game.
//!
//! The relaxed game has no fluids and no boxes, the player may wait, and only some orbs count.
//! Walls never disappear and doors open on a fixed schedule, so every real win is a win there too.

use bitgym_gym::{Bits, Grid};

use crate::board::Puzzle;

/// The most orbs that count, since the table has a row for each subset of them.
const MAX_ORBS: usize = 8;

pub(super) struct RelaxedGame<'a, const N: usize> {
    pub grid: &'a Grid<N>,
    pub puzzle: &'a Puzzle<N>,
    /// The orbs that count. Bit `i` of a subset says that `orbs[i]` is still there.
    orbs: Vec<Bits<N>>,
    /// Entry `i` is the doors that are shut after `i` moves. The last entry is empty.
    doors: Vec<Bits<N>>,
}

/// The cells from which the relaxed game can be won within the depth limit, for each number of
/// moves made and each subset of orbs left.
pub(super) struct WinnableCells<const N: usize> {
    subsets: usize,
    cells: Vec<Bits<N>>,
}

impl<const N: usize> WinnableCells<N> {
    #[inline(always)]
    pub(super) fn cells(&self, moves: usize, subset: usize) -> Bits<N> {
        self.cells.get(moves * self.subsets + subset).copied().unwrap_or(Bits::EMPTY)
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(self.cells.as_slice())
    }
}

impl<'a, const N: usize> RelaxedGame<'a, N> {
    pub(super) fn new(grid: &'a Grid<N>, puzzle: &'a Puzzle<N>) -> Self {
        // With many orbs, a sample spread over the board gives a tighter bound than the first few.
        let stride = puzzle.board.orbs.count().div_ceil(MAX_ORBS).max(1);
        let orbs = puzzle.board.orbs.singles().step_by(stride).collect();
        let mut doors = vec![puzzle.board.doors];
        while let Some(&shut) = doors.last().filter(|shut| shut.any()) {
            let due = shut.indices().filter(|&door| usize::from(puzzle.timer(door)) <= doors.len());
            doors.push(due.fold(shut, |shut, door| shut - Bits::single(door)));
        }
        Self { grid, puzzle, orbs, doors }
    }

    /// The number of moves after which no door is left.
    pub(super) fn last_door(&self) -> usize {
        self.doors.len() - 1
    }

    #[inline(always)]
    pub(super) fn doors_after(&self, moves: usize) -> Bits<N> {
        self.doors[moves.min(self.last_door())]
    }

    #[inline(always)]
    pub(super) fn subset(&self, orbs_left: Bits<N>) -> usize {
        self.orbs.iter().rfold(0, |subset, orb| subset << 1 | usize::from(orb.meets(orbs_left)))
    }

    pub(super) fn subsets(&self) -> usize {
        1 << self.orbs.len()
    }

    pub(super) fn open_after(&self, moves: usize) -> Bits<N> {
        let board = &self.puzzle.board;
        self.grid.all() - board.walls - board.cracked - self.doors_after(moves)
    }

    /// The orbs of a subset, each with the subset that is left without it.
    pub(super) fn orbs_of(&self, subset: usize) -> impl Iterator<Item = (Bits<N>, usize)> {
        Bits([subset as u64]).indices().map(move |i| (self.orbs[i], subset ^ 1 << i))
    }

    /// The orbs that walls keep the player from, and the goals if that holds for all of them.
    pub(super) fn cut_off(&self) -> Bits<N> {
        let board = &self.puzzle.board;
        let region = self.grid.flood(board.player, self.open_after(usize::MAX));
        (board.orbs - region) | board.goals.when(!board.goals.meets(region))
    }

    /// The length of a shortest win of the relaxed game.
    pub(super) fn earliest_win(&self) -> Option<usize> {
        let board = &self.puzzle.board;
        if self.cut_off().any() || board.goals.is_empty() {
            return None;
        }
        let mut now = vec![Bits::EMPTY; self.subsets()];
        now[self.subset(board.orbs)] = board.player;
        (1..).find(|moves| {
            let open = self.open_after(moves - 1);
            // Taking an orb leads to a lower subset, which this move has already updated.
            for subset in 0..now.len() {
                let entered = self.grid.beside(now[subset]) & open;
                now[subset] |= entered;
                self.orbs_of(subset).for_each(|(orb, rest)| now[rest] |= entered & orb);
            }
            now[0].meets(board.goals)
        })
    }

    /// The memory that [`winnable`](Self::winnable) would allocate.
    pub(super) fn winnable_bytes(&self, limit: usize) -> usize {
        ((limit + 1) << self.orbs.len()) * size_of::<Bits<N>>()
    }

    /// Fills the table by backward induction from a win after `limit` moves.
    pub(super) fn winnable(&self, limit: usize) -> WinnableCells<N> {
        let subsets = self.subsets();
        let mut cells = vec![Bits::EMPTY; (limit + 1) * subsets];
        cells[limit * subsets] = self.puzzle.board.goals;
        for moves in (0..limit).rev() {
            let (now, later) = cells[moves * subsets..].split_at_mut(subsets);
            let open = self.open_after(moves);
            for (subset, now) in now.iter_mut().enumerate() {
                let taking = self.orbs_of(subset).map(|(orb, rest)| orb & later[rest]);
                let good = taking.fold(later[subset], |all, orb| all | orb);
                *now = later[subset] | self.grid.beside(good & open);
            }
        }
        WinnableCells { subsets, cells }
    }
}
