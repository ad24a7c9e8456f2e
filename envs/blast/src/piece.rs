//! The 39 shapes, and where a piece fits or completes a line.

use crate::board::{Gaps, LEFT_COLUMN, LONGEST, SIDE, TOP_ROW, columns_of, indices};

/// Each shape, with `/` between its rows, and its weight in a draw.
#[rustfmt::skip]
const DRAWN: [(&str, usize); COUNT] = [
    ("#", 4), ("##", 5), ("#/#", 5), ("###", 9), ("#/#/#", 9), ("####", 8), ("#/#/#/#", 8),
    ("#####", 6), ("#/#/#/#/#", 6), ("##/##", 12),
    ("###/###/###", 7), ("###/###", 7), ("##/##/##", 7),
    ("#./##", 5), (".#/##", 5), ("##/#.", 5), ("##/.#", 5),
    ("#../#../###", 4), ("..#/..#/###", 4), ("###/#../#..", 4), ("###/..#/..#", 4),
    ("#./#./##", 4), (".#/.#/##", 4), ("##/#./#.", 4), ("##/.#/.#", 4),
    ("###/#..", 4), ("###/..#", 4), ("#../###", 4), ("..#/###", 4),
    ("###/.#.", 4), (".#./###", 4), ("#./##/#.", 4), (".#/##/.#", 4),
    ("##./.##", 3), (".##/##.", 3), ("#./##/.#", 3), (".#/##/#.", 3),
    ("#./.#", 1), (".#/#.", 1),
];

pub(crate) const COUNT: usize = 39;
pub(crate) const TOTAL_WEIGHT: usize = 191;

/// One of the shapes that are dealt.
#[derive(Debug, Clone, Copy)]
pub(crate) struct DealtShape {
    pub piece: Piece,
    pub counts: LineCounts,
    pub weight: usize,
    pub solid: bool,
}

pub(crate) static SHAPES: [DealtShape; COUNT] = {
    let mut shapes =
        [DealtShape { piece: Piece::NONE, counts: LineCounts::of(0), weight: 0, solid: false };
            COUNT];
    let (mut i, mut plane) = (0, 1);
    while i < COUNT {
        let (drawing, weight) = (DRAWN[i].0.as_bytes(), DRAWN[i].1);
        let (mut cells, mut at, mut k) = (0, 0, 0);
        while k < drawing.len() {
            cells |= ((drawing[k] == b'#') as u64) << at;
            at = if drawing[k] == b'/' { (at / SIDE + 1) * SIDE } else { at + 1 };
            k += 1;
        }
        let mut piece = Piece::new(cells, 0);
        piece.shifts = piece.shifts & !NO_PLANE | plane << PLANE_SHIFT;
        plane += 1 + piece.size() as u64;
        shapes[i] =
            DealtShape { piece, counts: LineCounts::of(cells), weight, solid: piece.is_solid() };
        i += 1;
    }
    shapes
};

/// A piece, with its bounding box in the top left corner of a board.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Piece {
    pub cells: u64,
    /// The cells that carry a jewel.
    pub jewels: u64,
    /// The cells where the top left of its bounding box can be with the whole box on the board.
    pub corners: u64,
    /// The seven shifts that [`fitting_corners`] tests, one per byte, or `IRREGULAR`. The top byte
    /// is the piece's index in [`PLANES`], or `NO_PLANE` for a piece that was not dealt.
    pub shifts: u64,
}

/// Marks a piece that seven shifts cannot test. Only a position file can hold one.
pub(crate) const IRREGULAR: u64 = 1 << 55;

const PLANE_SHIFT: u32 = 56;
const NO_PLANE: u64 = 0xff << PLANE_SHIFT;

/// Precomputed observation planes: the empty slot, and then each shape without a jewel and with a
/// jewel on each of its cells.
static PLANES: Aligned<[[u8; 64]; 255]> = {
    let (mut pictures, mut i) = ([[0; 64]; 255], 0);
    while i < COUNT {
        let (plain, mut variant) = (SHAPES[i].piece, 0);
        while variant <= plain.size() {
            let piece = if variant == 0 { plain } else { plain.with_jewel(variant - 1) };
            let (plane, mut cell) = (&mut pictures[(piece.shifts >> PLANE_SHIFT) as usize], 0);
            while cell < 64 {
                plane[cell] = ((piece.cells >> cell & 1) + (piece.jewels >> cell & 1)) as u8;
                cell += 1;
            }
            variant += 1;
        }
        i += 1;
    }
    Aligned(pictures)
};

