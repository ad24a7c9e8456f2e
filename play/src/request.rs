//! From what a person asks for to an open game.

use std::time::SystemTime;

use bitgym_gym::{Daily, Level, Result, Rng, Spec, Task, TaskBuilder};

use crate::blast::{self, BlastGame};
use crate::controller::Controller;
use crate::platform::Platform;
use crate::player::Player;
use crate::session::Session;

/// A game to play, with its options, levels and seed settled.
#[derive(Clone)]
pub struct GameRequest {
    task: Task,
    /// Whether only the game was named. Progress is saved in that game alone.
    is_standard: bool,
    seed: u64,
    daily: Option<Daily>,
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
        let is_standard = !picks_levels && options.is_empty();
        let levels = match blast::is_blast(plain.spec()) {
            true if is_standard => {
                [vec![plain.clone().build()?.level(0)?], builtin_levels(&plain)?].concat()
            }
            false if !picks_levels => builtin_levels(&plain)?,
            _ => levels,
        };
        if !levels.is_empty() {
            game = game.levels(levels);
        }
        let now = platform.system_time().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        // Hashing keeps the games of neighbouring seeds unrelated.
        let seed = Rng::derive(seed.unwrap_or(now.as_nanos() as u64), 0);
        Ok(Self { task: game.build()?, is_standard, seed, daily: None })
    }

    /// Today's challenge in the game `id`.
    pub fn daily(platform: &dyn Platform, id: &str) -> Result<Self> {
        let today = Daily::at(platform.system_time());
        let task = Daily::task(platform.registry(), id)?;
        Ok(Self { task, is_standard: false, seed: today.seed(), daily: Some(today) })
    }

    /// One of a game's [`modes`](crate::MenuEntry::modes). Any other word is the standard game.
    pub fn from_menu(platform: &dyn Platform, id: &str, mode: &str) -> Result<Self> {
        if mode == "daily" {
            return Self::daily(platform, id);
        }
        let (name, values) = platform.registry().task(id)?.definition().guide().menu_option;
        let option = values.contains(&mode).then(|| (name.into(), mode.into()));
        Self::new(platform, id, option.as_slice(), Vec::new(), None)
    }

    /// The game, its options and its levels.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// Starts the game, or goes on from the player's saved progress.
    pub fn open(self, player: Player) -> Result<OpenGame> {
        let Self { task, is_standard, seed, daily } = self;
        let mut game = if blast::is_blast(task.spec()) {
            OpenGame::Blast(BlastGame::resume(&task, is_standard, seed, player)?.into())
        } else {
            let session = match task.pool() {
                Some(_) => Session::new(&task, seed, None, player)?,
                None if is_standard => Session::campaign(&task, seed, player)?,
                None => Session::new(&task, seed, Some(0), player)?,
            };
            OpenGame::Levels(Controller::new(session).into())
        };
        game.session().daily = daily;
        Ok(game)
    }
}

impl OpenGame {
    pub(crate) fn session(&mut self) -> &mut Session {
        match self {
            Self::Levels(controller) => &mut controller.session,
            Self::Blast(game) => &mut game.session,
        }
    }
}

fn builtin_levels(game: &TaskBuilder) -> Result<Vec<Level>> {
    game.definition().builtin_levels().iter().map(|level| game.builtin_level(level)).collect()
}
