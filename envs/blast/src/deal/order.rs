//! The shuffled order in which a search goes through the shapes.

use bitgym_gym::Rng;

use crate::board::indices;
use crate::piece::COUNT;

/// A random permutation of the shapes. Searches visit shapes in the fastest order, and break ties
/// by this one.
pub(super) struct ShapeOrder {
    /// Indices into the table of shapes.
    pub shapes: [u8; COUNT],
    ranks: [u8; COUNT],
}

impl ShapeOrder {
    #[inline(always)]
    pub(super) fn shuffled(rng: &mut Rng) -> Self {
        let (mut shapes, mut ranks) = (std::array::from_fn(|shape| shape as u8), [0; COUNT]);
        rng.shuffle(&mut shapes);
        for (&shape, rank) in shapes.iter().zip(0..) {
            ranks[usize::from(shape)] = rank;
        }
        Self { shapes, ranks }
    }

    /// A shape's position in the permutation.
    #[inline(always)]
    pub(super) fn rank(&self, shape: usize) -> usize {
        self.ranks[shape].into()
    }

    /// The earliest shape among those whose bit is set in `shapes`.
    #[inline(always)]
    pub(super) fn first_of(&self, shapes: u64) -> Option<u8> {
        indices(shapes).map(|shape| self.rank(shape)).min().map(|rank| self.shapes[rank])
    }
}
