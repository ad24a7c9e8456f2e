//! The pars of levels from files, kept in the user's cache folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use etcetera::BaseStrategy;

use crate::codec::{FileFormat, digest};
use crate::{AtomicFile, Decoder, Encoder, Level, Result};

const FORMAT: FileFormat = FileFormat { name: "par cache", magic: b"BGPC", version: 1 };

/// What the solver has found out about levels of one game under one set of rules. A level is known
/// by its content, so its file may move or be renamed. It comes from
/// [`TaskBuilder::par_cache`](crate::TaskBuilder::par_cache).
#[derive(Debug, Default)]
pub struct ParCache {
    path: Option<PathBuf>,
    /// The hash of each level's data with its par, or with 0 if it has no win, in the order of the hashes.
    entries: Vec<(u64, u32)>,
}

impl ParCache {
    /// `rules` has the options that could change a par. A file that is missing or damaged gives an
    /// empty cache, since all that it held can be found again.
    pub(crate) fn open(id: &str, rules: &str) -> Self {
        let name = format!("bitgym/pars/{id}-{:016x}", digest(rules.as_bytes()));
        let path =
            etcetera::choose_base_strategy().ok().map(|folders| folders.cache_dir().join(name));
        Self { entries: path.as_deref().map(read).unwrap_or_default(), path }
    }

    /// `None` if the level is not in the cache, and `Some(None)` if it is known to have no win.
    pub fn get(&self, level: &Level) -> Option<Option<u32>> {
        if self.entries.is_empty() {
            return None;
        }
        let index =
            self.entries.binary_search_by_key(&digest(level.data()), |entry| entry.0).ok()?;
        Some(Some(self.entries[index].1).filter(|&par| par > 0))
    }

    pub(crate) fn fill_in(&self, level: Level) -> Level {
        let par = level.par().or_else(|| self.get(&level)?);
        level.with_par(par)
    }

    /// Adds these levels with their pars, and writes the file. It keeps what other processes added.
    pub fn store<'a>(&mut self, levels: impl IntoIterator<Item = &'a Level>) -> io::Result<()> {
        let path =
            self.path.as_deref().ok_or_else(|| io::Error::other("you have no cache folder"))?;
        let found =
            levels.into_iter().map(|level| (digest(level.data()), level.par().unwrap_or(0)));
        self.entries = read(path).into_iter().chain(found).collect();
        self.entries.sort();
        self.entries.dedup_by_key(|entry| entry.0);
        let mut out = Encoder::with_header(FORMAT);
        out.number(self.entries.len() as u64);
        for &(hash, par) in &self.entries {
            out.word(hash);
            out.number(par.into());
        }
        path.parent().map(fs::create_dir_all).transpose()?;
        AtomicFile::with_content(path, &out.finish_with_checksum())?.commit()
    }

    /// Where its file is, unless the user has no home folder.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }
}

fn read(path: &Path) -> Vec<(u64, u32)> {
    let decode = |bytes: Vec<u8>| -> Result<_> {
        let mut input = Decoder::open_checked(FORMAT, &bytes)?;
        (0..input.count()?).map(|_| Ok((input.word()?, input.number()? as u32))).collect()
    };
    fs::read(path).ok().and_then(|bytes| decode(bytes).ok()).unwrap_or_default()
}
