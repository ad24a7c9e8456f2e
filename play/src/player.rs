//! A person, and what all their games share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bitgym_gym::{Daily, Result, Task, Trajectory};

use crate::platform::Platform;
use crate::profile::Profile;
use crate::saves::{SaveStore, Storage};

/// The help that a person had in a game. A leaderboard ranks only games without any.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct HelpUsed {
    /// Moves were taken back.
    pub undo: bool,
    /// A hint was shown, or the bot was watched.
    pub hints: bool,
    /// A bot made some of the moves.
    pub bot: bool,
}

/// A game that has ended or has been given up.
#[non_exhaustive]
pub struct GameRecord<'a> {
    /// The game, its options and its levels.
    pub task: &'a Task,
    /// The moves that stood at the end.
    pub trajectory: Trajectory<'a>,
    /// The help that the person had.
    pub help: HelpUsed,
    /// The daily challenge, if the game was one.
    pub daily: Option<&'a Daily>,
    /// The name that the person has typed in, if any.
    pub player_name: Option<&'a str>,
}

/// Stores a game, for example in a replay file.
pub type RecordGame = Arc<dyn Fn(&GameRecord<'_>) -> Result<()> + Send + Sync>;

/// A person, with their saves and the place where their games are recorded. Clones share these.
#[derive(Clone)]
pub struct Player {
    /// The program that they play in.
    pub platform: Arc<dyn Platform>,
    /// Gets each game that ends or is given up.
    pub record: RecordGame,
    pub(crate) name: Option<String>,
    saves: Arc<Mutex<SaveStore>>,
}

impl Player {
    /// A person whose saves are in `storage`.
    pub fn new(
        platform: Arc<dyn Platform>,
        storage: impl Storage + 'static,
        record: RecordGame,
    ) -> Self {
        Self { platform, record, name: None, saves: Arc::new(SaveStore::new(storage).into()) }
    }

    /// The person's saves.
    pub fn saves(&self) -> MutexGuard<'_, SaveStore> {
        self.saves.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The profile as it is stored now.
    pub fn profile(&self) -> Profile {
        self.saves().load(Profile::FILE).unwrap_or_default()
    }

    /// Reads, changes and saves the profile under a lock, so that two games at once lose nothing.
    pub fn update_profile(&self, change: impl FnOnce(&mut Profile)) -> Profile {
        let mut saves = self.saves();
        let _lock = saves.lock();
        let mut profile = saves.load(Profile::FILE).unwrap_or_default();
        change(&mut profile);
        saves.save(Profile::FILE, &profile);
        profile
    }
}
