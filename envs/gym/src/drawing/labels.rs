//! Detecting row and column labels along the edge of a grid, so that they are not read as cells.

use super::rows::GridRow;
use crate::text::whole_number;
use crate::{Cell, ParseError};

/// Whether cells count up or down by one, or go A, B, C. It takes three cells, or two that start at
/// 0 or 1 on an edge where labels are `usual`.
fn is_sequence(cells: &[&str], usual: bool) -> bool {
    let is_letter = |(cell, letter): (&&str, u8)| cell.as_bytes().eq_ignore_ascii_case(&[letter]);
    if cells.len() >= 3 && cells.iter().zip(b'a'..=b'z').all(is_letter) {
        return true;
    }
    // Nobody pads only some labels with zeros, so `01 2 3` is a way to write real cells.
    let is_padded = |cell: &&str| cell.len() > 1 && cell.starts_with('0') && !cell.contains('.');
    if cells.iter().any(is_padded) && cells.iter().any(|cell| cell.len() != cells[0].len()) {
        return false;
    }
    let numbers = cells.iter().map(|cell| whole_number(cell)).collect::<Option<Vec<_>>>();
    match numbers.as_deref() {
        Some([0, 1] | [1, 2]) => usual,
        Some(numbers @ [_, _, _, ..]) => [1, -1]
            .into_iter()
            .any(|step| numbers.windows(2).all(|two| two[1].checked_sub(two[0]) == Some(step))),
        _ => false,
    }
}

/// The index of an edge's first label, if the edge holds only labels between any empty cells.
fn labels_start(edge: &[&str], usual: bool) -> Option<usize> {
    let start = edge.iter().position(|cell| !cell.is_empty())?;
    let end = edge.iter().rposition(|cell| !cell.is_empty())? + 1;
    is_sequence(&edge[start..end], usual && start <= 1 && end == edge.len()).then_some(start)
}

/// The first label along any edge, and whether the labels are those of columns.
pub fn find_labels(rows: &[GridRow<'_>]) -> Option<(Cell, bool)> {
    let (top, bottom) = (&rows.first()?.cells, &rows.last()?.cells);
    let left = rows.iter().map(|row| row.cells.first().copied()).collect::<Option<Vec<_>>>()?;
    let right = Vec::from_iter(rows.iter().filter_map(|row| row.cells.last().copied()));
    if rows.len() < 2 || rows.iter().all(|row| row.cells.len() < 2) {
        return None;
    }
    // Where rows and columns both have labels, the corner holds anything.
    let has_corner = [top, &left].iter().all(|edge| labels_start(&edge[1..], true) == Some(0));
    let edges = [
        (has_corner.then_some(Cell::new(1, 0)), true),
        (labels_start(top, true).map(|x| Cell::new(x, 0)), true),
        (labels_start(&left, true).map(|y| Cell::new(0, y)), false),
        (labels_start(bottom, false).map(|x| Cell::new(x, rows.len() - 1)), true),
        (labels_start(&right, false).map(|y| Cell::new(rows[y].cells.len() - 1, y)), false),
    ];
    edges.into_iter().find_map(|(cell, of_columns)| Some((cell?, of_columns)))
}

/// Refuses a grid with labels. Given the first label, `otherwise` may return advice on how to write
/// a real cell that looks like it.
pub fn check_labels(
    text: &str,
    rows: &[GridRow<'_>],
    otherwise: impl Fn(&str) -> Option<String>,
) -> Result<(), ParseError> {
    let Some((cell, of_columns)) = find_labels(rows) else { return Ok(()) };
    let label = rows[cell.y].cells[cell.x];
    let (line, named) = if of_columns { ("row", "columns") } else { ("column", "rows") };
    let advice = otherwise(label).map(|advice| format!("; {advice}")).unwrap_or_default();
    let cause = format!("this {line} looks like labels for the {named}: delete it{advice}");
    Err(ParseError::at(text, label, cause))
}
