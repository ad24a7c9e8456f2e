//! Pool files: the seeds that a generator has proven, with their pars.

use std::collections::HashSet;

use rayon::prelude::*;

use crate::codec::FileFormat;
use crate::generate::{level_name, with_name_and_par};
use crate::{
    CancelFlag, Decoder, Encoder, Error, Generator, Level, Proven, Result, Split, prove_seed,
};

const FORMAT: FileFormat = FileFormat { name: "pool", magic: b"BGPL", version: 1 };

/// The levels of one split of one generator, as a list of `(seed, par)`. A par of 0 means none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pool {
    pub(crate) entries: Vec<(u64, u32)>,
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

    /// The file: `BGPL`, the version (1), the number of levels, and for each level the difference
    /// from the previous seed (modulo 2^64) and its par, all as [numbers](Encoder::number). Then
    /// comes the XXH3 hash of those bytes, as a [word](Encoder::word).
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut out, mut last) = (Encoder::with_header(FORMAT), 0);
        out.number(self.entries.len() as u64);
        for &(seed, par) in &self.entries {
            out.number(seed.wrapping_sub(last));
            out.number(par.into());
            last = seed;
        }
        out.finish_with_checksum()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (mut input, mut seed) = (Decoder::open_checked(FORMAT, bytes)?, 0u64);
        let mut entries = Vec::new();
        for _ in 0..input.count()? {
            seed = seed.wrapping_add(input.number()?);
            entries.push((seed, input.number_to(u32::MAX as usize)? as u32));
        }
        input.finish().map(|()| Self { entries })
    }

    /// The pool that ships for a split. It is empty if there is none.
    pub(crate) fn shipped(generator: &dyn Generator, split: Split) -> Result<Self> {
        // A generator may return its training pool for every split but `Test`. That pool must not
        // be used for validation.
        let train = (split == Split::Validation).then(|| generator.pool(Split::Train)).flatten();
        let file = generator.pool(split).filter(|&file| Some(file) != train);
        file.map_or(Ok(Self::default()), Self::from_bytes)
    }

    /// The [content hashes](crate::content_hash) that a pool of `split` must avoid. Validation and
    /// test levels have the same range of hashes, so validation avoids those of the test pool.
    pub fn reserved(generator: &dyn Generator, split: Split) -> HashSet<u64> {
        let test = (split == Split::Validation).then(|| Self::shipped(generator, Split::Test));
        test.and_then(Result::ok).unwrap_or_default().contents(generator)
    }

    pub(crate) fn contents(&self, generator: &dyn Generator) -> HashSet<u64> {
        let levels = self.entries.iter().filter_map(|&(seed, _)| generator.propose(seed));
        levels.map(|level| generator.content(&level)).collect()
    }

    pub(crate) fn level(&self, generator: &dyn Generator, index: usize) -> Result<Level> {
        let (seed, par) = self.entries[index];
        let level = generator.propose(seed).ok_or_else(|| {
            let name = level_name(generator, seed);
            Error::Damaged(format!("the pool lists {name}, which is no level"))
        })?;
        Ok(with_name_and_par(generator, level, seed, par))
    }
}

/// An endless stream of the proven levels of `split`, from `first_seed` up and without duplicates.
/// For validation, `first_seed` counts within that split's [own seeds](Split::seed), and the levels
/// of the test pool are left out.
///
/// Seeds are tried on all of rayon's threads, and the result does not depend on their number.
pub fn proven_levels(
    generator: &dyn Generator,
    split: Split,
    first_seed: u64,
) -> impl Iterator<Item = Proven> {
    // Enough seeds to keep each thread busy, and few enough that a short list arrives soon.
    let at_once = 64 * rayon::current_num_threads() as u64;
    let proven = (0..).flat_map(move |batch: u64| {
        let offsets = batch * at_once..(batch + 1) * at_once;
        prove_seeds(generator, split, first_seed, offsets, CancelFlag::default())
    });
    without_duplicates(generator, split, proven.map(|proven| (proven.content, proven)))
}

/// One batch of [`proven_levels`], duplicates included: the levels of the seeds at these `offsets`
/// from `first_seed`. Once `cancel` is set, the remaining seeds are skipped.
pub fn prove_seeds(
    generator: &dyn Generator,
    split: Split,
    first_seed: u64,
    offsets: std::ops::Range<u64>,
    cancel: CancelFlag,
) -> Vec<Proven> {
    let seeds = offsets.into_par_iter().map(|i| split.seed(first_seed.wrapping_add(i)));
    let seeds = seeds.filter(|_| !cancel.is_set());
    seeds.filter_map(|seed| prove_seed(generator, split, seed)).collect()
}

/// Drops each level whose [content hash](Proven::content), which comes with it, has come before or
/// is [reserved](Pool::reserved) for another split.
pub fn without_duplicates<T>(
    generator: &dyn Generator,
    split: Split,
    levels: impl Iterator<Item = (u64, T)>,
) -> impl Iterator<Item = T> {
    let mut seen = Pool::reserved(generator, split);
    levels.filter_map(move |(content, level)| seen.insert(content).then_some(level))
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
            assert!(Pool::from_bytes(&changed).is_err());
            assert!(Pool::from_bytes(&VERSION_1[..i]).is_err());
        }
    }
}
