//! A run's description and progress, which are stored in `run.json`.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::Duration;

use bitgym_gym::{Level, text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::folder::{DEMONSTRATIONS, INFO, RESUME, SETTINGS};
use super::levels;
use crate::archive::Archive;
use crate::demonstrations::Demonstrations;
use crate::network::checkpoint_file;
use crate::network::metadata::Metadata;
use crate::{Error, Result, Settings};

const VERSION: u64 = 1;

type Options = BTreeMap<String, String>;

/// The `clock` section of the resume file.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RunClock {
    pub elapsed: Duration,
    pub metrics_bytes: u64,
}

/// The game, settings and progress of a run, as of its last checkpoint.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunInfo {
    version: u64,
    /// The id of its game.
    pub env: String,
    /// The game's options, with the defaults filled in. In a curriculum, those of the last stage.
    pub options: Options,
    /// The options of each stage that it has trained on. Without a curriculum there is one.
    pub stages: Vec<Options>,
    /// The levels that it trains on, unless those are a pool.
    pub levels: Option<LevelsInfo>,
    /// The levels that it was given to validate on.
    pub validation_levels: Option<LevelsInfo>,
    /// The settings that have an effect on it.
    pub settings: Map<String, Value>,
    /// The steps so far.
    pub steps: u64,
    /// The time that they took.
    pub seconds: f64,
    /// Whether it has spent its budget.
    pub finished: bool,
    /// What it was given, and what was changed on the way.
    #[serde(flatten)]
    pub history: History,
}

/// A set of levels that a run was given.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LevelsInfo {
    /// How many there are.
    pub count: usize,
    /// A hash of their content, whatever their names and order.
    pub hash: String,
}

/// The data set that a run trains on. It is too large to be copied into the run's folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DatasetInfo {
    /// Its folder.
    pub path: String,
    /// The tier of each stage of the curriculum.
    pub tiers: Vec<String>,
    /// The training levels of those tiers.
    pub levels: LevelsInfo,
}

/// What sets a run apart from others with the same settings.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct History {
    /// A unique id. It is drawn at random at the start, and a resume keeps it. A copy
    /// of a run, and a run of bitgym 0.1, get their own when they are resumed.
    pub id: Option<String>,
    /// The name that it was given for recordings, if that is not its folder's.
    pub name: Option<String>,
    /// The files, folders or names that its levels were read from.
    pub level_sources: Vec<String>,
    /// The data set that it trains on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dataset: Option<DatasetInfo>,
    /// A description of the network that it started from.
    pub from: Option<String>,
    /// The number of its demonstrations, and a hash of them.
    pub demos: Option<String>,
    /// The name of its learner, if that is the user's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub learner: Option<String>,
    /// The name of its module, if that is the user's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// The settings that were changed when it was resumed.
    pub changes: Vec<SettingsChange>,
}

/// A change of settings in the middle of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SettingsChange {
    /// The steps before it.
    pub steps: u64,
    /// The values that were replaced.
    pub before: Map<String, Value>,
}

impl History {
    /// Version 1 of the resume file has no history, so it is rebuilt from the levels and network.
    pub(super) fn read(saved: &Archive, network: &Metadata) -> Result<Self> {
        if let Some(history) = saved.optional_section("history")? {
            return Ok(history);
        }
        let names = levels::read(saved, levels::TRAINING)?.into_iter().flatten();
        let names = names.map(|level| level.name().to_owned()).filter(|name| !name.is_empty());
        Ok(Self { level_sources: names.collect(), ..Self::of_head_start(network) })
    }

    fn of_head_start(network: &Metadata) -> Self {
        let count = |count: u64, what| (count > 0).then(|| format!("{count} {what}"));
        let start = network.head_start;
        let (from, demos) = (count(start.steps, "steps"), count(start.demonstrations, "episodes"));
        Self { from, demos, ..Self::default() }
    }

    /// The history with which the run in `folder` resumes. If the folder that it was saved in is
    /// another one and still holds the run, this is a copy, which goes on as a run of its own.
    pub(super) fn resumed_in(self, folder: &Path, saved: &Archive) -> Result<Self> {
        let is_copy = saved.optional_section::<String>("folder")?.is_some_and(|original| {
            original != canonical_name(folder)
                && RunInfo::load(original).is_ok_and(|run| run.history.id == self.id)
        });
        Ok(if is_copy { Self { id: None, name: None, ..self } } else { self }.with_an_id())
    }

    /// Draws an id, unless there is one.
    pub(super) fn with_an_id(self) -> Self {
        // The keys of a `RandomState` come from the system's randomness.
        let new = || format!("{:016x}", RandomState::new().hash_one(()));
        Self { id: Some(self.id.clone().unwrap_or_else(new)), ..self }
    }

