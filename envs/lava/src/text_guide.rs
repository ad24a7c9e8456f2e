//! How Lava is presented to a language model.

use bitgym_gym::{Symbol, TextGuide};

const RULES: &str = "You are the player. Collect every orb, then step on a goal to win.
- You move one cell: up, right, down or left. You cannot wait. A wall, a cracked_wall, a door and \
the edge of the board block you.
- Walking into a box pushes it, and any unbroken row of boxes behind it, unless the row is blocked. \
A box destroys the lava or water that it is pushed onto.
- After each move, water spreads to the four neighbouring cells, and then lava does. Walls, boxes \
and doors stop both, but cracked walls do not. Where one spreads into the other, the cell becomes a \
wall.
- Then each door_timer counts down by 1, and a door vanishes at 0.
- You lose if lava or a new wall is on your cell, if you cannot move, or if a new wall buries an orb \
or the last goal. Water does you no harm. A win counts before anything spreads, but not on lava.";

const SYMBOLS: &[Symbol] = &[
    Symbol::new("player", "@"),
    Symbol::new("goal", "G"),
    Symbol::new("wall", "#"),
    Symbol::new("cracked_wall", "I"),
    Symbol::new("box", "B"),
    Symbol::new("lava", "L"),
    Symbol::new("water", "A"),
    Symbol::new("orb", "*"),
    Symbol::new("door", "D"),
    Symbol::new("door_timer", ":"),
];

pub(crate) fn text_guide() -> TextGuide {
    TextGuide::new(RULES).with_symbols(SYMBOLS)
}
