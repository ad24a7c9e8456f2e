//! A residual tower of 3×3 convolutions. This runs it; libtorch trains it.

use bitgym_gym::Isa;

use super::matrix::{Strided, add_product, repeat_row};
use super::{Embedding, square};
use crate::network::inputs::{Frame, Sight};
use crate::network::layer::{Layer, Stack};
use crate::network::symmetry::Units;
use crate::network::view::View;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Resnet {
    pub channels: usize,
    pub embedding: Embedding,
    /// The inputs of a convolution are the channels of nine cells in reading order.
    pub blocks: Vec<[Layer; 2]>,
    /// The cells of a board of fixed size, in a game with no player.
    area: Option<usize>,
}

impl Resnet {
    pub(super) fn plan(view: &View, channels: usize, blocks: usize, stack: &mut Stack) -> Self {
        let embedding = Embedding::plan(view, Units::Plain(channels), stack);
        let units = [Units::Plain(9 * channels), Units::Plain(channels)];
        // A block starts out close to doing nothing, so a deep tower needs no normalisation.
        let block = |index| {
            [(0, 1.0), (1, 0.1)].map(|(half, gain)| {
                stack.dense(format!("tower.{index}.conv{half}"), units.clone(), gain)
            })
        };
        let area = (!view.is_centred()).then(|| view.area());
        Self { channels, embedding, blocks: (0..blocks).map(block).collect(), area }
    }

    /// The summary is the channels of these cells, and then the largest of each on the board.
    pub(crate) fn shown(&self, frame: Frame) -> Vec<Option<usize>> {
        self.area.map_or_else(
            || square(frame, frame.player.into()).into(),
            |area| (0..area).map(Some).collect(),
        )
    }

    pub(super) fn summary_len(&self) -> usize {
        (self.area.unwrap_or(9) + 1) * self.channels
    }

    pub(super) fn forward(
        &self,
        isa: Isa,
        parameters: &[f32],
        sight: Sight<'_>,
        summary: &mut Vec<f32>,
    ) {
        let (frame, width) = (sight.frame, self.channels);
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
            (0..frame.cells())
                .flat_map(|cell| square(frame, cell))
                .for_each(|cell| append(rows, cell, &mut squares));
            repeat_row(&mut out, bias, frame.cells());
            add_product(
                isa,
                (&mut out, width),
                Strided::new(&squares, 9 * width, 9 * width),
                (weights, width),
                width,
            );
            out
        };
        self.embedding.forward(parameters, sight, width, &mut rows);
        for [first, second] in &self.blocks {
            let inner = convolve(first, &rows);
            let change = convolve(second, &inner);
            rows.iter_mut()
                .zip(change)
                .for_each(|(value, change)| *value = value.max(0.0) + change);
        }
        self.shown(frame).into_iter().for_each(|cell| append(&rows, cell, summary));
        summary.extend(
            (0..width).map(|i| rows[i..].iter().step_by(width).fold(0.0, |a: f32, &b| a.max(b))),
        );
    }
}
