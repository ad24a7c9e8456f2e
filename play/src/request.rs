//! From what a person asks for to an open game.

use bitgym_gym::{Daily, Level, Result, Rng, Spec, Task, TaskBuilder};
use xxhash_rust::xxh3::Xxh3;

use crate::blast::{self, BlastGame};
use crate::controller::Controller;
use crate::platform::{Platform, fresh_seed};
use crate::player::Player;
use crate::session::Session;

/// A way to play a game. Each has a save of its own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Mode {
    /// The built-in levels, for stars.
    Campaign,
    /// A game without built-in levels as it comes. Blast keeps records in it.
    Classic,
    /// One of the values of the guide's menu option.
    Option(&'static str),
    Daily(Daily),
    /// A level from the editor or from a link.
    Shared,
    /// The pretrained network plays.
    Agent,
    /// Options, levels or a seed from the command line.
    Given,
}

impl Mode {
    /// Its word in an address and in the name of its save.
    pub(crate) fn word(&self) -> &'static str {
        match self {
            Self::Campaign => "campaign",
            Self::Classic => "classic",
            Self::Option(value) => value,
            Self::Daily(_) => "daily",
            Self::Shared => "level",
            Self::Agent => "agent",
            Self::Given => "given",
        }
    }

    /// How a game is played when only its name is given.
    pub(crate) fn standard(game: &TaskBuilder) -> Self {
        let has_levels = !game.definition().builtin_levels().is_empty();
        if has_levels && !blast::is_blast(game.spec()) { Self::Campaign } else { Self::Classic }
    }
}

/// Where the games of one mode are saved.
#[derive(Debug, Clone)]
pub(crate) struct SaveSlot {
    pub name: String,
    /// Tells apart what shares the slot, such as the days of the daily challenge. A save with another
    /// value is of another game.
    pub task: String,
}

impl SaveSlot {
    pub(crate) fn name(spec: &Spec, mode: &str) -> String {
        match blast::is_blast(spec) && mode == Mode::Classic.word() {
            true => "blast.json".into(),
            false => format!("{}-{mode}.json", spec.id.to_lowercase()),
        }
    }
}

/// A game to play, with its options, levels and seed settled.
#[derive(Clone)]
pub struct GameRequest {
    task: Task,
    mode: Mode,
    seed: u64,
    /// The level to start at, if the person has picked one.
    level: Option<usize>,
    is_saved: bool,
}

/// A game that is being played.
pub enum OpenGame {
    /// Any game that is played with the controls of its guide.
    Levels(Box<Controller>),
    /// Blast, which has screens of its own.
    Blast(Box<BlastGame>),
}

impl GameRequest {
    /// Plays `levels` if there are any. Otherwise it plays the game's pool if an option or a seed
    /// picks from it, and else the built-in levels.
    pub fn new(
        platform: &dyn Platform,
        id: &str,
        options: &[(String, String)],
        levels: Vec<Level>,
        seed: Option<u64>,
    ) -> Result<Self> {
        let plain = platform.registry().task(id)?.option("max_steps", Spec::MAX_STEPS);
        let mut game = plain.clone().options(options.iter().cloned());
        let pool =
            |game: &TaskBuilder| game.generator().ok().map(|(pool, _)| pool.name().to_owned());
        let is_given = |name: &str| options.iter().any(|(key, _)| key.eq_ignore_ascii_case(name));
        let picks_levels = !levels.is_empty()
            || seed.is_some()
            || pool(&game) != pool(&plain)
            || plain.spec().options.iter().any(|option| option.picks_pool && is_given(option.name));
        let (menu_option, values) = plain.definition().guide().menu_option;
        let mode = match options {
            _ if !levels.is_empty() || seed.is_some() => Mode::Given,
            [] => Mode::standard(&plain),
            [(name, value)] if name.eq_ignore_ascii_case(menu_option) => {
                let known = values.iter().find(|known| known.eq_ignore_ascii_case(value));
                known.map_or(Mode::Given, |value| Mode::Option(value))
            }
            _ => Mode::Given,
        };
        let levels = match blast::is_blast(plain.spec()) {
            true if mode == Mode::Classic => {
                [vec![plain.clone().build()?.level(0)?], builtin_levels(&plain)?].concat()
            }
            false if !picks_levels => builtin_levels(&plain)?,
            _ => levels,
        };
        if !levels.is_empty() {
            game = game.levels(levels);
        }
        // Hashing keeps the games of neighbouring seeds unrelated.
        let seed = seed.map_or_else(|| fresh_seed(platform), |seed| Rng::derive(seed, 0));
        Ok(Self { task: game.build()?, is_saved: mode != Mode::Given, mode, seed, level: None })
    }

