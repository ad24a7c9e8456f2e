//! A linear layer, as ranges in a network's flat vector of parameters.

use std::ops::Range;

use super::symmetry::Units;
use super::view::View;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Layer {
    /// Its position among the model's layers.
    pub index: usize,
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

    /// A tower's first layer, for [`Ops::embed`](super::ops::Ops::embed).
    pub(super) fn embedding(&mut self, view: &View, outputs: Units) -> Layer {
        let units = [Units::Cell(view.channels() + view.globals()), outputs];
        self.sparse("tower.embed".into(), units, 0.6)
    }

    /// For a layer with only a few non-zero inputs, whose initial weights should not depend on how
    /// many inputs there are.
    pub(super) fn sparse(&mut self, name: String, units: [Units; 2], bound: f32) -> Layer {
        let (start, shape) =
            (self.0.last().map_or(0, |l| l.bias.end), units.each_ref().map(Units::len));
        let weights = start..start + shape[0] * shape[1];
        let bias = weights.end..weights.end + shape[1];
        self.0.push(Layer { index: self.0.len(), name, units, shape, weights, bias, bound });
        self.0[self.0.len() - 1].clone()
    }
}
