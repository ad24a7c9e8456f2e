//! A tower that is cheap on a CPU and sees across the whole board: in each block the cells pass
//! messages to their neighbours, and then seed a [flood](super::spread).
//!
//! A convolution carries news one cell a layer, so a route of 40 cells would take 40 layers. A
//! flood carries it any distance, for less than the cost of one.

use bitgym_gym::Isa;

use super::lanes::{LANES, Lanes};
use super::matrix::{Strided, add_product, add_row, repeat_row};
use super::spread::{STEP, Spread, groups};
use super::{Embedding, Ways, square};
use crate::network::inputs::Sight;
use crate::network::layer::{Layer, Stack};
use crate::network::symmetry::Units;
use crate::network::view::View;

/// A cell's *row* is its `channels`, and then its levels in the latest flood.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Flood {
    channels: usize,
    headings: bool,
    embedding: Embedding,
    blocks: Vec<Block>,
    /// From a cell's last channels to what will have been there by the end of the episode. Only
    /// training asks: it is a lesson from every cell, where an action is one for the whole board.
    trail: Layer,
}

#[derive(Debug, Clone, PartialEq)]
struct Block {
    /// From a cell's row, and the player's, to twice `channels` of messages. The first half stay
    /// in the cell, and a quarter of the rest go to each neighbour.
    send: Layer,
    /// From the messages that a cell has got to a change of its channels.
    merge: Layer,
    /// From the channels to the seeds of the flood.
    seed: Layer,
}

/// What a forward pass leaves for the backward pass: the rows before each block, and after the last.
#[derive(Debug, Clone, Default)]
pub(crate) struct Tape(Vec<Storey>);

#[derive(Debug, Clone, Default)]
struct Storey {
    rows: Vec<f32>,
    /// These are of the block that made the rows.
    messages: Vec<f32>,
    seeds: Vec<f32>,
    levels: Vec<Lanes>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct FloodRoom {
    ways: Ways,
    spread: Spread,
    rows: Vec<f32>,
    sent: Vec<f32>,
    got: Vec<f32>,
}

/// Differences of levels, in steps if they are small and compressed if not, and the slopes of that.
#[inline(always)]
fn contrast(Lanes(differences): Lanes) -> (Lanes, Lanes) {
    let Lanes(roots) = Lanes::new(|i| (1.0 + differences[i].abs() / STEP).sqrt());
    (
        Lanes::new(|i| (roots[i] - 1.0).copysign(differences[i])),
        Lanes::new(|i| 0.5 / (STEP * roots[i])),
    )
}

impl Flood {
    /// The summary has, for the 3×3 cells around the player, their last channels and how their
    /// levels in each flood differ from the player's.
    pub(super) fn plan(
        view: &View,
        channels: usize,
        blocks: usize,
        headings: bool,
        stack: &mut Stack,
    ) -> (Self, Units) {
        use Units::*;
        let halves = |count| Joined(vec![Plain(count / 2), Pointing(count / 2)]);
        let levels = if headings { Pointing(LANES) } else { Plain(LANES) };
        let row = Joined(vec![halves(channels), levels.clone()]);
        let embedding = Embedding::plan(view, halves(channels), stack);
        let block = |index| {
            let mut layer =
                |name, units, gain| stack.dense(format!("tower.{index}.{name}"), units, gain);
            Block {
                send: layer("send", [Joined(vec![row.clone(); 2]), halves(2 * channels)], 0.8),
                merge: layer("merge", [halves(2 * channels), halves(channels)], 0.3),
                seed: layer(
                    "seed",
                    [halves(channels), Joined(vec![levels.clone(); groups(headings)])],
                    0.7,
                ),
            }
        };
        let all = (0..blocks).map(block).collect();
        let marks = Joined(vec![
            Cell(view.channels()),
            Plain(view.channels().next_multiple_of(LANES) - view.channels()),
        ]);
        let trail = stack.dense("tower.trail".into(), [halves(channels), marks], 0.1);
        let tower = Self { channels, headings, embedding, blocks: all, trail };
        (tower, Square(Joined([vec![halves(channels)], vec![levels; blocks]].concat()).into()))
    }

