//! A trained network: its checkpoint, and running it without libtorch.

pub(crate) mod flat;
pub(crate) mod inference;
pub(crate) mod metadata;
pub(crate) mod policy;
mod pretrained;

use std::fmt;
use std::path::{Path, PathBuf};

use bitgym_gym::text::printable;
use bitgym_gym::{AtomicFile, Rng, Task};

use self::metadata::{HeadStart, Metadata};
use crate::archive::{Archive, CHECKPOINT};
use crate::error::printable_path;
use crate::{Algo, Error, Result, Settings};

/// A network, with what it was trained on.
#[derive(Clone, PartialEq)]
pub struct Network {
    pub(crate) metadata: Metadata,
    /// Those of the metadata's model, with shared weights in full.
    pub(crate) parameters: Vec<f32>,
}

/// A checkpoint file, or the checkpoint of a run folder.
pub(crate) fn checkpoint_file(path: &Path) -> Result<PathBuf> {
    let file = if path.is_dir() { path.join(CHECKPOINT) } else { path.to_owned() };
    if path.is_dir() && !file.exists() {
        let folder = printable_path(path);
        return Err(Error::Invalid(format!("{folder} holds no run: it has no {CHECKPOINT}")));
    }
    Ok(file)
}

impl Network {
    /// Roughly the advantage that one unit of a trained policy's logits corresponds to.
    pub(crate) const ADVANTAGE_PER_LOGIT: f32 = 0.02;

    /// This network as the start of a run that would otherwise have made `own`, which must have the
    /// same layers. `view_radius` is that run's setting. Its own radius is smaller if its boards are.
    pub(crate) fn adapted_to(
        &self,
        own: &Metadata,
        view_radius: usize,
        is_winnable: bool,
    ) -> Result<Self> {
        let given = &self.metadata;
        if (given.algo == Algo::Afterstate) != (own.algo == Algo::Afterstate) {
            return Err(Error::Invalid(format!(
                "{} cannot start from a network of {}: an afterstate network has no outputs for actions",
                own.algo, given.algo
            )));
        }
        // The settings do not say how a tower of some size is built in detail.
        let tower = given.tower.filter(|it| own.tower.is_some_and(|own| own.has_settings_of(*it)));
        let mut metadata =
            Metadata { view: given.view.clone(), tower: tower.or(own.tower), ..own.clone() };
        if own.module.is_some()
            || !metadata.is_valid()
            || metadata.model().layers != given.model().layers
            || ![own.view.radius(), Some(view_radius)].contains(&given.view.radius())
            || own.view.ntuples != given.view.ntuples
            || own.layer_norm != given.layer_norm
            || own.symmetric && !given.symmetric
        {
            return Err(Error::Invalid(format!(
                "the network to start from has other layers: {}, where this run has {}",
                given.shape(),
                own.shape()
            )));
        }
        metadata.head_start.steps = given.steps.saturating_add(given.head_start.steps);
        metadata.value_scale = given.value_scale;
        // Logits and advantages rank the actions alike, but on scales that are far apart.
        let has_advantages = |it: &Metadata| it.algo == Algo::Dqn && it.temperature == 0.0;
        let unit = |it| if has_advantages(it) { Self::ADVANTAGE_PER_LOGIT } else { 1.0 };
        let mut parameters = self.parameters.clone();
        metadata.model().scale_logits(&mut parameters, unit(own) / unit(given));
        // The logit of a win says nothing of a return, nor the other way round.
        if own.value_is_win_logit(is_winnable) != given.value_is_win_logit(is_winnable) {
            metadata.model().value_parameters().for_each(|index| parameters[index] = 0.0);
            metadata.value_scale = 1.0;
        }
        Ok(Self { metadata, parameters })
    }

    /// A network with random weights, and the layers that a run with these settings has.
    pub fn untrained(task: &Task, settings: &Settings) -> Result<Self> {
        let metadata = Metadata::new(task, settings)?;
        let model = metadata.model();
        let sharing = metadata.weight_sharing(&model, task);
        let free = sharing.contract(&model.initial_parameters(&mut Rng::new(settings.seed)));
        Ok(Self { metadata, parameters: sharing.expand(&free) })
    }

    /// Writes a checkpoint file, which replaces any old one only once it is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let file = AtomicFile::with_content(path.as_ref(), &self.to_bytes()?);
        file.and_then(AtomicFile::commit).map_err(Error::Write)
    }

    /// The content of its checkpoint file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut archive = Archive::new(CHECKPOINT.into());
        archive.put_section("network", &self.metadata);
        self.metadata.model().write_parameters(&self.parameters, &mut archive);
        archive.into_bytes()
    }

    /// Reads the content of a checkpoint file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read(&Archive::parse(bytes, Path::new(CHECKPOINT))?)
    }

    /// Reads a checkpoint file, or the checkpoint of a run folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(&Archive::read(&checkpoint_file(path.as_ref())?)?)
    }

    pub(crate) fn read(archive: &Archive) -> Result<Self> {
        let metadata = Metadata::read(archive)?;
        if let Some(module) = &metadata.module {
            return Err(Error::Invalid(format!(
                "{} holds the weights of the module `{}`, which only the program that defines it \
                 can run",
                printable_path(archive.path()),
                printable(module)
            )));
        }
        Ok(Self { parameters: metadata.model().read_parameters(archive)?, metadata })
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
        self.parameters.iter().for_each(|weight| hash.update(&weight.to_le_bytes()));
        hash.digest()
    }

    /// The pretraining and the demonstrations that its run started with.
    pub fn head_start(&self) -> HeadStart {
        self.metadata.head_start
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network").field("metadata", &self.metadata).finish_non_exhaustive()
    }
}
