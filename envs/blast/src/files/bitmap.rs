//! The symbols of boards and pieces, which both file formats share.

use bitgym_gym::Cell;

use crate::board::{LONGEST, Lines, SIDE, cell, indices};
use crate::piece::Piece;

/// The slice of the file that an error points at, and the error's message.
pub(super) type TextError<'a> = (&'a str, String);

/// The blocks and jewels of a board or a piece that is being read.
#[derive(Clone, Copy, Default)]
pub(super) struct Bitmap {
    pub cells: u64,
    pub jewels: u64,
}

/// Whether a symbol is a block, and whether it has a jewel.
pub(super) fn parse_symbol(symbol: char) -> Option<(bool, bool)> {
    match symbol {
        '.' | '-' | '_' | '0' | '·' | '□' => Some((false, false)),
        '#' | 'X' | 'x' | '1' | '■' | '█' => Some((true, false)),
        '*' => Some((true, true)),
        _ => None,
    }
}

impl Bitmap {
    pub(super) fn paint(&mut self, x: usize, y: usize, symbol: char) -> Result<(), String> {
        let unknown =
            || format!("unknown symbol `{symbol}`: a cell is . empty, # a block or * a jewel");
        let (block, jewel) = parse_symbol(symbol).ok_or_else(unknown)?;
        if block && x.max(y) >= SIDE {
            return Err(too_large());
        }
        if block {
            self.cells |= 1 << (SIDE * y + x);
            self.jewels |= u64::from(jewel) << (SIDE * y + x);
        }
        Ok(())
    }

    pub(super) fn piece(self) -> Result<Piece, String> {
        Some(Piece::new(self.cells, self.jewels)).filter(Piece::is_allowed).ok_or_else(too_large)
    }

    /// Reads a piece that is written on one line, with `/` between its rows.
    pub(super) fn piece_of(line: &str) -> Result<Piece, String> {
        let (mut bitmap, mut width) = (Self::default(), None);
        for (y, row) in line.split('/').map(str::trim).enumerate() {
            row.chars().enumerate().try_for_each(|(x, symbol)| bitmap.paint(x, y, symbol))?;
            let (length, width) = (row.chars().count(), *width.get_or_insert(row.chars().count()));
            if length != width {
                return Err(uneven(y, length, width));
            }
        }
        bitmap.piece()
    }

    /// The row to point at and the error message, if the board has a full line.
    pub(super) fn full_line(self) -> Option<(usize, String)> {
        let lines = Lines::of(self.cells);
        let (kind, cells) =
            if lines.rows != 0 { ("row", lines.rows) } else { ("column", lines.columns) };
        let Cell { x, y } = cell(indices(cells).next()?);
        Some((y, format!("{kind} {} of the board is full, and would have been cleared", x + y + 1)))
    }
}

pub(super) fn too_large() -> String {
    format!("this piece is too large: a piece is at most {LONGEST}x{LONGEST}")
}

pub(super) fn uneven(y: usize, cells: usize, width: usize) -> String {
    format!("row {} of this piece is {cells} wide, and row 1 is {width}", y + 1)
}

pub(super) fn ragged(cells: usize) -> String {
    format!("this row of the board is {cells} wide, not {SIDE}")
}

/// Draws a board or a piece, as one string per row.
pub(super) fn rows(cells: u64, jewels: u64, width: usize, height: usize) -> Vec<String> {
    let symbol = |i: usize| ['.', '#', '*'][((cells >> i & 1) + (jewels >> i & 1)) as usize];
    (0..height).map(|y| (0..width).map(|x| symbol(SIDE * y + x)).collect()).collect()
}
