//! The canonical encodings of levels and of states.

use bitgym_gym::{Cell, Decoder, Encoder, Error, Grid, Level, Result, Size};

use crate::board::{Board, Puzzle};
use crate::rules::State;

impl<const N: usize> Board<N> {
    fn encode(&self, grid: &Grid<N>, size: Size, out: &mut Encoder) {
        self.layers().into_iter().for_each(|layer| grid.encode(layer, size, out));
    }

    /// Reads a board of `size`, and fills the rest of the grid with wall.
    fn decode(grid: &Grid<N>, size: Size, input: &mut Decoder<'_>) -> Result<Self> {
        let mut board = Self::default();
        for layer in board.layers_mut() {
            *layer = grid.decode(size, input)?;
        }
        if size != grid.size() {
            board.walls |= grid.all() - grid.rectangle(Cell::new(0, 0), size);
        }
        Ok(board)
    }
}

impl<const N: usize> Puzzle<N> {
    /// The stored form: the size, each layer in the order of [`Board::layers`], then a byte for each
    /// door's timer, in reading order.
    pub(crate) fn encode(&self, grid: &Grid<N>) -> Level {
        Level::new(self.size, |out| {
            self.board.encode(grid, self.size, out);
            self.board.doors.indices().for_each(|door| out.raw(&[self.timer(door)]));
        })
    }

    /// Reads and [checks](Self::check) the stored form.
    pub(crate) fn decode(grid: &Grid<N>, data: &[u8]) -> Result<Self> {
        let mut input = Decoder::new(data);
        let mut puzzle = Self::empty(input.size()?);
        puzzle.board = Board::decode(grid, puzzle.size, &mut input)?;
        for door in puzzle.board.doors.indices() {
            match input.raw(1)?[0] {
                0 => return Err(Error::Damaged("a door has no time left".into())),
                timer => puzzle.add_door(door, timer),
            }
        }
        input.finish()?;
        puzzle.check(grid).map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(puzzle)
    }
}

impl<const N: usize> State<N> {
    /// Writes a state as its board's layers, followed by its clock.
    pub(crate) fn encode(&self, grid: &Grid<N>, size: Size, out: &mut Encoder) {
        self.board.encode(grid, size, out);
        out.number(self.clock.into());
    }

    pub(crate) fn decode(
        grid: &Grid<N>,
        puzzle: &Puzzle<N>,
        input: &mut Decoder<'_>,
    ) -> Result<Self> {
        let board = Board::decode(grid, puzzle.size, input)?;
        let last_door = puzzle.timers.as_flattened().iter().fold(0, |a, &b| b.max(a));
        let clock = input.number_to(last_door.into())? as u8;
        let state = State::new(grid, puzzle, board, clock);
        if board.player.count() != 1 || state.board != board {
            return Err(Error::Damaged("this is no position of its level".into()));
        }
        Ok(state)
    }
}
