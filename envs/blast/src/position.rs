//! A board and a tray, apart from any environment.

use std::fmt;
use std::str::FromStr;

use bitgym_gym::{Env, Isa, ParseError, text};

use crate::files;
use crate::solve::{self, Objective, Round};
use crate::state::State;

/// A board and a tray, with the numbers that decide what a move scores.
///
/// It parses from either format of position file, and displays as the plain-text one. A board is
/// 64 bits, and cell `(x, y)` is bit `8 × y + x`.
#[derive(Debug, Clone)]
pub struct Position {
    state: State,
    isa: Isa,
}

impl Position {
    /// The position of a Blast environment, which reveals nothing of future pieces. Returns `None`
    /// for another game, or for numbers above the limits of a position file.
    pub fn of(env: &dyn Env) -> Option<Self> {
        let state = files::json::read(&env.describe().to_string()).ok()?;
        Some(Self { state, isa: env.task().isa() })
    }

    /// The blocks.
    pub fn board(&self) -> u64 {
        self.state.field.board
    }

    /// The cells of each piece, in the top left corner of a board. A used slot has none.
    pub fn tray(&self) -> [u64; 3] {
        self.state.tray.map(|piece| piece.cells)
    }

    /// The best way to play out the tray, over every order and position.
    pub fn solve(&self, objective: Objective) -> Round {
        solve::best_round(&self.state, objective, self.isa).0
    }

    /// Every distinct end of the round, where the tray is empty or no piece fits. Of the rounds
    /// that place as many pieces and leave the same blocks and jewels, only the best scoring is
    /// listed. An open board can have over 30,000 ends.
    pub fn end_boards(&self) -> Vec<Round> {
        solve::end_boards(&self.state)
    }
}

impl FromStr for Position {
    type Err = ParseError;

    fn from_str(file: &str) -> Result<Self, ParseError> {
        let isa = Isa::detect().map_err(ParseError::new)?;
        Ok(Self { state: files::read(&text::normalize(file))?, isa })
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&files::drawing::write(&self.state))
    }
}
