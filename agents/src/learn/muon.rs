//! Muon's step for a matrix: the momentum, with all its singular values brought near 1.
//!
//! A few directions dominate the gradient of a small network, and Adam follows mostly those. This
//! moves along the others as far.

use tch::Tensor;

use super::graph::floats;

/// Jordan's coefficients of the Newton-Schulz iteration, which trade exactness for speed.
const POLYNOMIAL: [f64; 3] = [3.4445, -4.775, 2.0315];
const ITERATIONS: usize = 5;
/// The root mean square of a step, as a share of the rate. Adam's is about the same.
const SIZE: f32 = 0.2;
/// Steps do not shrink as the gradient does, so without decay the weights would wander off.
const DECAY: f32 = 0.1;

/// Moves `weights`, of this shape, against `momentum`.
pub(super) fn step(weights: &mut [f32], momentum: &[f32], [rows, columns]: [usize; 2], rate: f32) {
    let wide = |matrix: Tensor| if rows > columns { matrix.tr() } else { matrix };
    let ([a, b, c], start) =
        (POLYNOMIAL, wide(Tensor::from_slice(momentum).view([rows as i64, -1])));
    let mut matrix = &start / (start.norm() + 1e-12);
    for _ in 0..ITERATIONS {
        let square = matrix.mm(&matrix.tr());
        matrix = &matrix * a + (&square * b + square.mm(&square) * c).mm(&matrix);
    }
    let (way, size) = (wide(matrix).contiguous(), SIZE * (rows.max(columns) as f32).sqrt());
    weights
        .iter_mut()
        .zip(floats(&way))
        .for_each(|(weight, way)| *weight -= rate * (size * way + DECAY * *weight));
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_faint_direction_moves_about_as_far_as_a_strong_one() {
        for (shape, faint) in [([2, 3], 4), ([3, 2], 3)] {
            let (mut weights, mut momentum) = ([0.0; 6], [0.0; 6]);
            (momentum[0], momentum[faint]) = (50.0, -1.0);
            super::step(&mut weights, &momentum, shape, 1.0);
            assert!(
                (-2.0..-0.5).contains(&(weights[faint] / weights[0])) && weights[0] < 0.0,
                "{weights:?}"
            );
            assert_eq!(weights.iter().filter(|&&weight| weight != 0.0).count(), 2);
        }
    }
}
