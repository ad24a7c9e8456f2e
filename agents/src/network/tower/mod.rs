//! Towers: the part of a network that works on every cell of a board of any size, and sums the
//! board up in a vector of fixed length, its *summary*.

mod embedding;
pub(crate) mod flood;
mod matrix;
mod neighbours;
mod propagation;
pub(crate) mod resnet;

use std::fmt;

use bitgym_gym::Isa;
use serde::{Deserialize, Serialize};

use self::flood::{Activations, Flood, FloodScratch};
use self::resnet::Resnet;
use super::layer::LayerBuilder;
use super::sparse::SparseBatch;
use super::symmetry::Units;
use super::view::View;
use crate::settings::{CHANNEL_MULTIPLE, MAX_BLOCKS, MAX_CHANNELS};
use crate::{Algo, Architecture, Device, Settings};

/// How a checkpoint describes a tower.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct TowerSpec {
    kind: TowerKind,
    channels: usize,
    blocks: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum TowerKind {
    Flood,
    /// For a player whose actions are not directions, so that a route depends on where it faces.
    HeadingFlood,
    Resnet,
}

impl fmt::Display for TowerSpec {
    /// As the settings that make it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let network = self.architecture();
        write!(f, "network={network} channels={} blocks={}", self.channels, self.blocks)
    }
}

impl TowerSpec {
    pub(crate) fn new(settings: &Settings, has_player: bool, directional: bool) -> Option<Self> {
        let flood = if directional { TowerKind::Flood } else { TowerKind::HeadingFlood };
        let kind = match settings.network {
            Architecture::Flood => flood,
            Architecture::Resnet => TowerKind::Resnet,
            Architecture::Auto if settings.device == Device::Cuda => TowerKind::Resnet,
            Architecture::Auto if settings.algo == Algo::Imitation && has_player => flood,
            Architecture::Auto | Architecture::Mlp => return None,
        };
        Some(Self { kind, channels: settings.channels, blocks: settings.blocks })
    }

    pub(crate) fn architecture(self) -> Architecture {
        if self.kind == TowerKind::Resnet { Architecture::Resnet } else { Architecture::Flood }
    }

    /// Its channels and blocks.
    pub(crate) fn size(self) -> (usize, usize) {
        (self.channels, self.blocks)
    }

    pub(crate) fn can_share_weights(self) -> bool {
        self.kind != TowerKind::Resnet
    }

    /// Whether such a tower can be built. A flood tower's summary is read around the player.
    pub(crate) fn suits(self, view: &View) -> bool {
        (1..=MAX_CHANNELS).contains(&self.channels)
            && self.channels.is_multiple_of(CHANNEL_MULTIPLE)
            && (1..=MAX_BLOCKS).contains(&self.blocks)
            && (view.is_centred() || self.kind == TowerKind::Resnet)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Tower {
    Flood(Flood),
    Resnet(Resnet),
}

/// Appends the summaries of a residual tower with these parameters.
pub(crate) type Convolve = fn(&Resnet, &[f32], &SparseBatch, &mut Vec<f32>);

#[derive(Debug, Clone, Default)]
pub(crate) struct TowerScratch {
    /// Training sets this, to run a residual tower through libtorch, which may have a GPU.
    pub convolve: Option<Convolve>,
    flood: FloodScratch,
    activations: Activations,
    summaries: Vec<f32>,
}

impl Tower {
    /// The tower, and the units of its summary.
    pub(super) fn plan(spec: TowerSpec, view: &View, builder: &mut LayerBuilder) -> (Self, Units) {
        let TowerSpec { kind, channels, blocks } = spec;
        if kind == TowerKind::Resnet {
            let resnet = Resnet::plan(view, channels, blocks, builder);
            let summary = Units::Plain(resnet.summary_len());
            return (Self::Resnet(resnet), summary);
        }
        let headings = kind == TowerKind::HeadingFlood;
        let (flood, summary) = Flood::plan(view, channels, blocks, headings, builder);
        (Self::Flood(flood), summary)
    }

    /// The summary of each observation.
    pub(super) fn summarise<'a>(
        &self,
        isa: Isa,
        parameters: &[f32],
        inputs: &SparseBatch,
        TowerScratch { convolve, flood: scratch, activations, summaries }: &'a mut TowerScratch,
    ) -> &'a [f32] {
        summaries.clear();
        match (self, convolve) {
            (Self::Flood(flood), _) => {
                for obs in inputs.iter() {
                    flood.forward(isa, parameters, obs, activations, scratch, summaries);
                }
            }
            (Self::Resnet(resnet), Some(convolve)) => {
                convolve(resnet, parameters, inputs, summaries)
            }
            (Self::Resnet(resnet), None) => {
                inputs.iter().for_each(|obs| resnet.forward(isa, parameters, obs, summaries));
            }
        }
        summaries
    }
}
