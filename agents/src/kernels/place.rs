//! The head of a [placement tower](crate::model::placement). It skips the illegal placements, which
//! are most of them.

use bitgym_gym::{Bits, Cell, Dir, Isa};
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16};

use super::board::Board;
use super::matrix::VECTOR;
use super::weights::LayerWeights;

/// The channels that are handled at a time.
const BLOCK: usize = 16;

/// A cell that a piece covers or touches, relative to its corner.
#[derive(Clone, Copy)]
struct Contact {
    offset: [isize; 2],
    /// Which of the cell's two vectors is summed, and how many times.
    half: usize,
    weight: f32,
}

pub(super) struct Head<'a> {
    isa: Isa,
    layer: LayerWeights<'a>,
    /// The only column of the layer's weights.
    column: Vec<f32>,
    board: &'a Board,
    rows: &'a [u8],
}

impl<'a> Head<'a> {
    pub(super) fn new(isa: Isa, layer: LayerWeights<'a>, board: &'a Board, rows: &'a [u8]) -> Self {
        let column = layer.weights.iter().step_by(VECTOR).copied().collect();
        Self { isa, layer, column, board, rows }
    }

    /// Writes the logits, and the hidden units of each legal placement.
    pub(super) fn forward(&self, x: &[f32], hidden: &mut [f32], logits: &mut [f32]) {
        let width = self.column.len();
        logits.fill(self.layer.bias[0]);
        dispatch!(self.isa.level(), simd => self.for_each_legal(#[inline(always)] |action, terms| {
            for (at, weights) in (0..).step_by(BLOCK).zip(self.column.as_chunks::<BLOCK>().0) {
                let mut sum = f32x16::splat(simd, 0.0);
                for &(start, weight) in terms {
                    sum = f32x16::from_slice(simd, &x[start + at..][..BLOCK]).mul_add(weight, sum);
                }
                sum = sum.max(0.0);
                sum.store_slice(&mut hidden[action * width + at..][..BLOCK]);
                logits[action] += (sum * f32x16::load_array_ref(simd, weights)).reduce_sum();
            }
        }));
    }

    /// Adds the gradients of `x` and of the layer, given that of the logits.
    pub(super) fn backward(
        &self,
        hidden: &[f32],
        grads: &[f32],
        by_x: &mut [f32],
        gradient: &mut [f32],
    ) {
        let (width, (weights, bias)) = (self.column.len(), self.layer.grads(gradient));
        let mut by_column = vec![0.0; width];
        dispatch!(self.isa.level(), simd => self.for_each_legal(#[inline(always)] |action, terms| {
            bias[0] += grads[action];
            for at in (0..width).step_by(BLOCK) {
                let hidden = f32x16::from_slice(simd, &hidden[action * width + at..][..BLOCK]);
                let sums = &mut by_column[at..][..BLOCK];
                hidden.mul_add(grads[action], f32x16::from_slice(simd, sums)).store_slice(sums);
                let grad = f32x16::from_slice(simd, &self.column[at..][..BLOCK]) * grads[action];
                let grad = hidden.simd_gt(0.0).select(grad, f32x16::splat(simd, 0.0));
                for &(start, weight) in terms {
                    let sums = &mut by_x[start + at..][..BLOCK];
                    grad.mul_add(weight, f32x16::from_slice(simd, sums)).store_slice(sums);
                }
            }
        }));
        weights.iter_mut().step_by(VECTOR).zip(by_column).for_each(|(sum, grad)| *sum += grad);
    }

    /// Calls `visit` with the index of each legal placement among all those of the batch, and with
    /// the terms of its sum: where a vector starts among those of the batch, and its weight.
    #[inline(always)]
    fn for_each_legal(&self, mut visit: impl FnMut(usize, &[(usize, f32)])) {
        let (Board { view, format, cells, coordinates, .. }, width) =
            (self.board, self.column.len());
        let (mut contacts, mut terms, mut legal) = (Vec::new(), Vec::new(), vec![0; *cells]);
        for (index, row) in self.rows.chunks_exact(format.row_len).enumerate() {
            for (piece, &plane) in view.pieces.iter().enumerate() {
                self.list_contacts(row, plane, &mut contacts);
                terms.resize(contacts.len(), (0, 0.0));
                // Whether a placement is legal, or a cell is on the board, is too hard to predict
                // for a branch.
                let mut count = 0;
                for corner in 0..*cells {
                    legal[count] = corner;
                    count += usize::from(format.is_legal(row, piece * cells + corner));
                }
                for &corner in &legal[..count] {
                    let Cell { x, y } = coordinates[corner];
                    for (term, &Contact { offset: [dx, dy], half, weight }) in
                        terms.iter_mut().zip(&contacts)
                    {
                        let (x, y) = (x.wrapping_add_signed(dx), y.wrapping_add_signed(dy));
                        let is_inside = (x < format.size.width) & (y < format.size.height);
                        let cell = y.wrapping_mul(format.size.width).wrapping_add(x);
                        let (cell, weight) = std::hint::select_unpredictable(
                            is_inside,
                            (cell, weight),
                            (corner, 0.0),
                        );
                        *term = ((2 * (index * cells + cell) + half) * width, weight);
                    }
                    visit((index * view.pieces.len() + piece) * cells + corner, &terms);
                }
            }
        }
    }

    fn list_contacts(&self, row: &[u8], plane: usize, contacts: &mut Vec<Contact>) {
        contacts.clear();
        for word in 0..self.board.cells.div_ceil(64) {
            contacts.extend(Bits([self.board.occupied(row, plane, word)]).indices().map(|bit| {
                let Cell { x, y } = self.board.coordinates[64 * word + bit];
                Contact { offset: [x as isize, y as isize], half: 0, weight: 1.0 }
            }));
        }
        for (index, dir) in (0..contacts.len()).flat_map(|index| Dir::ALL.map(|dir| (index, dir))) {
            let ([x, y], [dx, dy]) = (contacts[index].offset, dir.offset().map(isize::from));
            match contacts.iter_mut().find(|known| known.offset == [x + dx, y + dy]) {
                Some(known) => known.weight += known.half as f32,
                None => contacts.push(Contact { offset: [x + dx, y + dy], half: 1, weight: 1.0 }),
            }
        }
    }
}
