//! LURD: a letter for each move, in upper case for a push.

use bitgym_gym::{Action, Dir, Grid, Level, Notation, Result};

use crate::board::Board;
use crate::rules::State;

/// By action.
const LETTERS: &str = "urdl";

pub(crate) struct Lurd;

impl Notation for Lurd {
    fn name(&self) -> &'static str {
        "lurd"
    }

    /// Case is ignored, as many programs write every move in one case. So is white space.
    fn read(&self, text: &str) -> Option<Vec<Action>> {
        let letters = text.chars().filter(|letter| !letter.is_whitespace());
        letters.map(|letter| Some(LETTERS.find(letter.to_ascii_lowercase())? as Action)).collect()
    }

    fn write(&self, level: &Level, actions: &[Action]) -> Result<String> {
        let grid = Grid::<16>::new(level.size());
        let mut state = State::new(&grid, Board::from_data(&grid, level.data())?.0);
        let letter = |&action: &Action| {
            let (boxes, letter) = (state.board.boxes, LETTERS.as_bytes()[usize::from(action % 4)]);
            state.advance(&grid, Dir::from_index(usize::from(action % 4)));
            char::from(if state.board.boxes == boxes {
                letter
            } else {
                letter.to_ascii_uppercase()
            })
        };
        Ok(actions.iter().map(letter).collect())
    }
}
