//! Boards drawn as text: one line per row, with or without separators between the cells.

mod alphabet;
mod labels;
mod line;
mod rows;
mod title;

pub use self::alphabet::{Alphabet, Drawing};
pub use self::labels::{check_labels, find_labels};
pub use self::line::{cells, is_blank, is_prose, is_separator, is_spaced};
pub use self::rows::{GridRow, GridRows, check_filled};
pub use self::title::{TITLE_ADVICE, first_row};
use crate::{Cell, Level, ParseError, Size, json};

/// Removes a Markdown fence and a spreadsheet's quotes, and then reads the level with `read`. If
/// `read` cannot skip the title itself, an underlined title is removed too, and a title that could
/// also be a row is refused.
pub fn unwrapped(
    text: &str,
    read: impl Fn(&str) -> Result<Level, ParseError>,
) -> Result<Level, ParseError> {
    let is_json = json::is_json(text);
    let bare = |line: &str| match line {
        _ if line.trim_start().starts_with("```") => "\n".into(),
        _ if is_json => format!("{line}\n"),
        _ => line.replace('"', "").trim_end_matches(' ').to_owned() + "\n",
    };
    title::read_below_heading(&String::from_iter(text.lines().map(bare)), read)
}

/// Draws a board with one line per row and one character per cell.
pub fn write(size: Size, symbol: impl Fn(Cell) -> char) -> String {
    let row = |y| (0..size.width).map(move |x| Cell::new(x, y)).map(&symbol).chain(['\n']);
    (0..size.height).flat_map(row).collect()
}
