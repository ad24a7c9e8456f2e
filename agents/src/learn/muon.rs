//! The Muon update of a weight matrix: the momentum, orthogonalised by Newton-Schulz iterations.
//!
//! A few singular directions dominate the gradient of a small network, and Adam follows mostly
//! those. With all singular values near 1, the update moves as far along the others.

use tch::Tensor;

use super::graph::floats;

/// Jordan's coefficients of the Newton-Schulz iteration, which trade exactness for speed.
const POLYNOMIAL: [f64; 3] = [3.4445, -4.775, 2.0315];
const ITERATIONS: usize = 5;
/// The root mean square of an update, relative to the learning rate. Adam's is about the same.
const UPDATE_RMS: f32 = 0.2;
/// Updates do not shrink as the gradient does, so without decay the weights would drift.
const WEIGHT_DECAY: f32 = 0.1;

pub(super) fn step(weights: &mut [f32], momentum: &[f32], [rows, columns]: [usize; 2], rate: f32) {
    let wide = |matrix: Tensor| if rows > columns { matrix.tr() } else { matrix };
    let start = wide(Tensor::from_slice(momentum).view([rows as i64, -1]));
    let ([a, b, c], mut matrix) = (POLYNOMIAL, &start / (start.norm() + 1e-12));
    for _ in 0..ITERATIONS {
        let square = matrix.mm(&matrix.tr());
        matrix = &matrix * a + (&square * b + square.mm(&square) * c).mm(&matrix);
    }
    let scale = UPDATE_RMS * (rows.max(columns) as f32).sqrt();
    for (weight, update) in weights.iter_mut().zip(floats(&wide(matrix).contiguous())) {
        *weight -= rate * (scale * update + WEIGHT_DECAY * *weight);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_weak_direction_moves_about_as_far_as_a_strong_one() {
        for (shape, weak) in [([2, 3], 4), ([3, 2], 3)] {
            let (mut weights, mut momentum) = ([0.0; 6], [0.0; 6]);
            (momentum[0], momentum[weak]) = (50.0, -1.0);
            super::step(&mut weights, &momentum, shape, 1.0);
            let ratio = weights[weak] / weights[0];
            assert!((-2.0..-0.5).contains(&ratio) && weights[0] < 0.0, "{weights:?}");
            assert_eq!(weights.iter().filter(|&&weight| weight != 0.0).count(), 2);
        }
    }
}