/// For each of [`PLANES`] that has a jewel, the jewel's cell.
static JEWEL_CELLS: [u8; 256] = {
    let (mut cells, mut i) = ([0; 256], 0);
    while i < COUNT {
        let Piece { cells: mut rest, shifts, .. } = SHAPES[i].piece;
        let mut plane = (shifts >> PLANE_SHIFT) as usize;
        while rest != 0 {
            plane += 1;
            (cells[plane], rest) = (rest.trailing_zeros() as u8, rest & (rest - 1));
        }
        i += 1;
    }
    cells
};

/// Aligns to a cache line, so that no load straddles two.
#[repr(align(64))]
struct Aligned<T>(T);

/// The corners at which a piece has only empty cells under it.
///
/// For a piece of up to five cells, each of five shifts moves one cell to the corner. A larger
/// piece is two or three equal rows, so five shifts test one row and the last two repeat the test
/// downward. Unused shifts test a cell again. There is no branch, so it vectorises over boards.
#[inline(always)]
pub(crate) fn fitting_corners(empty: u64, shifts: u64) -> u64 {
    let by = |byte: u32| (shifts >> (8 * byte)) & 63;
    let row = empty >> by(0) & empty >> by(1) & empty >> by(2) & empty >> by(3) & empty >> by(4);
    let rows = row & row >> by(5);
    rows & rows >> by(6)
}

impl Piece {
    /// The content of a used slot. It fits nowhere.
    pub(crate) const NONE: Self = Self { cells: 0, jewels: 0, corners: 0, shifts: 0 };

    /// The piece made of `cells`, wherever on a board they are.
    #[inline(always)]
    pub(crate) const fn new(cells: u64, jewels: u64) -> Self {
        if cells == 0 {
            return Self::NONE;
        }
        let corner = cells.trailing_zeros() / 8 * 8 + columns_of(cells).trailing_zeros();
        let mut piece = Self { cells: cells >> corner, jewels: jewels >> corner, ..Self::NONE };
        let (width, height) = (piece.width(), piece.height());
        piece.corners = (TOP_ROW >> (width - 1)) * (LEFT_COLUMN >> (8 * (height - 1)));

        let top = piece.cells & TOP_ROW;
        let stacked = height <= 3 && piece.cells == top * (LEFT_COLUMN >> (8 * (SIDE - height)));
        let mut tested = if stacked { top } else { piece.cells };
        if stacked {
            piece.shifts = [0, 8 << 40, 8 << 40 | 8 << 48][height - 1];
        }
        if tested.count_ones() > 5 {
            return Self { shifts: IRREGULAR | NO_PLANE, ..piece };
        }
        let mut byte = 0;
        while byte < 5 {
            piece.shifts |= (tested.trailing_zeros() as u64) << (8 * byte);
            if !tested.is_power_of_two() {
                tested &= tested - 1;
            }
            byte += 1;
        }
        Self { shifts: piece.shifts | NO_PLANE, ..piece }
    }

    /// One of the [`SHAPES`] with a jewel on its `nth` cell, in reading order.
    #[inline(always)]
    pub(crate) const fn with_jewel(self, nth: u32) -> Self {
        let shifts = self.shifts + ((1 + nth as u64) << PLANE_SHIFT);
        Self { jewels: 1 << JEWEL_CELLS[(shifts >> PLANE_SHIFT) as usize], shifts, ..self }
    }

    /// Its precomputed observation plane, if it has one.
    #[inline(always)]
    pub(crate) fn plane(&self) -> Option<&'static [u8; 64]> {
        PLANES.0.get((self.shifts >> PLANE_SHIFT) as usize)
    }

    pub(crate) const fn width(&self) -> usize {
        SIDE - columns_of(self.cells).leading_zeros() as usize
    }

    pub(crate) const fn height(&self) -> usize {
        SIDE - self.cells.leading_zeros() as usize / 8
    }

    #[inline(always)]
    pub(crate) const fn size(&self) -> u32 {
        self.cells.count_ones()
    }

    /// Whether it is a filled rectangle of three or more cells.
    pub(crate) const fn is_solid(&self) -> bool {
        self.size() >= 3 && self.size() as usize == self.width() * self.height()
    }

    /// Whether a game can hold this piece: it is at most 5×5, or it is the row with four runs of
    /// cells that a revive deals when no line can be completed.
    pub(crate) const fn is_allowed(&self) -> bool {
        let runs = (self.cells & !(self.cells << 1)).count_ones();
        self.width() <= LONGEST && self.height() <= LONGEST || self.height() == 1 && runs == 4
    }

    #[inline(always)]
    pub(crate) const fn is_irregular(&self) -> bool {
        self.shifts & IRREGULAR != 0
    }

    /// The corners at which it would cover one of `cells`. Only those where it fits are right, and only
    /// for a piece that is not irregular.
    #[inline(always)]
    pub(crate) fn touching(&self, cells: u64) -> u64 {
        !fitting_corners(!cells, self.shifts)
    }

    /// The corners at which it fits on `board`.
    #[inline(always)]
    pub(crate) fn fits(&self, board: u64) -> u64 {
        if self.is_irregular() {
            std::hint::cold_path();
            return indices(self.cells).fold(self.corners, |fits, cell| fits & !board >> cell);
        }
        fitting_corners(!board, self.shifts) & self.corners
    }
}

