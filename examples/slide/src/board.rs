//! A level, and its stored form.

use bitgym_gym::{Bits, Decoder, Error, Grid, Level, Result, Size};

/// Enough for 32×32. A game that is to be fast is generic over this, and picks it in `rules`.
pub(crate) const WORDS: usize = 16;

pub(crate) type Cells = Bits<WORDS>;

pub(crate) struct Board {
    /// Its own size. The grid may be larger, with no ice in the rest.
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

    /// The bytes may come from anyone's replay file.
    pub(crate) fn decode(grid: &Grid<WORDS>, data: &[u8]) -> Result<Self> {
        let mut input = Decoder::new(data);
        let size = input.size()?;
        let mut cells = || grid.decode(size, &mut input);
        let (ice, start, flag) = (cells()?, cells()?, cells()?);
        input.finish()?;
        let board = Self { size, ice, start, flag };
        if !board.is_place(grid, start) || !board.is_place(grid, flag) || start == flag {
            return Err(Error::Invalid("a pond has one start and one flag, beside ice".into()));
        }
        Ok(board)
    }

    /// Whether this is one cell of ice, from which there is a move.
    pub(crate) fn is_place(&self, grid: &Grid<WORDS>, cell: Cells) -> bool {
        cell.count() == 1 && cell.meets(self.ice) && grid.neighbours(cell).meets(self.ice)
    }
}
