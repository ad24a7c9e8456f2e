//! Products and sums of row-major matrices whose widths are multiples of [`VECTOR`].
//!
//! The matrices are small, so the packing that a general routine does would cost as much as the
//! product. Tiles of the result stay in registers.

use bitgym_gym::Isa;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8, f32x16};

/// The floats in an AVX2 register.
pub(super) const VECTOR: usize = 8;

/// A left factor, whose entry `(i, j)` is `data[i * strides[0] + j * strides[1]]`.
#[derive(Clone, Copy)]
pub(super) struct Strided<'a> {
    data: &'a [f32],
    shape: [usize; 2],
    strides: [usize; 2],
}

impl<'a> Strided<'a> {
    pub(super) fn new(data: &'a [f32], columns: usize) -> Self {
        Self { data, shape: [data.len() / columns, columns], strides: [columns, 1] }
    }

    pub(super) fn transposed(self) -> Self {
        let Self { data, shape: [rows, columns], strides: [down, across] } = self;
        Self { data, shape: [columns, rows], strides: [across, down] }
    }
}

/// What a result is added to.
#[derive(Clone, Copy)]
pub(super) enum Start<'a> {
    Zero,
    /// This, in every row.
    Bias(&'a [f32]),
    /// What the output holds.
    Output,
}

/// `out = start + left × right`. `right` is given with the distance between its rows.
pub(super) fn product(
    isa: Isa,
    out: &mut [f32],
    start: Start<'_>,
    left: Strided<'_>,
    (right, stride): (&[f32], usize),
) {
    let ([rows, depth], columns) = (left.shape, out.len() / left.shape[0]);
    assert!(columns.is_multiple_of(VECTOR) && out.len() == rows * columns);
    assert!(right.len() >= (depth - 1) * stride + columns);
    let mut product = Product { out, columns, start, left, right, stride };
    dispatch!(isa.level(), simd => product.run(simd));
}

struct Product<'a> {
    out: &'a mut [f32],
    columns: usize,
    start: Start<'a>,
    left: Strided<'a>,
    right: &'a [f32],
    stride: usize,
}

impl Product<'_> {
    /// Six rows of two vectors fill AVX2's registers, and four are enough to keep it busy.
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S) {
        let (rows, mut row) = (self.left.shape[0], 0);
        while row < rows {
            row += match rows - row {
                6 | 7 | 9.. => self.strip::<S, 6>(simd, row),
                4.. => self.strip::<S, 4>(simd, row),
                _ => self.strip::<S, 1>(simd, row),
            };
        }
    }

    #[inline(always)]
    fn strip<S: Simd, const R: usize>(&mut self, simd: S, row: usize) -> usize {
        let mut column = 0;
        while S::f32s::LEN == 16 && column + 32 <= self.columns {
            column += self.tile::<S, f32x16<S>, R, 2>(simd, row, column);
        }
        while column + 16 <= self.columns {
            column += self.tile::<S, f32x16<S>, R, 1>(simd, row, column);
        }
        if column < self.columns {
            self.tile::<S, f32x8<S>, R, 1>(simd, row, column);
        }
        R
    }

    /// Computes `R` rows of `C` vectors, and returns their width.
    #[inline(always)]
    fn tile<S: Simd, V: SimdFloat<S, Element = f32>, const R: usize, const C: usize>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
    ) -> usize {
        let Strided { data, shape: [_, depth], strides: [down, across] } = self.left;
        let (zero, width) = (V::splat(simd, 0.0), C * V::LEN);
        let out = &mut self.out[row * self.columns + column..][..(R - 1) * self.columns + width];
        let mut sums = [[zero; C]; R];
        let start = match self.start {
            Start::Zero => None,
            Start::Bias(bias) => Some((&bias[column..][..width], 0)),
            Start::Output => Some((&*out, self.columns)),
        };
        if let Some((start, stride)) = start {
            for (i, sums) in sums.iter_mut().enumerate() {
                // SAFETY: both kinds of start were cut to the size of the tile.
                *sums = unsafe { load(simd, start, i * stride) };
            }
        }
        for k in 0..depth {
            // SAFETY: `product` has checked that `right` has `depth` rows of all the columns.
            let right: [V; C] = unsafe { load(simd, self.right, k * self.stride + column) };
            for (i, sums) in sums.iter_mut().enumerate() {
                // SAFETY: both indices are within the shape, which `Strided::new` fits to the data.
                let left = unsafe { *data.get_unchecked((row + i) * down + k * across) };
                for j in 0..C {
                    sums[j] = right[j].mul_add(V::splat(simd, left), sums[j]);
                }
            }
        }
        for (i, sums) in sums.iter().enumerate() {
            for (j, sum) in sums.iter().enumerate() {
                let at = i * self.columns + j * V::LEN;
                // SAFETY: `out` was cut to the size of the tile.
                sum.store_slice(unsafe { out.get_unchecked_mut(at..at + V::LEN) });
            }
        }
        width
    }
}

