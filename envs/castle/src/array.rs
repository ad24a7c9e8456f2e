//! A floor plan as an array. A key or a door is the number of its letter, from 1.

use std::array::from_fn;

use bitgym_gym::Edit::{Move, Toggle};
use bitgym_gym::{ArrayForm, Edit, Error, Grid, Level, LevelArray, Plane, Result};

use crate::board::{FloorPlan, LETTERS, MAX_GUARDS, WORDS};

const PLANES: [Plane; 7] = [
    Plane::flag("wall"),
    Plane::flag("entrance"),
    Plane::flag("exit"),
    Plane::flag("prisoner"),
    Plane::flag("guard"),
    Plane::counter("key", LETTERS as u8),
    Plane::counter("door", LETTERS as u8),
];
const FLAGS: usize = 5;

/// The exit and the doors stay, since they belong in gaps of the walls.
const EDITS: [Edit; 6] = [Toggle(0), Toggle(0), Move(1), Move(3), Move(4), Move(5)];

pub(crate) const FORM: ArrayForm = ArrayForm::new(&PLANES, write, read, &EDITS);

/// The plane and the value of one of the plan's layers.
fn place(layer: usize) -> (usize, u8) {
    match layer.checked_sub(FLAGS) {
        None => (layer, 1),
        Some(rest) => (FLAGS + rest / LETTERS, 1 + (rest % LETTERS) as u8),
    }
}

fn write(level: &Level, array: &mut LevelArray) -> Result<()> {
    let plan = FloorPlan::<WORDS>::decode(&Grid::new(level.size()), level.data())?;
    (0..)
        .map(place)
        .zip(plan.layers())
        .for_each(|((plane, value), it)| array.set(plane, it, value));
    Ok(())
}

fn read(array: &LevelArray) -> Result<Level> {
    let (grid, layers) = (Grid::<WORDS>::new(array.size()), from_fn(place));
    let level = FloorPlan::new(array.size(), layers.map(|(plane, it)| array.cells(plane, it)))
        .encode(&grid);
    FloorPlan::decode(&grid, level.data()).map(|_| level.clone()).map_err(|_| {
        Error::Invalid(format!(
            "a plan has one entrance, at most one exit and {MAX_GUARDS} guards, and one thing in a cell"
        ))
    })
}
