//! Layer normalisation.

use bitgym_gym::Isa;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8};

use super::matrix::VECTOR;
use crate::model::ops::NORM_EPSILON;

/// Normalises each row of `x` in place, and writes its ReLU to `out`. `scales` gets the factor on
/// each row.
pub(super) fn forward(isa: Isa, x: &mut [f32], scales: &mut [f32], out: &mut [f32]) {
    let (width, share) = (x.len() / scales.len() / VECTOR, scales.len() as f32 / x.len() as f32);
    let rows = x.as_chunks_mut().0.chunks_exact_mut(width);
    let rows = rows.zip(out.as_chunks_mut().0.chunks_exact_mut(width)).zip(scales);
    dispatch!(isa.level(), simd => for ((row, out), scale) in rows {
        let zero = f32x8::splat(simd, 0.0);
        let (mut sums, mut squares) = (zero, zero);
        for values in &*row {
            sums += f32x8::load_array_ref(simd, values);
        }
        let mean = share * sums.reduce_sum();
        for values in &*row {
            let centred = f32x8::load_array_ref(simd, values) - mean;
            squares = centred.mul_add(centred, squares);
        }
        *scale = (share * squares.reduce_sum() + NORM_EPSILON).sqrt().recip();
        for (values, out) in row.iter_mut().zip(out) {
            let normalised = (f32x8::load_array_ref(simd, values) - mean) * *scale;
            normalised.store_array(values);
            zero.max(normalised).store_array(out);
        }
    });
}

/// Turns the gradient of the `normalised` rows into that of the rows before.
pub(super) fn backward(isa: Isa, normalised: &[f32], scales: &[f32], grads: &mut [f32]) {
    let (width, share) =
        (grads.len() / scales.len() / VECTOR, scales.len() as f32 / grads.len() as f32);
    let rows = grads.as_chunks_mut().0.chunks_exact_mut(width);
    let rows = rows.zip(normalised.as_chunks().0.chunks_exact(width)).zip(scales);
    dispatch!(isa.level(), simd => for ((grads, row), &scale) in rows {
        let [mut sums, mut products] = [f32x8::splat(simd, 0.0); 2];
        for (grads, values) in grads.iter().zip(row) {
            let grads = f32x8::load_array_ref(simd, grads);
            sums += grads;
            products = grads.mul_add(f32x8::load_array_ref(simd, values), products);
        }
        let (mean, along) = (share * sums.reduce_sum(), share * products.reduce_sum());
        for (grads, values) in grads.iter_mut().zip(row) {
            let rest = f32x8::load_array_ref(simd, grads) - f32x8::load_array_ref(simd, values) * along;
            ((rest - mean) * scale).store_array(grads);
        }
    });
}
