//! Knowing a shipped level when an upload has one. Only such a level has a par here.

use std::sync::{Arc, Mutex, PoisonError};

use bitgym_gym::{Generator, Level, Pool, Registry};
use hashbrown::HashMap;

use crate::Setup;
use crate::service::problem::{Answer, Problem};

/// The pools that have been asked for, by game, generator and split.
#[derive(Default)]
pub(crate) struct Pools(Mutex<HashMap<String, Arc<Pool>>>);

/// The levels that a setup's options choose when no level is given.
#[derive(Clone)]
pub(crate) struct Origin {
    pub env: &'static str,
    levels: Levels,
}

#[derive(Clone)]
enum Levels {
    Pool(Arc<dyn Generator>, Arc<Pool>),
    /// A game's only start.
    Fixed(Option<Level>),
}

impl Pools {
    pub(crate) fn origin(&self, registry: &Registry, setup: &Setup) -> Answer<Origin> {
        let game = registry.task(&setup.env).map_err(Problem::bad_request)?.options(&setup.options);
        let env = game.spec().id;
        let Ok((generator, split)) = game.generator() else {
            let start = game.build().and_then(|task| task.level(0)).ok();
            return Ok(Origin { env, levels: Levels::Fixed(start) });
        };
        let mut pools = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || {
            Arc::new(
                generator
                    .pool(split)
                    .and_then(|file| Pool::from_bytes(file).ok())
                    .unwrap_or_default(),
            )
        };
        let pool =
            pools.entry(format!("{env} {} {split}", generator.name())).or_insert_with(read).clone();
        Ok(Origin { env, levels: Levels::Pool(generator, pool) })
    }
}

impl Origin {
    /// The index and the par of a level, if it has the name and the content of one of these.
    pub(crate) fn find(&self, level: &Level) -> Option<(usize, Option<u32>)> {
        let (generator, pool) = match &self.levels {
            Levels::Pool(generator, pool) => (generator, pool),
            Levels::Fixed(start) => {
                return start.as_ref().filter(|s| s.data() == level.data()).map(|s| (0, s.par()));
            }
        };
        let seed: u64 =
            level.name().strip_prefix(generator.name())?.strip_prefix('-')?.parse().ok()?;
        let index = pool.entries().binary_search_by_key(&seed, |&(seed, _)| seed).ok()?;
        let par = Some(pool.entries()[index].1).filter(|&par| par > 0);
        (generator.propose(seed)?.data() == level.data()).then_some((index, par))
    }
}
