//! A position as someone copies it from their phone: eight rows, then the pieces as drawn.
//!
//! A misread position would still get a confident answer, so whatever could mean two things is
//! refused.

use bitgym_gym::ParseError;
use bitgym_gym::drawing::{GridRow, TITLE_ADVICE, cells, check_filled, check_labels};
use bitgym_gym::drawing::{first_row, is_separator};

use super::bitmap::{Bitmap, TextError, parse_symbol, ragged, rows};
use super::pieces::{self, DrawingStyle};
use super::settings::{DEFAULTS, KEYS, SettingLines, values};
use crate::board::SIDE;
use crate::codec::check_offer;
use crate::piece::Piece;
use crate::state::{SLOTS, State};

/// Longer lines are refused unread, which bounds the work on a huge file.
const MAX_LINE_LENGTH: usize = 1000;

pub(super) fn read(text: &str) -> Result<State, ParseError> {
    check_sheet(text)?;
    parse(text).map_err(|(part, cause)| ParseError::at(text, part, cause))
}

/// Refuses a spreadsheet's labels and empty cells in the board. An empty cell cannot mean `.`,
/// because a board with empty first rows would have no visible start.
fn check_sheet(text: &str) -> Result<(), ParseError> {
    let is_drawn = |line: &&str| {
        line.contains(|c: char| parse_symbol(c).is_some() || c.is_ascii_digit())
            && !line.contains(|c: char| c.is_alphabetic() && parse_symbol(c).is_none())
    };
    let board = Vec::from_iter(text.lines().filter(is_drawn).take(SIDE));
    let rows = Vec::from_iter(board.iter().map(|&line| GridRow { line, cells: cells(line) }));
    check_labels(text, &rows, |_| None)?;
    for GridRow { line, cells } in rows {
        check_filled(text, line.trim_start_matches(is_separator))?;
        if cells.concat().chars().count() < SIDE && line.split([',', ';', '\t']).count() >= SIDE {
            return Err(ParseError::at(text, line, "this row has empty cells: write `.` in each"));
        }
    }
    Ok(())
}

fn parse(text: &str) -> Result<State, TextError<'_>> {
    let (mut state, mut settings) = (DEFAULTS, SettingLines::default());
    let mut lines = Vec::from_iter(text.lines().map(|line| line.trim_end_matches(is_separator)));
    let top = first_row(&lines, |c| parse_symbol(c).is_some() || c == '|', true);
    // Lines of words are blanked, which leaves only the drawing.
    for (y, line) in lines.iter_mut().enumerate() {
        if line.len() > MAX_LINE_LENGTH {
            return Err((line, format!("a line has at most {MAX_LINE_LENGTH} characters")));
        }
        let advice = if y == top { TITLE_ADVICE } else { "" };
        let is_words = settings.take(line, y < top, &mut state);
        if is_words.map_err(|(part, cause)| (part, cause + advice))? || y < top {
            *line = &line[..0];
        }
    }
    let first = lines.iter().position(|line| !line.is_empty()).unwrap_or(lines.len());
    let lines = &lines[first..];
    // A file may be double-spaced, in which case its pieces are too.
    let stride = if lines.get(1).is_some_and(|line| line.is_empty()) { 2 } else { 1 };
    let rows = lines.iter().step_by(stride).map(|line| line.trim_start());
    let board = Vec::from_iter(rows.take_while(|row| !row.is_empty()).take(SIDE + 1));
    let bitmap = read_board(&board, &text[text.trim_end().len()..])?;
    (state.field.board, state.field.jewels) = (bitmap.cells, bitmap.jewels);

    let (mut slots, style) = (state.tray.iter_mut(), DrawingStyle::of(board[0]));
    let mut rest = lines[stride * (SIDE - 1) + 1..].to_vec();
    if stride == 2 {
        rest = single_spaced(lines, &rest)?;
    }
    for paragraph in rest.split(|line| line.is_empty()).filter(|lines| !lines.is_empty()) {
        for (part, piece) in pieces::pieces(paragraph, style)? {
            *slots.next().ok_or((part, format!("a tray holds at most {SLOTS} pieces")))? = piece;
        }
    }
    if slots.len() == SLOTS {
        let cause = "no pieces follow the board: draw one to three under it";
        return Err((board[SIDE - 1], cause.into()));
    }
    state.find_fits();
    check_offer(&state)
        .map_err(|cause| (settings.line_of("offer").unwrap_or(text), cause.into()))?;
    Ok(state)
}

