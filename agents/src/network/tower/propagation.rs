//! Differentiable value propagation, as in value propagation networks.
//!
//! Each of 16 lanes iterates this over the board until nothing changes:
//!
//! ```text
//! value(cell) = min(cap(cell), max(source(cell), best neighbour's value − cost(cell)))
//! ```
//!
//! Sources, caps and costs are the *terms*. They are outputs of the layer below, so what is a wall,
//! a goal or a deadline is learned. With *headings*, there are four lanes for each direction of
//! entering a cell; going straight on, sideways and back each have a cost; and the edge of the
//! board reverses the heading.

use bitgym_gym::Isa;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x4, f32x16};

use super::matrix::LANES;
use super::neighbours::Neighbours;

/// The cost of a step whose term is 0.
pub(super) const STEP: f32 = 1.0 / 16.0;
/// Costs stay above 0, so that a value cannot sustain itself around a cycle.
const LEAST_COST: f32 = 1.0 / 1024.0;
/// The cap whose term is 0. Few values of an untrained network reach it.
const HEADROOM: f32 = 1.5;

/// Where a value came from, if not from the neighbour in one of the directions 0 to 3.
const SOURCE: f32 = 4.0;
const CAP: f32 = 5.0;

/// A cell's terms come in this many groups of 16: sources, caps and each kind of cost.
pub(super) const fn groups(headings: bool) -> usize {
    if headings { 5 } else { 3 }
}

/// A vector in memory, where it fills one cache line.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Aligned(pub [f32; LANES]);

impl Aligned {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, vector: f32x16<S>) {
        vector.store_array(&mut self.0);
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct CellTerms {
    caps: Aligned,
    /// The cost of leaving in each direction. Without headings, the first stands for all.
    costs: [Aligned; 4],
}

/// Reusable buffers for one board, each with an entry for each cell.
#[derive(Debug, Clone, Default)]
pub(super) struct Propagation {
    cells: Vec<CellTerms>,
    /// Where each value came from.
    origins: Vec<Aligned>,
    /// The gradient that has reached a cell and is not yet passed on, and its total.
    pending: Vec<Aligned>,
    grads: Vec<Aligned>,
}

/// Positive costs from their terms, as a smooth curve from near 0 up to a square, and their
/// derivatives.
#[inline(always)]
fn costs_of<S: Simd>(simd: S, terms: &[f32; LANES]) -> (f32x16<S>, f32x16<S>) {
    let terms = f32x16::load_array_ref(simd, terms);
    let roots = (terms * terms + 1.0).sqrt();
    let costs = (terms + roots) * STEP * (terms + roots);
    (costs + LEAST_COST, costs * 2.0 / roots)
}

/// For each direction, the kind of cost that each lane's heading pays to leave that way: 0 for
/// straight on, 1 for sideways and 2 for back.
const KINDS: [Aligned; 4] = {
    let (mut kinds, mut i) = ([Aligned([0.0; LANES]); 4], 0);
    while i < 4 * LANES {
        kinds[i / LANES].0[i % LANES] = [0.0, 1.0, 2.0, 1.0][(i / LANES + 4 - i % LANES / 4) % 4];
        i += 1;
    }
    kinds
};

/// The cell that a direction leads to, and the heading with which it is entered.
#[inline(always)]
fn exit(neighbours: &Neighbours, cell: usize, dir: usize) -> (usize, usize) {
    neighbours.get(cell, dir).map_or((cell, (dir + 2) % 4), |next| (next, dir))
}

impl Propagation {
    pub(super) fn forward(
        &mut self,
        isa: Isa,
        neighbours: &Neighbours,
        terms: &[f32],
        values: &mut Vec<Aligned>,
    ) {
        let terms = terms.as_chunks().0;
        if terms.len() == neighbours.cells() * groups(true) {
            dispatch!(isa.level(), s => self.converge::<_, true>(s, neighbours, terms, values))
        } else {
            dispatch!(isa.level(), s => self.converge::<_, false>(s, neighbours, terms, values))
        }
    }

    /// A zeroed gradient of the values, to be filled before [`backward`](Self::backward).
    pub(super) fn value_grads(&mut self, cells: usize) -> &mut [Aligned] {
        self.pending.clear();
        self.pending.resize(cells, Aligned::default());
        &mut self.pending
    }

    /// Fills `out` with the gradient of the terms.
    pub(super) fn backward(
        &mut self,
        isa: Isa,
        neighbours: &Neighbours,
        terms: &[f32],
        values: &[Aligned],
        out: &mut Vec<f32>,
    ) {
        out.resize(terms.len(), 0.0);
        let (terms, out) = (terms.as_chunks().0, out.as_chunks_mut().0);
        if terms.len() == neighbours.cells() * groups(true) {
            dispatch!(isa.level(), s => self.trace::<_, true>(s, neighbours, terms, values, out))
        } else {
            dispatch!(isa.level(), s => self.trace::<_, false>(s, neighbours, terms, values, out))
        }
    }

    /// Computes each cell's caps and costs.
    #[inline(always)]
    fn prepare<S: Simd, const HEADINGS: bool>(&mut self, simd: S, terms: &[[f32; LANES]]) {
        self.cells.resize(terms.len() / groups(HEADINGS), CellTerms::default());
        for (cell, terms) in self.cells.iter_mut().zip(terms.chunks_exact(groups(HEADINGS))) {
            let straight = costs_of(simd, &terms[2]).0;
            cell.caps.store(f32x16::load_array_ref(simd, &terms[1]) + HEADROOM);
            cell.costs[0].store(straight);
            if HEADINGS {
                let (side, back) = (costs_of(simd, &terms[3]).0, costs_of(simd, &terms[4]).0);
                for (costs, kinds) in cell.costs.iter_mut().zip(&KINDS) {
                    let turning = kinds.load(simd).simd_eq(1.0).select(side, back);
                    costs.store(kinds.load(simd).simd_eq(0.0).select(straight, turning));
                }
            }
        }
    }

