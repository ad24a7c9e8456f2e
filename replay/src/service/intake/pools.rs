//! Recognising the levels that ship with bitgym. The service trusts a par only for those.

use std::sync::{Arc, Mutex, PoisonError};

use bitgym_gym::{Generator, Level, Pool, Registry};
use hashbrown::HashMap;

use crate::Setup;
use crate::service::problem::{ApiResult, Problem};

/// A cache of parsed pools, keyed by game, generator and split.
#[derive(Default)]
pub(crate) struct Pools(Mutex<HashMap<String, Arc<Pool>>>);

/// The levels that a setup's options choose when no level is given.
#[derive(Clone)]
pub(crate) struct ShippedLevels {
    pub env: &'static str,
    levels: ShippedSource,
}

#[derive(Clone)]
enum ShippedSource {
    Pool(Arc<dyn Generator>, Arc<Pool>),
    /// The fixed starting position of a game without levels.
    Fixed(Option<Level>),
}

impl Pools {
    pub(crate) fn levels_of(&self, registry: &Registry, setup: &Setup) -> ApiResult<ShippedLevels> {
        let game = registry.task(&setup.env).map_err(Problem::bad_request)?.options(&setup.options);
        let env = game.spec().id;
        let Ok((generator, split)) = game.generator() else {
            let start = game.build().and_then(|task| task.level(0)).ok();
            return Ok(ShippedLevels { env, levels: ShippedSource::Fixed(start) });
        };
        let mut pools = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || {
            let pool = generator.pool(split).and_then(|file| Pool::from_bytes(file).ok());
            Arc::new(pool.unwrap_or_default())
        };
        let pool =
            pools.entry(format!("{env} {} {split}", generator.name())).or_insert_with(read).clone();
        Ok(ShippedLevels { env, levels: ShippedSource::Pool(generator, pool) })
    }
}

impl ShippedLevels {
    /// The pool index and the par of a level, if both its name and its content match a shipped
    /// level.
    pub(crate) fn find(&self, level: &Level) -> Option<(usize, Option<u32>)> {
        let (generator, pool) = match &self.levels {
            ShippedSource::Pool(generator, pool) => (generator, pool),
            ShippedSource::Fixed(start) => {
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
