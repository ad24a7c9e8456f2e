//! Generating levels from seeds. A level is *proven* once a solver has won it.

use crate::{Level, Rng, Size, Split};

/// Makes one kind of level, such as one difficulty. The same seed gives the same level everywhere.
pub trait Generator: Send + Sync {
    /// Names its levels and its pool files, as in `easy-1042` and `easy-train.pool`.
    fn name(&self) -> &str;

    /// The smallest board that holds each of its levels.
    fn size(&self) -> Size;

    /// The candidate level of a seed, or `None` if the seed gives none. This runs when an
    /// environment first uses the level, so it must be fast and must not search.
    fn propose(&self, seed: u64) -> Option<Level>;

    /// The par of a candidate, if it can be won and is good enough to keep. It is 0 for a level
    /// that has no par.
    fn prove(&self, level: &Level) -> Option<u32>;

    /// The [`content_hash`](crate::content_hash) of a candidate, or of any other level that it
    /// [may have made](Self::may_have_made).
    fn content(&self, level: &Level) -> u64;

    /// Whether any given level could be one of its candidates, perhaps mirrored or rotated. Only
    /// such levels are looked up in its pools, so a strict answer saves building them.
    fn may_have_made(&self, level: &Level) -> bool {
        self.size().holds(level.size())
    }

    /// The bytes of the [`Pool`](crate::Pool) file that ships for a split.
    fn pool(&self, split: Split) -> Option<&[u8]>;
}

/// A level that its generator has proven.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Proven {
    /// The seed that it comes from.
    pub seed: u64,
    /// Its par, or 0 if it has none.
    pub par: u32,
    /// Its [`content_hash`](crate::content_hash).
    pub content: u64,
    /// The level, with its name and par.
    pub level: Level,
}

pub(crate) fn level_name(generator: &dyn Generator, seed: u64) -> String {
    format!("{}-{seed}", generator.name())
}

/// A generated level with its name and its par.
pub(crate) fn with_name_and_par(
    generator: &dyn Generator,
    level: Level,
    seed: u64,
    par: u32,
) -> Level {
    level.with_name(level_name(generator, seed)).with_par(Some(par).filter(|&par| par > 0))
}

/// The level of `seed`, if there is one, it belongs to `split` and it can be proven.
pub fn prove_seed(generator: &dyn Generator, split: Split, seed: u64) -> Option<Proven> {
    let level = generator.propose(seed)?;
    let content = generator.content(&level);
    if Split::of_candidate(seed, content) != split {
        return None;
    }
    let par = generator.prove(&level)?;
    let level = with_name_and_par(generator, level, seed, par);
    Some(Proven { seed, par, content, level })
}

/// Maps a user's `seed` to the start of a range of level seeds that no shipped pool uses.
pub fn first_fresh_seed(seed: u64) -> u64 {
    // Shipped pools count from seed 0, far below this, and 40 bits keep the names short.
    Rng::derive(seed, 0) >> 24 | 1 << 39
}
