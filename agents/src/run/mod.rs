//! A training run: a task, settings and a network, kept in a folder.

mod config;
pub(crate) mod curves;
pub(crate) mod folder;
pub(crate) mod hooks;
pub(crate) mod info;
mod levels;
#[cfg(feature = "torch")]
mod log;
mod settings;
mod tensorboard;
#[cfg(feature = "torch")]
mod training;
#[cfg(feature = "torch")]
mod validation;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bitgym_gym::{Action, Afterstates, Env, Registry, Split, Task, TaskBuilder, VecOptions};

use self::config::RunConfig;
use self::folder::{DEMONSTRATIONS, IfExists, RESUME, RunFolder, SETTINGS};
use self::info::{History, RunClock, RunInfo};
use crate::archive::Archive;
use crate::demonstrations::Demonstrations;
use crate::error::printable_path;
use crate::network::inference::list_afterstates;
use crate::settings::SeedStream;
use crate::{Algo, Error, Network, Result, Settings};

type Options = BTreeMap<String, String>;

/// A run that is ready to train. It has written nothing yet.
pub struct Run {
    folder: Destination,
    config: RunConfig,
    network: Network,
}

/// A new run's folder is only made when training starts, so that a refusal leaves nothing behind.
enum Destination {
    New(PathBuf, IfExists),
    /// The locked folder, and its resume file.
    Resumed(RunFolder, Archive),
}

