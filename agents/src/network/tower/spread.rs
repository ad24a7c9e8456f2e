//! A differentiable flood, as in value propagation networks.
//!
//! Each of 16 lanes spreads a level over the board until nothing changes:
//!
//! ```text
//! level(cell) = min(cap(cell), max(source(cell), best neighbour's level − cost(cell)))
//! ```
//!
//! Sources, caps and costs are outputs of the layer below, so what is a wall, a goal or a deadline
//! is learned. With *headings*, the lanes are four for each way of entering a cell; going straight
//! on, to a side and back each have a cost; and the edge of the board turns round.

use bitgym_gym::Isa;

use super::Ways;
use super::lanes::{LANES, Lanes};

/// The cost of a step whose seed is 0.
pub(super) const STEP: f32 = 1.0 / 16.0;
/// A cost above 0 keeps a level from feeding itself.
const LEAST_COST: f32 = 1.0 / 1024.0;
/// A cap whose seed is 0. Few levels of an untrained network reach it.
const HEADROOM: f32 = 1.5;

/// What decided a level, after the four directions.
const SOURCE: f32 = 4.0;
const CAP: f32 = 5.0;

/// The seeds of a cell are its sources, its caps and its costs of each kind, 16 of each.
pub(super) const fn groups(headings: bool) -> usize {
    if headings { 5 } else { 3 }
}

#[derive(Debug, Clone, Copy, Default)]
struct Cell {
    caps: Lanes,
    /// Of leaving in each direction. Without headings, the first stands for all.
    costs: [Lanes; 4],
}

/// Room for one board's flood.
#[derive(Debug, Clone, Default)]
pub(super) struct Spread {
    cells: Vec<Cell>,
    choices: Vec<Lanes>,
    pending: Vec<Lanes>,
    slopes: Vec<Lanes>,
}

/// Costs, which rise from near 0 to a square, and their slopes.
#[inline(always)]
fn costs_of(seeds: [f32; LANES]) -> (Lanes, Lanes) {
    let (seeds, roots) = (Lanes(seeds), Lanes::new(|i| (seeds[i] * seeds[i] + 1.0).sqrt()));
    let costs = Lanes::from(STEP) * (seeds + roots) * (seeds + roots);
    (costs + LEAST_COST.into(), Lanes::new(|i| 2.0 * costs.0[i] / roots.0[i]))
}

/// For each direction, which cost each heading pays to leave that way: straight on, to a side or
/// back.
const KINDS: [Lanes; 4] = {
    let (mut kinds, mut i) = ([Lanes([0.0; LANES]); 4], 0);
    while i < 4 * LANES {
        kinds[i / LANES].0[i % LANES] = [0.0, 1.0, 2.0, 1.0][(i / LANES + 4 - i % LANES / 4) % 4];
        i += 1;
    }
    kinds
};

/// The cell, and with headings the quarter of its lanes, that a direction leads to.
#[inline(always)]
fn exit(ways: &Ways, cell: usize, dir: usize) -> (usize, usize) {
    ways.neighbour(cell, dir).map_or((cell, (dir + 2) % 4), |next| (next, dir))
}

impl Spread {
    /// Fills `levels`, a row a cell.
    pub(super) fn forward(
        &mut self,
        isa: Isa,
        ways: &Ways,
        seeds: &[f32],
        levels: &mut Vec<Lanes>,
    ) {
        match seeds.len() == ways.cells() * groups(true) * LANES {
            true => isa.run(
                #[inline(always)]
                || self.settle::<true>(ways, seeds, levels),
            ),
            false => isa.run(
                #[inline(always)]
                || self.settle::<false>(ways, seeds, levels),
            ),
        }
    }

    /// The slopes of the levels, which [`backward`](Self::backward) takes. They start at 0.
    pub(super) fn level_slopes(&mut self, cells: usize) -> &mut [Lanes] {
        self.pending.clear();
        self.pending.resize(cells, Lanes::default());
        &mut self.pending
    }

    /// Fills `out` with the slopes of the seeds.
    pub(super) fn backward(
        &mut self,
        isa: Isa,
        ways: &Ways,
        seeds: &[f32],
        levels: &[Lanes],
        out: &mut Vec<f32>,
    ) {
        out.resize(seeds.len(), 0.0);
        match seeds.len() == ways.cells() * groups(true) * LANES {
            true => isa.run(
                #[inline(always)]
                || self.trace::<true>(ways, seeds, levels, out),
            ),
            false => isa.run(
                #[inline(always)]
                || self.trace::<false>(ways, seeds, levels, out),
            ),
        }
    }

    #[inline(always)]
    fn prepare<const HEADINGS: bool>(&mut self, seeds: &[[f32; LANES]]) {
        self.cells.resize(seeds.len() / groups(HEADINGS), Cell::default());
        for (cell, seeds) in self.cells.iter_mut().zip(seeds.chunks_exact(groups(HEADINGS))) {
            (cell.caps, cell.costs[0]) = (Lanes(seeds[1]) + HEADROOM.into(), costs_of(seeds[2]).0);
            if HEADINGS {
                let (straight, side, back) =
                    (cell.costs[0], costs_of(seeds[3]).0, costs_of(seeds[4]).0);
                for (costs, kinds) in cell.costs.iter_mut().zip(&KINDS) {
                    *costs = kinds.where_equal(
                        0.0.into(),
                        straight,
                        kinds.where_equal(1.0.into(), side, back),
                    );
                }
            }
        }
    }

