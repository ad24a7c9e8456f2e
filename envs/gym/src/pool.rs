//! Pool files: the seeds that a generator has proven, with their pars.

use std::collections::HashSet;

use crate::codec::Format;
use crate::generate::{labelled, level_name};
use crate::{Decoder, Encoder, Error, Generator, Level, Result, Split};

const FORMAT: Format = Format { name: "pool", magic: b"BGPL", version: 1 };

/// A list of `(seed, par)`, which is the definition of a split. A par of 0 stands for none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pool {
    entries: Vec<(u64, u32)>,
}

impl Pool {
    /// A pool of these seeds and pars. It is smallest on disk when the seeds rise in short steps.
    pub fn new(entries: Vec<(u64, u32)>) -> Self {
        Self { entries }
    }

    /// The seeds and their pars.
    pub fn entries(&self) -> &[(u64, u32)] {
        &self.entries
    }

    /// The file: `BGPL`, the version (1), the number of levels, for each its seed less the one
    /// before (modulo 2^64) and its par, all as [numbers](Encoder::number); then the XXH3 hash of
    /// all that as a [word](Encoder::word).
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut out, mut last) = (Encoder::sealed(FORMAT), 0);
        out.number(self.entries.len() as u64);
        for &(seed, par) in &self.entries {
            out.number(seed.wrapping_sub(last));
            out.number(par.into());
            last = seed;
        }
        out.seal()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (mut input, mut seed) = (Decoder::unseal(FORMAT, bytes)?, 0u64);
        let mut entries = Vec::new();
        for _ in 0..input.count()? {
            seed = seed.wrapping_add(input.number()?);
            entries.push((seed, input.number_to(u32::MAX as usize)? as u32));
        }
        input.finish().map(|()| Self { entries })
    }

    /// The pool that ships for a split. It is empty if there is none.
    pub(crate) fn shipped(generator: &dyn Generator, split: Split) -> Result<Self> {
        // A generator that only tells test from train answers for validation with its training pool.
        let train = (split == Split::Validation).then(|| generator.pool(Split::Train)).flatten();
        let file = generator.pool(split).filter(|&file| Some(file) != train);
        file.map_or(Ok(Self::default()), Self::from_bytes)
    }

    /// The contents that a pool of `split` must not have, although their hashes allow them.
    pub fn reserved(generator: &dyn Generator, split: Split) -> HashSet<u64> {
        let test = (split == Split::Validation).then(|| Self::shipped(generator, Split::Test));
        test.and_then(Result::ok).unwrap_or_default().contents(generator)
    }

    pub(crate) fn contents(&self, generator: &dyn Generator) -> HashSet<u64> {
        let levels = self.entries.iter().filter_map(|&(seed, _)| generator.propose(seed));
        levels.map(|level| generator.content(&level)).collect()
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.entries.truncate(len);
    }

    pub(crate) fn level(&self, generator: &dyn Generator, index: usize) -> Result<Level> {
        let (seed, par) = self.entries[index];
        let level = generator.propose(seed).ok_or_else(|| {
            let name = level_name(generator, seed);
            Error::Damaged(format!("the pool lists {name}, which is no level"))
        })?;
        Ok(labelled(generator, level, seed, par))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &[u8] = include_bytes!("../tests/fixtures/v1.pool");

    #[test]
    fn version_1_reads_and_writes() {
        let pool = Pool::new(vec![(3, 8), (300, 200), (2, 9)]);
        assert_eq!(pool.to_bytes(), VERSION_1);
        assert_eq!(Pool::from_bytes(VERSION_1).unwrap(), pool);
    }

    #[test]
    fn every_cut_and_every_changed_byte_is_noticed() {
        for i in 0..VERSION_1.len() {
            let mut changed = VERSION_1.to_vec();
            changed[i] ^= 2;
            assert!(
                Pool::from_bytes(&changed).is_err() && Pool::from_bytes(&VERSION_1[..i]).is_err()
            );
        }
    }
}
