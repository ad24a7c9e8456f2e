//! A training run: a task, settings and a network, kept in a folder.

pub(crate) mod demonstrations;
pub(crate) mod folder;
mod info;
mod levels;
mod progress;
pub(crate) mod tensorboard;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bitgym_gym::{
    Action, Afterstates, Env, Level, Registry, Rng, Size, Split, Task, TaskBuilder, VecOptions,
};
use serde::{Deserialize, Serialize};

pub use info::{History, LevelsInfo, RunInfo, SettingsChange};
pub use progress::{Hooks, Progress, Report};

use self::demonstrations::Demonstrations;
use self::folder::{DEMONSTRATIONS, Folder, RESUME, SETTINGS};
use crate::archive::Archive;
use crate::error::printable_path;
use crate::network::judge::foresee;
use crate::{Algo, Error, Network, Result, Settings};

type Options = BTreeMap<String, String>;

/// What a new run does about one that is already in its folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum IfExists {
    /// Fails with [`Error::RunExists`].
    Refuse,
    /// Replaces that run's files once the new one has learned from a rollout. Other files stay.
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
}

/// A run that is ready to train. It has written nothing yet.
pub struct Run {
    pub(crate) folder: Place,
    pub(crate) plan: Plan,
    pub(crate) network: Network,
}

/// What stays the same while a run trains.
pub(crate) struct Plan {
    /// One for each stage of the curriculum.
    pub tasks: Vec<Task>,
    /// The levels that were given to validate on.
    pub validation: Option<Task>,
    pub settings: Settings,
    pub demonstrations: Demonstrations,
    pub history: History,
}

impl Plan {
    /// The last stage.
    pub(crate) fn task(&self) -> &Task {
        &self.tasks[self.tasks.len() - 1]
    }

    /// The levels of the demonstrations, if nothing else is learned from and the game has levels.
    pub(crate) fn demonstrated(&self) -> Result<Option<Task>> {
        let task = self.task();
        if self.settings.corrections
            || self.demonstrations.is_empty()
            || task.spec().par_kind.is_none()
        {
            return Ok(None);
        }
        let levels = self.demonstrations.levels()?;
        let sizes = levels.iter().map(Level::size).chain(task.options().parse("size"));
        let game = task.to_builder().option("size", Size::around(sizes));
        Ok(Some(game.option("num_levels", u32::MAX).levels(levels).build()?))
    }

    /// Stores what [`Run::resume`] needs to make it again, but for the demonstrations.
    pub(crate) fn save(&self, folder: &Folder, archive: &mut Archive) -> Result<()> {
        archive.put_section("folder", &info::canonical_name(folder.path()));
        archive.put_section("stages", &Vec::from_iter(self.tasks.iter().map(Task::options)));
        levels::write(archive, levels::TRAINING, self.task())?;
        if let Some(task) = &self.validation {
            archive.put_section("validation_options", task.options());
            levels::write(archive, levels::VALIDATION, task)?;
        }
        archive.put_section("settings", &self.settings);
        archive.put_section("history", &self.history);
        archive.put_section("has_demonstrations", &!self.demonstrations.is_empty());
        Ok(())
    }
}

/// A new run's folder is only made when training starts, so that a refusal leaves nothing behind.
pub(crate) enum Place {
    New(PathBuf, IfExists),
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

    /// Takes the folder's lock, for a run with these settings.
    pub(crate) fn claim(self, settings: &Settings) -> Result<(Folder, Option<Archive>)> {
        let (path, existing) = match self {
            Self::Resumed(folder, saved) => return Ok((folder, Some(saved))),
            Self::New(path, existing) => (path, existing),
        };
        let folder = Folder::lock(&path)?;
        match folder.file_at_stake(settings).filter(|_| existing == IfExists::Refuse) {
            None => Ok((folder, None)),
            Some(name) if name == RESUME => Err(Error::RunExists(path)),
            Some(name) => Err(Error::FileExists(path.join(name))),
        }
    }
}

