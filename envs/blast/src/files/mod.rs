//! Position files: JSON, and a plain drawing.

pub(crate) mod drawing;
pub(crate) mod json;
mod notes;
mod sketch;

use bitgym_gym::{Error, ParseError, Result};

use crate::board::{LONGEST, Lines, SIDE, cell};
use crate::codec::{MOST_COUNT, MOST_SCORE};
use crate::piece::Piece;
use crate::rules::{Offer, State};

/// Reads either format. Which one it is shows in the text, so a file can have any name.
pub(crate) fn read(text: &str) -> Result<State, ParseError> {
    if bitgym_gym::json::is_meant(text) { json::read(text) } else { drawing::read(text) }
}

pub(crate) fn write(state: &State, format: &str) -> Result<String> {
    match format {
        "json" => Ok(format!("{}\n", json::to_value(state))),
        "txt" => Ok(drawing::write(state)),
        _ => Err(Error::unknown("position format", format, ["json", "txt"])),
    }
}

/// A part of the text, and what is wrong with it.
type Fault<'a> = (&'a str, String);

/// What a file starts from. It has a tray, so its round is under way.
const DEFAULTS: State = State { round: 1, ..State::NEW };

/// The keys beside the board and the tray.
const KEYS: [&str; 8] =
    ["score", "combo", "revives", "all_clears", "round", "cooldown", "cleared", "offer"];

/// Sets what one of the [`KEYS`] stands for.
fn set(state: &mut State, key: &str, value: &str) -> Result<(), String> {
    let value = value.trim().to_lowercase();
    let number = |most: u64| {
        let number = bitgym_gym::text::whole_number(&value).and_then(|n| u64::try_from(n).ok());
        number
            .filter(|&n| n <= most)
            .ok_or(format!("`{key}` must be a whole number from 0 to {most}"))
    };
    let count = || number(MOST_COUNT.into()).map(|count| count as u32);
    let switch = || match value.as_str() {
        "true" | "yes" => Ok(true),
        "false" | "no" => Ok(false),
        _ => number(1)
            .map(|n| n == 1)
            .map_err(|_| format!("`{key}` must be true or false, or 1 or 0")),
    };
    match (key, value.as_str()) {
        ("score", _) => state.set_score(number(MOST_SCORE)?),
        ("combo", _) => state.table.combo = count()?,
        ("revives", _) => state.revives = count()?,
        ("all_clears", _) => state.table.all_clears = count()?,
        ("round", _) => state.round = count()?,
        ("cooldown", _) => state.cooldown = switch()?,
        ("cleared", _) => state.cleared = switch()?,
        (_, "none" | "null") => state.offer = None,
        (_, "revive") => state.offer = Some(Offer::Revive),
        (_, "combo") => state.offer = Some(Offer::Combo),
        _ => return Err("`offer` must be revive, combo or none".into()),
    }
    Ok(())
}

/// The value of each of the [`KEYS`].
fn values(state: &State) -> [serde_json::Value; 8] {
    let State { table, score, revives, round, cooldown, cleared, offer, .. } = *state;
    let (combo, all_clears, cooldown) = (table.combo, table.all_clears, u8::from(cooldown));
    let offer = serde_json::json!(offer);
    [
        score.into(),
        combo.into(),
        revives.into(),
        all_clears.into(),
        round.into(),
        cooldown.into(),
        cleared.into(),
        offer,
    ]
}

/// Blocks and jewels as they are read, a cell at a time.
#[derive(Clone, Copy, Default)]
struct Picture {
    cells: u64,
    jewels: u64,
}

/// Whether a symbol is a block, and whether it has a jewel.
fn meaning(symbol: char) -> Option<(bool, bool)> {
    match symbol {
        '.' | '-' | '_' | '0' | '·' | '□' => Some((false, false)),
        '#' | 'X' | 'x' | '1' | '■' | '█' => Some((true, false)),
        '*' => Some((true, true)),
        _ => None,
    }
}

impl Picture {
    fn paint(&mut self, x: usize, y: usize, symbol: char) -> Result<(), String> {
        let unknown =
            || format!("unknown symbol `{symbol}`: a cell is . empty, # a block or * a jewel");
        let (block, jewel) = meaning(symbol).ok_or_else(unknown)?;
        if block && x.max(y) >= SIDE {
            return Err(too_large());
        }
        if block {
            self.cells |= 1 << (SIDE * y + x);
            self.jewels |= u64::from(jewel) << (SIDE * y + x);
        }
        Ok(())
    }

    fn piece(self) -> Result<Piece, String> {
        Some(Piece::new(self.cells, self.jewels)).filter(Piece::is_allowed).ok_or_else(too_large)
    }

    /// A piece written on one line, with `/` between its rows.
    fn piece_of(line: &str) -> Result<Piece, String> {
        let (mut picture, mut width) = (Self::default(), None);
        for (y, row) in line.split('/').map(str::trim).enumerate() {
            row.chars().enumerate().try_for_each(|(x, symbol)| picture.paint(x, y, symbol))?;
            let (length, width) = (row.chars().count(), *width.get_or_insert(row.chars().count()));
            if length != width {
                return Err(uneven(y, length, width));
            }
        }
        picture.piece()
    }

    /// The first full line, if there is one: the row to point at, and the complaint.
    fn full_line(self) -> Option<(usize, String)> {
        let lines = Lines::of(self.cells);
        let place = cell(
            if lines.rows != 0 { lines.rows } else { lines.columns }.trailing_zeros() as usize
        );
        let line = if lines.rows != 0 {
            format!("row {}", place.y + 1)
        } else {
            format!("column {}", place.x + 1)
        };
        lines
            .any()
            .then(|| (place.y, format!("{line} of the board is full, and would have been cleared")))
    }
}

fn too_large() -> String {
    format!("this piece is too large: a piece is at most {LONGEST}x{LONGEST}")
}

fn uneven(y: usize, cells: usize, width: usize) -> String {
    format!("row {} of this piece is {cells} wide, and row 1 is {width}", y + 1)
}

fn ragged(cells: usize) -> String {
    format!("this row of the board is {cells} wide, not {SIDE}")
}

/// The rows of a board or a piece, in the symbols that are written.
fn rows(cells: u64, jewels: u64, width: usize, height: usize) -> Vec<String> {
    let symbol = |i: usize| ['.', '#', '*'][((cells >> i & 1) + (jewels >> i & 1)) as usize];
    (0..height).map(|y| (0..width).map(|x| symbol(SIDE * y + x)).collect()).collect()
}