    /// Today's challenge in the game `id`.
    pub fn daily(platform: &dyn Platform, id: &str) -> Result<Self> {
        let (today, task) =
            (Daily::at(platform.system_time()), Daily::task(platform.registry(), id)?);
        Ok(Self { task, seed: today.seed(), mode: Mode::Daily(today), level: None, is_saved: true })
    }

    /// One of a game's [`modes`](crate::MenuEntry::modes). Any other word is the standard game.
    pub fn from_menu(platform: &dyn Platform, id: &str, mode: &str) -> Result<Self> {
        let game = platform.registry().task(id)?;
        if mode == "daily" {
            return Self::daily(platform, id);
        } else if mode == Mode::Agent.word() {
            let second =
                game.spec().difficulties().get(1).map(|&it| ("difficulty".into(), it.into()));
            let seed = Some(fresh_seed(platform));
            let request = Self::new(platform, id, second.as_slice(), Vec::new(), seed)?;
            return Ok(Self { mode: Mode::Agent, ..request });
        }
        let (name, values) = game.definition().guide().menu_option;
        let option = values.contains(&mode).then(|| (name.into(), mode.into()));
        Self::new(platform, id, option.as_slice(), Vec::new(), None)
    }

    /// A level from the editor or from a link.
    pub(crate) fn shared(platform: &dyn Platform, id: &str, level: Level) -> Result<Self> {
        let request = Self::new(platform, id, &[], vec![level.with_name("shared")], None)?;
        Ok(Self { mode: Mode::Shared, is_saved: true, ..request })
    }

    /// Starts at the level with this index, if the task has it.
    pub(crate) fn at_level(self, level: Option<usize>) -> Self {
        Self { level: level.filter(|&it| it < self.task.num_levels()), ..self }
    }

    /// Saves a game from the command line too, so that its page outlasts a reload. Unless it
    /// `resumes`, it starts afresh.
    pub(crate) fn for_a_page(self, player: &Player, resumes: bool) -> Self {
        if self.mode == Mode::Given && !resumes {
            player.saves().clear(&SaveSlot::name(self.task.spec(), self.mode.word()));
        }
        Self { is_saved: true, ..self }
    }

    /// The game, its options and its levels.
    pub fn task(&self) -> &Task {
        &self.task
    }

    fn slot(&self) -> Result<SaveSlot> {
        let task = match &self.mode {
            Mode::Daily(day) => day.date().into(),
            Mode::Shared | Mode::Given => {
                let mut hash = Xxh3::new();
                hash.update(self.task.to_string().as_bytes());
                hash.update(self.task.level(0)?.data());
                format!("{:016x}", hash.digest())
            }
            _ => String::new(),
        };
        Ok(SaveSlot { name: SaveSlot::name(self.task.spec(), self.mode.word()), task })
    }

    /// Starts the game, or goes on from the player's saved progress.
    pub fn open(self, player: Player) -> Result<OpenGame> {
        let slot = self.is_saved.then(|| self.slot()).transpose()?;
        let Self { task, mode, seed, level, .. } = self;
        if blast::is_blast(task.spec()) {
            return Ok(OpenGame::Blast(BlastGame::resume(&task, mode, slot, seed, player)?.into()));
        }
        let under_way = slot.as_ref().and_then(|slot| slot.level_under_way(&player));
        let first = match mode {
            Mode::Campaign => {
                let stars = player.profile().campaign(&task.to_builder());
                Some(stars.iter().position(|&stars| stars == 0).unwrap_or(0))
            }
            _ => task.pool().is_none().then_some(0),
        };
        let level = level.or(under_way.filter(|&it| it < task.num_levels())).or(first);
        let mut session = Session::new(&task, mode, seed, level, player)?;
        session.slot = slot;
        session.resume()?;
        Ok(OpenGame::Levels(Controller::new(session).into()))
    }
}

impl OpenGame {
    pub(crate) fn session(&mut self) -> &mut Session {
        match self {
            Self::Levels(controller) => &mut controller.session,
            Self::Blast(game) => &mut game.session,
        }
    }

    /// Saves the game, and records it if it is under way.
    pub(crate) fn leave(&mut self) -> Result<()> {
        match self {
            Self::Levels(controller) => controller.session.leave(),
            Self::Blast(game) => game.leave(),
        }
    }
}

pub(crate) fn builtin_levels(game: &TaskBuilder) -> Result<Vec<Level>> {
    game.definition().builtin_levels().iter().map(|level| game.builtin_level(level)).collect()
}