    /// What a cell would get from the neighbour in a direction.
    #[inline(always)]
    fn offer<const HEADINGS: bool>(
        &self,
        ways: &Ways,
        levels: &[Lanes],
        cell: usize,
        dir: usize,
    ) -> Lanes {
        let ((next, quarter), costs) = (exit(ways, cell, dir), &self.cells[cell].costs);
        if HEADINGS {
            let four = levels[next].0.as_chunks::<4>().0[quarter];
            Lanes::new(|i| four[i % 4]) - costs[dir]
        } else {
            levels[next] - costs[0]
        }
    }

    #[inline(always)]
    fn settle<const HEADINGS: bool>(
        &mut self,
        ways: &Ways,
        seeds: &[f32],
        levels: &mut Vec<Lanes>,
    ) {
        let seeds = seeds.as_chunks::<LANES>().0;
        self.prepare::<HEADINGS>(seeds);
        levels.resize(ways.cells(), Lanes::default());
        for (cell, level) in levels.iter_mut().enumerate() {
            *level = Lanes(seeds[cell * groups(HEADINGS)]).min(self.cells[cell].caps);
        }
        for sweep in ways.sweeps() {
            let mut rise = Lanes::default();
            for cell in sweep.iter().map(|&cell| usize::from(cell)) {
                let up_down = self
                    .offer::<HEADINGS>(ways, levels, cell, 0)
                    .max(self.offer::<HEADINGS>(ways, levels, cell, 2));
                let across = self
                    .offer::<HEADINGS>(ways, levels, cell, 1)
                    .max(self.offer::<HEADINGS>(ways, levels, cell, 3));
                let old = levels[cell];
                let new = up_down.max(old).max(across).min(self.cells[cell].caps);
                (rise, levels[cell]) = (rise + (new - old), new);
            }
            if !rise.any_above_zero() {
                break;
            }
        }
    }

    /// Each level came along one path from a source or a cap, and its slope goes back along it.
    #[inline(always)]
    fn trace<const HEADINGS: bool>(
        &mut self,
        ways: &Ways,
        seeds: &[f32],
        levels: &[Lanes],
        out: &mut [f32],
    ) {
        let (seeds, count, zero) =
            (seeds.as_chunks::<LANES>().0, groups(HEADINGS), Lanes::default());
        self.prepare::<HEADINGS>(seeds);
        self.choices.resize(levels.len(), zero);
        for (cell, level) in levels.iter().enumerate() {
            let mut choices = Lanes::from(SOURCE);
            for dir in 0..4 {
                choices = level.where_equal(
                    self.offer::<HEADINGS>(ways, levels, cell, dir),
                    (dir as f32).into(),
                    choices,
                );
            }
            self.choices[cell] = level.where_equal(self.cells[cell].caps, CAP.into(), choices);
        }
        self.slopes.clear();
        self.slopes.resize(levels.len(), zero);
        for sweep in ways.sweeps() {
            let mut moved = zero;
            for cell in sweep.iter().map(|&cell| usize::from(cell)) {
                let (taken, choices) =
                    (std::mem::take(&mut self.pending[cell]), self.choices[cell]);
                (moved, self.slopes[cell]) =
                    (moved + taken.max(zero - taken), self.slopes[cell] + taken);
                for dir in 0..4 {
                    let sent = choices.where_equal((dir as f32).into(), taken, zero);
                    let (next, quarter) = exit(ways, cell, dir);
                    let all = &mut self.pending[next];
                    if HEADINGS {
                        let (four, sent) = (&mut all.0.as_chunks_mut::<4>().0[quarter], sent.0);
                        for (i, sum) in four.iter_mut().enumerate() {
                            *sum += (sent[i] + sent[i + 8]) + (sent[i + 4] + sent[i + 12]);
                        }
                    } else {
                        *all = *all + sent;
                    }
                }
            }
            if !moved.any_above_zero() {
                break;
            }
        }
        let rows = out.as_chunks_mut::<LANES>().0.chunks_exact_mut(count);
        for (cell, (out, seeds)) in rows.zip(seeds.chunks_exact(count)).enumerate() {
            let (slopes, choices) = (self.slopes[cell], self.choices[cell]);
            out[0] = choices.where_equal(SOURCE.into(), slopes, zero).0;
            out[1] = choices.where_equal(CAP.into(), slopes, zero).0;
            let mut paid = Lanes::from(f32::NAN);
            for (dir, kinds) in KINDS.iter().enumerate() {
                paid = choices.where_equal(
                    (dir as f32).into(),
                    if HEADINGS { *kinds } else { zero },
                    paid,
                );
            }
            for kind in 0..count - 2 {
                let slopes = zero - slopes * costs_of(seeds[2 + kind]).1;
                out[2 + kind] = paid.where_equal((kind as f32).into(), slopes, zero).0;
            }
        }
    }
}