impl Destination {
    fn path(&self) -> &Path {
        match self {
            Self::New(path, _) => path,
            Self::Resumed(folder, _) => folder.path(),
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
        let stage = |difficulty| game.clone().option("difficulty", difficulty).build();
        let mut tasks = settings.curriculum.iter().map(stage).collect::<Result<Vec<_>, _>>()?;
        if tasks.iter().any(|task| task.pool().is_none()) {
            let refusal = "a curriculum goes through pools, so it takes no given levels";
            return Err(Error::Invalid(refusal.into()));
        }
        if tasks.is_empty() {
            tasks.push(game.build()?);
        }
        let task = &tasks[tasks.len() - 1];
        levels::check_none_of(&[Split::Test, Split::Validation], task, "train")?;
        let network = Network::new(task, &settings, SeedStream::Weights.seed(&settings))?;
        tasks.iter().try_for_each(|task| network.encoder(task).map(drop))?;
        // This fails if the learner needs afterstates and the game has none.
        let env = task.vec_env(VecOptions::new(1))?;
        list_afterstates(&network, env.as_ref(), &mut Afterstates::default())?;
        let (path, settings) = (folder.as_ref(), settings.with_a_budget());
        if path.exists() {
            RunFolder::create(path, &settings, existing)?;
        }
        let (demonstrations, history) = (Default::default(), History::default().with_an_id());
        let config = RunConfig { tasks, validation: None, settings, demonstrations, history };
        Ok(Self { folder: Destination::New(path.into(), existing), config, network })
    }

    /// Starts a new run from the weights of a network with the same layers, and not from random
    /// ones. Its learner may have been another. [`Settings::fine_tuning`] gives settings for this.
    pub fn start_from(&mut self, network: &Network) -> Result<()> {
        self.check_new("weights")?;
        self.config.tasks.iter().try_for_each(|task| network.encoder(task).map(drop))?;
        self.network.adopt(network, self.config.settings.view_radius)?;
        let options =
            Vec::from_iter(network.options().map(|(key, value)| format!("{key}={value}")));
        let (algo, steps) = (network.algo(), self.network.head_start().steps);
        self.config.history.from =
            Some(format!("{algo} for {steps} steps ({})", options.join(" ")));
        Ok(())
    }

    /// Has a new run evaluate on the levels of `task`, in place of the game's validation split.
    /// None of them may be a test level, or one that the run trains on.
    pub fn validate_on(&mut self, task: Task) -> Result<()> {
        self.check_new("validation levels")?;
        self.network.encoder(&task)?;
        levels::check_none_of(&[Split::Test], &task, "validate")?;
        self.config.validation = Some(task);
        Ok(())
    }

    /// Records the run whose network [`start_from`](Self::start_from) was given, so that a report
    /// does not take runs from different starting points for seeds of one method.
    pub fn set_origin(&mut self, origin: &RunInfo) {
        if let Some(from) = &mut self.config.history.from {
            *from += &format!(" method {:08x}", origin.method_hash());
        }
    }

    /// Notes the files, folders or names that the run's levels were read from.
    pub fn set_level_sources(&mut self, sources: Vec<String>) {
        self.config.history.level_sources = sources;
    }

    /// Gives a new imitation run an episode to learn from: an environment at its start, and the
    /// actions. The run keeps its own copy.
    pub fn demonstrate(&mut self, start: &dyn Env, actions: &[Action]) -> Result<()> {
        self.check_new("demonstrations")?;
        let algo = self.settings().algo;
        if algo != Algo::Imitation {
            return Err(Error::Invalid(format!("only imitation takes demonstrations, not {algo}")));
        }
        let task = self.task().clone();
        self.config.demonstrations.add((&task, &self.network), start, actions)?;
        self.network.metadata.head_start.demonstrations += 1;
        Ok(())
    }

    fn check_new(&self, what: &str) -> Result<()> {
        match self.folder {
            Destination::New(..) => Ok(()),
            Destination::Resumed(..) => {
                Err(Error::Invalid(format!("a resumed run takes no new {what}")))
            }
        }
    }

    /// Prepares to go on with the run in `folder` from its last checkpoint, under the settings in
    /// that folder. `registry` must have its game.
    pub fn resume(folder: impl AsRef<Path>, registry: &Registry) -> Result<Self> {
        let path = folder.as_ref();
        if !path.join(RESUME).exists() {
            let folder = printable_path(path);
            return Err(Error::Invalid(format!("{folder} holds no run: it has no {RESUME}")));
        }
        let folder = RunFolder::lock(path)?;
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
        let config = RunConfig { tasks, validation, settings, demonstrations, history };
        Ok(Self { folder: Destination::Resumed(folder, saved), config, network })
    }

    /// Changes the settings, as editing them in the folder would: to train for longer, say. Those
    /// that shape the network or the batch cannot change.
    pub fn with_settings(mut self, settings: Settings) -> Result<Self> {
        check(&settings)?;
        if let Some(name) = settings.fixed_change(self.settings()) {
            return Err(Error::Invalid(format!("`{name}` cannot change during a run")));
        }
        self.config.settings = settings.with_a_budget();
        Ok(self)
    }

    /// Whether `path` is one of the files that the run writes.
    pub fn writes(&self, path: &Path) -> bool {
        folder::owns(self.folder.path(), path)
    }

    /// Its unique id, which a resume keeps.
    pub fn id(&self) -> &str {
        self.config.history.id.as_deref().unwrap_or_default()
    }

    /// The name that [`set_name`](Self::set_name) has given it.
    pub fn name(&self) -> Option<&str> {
        self.config.history.name.as_deref()
    }

    /// Gives it a name for its recordings, which a resume keeps.
    pub fn set_name(&mut self, name: impl Into<String>) {
        self.config.history.name = Some(name.into());
    }

    /// The steps that it has been trained for.
    pub fn steps(&self) -> u64 {
        self.network.steps()
    }

    /// The time that those took.
    pub fn elapsed(&self) -> Result<Duration> {
        match &self.folder {
            Destination::New(..) => Ok(Duration::ZERO),
            Destination::Resumed(_, saved) => Ok(saved.section::<RunClock>("clock")?.elapsed),
        }
    }

    /// Fails if the setting `name` has no effect on this run.
    pub fn check_uses(&self, name: &str) -> Result<()> {
        self.config.settings.check_used(name, &self.network)
    }

    /// Makes the checks with which [`train`](Self::train) starts: that no setting is ignored, that
    /// there is something to learn from, and that there is enough memory.
    pub fn check_ready(&self) -> Result<()> {
        let (RunConfig { settings, demonstrations, validation, .. }, network) =
            (&self.config, &self.network);
        let mut usual = vec![Settings::of(settings.algo), Settings::default()];
        if self.config.history.from.is_some() {
            usual.push(Settings::fine_tuning(settings.algo, network));
        }
        if let Destination::Resumed(_, saved) = &self.folder {
            usual.push(saved.section("settings")?);
        }
        settings.check_all_used(&usual, network)?;
        if settings.algo == Algo::Imitation && !settings.corrections && demonstrations.is_empty() {
            let refusal = "without `corrections`, imitation needs demonstrations";
            return Err(Error::Invalid(refusal.into()));
        }
        if validation.is_some() && settings.eval_episodes == 0 && self.steps() == 0 {
            let refusal = "with eval_episodes=0, no validation level is played";
            return Err(Error::Invalid(refusal.into()));
        }
        if let Some(validation) = validation.as_ref().filter(|_| self.steps() == 0) {
            levels::check_unseen(validation, &self.config.tasks, demonstrations)?;
        }
        #[cfg(feature = "torch")]
        crate::learn::memory::check(&self.config.tasks, settings, network)?;
        Ok(())
    }

    /// What is trained on: in a curriculum, its last stage.
    pub fn task(&self) -> &Task {
        self.config.task()
    }

    /// The settings, with exactly one of `steps` and `minutes` set.
    pub fn settings(&self) -> &Settings {
        &self.config.settings
    }

    /// Trains until the budget is spent or the stop flag is set, and saves.
    ///
    /// This limits libtorch to one thread for each operation, in the whole process.
    #[cfg(feature = "torch")]
    pub fn train(self, hooks: crate::Hooks<'_>) -> Result<crate::Report> {
        self.check_ready()?;
        let Self { folder, mut config, network } = self;
        let (folder, saved) = match folder {
            Destination::New(path, existing) => {
                config.history.demos = config.demonstrations.describe();
                (RunFolder::create(&path, &config.settings, existing)?, None)
            }
            Destination::Resumed(folder, saved) => {
                let before = saved.section("settings")?;
                config.history.note_change(network.steps(), &before, &config.settings);
                (folder, Some(saved))
            }
        };
        folder.remove_temporary_files();
        training::train(&config, network, (folder, saved), hooks)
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
