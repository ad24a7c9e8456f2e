//! The exit, prisoners, keys and doors as a list, for drawing observations. Iterating over their
//! bitboards would take unpredictable branches.

use bitgym_gym::SparsePlanes;

use crate::board::LETTERS;

/// The sparse planes follow those of the player and the walls.
pub(crate) const FIRST_SPARSE_PLANE: usize = 2;

/// The indices of the sparse planes, from the first.
const EXIT: usize = 0;
pub(crate) const PRISONERS: usize = 1;
pub(crate) const KEYS: usize = 2;
pub(crate) const DOORS: usize = KEYS + LETTERS;
pub(crate) const GUARDS: usize = DOORS + LETTERS;
pub(crate) const TARGETS: usize = GUARDS + 4;

pub(crate) const CAPACITY: usize = 14;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct SparseCells {
    /// The plane and the cell of the exit, and of each prisoner, key and door. The other entries are
    /// copies of the exit's.
    pub list: [(u16, u16); CAPACITY],
    /// It stays the same when an item is removed, so that the loop's length is predictable.
    len: u8,
    /// Whether the plan has more items than the list holds.
    pub is_partial: bool,
}

impl SparseCells {
    /// `items` are the plane and the cell of each prisoner, key and door.
    pub(crate) fn new(exit: usize, items: impl Iterator<Item = (usize, usize)>) -> Self {
        let (mut list, mut count) = ([(EXIT as u16, exit as u16); CAPACITY], 1);
        for (plane, at) in items {
            if let Some(entry) = list.get_mut(count) {
                *entry = (plane as u16, at as u16);
            }
            count += 1;
        }
        Self { list, len: count.min(CAPACITY) as u8, is_partial: count > CAPACITY }
    }

    /// Removes the item in a cell, by overwriting its entry with a copy of the exit's.
    pub(crate) fn remove(&mut self, at: usize) {
        if let Some(place) = self.list.iter().position(|&(_, cell)| usize::from(cell) == at) {
            self.list[place] = self.list[0];
        }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len.into()
    }

    #[inline(always)]
    pub(crate) fn draw(&self, planes: &mut SparsePlanes<'_>) {
        for &(plane, cell) in &self.list[..usize::from(self.len).min(CAPACITY)] {
            planes.set(plane.into(), cell.into());
        }
    }
}