impl Run {
    /// Prepares a new run of `game` in `folder`, which is made if it is missing.
    pub fn create(
        folder: impl AsRef<Path>,
        game: TaskBuilder,
        settings: Settings,
        existing: IfExists,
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
        levels::check_none_of(&[Split::Test, Split::Validation], task, "train")?;
        let network = Network::new(task, &settings, Stream::Weights.seed(&settings))?;
        tasks.iter().try_for_each(|task| network.encoder(task).map(drop))?;
        foresee(&network, task.vec_env(VecOptions::new(1))?.as_ref(), &mut Afterstates::default())?;
        let (place, settings) =
            (|| Place::New(folder.as_ref().into(), existing), settings.with_a_budget());
        if folder.as_ref().exists() {
            place().claim(&settings)?;
        }
        let (demonstrations, history) = (Default::default(), History::default().with_an_id());
        let plan = Plan { tasks, validation: None, settings, demonstrations, history };
        Ok(Self { folder: place(), plan, network })
    }

    /// Starts a new run from the weights of a network with the same layers, and not from random
    /// ones. Its learner may have been another. [`Settings::fine_tuning`] gives settings for this.
    pub fn start_from(&mut self, network: &Network) -> Result<()> {
        self.check_new("weights")?;
        self.plan.tasks.iter().try_for_each(|task| network.encoder(task).map(drop))?;
        self.network.adopt(network, self.plan.settings.view_radius)?;
        let options =
            Vec::from_iter(network.options().map(|(key, value)| format!("{key}={value}")));
        let (algo, steps) = (network.algo(), self.network.head_start().steps);
        self.plan.history.from = Some(format!("{algo} for {steps} steps ({})", options.join(" ")));
        Ok(())
    }

    /// Has a new run evaluate on the levels of `task`, in place of the game's validation split.
    /// None of them may be a test level, or one that the run trains on.
    pub fn validate_on(&mut self, task: Task) -> Result<()> {
        self.check_new("validation levels")?;
        self.network.encoder(&task)?;
        levels::check_none_of(&[Split::Test], &task, "validate")?;
        self.plan.validation = Some(task);
        Ok(())
    }

    /// Notes the run whose network [`start_from`](Self::start_from) was given, so that runs from
    /// different methods are not taken for seeds of one.
    pub fn set_origin(&mut self, origin: &RunInfo) {
        let hash = origin.method_hash();
        self.plan.history.from.iter_mut().for_each(|from| *from += &format!(" method {hash:08x}"));
    }

    /// Notes the files, folders or names that the run's levels were read from.
    pub fn set_level_sources(&mut self, sources: Vec<String>) {
        self.plan.history.level_sources = sources;
    }

