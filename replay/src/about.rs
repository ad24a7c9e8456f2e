//! An episode's metadata: the game, its options, and who played.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use bitgym_gym::text::printable;
use bitgym_gym::{Task, Trajectory};
use serde::Serialize;

/// The metadata that a [`Writer`](crate::Writer) stores with each episode: who played, in which
/// run, and with which tags.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct About {
    player: String,
    class: Option<Class>,
    run: Option<String>,
    run_id: Option<String>,
    tags: Vec<String>,
    training: TrainingState,
    pub(crate) help: Assists,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum TrainingState {
    None,
    Stopped(u64),
    Running(u64),
}

impl About {
    pub(crate) const MAX_NAME: usize = 256;
    pub(crate) const MAX_TAGS: usize = 32;

    /// Episodes by `player`, such as `solver`, `ppo` or a person's name.
    pub fn new(player: impl Into<String>) -> Self {
        let (player, help) = (player.into(), Assists::default());
        let (run, run_id, tags) = Default::default();
        Self { player, class: None, run, run_id, tags, training: TrainingState::None, help }
    }

    /// Gives the player another name.
    pub fn player(self, player: impl Into<String>) -> Self {
        Self { player: player.into(), ..self }
    }

    /// Declares what kind of player it is.
    pub fn class(self, class: Class) -> Self {
        Self { class: Some(class), ..self }
    }

    /// Names the run that the episodes belong to.
    pub fn run(self, run: impl Into<String>) -> Self {
        Self { run: Some(run.into()), ..self }
    }

    /// Sets the run's id, which distinguishes runs of the same name. A writer accepts only 1 to 64
    /// ASCII letters, digits, `-` and `_`.
    pub fn run_id(self, id: impl Into<String>) -> Self {
        Self { run_id: Some(id.into()), ..self }
    }

    /// Adds a tag.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into());
        self
    }

    /// Marks the player as a fixed policy that was trained for `steps` steps.
    pub fn trained_for(self, steps: u64) -> Self {
        Self { training: TrainingState::Stopped(steps), ..self }
    }

    /// Marks the player as still training, with `steps` steps done when the `VecEnv` was created.
    /// Each episode is then stored with the training step at which it ended.
    pub fn training_from(self, steps: u64) -> Self {
        Self { training: TrainingState::Running(steps), ..self }
    }

    /// Records the assists that the player used.
    pub fn help(self, help: Assists) -> Self {
        Self { help, ..self }
    }

    /// Checks the names and tags against the service's limits, so that a command can fail before it
    /// plays any episode.
    pub fn check(&self) -> crate::Result<()> {
        let names = [("the player's name", &self.player)]
            .into_iter()
            .chain(self.run.iter().map(|run| ("the run's name", run)));
        let mut names = names.chain(self.tags.iter().map(|tag| ("the tag", tag)));
        let fault = if let Some((what, name)) = names.find(|(_, name)| name.len() > Self::MAX_NAME)
        {
            let (start, bytes, most) = (printable(name), name.len(), Self::MAX_NAME);
            format!("{what} `{start:.20}…` has {bytes} bytes, over the limit of {most}")
        } else if self.tags.len() > Self::MAX_TAGS {
            format!("{} tags are over the limit of {}", self.tags.len(), Self::MAX_TAGS)
        } else if matches!(self.run.as_deref(), Some("." | "..")) {
            "a run cannot be called `.` or `..`, which no address can hold".into()
        } else {
            return Ok(());
        };
        Err(crate::Error::Invalid(fault))
    }

    pub(crate) fn training_step(&self, trajectory: &Trajectory<'_>) -> Option<u64> {
        match self.training {
            TrainingState::None => None,
            TrainingState::Stopped(steps) => Some(steps),
            TrainingState::Running(steps) => Some(steps.saturating_add(trajectory.batch_steps)),
        }
    }
}

/// The kind of player, as declared by whoever recorded it. Each class has its own leaderboards.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Class {
    /// A learned policy that acts on the observation alone.
    Network,
    /// Anything that looks ahead with the rules.
    Search,
    /// A human being.
    Person,
    /// A language model that plays by text.
    LanguageModel,
}

impl Class {
    pub(crate) const ALL: [Self; 4] =
        [Self::Network, Self::Search, Self::Person, Self::LanguageModel];

    /// The name in lower case, as in `network`.
    pub fn name(self) -> &'static str {
        ["network", "search", "person", "language_model"][self as usize]
    }
}

impl FromStr for Class {
    type Err = bitgym_gym::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|class| class.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| bitgym_gym::Error::unknown("class", name, Self::ALL.map(Self::name)))
    }
}

/// The assists that a player used. By default there are none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Assists {
    /// Moves were undone. The recording has only the moves that remained.
    pub undo: bool,
    /// Hints were shown.
    pub hints: bool,
    /// A bot made some of the moves.
    pub bot: bool,
}

impl Assists {
    /// The bit flags that files and the database store.
    pub(crate) fn bits(self) -> u8 {
        u8::from(self.undo) | u8::from(self.hints) << 1 | u8::from(self.bot) << 2
    }

    pub(crate) fn from_bits(bits: u8) -> Self {
        Self { undo: bits & 1 != 0, hints: bits & 2 != 0, bot: bits & 4 != 0 }
    }

    /// Sets whether moves were taken back.
    pub fn undo(self, undo: bool) -> Self {
        Self { undo, ..self }
    }

    /// Sets whether hints were shown.
    pub fn hints(self, hints: bool) -> Self {
        Self { hints, ..self }
    }

    /// Sets whether a bot made some of the moves.
    pub fn bot(self, bot: bool) -> Self {
        Self { bot, ..self }
    }
}

/// The metadata that many episodes share: the game, its options and the player. The strings come
/// from the file unescaped; `Display` makes them safe to print.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Setup {
    /// The game's id, as in `Lava-v0`.
    pub env: String,
    /// Its options, with the defaults filled in.
    pub options: BTreeMap<String, String>,
    /// Who played.
    pub player: String,
    /// What kind of player that is, if it was declared.
    pub class: Option<Class>,
    /// The run that the episodes belong to.
    pub run: Option<String>,
    /// The run's id, which distinguishes runs of the same name.
    pub run_id: Option<String>,
    /// Free labels.
    pub tags: Vec<String>,
    /// Whether the player was learning from these episodes.
    pub training: bool,
}

impl Setup {
    /// The options that restrict a task to a subset of its levels.
    pub(crate) const NARROWING: [&str; 2] = ["num_levels", "shard"];

    pub(crate) fn new(task: &Task, about: &About) -> Self {
        let options = task.options().iter().map(|(name, value)| (name.into(), value.into()));
        Self {
            env: task.spec().id.into(),
            options: options.collect(),
            player: about.player.clone(),
            class: about.class,
            run: about.run.clone(),
            run_id: about.run_id.clone(),
            tags: about.tags.clone(),
            training: matches!(about.training, TrainingState::Running(_)),
        }
    }
}

impl fmt::Display for Setup {
    /// As in `Lava-v0 by ppo in run first [test] (max_steps=64 obs=planes)`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let run = self.run.as_ref().map(|run| format!(" in run {run}")).unwrap_or_default();
        let tags: String = self.tags.iter().map(|tag| format!(" [{tag}]")).collect();
        let options: Vec<_> = self.options.iter().map(|(k, v)| format!("{k}={v}")).collect();
        let line = format!("{} by {}{run}{tags} ({})", self.env, self.player, options.join(" "));
        f.write_str(&printable(&line))
    }
}