    /// The value of the neighbour in a direction, less the cost of going there.
    #[inline(always)]
    fn through<S: Simd, const HEADINGS: bool>(
        &self,
        (simd, neighbours, values): (S, &Neighbours, &[Aligned]),
        cell: usize,
        dir: usize,
    ) -> f32x16<S> {
        let ((next, heading), costs) = (exit(neighbours, cell, dir), &self.cells[cell].costs);
        if HEADINGS {
            let four = f32x4::load_array_ref(simd, &values[next].0.as_chunks().0[heading]);
            f32x16::block_splat(four) - costs[dir].load(simd)
        } else {
            values[next].load(simd) - costs[0].load(simd)
        }
    }

    #[inline(always)]
    fn converge<S: Simd, const HEADINGS: bool>(
        &mut self,
        simd: S,
        neighbours: &Neighbours,
        terms: &[[f32; LANES]],
        values: &mut Vec<Aligned>,
    ) {
        self.prepare::<S, HEADINGS>(simd, terms);
        values.resize(neighbours.cells(), Aligned::default());
        for (cell, value) in values.iter_mut().enumerate() {
            let sources = f32x16::load_array_ref(simd, &terms[cell * groups(HEADINGS)]);
            value.store(sources.min(self.cells[cell].caps.load(simd)));
        }
        for sweep in neighbours.sweeps() {
            let mut rise = f32x16::splat(simd, 0.0);
            for cell in sweep.iter().map(|&cell| usize::from(cell)) {
                let (board, old) = ((simd, neighbours, &values[..]), values[cell].load(simd));
                let up = self.through::<S, HEADINGS>(board, cell, 0);
                let right = self.through::<S, HEADINGS>(board, cell, 1);
                let down = self.through::<S, HEADINGS>(board, cell, 2);
                let left = self.through::<S, HEADINGS>(board, cell, 3);
                let best = up.max(down).max(old).max(right.max(left));
                let new = best.min(self.cells[cell].caps.load(simd));
                rise += new - old;
                values[cell].store(new);
            }
            if !rise.simd_gt(0.0).any_true() {
                break;
            }
        }
    }

    /// Each value came along one path from a source or a cap, and its gradient goes back along it.
    #[inline(always)]
    fn trace<S: Simd, const HEADINGS: bool>(
        &mut self,
        simd: S,
        neighbours: &Neighbours,
        terms: &[[f32; LANES]],
        values: &[Aligned],
        out: &mut [[f32; LANES]],
    ) {
        let (count, zero) = (groups(HEADINGS), f32x16::splat(simd, 0.0));
        self.prepare::<S, HEADINGS>(simd, terms);
        self.origins.resize(values.len(), Aligned::default());
        for cell in 0..values.len() {
            let (value, mut origins) = (values[cell].load(simd), f32x16::splat(simd, SOURCE));
            for dir in 0..4 {
                let offered = self.through::<S, HEADINGS>((simd, neighbours, values), cell, dir);
                origins = value.simd_eq(offered).select(f32x16::splat(simd, dir as f32), origins);
            }
            let is_capped = value.simd_eq(self.cells[cell].caps.load(simd));
            self.origins[cell].store(is_capped.select(f32x16::splat(simd, CAP), origins));
        }
        self.grads.clear();
        self.grads.resize(values.len(), Aligned::default());
        for sweep in neighbours.sweeps() {
            let mut moved = zero;
            for cell in sweep.iter().map(|&cell| usize::from(cell)) {
                let taken = std::mem::take(&mut self.pending[cell]).load(simd);
                let (origins, total) = (self.origins[cell].load(simd), &mut self.grads[cell]);
                moved += taken.max(zero - taken);
                total.store(total.load(simd) + taken);
                for dir in 0..4 {
                    let sent = origins.simd_eq(dir as f32).select(taken, zero);
                    let (next, heading) = exit(neighbours, cell, dir);
                    let pending = &mut self.pending[next];
                    if HEADINGS {
                        let (low, high) = sent.split();
                        let (low, high) = (low + high).split();
                        let four = &mut pending.0.as_chunks_mut().0[heading];
                        (f32x4::load_array_ref(simd, four) + (low + high)).store_array(four);
                    } else {
                        pending.store(pending.load(simd) + sent);
                    }
                }
            }
            if !moved.simd_gt(0.0).any_true() {
                break;
            }
        }
        let rows = out.chunks_exact_mut(count).zip(terms.chunks_exact(count));
        for (cell, (out, terms)) in rows.enumerate() {
            let (grads, origins) = (self.grads[cell].load(simd), self.origins[cell].load(simd));
            origins.simd_eq(SOURCE).select(grads, zero).store_array(&mut out[0]);
            origins.simd_eq(CAP).select(grads, zero).store_array(&mut out[1]);
            // The kind of cost that each lane paid. NaN equals no kind.
            let mut paid = f32x16::splat(simd, f32::NAN);
            for (dir, kinds) in KINDS.iter().enumerate() {
                let kinds = if HEADINGS { kinds.load(simd) } else { zero };
                paid = origins.simd_eq(dir as f32).select(kinds, paid);
            }
            for kind in 0..count - 2 {
                let grads = zero - grads * costs_of(simd, &terms[2 + kind]).1;
                paid.simd_eq(kind as f32).select(grads, zero).store_array(&mut out[2 + kind]);
            }
        }
    }
}
