//! The three products of a linear layer: its outputs, and the gradients of its inputs and weights.
//!
//! Between regular units of a symmetric network, the weights commute with the half turn and the two
//! reflections in the axes. Those four transforms form the group Z₂ × Z₂, over which the layer is a
//! convolution. So after a Walsh-Hadamard transform of each orbit of four units, it falls into four
//! independent products, which together take a quarter of the multiplications.

use std::ops::Range;

use bitgym_gym::Isa;
use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::buffer::{Buffer, Pool};
use super::matrix::{Start, Strided, VECTOR, product, vector};
use super::weights::{Form, LayerWeights, hadamard};

/// The rows that are transformed at a time, which then stay in the L1 cache.
const HADAMARD_ROWS: usize = 24;
/// The rows that are summed into the gradient of the weights at a time.
const GRADIENT_ROWS: usize = 128;

/// A layer's weights for a range of its inputs. In the Hadamard form that must be all of them.
pub(super) struct Linear<'a> {
    pub isa: Isa,
    pub layer: LayerWeights<'a>,
    pub inputs: Range<usize>,
}

impl<'a> Linear<'a> {
    pub(super) fn whole(isa: Isa, layer: LayerWeights<'a>) -> Self {
        Self { isa, layer, inputs: 0..layer.packed.inputs }
    }

    /// `out = start + x × weights`
    pub(super) fn forward(&self, out: &mut [f32], start: Start<'_>, x: &[f32], pool: &mut Pool) {
        let LayerWeights { packed, weights, .. } = self.layer;
        if let Form::Hadamard { inputs, outputs } = &packed.form {
            return self.convolve((out, outputs), start, (x, inputs), weights, pool);
        }
        let right = (&weights[self.inputs.start * packed.columns..], packed.columns);
        product(self.isa, out, start, Strided::new(x, self.inputs.len()), right);
    }

    /// `out = start + grads × weightsᵀ`
    pub(super) fn input_grads(
        &self,
        out: &mut [f32],
        start: Start<'_>,
        grads: &[f32],
        pool: &mut Pool,
    ) {
        let LayerWeights { packed, transposed, .. } = self.layer;
        if let Form::Hadamard { inputs, outputs } = &packed.form {
            return self.convolve((out, inputs), start, (grads, outputs), transposed, pool);
        }
        let right = (&transposed[self.inputs.start..], packed.inputs);
        product(self.isa, out, start, Strided::new(grads, packed.columns), right);
    }

    /// Adds `xᵀ × grads` to this layer's part of `gradient`.
    pub(super) fn weight_grads(
        &self,
        gradient: &mut [f32],
        x: &[f32],
        grads: &[f32],
        pool: &mut Pool,
    ) {
        let (Range { start, end }, columns) = (self.inputs.clone(), self.layer.packed.columns);
        let (sums, _) = self.layer.grads(gradient);
        let blocks = x.chunks(GRADIENT_ROWS * (end - start));
        for (x, grads) in blocks.zip(grads.chunks(GRADIENT_ROWS * columns)) {
            let Form::Hadamard { inputs, outputs } = &self.layer.packed.form else {
                let (sums, x) =
                    (&mut sums[start * columns..end * columns], Strided::new(x, end - start));
                product(self.isa, sums, Start::Output, x.transposed(), (grads, columns));
                continue;
            };
            let (x, grads) = (self.split(x, inputs, pool), self.split(grads, outputs, pool));
            let quarters = x.chunks(x.len() / 4).zip(grads.chunks(grads.len() / 4));
            for (sums, (x, grads)) in sums.chunks_mut(end * columns / 16).zip(quarters) {
                let x = Strided::new(x, end / 4).transposed();
                product(self.isa, sums, Start::Output, x, (grads, columns / 4));
            }
            pool.give(x);
            pool.give(grads);
        }
    }

    /// The product with four matrices in the Hadamard form. Each side comes with its orbits.
    fn convolve(
        &self,
        (out, above): (&mut [f32], &[[usize; 4]]),
        start: Start<'_>,
        (x, below): (&[f32], &[[usize; 4]]),
        matrices: &[f32],
        pool: &mut Pool,
    ) {
        let (depth, width) = (VECTOR * below.len(), VECTOR * above.len());
        let blocks = x.chunks(HADAMARD_ROWS * 4 * depth);
        for (out, x) in out.chunks_mut(HADAMARD_ROWS * 4 * width).zip(blocks) {
            let (x, mut y, len) = (self.split(x, below, pool), pool.take(out.len()), out.len() / 4);
            let quarters = y.chunks_mut(len).zip(x.chunks(x.len() / 4));
            for ((y, x), matrix) in quarters.zip(matrices.chunks(depth * width)) {
                product(self.isa, y, Start::Zero, Strided::new(x, depth), (matrix, width));
            }
            dispatch!(self.isa.level(), simd => join(simd, out, start, &y, above));
            pool.give(x);
            pool.give(y);
        }
    }

    /// The transform of `x`, as four matrices one after another.
    fn split(&self, x: &[f32], orbits: &[[usize; 4]], pool: &mut Pool) -> Buffer {
        let (mut out, width) = (pool.take(x.len()), VECTOR * orbits.len());
        let mut quarters = out.chunks_exact_mut(x.len() / 4).map(|it| it.chunks_exact_mut(width));
        let [a, b, c, d] = std::array::from_fn(|_| quarters.next().expect("there are four"));
        dispatch!(self.isa.level(), simd => {
            for ((((row, a), b), c), d) in x.chunks_exact(4 * width).zip(a).zip(b).zip(c).zip(d) {
                for (at, &[e, f, g, h]) in (0..width).step_by(VECTOR).zip(orbits) {
                    let (e, f) = (vector(simd, row, e), vector(simd, row, f));
                    let parts = hadamard([e, f, vector(simd, row, g), vector(simd, row, h)]);
                    for (part, out) in parts.iter().zip([&mut *a, &mut *b, &mut *c, &mut *d]) {
                        part.store_slice(&mut out[at..at + VECTOR]);
                    }
                }
            }
        });
        out
    }
}

/// `out = start + ` the transform of the four matrices in `y`.
#[inline(always)]
fn join<S: Simd>(simd: S, out: &mut [f32], start: Start<'_>, y: &[f32], orbits: &[[usize; 4]]) {
    let (len, mut at) = (y.len() / 4, 0);
    for out in out.chunks_exact_mut(4 * VECTOR * orbits.len()) {
        for orbit in orbits {
            let (a, b) = (vector(simd, y, at), vector(simd, y, at + len));
            let parts =
                hadamard([a, b, vector(simd, y, at + 2 * len), vector(simd, y, at + 3 * len)]);
            for (part, &unit) in parts.into_iter().zip(orbit) {
                let sum = match start {
                    Start::Zero => part,
                    Start::Bias(bias) => part + vector(simd, bias, unit),
                    Start::Output => part + vector(simd, out, unit),
                };
                sum.store_slice(&mut out[unit..unit + VECTOR]);
            }
            at += VECTOR;
        }
    }
}
