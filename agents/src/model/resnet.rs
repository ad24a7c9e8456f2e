//! A residual tower of 3×3 convolutions.

use super::layer::{Layer, LayerBuilder};
use super::ops::{Heads, Ops};
use super::symmetry::Units;
use super::view::View;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Resnet {
    embedding: Layer,
    /// The inputs of a convolution are the channels of nine cells in reading order.
    blocks: Vec<[Layer; 2]>,
    is_centred: bool,
}

impl Resnet {
    /// The tower, and the units of its summary. That has the channels of the 3×3 cells around the
    /// player, or of every cell in a game with no player, and then each channel's maximum.
    pub(super) fn new(
        view: &View,
        channels: usize,
        blocks: usize,
        builder: &mut LayerBuilder,
    ) -> (Self, Units) {
        let embedding = builder.embedding(view, Units::Plain(channels));
        let units = [Units::Plain(9 * channels), Units::Plain(channels)];
        // A block starts out close to doing nothing, so a deep tower needs no normalisation.
        let block = |index| {
            [(0, 1.0), (1, 0.1)].map(|(half, gain)| {
                builder.dense(format!("tower.{index}.conv{half}"), units.clone(), gain)
            })
        };
        let (blocks, is_centred) = ((0..blocks).map(block).collect(), view.is_centred());
        let cells = if is_centred { 9 } else { view.area() };
        (Self { embedding, blocks, is_centred }, Units::Plain((cells + 1) * channels))
    }

    pub(super) fn forward<O: Ops>(&self, ops: &mut O) -> Heads<O::Matrix> {
        let mut x = ops.embed(&self.embedding);
        x = ops.relu(x);
        for [first, second] in &self.blocks {
            let mut change = ops.conv(first, &x);
            change = ops.relu(change);
            change = ops.conv(second, &change);
            x = ops.add(change, &x);
            x = ops.relu(x);
        }
        let maxima = ops.max_pool(&x);
        let cells = if self.is_centred { ops.around_player(&x) } else { x };
        let cells = ops.flatten(&cells);
        Heads { main: ops.concat(&[&cells, &maxima]), placements: None, trails: None }
    }

    /// A convolution is computed as a product with the nine cells around each.
    pub(super) fn activations_per_cell(&self) -> usize {
        self.blocks.len() * 20 * self.embedding.shape[1]
    }
}
