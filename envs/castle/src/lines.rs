//! The open cells by row and by column, so that a line of sight is one word either way.

use std::hint::select_unpredictable;

use bitgym_gym::{Bits, Cell, Dir, Grid, Size};

/// A cell in two bytes. A step off the board gives one that is equal to no cell on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Spot {
    pub x: u8,
    pub y: u8,
}

impl Spot {
    #[inline(always)]
    pub(crate) fn of(cell: Cell) -> Self {
        Self { x: cell.x as u8, y: cell.y as u8 }
    }

    #[inline(always)]
    pub(crate) fn cell(self) -> Cell {
        Cell::new(self.x.into(), self.y.into())
    }

    /// The spot that is `steps` cells away.
    #[inline(always)]
    pub(crate) fn ahead(self, dir: Dir, steps: u8) -> Self {
        let [dx, dy] = dir.offset();
        let along = |start: u8, by: i8| start.wrapping_add((by as u8).wrapping_mul(steps));
        Self { x: along(self.x, dx), y: along(self.y, dy) }
    }

    /// How many cells straight ahead `other` is, or 0 if it is anywhere else.
    #[inline(always)]
    pub(crate) fn distance_ahead(self, dir: Dir, other: Self) -> u8 {
        let distance = self.distance(other);
        select_unpredictable(self.ahead(dir, distance) == other, distance, 0)
    }

    /// The steps between two cells if nothing were in the way.
    #[inline(always)]
    pub(crate) fn distance(self, other: Self) -> u8 {
        self.x.abs_diff(other.x) + self.y.abs_diff(other.y)
    }
}

/// The cells that stop no guard, no sight and no shot.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lines {
    /// Bit `x` of row `y`.
    pub rows: [u32; Size::MAX_SIDE],
    /// Bit `y` of column `x`.
    columns: [u32; Size::MAX_SIDE],
}

impl Lines {
    pub(crate) fn new<const N: usize>(grid: &Grid<N>, open: Bits<N>) -> Self {
        let mut lines = Self { rows: [0; _], columns: [0; _] };
        grid.cells(open).for_each(|cell| lines.open(Spot::of(cell)));
        lines
    }

    #[inline(always)]
    pub(crate) fn open(&mut self, Spot { x, y }: Spot) {
        self.rows[usize::from(y)] |= 1 << x;
        self.columns[usize::from(x)] |= 1 << y;
    }

    /// The row and the column through a cell. The remainders only spare the bounds checks.
    #[inline(always)]
    fn through(&self, Spot { x, y }: Spot) -> (u64, u64) {
        let [x, y] = [usize::from(x) % Size::MAX_SIDE, usize::from(y) % Size::MAX_SIDE];
        (self.rows[y].into(), self.columns[x].into())
    }

    pub(crate) fn is_open(&self, spot: Spot) -> bool {
        self.through(spot).0 >> spot.x & 1 != 0
    }

    /// Bit `d` says whether the cell beside this one is open in direction `d`.
    #[inline(always)]
    pub(crate) fn ways(&self, spot: Spot) -> u8 {
        let (row, column) = self.through(spot);
        // Bit 0 is the cell before the spot, and bit 2 the one after.
        let (across, down) = (row << 1 >> spot.x, column << 1 >> spot.y);
        (down & 0b101 | (across & 0b100) >> 1 | (across & 1) << 3) as u8
    }

    /// How many open cells lie straight ahead.
    #[inline(always)]
    pub(crate) fn clearance(&self, spot: Spot, dir: Dir) -> u8 {
        let (row, column) = self.through(spot);
        let (line, at) = match dir {
            Dir::Right | Dir::Left => (row, spot.x),
            Dir::Up | Dir::Down => (column, spot.y),
        };
        match dir {
            Dir::Right | Dir::Down => (line >> 1 >> at).trailing_ones() as u8,
            Dir::Up | Dir::Left => (line << 1 << (63 - at)).leading_ones() as u8,
        }
    }
}
