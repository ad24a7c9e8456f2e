//! How Sokoban is presented to a language model.

use bitgym_gym::{Symbol, TextGuide};

const RULES: &str = "You are the player. Push every box onto a target to win.
- You move one cell: up, right, down or left. A wall and the edge of the board block you.
- Walking into a box pushes it by one cell, unless a wall, the edge or another box is behind it.
- You cannot pull, so a box in a corner stays there.";

const SYMBOLS: &[Symbol] = &[
    Symbol::new("player", "@"),
    Symbol::new("box", "$"),
    Symbol::new("target", "T"),
    Symbol::new("wall", "#"),
];

pub(crate) fn text_guide() -> TextGuide {
    TextGuide::new(RULES).with_symbols(SYMBOLS)
}
