//! The placement tower, for games in which an action puts a piece on the board.
//!
//! A plain output layer must learn each of several hundred placements by itself, for every piece.
//! Here a small network describes each cell, and a placement is scored from the cells that the
//! piece would cover and those that it would touch. So one lesson holds everywhere on the board.
//!
//! A cell's inputs are its *neighbourhood*. First, for each of the 3×3 cells around it, come the
//! board's channels and a 1, or only zeros off the board. Then, for its row and for its column,
//! comes each channel's mean, and then the fourth power of each, which singles out a line that is
//! nearly full.
//!
//! The head gives each cell two vectors. A placement sums the first over the cells that it covers,
//! and the second over the other cells, once for each side that they share with the piece. Its
//! logit is a linear function of that sum after a ReLU.

use super::layer::{Layer, LayerBuilder};
use super::ops::{Heads, Ops};
use super::symmetry::Units;
use super::view::View;

/// The size of a neighbourhood on a board with so many channels.
pub(crate) const fn neighbourhood_len(channels: usize) -> usize {
    9 * (channels + 1) + 4 * channels
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Placement {
    layers: Vec<Layer>,
    /// The layer that gives each cell's two vectors, and the one that gives a placement's logit.
    pub head: Option<[Layer; 2]>,
}

impl Placement {
    /// The tower, and the units of its summary, which is the mean over the cells.
    pub(super) fn new(
        view: &View,
        channels: usize,
        blocks: usize,
        has_logits: bool,
        builder: &mut LayerBuilder,
    ) -> (Self, Units) {
        let wide = Units::Plain(2 * channels);
        let mut below = Units::Plain(neighbourhood_len(view.board_channels().len()));
        let layer = |index| {
            let units = [std::mem::replace(&mut below, wide.clone()), wide.clone()];
            builder.dense(format!("tower.{index}.cells"), units, 1.0)
        };
        let layers = (0..blocks).map(layer).collect();
        let head = has_logits.then(|| {
            let logit = [Units::Plain(channels), Units::Outputs(1)];
            [
                builder.dense("tower.contact".into(), [wide.clone(), wide.clone()], 0.2),
                builder.dense("tower.logit".into(), logit, 0.05),
            ]
        });
        (Self { layers, head }, wide)
    }

    pub(super) fn forward<O: Ops>(&self, ops: &mut O) -> Heads<O::Matrix> {
        let mut x = ops.neighbourhoods();
        for layer in &self.layers {
            x = ops.linear_relu(layer, &[&x]);
        }
        let placements = self.head.as_ref().map(|[contact, logit]| {
            let vectors = ops.linear(contact, &[&x]);
            ops.place(logit, &vectors)
        });
        Heads { main: ops.mean_pool(&x), placements, trails: None }
    }

    pub(super) fn activations_per_cell(&self) -> usize {
        let [inputs, width] = self.layers[0].shape;
        inputs + (self.layers.len() + 2) * width
    }
}