    /// What each lane is compared with. With headings, that is the mean over them.
    #[inline(always)]
    fn reference(&self, Lanes(own): Lanes) -> Lanes {
        let mean =
            |i: usize| 0.25 * (own[i % 4] + own[i % 4 + 4] + own[i % 4 + 8] + own[i % 4 + 12]);
        if self.headings { Lanes::new(mean) } else { Lanes(own) }
    }

    /// Appends the summary of one board.
    pub(crate) fn forward(
        &self,
        isa: Isa,
        parameters: &[f32],
        sight: Sight<'_>,
        Tape(storeys): &mut Tape,
        FloodRoom { ways, spread, sent, got, .. }: &mut FloodRoom,
        summary: &mut Vec<f32>,
    ) {
        let (cells, player) = (sight.frame.cells(), usize::from(sight.frame.player));
        let (channels, width, wide) = (self.channels, self.channels + LANES, 2 * self.channels);
        ways.fit(sight.frame);
        storeys.resize_with(self.blocks.len() + 1, Storey::default);
        isa.run(
            #[inline(always)]
            || {
                self.embedding.forward(parameters, sight, width, &mut storeys[0].rows);
                for (index, Block { send, merge, seed }) in self.blocks.iter().enumerate() {
                    let (below, above) = storeys.split_at_mut(index + 1);
                    let (below, Storey { rows, messages, seeds, levels }) =
                        (&below[index].rows, &mut above[0]);

                    let (weights, bias) = send.of(parameters);
                    let (for_cell, for_player) = weights.split_at(width * wide);
                    let own = Strided::new(&below[player * width..][..width], width, width);
                    repeat_row(got, bias, 1);
                    add_product(isa, (got, wide), own, (for_player, wide), wide);
                    repeat_row(sent, got, cells);
                    add_product(
                        isa,
                        (sent, wide),
                        Strided::new(below, width, width),
                        (for_cell, wide),
                        wide,
                    );
                    sent.iter_mut().for_each(|value| *value = value.max(0.0));
                    deliver(ways, sent, 2, messages);

                    let (weights, bias) = merge.of(parameters);
                    rows.clone_from(below);
                    rows.chunks_exact_mut(width).for_each(|row| add_row(row, 1.0, bias));
                    add_product(
                        isa,
                        (rows, width),
                        Strided::new(messages, wide, wide),
                        (weights, channels),
                        channels,
                    );

                    let ((weights, bias), count) = (seed.of(parameters), seed.shape[1]);
                    repeat_row(seeds, bias, cells);
                    add_product(
                        isa,
                        (seeds, count),
                        Strided::new(rows, channels, width),
                        (weights, count),
                        count,
                    );
                    spread.forward(isa, ways, seeds, levels);
                    for (row, levels) in rows.chunks_exact_mut(width).zip(&*levels) {
                        row[channels..][..LANES].copy_from_slice(&levels.0);
                    }
                }
                for cell in square(sight.frame, player) {
                    let Some(cell) = cell else {
                        summary.resize(summary.len() + channels + self.blocks.len() * LANES, 0.0);
                        continue;
                    };
                    summary.extend_from_slice(
                        &storeys[self.blocks.len()].rows[cell * width..][..channels],
                    );
                    for Storey { levels, .. } in &storeys[1..] {
                        summary.extend(contrast(levels[cell] - self.reference(levels[player])).0.0);
                    }
                }
            },
        );
    }

