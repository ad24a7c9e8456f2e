//! Position files: JSON, and a plain drawing.

mod bitmap;
pub(crate) mod drawing;
pub(crate) mod json;
mod pieces;
mod settings;

use bitgym_gym::{Error, ParseError, Result};

use crate::state::State;

/// Detects the format from the text, so a file can have any name.
pub(crate) fn read(text: &str) -> Result<State, ParseError> {
    if bitgym_gym::json::is_json(text) { json::read(text) } else { drawing::read(text) }
}

pub(crate) fn write(state: &State, format: &str) -> Result<String> {
    match format {
        "json" => Ok(format!("{}\n", json::to_value(state))),
        "txt" => Ok(drawing::write(state)),
        _ => Err(Error::unknown("position format", format, ["json", "txt"])),
    }
}
