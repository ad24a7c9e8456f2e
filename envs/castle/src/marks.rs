//! The things that an observation shows, as a list. Walking bitboards for them would take
//! branches that cannot be predicted.

use bitgym_gym::SparsePlanes;

use crate::board::LETTERS;

/// The planes after the player's and the walls', which hold a few cells each.
const EXIT: usize = 0;
pub(crate) const PRISONERS: usize = 1;
pub(crate) const KEYS: usize = 2;
pub(crate) const DOORS: usize = KEYS + LETTERS;
pub(crate) const GUARDS: usize = DOORS + LETTERS;
pub(crate) const TARGETS: usize = GUARDS + 4;

const ROOM: usize = 14;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Marks {
    /// The plane and the cell of the exit, and of each prisoner, key and door.
    list: [(u16, u16); ROOM],
    /// It does not shrink as things go, so that the loop's length can be predicted.
    len: u8,
    /// Whether the plan has more things than the list holds.
    pub is_partial: bool,
}

impl Marks {
    /// `items` are the plane and the cell of each prisoner, key and door.
    pub(crate) fn new(exit: usize, items: impl Iterator<Item = (usize, usize)>) -> Self {
        let (mut list, mut count) = ([(EXIT as u16, exit as u16); ROOM], 1);
        for (plane, at) in items {
            if let Some(entry) = list.get_mut(count) {
                *entry = (plane as u16, at as u16);
            }
            count += 1;
        }
        Self { list, len: count.min(ROOM) as u8, is_partial: count > ROOM }
    }

    /// Forgets what was in a cell. Its place in the list repeats the exit.
    pub(crate) fn strike(&mut self, at: usize) {
        if let Some(place) = self.list.iter().position(|&(_, cell)| usize::from(cell) == at) {
            self.list[place] = self.list[0];
        }
    }

    #[inline(always)]
    pub(crate) fn draw(&self, planes: &mut SparsePlanes<'_>) {
        for &(plane, cell) in &self.list[..usize::from(self.len).min(ROOM)] {
            planes.set(plane.into(), cell.into());
        }
    }
}
