//! The splits, and the hash that keeps their levels apart.

use std::fmt;
use std::ops::Range;

use crate::{Cell, Rng, Size};

/// The seeds whose held-out levels are validation levels. They lie above the seeds of the other
/// shipped pools and below those of [`first_fresh_seed`](crate::first_fresh_seed).
const VALIDATION_SEEDS: Range<u64> = 1_000_000_000..1_000_000_000 + (1 << 38);

/// Which set of episodes a task plays. No two splits share a level or a random stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Split {
    /// For learning.
    Train,
    /// For the final score only.
    Test,
    /// For scores during training, and for tuning.
    Validation,
}

impl Split {
    /// The values of the option `split`.
    pub(crate) const NAMES: [&str; 3] = ["train", "validation", "test"];

    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::Train, Self::Validation, Self::Test]
            .into_iter()
            .find(|split| split.to_string() == name)
    }

    /// `Test` if a [`content_hash`] is held out from training, as one in sixteen is, and otherwise
    /// `Train`. Validation levels are held out too; only their seeds tell them from test levels.
    pub fn of(content: u64) -> Self {
        if content.is_multiple_of(16) { Self::Test } else { Self::Train }
    }

    /// The split that the level of `seed` belongs to if its content is held out.
    pub fn held_out_at(seed: u64) -> Self {
        if VALIDATION_SEEDS.contains(&seed) { Self::Validation } else { Self::Test }
    }

    /// The split of the generated level with this seed and content.
    pub(crate) fn of_candidate(seed: u64, content: u64) -> Self {
        if Self::of(content) == Self::Train { Self::Train } else { Self::held_out_at(seed) }
    }

    /// The `index`-th seed that a generator tries for this split.
    pub fn seed(self, index: u64) -> u64 {
        let Range { start, end } = VALIDATION_SEEDS;
        if self == Self::Validation { start + index % (end - start) } else { index }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["train", "test", "validation"][*self as usize])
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
