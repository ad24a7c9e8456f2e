//! The search for up to three pieces that empty the board.
//!
//! Trying every pair of placements would take milliseconds. Nearly all pairs can be pruned, because
//! the last piece has to complete a line through every remaining block.

use bitgym_gym::{Bits, lanes_where};

use super::draw::{Lead, ShapeOrder};
use super::placements::{BEAM_WIDTH, FirstPlacements, Placements};
use crate::board::{LEFT_COLUMN, Lines, cleared, columns_of, completable, rows_of};
use crate::piece::SHAPES;

/// Three pieces are only tried on boards with at most this many blocks.
pub(super) const MAX_BLOCKS_FOR_THREE: u32 = 20;
/// The search for three pieces gives up after this many second placements.
pub(super) const MAX_SECOND_PLACEMENTS: u32 = 2500;

/// The cells of the largest shape.
const LARGEST: u32 = 9;

/// The first pieces found that empty the board, going through the shapes in `order` and through
/// positions row by row.
#[inline(always)]
pub(super) fn sweep(board: u64, order: &ShapeOrder) -> Option<Lead> {
    let missing = missing_cells(board);
    if missing <= LARGEST
        && let Some(only) = order.first_of(finishers(board))
    {
        return Some([Some(only), None, None]);
    }
    if missing <= 2 * LARGEST
        && let Some(LastTwo { rank, last, .. }) = last_two(board, order)
    {
        return Some([Some(order.get().shapes[rank]), Some(last), None]);
    }
    // If no first piece can clear a line, the beam has only single cells, which leave the fewest blocks.
    const { assert!(64 - MAX_BLOCKS_FOR_THREE as usize >= BEAM_WIDTH) };
    let largest_first = if completable(board).any() { LARGEST } else { 1 };
    if board.count_ones() > MAX_BLOCKS_FOR_THREE || missing > largest_first + 2 * LARGEST {
        return None;
    }
    let (mut tried, mut firsts) = (0, FirstPlacements::new());
    for (first, placed) in firsts.find(board, order, u64::count_ones) {
        let board = cleared(placed);
        let seconds = Placements::fitting(board);
        if missing_cells(board) <= 2 * LARGEST
            && let Some(LastTwo { rank, at, last }) = last_two(board, order)
        {
            let order = order.get();
            let corners = |rank: usize| seconds.0[usize::from(order.shapes[rank])];
            tried += (0..rank).map(|rank| corners(rank).count_ones()).sum::<u32>();
            tried += (corners(rank) & ((1 << at) - 1)).count_ones();
            return (tried < MAX_SECOND_PLACEMENTS)
                .then_some([first, order.shapes[rank], last].map(Some));
        }
        tried += seconds.count();
        if tried >= MAX_SECOND_PLACEMENTS {
            break;
        }
    }
    None
}

/// The fewest cells that must be placed before the board can be empty.
///
/// The lines that are cleared must cover every block, and each of their cells must be filled. What
/// they leave out is empty where some rows meet some columns, so this finds the largest such area.
/// The loops go over all sets of rows, and are vectorised.
#[inline(always)]
fn missing_cells(board: u64) -> u32 {
    let rows = (!board).to_le_bytes();
    let (mut free, mut largest) = ([u8::MAX; 64], 0);
    for (row, left_out) in rows.iter().zip(&LEFT_OUT) {
        free.iter_mut().zip(left_out).for_each(|(free, left_out)| *free &= row | left_out);
    }
    for (count, columns) in [(0, u8::MAX), (1, rows[6]), (1, rows[7]), (2, rows[6] & rows[7])] {
        for (free, size) in free.iter().zip(&SET_SIZES) {
            largest = largest.max((free & columns).count_ones() as u8 * (size + count));
        }
    }
    board.count_zeros() - u32::from(largest)
}

/// For each of the first six rows and each set of those: 0 if the row is in the set, and else 255.
static LEFT_OUT: [[u8; 64]; 6] = {
    let (mut table, mut i) = ([[0; 64]; 6], 0);
    while i < 6 * 64 {
        table[i / 64][i % 64] = (((i % 64) >> (i / 64) & 1) as u8).wrapping_sub(1);
        i += 1;
    }
    table
};

static SET_SIZES: [u8; 64] = {
    let (mut sizes, mut set) = ([0; 64], 0usize);
    while set < 64 {
        (sizes[set], set) = (set.count_ones() as u8, set + 1);
    }
    sizes
};

/// The distance from the first to the last of `lines`, counting both.
#[inline(always)]
const fn span(lines: u8) -> u32 {
    8u32.saturating_sub(lines.leading_zeros() + lines.trailing_zeros())
}

/// Whether one piece could touch all these rows and columns. Every shape's bounding box lies within
/// one of 5×1, 3×3 and 1×5.
#[inline(always)]
fn within_reach(rows: u8, columns: u8) -> bool {
    // Lines span at most `most` if none is that far beyond the first.
    let within =
        |lines: u8, most: u8| (lines >> most < lines & lines.wrapping_neg()) | (lines == 0);
    let fits = |height, width| within(rows, height) & within(columns, width);
    fits(3, 3) | fits(1, 5) | fits(5, 1)
}

/// A bit for each shape that can empty the board by itself.
#[inline(always)]
fn finishers(board: u64) -> u64 {
    let lines = completable(board);
    if board & !lines.cells() != 0 {
        return 0;
    }
    // If a block's column cannot be completed, its row must be, and vice versa.
    let (across, down) =
        (Lines { columns: 0, ..lines }.cells(), Lines { rows: 0, ..lines }.cells());
    let gaps = cross(rows_of(board & !down), columns_of(board & !across)) & !board;
    let mut able = 0;
    if within_reach(rows_of(gaps), columns_of(gaps)) {
        Placements::clearing::<1>(board).each(
            #[inline(always)]
            |shape, _, cells| {
                able |= u64::from(cleared(board | cells) == 0) << shape;
            },
        );
    }
    able
}

