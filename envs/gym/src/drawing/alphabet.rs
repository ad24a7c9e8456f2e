//! Reading a board that has one character per cell.

use super::labels::check_labels;
use super::line::{is_blank, is_prose, is_separator, is_spaced};
use super::rows::{GridRow, GridRows, empty_cell};
use super::title::{TITLE_ADVICE, first_row};
use crate::{Cell, ParseError, Size};

const GAP: &str = "a gap is no cell: write `.` for floor, or put one between all the cells";

fn first_gap(line: &str) -> &str {
    line.trim_matches(is_separator).matches(is_separator).next().unwrap_or(line)
}

/// The cell symbols of a game whose boards have one character per cell.
#[derive(Debug, Clone, Copy)]
pub struct Alphabet {
    is_symbol: fn(char) -> bool,
    legend: &'static str,
}

impl Alphabet {
    /// `legend` explains the symbols, and is shown in the error for an unknown one.
    pub const fn new(is_symbol: fn(char) -> bool, legend: &'static str) -> Self {
        Self { is_symbol, legend }
    }

    /// Reads the board in `lines`, which are slices of `text`. Blank lines, a title above the
    /// board and indentation are left out. Rows may differ in length if they start in one column.
    ///
    /// A spreadsheet's empty cells are read as `.` if the board has no written `.`. Otherwise they
    /// are only allowed after the end of a row.
    pub fn read<'a>(
        &self,
        text: &'a str,
        lines: impl IntoIterator<Item = &'a str>,
    ) -> Result<Drawing<'a>, ParseError> {
        self.read_rows(text, lines.into_iter().collect(), false)
    }

    /// As [`read`](Self::read), for a board whose rows are all of one length. A spreadsheet's empty
    /// cells are then always `.`.
    pub fn read_rectangle<'a>(
        &self,
        text: &'a str,
        lines: impl IntoIterator<Item = &'a str>,
    ) -> Result<Drawing<'a>, ParseError> {
        let drawing = self.read_rows(text, lines.into_iter().collect(), true)?;
        drawing.check_rectangle().map(|()| drawing)
    }

    fn read_rows<'a>(
        &self,
        text: &'a str,
        lines: Vec<&'a str>,
        is_rectangle: bool,
    ) -> Result<Drawing<'a>, ParseError> {
        let grid = GridRows::read(text, &lines, first_row(&lines, self.is_symbol, is_rectangle))?;
        if grid.rows.iter().any(|row| is_spaced(row.line)) {
            let advice = "if it holds cells, write the rows with nothing between their cells";
            let could_be_cell = |label: &str| label.chars().all(self.is_symbol);
            check_labels(text, &grid.rows, |label| could_be_cell(label).then(|| advice.into()))?;
        }
        grid.rows.iter().enumerate().try_for_each(|(y, row)| self.check_row(text, row, y))?;
        grid.check_empty_lines(text)?;
        let empty_is_floor = (self.is_symbol)('.') && (is_rectangle || !grid.has_dots());
        let (mut lines, mut rows) = (Vec::new(), Vec::new());
        for mut row in grid.rows {
            if !empty_is_floor {
                if let Some(gap) = row.gap().or(is_blank(row.line).then_some(row.line)) {
                    return Err(empty_cell(text, gap));
                }
                row.cells.retain(|cell| !cell.is_empty());
            }
            lines.push(row.line);
            rows.push(row.cells);
        }
        let width = rows.iter().map(Vec::len).max();
        let width = width.ok_or_else(|| ParseError::new("the file has no board"))?;
        let is_compact = |y: usize| !is_spaced(lines[y]) && !rows[y].contains(&"");
        if (0..rows.len()).any(is_compact)
            && let Some(y) = (0..rows.len()).find(|&y| is_spaced(lines[y]) && rows[y].len() < width)
        {
            return Err(ParseError::at(text, first_gap(lines[y]), GAP));
        }
        let indent = |line: &&'a str| &line[..line.len() - line.trim_start().len()];
        if rows.iter().any(|row| row.len() != width)
            && !rows.iter().any(|row| row.contains(&""))
            && let Some(line) = lines.iter().find(|line| indent(line) != indent(&lines[0]))
        {
            let cause = "this row starts in another column than the first; a space is no cell, \
                         so fill the gap with `#`";
            return Err(ParseError::at(text, line.trim_start(), cause));
        }
        Ok(Drawing { text, size: Size::new(width, rows.len()), rows })
    }

    fn check_row(&self, text: &str, row: &GridRow<'_>, y: usize) -> Result<(), ParseError> {
        let GridRow { line, cells } = row;
        let fail = |part, cause: String| {
            let advice = if y == 0 && is_prose(line, self.is_symbol) { TITLE_ADVICE } else { "" };
            Err(ParseError::at(text, part, cause + advice))
        };
        if let Some(found) = line.matches(|c| !is_separator(c) && !(self.is_symbol)(c)).next() {
            let cases = [found.to_lowercase(), found.to_uppercase()];
            let advice = match cases.iter().find(|other| other.chars().all(self.is_symbol)) {
                Some(other) => format!("letter case matters here, so write `{other}`"),
                None => self.legend.to_owned(),
            };
            return fail(found, format!("unknown character `{found}`: {advice}"));
        }
        let most = Size::MAX_SIDE;
        if cells.iter().any(|cell| cell.chars().count() > 1) {
            return fail(first_gap(line), GAP.into());
        }
        match cells.get(most) {
            Some(extra) => fail(extra, format!("a board has at most {most} columns")),
            None => Ok(()),
        }
    }
}

/// A board that an [`Alphabet`] has read.
#[derive(Debug, Clone)]
pub struct Drawing<'a> {
    text: &'a str,
    size: Size,
    rows: Vec<Vec<&'a str>>,
}

impl Drawing<'_> {
    /// The number of rows, and the length of the longest.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The character in a cell, unless its row ends before it.
    pub fn get(&self, cell: Cell) -> Option<char> {
        Some(self.rows.get(cell.y)?.get(cell.x)?.chars().next().unwrap_or('.'))
    }

    /// Refuses rows of different lengths. The error points at a row without the commonest length.
    pub fn check_rectangle(&self) -> Result<(), ParseError> {
        let widths = || self.rows.iter().map(Vec::len);
        let usual = widths().rev().max_by_key(|&width| widths().filter(|&w| w == width).count());
        let usual = usual.unwrap_or(0);
        widths().enumerate().find(|&(_, width)| width != usual).map_or(Ok(()), |(y, width)| {
            let cause = format!("this row is {width} wide, and the board is {usual} wide");
            Err(self.fault(Cell::new(usual, y), cause))
        })
    }

    /// An error that points at a cell, or at the end of its row if the row is too short.
    pub fn fault(&self, cell: Cell, message: impl std::fmt::Display) -> ParseError {
        match self.rows.get(cell.y).and_then(|row| row.get(cell.x).or(row.last())) {
            Some(part) => ParseError::at(self.text, part, message),
            None => ParseError::new(message),
        }
    }
}
