//! A training run: a task, settings and a network, kept in a folder.

pub(crate) mod demonstrations;
pub(crate) mod folder;
mod progress;
pub(crate) mod tensorboard;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bitgym_gym::{
    Action, Afterstates, Env, Level, Registry, Rng, Split, Task, TaskBuilder, VecOptions,
};
use serde::{Deserialize, Serialize};

pub use progress::{Hooks, Progress, Report};

use self::demonstrations::Demonstrations;
use self::folder::{DEMONSTRATIONS, Folder, RESUME, SETTINGS};
use crate::archive::Archive;
use crate::error::shown;
use crate::network::judge::foresee;
use crate::{Algo, Error, Network, Result, Settings};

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

/// The `clock` section of the file to resume from.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Clock {
    pub elapsed: Duration,
    pub metrics_bytes: u64,
    pub events_bytes: u64,
}

/// A run that is ready to train. It has written nothing yet.
pub struct Run {
    pub(crate) folder: Place,
    /// One for each stage of the curriculum.
    pub(crate) tasks: Vec<Task>,
    pub(crate) settings: Settings,
    pub(crate) network: Network,
    pub(crate) demonstrations: Demonstrations,
}

/// A new run's folder is only made when training starts, so that a refusal leaves nothing behind.
pub(crate) enum Place {
    New(PathBuf, Existing),
    /// With the state to go on from.
    Resumed(Folder, Archive),
}

impl Place {
    fn path(&self) -> &Path {
        match self {
            Self::New(path, _) => path,
            Self::Resumed(folder, _) => folder.path(),
        }
    }

    /// Takes the folder's lock.
    pub(crate) fn claim(self) -> Result<(Folder, Option<Archive>)> {
        match self {
            Self::Resumed(folder, saved) => Ok((folder, Some(saved))),
            Self::New(path, existing) => match Folder::lock(&path)? {
                folder if existing == Existing::Refuse && folder.holds_a_run() => {
                    Err(Error::RunExists(path))
                }
                folder => Ok((folder, None)),
            },
        }
    }
}

impl Run {
    /// Prepares a new run of `game` in `folder`, which is made if it is missing.
    pub fn create(
        folder: impl AsRef<Path>,
        game: TaskBuilder,
        settings: Settings,
        existing: Existing,
    ) -> Result<Self> {
        check(&settings)?;
        let stages = settings
            .curriculum
            .iter()
            .map(|level| game.clone().option("difficulty", level).build());
        let mut tasks = stages.collect::<Result<Vec<_>, _>>()?;
        if tasks.iter().any(|task| task.pool().is_none()) {
            return Err(Error::Invalid(
                "a curriculum goes through pools, so it takes no given levels".into(),
            ));
        }
        if tasks.is_empty() {
            tasks.push(game.build()?);
        }
        let task = &tasks[tasks.len() - 1];
        if task.split() == Split::Test {
            return Err(Error::Invalid(
                "cannot train on split=test: it is kept unseen, for evaluation".into(),
            ));
        }
        let network = Network::new(task, &settings, Stream::Weights.seed(&settings))?;
        tasks.iter().try_for_each(|task| network.encoder(task).map(drop))?;
        foresee(&network, task.vec_env(VecOptions::new(1))?.as_ref(), &mut Afterstates::default())?;
        let place = || Place::New(folder.as_ref().into(), existing);
        if folder.as_ref().exists() {
            place().claim()?;
        }
        let (settings, demonstrations) = (settings.with_a_budget(), Demonstrations::default());
        Ok(Self { folder: place(), tasks, settings, network, demonstrations })
    }

    /// Starts a new run from the weights of a network with the same layers, and not from random
    /// ones. Its learner may have been another.
    pub fn start_from(&mut self, network: &Network) -> Result<()> {
        self.check_new("weights")?;
        network.encoder(self.task())?;
        self.network.adopt(network)
    }

    /// Gives a new imitation run an episode to learn from: an environment at its start, and the
    /// actions. The run keeps its own copy.
    pub fn demonstrate(&mut self, start: &dyn Env, actions: &[Action]) -> Result<()> {
        self.check_new("demonstrations")?;
        if self.settings.algo != Algo::Imitation {
            return Err(Error::Invalid(format!(
                "only imitation takes demonstrations, not {}",
                self.settings.algo
            )));
        }
        let task = &self.tasks[self.tasks.len() - 1];
        self.demonstrations.add((task, &self.network), start, actions)?;
        self.network.about.head_start.demonstrations += 1;
        Ok(())
    }

