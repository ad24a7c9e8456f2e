//! A level as an array: a plane for each entity, in which a door is its timer.

use bitgym_gym::Edit::{Move, Toggle};
use bitgym_gym::{ArrayForm, Bits, Edit, Error, Grid, Level, LevelArray, Plane, Result};

use crate::board::Entity::{Box, Cracked, Door, Goal, Lava, Orb, Player, Wall, Water};
use crate::board::Puzzle;

const PLANES: [Plane; 9] = [
    Plane::flag("player"),
    Plane::flag("goal"),
    Plane::flag("wall"),
    Plane::flag("cracked_wall"),
    Plane::flag("box"),
    Plane::flag("lava"),
    Plane::flag("water"),
    Plane::flag("orb"),
    Plane::counter("door_timer", u8::MAX),
];

/// Only walls are added freely, or a few generations would fill the board with fluids.
const EDITS: [Edit; 11] = [
    Toggle(Wall as usize),
    Toggle(Wall as usize),
    Move(Wall as usize),
    Move(Player as usize),
    Move(Goal as usize),
    Move(Cracked as usize),
    Move(Box as usize),
    Move(Lava as usize),
    Move(Water as usize),
    Move(Orb as usize),
    Move(Door as usize),
];

pub(crate) const FORM: ArrayForm = ArrayForm::new(&PLANES, write, read, &EDITS);

fn write(level: &Level, array: &mut LevelArray) -> Result<()> {
    let puzzle = Puzzle::<16>::decode(&Grid::new(level.size()), level.data())?;
    (0..).zip(puzzle.board.layers()).for_each(|(plane, cells)| array.set(plane, cells, 1));
    for door in puzzle.board.doors.indices() {
        array.set(Door as usize, Bits::<16>::single(door), puzzle.timer(door));
    }
    Ok(())
}

fn read(array: &LevelArray) -> Result<Level> {
    let (grid, mut puzzle) = (Grid::<16>::new(array.size()), Puzzle::empty(array.size()));
    (0..).zip(puzzle.board.layers_mut()).for_each(|(plane, cells)| *cells = array.cells(plane, 1));
    array.values(Door as usize).for_each(|(door, timer)| puzzle.add_door(door, timer));
    puzzle.check(&grid).map_err(|error| Error::Invalid(error.to_string()))?;
    Ok(puzzle.encode(&grid))
}
