//! A level as an array: the planes of its first observation.

use std::array::from_fn;

use bitgym_gym::Edit::{Move, Toggle};
use bitgym_gym::{ArrayForm, Error, Grid, Level, LevelArray, Result};

use crate::board::{Board, PLANES};

pub(crate) const FORM: ArrayForm =
    ArrayForm::new(&PLANES, write, read, &[Move(0), Move(1), Move(2), Toggle(3), Toggle(3)]);

fn write(level: &Level, array: &mut LevelArray) -> Result<()> {
    let (board, _) = Board::<16>::from_data(&Grid::new(level.size()), level.data())?;
    (0..).zip(board.layers()).for_each(|(plane, cells)| array.set(plane, cells, 1));
    Ok(())
}

fn read(array: &LevelArray) -> Result<Level> {
    let (grid, board) =
        (Grid::<16>::new(array.size()), Board::from_layers(from_fn(|it| array.cells(it, 1))));
    board.check_start(&grid).map_err(|flaw| Error::Invalid(flaw.to_string()))?;
    Ok(board.to_level(&grid, array.size()))
}
