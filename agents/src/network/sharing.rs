//! Weight sharing that makes a network equivariant to the rotations and reflections of the board.
//!
//! In a game with no favoured direction, what is learned about lava on the left also holds for lava
//! above. So each hidden unit has a copy for each of the eight transforms, with the same weights
//! permuted. Inference is unchanged, and one sample teaches as much as its eight images would.

use super::model::Model;
use super::symmetry::{Symmetry, Units};
use super::transform::Transform;

/// Which of a network's parameters are copies of one *free* parameter.
pub(crate) struct WeightSharing {
    ranges: Vec<SharedRange>,
    /// The number of free parameters.
    pub free: usize,
}

/// Consecutive parameters that copy consecutive free ones.
struct SharedRange {
    start: usize,
    source: usize,
    len: usize,
}

impl WeightSharing {
    /// Every parameter is free.
    pub(crate) fn none(model: &Model) -> Self {
        let len = model.len();
        Self { ranges: vec![SharedRange { start: 0, source: 0, len }], free: len }
    }

    /// The sharing under which transforming the observation permutes the logits alike, and leaves
    /// the value as it is. The view must be centred.
    pub(crate) fn symmetric(model: &Model, game: Symmetry<'_>) -> Self {
        let (mut sources, mut free) = (vec![usize::MAX; model.len()], 0);
        for layer in &model.layers {
            let [inputs, outputs] = layer.shape;
            let permutations = |units: &Units| {
                Transform::all().map(|transform| units.permutation(transform, game))
            };
            let [mut below, above] = layer.units.each_ref().map(permutations);
            // The bias follows the weights, as the row of one more input that is invariant.
            below.iter_mut().for_each(|moved| moved.push(inputs));
            let place = |row, column| layer.weights.start + row * outputs + column;
            for (row, column) in (0..=inputs).flat_map(|r| (0..outputs).map(move |c| (r, c))) {
                if sources[place(row, column)] == usize::MAX {
                    for (below, above) in below.iter().zip(&above) {
                        sources[place(below[row], above[column])] = free;
                    }
                    free += 1;
                }
            }
        }
        let mut start = 0;
        let ranges = sources.chunk_by(|a, b| a + 1 == *b).map(|range| {
            start += range.len();
            SharedRange { start: start - range.len(), source: range[0], len: range.len() }
        });
        Self { ranges: ranges.collect(), free }
    }

    /// The free parameters, each read from one of its copies.
    pub(crate) fn gather(&self, parameters: &[f32]) -> Vec<f32> {
        let mut free = vec![0.0; self.free];
        for &SharedRange { start, source, len } in &self.ranges {
            free[source..][..len].copy_from_slice(&parameters[start..][..len]);
        }
        free
    }

    /// Writes every copy of the free parameters.
    pub(crate) fn scatter(&self, free: &[f32], parameters: &mut [f32]) {
        for &SharedRange { start, source, len } in &self.ranges {
            parameters[start..][..len].copy_from_slice(&free[source..][..len]);
        }
    }

    /// Adds a gradient to that of the free parameters, and zeroes it for reuse.
    pub(crate) fn fold(&self, gradient: &mut [f32], free: &mut [f32]) {
        for &SharedRange { start, source, len } in &self.ranges {
            let pairs = free[source..][..len].iter_mut().zip(&mut gradient[start..][..len]);
            pairs.for_each(|(sum, grad)| *sum += std::mem::take(grad));
        }
    }
}

#[cfg(test)]
mod tests {
    use bitgym_gym::{Isa, Rng};

    use super::*;
    use crate::network::fixtures::{Fixture, SYMMETRIC};
    use crate::network::model::Scratch;

    #[test]
    fn transforming_the_board_permutes_the_outputs() {
        let isa = Isa::detect().unwrap();
        for (text, directional) in SYMMETRIC {
            let fixture = Fixture::new(text, directional);
            let outputs = |transform| {
                let mut gru_state = vec![0.0; fixture.model.gru_size()];
                let each = (0..3).map(|seed| {
                    let inputs = fixture.inputs([(seed, transform)]);
                    let scratch = &mut Scratch::default();
                    fixture.model.forward(isa, &inputs, &mut gru_state, scratch).to_vec()
                });
                each.collect::<Vec<_>>().concat()
            };
            let plain = outputs(Transform::all()[0]);
            assert!(plain[..4].iter().any(|logit| (logit - plain[0]).abs() > 0.01));
            for transform in Transform::all() {
                let moved = |i| if directional && i < 4 { transform.direction(i) } else { i };
                for (turned, plain) in outputs(transform).chunks(6).zip(plain.chunks(6)) {
                    let is_same = |i| (turned[moved(i)] - plain[i]).abs() < 1e-3;
                    assert!((0..6).all(is_same), "{text} {transform:?}: {turned:?} {plain:?}");
                }
            }
        }
    }

    #[test]
    fn a_folded_gradient_has_the_same_directional_derivative() {
        let (Fixture { model, sharing, .. }, mut rng) = (Fixture::new("", true), Rng::new(2));
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let mut gradient = Vec::from_iter(model.parameters.iter().map(|_| rng.unit()));
        let (grad, mut folded) = (dot(&gradient, &model.parameters), vec![0.0; sharing.free]);
        sharing.fold(&mut gradient, &mut folded);
        assert!((dot(&folded, &sharing.gather(&model.parameters)) - grad).abs() < 1e-2);
        assert!(gradient.iter().all(|&grad| grad == 0.0));
    }
}
