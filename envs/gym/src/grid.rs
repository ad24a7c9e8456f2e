//! Maps the bits of a bitboard to the cells of a board.

use crate::{Bits, Cell, Decoder, Dir, Encoder, Error, Result, Size};

/// The geometry of bitboards on one size of board.
///
/// Cell `(x, y)` is bit `y × width + x`, with no gaps. That is also the order of an observation
/// plane, so a plane is its bitboard with each bit widened to a byte.
#[derive(Debug, Clone, Copy)]
pub struct Grid<const N: usize> {
    size: Size,
    all: Bits<N>,
    /// By direction: the cells that have a neighbour that way.
    inner: [Bits<N>; 4],
    /// By direction: the left shift and the right shift that move a cell that way. One of them is
    /// 0.
    stride: [(u32, u32); 4],
}

impl<const N: usize> Grid<N> {
    /// The grid of a board of `size`.
    ///
    /// # Panics
    ///
    /// If the size is not [valid](Size::is_valid) or has more than `64 × N` cells.
    pub fn new(size: Size) -> Self {
        assert!(size.is_valid() && size.area() <= 64 * N, "{size} does not fit {N} words");
        let Size { width, height } = size;
        let row = width as u32;
        let stride = [(0, row), (1, 0), (row, 0), (0, 1)];
        let mut grid = Self { size, all: Bits::EMPTY, inner: [Bits::EMPTY; 4], stride };
        grid.all = grid.rectangle(Cell::new(0, 0), size);
        grid.inner = [
            grid.rectangle(Cell::new(0, 1), Size::new(width, height - 1)),
            grid.rectangle(Cell::new(0, 0), Size::new(width - 1, height)),
            grid.rectangle(Cell::new(0, 0), Size::new(width, height - 1)),
            grid.rectangle(Cell::new(1, 0), Size::new(width - 1, height)),
        ];
        grid
    }

    /// The size of the board.
    #[inline(always)]
    pub fn size(&self) -> Size {
        self.size
    }

    /// This grid, or the same after a quarter turn if a board of `size` does not fit it as it is.
    pub fn oriented_for(&self, size: Size) -> Self {
        if self.size.holds(size) { *self } else { Self::new(self.size.turned()) }
    }

    /// Every cell of the board.
    #[inline(always)]
    pub fn all(&self) -> Bits<N> {
        self.all
    }

    /// The bit number of a cell.
    #[inline(always)]
    pub fn index(&self, cell: Cell) -> usize {
        cell.y * self.size.width + cell.x
    }

    /// The cell of a bit number.
    #[inline(always)]
    pub fn cell(&self, index: usize) -> Cell {
        Cell::new(index % self.size.width, index / self.size.width)
    }

    /// The bit number of the cell beside `index`, unless that is off the board.
    #[inline(always)]
    pub fn neighbour(&self, index: usize, dir: Dir) -> Option<usize> {
        let (up, down) = self.stride[dir as usize];
        self.inner[dir as usize].has(index).then(|| index + up as usize - down as usize)
    }

    /// The set that holds only `cell`.
    #[inline(always)]
    pub fn bit(&self, cell: Cell) -> Bits<N> {
        Bits::single(self.index(cell))
    }

    /// The cells of a set, in reading order.
    pub fn cells(&self, bits: Bits<N>) -> impl Iterator<Item = Cell> {
        bits.indices().map(|index| self.cell(index))
    }

    /// The rectangle of `size` whose top left is `corner`. It must lie on the board.
    pub fn rectangle(&self, corner: Cell, size: Size) -> Bits<N> {
        let (row, mut bits) = ((1u128 << size.width) - 1, Bits::EMPTY);
        for y in corner.y..corner.y + size.height {
            let index = self.index(Cell::new(corner.x, y));
            let placed = row << (index % 64);
            for (word, part) in bits.0.iter_mut().skip(index / 64).zip([placed, placed >> 64]) {
                *word |= part as u64;
            }
        }
        bits
    }

