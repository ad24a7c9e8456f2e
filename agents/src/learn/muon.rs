//! The Muon update of a weight matrix: the momentum, orthogonalised by Newton-Schulz iterations.
//!
//! A few singular directions dominate the gradient of a small network, and Adam follows mostly
//! those. With all singular values near 1, the update moves as far along the others.

use std::collections::BTreeMap;

use tch::Tensor;

use super::link::Link;

/// Jordan's coefficients of the Newton-Schulz iteration, which trade exactness for speed.
const POLYNOMIAL: [f64; 3] = [3.4445, -4.775, 2.0315];
const ITERATIONS: usize = 5;
/// The root mean square of an update, relative to the learning rate. Adam's is about the same.
const UPDATE_RMS: f64 = 0.2;
/// Updates do not shrink as the gradient does, so without decay the weights would drift.
const WEIGHT_DECAY: f64 = 0.1;

pub(super) struct Muon {
    /// The indices of the matrices' parameters. Matrices of one shape are updated together, as
    /// `[matrices, rows, columns]` with no more rows than columns.
    groups: Vec<Tensor>,
}

impl Muon {
    /// Each matrix comes as its shape and the indices of its parameters.
    pub(super) fn new(matrices: Vec<([usize; 2], Vec<usize>)>, link: &Link) -> Self {
        let mut groups = BTreeMap::<_, Vec<Tensor>>::new();
        for ([rows, columns], indices) in matrices {
            let matrix = link.upload_indices(indices).view([rows as i64, columns as i64]);
            let wide = if rows > columns { matrix.tr() } else { matrix };
            groups.entry(wide.size()).or_default().push(wide);
        }
        Self { groups: groups.into_values().map(|group| Tensor::stack(&group, 0)).collect() }
    }

    /// The weights of the matrices.
    pub(super) fn weights(&self, parameters: &Tensor) -> Vec<Tensor> {
        self.groups.iter().map(|indices| parameters.index_select(0, &indices.view(-1))).collect()
    }

    /// Sets the matrices to their earlier `weights` after one update.
    pub(super) fn step(
        &self,
        parameters: &mut Tensor,
        weights: Vec<Tensor>,
        momentum: &Tensor,
        rate: f64,
    ) {
        for (indices, weights) in self.groups.iter().zip(weights) {
            let (flat, columns) = (indices.view(-1), indices.size()[2] as f64);
            let update = orthogonalise(&momentum.index_select(0, &flat).view_as(indices));
            let update = update.view(-1) * (rate * UPDATE_RMS * columns.sqrt());
            _ = parameters.index_copy_(0, &flat, &(weights * (1.0 - rate * WEIGHT_DECAY) - update));
        }
    }
}

fn orthogonalise(matrices: &Tensor) -> Tensor {
    let [a, b, c] = POLYNOMIAL;
    let start = matrices / (matrices.norm_scalaropt_dim(2, [1, 2], true) + 1e-12);
    (0..ITERATIONS).fold(start, |x, _| {
        let square = x.bmm(&x.transpose(1, 2));
        x.baddbmm(&square.baddbmm(&square, &square, b, c), &x, a, 1.0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weak_direction_moves_about_as_far_as_a_strong_one() {
        let link = Link::new(tch::Device::Cpu);
        for (shape, weak) in [([2, 3], 4), ([3, 2], 3)] {
            let (muon, mut momentum) =
                (Muon::new(vec![(shape, (0..6).collect())], &link), [0f32; 6]);
            (momentum[0], momentum[weak]) = (50.0, -1.0);
            let mut parameters = link.upload(&[0f32; 6]);
            let before = muon.weights(&parameters);
            muon.step(&mut parameters, before, &link.upload(&momentum), 1.0);
            let weights = link.download::<f32>(&parameters);
            let ratio = weights[weak] / weights[0];
            assert!((-2.0..-0.5).contains(&ratio) && weights[0] < 0.0, "{weights:?}");
            assert_eq!(weights.iter().filter(|&&weight| weight != 0.0).count(), 2);
        }
    }
}
