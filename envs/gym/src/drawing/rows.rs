//! The lines of a grid as rows of cells. A spreadsheet's empty cells keep their places.

use std::collections::BTreeSet;

use super::line::{DELIMITERS, cells, is_blank, is_separator};
use crate::{ParseError, Size};

const FLOOR: &str = ".";
const WALL: &str = "#";

/// A line of a grid.
#[derive(Debug, Clone)]
pub struct GridRow<'a> {
    /// The whole line.
    pub line: &'a str,
    /// Its cells, as slices of the line. A spreadsheet's empty cell is an empty slice.
    pub cells: Vec<&'a str>,
}

impl<'a> GridRow<'a> {
    /// The first empty cell that has a filled one to its right.
    pub(super) fn gap(&self) -> Option<&'a str> {
        let last = self.cells.iter().rposition(|cell| !cell.is_empty())?;
        self.cells[..last].iter().copied().find(|cell| cell.is_empty())
    }
}

/// The rows of a grid, and the empty rows and columns that a spreadsheet has around them.
pub struct GridRows<'a> {
    /// The rows. Each has at most one cell more than a board can hold.
    pub rows: Vec<GridRow<'a>>,
    /// The empty cells and lines around the grid, kept so that an error can point at them.
    margins: Vec<(Edge, &'a str)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Top,
    Bottom,
    Left,
    Right,
}

/// The fields of a line, if `delimiter` is all that stands between its cells.
fn fields(line: &str, delimiter: char) -> Option<Vec<&str>> {
    let fields = Vec::from_iter(line.split(delimiter).map(|f| f.trim_matches(is_separator)));
    (fields.len() > 1 && !fields.iter().any(|field| field.contains(is_separator))).then_some(fields)
}

fn filled<'a>(fields: &'a [&str]) -> impl Iterator<Item = usize> + 'a {
    (0..fields.len()).filter(|&x| !fields[x].is_empty())
}

/// The spreadsheet columns that hold cells. A line with a single long field is not counted, because
/// that is a whole row typed into one cell.
fn columns(lines: &[&str], delimiter: char) -> BTreeSet<usize> {
    let mut columns = BTreeSet::new();
    for fields in lines.iter().filter_map(|line| fields(line, delimiter)) {
        let is_alone = filled(&fields).count() == 1;
        columns.extend(filled(&fields).filter(|&x| !is_alone || fields[x].chars().count() <= 2));
    }
    columns
}

/// Refuses an empty cell in a line that is not part of a spreadsheet, because that cell's column is
/// unknown. `line` is a slice of `text`.
pub fn check_filled(text: &str, line: &str) -> Result<(), ParseError> {
    let mut fields = line.trim_start().trim_end_matches(is_separator).split(DELIMITERS);
    fields.find(|field| field.trim().is_empty()).map_or(Ok(()), |cell| Err(empty_cell(text, cell)))
}

pub(super) fn empty_cell(text: &str, cell: &str) -> ParseError {
    ParseError::at(text, cell, "this cell is empty: write `.` in it")
}

impl<'a> GridRows<'a> {
    /// Reads the grid that starts at `lines[first]`. The lines are slices of `text`.
    pub fn read(text: &str, lines: &[&'a str], first: usize) -> Result<Self, ParseError> {
        let mut all = Self { rows: Vec::new(), margins: Vec::new() };
        let mut drawn = (first..lines.len()).filter(|&i| !is_blank(lines[i]));
        let Some(first) = drawn.next() else { return Ok(all) };
        let last = drawn.next_back().unwrap_or(first);
        let grid = &lines[first..=last];
        let spreadsheet = DELIMITERS.into_iter().find_map(|delimiter| {
            let columns = columns(grid, delimiter);
            let (left, right) = (*columns.first()?, *columns.last()? + 1);
            (columns.len() > 1).then_some((delimiter, left, right))
        });
        let spreadsheet_row = |line: &'a str| {
            let (delimiter, left, right) = spreadsheet?;
            let fields = fields(line, delimiter)?;
            let is_row = match Vec::from_iter(filled(&fields))[..] {
                // A few tabs are only indentation.
                [] => delimiter != '\t' || fields.len() >= right,
                [x] => {
                    let length = fields[x].chars().count();
                    (left..right).contains(&x) && (length <= 2 || length != right - left)
                }
                _ => true,
            };
            is_row.then_some((fields, left, right))
        };
        for &line in grid {
            let cells = match spreadsheet_row(line) {
                Some((fields, left, right)) => {
                    all.margins.extend((left > 0).then_some((Edge::Left, fields[0])));
                    all.margins.extend(fields.get(right).map(|&field| (Edge::Right, field)));
                    fields.into_iter().take(right).skip(left).take(Size::MAX_SIDE + 1).collect()
                }
                None if is_blank(line) => continue,
                None => check_filled(text, line).map(|()| cells(line))?,
            };
            if all.rows.len() == Size::MAX_SIDE {
                let cause = format!("a board has at most {} rows", Size::MAX_SIDE);
                return Err(ParseError::at(text, line, cause));
            }
            all.rows.push(GridRow { line, cells });
        }
        let around = [(Edge::Top, lines[..first].last()), (Edge::Bottom, lines.get(last + 1))];
        for (side, line) in around {
            let empty = line.filter(|line| is_blank(line) && spreadsheet_row(line).is_some());
            all.margins.extend(empty.map(|&line| (side, line)));
        }
        Ok(all)
    }

    /// Whether any floor is written as `.`.
    pub(super) fn has_dots(&self) -> bool {
        self.rows.iter().any(|row| row.cells.contains(&FLOOR))
    }

    /// Refuses an empty row or column that could be either floor or a margin.
    ///
    /// If floor is written as `.`, empty lines around the board are a margin. If floor is left
    /// empty, empty lines inside the board are floor, and those around it are a margin only behind
    /// a wall.
    pub fn check_empty_lines(&self, text: &str) -> Result<(), ParseError> {
        let rows = &self.rows;
        let ambiguous = if self.has_dots() && rows.iter().all(|row| row.gap().is_none()) {
            rows.iter().find(|row| is_blank(row.line)).map(|row| ("row", row.line))
        } else {
            let is_wall = |side| match side {
                Edge::Top => rows[0].cells.iter().all(|&cell| cell == WALL),
                Edge::Bottom => rows[rows.len() - 1].cells.iter().all(|&cell| cell == WALL),
                Edge::Left => rows.iter().all(|row| row.cells.first() == Some(&WALL)),
                Edge::Right => rows.iter().all(|row| row.cells.last() == Some(&WALL)),
            };
            let open = self.margins.iter().find(|&&(side, _)| !is_wall(side));
            let is_row = |side| [Edge::Top, Edge::Bottom].contains(&side);
            open.map(|&(side, place)| (if is_row(side) { "row" } else { "column" }, place))
        };
        ambiguous.map_or(Ok(()), |(what, place)| {
            let advice = "write `.` in it if it is floor, and otherwise delete it";
            Err(ParseError::at(text, place, format!("this {what} is empty: {advice}")))
        })
    }
}
