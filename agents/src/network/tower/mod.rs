//! Towers: the part of a network that works on every cell of the board, at any size.

pub(crate) mod flood;
pub(crate) mod lanes;
mod matrix;
pub(crate) mod resnet;
mod spread;
mod ways;

use std::fmt;

use bitgym_gym::Isa;
use serde::{Deserialize, Serialize};

use self::flood::{Flood, FloodRoom, Tape};
use self::lanes::LANES;
use self::matrix::add_row;
use self::resnet::Resnet;
use self::ways::Ways;
use super::About;
use super::inputs::{Frame, Inputs, Sight};
use super::layer::{Layer, Stack};
use super::symmetry::Units;
use super::view::View;
use crate::{Algo, Architecture, Device, Settings};

/// How a checkpoint describes a tower.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct TowerPlan {
    kind: Kind,
    channels: usize,
    blocks: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Flood,
    /// For a player that is not steered directly, and so cannot turn where it likes.
    HeadingFlood,
    Resnet,
}

impl fmt::Display for TowerPlan {
    /// As the settings that make it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let network = self.architecture();
        write!(f, "network={network} channels={} blocks={}", self.channels, self.blocks)
    }
}

impl TowerPlan {
    pub(crate) const MAX_CHANNELS: usize = 512;
    pub(crate) const MAX_BLOCKS: usize = 64;

    pub(crate) fn new(settings: &Settings, has_player: bool, steers: bool) -> Option<Self> {
        let flood = if steers { Kind::Flood } else { Kind::HeadingFlood };
        let kind = match settings.network {
            Architecture::Flood => flood,
            Architecture::Resnet => Kind::Resnet,
            Architecture::Auto if settings.device == Device::Cuda => Kind::Resnet,
            Architecture::Auto if settings.algo == Algo::Imitation && has_player => flood,
            Architecture::Auto | Architecture::Mlp => return None,
        };
        Some(Self { kind, channels: settings.channels, blocks: settings.blocks })
    }

    pub(crate) fn architecture(self) -> Architecture {
        if self.kind == Kind::Resnet { Architecture::Resnet } else { Architecture::Flood }
    }

    /// Its channels and blocks.
    pub(crate) fn size(self) -> (usize, usize) {
        (self.channels, self.blocks)
    }

    pub(crate) fn can_be_tied(self) -> bool {
        self.kind != Kind::Resnet
    }

    /// Whether such a tower can be built. A flood is read where the player is.
    pub(crate) fn suits(self, view: &View) -> bool {
        (1..=Self::MAX_CHANNELS).contains(&self.channels)
            && self.channels.is_multiple_of(LANES)
            && (1..=Self::MAX_BLOCKS).contains(&self.blocks)
            && (view.is_centred() || self.kind == Kind::Resnet)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Tower {
    Flood(Flood),
    Resnet(Resnet),
}

/// Appends the summaries of a residual tower with these parameters.
pub(crate) type Convolve = fn(&Resnet, &[f32], &Inputs, &mut Vec<f32>);

#[derive(Debug, Clone, Default)]
pub(crate) struct TowerRoom {
    /// Training puts libtorch here, which may have a GPU.
    pub convolve: Option<Convolve>,
    flood: FloodRoom,
    tape: Tape,
    summaries: Vec<f32>,
}

impl Tower {
    /// The tower, and the units of its summary.
    pub(super) fn plan(about: &About, stack: &mut Stack) -> Option<(Self, Units)> {
        let TowerPlan { kind, channels, blocks } = about.tower?;
        Some(if kind == Kind::Resnet {
            let resnet = Resnet::plan(&about.view, channels, blocks, stack);
            let summary = Units::Plain(resnet.summary_len());
            (Self::Resnet(resnet), summary)
        } else {
            let (flood, summary) =
                Flood::plan(&about.view, channels, blocks, kind == Kind::HeadingFlood, stack);
            (Self::Flood(flood), summary)
        })
    }

    /// A row for each observation, whose length does not depend on the size of the board.
    pub(super) fn summarise<'a>(
        &self,
        isa: Isa,
        parameters: &[f32],
        inputs: &Inputs,
        room: &'a mut TowerRoom,
    ) -> &'a [f32] {
        let TowerRoom { convolve, flood: scratch, tape, summaries } = room;
        summaries.clear();
        match (self, convolve) {
            (Self::Flood(flood), _) => {
                inputs.iter().for_each(|sight| {
                    flood.forward(isa, parameters, sight, tape, scratch, summaries)
                });
            }
            (Self::Resnet(resnet), Some(convolve)) => {
                convolve(resnet, parameters, inputs, summaries)
            }
            (Self::Resnet(resnet), None) => {
                inputs.iter().for_each(|sight| resnet.forward(isa, parameters, sight, summaries));
            }
        }
        summaries
    }
}

/// The 3×3 cells around one, in reading order. Those off the board are `None`.
fn square(frame: Frame, middle: usize) -> [Option<usize>; 9] {
    std::array::from_fn(|i| frame.neighbour(middle, [i as isize % 3 - 1, i as isize / 3 - 1]))
}

/// A tower's first layer. Each cell gets its own channels, and the inputs that are about no place.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Embedding {
    pub layer: Layer,
    channels: usize,
    first_overall: usize,
}

impl Embedding {
    fn plan(view: &View, outputs: Units, stack: &mut Stack) -> Self {
        let units = [Units::Cell(view.channels() + view.overall()), outputs];
        let layer = stack.sparse("tower.embed".into(), units, 0.6);
        Self { layer, channels: view.channels(), first_overall: view.len() - view.overall() }
    }

    /// The row of weights and the factor of each overall input. There are many, so each is faint.
    #[inline(always)]
    pub(crate) fn overall<'a>(&'a self, sight: Sight<'a>) -> impl Iterator<Item = (usize, f32)> {
        sight.window().iter().rev().map_while(|input| {
            Some((
                self.channels + (input.index as usize).checked_sub(self.first_overall)?,
                0.3 * input.value,
            ))
        })
    }

    /// Makes `out` a row of `stride` for each cell, with zeros after the layer's outputs.
    #[inline(always)]
    fn forward(&self, parameters: &[f32], sight: Sight<'_>, stride: usize, out: &mut Vec<f32>) {
        let ((weights, bias), width) = (self.layer.of(parameters), self.layer.shape[1]);
        out.clear();
        out.extend_from_slice(bias);
        self.overall(sight).for_each(|(row, value)| add_row(out, value, &weights[row * width..]));
        out.resize(stride, 0.0);
        (1..sight.frame.cells()).for_each(|_| out.extend_from_within(..stride));
        for (cell, row, value) in sight.board() {
            add_row(&mut out[cell * stride..], value, &weights[row * width..][..width]);
        }
    }

    /// Adds the gradient, given the slopes of `forward`'s rows.
    #[inline(always)]
    fn backward(&self, sight: Sight<'_>, slopes: &[f32], stride: usize, gradient: &mut [f32]) {
        let ((weights, bias), width) = (self.layer.of_mut(gradient), self.layer.shape[1]);
        let mut sum = vec![0.0; width];
        slopes.chunks_exact(stride).for_each(|row| add_row(&mut sum, 1.0, row));
        add_row(bias, 1.0, &sum);
        self.overall(sight)
            .for_each(|(row, value)| add_row(&mut weights[row * width..], value, &sum));
        for (cell, row, value) in sight.board() {
            add_row(&mut weights[row * width..][..width], value, &slopes[cell * stride..]);
        }
    }
}
