//! The levels that a task plays: a list from the user, or a generator's pool.

use std::borrow::Cow;
use std::sync::Arc;

use crate::{Error, Generator, Level, Pool, Result, Size};

/// The levels of a task, by index. There is at least one.
pub(crate) enum LevelSet {
    Given(Vec<Level>),
    Pool(Arc<dyn Generator>, Pool),
}

impl LevelSet {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Given(levels) => levels.len(),
            Self::Pool(_, pool) => pool.entries().len(),
        }
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        match self {
            Self::Given(levels) => levels.truncate(len),
            Self::Pool(_, pool) => pool.entries.truncate(len),
        }
    }

    /// Keeps every `count`-th level from `index` on.
    pub(crate) fn keep_shard(&mut self, index: usize, count: usize) -> Result<()> {
        if count > self.len() {
            let len = self.len();
            return Err(Error::Invalid(format!(
                "no {count} shards: the number of levels is {len}"
            )));
        }
        match self {
            Self::Given(levels) => *levels = levels.drain(index..).step_by(count).collect(),
            Self::Pool(_, pool) => {
                pool.entries = pool.entries.drain(index..).step_by(count).collect()
            }
        }
        Ok(())
    }

    /// The smallest board that holds every level.
    pub(crate) fn size(&self) -> Size {
        match self {
            Self::Given(levels) => Size::around(levels.iter().map(Level::size)),
            Self::Pool(generator, _) => generator.size(),
        }
    }

    pub(crate) fn check_index(&self, index: usize) -> Result<()> {
        match self.len() {
            len if index < len => Ok(()),
            len => Err(Error::Invalid(format!("no level {index}: levels are 0 to {}", len - 1))),
        }
    }

    pub(crate) fn get(&self, index: usize) -> Result<Cow<'_, Level>> {
        self.check_index(index)?;
        match self {
            Self::Given(levels) => Ok(Cow::Borrowed(&levels[index])),
            Self::Pool(generator, pool) => pool.level(generator.as_ref(), index).map(Cow::Owned),
        }
    }
}
