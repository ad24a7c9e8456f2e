//! Level files: the original game's JSON, and the text grid that people type.

mod builder;
mod grid;
pub(crate) mod json;

use bitgym_gym::{Error, Grid, Level, ParseError, Result};

use self::builder::WORDS;
use crate::board::Puzzle;

/// Detects the format from the text, so a file can have any name.
pub(crate) fn read(text: &str) -> Result<Level, ParseError> {
    if bitgym_gym::json::is_json(text) { json::read(text) } else { grid::read(text) }
}

pub(crate) fn write(level: &Level, format: &str) -> Result<String> {
    let grid = Grid::<WORDS>::new(level.size());
    let puzzle = Puzzle::decode(&grid, level.data())?;
    match format {
        "json" => Ok(json::write(&grid, &puzzle)),
        "txt" => grid::write(&grid, &puzzle),
        _ => Err(Error::unknown("level format", format, ["json", "txt"])),
    }
}
