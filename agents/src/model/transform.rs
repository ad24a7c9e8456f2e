//! The eight rotations and reflections of a board.

use bitgym_gym::Bearing;

/// An optional reflection from left to right (if it is 4 or more), followed by 0 to 3 quarter turns
/// clockwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Transform(pub(super) usize);

impl Transform {
    pub(crate) const COUNT: usize = 8;

    pub(crate) fn all() -> [Self; Self::COUNT] {
        std::array::from_fn(Self)
    }

    fn mirrors(self) -> bool {
        self.0 >= 4
    }

    fn swaps_diagonals(self) -> bool {
        self.mirrors() != (self.0 % 2 == 1)
    }

    /// Where a direction goes. Directions count clockwise from up.
    pub(crate) fn direction(self, direction: usize) -> usize {
        (if self.mirrors() { 4 - direction } else { direction } + self.0) % 4
    }

    /// Where the plane or feature at `index` goes. Those that differ only in their `bearing` are
    /// consecutive, and are permuted among themselves.
    pub(super) fn sibling(self, index: usize, bearing: Option<Bearing>) -> usize {
        match bearing {
            Some(Bearing::Toward(dir)) => index + self.direction(dir as usize) - dir as usize,
            Some(Bearing::Slash) if self.swaps_diagonals() => index + 1,
            Some(Bearing::Backslash) if self.swaps_diagonals() => index - 1,
            _ => index,
        }
    }

    /// Where a cell of a square goes.
    pub(crate) fn cell(self, [x, y]: [usize; 2], side: usize) -> [usize; 2] {
        let start = [if self.mirrors() { side - 1 - x } else { x }, y];
        (0..self.0 % 4).fold(start, |[x, y], _| [side - 1 - y, x])
    }

    /// The composition that applies `first`, and then this.
    pub(super) fn after(self, first: Self) -> Self {
        Self(self.direction(first.0 % 4) + 4 * usize::from(self.mirrors() != first.mirrors()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_move_cells_and_directions_alike() {
        let beside_middle = [[1, 0], [2, 1], [1, 2], [0, 1]];
        for (a, b) in Transform::all().into_iter().flat_map(|a| Transform::all().map(|b| (a, b))) {
            for (direction, cell) in beside_middle.into_iter().enumerate() {
                assert_eq!(a.cell(cell, 3), beside_middle[a.direction(direction)]);
            }
            let is_still_slash = [[2, 0], [0, 2]].contains(&a.cell([2, 0], 3));
            assert_eq!(a.sibling(0, Some(Bearing::Slash)) == 0, is_still_slash);
            assert_eq!(a.after(b).cell([1, 0], 4), a.cell(b.cell([1, 0], 4), 4));
        }
    }
}