/// Removes the extra blank lines from the pieces of a double-spaced file.
fn single_spaced<'a>(all: &[&'a str], rest: &[&'a str]) -> Result<Vec<&'a str>, TextError<'a>> {
    let mut drawn = rest.iter().filter(|line| !line.is_empty());
    let has_a_break = rest
        .windows(3)
        .any(|three| three[0].is_empty() && three[1].is_empty() && !three[2].is_empty());
    let stray = all.iter().skip(1).step_by(2).find(|line| !line.is_empty());
    if let Some(line) = stray.or(drawn.nth(1).filter(|_| !has_a_break)) {
        let cause =
            "with blank lines inside the board, it is unclear where a piece ends; remove them";
        return Err((line, cause.into()));
    }
    Ok(rest.iter().copied().skip(1).step_by(2).collect())
}

/// `rows` are the drawing's lines up to the first blank one. `end` is the end of the file.
fn read_board<'a>(rows: &[&'a str], end: &'a str) -> Result<Bitmap, TextError<'a>> {
    let symbols =
        |row: &str| Vec::from_iter(row.char_indices().filter(|&(_, c)| !pieces::is_separator(c)));
    // Only their spacing tells pieces directly under the board from a ninth row.
    let spacing = |row: &str| row.chars().filter(|&c| pieces::is_separator(c)).count();
    let is_a_row = |row: &str| symbols(row).len() == SIDE && spacing(row) == spacing(rows[0]);
    let mut bitmap = Bitmap::default();
    for (y, row) in rows.iter().enumerate().take(SIDE) {
        let symbols = symbols(row);
        for (x, &(at, symbol)) in symbols.iter().enumerate().take(SIDE) {
            bitmap.paint(x, y, symbol).map_err(|cause| (&row[at..], cause))?;
        }
        if symbols.len() != SIDE {
            return Err((row, ragged(symbols.len())));
        }
        if y == SIDE - 1 && (spacing(row) == 0) != (spacing(rows[0]) == 0) {
            let cause = "this row is spaced unlike the first; is a row of the board missing?";
            return Err((row, cause.into()));
        }
    }
    if rows.len() < SIDE {
        let cause = format!("the board has {} rows, not {SIDE}; a blank line ends it", rows.len());
        return Err((rows.last().unwrap_or(&end), cause));
    }
    if let Some(ninth) = rows.get(SIDE).filter(|row| {
        is_a_row(row) && row.chars().all(|c| parse_symbol(c).is_some() || pieces::is_separator(c))
    }) {
        return Err((ninth, format!("the board has more than {SIDE} rows")));
    }
    bitmap.full_line().map_or(Ok(bitmap), |(y, cause)| Err((rows[y], cause)))
}

pub(crate) fn write(state: &State) -> String {
    // A piece with no block is a used slot.
    let drawn = |piece: Piece| {
        let rows = rows(piece.cells, piece.jewels, piece.width().max(1), piece.height().max(1));
        if pieces::is_connected(piece.cells) { rows } else { vec![rows.join("/")] }
    };
    let mut paragraphs = vec![rows(state.field.board, state.field.jewels, SIDE, SIDE)];
    paragraphs.extend(state.tray.map(drawn));
    let changed =
        KEYS.into_iter().zip(values(state)).zip(values(&DEFAULTS)).filter(|((_, a), b)| a != b);
    paragraphs.push(
        changed.map(|((key, value), _)| format!("{key}: {value}").replace('"', "")).collect(),
    );
    let paragraphs =
        paragraphs.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n") + "\n");
    paragraphs.collect::<Vec<_>>().join("\n")
}
