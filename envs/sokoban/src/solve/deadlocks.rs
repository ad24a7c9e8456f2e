//! Boxes that can never reach a target.

use bitgym_gym::{Bits, Grid};

use crate::board::Board;

pub(crate) struct Deadlocks<'a, const N: usize> {
    grid: &'a Grid<N>,
    floor: Bits<N>,
    targets: Bits<N>,
    /// The floor without its *dead squares*, from which no box could reach a target even alone.
    pub live: Bits<N>,
}

/// The cells from which one push takes a box into `cells`, if no other box is in the way.
pub(super) fn pulled<const N: usize>(grid: &Grid<N>, floor: Bits<N>, cells: Bits<N>) -> Bits<N> {
    let (beside, beside_floor) = (grid.shifts(cells), grid.shifts(floor));
    // The player needs one more cell of floor behind the box.
    Bits::union((0..4).map(|dir| beside[dir] & floor & beside_floor[dir ^ 2]))
}

impl<'a, const N: usize> Deadlocks<'a, N> {
    pub(crate) fn new(grid: &'a Grid<N>, board: &Board<N>) -> Self {
        let (floor, mut live, mut newest) = (board.floor(grid), board.targets, board.targets);
        while newest.any() {
            newest = pulled(grid, floor, newest) - live;
            live |= newest;
        }
        Self { grid, floor, targets: board.targets, live }
    }

    /// The boxes that are on a dead square, or frozen off a target.
    ///
    /// A box is *frozen* if walls, dead squares and other frozen boxes block it along both axes. In
    /// `#$$#` below a wall, neither box can move before the other has.
    pub(crate) fn stuck(&self, boxes: Bits<N>) -> Bits<N> {
        let mut frozen = boxes;
        loop {
            let open = self.floor - frozen;
            let [up, right, down, left] = self.grid.shifts(open);
            let [to_up, to_right, to_down, to_left] = self.grid.shifts(open & self.live);
            let movable = up & down & (to_up | to_down) | left & right & (to_left | to_right);
            if !frozen.meets(movable) {
                return (frozen - self.targets) | (boxes - self.live);
            }
            frozen -= movable;
        }
    }
}
