//! Ponds as text: a character a cell.

use bitgym_gym::drawing::{self, Alphabet};
use bitgym_gym::{Bits, Grid, Level, ParseError, Result};

use crate::board::Board;

const ALPHABET: Alphabet =
    Alphabet::new(|symbol| ".#SF".contains(symbol), "a cell is . ice, # rock, S start or F flag");

pub(crate) fn read(text: &str) -> Result<Level, ParseError> {
    let drawing = ALPHABET.read_rectangle(text, text.lines())?;
    let (size, grid) = (drawing.size(), Grid::new(drawing.size()));
    let all = |symbol| {
        let cells = size.cells().filter(|&cell| drawing.get(cell) == Some(symbol));
        Bits::union(cells.map(|cell| grid.bit(cell)))
    };
    Ok(Board { size, ice: grid.all() - all('#'), start: all('S'), flag: all('F') }.encode(&grid))
}

pub(crate) fn write(level: &Level) -> Result<String> {
    let grid = Grid::new(level.size());
    let board = Board::decode(&grid, level.data())?;
    let layers = [(board.start, 'S'), (board.flag, 'F'), (board.ice, '.')];
    Ok(drawing::write(board.size, |cell| {
        layers.iter().find(|(cells, _)| cells.has(grid.index(cell))).map_or('#', |layer| layer.1)
    }))
}
