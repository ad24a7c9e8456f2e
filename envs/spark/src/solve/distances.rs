//! A lower bound on the number of moves from each pose to each particle.

use bitgym_gym::{Bits, Grid};

use crate::board::{Board, Pose};
use crate::reach::{MoveGraph, Poses};

pub(super) const UNREACHABLE: u16 = u16::MAX;

pub(super) struct DistanceTable {
    /// For each cell that can ever hold a particle, its column in `moves`.
    columns: Vec<u16>,
    targets: usize,
    /// A row for each pose.
    moves: Vec<u16>,
}

impl DistanceTable {
    pub(super) fn new<const N: usize>(grid: &Grid<N>, board: &Board<N>) -> Self {
        let (graph, cells) = (MoveGraph::new(grid, board), board.particles | board.drops());
        let (targets, area) = (cells.count(), grid.size().area());
        let (mut columns, mut moves) = (vec![0; area], vec![UNREACHABLE; 4 * area * targets]);
        for (column, cell) in cells.indices().enumerate() {
            columns[cell] = column as u16;
            let mut distance = 0;
            graph.toward(grid, Poses::within(Bits::single(cell)), |Poses(ring)| {
                for (heading, cells) in ring.iter().enumerate() {
                    for at in cells.indices() {
                        moves[(4 * at + heading) * targets + column] = distance;
                    }
                }
                distance += 1;
            });
        }
        Self { columns, targets, moves }
    }

    /// The moves to the nearest of `particles` and to the farthest, which may be [`UNREACHABLE`].
    #[inline(always)]
    pub(super) fn span<const N: usize>(&self, from: Pose, particles: Bits<N>) -> (u16, u16) {
        let row = &self.moves[(4 * from.index() + from.heading as usize) * self.targets..];
        let moves = particles.indices().map(|cell| row[usize::from(self.columns[cell])]);
        moves.fold((UNREACHABLE, 0), |(nearest, farthest), moves| {
            (nearest.min(moves), farthest.max(moves))
        })
    }
}
