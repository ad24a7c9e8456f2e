//! Level files: the original game's JSON, and the text grid that people type.

mod builder;
mod grid;
pub(crate) mod json;

use bitgym_gym::{Error, Grid, Level, ParseError, Result};

use self::builder::WORDS;
use crate::board::Plan;

/// Reads either format. Which one it is shows in the text, so a file can have any name.
pub(crate) fn read(text: &str) -> Result<Level, ParseError> {
    if bitgym_gym::json::is_json(text) { json::read(text) } else { grid::read(text) }
}

pub(crate) fn write(level: &Level, format: &str) -> Result<String> {
    let grid = Grid::<WORDS>::new(level.size());
    let plan = Plan::decode(&grid, level.data())?;
    match format {
        "json" => Ok(json::write(&grid, &plan)),
        "txt" => grid::write(&grid, &plan),
        _ => Err(Error::unknown("level format", format, ["json", "txt"])),
    }
}
