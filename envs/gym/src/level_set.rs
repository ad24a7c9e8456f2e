//! The levels that a task starts with: a list from the user, pools, or a part of a data set.

use std::borrow::Cow;
use std::sync::Arc;

use crate::dataset::LevelTable;
use crate::{Dataset, Error, Generator, Level, Pool, Result, Size};

/// The levels of a task, by index. There is at least one.
pub(crate) enum LevelSet {
    Given(Vec<Level>),
    Pool(Arc<dyn Generator>, Pool),
    Dataset(DatasetPart),
    /// The pools of several difficulties, one after another.
    Mixed(Vec<(String, LevelSet)>),
}

/// `len` levels of a table: every `step`-th from `first` on.
pub(crate) struct DatasetPart {
    pub dataset: Arc<Dataset>,
    pub part: usize,
    pub table: Arc<LevelTable>,
    pub first: usize,
    pub step: usize,
    pub len: usize,
}

impl LevelSet {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Given(levels) => levels.len(),
            Self::Pool(_, pool) => pool.entries().len(),
            Self::Dataset(part) => part.len,
            Self::Mixed(sets) => sets.iter().map(|(_, set)| set.len()).sum(),
        }
    }

    /// A mix keeps so many levels of each difficulty.
    pub(crate) fn truncate(&mut self, len: usize) {
        match self {
            Self::Given(levels) => levels.truncate(len),
            Self::Pool(_, pool) => pool.entries.truncate(len),
            Self::Dataset(part) => part.len = part.len.min(len),
            Self::Mixed(sets) => sets.iter_mut().for_each(|(_, set)| set.truncate(len)),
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
            Self::Dataset(part) => {
                (part.first, part.step, part.len) =
                    (index, count, (part.len - index).div_ceil(count));
            }
            Self::Mixed(sets) => {
                sets.iter_mut().try_for_each(|(_, set)| set.keep_shard(index, count))?
            }
        }
        Ok(())
    }

    /// The smallest board that holds every level.
    pub(crate) fn size(&self) -> Size {
        match self {
            Self::Given(levels) => Size::around(levels.iter().map(Level::size)),
            Self::Pool(generator, _) => generator.size(),
            Self::Dataset(part) => part.table.size,
            Self::Mixed(sets) => Size::around(sets.iter().map(|(_, set)| set.size())),
        }
    }

    /// Whether its levels come from a user, and so may be faulty.
    pub(crate) fn is_from_files(&self) -> bool {
        match self {
            Self::Given(_) | Self::Dataset(_) => true,
            Self::Pool(..) => false,
            Self::Mixed(sets) => sets.iter().any(|(_, set)| set.is_from_files()),
        }
    }

    /// The level at an index below [`len`](Self::len).
    pub(crate) fn get(&self, mut index: usize) -> Result<Cow<'_, Level>> {
        match self {
            Self::Given(levels) => Ok(Cow::Borrowed(&levels[index])),
            Self::Pool(generator, pool) => pool.level(generator.as_ref(), index).map(Cow::Owned),
            Self::Dataset(part) => part.table.get(part.first + index * part.step).map(Cow::Owned),
            Self::Mixed(sets) => {
                let mut sets = sets.iter().map(|(_, set)| set);
                loop {
                    let set = sets.next().expect("the index is below the length");
                    match index.checked_sub(set.len()) {
                        Some(rest) => index = rest,
                        None => return set.get(index),
                    }
                }
            }
        }
    }
}
