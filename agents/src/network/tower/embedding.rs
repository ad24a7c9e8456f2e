//! A tower's first layer.

use super::matrix::add_row;
use crate::network::layer::{Layer, LayerBuilder};
use crate::network::sparse::SparseObs;
use crate::network::symmetry::Units;
use crate::network::view::View;

/// A linear layer that is applied to each cell. Its inputs are the cell's channels, and the global
/// inputs, which belong to no cell.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Embedding {
    pub layer: Layer,
    channels: usize,
    first_global: usize,
}

impl Embedding {
    pub(super) fn plan(view: &View, outputs: Units, builder: &mut LayerBuilder) -> Self {
        let units = [Units::Cell(view.channels() + view.globals()), outputs];
        let layer = builder.sparse("tower.embed".into(), units, 0.6);
        Self { layer, channels: view.channels(), first_global: view.len() - view.globals() }
    }

    /// The non-zero global inputs, each as its row of the weights and its value. The values are
    /// scaled down, since these inputs outnumber a cell's own and would drown them.
    #[inline(always)]
    pub(crate) fn globals<'a>(&'a self, obs: SparseObs<'a>) -> impl Iterator<Item = (usize, f32)> {
        obs.window().iter().rev().map_while(|input| {
            let index = (input.index as usize).checked_sub(self.first_global)?;
            Some((self.channels + index, 0.3 * input.value))
        })
    }

    /// Makes `out` a row of `stride` for each cell, with zeros after the layer's outputs.
    #[inline(always)]
    pub(super) fn forward(
        &self,
        parameters: &[f32],
        obs: SparseObs<'_>,
        stride: usize,
        out: &mut Vec<f32>,
    ) {
        let ((weights, bias), width) = (self.layer.of(parameters), self.layer.shape[1]);
        out.clear();
        out.extend_from_slice(bias);
        self.globals(obs).for_each(|(row, value)| add_row(out, value, &weights[row * width..]));
        out.resize(stride, 0.0);
        (1..obs.geometry.cells()).for_each(|_| out.extend_from_within(..stride));
        for (cell, row, value) in obs.board() {
            add_row(&mut out[cell * stride..], value, &weights[row * width..][..width]);
        }
    }

    /// Adds the layer's gradient, given that of `forward`'s rows.
    #[inline(always)]
    pub(super) fn backward(
        &self,
        obs: SparseObs<'_>,
        grads: &[f32],
        stride: usize,
        gradient: &mut [f32],
    ) {
        let ((weights, bias), width) = (self.layer.of_mut(gradient), self.layer.shape[1]);
        let mut sum = vec![0.0; width];
        grads.chunks_exact(stride).for_each(|row| add_row(&mut sum, 1.0, row));
        add_row(bias, 1.0, &sum);
        self.globals(obs)
            .for_each(|(row, value)| add_row(&mut weights[row * width..], value, &sum));
        for (cell, row, value) in obs.board() {
            add_row(&mut weights[row * width..][..width], value, &grads[cell * stride..]);
        }
    }
}