    fn check_new(&self, what: &str) -> Result<()> {
        let is_new = matches!(self.folder, Place::New(..));
        is_new
            .then_some(())
            .ok_or_else(|| Error::Invalid(format!("a resumed run takes no new {what}")))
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
        check(&settings)?;
        let mut game = registry.task(network.env_id())?;
        if let Some(levels) = saved.section::<Option<Vec<SavedLevel>>>("levels")? {
            game = game.levels(levels.into_iter().map(SavedLevel::open).collect::<Result<_>>()?);
        }
        let stages: Vec<BTreeMap<String, String>> = saved.section("stages")?;
        let tasks = stages.iter().map(|options| game.clone().options(options).build());
        let tasks = tasks.collect::<Result<Vec<_>, _>>()?;
        if tasks.is_empty() {
            return Err(saved.damaged("it has no stages"));
        }
        let demonstrations = match saved.section("has_demonstrations")? {
            true => Demonstrations::read(&folder.file(DEMONSTRATIONS))?,
            false => Demonstrations::default(),
        };
        Ok(Self { folder: Place::Resumed(folder, saved), tasks, settings, network, demonstrations })
    }

    /// Changes the settings, as editing them in the folder would: to train for longer, say. Those
    /// that shape the network or the batch cannot change.
    pub fn with_settings(self, settings: Settings) -> Result<Self> {
        check(&settings)?;
        match settings.fixed_change(&self.settings) {
            Some(name) => Err(Error::Invalid(format!("`{name}` cannot change during a run"))),
            None => Ok(Self { settings: settings.with_a_budget(), ..self }),
        }
    }

    /// Whether `path` is one of the files that the run writes.
    #[doc(hidden)]
    pub fn writes(&self, path: &Path) -> bool {
        folder::owns(self.folder.path(), path)
    }

    /// The steps that it has been trained for.
    pub fn steps(&self) -> u64 {
        self.network.steps()
    }

    /// The time that those took.
    pub fn elapsed(&self) -> Result<Duration> {
        match &self.folder {
            Place::New(..) => Ok(Duration::ZERO),
            Place::Resumed(_, saved) => Ok(saved.section::<Clock>("clock")?.elapsed),
        }
    }

    /// Fails if [`train`](Self::train) would have nothing to learn from.
    #[doc(hidden)]
    pub fn check_ready(&self) -> Result<()> {
        let Settings { algo, corrections, .. } = self.settings;
        match algo == Algo::Imitation && !corrections && self.demonstrations.is_empty() {
            true => {
                Err(Error::Invalid("without `corrections`, imitation needs demonstrations".into()))
            }
            false => Ok(()),
        }
    }

    /// What is trained on: in a curriculum, its last stage.
    pub fn task(&self) -> &Task {
        &self.tasks[self.tasks.len() - 1]
    }

    /// The settings, with exactly one of `steps` and `minutes` set.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Trains until the budget is spent or the stop flag is set, and saves.
    ///
    /// This sets libtorch to one thread an operation, for the whole process.
    #[cfg(feature = "torch")]
    pub fn train(self, hooks: Hooks<'_>) -> Result<Report> {
        self.check_ready()?;
        crate::learn::train(self, hooks)
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Run({} in {})", self.task(), shown(self.folder.path()))
    }
}

fn check(settings: &Settings) -> Result<()> {
    settings.check().map_err(|fault| Error::Invalid(format!("the setting {fault}")))?;
    #[cfg(feature = "torch")]
    crate::learn::device::open(settings.device)?;
    Ok(())
}

/// Stores what [`Run::resume`] needs to make the tasks. Levels that were given are stored whole,
/// since their files may move or change.
pub(crate) fn describe(tasks: &[Task], settings: &Settings, archive: &mut Archive) -> Result<()> {
    let task = &tasks[0];
    archive.put_section("stages", &Vec::from_iter(tasks.iter().map(Task::options)));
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
