//! A linear layer, as ranges in a network's flat vector of parameters.

use std::ops::Range;

use bitgym_gym::ndarray::linalg::general_mat_mul;
use bitgym_gym::ndarray::{ArrayView2, ArrayViewMut2};

use super::symmetry::Units;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Layer {
    /// What a checkpoint calls it.
    pub name: String,
    /// What the inputs and the outputs stand for.
    pub units: [Units; 2],
    /// The numbers of inputs and outputs, which are also the shape of the weights.
    pub shape: [usize; 2],
    pub weights: Range<usize>,
    /// Right after the weights.
    pub bias: Range<usize>,
    /// The initial weights are uniform between this and its negative.
    pub bound: f32,
}

/// Gives each new layer the next ranges of the parameter vector.
#[derive(Default)]
pub(super) struct LayerBuilder(pub Vec<Layer>);

impl LayerBuilder {
    /// With a `gain` of 1, this is He initialisation.
    pub(super) fn dense(&mut self, name: String, units: [Units; 2], gain: f32) -> Layer {
        let bound = gain * (6.0 / units[0].len() as f32).sqrt();
        self.sparse(name, units, bound)
    }

    /// For a layer with only a few non-zero inputs, whose initial weights should not depend on how
    /// many inputs there are.
    pub(super) fn sparse(&mut self, name: String, units: [Units; 2], bound: f32) -> Layer {
        let (start, shape) =
            (self.0.last().map_or(0, |l| l.bias.end), units.each_ref().map(Units::len));
        let weights = start..start + shape[0] * shape[1];
        let bias = weights.end..weights.end + shape[1];
        self.0.push(Layer { name, units, shape, weights, bias, bound });
        self.0[self.0.len() - 1].clone()
    }
}

impl Layer {
    /// Its weights and its bias.
    #[inline(always)]
    pub(crate) fn of<'a>(&self, parameters: &'a [f32]) -> (&'a [f32], &'a [f32]) {
        (&parameters[self.weights.clone()], &parameters[self.bias.clone()])
    }

    #[inline(always)]
    pub(crate) fn of_mut<'a>(&self, parameters: &'a mut [f32]) -> (&'a mut [f32], &'a mut [f32]) {
        parameters[self.weights.start..self.bias.end].split_at_mut(self.weights.len())
    }

    /// `out = rows × weights + bias`
    pub(super) fn apply(&self, parameters: &[f32], rows: &[f32], out: &mut Vec<f32>) {
        const FITS: &str = "each buffer was sized for its shape";
        let ((weights, bias), count) = (self.of(parameters), rows.len() / self.shape[0]);
        out.clear();
        (0..count).for_each(|_| out.extend_from_slice(bias));
        general_mat_mul(
            1.0,
            &ArrayView2::from_shape([count, self.shape[0]], rows).expect(FITS),
            &ArrayView2::from_shape(self.shape, weights).expect(FITS),
            1.0,
            &mut ArrayViewMut2::from_shape([count, self.shape[1]], out).expect(FITS),
        );
    }
}
