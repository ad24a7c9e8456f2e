//! A trained network: its checkpoint, and running it without libtorch.

#[cfg(test)]
pub(crate) mod fixtures;
pub(crate) mod inference;
pub(crate) mod layer;
pub(crate) mod metadata;
pub(crate) mod model;
pub(crate) mod policy;
mod pretrained;
pub(crate) mod sharing;
pub(crate) mod sparse;
mod symmetry;
pub(crate) mod tower;
mod transform;
pub(crate) mod view;

use std::fmt;
use std::path::Path;

use bitgym_gym::text::printable;
use bitgym_gym::{ActionSymmetry, ObsKind, Rng, Task};

use self::metadata::{HeadStart, Metadata};
use self::model::Model;
use self::sharing::WeightSharing;
use self::symmetry::Symmetry;
use self::tower::TowerSpec;
use self::view::ObsEncoder;
use crate::archive::{Archive, CHECKPOINT};
use crate::error::printable_path;
use crate::{Algo, Error, Result, Settings};

/// A network, with what it was trained on.
#[derive(Clone, PartialEq)]
pub struct Network {
    pub(crate) metadata: Metadata,
    pub(crate) model: Model,
}

impl Network {
    /// The most floats that training may hold in copies of the parameters, which is 4 GB.
    const MAX_NUMBERS: usize = 1_000_000_000;

    /// Roughly the advantage that one unit of a trained policy's logits corresponds to.
    const ADVANTAGE_PER_LOGIT: f32 = 0.02;

    /// An untrained network for `task`.
    pub(crate) fn new(task: &Task, settings: &Settings, seed: u64) -> Result<Self> {
        let (layout, id) = (&task.spaces().layout, task.spec().id);
        let directional = task.spec().action_symmetry == Some(ActionSymmetry::Directions);
        let tower = TowerSpec::new(settings, layout.player_plane.is_some(), directional);
        let mut metadata = Metadata {
            env: id.to_owned(),
            options: task.options().iter().map(|(k, v)| (k.to_owned(), v.to_owned())).collect(),
            ..Metadata::new(settings, layout, task.spaces().actions, tower)
        };
        metadata.symmetric &= task.spec().action_symmetry.is_some();
        if tower.is_some_and(|tower| !tower.suits(&metadata.view)) {
            return Err(Error::Invalid(format!(
                "a flood network needs a player on the board, and {id} has none"
            )));
        }
        // Each thread has two gradients. The optimiser and saving take about ten copies more.
        let (mut model, most) =
            (Model::plan(&metadata), Self::MAX_NUMBERS / (2 * settings.threads + 10));
        if model.len() > most {
            return Err(Error::Invalid(format!(
                "the network would have {} parameters, and the limit is {most}: \
                 lower `hidden`, `channels`, `view_radius` or `threads`",
                model.len()
            )));
        }
        model.draw_weights(&mut Rng::new(seed));
        let mut network = Self { model, metadata };
        let (sharing, parameters) = (network.weight_sharing(task), &mut network.model.parameters);
        sharing.scatter(&sharing.gather(parameters), parameters);
        Ok(network)
    }

    pub(crate) fn weight_sharing(&self, task: &Task) -> WeightSharing {
        if !self.metadata.symmetric {
            return WeightSharing::none(&self.model);
        }
        let directional = match task.spec().action_symmetry {
            Some(symmetry) => symmetry == ActionSymmetry::Directions,
            // Only a resumed run of bitgym 0.1 shares weights in a game that declares nothing. It
            // went by the actions' names, and must go on with the same free parameters.
            None => task.spec().action_names.starts_with(&["up", "right", "down", "left"]),
        };
        let (view, layout) = (&self.metadata.view, &task.spaces().layout);
        WeightSharing::symmetric(&self.model, Symmetry { view, layout, directional })
    }

    /// Takes the weights of another network, which must have the same layers. `view_radius` is the
    /// setting that this one was made with. Its own radius is smaller if its boards are.
    pub(crate) fn adopt(&mut self, other: &Self, view_radius: usize) -> Result<()> {
        let (own, given) = (&self.metadata, &other.metadata);
        let metadata = Metadata { view: given.view.clone(), ..own.clone() };
        if Model::plan(&metadata).layers != other.model.layers
            || ![own.view.radius(), Some(view_radius)].contains(&given.view.radius())
            || own.symmetric && !given.symmetric
        {
            return Err(Error::Invalid(format!(
                "the network to start from has other layers: {}, where this run has {}",
                given.shape(),
                own.shape()
            )));
        }
        self.metadata = metadata;
        self.metadata.head_start.steps = given.steps.saturating_add(given.head_start.steps);
        (self.model, self.metadata.value_scale) = (other.model.clone(), given.value_scale);
        // Logits and advantages rank the actions alike, but on scales that are far apart.
        let unit = |algo| if algo == Algo::Dqn { Self::ADVANTAGE_PER_LOGIT } else { 1.0 };
        self.model.scale_outputs([unit(self.metadata.algo) / unit(given.algo), 1.0]);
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
        let metadata: Metadata = archive.section("network")?;
        if !metadata.is_valid() {
            return Err(archive.damaged("its header describes no possible network"));
        }
        let mut model = Model::plan(&metadata);
        model.read_weights(archive)?;
        Ok(Self { model, metadata })
    }

    pub(crate) fn write(&self, archive: &mut Archive) {
        archive.put_section("network", &self.metadata);
        self.model.write(archive);
    }

    /// The learner that trained it.
    pub fn algo(&self) -> Algo {
        self.metadata.algo
    }

    /// The id of the game that it plays, as in `Lava-v0`.
    pub fn env_id(&self) -> &str {
        &self.metadata.env
    }

    /// The options of the environment that it was trained in.
    pub fn options(&self) -> impl Iterator<Item = (&str, &str)> {
        self.metadata.options.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// How many steps it was trained for.
    pub fn steps(&self) -> u64 {
        self.metadata.steps
    }

    /// A hash of its weights.
    pub fn fingerprint(&self) -> u64 {
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        self.model.parameters.iter().for_each(|weight| hash.update(&weight.to_le_bytes()));
        hash.digest()
    }

    /// The pretraining and the demonstrations that its run started with.
    pub fn head_start(&self) -> HeadStart {
        self.metadata.head_start
    }

    /// Fails unless `task` is the network's game, with the same actions, planes and features.
    pub(crate) fn encoder(&self, task: &Task) -> Result<ObsEncoder> {
        let (own, id) = (printable(self.env_id()), task.spec().id);
        if own != id {
            return Err(Error::Invalid(format!("the network plays {own}, not {id}")));
        }
        let (own, actions) = (self.metadata.actions, task.spaces().actions);
        if own != actions {
            return Err(Error::Invalid(format!("the network has {own} actions, not {actions}")));
        }
        if task.spaces().obs != ObsKind::Planes {
            return Err(Error::Invalid("a network takes observations as obs=planes".into()));
        }
        let encoder =
            self.metadata.view.encoder(&task.spaces().layout, self.metadata.tower.is_some());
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
        f.debug_struct("Network").field("about", &self.metadata).finish_non_exhaustive()
    }
}
