//! Making proven levels from seeds, and keeping the two splits apart.

use std::collections::HashSet;
use std::fmt;

use rayon::prelude::*;

use crate::{Cell, Level, Rng, Size};

/// Which of two sets of episodes a task plays. They share no level and no stream of chance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Split {
    /// For learning and tuning.
    Train,
    /// For scoring only.
    Test,
}

impl Split {
    /// The split of the level with this [`content_hash`]. One in sixteen is a test level.
    pub fn of(content: u64) -> Self {
        if content.is_multiple_of(16) { Self::Test } else { Self::Train }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Test { "test" } else { "train" })
    }
}

/// A hash of a board that is the same however the board is mirrored or turned.
///
/// `things` are its cells, each with a number for what is there. That number must not depend on
/// the orientation either: leave out which way a thing faces.
pub fn content_hash(size: Size, things: impl IntoIterator<Item = (Cell, u32)>) -> u64 {
    let place = |x: usize, y: usize| (x as u64) << 8 | y as u64;
    let (wide, tall) = (place(size.width, size.height), place(size.height, size.width));
    // Sums do not depend on the order of the cells, so no orientation needs sorting.
    let mut sums = [wide, wide, wide, wide, tall, tall, tall, tall];
    for (Cell { x, y }, thing) in things {
        let (across, down) = (size.width - 1 - x, size.height - 1 - y);
        for (i, (x, y)) in [(x, y), (across, y), (x, down), (across, down)].into_iter().enumerate()
        {
            for (i, place) in [(i, place(x, y)), (i + 4, place(y, x))] {
                sums[i] = sums[i].wrapping_add(Rng::new(u64::from(thing) << 16 | place).state());
            }
        }
    }
    Rng::new(sums.into_iter().fold(u64::MAX, u64::min)).state()
}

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

    /// The [`content_hash`] of a candidate.
    fn content(&self, level: &Level) -> u64;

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
    /// Its [`content_hash`].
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
    let content = Some(generator.content(&level)).filter(|&content| Split::of(content) == split)?;
    let par = generator.prove(&level)?;
    let level = labelled(generator, level, seed, par);
    Some(Proven { seed, par, content, level })
}

/// The first of the seeds that give new levels for a user's `seed`.
#[doc(hidden)]
pub fn first_fresh_seed(seed: u64) -> u64 {
    // Shipped pools count from seed 0, far below this, and 40 bits keep the names short.
    Rng::derive(seed, 0) >> 24 | 1 << 39
}

/// The proven levels of `split` from `first_seed` up, without end and with no content twice.
///
/// Seeds are tried on all of rayon's threads, and the result does not depend on their number.
pub fn proven_levels(
    generator: &dyn Generator,
    split: Split,
    first_seed: u64,
) -> impl Iterator<Item = Proven> {
    // Enough to keep each thread busy, and few enough that a short list comes soon.
    let at_once = 64 * rayon::current_num_threads() as u64;
    let mut seen = HashSet::new();
    let batches = (0..).map(move |batch: u64| {
        let seeds = (batch * at_once..(batch + 1) * at_once).into_par_iter();
        let proven = seeds.filter_map(|i| prove_seed(generator, split, first_seed.wrapping_add(i)));
        proven.collect::<Vec<_>>()
    });
    batches.flatten().filter(move |proven| seen.insert(proven.content))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_is_the_same_in_all_eight_orientations_and_only_there() {
        let mut size = Size::new(5, 3);
        let mut things = [(Cell::new(0, 0), 1), (Cell::new(3, 1), 2), (Cell::new(1, 2), 2)];
        let hash = content_hash(size, things);
        for _ in 0..4 {
            things = things.map(|(c, thing)| (Cell::new(size.height - 1 - c.y, c.x), thing));
            size = Size::new(size.height, size.width);
            let mirrored = things.map(|(c, thing)| (Cell::new(size.width - 1 - c.x, c.y), thing));
            assert_eq!([content_hash(size, things), content_hash(size, mirrored)], [hash; 2]);
        }
        assert_ne!(content_hash(Size::new(6, 3), things), hash);
        things[1].1 = 1;
        assert_ne!(content_hash(size, things), hash);
    }
}
