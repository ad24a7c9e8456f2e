//! Boards as text: optional `key: value` lines, and one character per cell. A run is several boards
//! with a line of dashes between them.

mod settings;

use bitgym_gym::drawing::{Alphabet, Drawing, is_blank, is_separator};
use bitgym_gym::{Bits, Cell, Error, Grid, Level, ParseError, Result, Rng};

use self::settings::SettingLines;
use crate::board::{self, Board, Capacitor, MAX_CAPACITORS, STAGES, SYMBOLS, SparkKind, WORDS};
use crate::reach::choose_drops;

fn is_symbol(symbol: char) -> bool {
    matches!(symbol.to_ascii_lowercase(), '.' | 's' | 'c' | '1'..='9')
        || SYMBOLS.contains(&symbol.to_ascii_lowercase())
}

const ALPHABET: Alphabet = Alphabet::new(
    is_symbol,
    "a cell is . trace, / or \\ a switch, o particle, # wall, ^ > v < a diode, 1 to 9 a via, \
     C capacitor, or S the start",
);

pub(crate) fn read(text: &str) -> Result<Level, ParseError> {
    let mut boards = Vec::new();
    for lines in sections(text)? {
        let (grid, board) = read_board(text, lines)?;
        boards.push((board.size, board.encode(&grid)));
    }
    Ok(board::level(&boards))
}

/// Splits a file into the lines of each board. Dashes before a board's first row separate nothing.
fn sections(text: &str) -> Result<Vec<Vec<&str>>, ParseError> {
    let (mut sections, mut lines, mut has_row) = (Vec::new(), Vec::new(), false);
    for line in text.lines() {
        let marks = line.trim_matches(is_separator);
        if sections.len() == STAGES && !marks.is_empty() {
            return Err(ParseError::at(text, marks, format!("a run has at most {STAGES} boards")));
        }
        if marks.len() < 3 || marks.contains(|mark| mark != '-') {
            has_row |= !marks.is_empty() && marks.chars().all(|c| is_symbol(c) || is_separator(c));
            lines.push(line);
        } else if std::mem::take(&mut has_row) {
            sections.push(std::mem::take(&mut lines));
        } else {
            lines.push(&line[..0]);
        }
    }
    if sections.is_empty() || lines.iter().any(|line| !is_blank(line)) {
        sections.push(lines);
    }
    Ok(sections)
}

fn read_board(text: &str, lines: Vec<&str>) -> Result<(Grid<WORDS>, Board<WORDS>), ParseError> {
    let (header, lines) = SettingLines::take(text, lines)?;
    let drawing = ALPHABET.read_rectangle(text, lines)?;
    let grid = Grid::new(drawing.size());
    let mut board = Board::bare(&grid, drawing.size(), header.settings);
    read_cells(&drawing, &grid, &mut board)?;
    let chosen = header.place(&grid, &mut board)?;
    if board.particles.is_empty() && !board.has(SparkKind::Gold) {
        let cause = "the board has nothing to collect: add a particle `o`, or a `gold` spark";
        return Err(drawing.fault(Cell::new(0, 0), cause));
    }
    let others = board.capacitor_cells() - chosen;
    choose_drops(&grid, &mut board, others, &mut Rng::new(0));
    Ok((grid, board))
}

fn read_cells(
    drawing: &Drawing<'_>,
    grid: &Grid<WORDS>,
    board: &mut Board<WORDS>,
) -> Result<(), ParseError> {
    let mut start = None;
    for cell in drawing.size().cells() {
        let (symbol, at) =
            (drawing.get(cell).unwrap_or('.').to_ascii_lowercase(), grid.index(cell));
        let fail = |cause: String| Err(drawing.fault(cell, cause));
        match symbol {
            's' if start.replace(at).is_some() => {
                return fail("a second start: a board has only one".into());
            }
            'c' if board.capacitors.len() == MAX_CAPACITORS => {
                return fail(format!("a board has at most {MAX_CAPACITORS} capacitors"));
            }
            'c' => board.capacitors.push(Capacitor { at, drops: Bits::EMPTY }),
            _ => {}
        }
        let mut layers = SYMBOLS.into_iter().chain('1'..='9').zip(board.layers_mut());
        if let Some((_, layer)) = layers.find(|&(known, _)| known == symbol) {
            layer.insert(at);
            if symbol.is_ascii_digit() && layer.count() > 2 {
                return fail(format!("a third via `{symbol}`: vias come in pairs"));
            }
        }
    }
    if let Some((lone, digit)) = board.vias.iter().zip(1..).find(|(pair, _)| pair.count() == 1) {
        let cell = grid.cells(*lone).next().unwrap_or(Cell::new(0, 0));
        return Err(drawing.fault(cell, format!("via `{digit}` has no twin: vias come in pairs")));
    }
    let missing = || drawing.fault(Cell::new(0, 0), "the board has no start: mark one cell `S`");
    board.start.at = start.ok_or_else(missing)? as u16;
    Ok(())
}

pub(crate) fn write(level: &Level, format: &str) -> Result<String> {
    if format != "txt" {
        return Err(Error::unknown("level format", format, ["txt"]));
    }
    let grid = Grid::<WORDS>::new(level.size());
    let boards = Board::all(&grid, level.data())?;
    let texts =
        boards.iter().map(|board| settings::write(&grid, board) + "\n" + &board.rows(&grid));
    Ok(Vec::from_iter(texts).join("\n---\n\n"))
}