    /// Records the settings that affect the weights and differ from `before`.
    pub(crate) fn note_change(&mut self, steps: u64, before: &Settings, now: &Settings) {
        let (mut before, now) = (before.to_map(), now.to_map());
        before.retain(|name, old| !old.is_null() && *old != now[name] && RunInfo::is_method(name));
        self.changes
            .extend((steps > 0 && !before.is_empty()).then_some(SettingsChange { steps, before }));
    }
}

/// The same text for every path that leads to `folder`.
pub(super) fn canonical_name(folder: &Path) -> String {
    folder.canonicalize().as_deref().unwrap_or(folder).to_string_lossy().into_owned()
}

impl RunInfo {
    /// Reads it from a run's folder.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self> {
        let [info, resume, settings] = [INFO, RESUME, SETTINGS].map(|n| folder.as_ref().join(n));
        if info.exists() {
            let json: Value = serde_json::from_str(&text::read(&info)?)
                .map_err(|error| Error::damaged(&info, error))?;
            if let Some(version) = json["version"].as_u64().filter(|&version| version > VERSION) {
                return Err(Error::Newer { path: info, version });
            }
            return serde_json::from_value(json).map_err(|error| Error::damaged(&info, error));
        }
        // The runs of bitgym 0.1 have the same facts in their other files.
        if resume.exists() {
            let saved = Archive::read(&resume)?;
            return Self::of(&saved, &Metadata::read(&saved)?);
        }
        let checkpoint = Archive::read(&checkpoint_file(folder.as_ref())?)?;
        Ok(Self::new(&Metadata::read(&checkpoint)?, &Settings::load(settings)?))
    }

    /// The levels that the run in `folder` was given in place of a pool.
    pub fn given_levels(folder: impl AsRef<Path>) -> Result<Option<Vec<Level>>> {
        let resume = folder.as_ref().join(RESUME);
        match resume.exists() {
            true => levels::read(&Archive::read(&resume)?, levels::TRAINING),
            false => Ok(None),
        }
    }

    /// Whether it learns from its demonstrations alone.
    pub fn only_imitates(&self) -> bool {
        self.settings.get("corrections") == Some(&false.into())
    }

    /// The levels of the demonstrations of the run in `folder`, each once.
    pub fn demonstrated_levels(folder: impl AsRef<Path>) -> Result<Vec<Level>> {
        Demonstrations::read(&folder.as_ref().join(DEMONSTRATIONS))?.levels()
    }

    /// A hash that is the same for runs that differ only in their seeds.
    pub(super) fn method_hash(&self) -> u32 {
        let Self { options, levels, history: History { from, demos, changes, .. }, .. } = self;
        let settings =
            Vec::from_iter(self.settings.iter().filter(|(name, _)| Self::is_method(name)));
        xxh3_64(json!([options, levels, settings, from, demos, changes]).to_string().as_bytes())
            as u32
    }

    /// Whether a setting is part of the method. The others are the seed, and those that only
    /// decide what is measured and saved.
    pub fn is_method(setting: &str) -> bool {
        !["seed", "checkpoint_seconds", "keep_every", "eval_episodes", "eval_every"]
            .contains(&setting)
    }

    /// The part that follows from a checkpoint and its settings.
    fn new(network: &Metadata, settings: &Settings) -> Self {
        let options = network.options.clone();
        Self {
            version: VERSION,
            env: network.env.clone(),
            stages: vec![options.clone()],
            options,
            levels: None,
            validation_levels: None,
            settings: settings.used(network),
            steps: network.steps,
            seconds: 0.0,
            finished: settings.steps.is_some_and(|budget| network.steps >= budget),
            history: History::of_head_start(network),
        }
    }

    /// Reads it from the resume file, given the network in that file.
    pub(crate) fn of(saved: &Archive, network: &Metadata) -> Result<Self> {
        #[derive(Deserialize)]
        struct CurriculumState {
            reached: usize,
        }
        let (settings, mut stages): (Settings, Vec<Options>) =
            (Settings::read(saved)?, saved.section("stages")?);
        stages.truncate(saved.section::<CurriculumState>("curriculum")?.reached.saturating_add(1));
        let seconds = saved.section::<RunClock>("clock")?.elapsed.as_secs_f64();
        let describe = |levels: Vec<Level>| {
            let hash = levels.iter().map(|level| xxh3_64(level.data())).fold(0, u64::wrapping_add);
            LevelsInfo { count: levels.len(), hash: format!("{hash:016x}") }
        };
        Ok(Self {
            stages,
            levels: levels::read(saved, levels::TRAINING)?.map(describe),
            validation_levels: levels::read(saved, levels::VALIDATION)?.map(describe),
            seconds,
            finished: settings.spent(network.steps, seconds) >= 1.0,
            history: History::read(saved, network)?,
            ..Self::new(network, &settings)
        })
    }
}
