//! Reading the pieces that are drawn under a board.

use super::bitmap::{Bitmap, TextError, too_large, uneven};
use crate::board::{LEFT_COLUMN, SIDE};
use crate::piece::Piece;

pub(super) fn is_separator(symbol: char) -> bool {
    matches!(symbol, ' ' | '\t' | ',' | ';' | '|')
}

/// How the board is drawn, which its pieces are expected to follow.
#[derive(Clone, Copy)]
pub(super) struct DrawingStyle {
    /// Whether the cells have separators between them.
    spaced: bool,
    /// Whether the separator is a tab, a comma or a semicolon, as from a spreadsheet.
    delimited: bool,
    /// Whether cells are written as 0 and 1. If not, a digit is taken for a piece's number.
    digits: bool,
}

impl DrawingStyle {
    pub(super) fn of(row: &str) -> Self {
        let spaced = row.split(is_separator).filter(|cell| !cell.is_empty()).count() == SIDE;
        Self { spaced, delimited: spaced && !row.contains(' '), digits: row.contains(['0', '1']) }
    }
}

/// A symbol with its column and row. `part` is where an error about it points.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct DrawnCell<'a> {
    x: usize,
    y: usize,
    symbol: char,
    part: &'a str,
}

/// Whether the cells are connected, counting diagonal neighbours.
pub(super) fn is_connected(cells: u64) -> bool {
    let grow = |some: u64, _| {
        let wide = some | (some << 1 & !LEFT_COLUMN) | (some & !LEFT_COLUMN) >> 1;
        (wide | wide << 8 | wide >> 8) & cells
    };
    (0..cells.count_ones()).fold(cells & cells.wrapping_neg(), grow) == cells
}

/// Reads the pieces of one paragraph, each with the text at which it starts.
pub(super) fn pieces<'a>(
    lines: &[&'a str],
    style: DrawingStyle,
) -> Result<Vec<(&'a str, Piece)>, TextError<'a>> {
    if lines.iter().any(|line| line.contains('/')) {
        let words =
            lines.iter().flat_map(|line| line.split(is_separator)).filter(|word| !word.is_empty());
        let piece = |word: &'a str| match word.starts_with('/') || word.ends_with('/') {
            true => Err((word, "write no space beside a `/`".into())),
            false => Ok((word, Bitmap::piece_of(word).map_err(|cause| (word, cause))?)),
        };
        return words.map(piece).collect();
    }
    if let Some(extra) = lines.get(SIDE) {
        return Err((extra, too_large() + "; leave a blank line between pieces"));
    }
    let mut marks = marks(lines, style)?;
    marks.sort_unstable();
    // Pieces that stand side by side have more space between them than cells have.
    let pitch = if style.spaced { 2 } else { 1 };
    marks.chunk_by(|a, b| b.x - a.x <= pitch).map(|marks| piece(marks, pitch)).collect()
}

fn marks<'a>(lines: &[&'a str], style: DrawingStyle) -> Result<Vec<DrawnCell<'a>>, TextError<'a>> {
    let indent = |line: &str| line.len() - line.trim_start_matches('\t').len();
    let (mut marks, margin) =
        (Vec::new(), lines.iter().map(|line| indent(line)).min().unwrap_or(0));
    for (y, line) in lines.iter().map(|line| &line[margin..]).enumerate() {
        let mut x = 0;
        for (at, symbol) in line.char_indices() {
            let part = &line[at..];
            match symbol {
                '\t' | ',' | ';' if style.delimited => x |= 1,
                '\t' if lines.len() > 1 => {
                    let cause = "line pieces up with spaces: a tab has no fixed width";
                    return Err((part, cause.into()));
                }
                '0'..='9' if !style.digits => {
                    return Err((part, "pieces need no numbers: draw them in their order".into()));
                }
                _ if is_separator(symbol) => {}
                _ => marks.push(DrawnCell { x, y, symbol, part }),
            }
            x += 1;
        }
    }
    Ok(marks)
}

/// Builds one piece from its symbols, which are sorted by column.
fn piece<'a>(marks: &[DrawnCell<'a>], pitch: usize) -> Result<(&'a str, Piece), TextError<'a>> {
    let (left, top) = (marks[0].x, marks.iter().min_by_key(|mark| mark.y).unwrap_or(&marks[0]));
    // Under a spaced board a piece may still be drawn without spaces.
    let pitch = if marks.iter().all(|mark| (mark.x - left) % 2 == 0) { pitch } else { 1 };
    if let Some(two) = marks.windows(2).find(|two| two[1].x - two[0].x > pitch) {
        return Err((two[1].part, "under a spaced board, leave two spaces between pieces".into()));
    }
    let mut bitmap = Bitmap::default();
    for mark in marks {
        bitmap
            .paint((mark.x - left) / pitch, mark.y - top.y, mark.symbol)
            .map_err(|cause| (mark.part, cause))?;
    }
    // If empty cells are drawn as dots, a short row must be a typo.
    let row = |y| marks.iter().filter(move |mark| mark.y == y);
    let mut starts = (top.y..SIDE).filter_map(|y| row(y).next());
    if let Some(odd) = starts.find(|start| row(start.y).count() != row(top.y).count())
        && marks.iter().any(|mark| mark.symbol == '.')
    {
        return Err((odd.part, uneven(odd.y - top.y, row(odd.y).count(), row(top.y).count())));
    }
    // A row with spaces inside it most likely holds two pieces whose rows are not lined up.
    let splits = |mark: &&DrawnCell<'_>| {
        row(mark.y).any(|left| left.x < mark.x) && !row(mark.y).any(|left| left.x + pitch == mark.x)
    };
    if let Some(split) = marks.iter().find(splits) {
        return Err((split.part, "line up the rows of pieces that stand side by side, and write `.` for a gap inside one".into()));
    }
    let piece = bitmap.piece().map_err(|cause| (top.part, cause))?;
    if piece.height() > 1 && !is_connected(piece.cells) {
        let cause = "this piece is in parts; if that is meant, write it on one line, as in #../..#";
        return Err((top.part, cause.into()));
    }
    Ok((top.part, piece))
}
