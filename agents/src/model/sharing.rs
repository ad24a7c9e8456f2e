//! Weight sharing that makes a network equivariant to the rotations and reflections of the board.
//!
//! In a game with no favoured direction, what is learned about lava on the left also holds for lava
//! above. So each hidden unit has a copy for each of the eight transforms, with the same weights
//! permuted. Inference is unchanged, and one sample teaches as much as its eight images would.

use super::Model;
use super::symmetry::{Symmetry, Units};
use super::transform::Transform;

/// Which of a network's parameters are copies of one *free* parameter.
pub(crate) struct WeightSharing {
    /// For each parameter, the index of the free one that it copies.
    pub sources: Vec<u32>,
    /// The number of free parameters.
    pub free: usize,
}

impl WeightSharing {
    /// Every parameter is free.
    pub(crate) fn none(model: &Model) -> Self {
        Self { sources: (0..model.len() as u32).collect(), free: model.len() }
    }

    pub(crate) fn is_symmetric(&self) -> bool {
        self.free < self.sources.len()
    }

    /// The sharing under which transforming the observation permutes the logits alike, and leaves
    /// the value as it is. The view must be centred.
    pub(crate) fn symmetric(model: &Model, game: Symmetry<'_>) -> Self {
        let (mut sources, mut free) = (vec![u32::MAX; model.len()], 0);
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
                if sources[place(row, column)] == u32::MAX {
                    for (below, above) in below.iter().zip(&above) {
                        sources[place(below[row], above[column])] = free;
                    }
                    free += 1;
                }
            }
        }
        Self { sources, free: free as usize }
    }

    /// The free parameters, each read from one of its copies.
    pub(crate) fn contract(&self, parameters: &[f32]) -> Vec<f32> {
        let mut free = vec![0.0; self.free];
        self.sources.iter().zip(parameters).for_each(|(&at, &value)| free[at as usize] = value);
        free
    }

    /// All the parameters, given the free ones.
    pub(crate) fn expand(&self, free: &[f32]) -> Vec<f32> {
        self.sources.iter().map(|&at| free[at as usize]).collect()
    }
}
