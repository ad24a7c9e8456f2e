//! `view=R`: a window around the player, which shows only what is in sight.

use bitgym_gym::{Bits, Canvas, Grid, Layout, Plane, Size};

use crate::board::LETTERS;
use crate::lines::PackedCell;
use crate::observe::{self, CastleView};
use crate::rules::State;

/// The largest window whose rows fit a plane.
pub(crate) const MAX_RADIUS: usize = (Size::MAX_SIDE - 1) / 2;

/// A bitboard for each plane.
#[derive(Default)]
struct ViewPlanes<const M: usize> {
    walls: Bits<M>,
    exit: Bits<M>,
    prisoners: Bits<M>,
    keys: [Bits<M>; LETTERS],
    doors: [Bits<M>; LETTERS],
    /// The guards, by the direction that they face.
    guards: [Bits<M>; 4],
    targets: Bits<M>,
}

/// A window whose cells take `M` words.
pub(crate) struct LocalView<const M: usize> {
    grid: Grid<M>,
    radius: usize,
}

impl<const M: usize> LocalView<M> {
    pub(crate) fn new(radius: usize) -> Self {
        Self { grid: Grid::new(Size::new(2 * radius + 1, 2 * radius + 1)), radius }
    }

    /// The visible cells, and the open ones among them. A cell is visible if an open path that only
    /// moves away from the player reaches it, so each row follows from the row nearer the middle.
    #[inline(always)]
    fn look<const N: usize>(&self, state: &State<N>) -> (Bits<M>, Bits<M>) {
        let (radius, side) = (self.radius, self.grid.size().width);
        let (x, y) = (state.player.x(), state.player.y());
        let (middle, whole) = (1u64 << radius, (1u64 << side) - 1);
        let (left_half, right_half) = (2 * middle - 1, whole & !(middle - 1));
        let (mut shown, mut reached) = (Bits::EMPTY, Bits::EMPTY);
        for downward in [false, true] {
            let mut entered = middle;
            for distance in 0..=radius {
                let row = if downward { radius + distance } else { radius - distance };
                let line = state.lines.rows.get((y + row).wrapping_sub(radius));
                let mut open = u64::from(line.copied().unwrap_or(0)) << radius >> x;
                // The player can stand in the exit, which is not open.
                open |= if distance == 0 { middle } else { 0 };
                let right = run_up(entered & open & right_half, open & right_half);
                let left = run_down(entered & open & left_half, open & left_half);
                put_row(&mut shown, row * side, (entered | right << 1 | left >> 1) & whole);
                entered = left | right;
                put_row(&mut reached, row * side, entered);
                if entered == 0 {
                    break;
                }
            }
        }
        (shown, reached)
    }

    /// Where a cell of the board lies in the window, if it does.
    #[inline(always)]
    fn place(&self, player: PackedCell, pos: PackedCell) -> Option<usize> {
        let along = |at: usize, centre: usize| (at + self.radius).wrapping_sub(centre);
        let (x, y, side) =
            (along(pos.x(), player.x()), along(pos.y(), player.y()), 2 * self.radius + 1);
        (x < side && y < side).then(|| y * side + x)
    }
}

/// `seeds`, and the bits of `open` that follow one without a gap. The sum carries along each run.
#[inline(always)]
fn run_up(seeds: u64, open: u64) -> u64 {
    seeds | open & !(open + seeds)
}

/// As [`run_up`] toward the low bits, for up to 15 bits. Each round doubles the stride.
#[inline(always)]
fn run_down(mut seeds: u64, mut open: u64) -> u64 {
    for stride in [1, 2, 4, 8] {
        seeds |= open & seeds >> stride;
        open &= open >> stride;
    }
    seeds
}

#[inline(always)]
fn put_row<const M: usize>(bits: &mut Bits<M>, start: usize, row: u64) {
    let placed = u128::from(row) << (start % 64);
    bits.0[start / 64] |= placed as u64;
    if let Some(next) = bits.0.get_mut(start / 64 + 1) {
        *next |= (placed >> 64) as u64;
    }
}

impl<const M: usize> CastleView for LocalView<M> {
    fn layout<const N: usize>(&self, _: &Grid<N>) -> Layout {
        let mut layout = observe::layout(&self.grid);
        layout.planes.push(Plane::flag("visible"));
        layout
    }

    #[inline(always)]
    fn draw<const N: usize>(&self, grid: &Grid<N>, state: &State<N>, canvas: &mut impl Canvas) {
        let ((shown, open), mut layers) = (self.look(state), ViewPlanes::<M>::default());
        let seen = |pos| self.place(state.player, pos).filter(|&place| shown.has(place));
        layers.walls = shown - open;
        if let Some(place) = seen(state.exit) {
            layers.exit.insert(place);
            layers.walls.remove(place);
        }
        for index in state.items().indices() {
            let Some(place) = seen(PackedCell::of(grid.cell(index))) else { continue };
            layers.walls.remove(place);
            if state.prisoners.has(index) {
                layers.prisoners.insert(place);
            } else {
                let kind = if state.keys.has(index) { &mut layers.keys } else { &mut layers.doors };
                kind[state.letter(index)].insert(place);
            }
        }
        for guard in state.guards() {
            // The target of a guard that is out of sight would give that guard away.
            let Some(place) = seen(guard.pos) else { continue };
            layers.guards[guard.facing as usize].insert(place);
            if let Some(place) = seen(guard.target()).filter(|_| guard.chase > 0) {
                layers.targets.insert(place);
            }
        }
        canvas.flag(Bits::<M>::single(self.grid.size().area() / 2));
        canvas.flag(layers.walls);
        canvas.flag(layers.exit);
        canvas.flag(layers.prisoners);
        canvas.flags(4, |i| layers.keys[i]);
        canvas.flags(4, |i| layers.doors[i]);
        canvas.flags(4, |i| layers.guards[i]);
        canvas.flag(layers.targets);
        canvas.flag(shown);
    }

    fn shown<const N: usize>(&self, grid: &Grid<N>, state: &State<N>) -> Bits<N> {
        let (shown, _) = self.look(state);
        let place = |index| self.place(state.player, PackedCell::of(grid.cell(index)));
        grid.all().indices().filter(|&index| place(index).is_some_and(|p| shown.has(p))).collect()
    }
}
