//! Splitting one line of text into cells.

use crate::geometry::Size;

/// A spreadsheet's separators. Unlike two spaces, two of these in a row enclose an empty cell.
pub(super) const DELIMITERS: [char; 3] = [',', ';', '\t'];

/// Whether a character can stand between two cells.
pub fn is_separator(c: char) -> bool {
    c == ' ' || DELIMITERS.contains(&c)
}

/// Whether a line has nothing in any cell.
pub fn is_blank(line: &str) -> bool {
    line.chars().all(is_separator)
}

/// Whether a line has spaces, tabs, commas or semicolons between its cells.
pub fn is_spaced(line: &str) -> bool {
    line.trim_matches(is_separator).contains(is_separator)
}

/// The cells of a line: its words if it [is spaced](is_spaced), and otherwise its characters. It
/// returns at most one cell more than a board can hold, which is enough to refuse the line.
pub fn cells(line: &str) -> Vec<&str> {
    if is_spaced(line) {
        line.split(is_separator).filter(|cell| !cell.is_empty()).take(Size::MAX_SIDE + 1).collect()
    } else {
        line.trim_matches(is_separator).matches(|_| true).take(Size::MAX_SIDE + 1).collect()
    }
}

/// Whether a line has a word of three or more letters that are not all cell symbols.
pub fn is_prose(line: &str, is_symbol: impl Fn(char) -> bool) -> bool {
    let is_word = |run: &str| run.chars().count() >= 3 && !run.chars().all(&is_symbol);
    line.split(|c: char| !c.is_alphabetic()).any(is_word)
}
