//! The plain exhaustive search: every order and every position, on bitboards. The solver is tested
//! and timed against it.

const LEFT: u64 = 0x0101_0101_0101_0101;

/// Pieces placed, lines cleared and quality.
pub(crate) type Value = (u32, u32, u32);

#[derive(Clone, Copy)]
struct Piece {
    cells: u64,
    /// Where the corner of its box can be.
    corners: u64,
}

#[inline(always)]
fn bits(mut set: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (set != 0).then(|| set.trailing_zeros());
        set &= set.wrapping_sub(1);
        bit
    })
}

/// Keeps the value of this position if it is the best, and passes on each placement from it.
#[inline(always)]
fn visit(
    (board, placed, lines): (u64, u32, u32),
    tray: [Option<Piece>; 3],
    best: &mut Value,
    mut deeper: impl FnMut((u64, u32, u32), [Option<Piece>; 3], &mut Value),
) {
    let empty = !board;
    let pairs = (empty & empty << 1 & !LEFT).count_ones() + (empty & empty << 8).count_ones();
    *best = (*best).max((placed, lines, 128 * empty.count_ones() + pairs));
    for slot in 0..if placed < 3 { 3 } else { 0 } {
        let mut rest = tray;
        let Some(Piece { cells, corners }) = rest[slot].take() else { continue };
        for at in bits(bits(cells).fold(corners, |fits, cell| fits & empty >> cell)) {
            let full = board | cells << at;
            let rows = [4, 2, 1].iter().fold(full, |all, by| all & all >> by) & LEFT;
            let columns = [32, 16, 8].iter().fold(full, |all, by| all & all >> by) & 0xff;
            let left = full & !((rows * 0xff) | (columns * LEFT));
            deeper(
                (left, placed + 1, lines + rows.count_ones() + columns.count_ones()),
                rest,
                best,
            );
        }
    }
}

/// The recursion is unrolled, so that it inlines and is compiled for the solver's instruction set.
#[inline(always)]
pub(crate) fn search(board: u64, tray: [u64; 3]) -> Value {
    let piece = |cells: u64| {
        let (right, bottom) = bits(cells).fold((0, 0), |(x, y), i| (x.max(i % 8), y.max(i / 8)));
        (cells != 0).then_some(Piece { cells, corners: (0xff >> right) * (LEFT >> (8 * bottom)) })
    };
    let mut best = (0, 0, 0);
    visit(
        (board, 0, 0),
        tray.map(piece),
        &mut best,
        #[inline(always)]
        |one, tray, best| {
            visit(
                one,
                tray,
                best,
                #[inline(always)]
                |two, tray, best| {
                    visit(
                        two,
                        tray,
                        best,
                        #[inline(always)]
                        |three, tray, best| visit(three, tray, best, |_, _, _| {}),
                    );
                },
            );
        },
    );
    best
}
