//! A level, and its stored form.

use bitgym_gym::{Bits, Decoder, Error, Grid, Level, Result, Size};

/// The 64-bit words of a bitboard, enough for 32×32 cells. A faster game is generic over this
/// number, and picks the smallest that fits in `Definition::rules`.
pub(crate) const WORDS: usize = 16;

pub(crate) type Cells = Bits<WORDS>;

pub(crate) struct Board {
    /// The level's own size. A task may pad it to a larger grid, where the padding has no ice.
    pub size: Size,
    pub ice: Cells,
    pub start: Cells,
    pub flag: Cells,
}

impl Board {
    pub(crate) fn encode(&self, grid: &Grid<WORDS>) -> Level {
        Level::new(self.size, |out| {
            for cells in [self.ice, self.start, self.flag] {
                grid.encode(cells, self.size, out);
            }
        })
    }

    /// The bytes may come from anyone's replay file, so everything is checked.
    pub(crate) fn decode(grid: &Grid<WORDS>, data: &[u8]) -> Result<Self> {
        let mut input = Decoder::new(data);
        let size = input.size()?;
        let mut cells = || grid.decode(size, &mut input);
        let (ice, start, flag) = (cells()?, cells()?, cells()?);
        input.finish()?;
        let board = Self { size, ice, start, flag };
        if !board.can_stand_on(grid, start) || !board.can_stand_on(grid, flag) || start == flag {
            return Err(Error::Invalid("a pond has one start and one flag, beside ice".into()));
        }
        Ok(board)
    }

    /// Whether `cell` is a single cell of ice, from which there is a legal move.
    pub(crate) fn can_stand_on(&self, grid: &Grid<WORDS>, cell: Cells) -> bool {
        cell.count() == 1 && cell.meets(self.ice) && grid.beside(cell).meets(self.ice)
    }
}
