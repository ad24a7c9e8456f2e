//! The board as one word: cell `(x, y)` is bit `8 × y + x`, so a row is a byte.

use bitgym_gym::{Bits, Cell, Size};

pub(crate) const SIDE: usize = 8;
pub(crate) const SIZE: Size = Size::new(SIDE, SIDE);
pub(crate) const TOP_ROW: u64 = 0xff;
pub(crate) const LEFT_COLUMN: u64 = 0x0101_0101_0101_0101;

/// The longest row or column of any piece.
pub(crate) const LONGEST: usize = 5;

/// The set bits, lowest first: for cells, that is row by row.
#[inline(always)]
pub(crate) fn indices(bits: u64) -> impl Iterator<Item = usize> {
    Bits([bits]).indices()
}

/// All ones if `on`, and otherwise all zeros.
#[inline(always)]
pub(crate) fn mask(on: bool) -> u64 {
    u64::from(on).wrapping_neg()
}

pub(crate) const fn cell(index: usize) -> Cell {
    Cell::new(index % SIDE, index / SIDE)
}

/// A bit for each column that holds one of `cells`.
#[inline(always)]
pub(crate) const fn columns_of(cells: u64) -> u8 {
    let halves = cells | cells >> 32;
    let quarters = halves | halves >> 16;
    (quarters | quarters >> 8) as u8
}

/// A bit for each row that holds one of `cells`.
#[inline(always)]
pub(crate) const fn rows_of(cells: u64) -> u8 {
    // The product gathers the lowest bit of each byte in the top byte.
    (left_of_rows(cells).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

/// The left cell of each row that holds one of `cells`.
#[inline(always)]
const fn left_of_rows(cells: u64) -> u64 {
    let low = 0x7f * LEFT_COLUMN;
    (((cells & low) + low) | cells) >> 7 & LEFT_COLUMN
}

/// A set of rows and columns.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lines {
    /// The left cell of each row.
    pub rows: u64,
    /// The top cell of each column.
    pub columns: u64,
}

impl Lines {
    /// The full lines of a board.
    #[inline(always)]
    pub(crate) const fn of(board: u64) -> Self {
        let (across, down) = (board & board >> 4, board & board >> 32);
        let (across, down) = (across & across >> 2, down & down >> 16);
        Self { rows: across & across >> 1 & LEFT_COLUMN, columns: down & down >> 8 & TOP_ROW }
    }

    #[inline(always)]
    pub(crate) const fn any(self) -> bool {
        self.rows | self.columns != 0
    }

    #[inline(always)]
    pub(crate) const fn count(self) -> u32 {
        self.rows.count_ones() + self.columns.count_ones()
    }

    #[inline(always)]
    pub(crate) const fn cells(self) -> u64 {
        (self.rows * TOP_ROW) | (self.columns * LEFT_COLUMN)
    }
}

/// The board without its full lines.
#[inline(always)]
pub(crate) const fn cleared(board: u64) -> u64 {
    board & !Lines::of(board).cells()
}

/// The lines that one dealt shape could complete, because their empty cells are one run of at most
/// five. The board must have no full line.
#[inline(always)]
pub(crate) const fn completable(board: u64) -> Lines {
    let empty = !board;
    // A run starts at an empty cell that follows no empty cell. Every row has a run, so the
    // subtraction never borrows across rows.
    let starts = empty & !(empty << 1 & !LEFT_COLUMN);
    let threes = empty & empty >> 1 & empty >> 2;
    let bad_rows = starts & (starts - LEFT_COLUMN) | threes & threes >> 3 & (0b111 * LEFT_COLUMN);

    let starts = empty & !(empty << 8);
    let below = starts << 8 | starts << 16;
    let below = below | below << 16;
    let threes = empty & empty >> 8 & empty >> 16;
    let bad_columns = starts & (below | below << 32) | threes & threes >> 24;
    Lines { rows: left_of_rows(bad_rows) ^ LEFT_COLUMN, columns: !columns_of(bad_columns) as u64 }
}

/// The number of pairs of `cells` that share a side.
#[inline(always)]
pub(crate) const fn pairs(cells: u64) -> u32 {
    (cells & cells << 1 & !LEFT_COLUMN).count_ones() + (cells & cells << 8).count_ones()
}

/// How open a board is: 128 for each empty cell, plus 1 for each pair of adjacent empty cells.
#[inline(always)]
pub const fn quality(board: u64) -> u32 {
    128 * board.count_zeros() + pairs(!board)
}

/// The lines that one piece might complete, by their number of empty cells. Entry `k - 1` is a
/// bitboard of the rows with `k` empty cells, and entry `LONGEST + k - 1` of such columns.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Gaps(pub [u64; Self::NO_LINE + 1]);

impl Gaps {
    /// The last index, which is always empty.
    pub(crate) const NO_LINE: usize = 2 * LONGEST;

    #[inline(always)]
    pub(crate) fn of(board: u64) -> Self {
        let empty = !board;
        // A popcount within each byte counts each row. Each bit of a count is then spread over its
        // row.
        let twos = empty - ((empty >> 1) & (0x55 * LEFT_COLUMN));
        let fours = (twos & (0x33 * LEFT_COLUMN)) + ((twos >> 2) & (0x33 * LEFT_COLUMN));
        let counts = fours + (fours >> 4);
        let spread = |bit: u32| ((counts >> bit) & LEFT_COLUMN) * TOP_ROW;
        let rows = [spread(0), spread(1), spread(2)];

        // Adding the board to itself, rotated by one, two and four rows, leaves each column's count
        // in all of its cells, with a word for each bit of the count.
        let add = |[a, b, c]: [u64; 3], by: u32| {
            let (x, y, z) = (a.rotate_left(by), b.rotate_left(by), c.rotate_left(by));
            [a ^ x, b ^ y ^ (a & x), c ^ z ^ (b & y | (b ^ y) & a & x)]
        };
        let columns = add(add(add([empty, 0, 0], 8), 16), 32);

        let mut lines = [0; _];
        for (lines, [a, b, c]) in lines.chunks_exact_mut(LONGEST).zip([rows, columns]) {
            lines.copy_from_slice(&[a & !b & !c, !a & b & !c, a & b & !c, !a & !b & c, a & !b & c]);
        }
        Self(lines)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use bitgym_gym::Rng;

    use super::*;

    /// A board with no full line, from empty to nearly full.
    pub(crate) fn random_board(rng: &mut Rng) -> u64 {
        let density = rng.below(90);
        cleared((0..64).map(|i| u64::from(rng.percent(density)) << i).sum())
    }

    #[test]
    fn gaps_are_counted_line_by_line() {
        let mut rng = Rng::new(0);
        for board in (0..2000).map(|_| random_board(&mut rng)) {
            let mut expected = [0; Gaps::NO_LINE + 1];
            for i in 0..SIDE {
                for (line, first) in [(TOP_ROW << (8 * i), 0), (LEFT_COLUMN << i, LONGEST)] {
                    if let gaps @ 1..=LONGEST = (line & !board).count_ones() as usize {
                        expected[first + gaps - 1] |= line;
                    }
                }
            }
            assert_eq!(Gaps::of(board).0, expected, "{board:016x}");
        }
    }
}
