//! The rows of one level, and the board that they draw.

use std::borrow::Cow;

use bitgym_gym::{Bits, Grid, Level, Size};

use crate::board::{Board, Flaw};

pub(super) const LEGEND: &str = "a cell is # wall, @ player, $ box, . target, * box on a target, + player on a target, or floor: a space, - or _";

/// What a symbol puts in its cell. The first four bits are the [layers](Board::layers).
const PLAYER: u8 = 1;
const BOX: u8 = 2;
const TARGET: u8 = 4;
const WALL: u8 = 8;
const BARE: u8 = 16;
const UNKNOWN: u8 = 32;

static CONTENTS: [u8; 256] = {
    let mut table = [UNKNOWN; 256];
    (table[b'@' as usize], table[b'+' as usize]) = (PLAYER, PLAYER | TARGET);
    (table[b'$' as usize], table[b'*' as usize]) = (BOX, BOX | TARGET);
    (table[b'.' as usize], table[b'#' as usize]) = (TARGET, WALL);
    (table[b' ' as usize], table[b'-' as usize], table[b'_' as usize]) = (BARE, BARE, BARE);
    table
};

/// A line that has only the symbols of cells.
pub(super) struct Row<'a> {
    symbols: Cow<'a, str>,
    /// Everything that is in any of its cells.
    contents: u8,
}

impl<'a> Row<'a> {
    /// `None` if the line is blank, or has anything else.
    pub(super) fn read(line: &'a str) -> Option<Self> {
        Self::of(line.into()).or_else(|| Self::from_cells(line)).or_else(|| {
            let uncommented = line.split(';').next()?;
            Self::of(uncommented.trim_start_matches('\t').trim_matches('"').trim_end().into())
        })
    }

    fn of(symbols: Cow<'a, str>) -> Option<Self> {
        let contents = symbols.bytes().fold(0, |all, symbol| all | CONTENTS[usize::from(symbol)]);
        let is_row = contents & UNKNOWN == 0 && !symbols.trim_end().is_empty();
        is_row.then_some(Self { symbols, contents })
    }

    /// A spreadsheet's row, in which an empty cell is floor.
    fn from_cells(line: &str) -> Option<Self> {
        let separator = [',', '\t', ';'].into_iter().find(|&it| line.contains(it))?;
        let symbol =
            |cell: &str| match cell.trim().trim_matches('"').trim_start_matches('\'').as_bytes() {
                [] => Some(' '),
                &[symbol] => Some(symbol.into()),
                _ => None,
            };
        Self::of(line.split(separator).map(symbol).collect::<Option<String>>()?.into())
    }

    pub(super) fn has_player(&self) -> bool {
        self.contents & PLAYER != 0
    }

    pub(super) fn is_bare(&self) -> bool {
        self.contents == BARE
    }

    /// Whether it could be a rule that sets off a title, such as `-----` or `*****`.
    pub(super) fn is_ornament(&self) -> bool {
        !self.symbols.contains(['#', '@', '$']) && !self.symbols.trim().eq("+")
    }
}

/// Whether a line has counts before its symbols, as in `3#-$2.#`, and nothing else.
pub(super) fn is_run_length_encoded(line: &str) -> bool {
    let is_symbol = |byte: u8| CONTENTS[usize::from(byte)] != UNKNOWN;
    line.as_bytes().windows(2).any(|two| two[0].is_ascii_digit() && is_symbol(two[1]))
        && line.bytes().all(|it| is_symbol(it) || it.is_ascii_digit() || b"|()".contains(&it))
}

/// Where a line that should be a row has something that is no symbol.
pub(super) fn first_unknown(line: &str) -> Option<&str> {
    let at = line.bytes().position(|symbol| CONTENTS[usize::from(symbol)] == UNKNOWN)?;
    line[at..].chars().next().map(|found| &line[at..at + found.len_utf8()])
}

/// Why rows give no level.
pub(super) enum Refusal {
    TooLarge(Size),
    Flawed(Flaw),
}

/// The level that the rows draw. What lies outside its outer wall becomes wall.
pub(super) fn to_level(rows: &[Row<'_>]) -> Result<Level, Refusal> {
    let rows = crop(rows);
    let size = Size::new(rows.iter().map(|row| row.len()).max().unwrap_or(0), rows.len());
    match size.area() {
        _ if !size.is_valid() => Err(Refusal::TooLarge(size)),
        // Nearly every level of a large data set is small.
        ..=128 => draw::<2>(&rows, size),
        _ => draw::<16>(&rows, size),
    }
}

/// Removes the indentation. Where every row begins and ends with a wall, it also removes the margin
/// of dashes around them.
fn crop<'a>(rows: &'a [Row<'_>]) -> Vec<&'a [u8]> {
    const FLOOR: &[char] = &[' ', '-', '_'];
    let is_closed = |row: &Row<'_>| {
        let inner = row.symbols.trim_matches(FLOOR);
        inner.len() > 2 && inner.starts_with('#') && inner.ends_with('#')
    };
    let first = rows.iter().position(|row| !row.is_bare()).unwrap_or(0);
    let inner =
        &rows[first..rows.iter().rposition(|row| !row.is_bare()).map_or(0, |last| last + 1)];
    let is_lid = |row: Option<&Row<'_>>| row.is_some_and(|row| row.contents & !BARE == WALL);
    let is_walled = is_lid(inner.first()) && is_lid(inner.last()) && inner.iter().all(is_closed);
    let (rows, margin) = if is_walled { (inner, FLOOR) } else { (rows, &FLOOR[..1]) };
    let indents =
        rows.iter().map(|row| row.symbols.len() - row.symbols.trim_start_matches(margin).len());
    let indent = indents.min().unwrap_or(0);
    Vec::from_iter(
        rows.iter().map(|row| &row.symbols.trim_end_matches(margin).as_bytes()[indent..]),
    )
}

fn draw<const N: usize>(rows: &[&[u8]], size: Size) -> Result<Level, Refusal> {
    let (grid, mut layers) = (Grid::<N>::new(size), [Bits::<N>::EMPTY; 5]);
    for (y, row) in rows.iter().enumerate() {
        for (first, symbols) in (y * size.width..).step_by(8).zip(row.chunks(8)) {
            let byte = |&symbol: &u8| u64::from(CONTENTS[usize::from(symbol)]);
            let contents = symbols.iter().rfold(0, |word, symbol| word << 8 | byte(symbol));
            for (bit, layer) in layers.iter_mut().enumerate() {
                // The product gathers the lowest bit of each byte in the top byte.
                let lowest = contents >> bit & 0x0101_0101_0101_0101;
                let cells =
                    u128::from(lowest.wrapping_mul(0x0102_0408_1020_4080) >> 56) << (first % 64);
                layer.0[first / 64] |= cells as u64;
                layer.0[(first / 64 + 1) % N] |= (cells >> 64) as u64;
            }
        }
    }
    let [player, boxes, targets, walls, bare] = layers;
    let things = player | boxes | targets;
    let past_the_end = grid.all() - things - walls - bare;
    let [up, right, down, left] = grid.shifts(grid.all());
    let (edge, mut walls) = (grid.all() - (up & right & down & left), walls | past_the_end);
    let exposed = bare & (edge | grid.beside(past_the_end));
    if exposed.any() {
        walls |= grid.flood(exposed, bare) - grid.flood(player, bare | things);
    }
    let board = Board { player, boxes, targets, walls };
    board.check_start(&grid).map_err(Refusal::Flawed)?;
    Ok(board.to_level(&grid, size))
}
