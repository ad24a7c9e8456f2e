//! The flood tower, which is cheap on a CPU and sees across the whole board. In each block the
//! cells pass messages to their neighbours, and then [propagate values](super::propagation).
//!
//! A convolution carries information one cell in each layer, so a route of 40 cells would take 40
//! layers. Value propagation carries it any distance, for less than the cost of one.

use bitgym_gym::Isa;

use super::embedding::Embedding;
use super::matrix::{LANES, Strided, add_product, add_product_in, add_row, repeat_row};
use super::neighbours::Neighbours;
use super::propagation::{Aligned, Propagation, STEP, groups};
use crate::network::layer::{Layer, LayerBuilder};
use crate::network::sparse::SparseObs;
use crate::network::symmetry::Units;
use crate::network::view::View;

/// A cell's *row* is its `channels`, followed by its values from the latest propagation.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Flood {
    channels: usize,
    headings: bool,
    embedding: Embedding,
    blocks: Vec<FloodBlock>,
    /// An auxiliary head, used only in training. From a cell's last channels it predicts the
    /// *trail*: everything that the cell will hold by the end of the episode. That gives a target
    /// for every cell, where the action gives one for the whole board.
    trail: Layer,
}

#[derive(Debug, Clone, PartialEq)]
struct FloodBlock {
    /// From a cell's row, and the player's, to twice `channels` of messages. The first half stay
    /// in the cell, and a quarter of the rest go to each neighbour.
    send: Layer,
    /// From the messages that a cell has received to a residual update of its channels.
    merge: Layer,
    /// From the channels to the terms of the propagation: sources, caps and costs.
    seed: Layer,
}

/// What a forward pass keeps for the backward pass: the embedding's output, and each block's.
#[derive(Debug, Clone, Default)]
pub(crate) struct Activations(Vec<BlockActivations>);

#[derive(Debug, Clone, Default)]
struct BlockActivations {
    rows: Vec<f32>,
    messages: Vec<f32>,
    terms: Vec<f32>,
    values: Vec<Aligned>,
}

/// In the backward pass, `rows`, `sent` and `received` hold gradients.
#[derive(Debug, Clone, Default)]
pub(crate) struct FloodScratch {
    neighbours: Neighbours,
    propagation: Propagation,
    rows: Vec<f32>,
    sent: Vec<f32>,
    received: Vec<f32>,
}

/// The differences `values − reference`, compressed by a square root, and the derivatives of that.
#[inline(always)]
fn contrast(values: &Aligned, reference: &[f32; LANES]) -> [[f32; LANES]; 2] {
    let [mut outputs, mut derivatives] = [[0.0; LANES]; 2];
    for i in 0..LANES {
        let difference = values.0[i] - reference[i];
        let root = (1.0 + difference.abs() / STEP).sqrt();
        (outputs[i], derivatives[i]) = ((root - 1.0).copysign(difference), 0.5 / (STEP * root));
    }
    [outputs, derivatives]
}

impl Flood {
    /// The tower, and the units of its summary. That has, for the 3×3 cells around the player,
    /// their last channels and how their values in each block differ from the player's.
    pub(super) fn plan(
        view: &View,
        channels: usize,
        blocks: usize,
        headings: bool,
        builder: &mut LayerBuilder,
    ) -> (Self, Units) {
        use Units::*;
        let halves = |count| Joined(vec![Plain(count / 2), Pointing(count / 2)]);
        let values = if headings { Pointing(LANES) } else { Plain(LANES) };
        let row = Joined(vec![halves(channels), values.clone()]);
        let terms = Joined(vec![values.clone(); groups(headings)]);
        let embedding = Embedding::plan(view, halves(channels), builder);
        let block = |index| {
            let mut layer =
                |name, units, gain| builder.dense(format!("tower.{index}.{name}"), units, gain);
            FloodBlock {
                send: layer("send", [Joined(vec![row.clone(); 2]), halves(2 * channels)], 0.8),
                merge: layer("merge", [halves(2 * channels), halves(channels)], 0.3),
                seed: layer("seed", [halves(channels), terms.clone()], 0.7),
            }
        };
        let all = (0..blocks).map(block).collect();
        let padding = Plain(view.channels().next_multiple_of(LANES) - view.channels());
        let targets = Joined(vec![Cell(view.channels()), padding]);
        let trail = builder.dense("tower.trail".into(), [halves(channels), targets], 0.1);
        let tower = Self { channels, headings, embedding, blocks: all, trail };
        (tower, Square(Joined([vec![halves(channels)], vec![values; blocks]].concat()).into()))
    }

