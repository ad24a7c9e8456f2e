//! The text grid: a row a line, with or without spaces between the cells.

use bitgym_gym::drawing::{self, cells, check_filled, is_spaced};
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

fn is_prose(line: &str) -> bool {
    drawing::is_prose(line, |symbol| thing(symbol).is_some())
}

/// The lines of the grid, without blank ones and without a title above it. Rows are all of one
/// width, so this can skip more titles than `Alphabet` dares to.
fn rows(text: &str) -> Vec<&str> {
    let (lines, is_blank) = (Vec::from_iter(text.lines()), |line: &str| cells(line).is_empty());
    let mut first = lines.iter().position(|line| !is_blank(line) && !is_prose(line)).unwrap_or(0);
    // Words that line up with the grid right under them may be a row with slips in it.
    let shape = |line| (cells(line).len(), is_spaced(line));
    let has_short_cells = |line| cells(line).concat().chars().count() <= 2 * cells(line).len();
    while first > 0
        && shape(lines[first - 1]) == shape(lines[first])
        && has_short_cells(lines[first - 1])
    {
        first -= 1;
    }
    lines.into_iter().skip(first).filter(|line| !is_blank(line)).collect()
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
        check_filled(text, lines[y])?;
        let advice = match y {
            0 if is_prose(lines[y]) => "; if this line is a title, leave a blank line under it",
            _ if is_spaced(lines[y]) && !lines.iter().all(|line| is_spaced(line)) => {
                "; spaces only separate cells, and floor is `.`"
            }
            _ => "",
        };
        let fail = |part, cause: String| fail(part, cause + advice);
        for (x, cell) in row.iter().enumerate().take(draft.plan.size.width) {
            place(&mut draft, Cell::new(x, y), cell).map_err(|(part, cause)| fail(part, cause))?;
        }
        if let Some(extra) = row.get(most) {
            return Err(fail(extra, format!("a board has at most {most} columns")));
        }
        if row.len() != width {
            let cause = format!("this row is {} wide, and the board is {width} wide", row.len());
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
