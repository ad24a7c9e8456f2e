//! The list of games, by id.

use std::sync::{Arc, OnceLock};

use crate::catalog::{self, Listing};
use crate::{Definition, Error, Result, Spec, TaskBuilder};

/// A registered game.
pub(crate) struct Entry {
    pub spec: Spec,
    pub definition: Box<dyn Definition>,
    listings: OnceLock<Vec<Listing>>,
}

impl Entry {
    /// The game's generators. There are none in a game without levels.
    pub(crate) fn listings(&self) -> &[Listing] {
        self.listings.get_or_init(|| catalog::list(self))
    }
}

/// The games that a program knows. Cloning is cheap.
#[derive(Clone, Default)]
pub struct Registry {
    entries: Vec<Arc<Entry>>,
}

impl Registry {
    /// A registry with no game.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a game, in place of any that has the same id.
    pub fn with(mut self, definition: impl Definition + 'static) -> Self {
        let (spec, definition) = (definition.spec(), Box::new(definition));
        let entry = Entry { spec, definition, listings: OnceLock::new() };
        self.entries.retain(|other| other.spec.id != entry.spec.id);
        self.entries.push(Arc::new(entry));
        self
    }

    /// Every game, in the order of registration.
    pub fn specs(&self) -> impl Iterator<Item = &Spec> {
        self.entries.iter().map(|entry| &entry.spec)
    }

    /// Starts to set up a game, named by its id or its bare name, in any letter case.
    ///
    /// A bare name means the version that was registered first, so that a new version never
    /// changes what an existing script plays.
    pub fn task(&self, id: &str) -> Result<TaskBuilder> {
        let is = |name: &str| name.eq_ignore_ascii_case(id.trim());
        match self.entries.iter().find(|entry| is(entry.spec.id) || is(entry.spec.name())) {
            Some(entry) => Ok(TaskBuilder::new(entry.clone())),
            None => {
                let bare = id.rsplit_once("-v").map_or(id, |(name, _)| name);
                let near = crate::closest_name(bare, self.specs().map(Spec::name));
                let known = self.specs().filter(|spec| near.is_none_or(|near| near == spec.name()));
                Err(Error::unknown("environment", id, known.map(|spec| spec.id)))
            }
        }
    }
}
