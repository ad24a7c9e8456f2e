//! The text grid: a row a line, with or without spaces between the cells.

use bitgym_gym::{Cell, Error, Grid, Level, ParseError, Result, Size};

use super::Draft;
use crate::board::{Fault, Plan, Thing};

/// In the order of [`Thing::ALL`]. A door is its timer.
const SYMBOLS: [char; 8] = ['U', 'G', '#', 'I', 'B', 'L', 'A', '*'];
const FLOOR: &str = ".";
const LEGEND: &str = "a cell is . floor, # wall, I cracked wall, B box, U player, G goal, \
                      L lava, A water, * orb, or a number for a timed door";

fn thing(symbol: char) -> Option<Thing> {
    SYMBOLS.iter().position(|known| known.eq_ignore_ascii_case(&symbol)).map(|i| Thing::ALL[i])
}

/// The cells of a line, as slices of it. One more than a board can hold is enough to refuse it.
fn cells(line: &str) -> Vec<&str> {
    const SEPARATORS: [char; 3] = [' ', ',', ';'];
    let line = line.trim_matches(SEPARATORS);
    if line.contains(SEPARATORS) {
        line.split(SEPARATORS).filter(|cell| !cell.is_empty()).take(Size::MAX_SIDE + 1).collect()
    } else {
        line.matches(|_| true).take(Size::MAX_SIDE + 1).collect()
    }
}

/// Whether a line has a word in it that no cells could spell.
fn is_prose(line: &str) -> bool {
    let is_word = |run: &str| run.chars().count() >= 3 && run.chars().any(|c| thing(c).is_none());
    line.split(|c: char| !c.is_alphabetic()).any(is_word)
}

/// The lines of the grid, without blank ones and without a title above it.
fn rows(text: &str) -> Vec<&str> {
    let lines: Vec<&str> = text.lines().filter(|line| !cells(line).is_empty()).collect();
    let first = lines.iter().position(|line| !is_prose(line)).unwrap_or(0);
    // A line as wide as the grid and mostly made of its symbols is a row with a slip in it.
    let looks_like_a_row = |line: &str| {
        let (cells, width) = (cells(line), cells(lines[first]).len());
        let known = |cell: &&&str| **cell == FLOOR || cell.chars().all(|c| thing(c).is_some());
        cells.len() == width && 2 * cells.iter().filter(known).count() > width
    };
    let first = lines[..first].iter().position(|line| looks_like_a_row(line)).unwrap_or(first);
    lines[first..].to_vec()
}

pub(super) fn read(text: &str) -> Result<Level, ParseError> {
    let (lines, most) = (rows(text), Size::MAX_SIDE);
    let fail = |part, message: String| ParseError::at(text, part, message);
    if let Some(extra) = lines.get(most) {
        return Err(fail(extra, format!("a board has at most {most} rows")));
    }
    let rows: Vec<_> = lines.iter().map(|line| cells(line)).collect();
    let widths = || rows.iter().map(Vec::len);
    // The commonest width is the board's, so that the odd row gets the blame even if it is first.
    let width = widths().rev().max_by_key(|&width| widths().filter(|&w| w == width).count());
    let width = width.ok_or_else(|| ParseError::new("the file is empty"))?;

    let mut draft = Draft::new(Size::new(width.min(most), rows.len()));
    for (y, row) in rows.iter().enumerate() {
        for (x, cell) in row.iter().enumerate().take(draft.plan.size.width) {
            place(&mut draft, Cell::new(x, y), cell).map_err(|(part, cause)| fail(part, cause))?;
        }
        if let Some(extra) = row.get(most) {
            return Err(fail(extra, format!("a board has at most {most} columns")));
        }
        if row.len() != width {
            let cause = format!("this row has {} cells, and the board is {width} wide", row.len());
            return Err(fail(row[width.min(row.len() - 1)], cause));
        }
    }
    draft.finish().map_err(|fault| match fault {
        Fault::NoPlayer => ParseError::new(format!("{fault}: mark one cell `U`")),
        Fault::NoGoal => ParseError::new(format!("{fault}: mark a cell `G`")),
        Fault::NoFirstMove(cell) => fail(rows[cell.y][cell.x], fault.to_string()),
        _ => ParseError::new(fault),
    })
}

/// Places what one cell's text holds. It can be several things, as `L*` is an orb under lava.
fn place<'a>(draft: &mut Draft, cell: Cell, text: &'a str) -> Result<(), (&'a str, String)> {
    let mut rest = if text == FLOOR { "" } else { text };
    while let Some(symbol) = rest.chars().next() {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let (thing, timer, mut used) = match thing(symbol) {
            Some(thing) => (thing, 0, 1),
            None if digits > 0 => match rest[..digits].parse() {
                Ok(timer @ 1..) => (Thing::Door, timer, digits),
                _ => return Err((rest, "a door's timer must be from 1 to 255".into())),
            },
            None if symbol == '.' => {
                return Err((rest, "in a row with spaces, put one between all cells".into()));
            }
            None => return Err((rest, format!("unknown symbol `{symbol}`: {LEGEND}"))),
        };
        if thing == Thing::Door && &rest[used..] == ".0" {
            used += 2;
        }
        draft.place(thing, cell, timer).map_err(|cause| (rest, cause))?;
        rest = &rest[used..];
    }
    Ok(())
}

pub(super) fn write<const N: usize>(grid: &Grid<N>, plan: &Plan<N>) -> Result<String> {
    let cell = |index| {
        let symbol = |thing| {
            SYMBOLS.get(thing as usize).map_or(plan.timer(index).to_string(), char::to_string)
        };
        let symbols: String = plan.board.things_at(index).map(symbol).collect();
        if symbols.is_empty() { FLOOR.to_owned() } else { symbols }
    };
    let cells: Vec<String> = (0..plan.size.area()).map(cell).collect();
    let (width, widest) = (grid.size().width, cells.iter().map(String::len).fold(1, usize::max));
    if width == 1 && widest > 1 {
        let cause =
            "a text grid one cell wide takes one character a cell; write this level as json";
        return Err(Error::Invalid(cause.into()));
    }
    let line = |row: &[String]| {
        let padded: String = row.iter().map(|cell| format!("{cell:widest$} ")).collect();
        padded.trim_end().to_owned() + "\n"
    };
    Ok(cells.chunks(width).map(line).collect())
}
