//! Making proven levels from seeds.

use rayon::prelude::*;

use crate::{Level, Pool, Rng, Size, Split};

/// Makes one kind of level, such as one difficulty. The same seed gives the same level everywhere.
pub trait Generator: Send + Sync {
    /// Names its levels and its pool files, as in `easy-1042` and `easy-train.pool`.
    fn name(&self) -> &str;

    /// The smallest board that holds each of its levels.
    fn size(&self) -> Size;

    /// A candidate. This runs when an environment first uses a level, so it must not search.
    fn propose(&self, seed: u64) -> Option<Level>;

    /// The par of a candidate, if it can be won and is good enough to keep. It is 0 for a level
    /// that has no par.
    fn prove(&self, level: &Level) -> Option<u32>;

    /// The [`content_hash`](crate::content_hash) of a candidate, or of any other level that it
    /// [may have made](Self::may_have_made).
    fn content(&self, level: &Level) -> u64;

    /// Whether a level from anywhere could be one of its candidates, perhaps mirrored or turned.
    /// Only such a level is looked for in its pools, so a narrow answer saves building them.
    fn may_have_made(&self, level: &Level) -> bool {
        self.size().holds(level.size())
    }

    /// The pool file that ships for a split.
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
pub(crate) fn labelled(generator: &dyn Generator, level: Level, seed: u64, par: u32) -> Level {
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
    let level = labelled(generator, level, seed, par);
    Some(Proven { seed, par, content, level })
}

/// The first of the seeds that give new levels for a user's `seed`.
pub fn first_fresh_seed(seed: u64) -> u64 {
    // Shipped pools count from seed 0, far below this, and 40 bits keep the names short.
    Rng::derive(seed, 0) >> 24 | 1 << 39
}

/// The proven levels of `split` from `first_seed` up, without end and with no content twice.
/// Validation levels have seeds of their own, in which `first_seed` counts from the first, and none
/// has the content of a level in the test pool.
///
/// Seeds are tried on all of rayon's threads, and the result does not depend on their number.
pub fn proven_levels(
    generator: &dyn Generator,
    split: Split,
    first_seed: u64,
) -> impl Iterator<Item = Proven> {
    // Enough to keep each thread busy, and few enough that a short list comes soon.
    let at_once = 64 * rayon::current_num_threads() as u64;
    let mut seen = Pool::reserved(generator, split);
    let batches = (0..).map(move |batch: u64| {
        let seeds = (batch * at_once..(batch + 1) * at_once).into_par_iter();
        let seeds = seeds.map(|i| split.seed(first_seed.wrapping_add(i)));
        seeds.filter_map(|seed| prove_seed(generator, split, seed)).collect::<Vec<_>>()
    });
    batches.flatten().filter(move |proven| seen.insert(proven.content))
}
