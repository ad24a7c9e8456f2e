//! What the editor draws a level with.

use bitgym_gym::{Brush, Palette};

use crate::scene::{BOX, FLOOR, PLAYER, TARGET, WALL};

const TARGETS: usize = 2;
const WALLS: usize = 3;

pub(crate) fn palette() -> Palette {
    let brushes = [
        Brush::new("wall", WALLS, [&WALL]),
        Brush::new("box", 1, [&BOX]).with_count(1..=usize::MAX),
        Brush::new("player", 0, [&PLAYER]).with_count(1..=1),
        Brush::new("target", TARGETS, [&TARGET]),
    ];
    Palette::new(crate::array::FORM, &FLOOR, brushes)
        .sharing(|one, other| [one, other].contains(&TARGETS) && ![one, other].contains(&WALLS))
}
