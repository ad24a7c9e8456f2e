//! The text format: one line per row, with or without spaces between the cells.

use bitgym_gym::drawing::{GridRow, GridRows, TITLE_ADVICE, check_labels, find_labels};
use bitgym_gym::drawing::{first_row, is_prose, is_spaced};
use bitgym_gym::{Cell, Error, Grid, Level, ParseError, Result, Size};

use super::builder::PuzzleBuilder;
use crate::board::{Entity, Puzzle, PuzzleError};

/// The symbols, in the order of [`Entity::ALL`]. A door is written as its timer instead.
const SYMBOLS: [char; 8] = ['U', 'G', '#', 'I', 'B', 'L', 'A', '*'];
const FLOOR: &str = ".";
const LEGEND: &str = "a cell is . floor, # wall, I cracked wall, B box, U player, G goal, \
                      L lava, A water, * orb, or a number for a timed door";

fn entity(symbol: char) -> Option<Entity> {
    SYMBOLS.iter().position(|known| known.eq_ignore_ascii_case(&symbol)).map(|i| Entity::ALL[i])
}

fn is_symbol(symbol: char) -> bool {
    entity(symbol).is_some() || symbol == '.' || symbol.is_ascii_digit()
}

pub(super) fn read(text: &str) -> Result<Level, ParseError> {
    let lines = Vec::from_iter(text.lines());
    let grid = GridRows::read(text, &lines, first_row(&lines, is_symbol, true))?;
    check_labels(text, &grid.rows, |label| {
        let is_timer = label.parse::<u8>().is_ok_and(|timer| timer > 0);
        is_timer.then(|| format!("if these are timed doors, write this one as `0{label}`"))
    })?;
    grid.check_empty_lines(text)?;
    let (lines, rows): (Vec<_>, Vec<_>) =
        grid.rows.into_iter().map(|row| (row.line, row.cells)).unzip();
    let fail = |part, message: String| ParseError::at(text, part, message);
    let max = Size::MAX_SIDE;
    let widths = || rows.iter().map(Vec::len);
    // Taking the commonest width makes the error point at the odd row, even if it is the first.
    let width = widths().rev().max_by_key(|&width| widths().filter(|&w| w == width).count());
    let width = width.ok_or_else(|| ParseError::new("the file is empty"))?;

    let is_compact = |y: usize| !is_spaced(lines[y]) && !rows[y].contains(&"");
    let mut builder = PuzzleBuilder::new(Size::new(width.min(max), rows.len()));
    for (y, row) in rows.iter().enumerate() {
        let advice = match y {
            0 if is_prose(lines[y], is_symbol) => TITLE_ADVICE,
            _ if is_spaced(lines[y]) && (0..rows.len()).any(is_compact) => {
                "; spaces only separate cells, and floor is `.`"
            }
            _ => "",
        };
        let fail = |part, cause: String| fail(part, cause + advice);
        for (x, cell) in row.iter().enumerate().take(builder.puzzle.size.width) {
            place(&mut builder, Cell::new(x, y), cell)
                .map_err(|(part, cause)| fail(part, cause))?;
        }
        if let Some(extra) = row.get(max) {
            return Err(fail(extra, format!("a board has at most {max} columns")));
        }
        if row.len() != width {
            let cause = format!("this row is {} wide, and the board is {width} wide", row.len());
            return Err(fail(row.get(width).or(row.last()).unwrap_or(&lines[y]), cause));
        }
    }
    builder.finish().map_err(|error| match error {
        PuzzleError::NoPlayer => ParseError::new(format!("{error}: mark one cell `U`")),
        PuzzleError::NoGoal => ParseError::new(format!("{error}: mark a cell `G`")),
        PuzzleError::NoFirstMove(cell) => fail(rows[cell.y][cell.x], error.to_string()),
        _ => ParseError::new(error),
    })
}

/// Places the entities of one cell. There may be several: `L*` is an orb under lava.
fn place<'a>(
    builder: &mut PuzzleBuilder,
    cell: Cell,
    text: &'a str,
) -> Result<(), (&'a str, String)> {
    let mut rest = if text == FLOOR { "" } else { text };
    while let Some(symbol) = rest.chars().next() {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let (entity, timer, mut used) = match entity(symbol) {
            Some(entity) => (entity, 0, 1),
            None if digits > 0 => match rest[..digits].parse() {
                Ok(timer @ 1..) => (Entity::Door, timer, digits),
                _ => return Err((rest, "a door's timer must be from 1 to 255".into())),
            },
            None if symbol == '.' => {
                return Err((rest, "in a row with spaces, put one between all cells".into()));
            }
            None => return Err((rest, format!("unknown symbol `{symbol}`: {LEGEND}"))),
        };
        if entity == Entity::Door && &rest[used..] == ".0" {
            used += 2;
        }
        builder.place(entity, cell, timer).map_err(|cause| (rest, cause))?;
        rest = &rest[used..];
    }
    Ok(())
}

fn first_label(cells: &[String], width: usize) -> Option<Cell> {
    let rows = cells.chunks(width).map(|row| row.iter().map(String::as_str).collect());
    find_labels(&Vec::from_iter(rows.map(|cells| GridRow { line: "", cells })))
        .map(|(cell, _)| cell)
}

pub(super) fn write<const N: usize>(grid: &Grid<N>, puzzle: &Puzzle<N>) -> Result<String> {
    let cell = |index| {
        let symbol = |entity| {
            SYMBOLS.get(entity as usize).map_or(puzzle.timer(index).to_string(), char::to_string)
        };
        let symbols: String = puzzle.board.entities_at(index).map(symbol).collect();
        if symbols.is_empty() { FLOOR.to_owned() } else { symbols }
    };
    let (mut cells, width) = (Vec::from_iter((0..puzzle.size.area()).map(cell)), grid.size().width);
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
