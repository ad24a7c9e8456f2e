//! Levels apart from any environment, and the set of them that a task draws on.

use std::borrow::Cow;
use std::sync::Arc;

use crate::{Decoder, Encoder, Error, Generator, Pool, Result, Size};

/// A level of some game, in that game's canonical encoding.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Level {
    name: String,
    par: Option<u32>,
    size: Size,
    data: Vec<u8>,
}

impl Level {
    /// A level whose data is its `size`, followed by what `write` adds.
    pub fn new(size: Size, write: impl FnOnce(&mut Encoder)) -> Self {
        let mut out = Encoder::default();
        out.size(size);
        write(&mut out);
        Self { name: String::new(), par: None, size, data: out.into_bytes() }
    }

    /// The level that had this [`data`](Self::data). Only its size is checked here; the game
    /// checks the rest when a task is built.
    pub fn from_data(data: Vec<u8>) -> Result<Self> {
        let size = Decoder::new(&data).size()?;
        Ok(Self { name: String::new(), par: None, size, data })
    }

    /// Sets the name.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Sets the par.
    pub fn with_par(self, par: Option<u32>) -> Self {
        Self { par, ..self }
    }

    /// Its id: a file's name without the ending, or a generator's name and a seed (`easy-1042`).
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The length of best play, where that is known.
    pub fn par(&self) -> Option<u32> {
        self.par
    }

    /// The size of its board, without any padding.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The whole content: the size as [`Encoder::size`] writes it, then the game's own part.
    pub fn data(&self) -> &[u8] {
        &self.data
    }
}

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
            Self::Pool(_, pool) => pool.truncate(len),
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
                *pool = Pool::new(pool.entries()[index..].iter().copied().step_by(count).collect());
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
