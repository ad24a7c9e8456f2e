//! The static part of a board, precomputed for stepping.

use bitgym_gym::{Bits, Dir, Grid};

use crate::board::{Board, BoardSettings, MAX_SPARKS, Pose, SparkKind, TICKS_PER_SECOND};
use crate::reach::{MoveGraph, Poses};

/// The number of bits in the number of a via or a capacitor.
const TAG_BITS: usize = 5;

pub(crate) const VIA: u8 = 1 << 4;
pub(crate) const BACKSLASH: u8 = 1 << 5;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Circuit<const N: usize> {
    /// Where the player's spark starts, and the others.
    pub home: Pose,
    pub homes: [Pose; MAX_SPARKS],
    /// The flags of each cell: see [`Circuit::cell`].
    cells: [[u8; 64]; N],
    /// For each heading, what a move adds to a spark's bit index.
    pub stride: [i16; 4],
    pub walls: Bits<N>,
    /// The switches that are `\` in phase 0. All others, including future ones, are `/` in phase 0.
    pub backslashes: Bits<N>,
    pub diodes: [Bits<N>; 4],
    pub vias: Bits<N>,
    /// Bit-sliced tags. Both ends of a via are tagged with the pair's number, and a capacitor and
    /// its drop cells with the capacitor's number.
    pub tags: [Bits<N>; TAG_BITS],
    pub safe: Poses<N>,
    pub kinds: [SparkKind; MAX_SPARKS],
    pub sparks: u8,
    /// A bit for each kind of spark that is on the board.
    present: u8,
    pub settings: BoardSettings,
    /// The board's time limit.
    pub ticks: u16,
    /// Whether the board has no particle, only a gold spark to catch until the time is up.
    pub is_chase: bool,
}

impl<const N: usize> Circuit<N> {
    pub(crate) fn new(grid: &Grid<N>, board: &Board<N>) -> Self {
        let (graph, mut tags) = (MoveGraph::new(grid, board), [Bits::EMPTY; TAG_BITS]);
        let capacitors = board.capacitors.iter().map(|c| c.drops | Bits::single(c.at));
        for (cells, number) in board.vias.into_iter().zip(1..).chain(capacitors.zip(1..)) {
            (0..TAG_BITS).for_each(|bit| tags[bit] |= cells.when(number >> bit & 1 != 0));
        }
        let (mut kinds, mut poses) =
            ([SparkKind::Drone; MAX_SPARKS], [Pose::new(0, Dir::Up); MAX_SPARKS]);
        for (i, &spark) in board.sparks.iter().enumerate() {
            (kinds[i], poses[i]) = spark;
        }
        let (vias, mut cells) = (Bits::union(board.vias), [[0; 64]; N]);
        for (bit, layer) in graph.blocked.into_iter().chain([vias, board.backslashes]).enumerate() {
            layer.indices().for_each(|at| cells.as_flattened_mut()[at] |= 1 << bit);
        }
        let row = grid.size().width as i16;
        Self {
            home: board.start,
            homes: poses,
            cells,
            stride: [-row, 1, row, -1],
            walls: board.walls,
            backslashes: board.backslashes,
            diodes: board.diodes,
            vias,
            tags,
            // Safe poses are only used by teleports and gold sparks, which need another spark.
            safe: match board.sparks.len() {
                0 => Poses::within(Bits::EMPTY),
                _ => graph.safe(grid, board),
            },
            kinds,
            sparks: board.sparks.len() as u8,
            present: board.sparks.iter().fold(0, |all, &(kind, _)| all | 1 << kind as u8),
            settings: board.settings,
            ticks: board.settings.seconds * TICKS_PER_SECOND,
            is_chase: board.particles.is_empty(),
        }
    }

    /// A cell's flags: a bit for each heading that bounces there, [`VIA`] and [`BACKSLASH`].
    #[inline(always)]
    pub(crate) fn cell(&self, at: usize) -> u8 {
        self.cells.as_flattened()[at]
    }

    #[inline(always)]
    pub(crate) fn has(&self, kind: SparkKind) -> bool {
        self.present >> kind as u8 & 1 != 0
    }

    #[inline(always)]
    pub(crate) fn is_hostile(&self) -> bool {
        self.present & !(1 << SparkKind::Gold as u8) != 0
    }

    /// The numbers of the other sparks, in the order in which they move.
    #[inline(always)]
    pub(crate) fn numbers(&self) -> std::ops::Range<usize> {
        0..usize::from(self.sparks).min(MAX_SPARKS)
    }

    /// Those of `cells` that have the same tag as the cell `at`.
    #[inline(always)]
    pub(crate) fn tagged_like(&self, at: usize, mut cells: Bits<N>) -> Bits<N> {
        for tag in &self.tags {
            cells -= *tag ^ cells.when(tag.has(at));
        }
        cells
    }

    /// The other end of the via `at`.
    #[inline(always)]
    pub(crate) fn twin(&self, at: usize) -> usize {
        self.tagged_like(at, self.vias - Bits::single(at)).indices().next().unwrap_or(at)
    }
}