    /// What other cells' values are compared with: the player's, averaged over any headings.
    #[inline(always)]
    fn reference(&self, own: [f32; LANES]) -> [f32; LANES] {
        let mut means = own;
        for (i, mean) in means.iter_mut().enumerate() {
            *mean = 0.25 * (own[i % 4] + own[i % 4 + 4] + own[i % 4 + 8] + own[i % 4 + 12]);
        }
        if self.headings { means } else { own }
    }

    /// Appends the summary of one board.
    pub(crate) fn forward(
        &self,
        isa: Isa,
        parameters: &[f32],
        obs: SparseObs<'_>,
        Activations(saved): &mut Activations,
        FloodScratch { neighbours, propagation, sent, received, .. }: &mut FloodScratch,
        summary: &mut Vec<f32>,
    ) {
        let (cells, player) = (obs.geometry.cells(), usize::from(obs.geometry.player));
        let (channels, width, wide) = (self.channels, self.channels + LANES, 2 * self.channels);
        neighbours.fit(obs.geometry);
        saved.resize_with(self.blocks.len() + 1, BlockActivations::default);
        isa.run(
            #[inline(always)]
            || {
                self.embedding.forward(parameters, obs, width, &mut saved[0].rows);
                for (index, FloodBlock { send, merge, seed }) in self.blocks.iter().enumerate() {
                    let (below, above) = saved.split_at_mut(index + 1);
                    let below = &below[index].rows;
                    let BlockActivations { rows, messages, terms, values } = &mut above[0];

                    let (weights, bias) = send.of(parameters);
                    let (for_cell, for_player) = weights.split_at(width * wide);
                    let own = Strided::new(&below[player * width..][..width], width, width);
                    repeat_row(received, bias, 1);
                    add_product(isa, (received, wide), own, (for_player, wide));
                    repeat_row(sent, received, cells);
                    let inputs = Strided::new(below, width, width);
                    add_product(isa, (sent, wide), inputs, (for_cell, wide));
                    sent.iter_mut().for_each(|value| *value = value.max(0.0));
                    deliver(neighbours, sent, 2, messages);

                    let (weights, bias) = merge.of(parameters);
                    rows.clone_from(below);
                    rows.chunks_exact_mut(width).for_each(|row| add_row(row, 1.0, bias));
                    let inputs = Strided::new(messages, wide, wide);
                    add_product(isa, (rows, width), inputs, (weights, channels));

                    let ((weights, bias), count) = (seed.of(parameters), seed.shape[1]);
                    repeat_row(terms, bias, cells);
                    let inputs = Strided::new(rows, channels, width);
                    add_product(isa, (terms, count), inputs, (weights, count));
                    propagation.forward(isa, neighbours, terms, values);
                    for (row, values) in rows.chunks_exact_mut(width).zip(&*values) {
                        row[channels..][..LANES].copy_from_slice(&values.0);
                    }
                }
                let last = &saved[self.blocks.len()].rows;
                for cell in obs.geometry.square(player) {
                    let Some(cell) = cell else {
                        summary.resize(summary.len() + channels + self.blocks.len() * LANES, 0.0);
                        continue;
                    };
                    summary.extend_from_slice(&last[cell * width..][..channels]);
                    for BlockActivations { values, .. } in &saved[1..] {
                        let reference = self.reference(values[player].0);
                        summary.extend(contrast(&values[cell], &reference)[0]);
                    }
                }
            },
        );
    }

