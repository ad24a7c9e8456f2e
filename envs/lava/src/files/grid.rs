//! The text grid: a row a line, with or without spaces between the cells.

use bitgym_gym::drawing::{GridRow, GridRows, TITLE_ADVICE, check_labels, find_labels};
use bitgym_gym::drawing::{first_row, is_prose, is_spaced};
use bitgym_gym::{Cell, Error, Grid, Level, ParseError, Result, Size};

use super::builder::Draft;
use crate::board::{Fault, Plan, Thing};

/// In the order of [`Thing::ALL`]. A door is its timer.
const SYMBOLS: [char; 8] = ['U', 'G', '#', 'I', 'B', 'L', 'A', '*'];
const FLOOR: &str = ".";
const LEGEND: &str = "a cell is . floor, # wall, I cracked wall, B box, U player, G goal, \
                      L lava, A water, * orb, or a number for a timed door";

fn thing(symbol: char) -> Option<Thing> {
    SYMBOLS.iter().position(|known| known.eq_ignore_ascii_case(&symbol)).map(|i| Thing::ALL[i])
}

fn is_symbol(symbol: char) -> bool {
    thing(symbol).is_some() || symbol == '.' || symbol.is_ascii_digit()
}

fn rows(text: &str) -> Result<Vec<GridRow<'_>>, ParseError> {
    let lines = Vec::from_iter(text.lines());
    let grid = GridRows::read(text, &lines, first_row(&lines, is_symbol, true))?;
    check_labels(text, &grid.rows, |label| {
        let is_timer = label.parse::<u8>().is_ok_and(|timer| timer > 0);
        is_timer.then(|| format!("if these are timed doors, write this one as `0{label}`"))
    })?;
    grid.check_empty_lines(text)?;
    Ok(grid.rows)
}

pub(super) fn read(text: &str) -> Result<Level, ParseError> {
    let (lines, rows): (Vec<_>, Vec<_>) =
        rows(text)?.into_iter().map(|row| (row.line, row.cells)).unzip();
    let fail = |part, message: String| ParseError::at(text, part, message);
    let most = Size::MAX_SIDE;
    let widths = || rows.iter().map(Vec::len);
    // The commonest width is the board's, so that the odd row gets the blame even if it is first.
    let width = widths().rev().max_by_key(|&width| widths().filter(|&w| w == width).count());
    let width = width.ok_or_else(|| ParseError::new("the file is empty"))?;

    let is_compact = |y: usize| !is_spaced(lines[y]) && !rows[y].contains(&"");
    let mut draft = Draft::new(Size::new(width.min(most), rows.len()));
    for (y, row) in rows.iter().enumerate() {
        let advice = match y {
            0 if is_prose(lines[y], is_symbol) => TITLE_ADVICE,
            _ if is_spaced(lines[y]) && (0..rows.len()).any(is_compact) => {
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
            return Err(fail(row.get(width).or(row.last()).unwrap_or(&lines[y]), cause));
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

fn first_label(cells: &[String], width: usize) -> Option<Cell> {
    let rows = cells.chunks(width).map(|row| row.iter().map(String::as_str).collect());
    find_labels(&Vec::from_iter(rows.map(|cells| GridRow { line: "", cells })))
        .map(|(cell, _)| cell)
}

pub(super) fn write<const N: usize>(grid: &Grid<N>, plan: &Plan<N>) -> Result<String> {
    let cell = |index| {
        let symbol = |thing| {
            SYMBOLS.get(thing as usize).map_or(plan.timer(index).to_string(), char::to_string)
        };
        let symbols: String = plan.board.things_at(index).map(symbol).collect();
        if symbols.is_empty() { FLOOR.to_owned() } else { symbols }
    };
    let (mut cells, width) = (Vec::from_iter((0..plan.size.area()).map(cell)), grid.size().width);
    // Doors along an edge whose timers count up or down must not read as labels.
    while let Some(door) = first_label(&cells, width) {
        cells[grid.index(door)].insert(0, '0');
    }
    let widest = cells.iter().map(String::len).fold(1, usize::max);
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
