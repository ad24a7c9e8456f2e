//! What a file says about an episode besides its moves: the game's setup and who played.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use bitgym_gym::text::printable;
use bitgym_gym::{Task, Trajectory};
use serde::Serialize;

/// Who plays the episodes that are being recorded.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct About {
    player: String,
    class: Option<Class>,
    run: Option<String>,
    run_id: Option<String>,
    tags: Vec<String>,
    training: Training,
    pub(crate) help: Assists,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Training {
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
        Self { player, class: None, run, run_id, tags, training: Training::None, help }
    }

    /// Gives the player another name.
    pub fn player(self, player: impl Into<String>) -> Self {
        Self { player: player.into(), ..self }
    }

    /// Declares what kind of player it is.
    pub fn class(self, class: Class) -> Self {
        Self { class: Some(class), ..self }
    }

    /// Names the run that they belong to.
    pub fn run(self, run: impl Into<String>) -> Self {
        Self { run: Some(run.into()), ..self }
    }

    /// Gives the run an identity, which tells it from others of the same name. It has 1 to 64
    /// ASCII letters, digits, `-` and `_`, and a writer refuses any other.
    pub fn run_id(self, id: impl Into<String>) -> Self {
        Self { run_id: Some(id.into()), ..self }
    }

    /// Adds a tag.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into());
        self
    }

    /// Says that the player was trained for this many steps, and learns no more.
    pub fn trained_for(self, steps: u64) -> Self {
        Self { training: Training::Stopped(steps), ..self }
    }

    /// Says that the player is in training, and had had this many steps when the batch was made.
    /// Each episode then gets the training step at which it ended.
    pub fn training_from(self, steps: u64) -> Self {
        Self { training: Training::Running(steps), ..self }
    }

    /// Says what helped the player.
    pub fn help(self, help: Assists) -> Self {
        Self { help, ..self }
    }

    /// Refuses names and tags that a service would refuse, so that this is known before any
    /// episode is played.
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
            Training::None => None,
            Training::Stopped(steps) => Some(steps),
            Training::Running(steps) => Some(steps.saturating_add(trajectory.batch_steps)),
        }
    }
}

/// What kind of player chose the moves, by its own word. Leaderboards rank within a class.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Class {
    /// A learned policy that acts on the observation alone.
    Network,
    /// Anything that looks ahead with the rules.
    Search,
    /// A human being.
    Person,
}

impl Class {
    pub(crate) const ALL: [Self; 3] = [Self::Network, Self::Search, Self::Person];

    /// In lower case.
    pub fn name(self) -> &'static str {
        ["network", "search", "person"][self as usize]
    }
}

impl FromStr for Class {
    type Err = bitgym_gym::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|class| class.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| bitgym_gym::Error::unknown("class", name, Self::ALL.map(Self::name)))
    }
}

/// What helped a player. The default is nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Assists {
    /// Moves were taken back. Only those that stood are recorded.
    pub undo: bool,
    /// Hints were shown.
    pub hints: bool,
    /// A bot made some of the moves.
    pub bot: bool,
}

impl Assists {
    /// As it is stored.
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

/// What many episodes share. Its text is as the file has it; `Display` makes it printable.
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
    /// The run's identity, which tells it from others of the same name.
    pub run_id: Option<String>,
    /// Free labels.
    pub tags: Vec<String>,
    /// Whether the player was learning from these episodes.
    pub training: bool,
}

impl Setup {
    /// The options that keep only some of a task's levels.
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
            training: matches!(about.training, Training::Running(_)),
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
