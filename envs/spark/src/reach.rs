//! Reachability over (cell, heading), with a bitboard for each heading.
//!
//! It lets a spark leave a switch to either side, and a particle or drop cell to either side or
//! straight on. That over-approximates real play, so it can only prove a cell unreachable.

use std::array::from_fn;

use bitgym_gym::{Bits, Dir, Grid, Rng};

use crate::board::{Board, DROPS, MAX_VIAS, Pose, SparkKind};

/// A set of poses: for each heading, the cells that a spark leaves in that direction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Poses<const N: usize>(pub [Bits<N>; 4]);

impl<const N: usize> Poses<N> {
    pub(crate) fn of(pose: Pose) -> Self {
        Self(Dir::ALL.map(|dir| Bits::single(pose.index()).when(dir == pose.heading)))
    }

    /// Every heading in these cells.
    pub(crate) fn within(cells: Bits<N>) -> Self {
        Self([cells; 4])
    }

    #[inline(always)]
    pub(crate) fn cells(&self) -> Bits<N> {
        Bits::union(self.0)
    }

    #[inline(always)]
    fn with(&self, other: &Self, join: impl Fn(&Bits<N>, &Bits<N>) -> Bits<N>) -> Self {
        Self(from_fn(|dir| join(&self.0[dir], &other.0[dir])))
    }

    pub(crate) fn and(&self, other: &Self) -> Self {
        self.with(other, |&a, &b| a & b)
    }
}

/// The graph of possible moves between the poses of a board.
#[derive(Debug, Clone)]
pub(crate) struct MoveGraph<const N: usize> {
    /// For each heading, the cells in which a spark bounces.
    pub blocked: [Bits<N>; 4],
    open: Bits<N>,
    vias: Bits<N>,
    pairs: [Bits<N>; MAX_VIAS],
    /// The cells that can be left straight on, and those that can be left to either side.
    straight: Bits<N>,
    turning: Bits<N>,
}

impl<const N: usize> MoveGraph<N> {
    pub(crate) fn new(grid: &Grid<N>, board: &Board<N>) -> Self {
        let (open, diodes) = (grid.all() - board.walls, Bits::union(board.diodes));
        let passable = |dir: Dir| (open - diodes) | board.diodes[dir as usize];
        Self {
            blocked: Dir::ALL.map(|dir| open - grid.shift(passable(dir), dir.opposite())),
            open,
            vias: Bits::union(board.vias),
            pairs: board.vias,
            straight: open - board.switches().when(!board.has(SparkKind::Arc)),
            turning: board.switches() | board.particles | board.drops(),
        }
    }

    /// Replaces each via in `cells` with its twin.
    #[inline(always)]
    fn through_vias(&self, cells: Bits<N>) -> Bits<N> {
        if !cells.meets(self.vias) {
            return cells;
        }
        // A pair with one end set has both ends toggled.
        let odd = self.pairs.iter().map(|&pair| pair.when((cells & pair).count() == 1));
        cells ^ Bits::union(odd)
    }

    /// Maps arrival headings to departure headings. The relation is symmetric, so it also inverts.
    #[inline(always)]
    fn turn(&self, poses: &[Bits<N>; 4]) -> [Bits<N>; 4] {
        let across = [poses[1] | poses[3], poses[0] | poses[2]];
        from_fn(|dir| poses[dir] & self.straight | across[dir % 2] & self.turning)
    }

    /// The successors of a set of poses.
    #[inline(always)]
    fn after(&self, grid: &Grid<N>, Poses(from): &Poses<N>) -> Poses<N> {
        Poses(self.turn(&from_fn(|dir| {
            let moved = grid.shift(from[dir] - self.blocked[dir], Dir::from_index(dir));
            self.through_vias(moved) | from[dir ^ 2] & self.blocked[dir ^ 2]
        })))
    }

    /// The predecessors of a set of poses.
    #[inline(always)]
    fn before(&self, grid: &Grid<N>, Poses(to): &Poses<N>) -> Poses<N> {
        let arrived = self.turn(to);
        Poses(from_fn(|dir| {
            let behind = grid.shift(self.through_vias(arrived[dir]), Dir::from_index(dir ^ 2));
            ((behind & self.open) - self.blocked[dir]) | arrived[dir ^ 2] & self.blocked[dir]
        }))
    }

    /// The poses that can be reached from `start`.
    pub(crate) fn from(&self, grid: &Grid<N>, start: Pose) -> Poses<N> {
        spread(Poses::of(start), |ring| self.after(grid, ring), |_| {})
    }

    /// The poses that can reach `goal`. `visit` gets those 0 moves away, then 1, and so on.
    pub(crate) fn toward(
        &self,
        grid: &Grid<N>,
        goal: Poses<N>,
        visit: impl FnMut(&Poses<N>),
    ) -> Poses<N> {
        spread(goal, |ring| self.before(grid, ring), visit)
    }

    /// Where a teleport may lead: the reachable poses on trace cells from which every particle can
    /// still be reached.
    pub(crate) fn safe(&self, grid: &Grid<N>, board: &Board<N>) -> Poses<N> {
        let reached = self.from(grid, board.start);
        let safe = reached.and(&Poses::within(board.trace(grid)));
        // Usually all of them lead back to the start, which saves a search for each particle.
        let returns = safe.and(&self.toward(grid, Poses::of(board.start), |_| {})) == safe;
        if returns && (board.particles - reached.cells()).is_empty() {
            return safe;
        }
        let finds = |particle| self.toward(grid, Poses::within(particle), |_| {});
        board.particles.singles().fold(safe, |safe, particle| safe.and(&finds(particle)))
    }
}

#[inline(always)]
fn spread<const N: usize>(
    mut ring: Poses<N>,
    next: impl Fn(&Poses<N>) -> Poses<N>,
    mut visit: impl FnMut(&Poses<N>),
) -> Poses<N> {
    let mut seen = ring;
    while ring.cells().any() {
        visit(&ring);
        ring = next(&ring).with(&seen, |&new, &old| new - old);
        seen = seen.with(&ring, |&old, &new| old | new);
    }
    seen
}

/// The cells that the player's spark can get to.
pub(crate) fn reachable<const N: usize>(grid: &Grid<N>, board: &Board<N>) -> Bits<N> {
    MoveGraph::new(grid, board).from(grid, board.start).cells()
}

/// Gives each of these capacitors drop cells among the trace cells that can be reached.
pub(crate) fn choose_drops<const N: usize>(
    grid: &Grid<N>,
    board: &mut Board<N>,
    capacitors: Bits<N>,
    rng: &mut Rng,
) {
    if capacitors.is_empty() {
        return;
    }
    let mut free = reachable(grid, board) & board.trace(grid);
    for capacitor in board.capacitors.iter_mut().filter(|c| capacitors.has(c.at)) {
        for _ in 0..DROPS {
            capacitor.drops |= free.choose(rng).into_iter().collect();
            free -= capacitor.drops;
        }
    }
}
