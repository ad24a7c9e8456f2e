//! Products of the narrow matrices of a tower, which have a row for each cell.
//!
//! They fit the L1 cache, so the packing that a general routine does would cost as much as the
//! product. Tiles of the result stay in registers.

use bitgym_gym::Isa;

/// The floats in an AVX-512 register, and in a cache line.
pub(super) const LANES: usize = crate::settings::CHANNEL_MULTIPLE;

/// A left factor, whose entry `(i, j)` is `data[i * strides[0] + j * strides[1]]`.
#[derive(Clone, Copy)]
pub(super) struct Strided<'a> {
    data: &'a [f32],
    shape: [usize; 2],
    strides: [usize; 2],
}

impl<'a> Strided<'a> {
    /// The first `columns` of each row of `stride` numbers.
    pub(super) fn new(data: &'a [f32], columns: usize, stride: usize) -> Self {
        assert!(columns <= stride);
        Self { data, shape: [data.len() / stride, columns], strides: [stride, 1] }
    }

    pub(super) fn transposed(self) -> Self {
        let Self { data, shape: [rows, columns], strides: [down, across] } = self;
        Self { data, shape: [columns, rows], strides: [across, down] }
    }
}

/// `out += left × right`. `out` and `right` are each a row-major matrix with its stride.
#[inline(always)]
pub(super) fn add_product(
    isa: Isa,
    out: (&mut [f32], usize),
    left: Strided<'_>,
    right: (&[f32], usize),
) {
    add_product_in(right.1, isa, out, left, right);
}

/// As [`add_product`], in the first `columns` only.
pub(super) fn add_product_in(
    columns: usize,
    isa: Isa,
    out: (&mut [f32], usize),
    left: Strided<'_>,
    right: (&[f32], usize),
) {
    assert!(columns.is_multiple_of(LANES) && columns <= right.1);
    assert!(right.0.len() >= left.shape[1] * right.1);
    let mut product = Product { out, left, right };
    let name = isa.name();
    isa.run(
        #[inline(always)]
        || match name {
            "avx512" => {
                let done = product.panels::<8, 32, true>(0, columns);
                product.panels::<8, LANES, true>(done, columns)
            }
            // Without the instruction, a fused multiply and add is a slow call.
            "scalar" => product.panels::<2, LANES, false>(0, columns),
            _ => product.panels::<5, LANES, true>(0, columns),
        },
    );
}

struct Product<'a> {
    out: (&'a mut [f32], usize),
    left: Strided<'a>,
    right: (&'a [f32], usize),
}

impl Product<'_> {
    /// Computes `N` columns at a time while so many are left, and returns the first that is not.
    #[inline(always)]
    fn panels<const R: usize, const N: usize, const FUSED: bool>(
        &mut self,
        mut column: usize,
        columns: usize,
    ) -> usize {
        let rows = self.left.shape[0];
        while column + N <= columns {
            for tile in 0..rows / R {
                self.tile::<R, N, FUSED>(tile * R, column);
            }
            for row in rows / R * R..rows {
                self.tile::<1, N, FUSED>(row, column);
            }
            column += N;
        }
        column
    }

    #[inline(always)]
    fn tile<const R: usize, const N: usize, const FUSED: bool>(
        &mut self,
        row: usize,
        column: usize,
    ) {
        let Strided { data, shape: [_, depth], strides: [down, across] } = self.left;
        let mut sums = [[0.0; N]; R];
        for k in 0..depth {
            // SAFETY: `add_product_in` has checked that `right` has `depth` whole rows, and
            // `panels` that these columns are within one.
            let right: [f32; N] =
                unsafe { *self.right.0.as_ptr().add(k * self.right.1 + column).cast() };
            for (i, sums) in sums.iter_mut().enumerate() {
                // SAFETY: both indices are within the shape, which `Strided::new` fits to the data.
                let left = unsafe { *data.get_unchecked((row + i) * down + k * across) };
                for (sum, right) in sums.iter_mut().zip(right) {
                    *sum = if FUSED { left.mul_add(right, *sum) } else { left * right + *sum };
                }
            }
        }
        for (i, sums) in sums.iter().enumerate() {
            let out = &mut self.out.0[(row + i) * self.out.1 + column..][..N];
            add_row(out, 1.0, sums);
        }
    }
}

/// `sums += factor × row`, over the shorter of the two.
#[inline(always)]
pub(super) fn add_row(sums: &mut [f32], factor: f32, row: &[f32]) {
    for (sums, row) in sums.as_chunks_mut::<LANES>().0.iter_mut().zip(row.as_chunks::<LANES>().0) {
        // The copies show the compiler that the two do not overlap.
        let (mut block, row) = (*sums, *row);
        for i in 0..LANES {
            block[i] += factor * row[i];
        }
        *sums = block;
    }
}

/// Makes `out` so many copies of `row`.
#[inline(always)]
pub(super) fn repeat_row(out: &mut Vec<f32>, row: &[f32], count: usize) {
    out.resize(count * row.len(), 0.0);
    for out in out.chunks_exact_mut(row.len()) {
        // A plain copy would become a call of `memcpy`, which is slow for so short a row.
        for (out, row) in out.as_chunks_mut::<LANES>().0.iter_mut().zip(row.as_chunks().0) {
            let mut block: [f32; LANES] = *row;
            for value in &mut block {
                *value += 0.0;
            }
            *out = block;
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
        let (data, right, start) = (draw(19 * 13), draw(19 * 50), draw(19 * 64));
        let plain = Strided::new(&data, 11, 13);
        for (isa, left) in
            Isa::available().into_iter().flat_map(|i| [(i, plain), (i, plain.transposed())])
        {
            let (mut out, mut expected) = (start.clone(), start.clone());
            add_product_in(48, isa, (&mut out, 64), left, (&right, 50));
            for (i, j) in (0..left.shape[0]).flat_map(|i| (0..48).map(move |j| (i, j))) {
                let term = |k| data[i * left.strides[0] + k * left.strides[1]] * right[k * 50 + j];
                expected[i * 64 + j] += (0..left.shape[1]).map(term).sum::<f32>();
            }
            assert_eq!(out, expected, "{isa}");
        }
    }
}
