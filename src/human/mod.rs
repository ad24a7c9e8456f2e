//! What belongs to a player and not to the rules: sessions, saves, records and words. Nothing here
//! knows how it is shown.

pub(crate) mod blast;
mod catalogue;
mod feed;
mod order;
mod profile;
mod session;
mod shelf;
mod words;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use bitgym::Task;
use bitgym::gym::Trajectory;
use bitgym::replay::About;

pub(crate) use self::catalogue::{ENTRIES, Entry};
pub(crate) use self::feed::Feed;
pub(crate) use self::order::{Order, Playing};
pub(crate) use self::profile::{Profile, Switch};
pub(crate) use self::session::Session;
pub(crate) use self::shelf::Shelf;
pub(crate) use self::words::Language;

/// Takes each game that ends or is given up.
pub(crate) type Scribe = Arc<dyn Fn(&Task, &Trajectory<'_>, &About) -> Result<()> + Send + Sync>;

/// A person, with what all their games share.
#[derive(Clone)]
pub(crate) struct Person {
    pub about: About,
    pub scribe: Scribe,
    pub shelf: Arc<Mutex<Shelf>>,
}

impl Person {
    pub(crate) fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn profile(&self) -> Profile {
        self.shelf().load(Profile::FILE).unwrap_or_default()
    }

    /// Changes the profile as it is on the disk, so that two games at once lose nothing.
    pub(crate) fn update(&self, change: impl FnOnce(&mut Profile)) -> Profile {
        let mut shelf = self.shelf();
        let _turn = shelf.lock();
        let mut profile = shelf.load(Profile::FILE).unwrap_or_default();
        change(&mut profile);
        shelf.save(Profile::FILE, &profile);
        profile
    }
}
