//! A trained network: its checkpoint, and running it without libtorch.

pub(crate) mod inputs;
pub(crate) mod judge;
pub(crate) mod layer;
pub(crate) mod model;
mod policy;
mod pretrained;
#[cfg(test)]
pub(crate) mod specimens;
pub(crate) mod symmetry;
pub(crate) mod ties;
pub(crate) mod tower;
pub(crate) mod view;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use bitgym_gym::text::printable;
use bitgym_gym::{Action, Layout, ObsKind, Rng, Task};
use serde::{Deserialize, Serialize};

pub use policy::NetworkPolicy;

use self::model::Model;
use self::symmetry::Symmetry;
use self::ties::Ties;
use self::tower::TowerPlan;
use self::view::{Encoder, View};
use crate::archive::Archive;
use crate::error::printable_path;
use crate::run::folder::CHECKPOINT;
use crate::{Algo, Architecture, Error, Result, Settings};

/// A network, with what it was trained on.
#[derive(Clone, PartialEq)]
pub struct Network {
    pub(crate) about: About,
    pub(crate) model: Model,
}

/// The `network` section of a checkpoint's header.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct About {
    env: String,
    options: BTreeMap<String, String>,
    /// It also decides what the outputs mean.
    #[serde(default)]
    pub algo: Algo,
    pub steps: u64,
    #[serde(default, skip_serializing_if = "HeadStart::is_none")]
    pub head_start: HeadStart,
    pub view: View,
    pub tower: Option<TowerPlan>,
    pub hidden: Vec<usize>,
    pub actions: usize,
    /// Whether the weights are tied across turns of the board. Only training needs to know.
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
    /// The steps that its first weights had been trained for.
    pub steps: u64,
    /// The episodes that it had to imitate.
    pub demonstrations: u64,
}

impl HeadStart {
    fn is_none(&self) -> bool {
        *self == Self::default()
    }
}

impl About {
    fn new(settings: &Settings, layout: &Layout, actions: usize, tower: Option<TowerPlan>) -> Self {
        let can_be_tied = layout.symmetric
            && layout.player_plane.is_some()
            && tower.is_none_or(TowerPlan::can_be_tied);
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
            symmetric: settings.symmetric && can_be_tied,
            gamma: settings.gamma as f32,
            value_scale: 1.0,
        }
    }

    pub(crate) fn architecture(&self) -> Architecture {
        self.tower.map_or(Architecture::Mlp, TowerPlan::architecture)
    }

    /// One for each action, unless afterstates are valued, and then the value.
    pub(crate) fn outputs(&self) -> usize {
        if self.algo == Algo::Afterstate { 1 } else { self.actions + 1 }
    }

    /// Whether inputs that came from a file are within the layers.
    pub(crate) fn takes(&self, sight: inputs::Sight<'_>) -> bool {
        let (frame, view) = (sight.frame, &self.view);
        let is_a_board = usize::from(frame.width.max(frame.height)) <= bitgym_gym::Size::MAX_SIDE
            && usize::from(frame.player) < frame.cells();
        frame.inputs as usize <= sight.inputs.len()
            && (self.tower.is_none() || is_a_board)
            && sight.inputs.iter().all(|input| input.value.is_finite())
            && sight.window().iter().all(|input| (input.index as usize) < view.len())
            && sight.board().all(|(cell, row, _)| cell < frame.cells() && row < view.channels())
    }

    /// The settings that decide the layers.
    fn shape(&self) -> String {
        let Self { algo, hidden, symmetric, .. } = self;
        let tower = self.tower.map_or("network=mlp".into(), |tower| tower.to_string());
        let radius = self.view.radius().map_or(String::new(), |r| format!(" view_radius={r}"));
        let hidden = Vec::from_iter(hidden.iter().map(usize::to_string)).join(",");
        format!("`algo={algo} {tower} hidden={hidden}{radius} symmetric={symmetric}`")
    }

    fn is_valid(&self) -> bool {
        self.view.is_valid()
            && self.tower.is_none_or(|tower| tower.suits(&self.view))
            && Settings::are_widths(&self.hidden)
            && (1..=usize::from(Action::MAX)).contains(&self.actions)
    }
}

impl Network {
    /// The most numbers that training may hold in copies of the parameters: 4 GB of them.
    const MAX_NUMBERS: usize = 1_000_000_000;

    /// About how much of the return one unit of a trained policy's logits stands for.
    const ADVANTAGE_PER_LOGIT: f32 = 0.02;

    /// An untrained network for `task`.
    pub(crate) fn new(task: &Task, settings: &Settings, seed: u64) -> Result<Self> {
        let (layout, id) = (&task.spaces().layout, task.spec().id);
        let tower = TowerPlan::new(settings, layout.player_plane.is_some(), symmetry::steers(task));
        let mut about = About {
            env: id.to_owned(),
            options: task.options().iter().map(|(k, v)| (k.to_owned(), v.to_owned())).collect(),
            ..About::new(settings, layout, task.spaces().actions, tower)
        };
        about.symmetric &= task.spec().action_symmetry.is_some();
        if tower.is_some_and(|tower| !tower.suits(&about.view)) {
            return Err(Error::Invalid(format!(
                "a flood network needs a player on the board, and {id} has none"
            )));
        }
        // Each thread has two gradients. The optimiser and saving take about ten copies more.
        let (mut model, most) =
            (Model::plan(&about), Self::MAX_NUMBERS / (2 * settings.threads + 10));
        if model.len() > most {
            return Err(Error::Invalid(format!(
                "the network would have {} parameters, and the limit is {most}: \
                 lower `hidden`, `channels`, `view_radius` or `threads`",
                model.len()
            )));
        }
        model.draw_weights(&mut Rng::new(seed));
        let mut network = Self { model, about };
        let (ties, parameters) = (network.ties(task), &mut network.model.parameters);
        ties.spread(&ties.pick(parameters), parameters);
        Ok(network)
    }

