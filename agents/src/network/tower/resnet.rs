//! A residual tower of 3×3 convolutions. This is its forward pass without libtorch.

use bitgym_gym::Isa;

use super::embedding::Embedding;
use super::matrix::{Strided, add_product, repeat_row};
use crate::network::layer::{Layer, LayerBuilder};
use crate::network::sparse::{Geometry, SparseObs};
use crate::network::symmetry::Units;
use crate::network::view::View;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Resnet {
    pub channels: usize,
    pub embedding: Embedding,
    /// The inputs of a convolution are the channels of nine cells in reading order.
    pub blocks: Vec<[Layer; 2]>,
    /// The number of cells on the board, in a game with no player. The summary has all of them.
    area: Option<usize>,
}

impl Resnet {
    pub(super) fn plan(
        view: &View,
        channels: usize,
        blocks: usize,
        builder: &mut LayerBuilder,
    ) -> Self {
        let embedding = Embedding::plan(view, Units::Plain(channels), builder);
        let units = [Units::Plain(9 * channels), Units::Plain(channels)];
        // A block starts out close to doing nothing, so a deep tower needs no normalisation.
        let block = |index| {
            [(0, 1.0), (1, 0.1)].map(|(half, gain)| {
                builder.dense(format!("tower.{index}.conv{half}"), units.clone(), gain)
            })
        };
        let area = (!view.is_centred()).then(|| view.area());
        Self { channels, embedding, blocks: (0..blocks).map(block).collect(), area }
    }

    /// The summary is the channels of these cells, followed by each channel's maximum on the board.
    pub(crate) fn summary_cells(&self, geometry: Geometry) -> Vec<Option<usize>> {
        match self.area {
            Some(area) => (0..area).map(Some).collect(),
            None => geometry.square(geometry.player.into()).into(),
        }
    }

    pub(super) fn summary_len(&self) -> usize {
        (self.area.unwrap_or(9) + 1) * self.channels
    }

    pub(super) fn forward(
        &self,
        isa: Isa,
        parameters: &[f32],
        obs: SparseObs<'_>,
        summary: &mut Vec<f32>,
    ) {
        let (geometry, width) = (obs.geometry, self.channels);
        let append = |rows: &[f32], cell: Option<usize>, out: &mut Vec<f32>| match cell {
            Some(cell) => {
                out.extend(rows[cell * width..][..width].iter().map(|value| value.max(0.0)))
            }
            None => out.resize(out.len() + width, 0.0),
        };
        // Rows are kept as they are before their ReLU, which `append` applies.
        let (mut rows, mut squares) = (Vec::new(), Vec::new());
        let mut convolve = |layer: &Layer, rows: &[f32]| {
            let ((weights, bias), mut out) = (layer.of(parameters), Vec::new());
            squares.clear();
            let patches = (0..geometry.cells()).flat_map(|cell| geometry.square(cell));
            patches.for_each(|cell| append(rows, cell, &mut squares));
            repeat_row(&mut out, bias, geometry.cells());
            let inputs = Strided::new(&squares, 9 * width, 9 * width);
            add_product(isa, (&mut out, width), inputs, (weights, width));
            out
        };
        self.embedding.forward(parameters, obs, width, &mut rows);
        for [first, second] in &self.blocks {
            let inner = convolve(first, &rows);
            let change = convolve(second, &inner);
            rows.iter_mut().zip(change).for_each(|(x, change)| *x = x.max(0.0) + change);
        }
        self.summary_cells(geometry).into_iter().for_each(|cell| append(&rows, cell, summary));
        let maximum = |i| rows[i..].iter().step_by(width).fold(0.0, |a: f32, &b| a.max(b));
        summary.extend((0..width).map(maximum));
    }
}