/// The cells of some rows and columns.
#[inline(always)]
fn cross(rows: u8, columns: u8) -> u64 {
    ROW_CELLS[usize::from(rows)] | (u64::from(columns) * LEFT_COLUMN)
}

static ROW_CELLS: [u64; 256] = {
    let (mut cells, mut rows) = ([0; 256], 1usize);
    while rows < 256 {
        cells[rows] = cells[rows & (rows - 1)] | 0xff << (8 * rows.trailing_zeros());
        rows += 1;
    }
    cells
};

/// A placement after which the shape `last` empties the board.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LastTwo {
    /// The rank of the placed shape in the shuffled order.
    rank: usize,
    at: usize,
    last: u8,
}

/// The first placement after which one more piece empties the board. The placement either clears a
/// line, or leaves all the clearing to the last piece.
#[inline(always)]
fn last_two(board: u64, order: &ShapeOrder) -> Option<LastTwo> {
    let clears = completable(board).any();
    let mut worth_trying = if clears { Placements::clearing::<1>(board) } else { Placements::NONE };
    let mut any = clears;
    each_joint_clear(
        board,
        #[inline(always)]
        |gaps, largest| {
            let (fitting, smallest) =
                (Placements::fitting(!gaps), gaps.count_ones().saturating_sub(largest));
            for ((corners, fits), shape) in worth_trying.0.iter_mut().zip(fitting.0).zip(&SHAPES) {
                *corners |= if shape.piece.size() >= smallest { fits } else { 0 };
            }
            any = true;
        },
    );
    let mut first = None::<LastTwo>;
    if any {
        worth_trying.each(
            #[inline(always)]
            |shape, at, cells| {
                if let Some(last) = order.first_of(finishers(cleared(board | cells))) {
                    let pair = LastTwo { rank: order.get().ranks[shape].into(), at, last };
                    first = Some(first.map_or(pair, |first| first.min(pair)));
                }
            },
        );
    }
    first
}

/// Every set of lines that spans at most five, sorted by the number of lines.
static NEAR_LINES: [u8; 80] = {
    let (mut sets, mut found, mut i) = ([0; 80], 0, 0);
    while i < 6 * 256 {
        if span(i as u8) <= 5 && (i as u8).count_ones() == i / 256 {
            (sets[found], found) = (i as u8, found + 1);
        }
        i += 1;
    }
    sets
};

/// Calls `visit` for each set of lines that covers all blocks and that two pieces might complete
/// together. `visit` gets the lines' empty cells, and the size of the largest piece that fits them.
#[inline(always)]
fn each_joint_clear(board: u64, mut visit: impl FnMut(u64, u32)) {
    let blocks = board.count_ones();
    let largest = |rows: u32, columns: u32| [5, 5, 6, 9][rows.max(columns).min(3) as usize];
    let fillable = |rows: u8, columns: u8| {
        let (r, c) = (rows.count_ones(), columns.count_ones());
        (8 * (r + c) - r * c <= blocks + 2 * largest(r, c)) && within_reach(rows, columns)
    };
    // Two pieces have at most 18 cells. From three lines on, adding a line only makes a set harder.
    let hopeless =
        |lines: u8| lines.count_ones() >= 3 && 8 * lines.count_ones() > blocks + 2 * LARGEST;
    // The columns that each set of rows leaves to be cleared, and whether one piece could reach them.
    let (mut all_needed, mut are_near) = ([0; NEAR_LINES.len()], [0; NEAR_LINES.len()]);
    for (row, bit) in board.to_le_bytes().into_iter().zip([1, 2, 4, 8, 16, 32, 64, 128]) {
        for (needed, &rows) in all_needed.iter_mut().zip(&NEAR_LINES) {
            *needed |= if rows & bit == 0 { row } else { 0 };
        }
    }
    for ((is_near, &needed), &rows) in are_near.iter_mut().zip(&all_needed).zip(&NEAR_LINES) {
        *is_near = u8::from(within_reach(rows, needed));
    }
    let near = |first: usize| lanes_where(|i| are_near.get(first + i) == Some(&1));
    for index in Bits([near(0), near(64)]).indices() {
        let (rows, needed) = (NEAR_LINES[index], all_needed[index]);
        if hopeless(rows) || hopeless(needed) {
            continue;
        }
        // The pieces may also complete columns that hold no block now.
        let mut sets = COLUMN_SETS[usize::from(needed)];
        while sets != 0 {
            let columns = NEAR_LINES[sets.trailing_zeros() as usize];
            sets &= sets - 1;
            let (r, c) = (rows.count_ones(), columns.count_ones());
            if 8 * (r + c) - r * c > blocks + 2 * LARGEST {
                break;
            }
            if fillable(rows, columns) {
                visit(cross(rows, columns) & !board, largest(r, c));
            }
        }
    }
}

/// For a set of columns, a bit for each of [`NEAR_LINES`] that holds them all.
static COLUMN_SETS: [u128; 256] = {
    let (mut sets, mut i) = ([0; 256], 0);
    while i < 256 * NEAR_LINES.len() {
        let (needed, index) = (i % 256, i / 256);
        sets[needed] |= ((needed as u8 & !NEAR_LINES[index] == 0) as u128) << index;
        i += 1;
    }
    sets
};
