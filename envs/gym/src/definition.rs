//! What a game declares in order to be registered.

use std::sync::Arc;

use serde::Serialize;

use crate::scene::Color;
use crate::{Action, Error, Generator, Guide, Level, OptionKind, OptionSpec, Options};
use crate::{ArrayForm, Isa, LevelEntry, Notation, ParseError, Proof, Result, Rules, Size, Split};
use crate::{Palette, TextGuide};

/// What a game's par means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ParKind {
    /// The length of a shortest win.
    Exact,
    /// No win is shorter, but there may be none this short.
    LowerBound,
    /// The length of the shortest win known.
    BestKnown,
}

/// What a game's actions become when its board is rotated or mirrored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ActionSymmetry {
    /// Every action stays what it is.
    Invariant,
    /// The first four actions are the directions of [`Dir::ALL`](crate::Dir::ALL), and turn with
    /// the board. Any others stay what they are.
    Directions,
}

/// The facts about a game that do not depend on its options.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spec {
    /// Its name and version, as in `Lava-v0`.
    pub id: &'static str,
    /// What the game is, in a line.
    pub about: &'static str,
    /// Its options, including those that every game has.
    pub options: Vec<OptionSpec>,
    /// The names of its actions, if they have names.
    pub action_names: &'static [&'static str],
    /// How its actions change when the board is rotated or mirrored. A network shares weights among
    /// the orientations only if this is set and the layout is [symmetric](crate::Layout::symmetric).
    pub action_symmetry: Option<ActionSymmetry>,
    /// The file extensions of its level formats, the default one first.
    pub formats: &'static [&'static str],
    /// Whether an episode can be won.
    pub winnable: bool,
    /// What par means, if its levels have one.
    pub par_kind: Option<ParKind>,
}

impl Spec {
    /// The longest time limit that can be set.
    pub const MAX_STEPS: u32 = 1_000_000;

    /// A game with no levels, no win and only the options that every game has.
    pub fn new(id: &'static str, about: &'static str) -> Self {
        let forms = OptionKind::Choice(&["planes", "packed", "flat", "rgb"]);
        let radii = OptionKind::Integer(1, Size::MAX_SIDE as i64 - 1);
        let steps = OptionKind::Integer(1, Self::MAX_STEPS.into());
        let splits = OptionKind::Choice(&Split::NAMES);
        let options = vec![
            OptionSpec::new("obs", forms, "the form of observations").or("planes"),
            OptionSpec::new("crop", radii, "observes this many cells each way from the player"),
            OptionSpec::new("unit_scale", OptionKind::Switch, "scales the features to about 1"),
            OptionSpec::new("max_steps", steps, "the time limit, in steps"),
            OptionSpec::new("split", splits, "which levels and chance are played").or("train"),
        ];
        let (action_names, formats) = (&[], &[]);
        let (action_symmetry, par_kind) = (None, None);
        Self {
            id,
            about,
            options,
            action_names,
            action_symmetry,
            formats,
            winnable: false,
            par_kind,
        }
    }

    /// The values of its option `difficulty`, the easiest first. A game without it has none.
    pub fn difficulties(&self) -> &'static [&'static str] {
        match self.options.iter().find(|option| option.name == "difficulty").map(|it| it.kind) {
            Some(OptionKind::Choice(names)) => names,
            _ => &[],
        }
    }

    /// Says that the game can be won.
    pub fn winnable(self) -> Self {
        Self { winnable: true, ..self }
    }

    /// Says that the game has levels to win, each with a par. Adds `size`, `num_levels` and
    /// `shard`.
    pub fn with_levels(self, par_kind: ParKind) -> Self {
        let count = OptionKind::Integer(1, u32::MAX.into());
        let shard = OptionSpec::new("shard", OptionKind::Shard, "plays every N-th level from I on");
        Self { par_kind: Some(par_kind), ..self.winnable() }
            .with_option(OptionSpec::new("size", OptionKind::Size, "pads every board to this size"))
            .with_option(OptionSpec::new("num_levels", count, "plays at most this many levels"))
            .with_option(shard.of_pool())
    }

    /// Adds `difficulty`, which chooses the pool of one of these `names`. The default is the first.
    pub fn with_difficulties(self, names: &'static [&'static str]) -> Self {
        let option = OptionSpec::new("difficulty", OptionKind::Choice(names), "which pool");
        self.with_option(OptionSpec { default: names.first().copied(), ..option.of_pool() })
    }

    /// Adds an option.
    pub fn with_option(mut self, option: OptionSpec) -> Self {
        self.options.push(option);
        self
    }

    /// Names the actions.
    pub fn with_action_names(self, action_names: &'static [&'static str]) -> Self {
        Self { action_names, ..self }
    }

    /// Says how the actions turn with the board.
    pub fn with_action_symmetry(self, symmetry: ActionSymmetry) -> Self {
        Self { action_symmetry: Some(symmetry), ..self }
    }

    /// Names the level file formats, by their file extensions.
    pub fn with_formats(self, formats: &'static [&'static str]) -> Self {
        Self { formats, ..self }
    }

    /// The id without its version.
    pub fn name(&self) -> &'static str {
        self.id.rsplit_once("-v").map_or(self.id, |(name, _)| name)
    }

    /// The [format](Self::formats) with this file extension, or with `None` the default one.
    pub fn format(&self, ending: Option<&str>) -> Result<&'static str> {
        let wanted = ending.or(self.formats.first().copied()).unwrap_or_default();
        let is_it = |known: &&str| known.eq_ignore_ascii_case(wanted.trim_start_matches('.'));
        let found = self.formats.iter().copied().find(is_it);
        found.ok_or_else(|| Error::unknown("level format", wanted, self.formats))
    }

    /// An action's name, or else its number.
    pub fn action_name(&self, action: Action) -> String {
        match self.action_names.get(usize::from(action)) {
            Some(&name) => name.into(),
            None if action == crate::NO_ACTION => "no move".into(),
            None => action.to_string(),
        }
    }
}