const USUAL_LINES: usize = 6;

/// How many cells a piece has in each of its rows and columns.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LineCounts {
    /// For each row and column: the index in [`Gaps`] for its number of cells, and its bit offset
    /// from the corner.
    lines: [(u8, u8); 2 * LONGEST],
    count: usize,
}

impl LineCounts {
    /// `cells` are those of an [allowed](Piece::is_allowed) piece.
    pub(crate) const fn of(cells: u64) -> Self {
        let (mut counts, mut i) =
            (Self { lines: [(Gaps::NO_LINE as u8, 0); 2 * LONGEST], count: 0 }, 0);
        while i < 2 * SIDE {
            let (line, first, offset) =
                if i < SIDE { (TOP_ROW, 0, 8 * i) } else { (LEFT_COLUMN, LONGEST, i - SIDE) };
            let length = (cells & line << offset).count_ones() as usize;
            if length > 0 {
                counts.lines[counts.count] = ((first + length - 1) as u8, offset as u8);
                counts.count += 1;
            }
            i += 1;
        }
        counts
    }

    /// The corners where the piece completes at least one, two and three lines, valid where it
    /// fits. A piece that fits completes a line if it has as many cells there as the line has empty
    /// cells.
    #[inline(always)]
    pub(crate) fn completes(&self, gaps: &Gaps) -> [u64; 3] {
        let usual = self.completes_if_usual(|kind| gaps.0[kind]);
        let more = self.lines.iter().take(self.count).skip(USUAL_LINES);
        more.fold(usual, |counts, &(kind, offset)| {
            tally(counts, gaps.0[usize::from(kind)] >> offset)
        })
    }

    /// Whether the piece spans no more rows and columns than a dealt shape does.
    #[inline(always)]
    pub(crate) fn is_usual(&self) -> bool {
        self.count <= USUAL_LINES
    }

    /// [`completes`](Self::completes) for a [usual](Self::is_usual) piece. `gaps` gives the entries
    /// of [`Gaps`]. There is no branch, so it vectorises over boards.
    #[inline(always)]
    pub(crate) fn completes_if_usual(&self, gaps: impl Fn(usize) -> u64) -> [u64; 3] {
        let mut counts = [0; 3];
        for &(kind, offset) in &self.lines[..USUAL_LINES] {
            counts = tally(counts, gaps(usize::from(kind).min(Gaps::NO_LINE)) >> offset);
        }
        counts
    }
}

/// Adds 1 to the count of each of `corners`. The bitboards mark counts of at least 1, 2 and 3.
#[inline(always)]
fn tally([one, two, three]: [u64; 3], corners: u64) -> [u64; 3] {
    [one | corners, two | one & corners, three | two & corners]
}

#[cfg(test)]
mod tests {
    use bitgym_gym::Rng;

    use super::*;
    use crate::board::Lines;
    use crate::board::tests::random_board;

    #[test]
    fn the_table_is_that_of_the_rule_sheet() {
        let mut distinct = SHAPES.map(|shape| shape.piece.cells).to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        assert_eq!((distinct.len(), SHAPES.iter().map(|s| s.weight).sum()), (39, TOTAL_WEIGHT));
        assert_eq!(SHAPES.iter().filter(|shape| shape.piece.is_solid()).count(), 10);
        assert!(SHAPES.iter().all(|shape| !shape.piece.is_irregular()));
    }

    #[test]
    fn fits_and_completed_lines_equal_trying_each_corner() {
        let mut rng = Rng::new(0);
        for _ in 0..500 {
            let board = random_board(&mut rng);
            let any = Piece::new(random_board(&mut rng) & 0x1f_1f1f_1f1f | 1 << rng.below(5), 0);
            for piece in
                SHAPES.map(|shape| shape.piece).into_iter().chain([any, Piece::new(0xab, 0)])
            {
                let completes = LineCounts::of(piece.cells).completes(&Gaps::of(board));
                for at in 0..64 {
                    let inside = at % 8 + piece.width() <= 8 && at / 8 + piece.height() <= 8;
                    let fits = inside && piece.cells << at & board == 0;
                    assert_eq!(piece.fits(board) >> at & 1 != 0, fits);
                    let lines = completes.iter().filter(|&corners| corners >> at & 1 != 0).count();
                    let expected = Lines::of(board | piece.cells << at).count().min(3);
                    assert!(!fits || lines as u32 == expected);
                }
            }
        }
    }
}