/// # Safety
///
/// `values` must hold `C` vectors from `at` on.
#[inline(always)]
unsafe fn load<S: Simd, V: SimdFloat<S, Element = f32>, const C: usize>(
    simd: S,
    values: &[f32],
    at: usize,
) -> [V; C] {
    let mut vectors = [V::splat(simd, 0.0); C];
    for (j, vector) in vectors.iter_mut().enumerate() {
        let at = at + j * V::LEN;
        // SAFETY: the caller sees to it.
        *vector = V::from_slice(simd, unsafe { values.get_unchecked(at..at + V::LEN) });
    }
    vectors
}

/// The vector at `at`.
#[inline(always)]
pub(super) fn vector<S: Simd>(simd: S, values: &[f32], at: usize) -> f32x8<S> {
    f32x8::from_slice(simd, &values[at..at + VECTOR])
}

/// `sums += factor × row`, over the shorter of the two.
#[inline(always)]
pub(super) fn add_row<S: Simd>(simd: S, sums: &mut [f32], factor: f32, row: &[f32]) {
    for (sums, row) in sums.as_chunks_mut().0.iter_mut().zip(row.as_chunks().0) {
        let (old, row) = (f32x8::load_array_ref(simd, sums), f32x8::load_array_ref(simd, row));
        row.mul_add(factor, old).store_array(sums);
    }
}

/// `sums += values`
pub(super) fn add(isa: Isa, sums: &mut [f32], values: &[f32]) {
    dispatch!(isa.level(), simd => add_row(simd, sums, 1.0, values));
}

pub(super) fn relu(isa: Isa, values: &mut [f32]) {
    dispatch!(isa.level(), simd => for values in values.as_chunks_mut().0 {
        f32x8::splat(simd, 0.0).max(f32x8::load_array_ref(simd, values)).store_array(values);
    });
}

/// Zeroes the gradient where the `outputs` of a ReLU are 0.
pub(super) fn relu_backward(isa: Isa, grads: &mut [f32], outputs: &[f32]) {
    let pairs = grads.as_chunks_mut().0.iter_mut().zip(outputs.as_chunks().0);
    dispatch!(isa.level(), simd => for (grads, outputs) in pairs {
        let is_active = f32x8::load_array_ref(simd, outputs).simd_gt(0.0);
        // Selecting the gradient itself would compile to a masked store, which is slow on AMD.
        let slope = is_active.select(f32x8::splat(simd, 1.0), f32x8::splat(simd, 0.0));
        (slope * f32x8::load_array_ref(simd, grads)).store_array(grads);
    });
}

/// Adds `factor` times the sum of the rows of `matrix` to `sums`.
pub(super) fn add_column_sums(isa: Isa, sums: &mut [f32], factor: f32, matrix: &[f32]) {
    let columns = sums.len();
    dispatch!(isa.level(), simd => for at in (0..columns).step_by(VECTOR) {
        // Four sums at once hide the latency of an addition.
        let (mut parts, groups) = ([f32x8::splat(simd, 0.0); 4], matrix.chunks_exact(4 * columns));
        for row in groups.remainder().chunks_exact(columns) {
            parts[0] += vector(simd, row, at);
        }
        for rows in groups {
            for (i, part) in parts.iter_mut().enumerate() {
                *part += vector(simd, rows, i * columns + at);
            }
        }
        let sum = (parts[0] + parts[1]) + (parts[2] + parts[3]);
        sum.mul_add(factor, vector(simd, sums, at)).store_slice(&mut sums[at..at + VECTOR]);
    });
}

/// Makes every row of `out` a copy of `row`. A call of `memcpy` would be slow for so short a row.
#[inline(always)]
pub(super) fn repeat_row<S: Simd>(simd: S, out: &mut [f32], row: &[f32]) {
    for at in (0..row.len()).step_by(VECTOR) {
        let values = vector(simd, row, at);
        for out in out.chunks_exact_mut(row.len()) {
            values.store_slice(&mut out[at..at + VECTOR]);
        }
    }
}

#[cfg(test)]
mod tests {
    use bitgym_gym::Rng;

    use super::*;

    #[test]
    fn products_equal_the_plain_sum_on_every_instruction_set() {
        let mut rng = Rng::new(1);
        let mut draw = |len| Vec::from_iter((0..len).map(|_| rng.below(7) as f32));
        let (data, right, old) = (draw(19 * 11), draw(19 * 60), draw(19 * 56));
        let plain = Strided::new(&data, 11);
        for (isa, left) in
            Isa::available().into_iter().flat_map(|i| [(i, plain), (i, plain.transposed())])
        {
            for start in [Start::Zero, Start::Bias(&old), Start::Output] {
                let mut out = old[..left.shape[0] * 56].to_vec();
                product(isa, &mut out, start, left, (&right, 60));
                for (i, j) in (0..left.shape[0]).flat_map(|i| (0..56).map(move |j| (i, j))) {
                    let [down, across] = left.strides;
                    let terms =
                        (0..left.shape[1]).map(|k| data[i * down + k * across] * right[k * 60 + j]);
                    let start = match start {
                        Start::Zero => 0.0,
                        Start::Bias(bias) => bias[j],
                        Start::Output => old[i * 56 + j],
                    };
                    assert_eq!(out[i * 56 + j], start + terms.sum::<f32>(), "{isa}");
                }
            }
        }
    }
}
