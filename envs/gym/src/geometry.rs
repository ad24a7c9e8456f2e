//! Cells, sizes and directions.

use std::fmt;

use serde::Serialize;

/// A place on a board: `x` grows to the right and `y` downward, from 0. In JSON it is `[x, y]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell {
    /// The column.
    pub x: usize,
    /// The row.
    pub y: usize,
}

impl Cell {
    /// The cell in column `x` of row `y`.
    pub const fn new(x: usize, y: usize) -> Self {
        Self { x, y }
    }
}

impl Serialize for Cell {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        [self.x, self.y].serialize(serializer)
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {})", self.x, self.y)
    }
}

/// The extent of a board, in cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Size {
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
}

impl Size {
    /// The longest side of any board.
    pub const MAX_SIDE: usize = 32;

    /// A board of `width` columns and `height` rows.
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    /// The smallest board that holds each of `sizes`.
    pub fn around(sizes: impl IntoIterator<Item = Self>) -> Self {
        let wider = |a: Self, b: Self| Self::new(a.width.max(b.width), a.height.max(b.height));
        sizes.into_iter().fold(Self::new(1, 1), wider)
    }

    /// The number of cells.
    pub const fn area(self) -> usize {
        self.width * self.height
    }

    /// The size after a quarter turn.
    pub const fn turned(self) -> Self {
        Self::new(self.height, self.width)
    }

    /// Whether a board of size `other` fits in this one.
    pub const fn holds(self, other: Self) -> bool {
        other.width <= self.width && other.height <= self.height
    }

    /// Whether both sides are from 1 to [`MAX_SIDE`](Self::MAX_SIDE).
    pub const fn is_valid(self) -> bool {
        self.holds(Self::new(1, 1)) && Self::new(Self::MAX_SIDE, Self::MAX_SIDE).holds(self)
    }

    /// Every cell, in reading order.
    pub fn cells(self) -> impl Iterator<Item = Cell> {
        (0..self.height).flat_map(move |y| (0..self.width).map(move |x| Cell { x, y }))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// One of the four directions, numbered as the games number their moves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Dir {
    /// Toward row 0.
    Up,
    /// Away from column 0.
    Right,
    /// Away from row 0.
    Down,
    /// Toward column 0.
    Left,
}

impl Dir {
    /// All four, clockwise from up.
    pub const ALL: [Self; 4] = [Self::Up, Self::Right, Self::Down, Self::Left];

    /// The direction with this number, modulo 4.
    #[inline(always)]
    pub const fn from_index(index: usize) -> Self {
        match index % 4 {
            0 => Self::Up,
            1 => Self::Right,
            2 => Self::Down,
            _ => Self::Left,
        }
    }

    /// The opposite direction.
    #[inline(always)]
    pub const fn opposite(self) -> Self {
        Self::from_index(self as usize + 2)
    }

    /// What a step this way adds to `x` and to `y`.
    #[inline(always)]
    pub const fn offset(self) -> [i8; 2] {
        [[0, -1], [1, 0], [0, 1], [-1, 0]][self as usize]
    }
}
