//! What the editor draws a floor plan with.

use bitgym_gym::{Brush, Palette};

use crate::board::{LETTERS, MAX_GUARDS, door_name, key_name};
use crate::scene::{DOORS, EXIT, FLOOR, GUARDS, KEYS, PLAYER, PRISONER, WALL};

pub(crate) fn palette() -> Palette {
    let brushes = [
        Brush::new("wall", 0, [&WALL]),
        Brush::new("entrance", 1, [&PLAYER[0][1]]).with_count(1..=1),
        Brush::new("exit", 2, [&EXIT]).with_count(1..=1),
        Brush::new("prisoner", 3, [&PRISONER]),
        Brush::new("guard", 4, [&GUARDS[0][0]]).with_count(0..=MAX_GUARDS),
        Brush::new("key", 5, &KEYS).with_labels((0..LETTERS).map(key_name)),
        Brush::new("door", 6, &DOORS).with_labels((0..LETTERS).map(door_name)),
    ];
    Palette::new(crate::array::FORM, &FLOOR, brushes)
}