    /// The parameters for [`backward`](Self::backward), in which each matrix is transposed.
    pub(crate) fn transpose(&self, parameters: &[f32], out: &mut Vec<f32>) {
        out.resize(self.trail.bias.end, 0.0);
        for layer in self
            .blocks
            .iter()
            .flat_map(|block| [&block.send, &block.merge, &block.seed])
            .chain([&self.trail])
        {
            let ([rows, columns], out) = (layer.shape, layer.of_mut(out).0);
            for (i, row) in layer.of(parameters).0.chunks_exact(columns).enumerate() {
                row.iter().enumerate().for_each(|(j, &weight)| out[j * rows + i] = weight);
            }
        }
    }

    /// Starts the backward pass of a board. With a `trail`, it adds the gradient of a hinged
    /// loss on that times a weight, and returns the squared error.
    pub(crate) fn foretell(
        &self,
        isa: Isa,
        [parameters, transposed]: [&[f32]; 2],
        (Tape(storeys), trail): (&Tape, Option<(Sight<'_>, f32)>),
        FloodRoom { rows, sent, .. }: &mut FloodRoom,
        gradient: &mut [f32],
    ) -> f32 {
        let (last, width, count) =
            (&storeys[self.blocks.len()].rows, self.channels + LANES, self.trail.shape[1]);
        rows.clear();
        rows.resize(last.len(), 0.0);
        let Some((trail, weight)) = trail else { return 0.0 };
        isa.run(
            #[inline(always)]
            || {
                let ((weights, bias), inputs) =
                    (self.trail.of(parameters), Strided::new(last, self.channels, width));
                repeat_row(sent, bias, last.len() / width);
                add_product(isa, (sent, count), inputs, (weights, count), count);
                // Unlike a sigmoid this reaches 0, so that a cell that is foretold right stops pulling.
                sent.iter_mut().for_each(|logit| *logit = (0.25 * *logit).clamp(0.0, 1.0));
                trail
                    .board()
                    .for_each(|(cell, channel, value)| sent[cell * count + channel] -= value);
                let mut squares = Lanes::default();
                for errors in sent.as_chunks_mut::<LANES>().0 {
                    (squares, *errors) = (
                        squares + Lanes(*errors) * Lanes(*errors),
                        (Lanes(*errors) * weight.into()).0,
                    );
                }
                learn(isa, &self.trail, inputs, (sent, count), gradient);
                add_product(
                    isa,
                    (rows, width),
                    Strided::new(sent, count, count),
                    (self.trail.of(transposed).0, self.channels),
                    self.channels,
                );
                squares.0.iter().sum()
            },
        )
    }

    /// After [`foretell`](Self::foretell), adds the gradient that the slopes of the summary give.
    pub(crate) fn backward(
        &self,
        isa: Isa,
        transposed: &[f32],
        (sight, Tape(storeys), summary): (Sight<'_>, &Tape, &[f32]),
        FloodRoom { ways, spread, rows, sent, got }: &mut FloodRoom,
        gradient: &mut [f32],
    ) {
        let (cells, player) = (sight.frame.cells(), usize::from(sight.frame.player));
        let (channels, width, wide) = (self.channels, self.channels + LANES, 2 * self.channels);
        let shown =
            square(sight.frame, player).into_iter().zip(summary.chunks_exact(summary.len() / 9));
        let shown = shown.filter_map(|(cell, slopes)| Some((cell?, slopes)));
        ways.fit(sight.frame);
        // `rows`, `sent` and `got` hold slopes here.
        isa.run(
            #[inline(always)]
            || {
                shown.clone().for_each(|(cell, slopes)| {
                    add_row(&mut rows[cell * width..], 1.0, &slopes[..channels])
                });
                for (index, Block { send, merge, seed }) in self.blocks.iter().enumerate().rev() {
                    let (below, Storey { rows: above, messages, seeds, levels }) =
                        (&storeys[index].rows, &storeys[index + 1]);

                    let slopes = spread.level_slopes(cells);
                    for (slopes, row) in slopes.iter_mut().zip(rows.chunks_exact_mut(width)) {
                        slopes.0.swap_with_slice(&mut row[channels..][..LANES]);
                    }
                    let own = self.reference(levels[player]);
                    for (cell, given) in shown.clone() {
                        let given = &given[channels + index * LANES..][..LANES];
                        let slope = Lanes::new(|i| given[i]) * contrast(levels[cell] - own).1;
                        slopes[cell] = slopes[cell] + slope;
                        slopes[player] = slopes[player] - self.reference(slope);
                    }
                    spread.backward(isa, ways, seeds, levels, sent);
                    let count = seed.shape[1];
                    learn(isa, seed, Strided::new(above, channels, width), (sent, count), gradient);
                    add_product(
                        isa,
                        (rows, width),
                        Strided::new(sent, count, count),
                        (seed.of(transposed).0, channels),
                        channels,
                    );

                    learn(isa, merge, Strided::new(messages, wide, wide), (rows, width), gradient);
                    got.clear();
                    got.resize(cells * wide, 0.0);
                    add_product(
                        isa,
                        (got, wide),
                        Strided::new(rows, channels, width),
                        (merge.of(transposed).0, wide),
                        wide,
                    );
                    got.iter_mut().zip(messages).for_each(|(slope, &value)| {
                        *slope = if value > 0.0 { *slope } else { 0.0 }
                    });
                    deliver(ways, got, 0, sent);

                    let sum =
                        learn(isa, send, Strided::new(below, width, width), (sent, wide), gradient);
                    let (own, weights) = (
                        Strided::new(&below[player * width..][..width], width, width),
                        send.of(transposed).0,
                    );
                    add_product(
                        isa,
                        (&mut send.of_mut(gradient).0[width * wide..], wide),
                        own.transposed(),
                        (&sum, wide),
                        wide,
                    );
                    add_product(
                        isa,
                        (rows, width),
                        Strided::new(sent, wide, wide),
                        (weights, 2 * width),
                        width,
                    );
                    got.clear();
                    got.resize(2 * width, 0.0);
                    add_product(
                        isa,
                        (got, 2 * width),
                        Strided::new(&sum, wide, wide),
                        (weights, 2 * width),
                        2 * width,
                    );
                    add_row(&mut rows[player * width..], 1.0, &got[width..]);
                }
                self.embedding.backward(sight, rows, width, gradient);
            },
        );
    }
}

/// Each cell keeps the first half of its row. It takes the quarter of the rest that belongs to a
/// direction from the neighbour that lies `turns` quarter turns from that direction.
#[inline(always)]
fn deliver(ways: &Ways, rows: &[f32], turns: usize, out: &mut Vec<f32>) {
    out.clear();
    out.extend_from_slice(rows);
    let (rows, out) = (rows.as_chunks::<4>().0, out.as_chunks_mut::<4>().0);
    let width = rows.len() / ways.cells();
    for (cell, out) in out.chunks_exact_mut(width).enumerate() {
        for dir in 0..4 {
            let from = ways.neighbour(cell, (dir + turns) % 4);
            for at in (4 + dir) * width / 8..(5 + dir) * width / 8 {
                out[at] = from.map_or([0.0; 4], |from| rows[from * width + at]);
            }
        }
    }
}

/// Adds a layer's gradient, given its inputs and its outputs' slopes. Returns that of the bias.
#[inline(always)]
fn learn(
    isa: Isa,
    layer: &Layer,
    inputs: Strided<'_>,
    slopes: (&[f32], usize),
    gradient: &mut [f32],
) -> Vec<f32> {
    let ((weights, bias), count) = (layer.of_mut(gradient), layer.shape[1]);
    let mut sum = vec![0.0; count];
    add_product(isa, (weights, count), inputs.transposed(), slopes, count);
    slopes.0.chunks_exact(slopes.1).for_each(|row| add_row(&mut sum, 1.0, row));
    add_row(bias, 1.0, &sum);
    sum
}
