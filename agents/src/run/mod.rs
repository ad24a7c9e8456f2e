//! A training run: a task, settings and a network, kept in a folder.

pub(crate) mod folder;
mod progress;

use std::fmt;
use std::path::Path;

use bitgym_gym::{Level, Registry, Rng, Split, Task};
use serde::{Deserialize, Serialize};

pub use progress::{Hooks, Progress, Report};

use self::folder::{Folder, RESUME, SETTINGS};
use crate::archive::Archive;
use crate::error::shown;
use crate::{Error, Network, Result, Settings};

/// What a new run does about one that is already in its folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Existing {
    /// Fails with [`Error::RunExists`].
    Refuse,
    /// Replaces that run's files when training starts. Other files stay.
    Overwrite,
}

/// The uses of a run's seed, as indices for [`Rng::derive`].
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Weights,
    Episodes,
    Sampling,
}

impl Stream {
    pub(crate) fn seed(self, settings: &Settings) -> u64 {
        Rng::derive(settings.seed, self as u64)
    }
}

/// A run that is ready to train. It holds its folder's lock, and has written nothing else yet.
pub struct Run {
    pub(crate) folder: Folder,
    pub(crate) task: Task,
    pub(crate) settings: Settings,
    pub(crate) network: Network,
    /// The state to go on from, unless the run is new.
    pub(crate) saved: Option<Archive>,
}

impl Run {
    /// Prepares a new run in `folder`, which is made if it is missing.
    pub fn create(
        folder: impl AsRef<Path>,
        task: &Task,
        settings: Settings,
        existing: Existing,
    ) -> Result<Self> {
        settings.check().map_err(|fault| Error::Invalid(format!("the setting {fault}")))?;
        if task.split() == Split::Test {
            return Err(Error::Invalid(
                "cannot train on split=test: it is kept unseen, for evaluation".into(),
            ));
        }
        let network = Network::new(task, &settings, Stream::Weights.seed(&settings))?;
        network.encoder(task)?;
        let folder = Folder::lock(folder.as_ref())?;
        if existing == Existing::Refuse && folder.holds_a_run() {
            return Err(Error::RunExists(folder.path().to_owned()));
        }
        let settings = settings.with_a_budget();
        Ok(Self { folder, task: task.clone(), settings, network, saved: None })
    }

    /// Prepares to go on with the run in `folder` from its last checkpoint, under the settings in
    /// that folder. `registry` must have its game.
    pub fn resume(folder: impl AsRef<Path>, registry: &Registry) -> Result<Self> {
        let path = folder.as_ref();
        if !path.join(RESUME).exists() {
            let folder = shown(path);
            return Err(Error::Invalid(format!("{folder} holds no run: it has no {RESUME}")));
        }
        let folder = Folder::lock(path)?;
        let saved = Archive::read(&folder.file(RESUME))?;
        let network = Network::read(&saved)?;
        let settings = Settings::load(folder.file(SETTINGS))?.with_a_budget();
        let before: Settings = saved.section("settings")?;
        if let Some(name) = settings.fixed_change(&before) {
            let file = shown(&folder.file(SETTINGS));
            return Err(Error::Invalid(format!("{file}: `{name}` cannot change during a run")));
        }
        let mut task = registry.task(network.env_id())?.options(network.options());
        if let Some(levels) = saved.section::<Option<Vec<SavedLevel>>>("levels")? {
            task = task.levels(levels.into_iter().map(SavedLevel::open).collect::<Result<_>>()?);
        }
        Ok(Self { folder, task: task.build()?, settings, network, saved: Some(saved) })
    }

    /// Changes the settings, as editing them in the folder would: to train for longer, say. Those
    /// that shape the network or the batch cannot change.
    pub fn with_settings(self, settings: Settings) -> Result<Self> {
        settings.check().map_err(|fault| Error::Invalid(format!("the setting {fault}")))?;
        match settings.fixed_change(&self.settings) {
            Some(name) => Err(Error::Invalid(format!("`{name}` cannot change during a run"))),
            None => Ok(Self { settings: settings.with_a_budget(), ..self }),
        }
    }

    /// Whether `path` is one of the files that the run writes.
    pub fn writes(&self, path: &Path) -> bool {
        self.folder.owns(path)
    }

    /// The steps that it has been trained for.
    pub fn steps(&self) -> u64 {
        self.network.steps()
    }

    /// What is trained on.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The settings, with exactly one of `steps` and `minutes` set.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Trains by PPO until the budget is spent or the stop flag is set, and saves.
    ///
    /// This sets libtorch to one thread an operation, for the whole process.
    #[cfg(feature = "torch")]
    pub fn train(self, hooks: Hooks<'_>) -> Result<Report> {
        crate::learn::train(self, hooks)
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Run({} in {})", self.task, shown(self.folder.path()))
    }
}

/// Stores what [`Run::resume`] needs besides the network. Levels that were given are stored
/// whole, since their files may move or change.
pub(crate) fn describe(task: &Task, settings: &Settings, archive: &mut Archive) -> Result<()> {
    let levels = (0..task.num_levels()).map(|index| Ok(SavedLevel::of(&task.level(index)?)));
    let levels = task.pool().is_none().then(|| levels.collect::<Result<Vec<_>>>()).transpose()?;
    archive.put_section("levels", &levels);
    archive.put_section("settings", settings);
    Ok(())
}

#[derive(Serialize, Deserialize)]
struct SavedLevel {
    name: String,
    par: Option<u32>,
    data: Vec<u8>,
}

impl SavedLevel {
    fn of(level: &Level) -> Self {
        Self { name: level.name().to_owned(), par: level.par(), data: level.data().to_vec() }
    }

    fn open(self) -> Result<Level> {
        Ok(Level::from_data(self.data)?.with_name(self.name).with_par(self.par))
    }
}
