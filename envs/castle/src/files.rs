//! Floor plans as text, with one character per cell.

use bitgym_gym::drawing::Alphabet;
use bitgym_gym::{Bits, Error, Grid, Level, ParseError, Result};

use crate::board::{FloorPlan, MAX_GUARDS, SYMBOLS, WORDS};

const ALPHABET: Alphabet = Alphabet::new(
    |symbol| symbol == '.' || SYMBOLS.contains(&symbol),
    "a cell is . floor, # wall, S the entrance, X the exit, P prisoner, G guard, a to d a key, \
     or A to D a door",
);

pub(crate) fn read(text: &str) -> Result<Level, ParseError> {
    let drawing = ALPHABET.read(text, text.lines())?;
    let grid = Grid::<WORDS>::new(drawing.size());
    let mut layers = [Bits::EMPTY; SYMBOLS.len()];
    for cell in drawing.size().cells() {
        // The cells past the end of a short row are wall.
        let symbol = drawing.get(cell).unwrap_or('#');
        let Some(layer) = SYMBOLS.iter().position(|&known| known == symbol) else { continue };
        let cause = match (symbol, layers[layer].count()) {
            ('S', 1) => "a second entrance: a plan has only one".to_owned(),
            ('X', 1) => "a second exit: a plan has only one".to_owned(),
            ('G', MAX_GUARDS) => format!("a plan has at most {MAX_GUARDS} guards"),
            _ => {
                layers[layer].insert(grid.index(cell));
                continue;
            }
        };
        return Err(drawing.fault(cell, cause));
    }
    let plan = FloorPlan::new(drawing.size(), layers);
    if plan.entrance.is_empty() {
        return Err(ParseError::new("the plan has no entrance: mark one cell `S`"));
    }
    Ok(plan.encode(&grid))
}

pub(crate) fn write(level: &Level, format: &str) -> Result<String> {
    let grid = Grid::<WORDS>::new(level.size());
    match format {
        "txt" => Ok(FloorPlan::decode(&grid, level.data())?.to_text(&grid)),
        _ => Err(Error::unknown("level format", format, ["txt"])),
    }
}
