//! The description of a network that is stored with its weights.

use std::collections::BTreeMap;

use bitgym_gym::{Action, Layout};
use serde::{Deserialize, Serialize};

use super::sparse::SparseObs;
use super::tower::TowerSpec;
use super::view::View;
use crate::{Algo, Architecture, Settings};

/// The `network` section of a checkpoint's header.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Metadata {
    pub env: String,
    pub options: BTreeMap<String, String>,
    /// The learner, which also decides what the outputs mean.
    #[serde(default)]
    pub algo: Algo,
    pub steps: u64,
    #[serde(default, skip_serializing_if = "HeadStart::is_none")]
    pub head_start: HeadStart,
    pub view: View,
    pub tower: Option<TowerSpec>,
    pub hidden: Vec<usize>,
    pub actions: usize,
    /// Whether weights are shared across the board's symmetries. Only training needs to know.
    pub symmetric: bool,
    /// The discount under which values were learned. A search needs it.
    #[serde(default)]
    pub gamma: f32,
    /// The last output times this is the expected return.
    pub value_scale: f32,
}

/// What a run was given before its first step.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeadStart {
    /// The steps that its initial weights had been trained for.
    pub steps: u64,
    /// The episodes that it had to imitate.
    pub demonstrations: u64,
}

impl HeadStart {
    fn is_none(&self) -> bool {
        *self == Self::default()
    }
}

impl Metadata {
    pub(super) fn new(
        settings: &Settings,
        layout: &Layout,
        actions: usize,
        tower: Option<TowerSpec>,
    ) -> Self {
        let can_share_weights = layout.symmetric
            && layout.player_plane.is_some()
            && tower.is_none_or(TowerSpec::can_share_weights);
        Self {
            env: String::new(),
            options: BTreeMap::new(),
            algo: settings.algo,
            steps: 0,
            head_start: HeadStart::default(),
            view: View::new(layout, settings.view_radius),
            tower,
            hidden: settings.hidden.clone(),
            actions,
            symmetric: settings.symmetric && can_share_weights,
            gamma: settings.gamma as f32,
            value_scale: 1.0,
        }
    }

    pub(crate) fn architecture(&self) -> Architecture {
        self.tower.map_or(Architecture::Mlp, TowerSpec::architecture)
    }

    /// The number of outputs: one for each action and the value, or only an afterstate's value.
    pub(crate) fn outputs(&self) -> usize {
        if self.algo == Algo::Afterstate { 1 } else { self.actions + 1 }
    }

    /// Whether an observation from a file is within the bounds of the layers.
    pub(crate) fn takes(&self, obs: SparseObs<'_>) -> bool {
        let (geometry, view) = (obs.geometry, &self.view);
        let is_a_board = usize::from(geometry.width.max(geometry.height))
            <= bitgym_gym::Size::MAX_SIDE
            && usize::from(geometry.player) < geometry.cells();
        geometry.inputs as usize <= obs.inputs.len()
            && (self.tower.is_none() || is_a_board)
            && obs.inputs.iter().all(|input| input.value.is_finite())
            && obs.window().iter().all(|input| (input.index as usize) < view.len())
            && obs.board().all(|(cell, row, _)| cell < geometry.cells() && row < view.channels())
    }

    /// The settings that decide the layers, for an error message.
    pub(super) fn shape(&self) -> String {
        let Self { algo, hidden, symmetric, .. } = self;
        let tower = self.tower.map_or("network=mlp".into(), |tower| tower.to_string());
        let radius = self.view.radius().map_or(String::new(), |r| format!(" view_radius={r}"));
        let hidden = Vec::from_iter(hidden.iter().map(usize::to_string)).join(",");
        format!("`algo={algo} {tower} hidden={hidden}{radius} symmetric={symmetric}`")
    }

    pub(super) fn is_valid(&self) -> bool {
        self.view.is_valid()
            && self.tower.is_none_or(|tower| tower.suits(&self.view))
            && Settings::are_widths(&self.hidden)
            && (1..=usize::from(Action::MAX)).contains(&self.actions)
    }
}