/// Where episodes start when no level is given, and how long they may last.
pub struct Source {
    pub(crate) origin: Origin,
    pub(crate) max_steps: u32,
    pub(crate) unused: Vec<&'static str>,
    pub(crate) limits_datasets: bool,
}

pub(crate) enum Origin {
    Generator(Arc<dyn Generator>),
    Fixed(Level),
}

impl Source {
    /// The pools that ship with a generator.
    pub fn pools(generator: impl Generator + 'static, max_steps: u32) -> Self {
        Self {
            origin: Origin::Generator(Arc::new(generator)),
            max_steps,
            unused: Vec::new(),
            limits_datasets: false,
        }
    }

    /// Always the same start, for a game without levels.
    pub fn fixed(level: Level, max_steps: u32) -> Self {
        Self { origin: Origin::Fixed(level), max_steps, unused: Vec::new(), limits_datasets: false }
    }

    /// Makes its time limit the default on data sets too, as published results may need.
    pub fn limiting_datasets(self) -> Self {
        Self { limits_datasets: true, ..self }
    }

    /// Marks an option as having no effect on this source, so that a task does not report its
    /// default value.
    pub fn ignoring_option(mut self, option: &'static str) -> Self {
        self.unused.push(option);
        self
    }
}

/// A level file that ships with a game.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct BuiltinLevel {
    /// The name by which a user asks for it.
    pub name: &'static str,
    /// The content of the file.
    pub text: &'static str,
}

impl BuiltinLevel {
    /// A level called `name`.
    pub const fn new(name: &'static str, text: &'static str) -> Self {
        Self { name, text }
    }

    /// A level for each name and text.
    pub fn all(files: impl IntoIterator<Item = (&'static str, &'static str)>) -> Vec<Self> {
        files.into_iter().map(|(name, text)| Self::new(name, text)).collect()
    }
}

/// The settings from which [`Definition::rules`] builds a task's rules.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Setup<'a> {
    /// The options, with the defaults filled in.
    pub options: &'a Options,
    /// The size that every board is padded to.
    pub size: Size,
    /// The instruction set, for searches that a game runs by itself.
    pub isa: Isa,
}

/// A game as a [`Registry`](crate::Registry) knows it.
pub trait Definition: Send + Sync {
    /// Its id, options and other facts.
    fn spec(&self) -> Spec;

    /// How the game is presented to a person. The default is turn-based, with default controls.
    fn guide(&self) -> Guide {
        Guide::new(self.spec().about, self.spec().about, Color::rgb(0x8ab4f8))
    }

    /// How the game is presented to a language model. The default has the rules of the
    /// [`guide`](Self::guide), and a letter for each plane.
    fn text_guide(&self, _options: &Options) -> TextGuide {
        TextGuide::new(self.guide().rules)
    }

    /// Where episodes start under these options when no level is given.
    fn source(&self, options: &Options) -> Result<Source>;

    /// The rules for a task. This is where a game picks the width of its bitboards.
    fn rules(&self, setup: &Setup<'_>) -> Result<Rules>;

    /// Whether these options hide from the player a part of the state that a search or the solver
    /// would use. Future random draws do not count, since every search reseeds them.
    fn hides_state(&self, _options: &Options) -> bool {
        false
    }

    /// The levels that make up `level`, if it is a sequence of several. It is kept out of the
    /// training split if any of them is.
    fn parts(&self, _level: &Level) -> Option<Vec<Level>> {
        None
    }

    /// Reads a level file in any of the game's formats. The text has been
    /// [normalized](crate::text::normalize).
    fn read_level(&self, _text: &str) -> Result<Level, ParseError> {
        Err(ParseError::new(format!("{} has no level files", self.spec().id)))
    }

    /// Reads a file that may hold many levels. Implement it if the game has such files. It returns
    /// at least one entry.
    fn read_collection(&self, text: &str) -> Vec<LevelEntry> {
        vec![LevelEntry::new(None, self.read_level(text))]
    }

    /// How the game's players write down their moves, if they have a way of their own.
    fn notation(&self) -> Option<&dyn Notation> {
        None
    }

    /// Writes a level in one of the [`formats`](Spec::formats).
    fn write_level(&self, _level: &Level, _format: &str) -> Result<String> {
        Err(Error::Invalid(format!("{} has no level files", self.spec().id)))
    }

    /// How its levels are written as arrays and mutated. The sampler `accel` needs this.
    fn array_form(&self) -> Option<ArrayForm> {
        None
    }

    /// What the level editor draws with. A game without it has no editor.
    fn palette(&self) -> Option<Palette> {
        None
    }

    /// The return of a win in `par` steps, if that can be told without playing it. Samplers that score
    /// levels by regret otherwise run the solver.
    fn best_return(&self, _options: &Options, _level: &Level, _par: u32) -> Option<f64> {
        None
    }

    /// What can be proven about a level without playing it. To refuse to play a level that is
    /// rejected here, return [`Error::rejected`] from [`Game::load`](crate::Game::load).
    fn prove(&self, _level: &Level) -> Result<Proof> {
        Ok(Proof::default())
    }

    /// The level files that ship with the game.
    fn builtin_levels(&self) -> Vec<BuiltinLevel> {
        Vec::new()
    }
}
