//! Files that hold several levels, and the notations in which players write their moves.

use crate::{Action, Level, ParseError, Result};

/// One of the levels in a file, or the reason why it could not be read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LevelEntry {
    /// What the file calls it.
    pub title: Option<String>,
    /// The level. Its name is set by the reader's caller.
    pub level: Result<Level, ParseError>,
}

impl LevelEntry {
    /// An entry with this title.
    pub fn new(title: Option<String>, level: Result<Level, ParseError>) -> Self {
        Self { title, level }
    }

    /// The level of a file that has to have exactly one.
    pub fn only(entries: Vec<Self>) -> Result<Level, ParseError> {
        match <[Self; 1]>::try_from(entries) {
            Ok([entry]) => entry.level,
            Err(entries) => {
                let count = entries.len();
                entries.into_iter().try_for_each(|entry| entry.level.map(drop))?;
                Err(ParseError::new(format!("there are {count} levels here, where one is wanted")))
            }
        }
    }
}

/// The way in which a game's players write down a sequence of actions, such as Sokoban's LURD.
pub trait Notation {
    /// Its name in lower case, which is also its field in JSON output.
    fn name(&self) -> &'static str;

    /// The actions of a text, or `None` if it is not in this notation.
    fn read(&self, text: &str) -> Option<Vec<Action>>;

    /// Writes actions that are played from the start of `level`.
    fn write(&self, level: &Level, actions: &[Action]) -> Result<String>;
}
