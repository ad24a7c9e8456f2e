//! Level files: Boxoban's, and the XSB and SOK collections of players.

mod collection;
mod lurd;
mod rows;

use bitgym_gym::{Cell, Grid, Level, Result, Size, drawing};

pub(crate) use self::collection::read;
pub(crate) use self::lurd::Lurd;
use crate::board::Board;

pub(crate) fn write(level: &Level) -> Result<String> {
    let grid = Grid::<16>::new(level.size());
    let (board, size) = Board::from_data(&grid, level.data())?;
    Ok(draw(&grid, &board, size))
}

pub(crate) fn draw<const N: usize>(grid: &Grid<N>, board: &Board<N>, size: Size) -> String {
    // Spaces at the end of a line do not survive, so a board with no outer wall has dashes.
    let inner = Size::new(size.width.saturating_sub(2), size.height.saturating_sub(2));
    let is_enclosed =
        inner.is_valid() && (board.floor(grid) - grid.rectangle(Cell::new(1, 1), inner)).is_empty();
    drawing::write(size, |cell| match board.layers().map(|layer| layer.has(grid.index(cell))) {
        [_, _, _, true] => '#',
        [true, _, true, _] => '+',
        [true, ..] => '@',
        [_, true, true, _] => '*',
        [_, true, ..] => '$',
        [_, _, true, _] => '.',
        _ if is_enclosed => ' ',
        _ => '-',
    })
}
