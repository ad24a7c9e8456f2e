//! A lower bound on the moves to a win, from an easier game.
//!
//! That game has no fluids and no boxes, the player may wait, and only some of the orbs count.
//! Walls never go away and doors open on a fixed schedule, so every real win is a win there too.

use bitgym_gym::{Bits, Grid};

use crate::board::Plan;

/// The table has a row for each subset of the orbs that count.
const MOST_ORBS: usize = 8;

pub(super) struct Relaxed<'a, const N: usize> {
    pub grid: &'a Grid<N>,
    pub plan: &'a Plan<N>,
    /// The orbs that count. Bit `i` of a subset says that `orbs[i]` is still there.
    orbs: Vec<Bits<N>>,
    /// The doors that are shut after each number of moves, up to the first with none.
    doors: Vec<Bits<N>>,
}

/// For each number of moves made and each subset of orbs left, the cells that can still win in time.
pub(super) struct Reach<const N: usize> {
    subsets: usize,
    cells: Vec<Bits<N>>,
}

impl<const N: usize> Reach<N> {
    #[inline(always)]
    pub(super) fn cells(&self, moves: usize, subset: usize) -> Bits<N> {
        self.cells.get(moves * self.subsets + subset).copied().unwrap_or(Bits::EMPTY)
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(self.cells.as_slice())
    }
}

impl<'a, const N: usize> Relaxed<'a, N> {
    pub(super) fn new(grid: &'a Grid<N>, plan: &'a Plan<N>) -> Self {
        // Of many orbs, some spread over the board bound the tour better than the first few.
        let stride = plan.board.orbs.count().div_ceil(MOST_ORBS).max(1);
        let orbs = plan.board.orbs.singles().step_by(stride).collect();
        let mut doors = vec![plan.board.doors];
        while let Some(&shut) = doors.last().filter(|shut| shut.any()) {
            let due = shut.indices().filter(|&door| usize::from(plan.timer(door)) <= doors.len());
            doors.push(due.fold(shut, |shut, door| shut - Bits::single(door)));
        }
        Self { grid, plan, orbs, doors }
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

    fn open_after(&self, moves: usize) -> Bits<N> {
        self.grid.all() - self.plan.board.walls - self.plan.board.cracked - self.doors_after(moves)
    }

    /// The orbs of a subset, each with the subset that is left without it.
    fn orbs_of(&self, subset: usize) -> impl Iterator<Item = (Bits<N>, usize)> {
        Bits([subset as u64]).indices().map(move |i| (self.orbs[i], subset ^ 1 << i))
    }

    /// The length of a shortest win of the easier game.
    pub(super) fn earliest_win(&self) -> Option<usize> {
        let board = &self.plan.board;
        let region = self.grid.flood(board.player, self.open_after(usize::MAX));
        if (board.orbs - region).any() || !board.goals.meets(region) {
            return None;
        }
        let mut now = vec![Bits::EMPTY; 1 << self.orbs.len()];
        now[self.subset(board.orbs)] = board.player;
        (1..).find(|moves| {
            let open = self.open_after(moves - 1);
            // Taking an orb leads to a lower subset, which has had its turn for this move.
            for subset in 0..now.len() {
                let entered = self.grid.neighbours(now[subset]) & open;
                now[subset] |= entered;
                self.orbs_of(subset).for_each(|(orb, rest)| now[rest] |= entered & orb);
            }
            now[0].meets(board.goals)
        })
    }

    /// What [`reach`](Self::reach) would take.
    pub(super) fn reach_bytes(&self, limit: usize) -> usize {
        ((limit + 1) << self.orbs.len()) * size_of::<Bits<N>>()
    }

    /// Works backward from a win after `limit` moves.
    pub(super) fn reach(&self, limit: usize) -> Reach<N> {
        let subsets = 1 << self.orbs.len();
        let mut cells = vec![Bits::EMPTY; (limit + 1) * subsets];
        cells[limit * subsets] = self.plan.board.goals;
        for moves in (0..limit).rev() {
            let (now, later) = cells[moves * subsets..].split_at_mut(subsets);
            let open = self.open_after(moves);
            for (subset, now) in now.iter_mut().enumerate() {
                let taking = self.orbs_of(subset).map(|(orb, rest)| orb & later[rest]);
                let good = taking.fold(later[subset], |all, orb| all | orb);
                *now = later[subset] | self.grid.neighbours(good & open);
            }
        }
        Reach { subsets, cells }
    }
}
