//! Many levels in little memory.

use crate::{Decoder, Encoder, Level, Result, Size};

/// The levels of many files. A [`Level`] takes about four times as much room as its entry here.
pub(crate) struct LevelTable {
    files: Vec<FileLevels>,
    /// The number of levels up to the end of each file.
    ends: Vec<usize>,
    pub size: Size,
    /// The levels that were left out, and why.
    pub skipped: Vec<String>,
}

/// The levels of one file.
pub(crate) struct FileLevels {
    /// What their names have in common.
    prefix: String,
    /// For each level: the rest of its name, its par or 0, and its data.
    bytes: Box<[u8]>,
    starts: Box<[u32]>,
    size: Size,
}

impl FileLevels {
    /// `prefix` is put before the name of each level.
    pub(crate) fn new(prefix: &str, levels: &[Level]) -> Self {
        let stem =
            levels.first().and_then(|level| level.name().split('#').next()).unwrap_or_default();
        let mut out = Encoder::default();
        let write = |level: &Level| {
            let start = out.bytes().len() as u32;
            out.block(&level.name().as_bytes()[stem.len()..]);
            out.number(level.par().unwrap_or(0).into());
            out.block(level.data());
            start
        };
        let (starts, size) =
            (levels.iter().map(write).collect(), Size::around(levels.iter().map(Level::size)));
        Self { prefix: [prefix, stem].concat(), bytes: out.into_bytes().into(), starts, size }
    }
}

impl LevelTable {
    pub(crate) fn new(files: Vec<FileLevels>, skipped: Vec<String>) -> Self {
        let ends = files.iter().scan(0, |end, file| {
            *end += file.starts.len();
            Some(*end)
        });
        let (ends, size) = (ends.collect(), Size::around(files.iter().map(|file| file.size)));
        Self { files, ends, size, skipped }
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// A level's data and par, and its name in two parts.
    pub(crate) fn entry(&self, index: usize) -> Result<(&[u8], Option<u32>, [&str; 2])> {
        let number = self.ends.partition_point(|&end| end <= index);
        let FileLevels { prefix, bytes, starts, .. } = &self.files[number];
        let start = starts[starts.len() - (self.ends[number] - index)];
        let mut input = Decoder::new(&bytes[start as usize..]);
        let (title, par) =
            (str::from_utf8(input.block()?).unwrap_or_default(), input.number()? as u32);
        Ok((input.block()?, (par > 0).then_some(par), [prefix, title]))
    }

    pub(crate) fn get(&self, index: usize) -> Result<Level> {
        let (data, par, name) = self.entry(index)?;
        Ok(Level::from_data(data.to_vec())?.with_name(name.concat()).with_par(par))
    }
}
