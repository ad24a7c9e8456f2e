//! The list of games, by id.

use std::sync::Arc;

use crate::catalog::RegisteredGame;
use crate::{Definition, Error, Result, Spec, TaskBuilder};

/// The games that a program knows. Cloning is cheap.
#[derive(Clone, Default)]
pub struct Registry {
    games: Vec<Arc<RegisteredGame>>,
}

impl Registry {
    /// A registry with no game.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a game, in place of any that has the same id.
    pub fn with(mut self, definition: impl Definition + 'static) -> Self {
        let game = RegisteredGame::new(Box::new(definition));
        self.games.retain(|other| other.spec.id != game.spec.id);
        self.games.push(Arc::new(game));
        self
    }

    /// Every game, in the order of registration.
    pub fn specs(&self) -> impl Iterator<Item = &Spec> {
        self.games.iter().map(|game| &game.spec)
    }

    /// Starts to set up a game, named by its id or its bare name, in any letter case.
    ///
    /// A bare name means the version that was registered first, so that a new version never
    /// changes what an existing script plays.
    pub fn task(&self, id: &str) -> Result<TaskBuilder> {
        let is = |name: &str| name.eq_ignore_ascii_case(id.trim());
        match self.games.iter().find(|game| is(game.spec.id) || is(game.spec.name())) {
            Some(game) => Ok(TaskBuilder::new(game.clone())),
            None => {
                let bare = id.rsplit_once("-v").map_or(id, |(name, _)| name);
                let near = crate::closest_name(bare, self.specs().map(Spec::name));
                let known = self.specs().filter(|spec| near.is_none_or(|near| near == spec.name()));
                Err(Error::unknown("environment", id, known.map(|spec| spec.id)))
            }
        }
    }
}
