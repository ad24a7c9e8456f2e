//! The open cells, stored by row and by column, so that any line of sight lies within one word.

use std::hint::select_unpredictable;

use bitgym_gym::{Bits, Cell, Dir, Grid, Size};

/// A cell packed into two bytes, with `x` in the low one. A step off the board gives a value that
/// equals no cell of the board.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct PackedCell(pub u16);

impl PackedCell {
    #[inline(always)]
    pub(crate) fn of(cell: Cell) -> Self {
        Self((cell.y << 8 | cell.x) as u16)
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> [u8; 2] {
        self.0.to_le_bytes()
    }

    #[inline(always)]
    pub(crate) fn x(self) -> usize {
        self.bytes()[0].into()
    }

    #[inline(always)]
    pub(crate) fn y(self) -> usize {
        self.bytes()[1].into()
    }

    #[inline(always)]
    pub(crate) fn cell(self) -> Cell {
        Cell::new(self.x(), self.y())
    }

    /// The cell that is `steps` cells away.
    #[inline(always)]
    pub(crate) fn ahead(self, dir: Dir, steps: u8) -> Self {
        static STRIDES: [i16; 4] = [-0x100, 1, 0x100, -1];
        Self(self.0.wrapping_add_signed(STRIDES[dir as usize] * i16::from(steps)))
    }

    /// The number of cells between this cell and `other`, if `other` is straight ahead. Otherwise
    /// the result is larger than any board.
    #[inline(always)]
    pub(crate) fn gap_to(self, dir: Dir, other: Self) -> u16 {
        static SIGNS_AND_TURNS: [(i16, u16); 4] = [(-1, 8), (1, 0), (1, 8), (-1, 0)];
        let (sign, turn) = SIGNS_AND_TURNS[dir as usize];
        let apart = other.0.wrapping_sub(self.0).wrapping_mul(sign as u16);
        apart.rotate_right(turn.into()).wrapping_sub(1)
    }

    /// The Manhattan distance.
    #[inline(always)]
    pub(crate) fn distance(self, other: Self) -> u8 {
        (self.x().abs_diff(other.x()) + self.y().abs_diff(other.y())) as u8
    }
}

/// The cells that block neither guards, sight nor shots.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SightLines {
    /// Bit `x` of row `y`.
    pub rows: [u32; Size::MAX_SIDE],
    /// Bit `y` of column `x`.
    pub columns: [u32; Size::MAX_SIDE],
}

impl SightLines {
    pub(crate) fn new<const N: usize>(grid: &Grid<N>, open: Bits<N>) -> Self {
        let mut lines = Self { rows: [0; _], columns: [0; _] };
        grid.cells(open).for_each(|cell| lines.open(PackedCell::of(cell)));
        lines
    }

    #[inline(always)]
    pub(crate) fn open(&mut self, pos: PackedCell) {
        self.rows[pos.y()] |= 1 << pos.x();
        self.columns[pos.x()] |= 1 << pos.y();
    }

    /// The row and the column through a cell. The `%` only removes the bounds checks.
    #[inline(always)]
    fn through(&self, pos: PackedCell) -> (u64, u64) {
        let [x, y] = [pos.x() % Size::MAX_SIDE, pos.y() % Size::MAX_SIDE];
        (self.rows[y].into(), self.columns[x].into())
    }

    pub(crate) fn is_open(&self, pos: PackedCell) -> bool {
        self.through(pos).0 >> pos.x() & 1 != 0
    }

    /// Bit `d` says whether the cell beside this one is open in direction `d`.
    #[inline(always)]
    pub(crate) fn neighbours(&self, pos: PackedCell) -> u8 {
        let (row, column) = self.through(pos);
        // Bit 0 is the cell before this one, and bit 2 is the cell after it.
        let (across, down) = (row << 1 >> pos.x(), column << 1 >> pos.y());
        (down & 0b101 | (across & 0b100) >> 1 | (across & 1) << 3) as u8
    }

    /// How many open cells lie straight ahead.
    #[inline(always)]
    pub(crate) fn clearance(&self, pos: PackedCell, dir: Dir) -> u8 {
        let (row, column) = self.through(pos);
        let is_across = matches!(dir, Dir::Right | Dir::Left);
        let (line, at) = select_unpredictable(is_across, (row, pos.x()), (column, pos.y()));
        let (after, before) = (line >> 1 >> at, line << 1 << (63 - at));
        let is_onward = matches!(dir, Dir::Right | Dir::Down);
        select_unpredictable(is_onward, after.trailing_ones(), before.leading_ones()) as u8
    }
}
