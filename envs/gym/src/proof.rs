//! What a game's prover says of a level without playing it.

use std::fmt;

use serde::Serialize;

use crate::{Budget, Cell};

/// The answer of [`Definition::prove`](crate::Definition::prove). The default says nothing, and
/// leaves the question to a search.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Proof {
    /// Whether the level is known to be good, so that a search could only add its par.
    pub accepted: bool,
    /// Why the level is no good, if that is known.
    pub rejection: Option<Rejection>,
    /// What the prover counted, such as the keys.
    pub details: serde_json::Map<String, serde_json::Value>,
}

impl Proof {
    /// The level is good.
    pub fn accept() -> Self {
        Self { accepted: true, ..Self::default() }
    }

    /// The level is no good.
    pub fn reject(rejection: Rejection) -> Self {
        Self { rejection: Some(rejection), ..Self::default() }
    }

    /// What to spend on the level's par where that is a side matter: no more than a moment, if the
    /// level is accepted without it.
    pub fn budget_for_par(&self, budget: Budget) -> Budget {
        if self.accepted { budget.states(2_000_000) } else { budget }
    }

    /// Adds a figure to the details.
    pub fn with(mut self, name: &str, value: impl Into<serde_json::Value>) -> Self {
        self.details.insert(name.to_owned(), value.into());
        self
    }
}

/// Why a level that could be read is no good.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rejection {
    /// The cause, in words.
    pub reason: String,
    /// The cells that the player cannot get to.
    pub cut_off: Vec<Cell>,
    /// The board, and beside it a copy with `!` in those cells.
    pub map: String,
}

impl Rejection {
    /// `board` is a line a row and a character a cell.
    pub fn new(reason: impl Into<String>, board: &str, cut_off: Vec<Cell>) -> Self {
        let line = |(y, row): (usize, &str)| {
            let mark = |(x, symbol)| if cut_off.contains(&Cell::new(x, y)) { '!' } else { symbol };
            let marked: String = row.chars().enumerate().map(mark).collect();
            if cut_off.is_empty() { format!("{row}\n") } else { format!("{row}   {marked}\n") }
        };
        let map = board.lines().enumerate().map(line).collect();
        Self { reason: reason.into(), cut_off, map }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)?;
        self.map.lines().try_for_each(|line| write!(f, "\n  {line}"))?;
        if self.cut_off.is_empty() { Ok(()) } else { f.write_str("\n  ! marks what is cut off") }
    }
}
