//! A person, and what all their games share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::messages::Language;
use crate::platform::{Platform, fresh_seed};
use crate::profile::Profile;
use crate::recording::RecordGame;
use crate::saves::{SaveStore, Storage};

/// What a person can change while a game is open.
#[derive(Clone)]
struct Choices {
    language: Language,
    name: Option<String>,
}

/// A person, with their saves and the place where their games are recorded. Clones share these.
#[derive(Clone)]
pub struct Player {
    /// The program that they play in.
    pub platform: Arc<dyn Platform>,
    /// Gets each game that ends or is given up.
    pub record: RecordGame,
    /// Whether `record` leads to a leaderboard, and the screen can ask for a name to show there.
    pub asks_for_a_name: bool,
    choices: Arc<Mutex<Choices>>,
    saves: Arc<Mutex<SaveStore>>,
}

impl Player {
    /// A person whose saves are in `storage`.
    pub fn new(
        platform: Arc<dyn Platform>,
        storage: impl Storage + 'static,
        record: RecordGame,
    ) -> Self {
        let choices = Arc::new(Choices { language: Language::En, name: None }.into());
        let saves = Arc::new(SaveStore::new(storage).into());
        Self { platform, record, asks_for_a_name: false, choices, saves }
    }

    /// The same person on another screen, which has a language and a name of its own.
    pub(crate) fn on_another_screen(&self) -> Self {
        let choices = self.choices().clone();
        Self { choices: Arc::new(choices.into()), ..self.clone() }
    }

    fn choices(&self) -> MutexGuard<'_, Choices> {
        self.choices.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The language that they are spoken to in.
    pub fn language(&self) -> Language {
        self.choices().language
    }

    /// Sets that language, without saving it.
    pub fn set_language(&self, language: Language) {
        self.choices().language = language;
    }

    /// Sets the name in their recordings.
    pub fn set_name(&self, name: &str) {
        self.choices().name = Some(name.into());
    }

    pub(crate) fn can_be_asked_for_a_name(&self) -> bool {
        self.asks_for_a_name && self.choices().name.is_none()
    }

    /// A leaderboard has a row for each name, so there a person without one gets one of their own.
    pub(crate) fn name_in_recordings(&self, is_for_a_leaderboard: bool) -> Option<String> {
        let new = || format!("guest-{:06x}", fresh_seed(self.platform.as_ref()) >> 40);
        let guest =
            || self.update_profile(|it| _ = it.guest_name.get_or_insert_with(new)).guest_name;
        let given = self.choices().name.clone();
        given.or_else(|| is_for_a_leaderboard.then(guest)?)
    }

    /// The person's saves.
    pub fn saves(&self) -> MutexGuard<'_, SaveStore> {
        self.saves.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The news that the person has not been shown yet, such as trouble with a save.
    pub fn take_notice(&self) -> Option<String> {
        self.saves().take_notice(self.language())
    }

    /// The profile as it is stored now.
    pub fn profile(&self) -> Profile {
        self.saves().load(Profile::FILE).unwrap_or_default()
    }

    /// Reads, changes and saves the profile under a lock, so that two games at once lose nothing.
    pub fn update_profile(&self, change: impl FnOnce(&mut Profile)) -> Profile {
        self.saves().update(Profile::FILE, change)
    }
}