    /// Every cell moved one step. What would leave the board is dropped. It has no branch, so a
    /// direction that cannot be predicted costs nothing extra.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn shift(&self, bits: Bits<N>, dir: Dir) -> Bits<N> {
        let (up, down) = self.stride[dir as usize];
        (bits & self.inner[dir as usize]).shl(up).shr(down)
    }

    /// [`shift`](Self::shift) in the direction with this index, for cells that have a neighbour that
    /// way. It looks nothing up, so it vectorises over boards that each have a direction of their own.
    #[inline(always)]
    pub fn shift_inside(&self, bits: Bits<N>, dir: u64) -> Bits<N> {
        // The amount has 64 bits, as the words do, and is never 0.
        let by = if dir & 1 == 0 { self.size.width as u64 } else { 1 };
        let (back, onward) = (64u64.wrapping_sub(by) % 64, ((dir + 1) >> 1 & 1).wrapping_neg());
        Bits(std::array::from_fn(|i| {
            let from_below = if i == 0 { 0 } else { bits.0[i - 1] >> back };
            let from_above = if i + 1 == N { 0 } else { bits.0[i + 1] << back };
            (bits.0[i] << (by % 64) | from_below) & onward
                | (bits.0[i] >> (by % 64) | from_above) & !onward
        }))
    }

    /// [`shift`](Self::shift) in each direction, at half the cost of four calls.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn shifts(&self, bits: Bits<N>) -> [Bits<N>; 4] {
        let row = self.size.width as u32;
        [
            bits.shr(row),
            (bits & self.inner[Dir::Right as usize]).shl(1),
            bits.shl(row) & self.all,
            (bits & self.inner[Dir::Left as usize]).shr(1),
        ]
    }

    /// The cells that share a side with a cell of `bits`.
    #[inline(always)]
    pub fn beside(&self, bits: Bits<N>) -> Bits<N> {
        let [up, right, down, left] = self.shifts(bits);
        up | right | down | left
    }

    /// `from`, and every cell of `open` that a path through `open` joins to it.
    #[inline]
    pub fn flood(&self, mut from: Bits<N>, open: Bits<N>) -> Bits<N> {
        loop {
            let grown = from | self.beside(from) & open;
            if grown == from {
                return from;
            }
            from = grown;
        }
    }

    /// Writes the cells of `bits` that lie within `area`, the top left part of the board. The
    /// bytes depend on `area` and those cells alone, not on this grid, so padding never shows.
    ///
    /// The encoding is the number of cells, then whichever is shorter by that count: the gaps
    /// between their indices, or a bitmap.
    #[inline]
    pub fn encode(&self, bits: Bits<N>, area: Size, out: &mut Encoder) {
        match out.is_for_keys {
            true => out.raw(bits.0.map(u64::to_le_bytes).as_flattened()),
            false => self.encode_canonically(bits, area, out),
        }
    }

    fn encode_canonically(&self, mut bits: Bits<N>, area: Size, out: &mut Encoder) {
        if area != self.size {
            let inside = self.cells(bits & self.rectangle(Cell::new(0, 0), area));
            bits = inside.fold(Bits::EMPTY, |all, c| all | Bits::single(c.y * area.width + c.x));
        }
        let (count, bytes) = (bits.count(), area.area().div_ceil(8));
        out.number(count as u64);
        if count < bytes {
            let mut next = 0;
            for index in bits.indices() {
                out.number((index - next) as u64);
                next = index + 1;
            }
        } else {
            out.raw(&bits.0.map(u64::to_le_bytes).as_flattened()[..bytes]);
        }
    }

    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(&self, area: Size, input: &mut Decoder<'_>) -> Result<Bits<N>> {
        if !self.size.holds(area) {
            return Err(Error::Damaged(format!("a {area} board does not fit {}", self.size)));
        }
        let (cells, mut bits) = (area.area(), Bits::EMPTY);
        let (count, bytes) = (input.number_to(cells)?, cells.div_ceil(8));
        let mut end = 0;
        if count < bytes {
            for _ in 0..count {
                end += input.number_to(cells)? + 1;
                bits |= Bits::single(end - 1);
            }
        } else {
            for (i, &byte) in input.raw(bytes)?.iter().enumerate() {
                bits.0[i / 8] |= u64::from(byte) << (i % 8 * 8);
                end = 8 * i + 8 - byte.leading_zeros() as usize;
            }
        }
        if end > cells || bits.count() != count {
            return Err(Error::Damaged(format!("a set of cells does not fit its {area} board")));
        }
        if area.width != self.size.width {
            let cells = bits.indices().map(|i| Cell::new(i % area.width, i / area.width));
            bits = cells.fold(Bits::EMPTY, |all, cell| all | self.bit(cell));
        }
        Ok(bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rng;

    fn scatter(size: Size, rng: &mut Rng) -> Vec<Cell> {
        let density = [2, 30, 100][rng.below(3)];
        size.cells().filter(|_| rng.percent(density)).collect()
    }

    fn set<const N: usize>(grid: &Grid<N>, cells: impl IntoIterator<Item = Cell>) -> Bits<N> {
        cells.into_iter().fold(Bits::EMPTY, |all, cell| all | grid.bit(cell))
    }

    #[test]
    fn shifts_move_each_cell_one_step_on_every_size() {
        let mut rng = Rng::new(0);
        for Cell { x, y } in Size::new(32, 32).cells() {
            let size = Size::new(x + 1, y + 1);
            let (grid, cells) = (Grid::<16>::new(size), scatter(size, &mut rng));
            let bits = set(&grid, cells.iter().copied());
            for (dir, (dx, dy)) in Dir::ALL.into_iter().zip([(0, -1), (1, 0), (0, 1), (-1, 0)]) {
                let step =
                    |c: &Cell| Cell::new(c.x.wrapping_add_signed(dx), c.y.wrapping_add_signed(dy));
                let moved = set(&grid, cells.iter().map(step).filter(|c| c.x <= x && c.y <= y));
                assert_eq!(grid.shift(bits, dir), moved, "{size} {dir:?}");
                assert_eq!(grid.shifts(bits)[dir as usize], moved, "{size} {dir:?}");
            }
        }
    }

    #[test]
    fn the_encoding_does_not_depend_on_the_grid() {
        let mut rng = Rng::new(1);
        for _ in 0..500 {
            let area = Size::new(rng.range(1..=16), rng.range(1..=12));
            let padded = Size::new(rng.range(area.width..=32), rng.range(area.height..=32));
            let (tight, loose) = (Grid::<3>::new(area), Grid::<16>::new(padded));
            let cells = scatter(area, &mut rng);
            let padding = loose.all() - loose.rectangle(Cell::new(0, 0), area);
            let (mut a, mut b) = (Encoder::default(), Encoder::default());
            tight.encode(set(&tight, cells.iter().copied()), area, &mut a);
            loose.encode(set(&loose, cells.iter().copied()) | padding, area, &mut b);
            assert_eq!(a.bytes(), b.bytes());
            let decoded = loose.decode(area, &mut Decoder::new(a.bytes())).unwrap();
            assert_eq!(loose.cells(decoded).collect::<Vec<_>>(), cells);
        }
    }

    #[test]
    fn cells_off_the_board_are_refused() {
        let area = Size::new(3, 3);
        for bytes in [&[1, 9][..], &[2, 1, 2], &[3, 1, 1], &[10]] {
            assert!(Grid::<1>::new(area).decode(area, &mut Decoder::new(bytes)).is_err());
        }
    }
}
