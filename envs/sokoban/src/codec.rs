//! The canonical encodings of levels and of states.

use bitgym_gym::{Cell, Decoder, Encoder, Error, Grid, Level, Result, Size};

use crate::board::Board;

impl<const N: usize> Board<N> {
    /// The stored form of a level: its size, and then each of the [`layers`](Self::layers).
    pub(crate) fn to_level(self, grid: &Grid<N>, size: Size) -> Level {
        Level::new(size, |out| self.layers().into_iter().for_each(|it| grid.encode(it, size, out)))
    }

    /// Reads and checks the stored form, and fills the rest of the grid with wall.
    pub(crate) fn from_data(grid: &Grid<N>, data: &[u8]) -> Result<(Self, Size)> {
        let mut input = Decoder::new(data);
        let size = input.size()?;
        let mut layer = || grid.decode(size, &mut input);
        let mut board = Self::from_layers([layer()?, layer()?, layer()?, layer()?]);
        input.finish()?;
        if size != grid.size() {
            board.walls |= grid.all() - grid.rectangle(Cell::new(0, 0), size);
        }
        board.check_start(grid).map_err(|flaw| Error::Invalid(flaw.to_string()))?;
        Ok((board, size))
    }

    /// Writes a state as the two layers that change.
    pub(crate) fn encode(&self, grid: &Grid<N>, size: Size, out: &mut Encoder) {
        grid.encode(self.player, size, out);
        grid.encode(self.boxes, size, out);
    }

    /// Reads a state of the level that starts with this board.
    pub(crate) fn decode(
        &self,
        grid: &Grid<N>,
        size: Size,
        input: &mut Decoder<'_>,
    ) -> Result<Self> {
        let (player, boxes) = (grid.decode(size, input)?, grid.decode(size, input)?);
        let state = Self { player, boxes, ..*self };
        state.check_position(grid).map_err(|flaw| Error::Damaged(flaw.to_string()))?;
        Ok(state)
    }
}