    pub(crate) fn ties(&self, task: &Task) -> Ties {
        let (view, layout, steers) =
            (&self.about.view, &task.spaces().layout, symmetry::steers(task));
        match self.about.symmetric {
            true => Ties::symmetric(&self.model, Symmetry { view, layout, steers }),
            false => Ties::none(&self.model),
        }
    }

    /// Takes the weights of another network, which must have the same layers. This one was made
    /// with `view_radius`, which a small board may have cut.
    pub(crate) fn adopt(&mut self, other: &Self, view_radius: usize) -> Result<()> {
        let (own, given) = (&self.about, &other.about);
        let about = About { view: given.view.clone(), ..own.clone() };
        if Model::plan(&about).layers != other.model.layers
            || ![own.view.radius(), Some(view_radius)].contains(&given.view.radius())
            || own.symmetric && !given.symmetric
        {
            return Err(Error::Invalid(format!(
                "the network to start from has other layers: {}, where this run has {}",
                given.shape(),
                own.shape()
            )));
        }
        self.about = about;
        self.about.head_start.steps = given.steps.saturating_add(given.head_start.steps);
        (self.model, self.about.value_scale) = (other.model.clone(), given.value_scale);
        // Logits and advantages rank the actions alike, but on scales that are far apart.
        let unit = |algo| if algo == Algo::Dqn { Self::ADVANTAGE_PER_LOGIT } else { 1.0 };
        self.model.scale_outputs([unit(self.about.algo) / unit(given.algo), 1.0]);
        Ok(())
    }

    /// Reads a checkpoint file, or the checkpoint of a run folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = if path.is_dir() { path.join(CHECKPOINT) } else { path.to_owned() };
        if path.is_dir() && !file.exists() {
            let folder = printable_path(path);
            return Err(Error::Invalid(format!("{folder} holds no run: it has no {CHECKPOINT}")));
        }
        Self::read(&Archive::read(&file)?)
    }

    pub(crate) fn read(archive: &Archive) -> Result<Self> {
        let about: About = archive.section("network")?;
        if !about.is_valid() {
            return Err(archive.damaged("its header describes no possible network"));
        }
        let mut model = Model::plan(&about);
        model.read_weights(archive)?;
        Ok(Self { model, about })
    }

    pub(crate) fn write(&self, archive: &mut Archive) {
        archive.put_section("network", &self.about);
        self.model.write(archive);
    }

    /// The learner that trained it.
    pub fn algo(&self) -> Algo {
        self.about.algo
    }

    /// The id of the game that it plays, as in `Lava-v0`.
    pub fn env_id(&self) -> &str {
        &self.about.env
    }

    /// The options of the environment that it was trained in.
    pub fn options(&self) -> impl Iterator<Item = (&str, &str)> {
        self.about.options.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// How many steps it was trained for.
    pub fn steps(&self) -> u64 {
        self.about.steps
    }

    /// A hash of its weights.
    pub fn fingerprint(&self) -> u64 {
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        self.model.parameters.iter().for_each(|weight| hash.update(&weight.to_le_bytes()));
        hash.digest()
    }

    /// What it had beside those steps.
    pub fn head_start(&self) -> HeadStart {
        self.about.head_start
    }

    /// A player for `task`, which must be the same game with the same planes and features. The
    /// size of the board may differ if the game has a player to centre the view on.
    pub fn policy(&self, task: &Task) -> Result<NetworkPolicy> {
        NetworkPolicy::new(self, task)
    }

    pub(crate) fn encoder(&self, task: &Task) -> Result<Encoder> {
        let (own, id) = (printable(self.env_id()), task.spec().id);
        if own != id {
            return Err(Error::Invalid(format!("the network plays {own}, not {id}")));
        }
        let (own, actions) = (self.about.actions, task.spaces().actions);
        if own != actions {
            return Err(Error::Invalid(format!("the network has {own} actions, not {actions}")));
        }
        if task.spaces().obs != ObsKind::Planes {
            return Err(Error::Invalid("a network takes observations as obs=planes".into()));
        }
        let encoder = self.about.view.encoder(&task.spaces().layout, self.about.tower.is_some());
        encoder.map_err(|error| {
            let others = self.options().filter(|&(name, value)| {
                !["split", "difficulty"].contains(&name) && task.options().get(name) != Some(value)
            });
            let others = Vec::from_iter(others.map(|(name, value)| format!("{name}={value}")));
            match printable(&others.join(" ")) {
                others if others.is_empty() => error,
                others => Error::Invalid(format!("{error}; it was trained with {others}")),
            }
        })
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network").field("about", &self.about).finish_non_exhaustive()
    }
}