    /// The parameters for [`backward`](Self::backward), in which each matrix is transposed.
    pub(crate) fn transpose(&self, parameters: &[f32], out: &mut Vec<f32>) {
        out.resize(self.trail.bias.end, 0.0);
        let layers = self.blocks.iter().flat_map(|block| [&block.send, &block.merge, &block.seed]);
        for layer in layers.chain([&self.trail]) {
            let ([rows, columns], out) = (layer.shape, layer.of_mut(out).0);
            for (i, row) in layer.of(parameters).0.chunks_exact(columns).enumerate() {
                row.iter().enumerate().for_each(|(j, &weight)| out[j * rows + i] = weight);
            }
        }
    }

    /// Starts the backward pass of a board. Given a trail and its coefficient, it adds the gradient
    /// of the auxiliary loss, and returns the squared error of the prediction.
    pub(crate) fn trail_backward(
        &self,
        isa: Isa,
        [parameters, transposed]: [&[f32]; 2],
        (Activations(saved), trail): (&Activations, Option<(SparseObs<'_>, f32)>),
        FloodScratch { rows, sent, .. }: &mut FloodScratch,
        gradient: &mut [f32],
    ) -> f32 {
        let last = &saved[self.blocks.len()].rows;
        let (channels, width, count) = (self.channels, self.channels + LANES, self.trail.shape[1]);
        rows.clear();
        rows.resize(last.len(), 0.0);
        let Some((trail, coefficient)) = trail else { return 0.0 };
        isa.run(
            #[inline(always)]
            || {
                let (weights, bias) = self.trail.of(parameters);
                let inputs = Strided::new(last, channels, width);
                repeat_row(sent, bias, last.len() / width);
                add_product(isa, (sent, count), inputs, (weights, count));
                // A hard sigmoid reaches 0 and 1, so a correctly predicted cell has no gradient.
                sent.iter_mut().for_each(|logit| *logit = (0.25 * *logit).clamp(0.0, 1.0));
                trail.board().for_each(|(cell, i, target)| sent[cell * count + i] -= target);
                let mut squares = [0.0; LANES];
                for errors in sent.as_chunks_mut::<LANES>().0 {
                    for (square, error) in squares.iter_mut().zip(errors) {
                        (*square, *error) = (*square + *error * *error, *error * coefficient);
                    }
                }
                add_gradient(isa, &self.trail, inputs, (sent, count), gradient);
                let grads = Strided::new(sent, count, count);
                add_product(isa, (rows, width), grads, (self.trail.of(transposed).0, channels));
                squares.iter().sum()
            },
        )
    }

    /// The rest of the backward pass after [`trail_backward`](Self::trail_backward), given the
    /// gradient of the summary.
    pub(crate) fn backward(
        &self,
        isa: Isa,
        transposed: &[f32],
        (obs, Activations(saved), summary): (SparseObs<'_>, &Activations, &[f32]),
        FloodScratch { neighbours, propagation, rows, sent, received }: &mut FloodScratch,
        gradient: &mut [f32],
    ) {
        let (cells, player) = (obs.geometry.cells(), usize::from(obs.geometry.player));
        let (channels, width, wide) = (self.channels, self.channels + LANES, 2 * self.channels);
        let square = obs.geometry.square(player).into_iter();
        let square = square.zip(summary.chunks_exact(summary.len() / 9));
        let square = square.filter_map(|(cell, grads)| Some((cell?, grads)));
        neighbours.fit(obs.geometry);
        isa.run(
            #[inline(always)]
            || {
                for (cell, grads) in square.clone() {
                    add_row(&mut rows[cell * width..], 1.0, &grads[..channels]);
                }
                for (index, block) in self.blocks.iter().enumerate().rev() {
                    let (FloodBlock { send, merge, seed }, below) = (block, &saved[index].rows);
                    let BlockActivations { rows: above, messages, terms, values } =
                        &saved[index + 1];

                    let grads = propagation.value_grads(cells);
                    for (grads, row) in grads.iter_mut().zip(rows.chunks_exact_mut(width)) {
                        grads.0.swap_with_slice(&mut row[channels..][..LANES]);
                    }
                    let reference = self.reference(values[player].0);
                    for (cell, given) in square.clone() {
                        let given = &given[channels + index * LANES..][..LANES];
                        let [_, mut grad] = contrast(&values[cell], &reference);
                        grad.iter_mut().zip(given).for_each(|(grad, given)| *grad *= given);
                        add_row(&mut grads[cell].0, 1.0, &grad);
                        add_row(&mut grads[player].0, -1.0, &self.reference(grad));
                    }
                    propagation.backward(isa, neighbours, terms, values, sent);
                    let (count, inputs) = (seed.shape[1], Strided::new(above, channels, width));
                    add_gradient(isa, seed, inputs, (sent, count), gradient);
                    let grads = Strided::new(sent, count, count);
                    add_product(isa, (rows, width), grads, (seed.of(transposed).0, channels));

                    let inputs = Strided::new(messages, wide, wide);
                    add_gradient(isa, merge, inputs, (rows, width), gradient);
                    received.clear();
                    received.resize(cells * wide, 0.0);
                    let grads = Strided::new(rows, channels, width);
                    add_product(isa, (received, wide), grads, (merge.of(transposed).0, wide));
                    for (grad, &message) in received.iter_mut().zip(messages) {
                        *grad = if message > 0.0 { *grad } else { 0.0 };
                    }
                    deliver(neighbours, received, 0, sent);

                    // The player's row is an input of every cell, so it gets the sum over cells.
                    let inputs = Strided::new(below, width, width);
                    let sum = add_gradient(isa, send, inputs, (sent, wide), gradient);
                    let own = Strided::new(&below[player * width..][..width], width, width);
                    let for_player = &mut send.of_mut(gradient).0[width * wide..];
                    add_product(isa, (for_player, wide), own.transposed(), (&sum, wide));
                    let weights = (send.of(transposed).0, 2 * width);
                    let grads = Strided::new(sent, wide, wide);
                    add_product_in(width, isa, (rows, width), grads, weights);
                    received.clear();
                    received.resize(2 * width, 0.0);
                    add_product(
                        isa,
                        (received, 2 * width),
                        Strided::new(&sum, wide, wide),
                        weights,
                    );
                    add_row(&mut rows[player * width..], 1.0, &received[width..]);
                }
                self.embedding.backward(obs, rows, width, gradient);
            },
        );
    }
}

/// Passes messages. Each cell keeps the first half of its row. The other half has a quarter for
/// each direction, which is taken from the neighbour `turns` quarter turns from that direction.
#[inline(always)]
fn deliver(neighbours: &Neighbours, rows: &[f32], turns: usize, out: &mut Vec<f32>) {
    out.clear();
    out.extend_from_slice(rows);
    let (rows, out) = (rows.as_chunks::<4>().0, out.as_chunks_mut::<4>().0);
    let width = rows.len() / neighbours.cells();
    for (cell, out) in out.chunks_exact_mut(width).enumerate() {
        for dir in 0..4 {
            let from = neighbours.get(cell, (dir + turns) % 4);
            for at in (4 + dir) * width / 8..(5 + dir) * width / 8 {
                out[at] = from.map_or([0.0; 4], |from| rows[from * width + at]);
            }
        }
    }
}

/// Adds a layer's gradient, given its inputs and the gradient of its outputs. Returns the bias's.
#[inline(always)]
fn add_gradient(
    isa: Isa,
    layer: &Layer,
    inputs: Strided<'_>,
    grads: (&[f32], usize),
    gradient: &mut [f32],
) -> Vec<f32> {
    let ((weights, bias), count) = (layer.of_mut(gradient), layer.shape[1]);
    let mut sum = vec![0.0; count];
    add_product_in(count, isa, (weights, count), inputs.transposed(), grads);
    grads.0.chunks_exact(grads.1).for_each(|row| add_row(&mut sum, 1.0, row));
    add_row(bias, 1.0, &sum);
    sum
}