    /// Gives a new imitation run an episode to learn from: an environment at its start, and the
    /// actions. The run keeps its own copy.
    pub fn demonstrate(&mut self, start: &dyn Env, actions: &[Action]) -> Result<()> {
        self.check_new("demonstrations")?;
        if self.settings().algo != Algo::Imitation {
            return Err(Error::Invalid(format!(
                "only imitation takes demonstrations, not {}",
                self.settings().algo
            )));
        }
        let task = self.task().clone();
        self.plan.demonstrations.add((&task, &self.network), start, actions)?;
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
            let folder = printable_path(path);
            return Err(Error::Invalid(format!("{folder} holds no run: it has no {RESUME}")));
        }
        let folder = Folder::lock(path)?;
        let saved = Archive::read(&folder.file(RESUME))?;
        let network = Network::read(&saved)?;
        let settings = Settings::load(folder.file(SETTINGS))?.with_a_budget();
        let before: Settings = saved.section("settings")?;
        if let Some(name) = settings.fixed_change(&before) {
            let file = printable_path(&folder.file(SETTINGS));
            return Err(Error::Invalid(format!("{file}: `{name}` cannot change during a run")));
        }
        check(&settings)?;
        let game = registry.task(network.env_id())?;
        let task = |name, options: &Options| -> Result<Task> {
            let game =
                levels::read(&saved, name)?.into_iter().fold(game.clone(), TaskBuilder::levels);
            Ok(game.options(options).build()?)
        };
        let stages: Vec<Options> = saved.section("stages")?;
        let tasks = stages.iter().map(|options| task(levels::TRAINING, options));
        let tasks = tasks.collect::<Result<Vec<_>>>()?;
        if tasks.is_empty() {
            return Err(saved.damaged("it has no stages"));
        }
        let validation = saved.optional_section("validation_options")?;
        let validation =
            validation.map(|options| task(levels::VALIDATION, &options)).transpose()?;
        let demonstrations = match saved.section("has_demonstrations")? {
            true => Demonstrations::read(&folder.file(DEMONSTRATIONS))?,
            false => Demonstrations::default(),
        };
        let history = History::read(&saved, &network)?.resumed_in(path, &saved)?;
        let plan = Plan { tasks, validation, settings, demonstrations, history };
        Ok(Self { folder: Place::Resumed(folder, saved), plan, network })
    }

    /// Changes the settings, as editing them in the folder would: to train for longer, say. Those
    /// that shape the network or the batch cannot change.
    pub fn with_settings(mut self, settings: Settings) -> Result<Self> {
        check(&settings)?;
        if let Some(name) = settings.fixed_change(self.settings()) {
            return Err(Error::Invalid(format!("`{name}` cannot change during a run")));
        }
        self.plan.settings = settings.with_a_budget();
        Ok(self)
    }

    /// Whether `path` is one of the files that the run writes.
    pub fn writes(&self, path: &Path) -> bool {
        folder::owns(self.folder.path(), path)
    }

    /// What tells it from every other run, also after a resume.
    pub fn id(&self) -> &str {
        self.plan.history.id.as_deref().unwrap_or_default()
    }

    /// The name that [`set_name`](Self::set_name) has given it.
    pub fn name(&self) -> Option<&str> {
        self.plan.history.name.as_deref()
    }

    /// Gives it a name for its recordings, which a resume keeps.
    pub fn set_name(&mut self, name: impl Into<String>) {
        self.plan.history.name = Some(name.into());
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

    /// Fails if the setting `name` has no effect on this run.
    pub fn check_uses(&self, name: &str) -> Result<()> {
        self.plan.settings.check_used(name, &self.network)
    }

    /// Makes the checks with which [`train`](Self::train) starts: that no setting is ignored, that
    /// there is something to learn from, and that there is enough memory.
    pub fn check_ready(&self) -> Result<()> {
        let (Plan { settings, demonstrations, validation, .. }, network) =
            (&self.plan, &self.network);
        let mut usual = vec![Settings::of(settings.algo), Settings::default()];
        if self.plan.history.from.is_some() {
            usual.push(Settings::fine_tuning(settings.algo, network));
        }
        if let Place::Resumed(_, saved) = &self.folder {
            usual.push(saved.section("settings")?);
        }
        settings.check_all_used(&usual, network)?;
        if settings.algo == Algo::Imitation && !settings.corrections && demonstrations.is_empty() {
            return Err(Error::Invalid(
                "without `corrections`, imitation needs demonstrations".into(),
            ));
        }
        if validation.is_some() && settings.eval_episodes == 0 && self.steps() == 0 {
            return Err(Error::Invalid(
                "with eval_episodes=0, no validation level is played".into(),
            ));
        }
        if let Some(validation) = validation.as_ref().filter(|_| self.steps() == 0) {
            levels::check_unseen(validation, &self.plan.tasks, demonstrations)?;
        }
        #[cfg(feature = "torch")]
        crate::learn::memory::check(&self.plan.tasks, settings, network)?;
        Ok(())
    }

    /// What is trained on: in a curriculum, its last stage.
    pub fn task(&self) -> &Task {
        self.plan.task()
    }

    /// The settings, with exactly one of `steps` and `minutes` set.
    pub fn settings(&self) -> &Settings {
        &self.plan.settings
    }

    /// Trains until the budget is spent or the stop flag is set, and saves.
    ///
    /// This sets libtorch to one thread an operation, for the whole process.
    #[cfg(feature = "torch")]
    pub fn train(mut self, hooks: Hooks<'_>) -> Result<Report> {
        self.check_ready()?;
        if let Place::New(..) = self.folder {
            self.plan.history.demos = self.plan.demonstrations.describe();
        }
        crate::learn::train(self, hooks)
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Run({} in {})", self.task(), printable_path(self.folder.path()))
    }
}

fn check(settings: &Settings) -> Result<()> {
    settings.check().map_err(|fault| Error::Invalid(format!("the setting {fault}")))?;
    #[cfg(feature = "torch")]
    crate::learn::device::open(settings.device)?;
    Ok(())
}
