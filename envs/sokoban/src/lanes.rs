//! The rules for 64 states at once, in struct-of-arrays form.
//!
//! A state knows its legal moves, so a move needs no test. The next legal moves depend on the cells
//! within two steps of the player, and on a narrow board one word holds all of those.

use std::array::from_fn;
use std::hint::select_unpredictable;

use bitgym_gym::{Action, Bits, Dir, LANES, Lanes, Outcomes, Status, lane_indices, lanes_where};

use crate::board::Board;
use crate::game::{LoadedLevel, Rulebook};
use crate::rules::State;

/// The bit of a [`window`] that has the player's cell.
const CENTRE: u64 = 32;
/// The widest board on which a window reaches two rows up and down.
pub(crate) const MAX_WIDTH: usize = 15;

/// Each word of each layer is an array with one entry per lane.
#[repr(C, align(64))]
pub(crate) struct StateColumns<const N: usize> {
    layers: [[[u64; LANES]; N]; 4],
    /// The index of the player's cell.
    player: [u8; LANES],
    moves: [u8; LANES],
}

/// The 64 cells around `cell`, in reading order.
#[inline(always)]
fn window<const N: usize>(cells: Bits<N>, cell: u64) -> u64 {
    let (word, bit) = ((cell + CENTRE) / 64, (cell + CENTRE) % 64);
    let (mut low, mut high) = (0, 0);
    for (index, own) in (0..).zip(cells.0) {
        low |= own & u64::from(word == index + 1).wrapping_neg();
        high |= own & u64::from(word == index).wrapping_neg();
    }
    low >> bit | high << 1 << (63 - bit)
}

/// [`Board::moves`] from windows. `has_right` is the cells that are not in the last column.
#[inline(always)]
fn moves_in([free, boxes, has_right]: [u64; 3], width: u32) -> u64 {
    // The cells from which a step leads into `cells`.
    let before = |cells: u64, dir| match dir {
        Dir::Up => cells << width,
        Dir::Right => cells >> 1 & has_right,
        Dir::Down => cells >> width,
        Dir::Left => (cells & has_right) << 1,
    };
    let (mut walks, mut pushes) = (0, 0);
    for dir in Dir::ALL {
        let to_free = before(free, dir);
        walks |= (to_free & 1 << CENTRE) << dir as u64;
        pushes |= (before(boxes & to_free, dir) & 1 << CENTRE) << dir as u64;
    }
    (walks | pushes | pushes << 4) >> CENTRE
}

impl<const N: usize> StateColumns<N> {
    #[inline(always)]
    fn board(&self, lane: usize) -> Board<N> {
        let layer = |layer: usize| Bits(from_fn(|word| self.layers[layer][word][lane]));
        Board::from_layers([layer(0), layer(1), layer(2), layer(3)])
    }

    /// Writes the first `count` layers. A move changes only the first two.
    #[inline(always)]
    fn write(&mut self, lane: usize, board: &Board<N>, count: usize) {
        let layers = board.layers();
        for (columns, layer) in self.layers[..count].iter_mut().zip(layers) {
            for (column, word) in columns.iter_mut().zip(layer.0) {
                column[lane] = word;
            }
        }
    }
}

impl<const N: usize> Lanes<Rulebook<N>> for StateColumns<N> {
    fn new(state: &State<N>, _: usize) -> Self {
        let mut columns =
            Self { layers: [[[0; LANES]; N]; 4], player: [0; LANES], moves: [0; LANES] };
        (0..LANES).for_each(|lane| columns.set(lane, state));
        columns
    }

    #[inline(always)]
    fn with<R>(&self, lane: usize, read: impl FnOnce(&State<N>) -> R) -> R {
        read(&State { board: self.board(lane), moves: self.moves[lane] })
    }

    #[inline(always)]
    fn packed(&self) -> Option<&[[u64; LANES]]> {
        Some(self.layers.as_flattened())
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, &State { board, moves }: &State<N>) {
        self.write(lane, &board, 4);
        self.player[lane] = board.player.indices().next().unwrap_or_default() as u8;
        self.moves[lane] = moves;
    }

    #[inline(always)]
    fn step<'a>(
        &mut self,
        game: &Rulebook<N>,
        _: impl Fn(usize) -> &'a LoadedLevel<N>,
        actions: &[Action; LANES],
        playing: &[bool; LANES],
        outcomes: &mut Outcomes,
    ) {
        let (all, width) = (game.grid.all(), (game.grid.size().width % (MAX_WIDTH + 1)) as u8);
        let has_right = game.grid.shift(all, Dir::Left);

        // Each loop has one width of integer, so that its vectors are full.
        let (mut strides, mut pushes) = ([0; LANES], [false; LANES]);
        for lane in 0..LANES {
            let (action, moves) = (actions[lane] as u8, self.moves[lane]);
            let of = |dir: u8, value: u8| select_unpredictable(action == dir, value, 0);
            let chosen = of(0, 0x11) | of(1, 0x22) | of(2, 0x44) | of(3, 0x88);
            let taken = select_unpredictable(playing[lane], chosen & moves, 0);
            let stride = of(0, width.wrapping_neg()) | of(1, 1) | of(2, width) | of(3, u8::MAX);
            strides[lane] = select_unpredictable(taken != 0, stride, 0);
            self.player[lane] = self.player[lane].wrapping_add(strides[lane]);
            (outcomes.legal[lane], pushes[lane]) = (taken != 0, taken >= 16);
        }
        (outcomes.rewards, outcomes.statuses) = ([0.0; LANES], [Status::Playing; LANES]);

        // Few moves are pushes, so those are made one by one.
        for lane in lane_indices(lanes_where(|lane| pushes[lane])) {
            let cell = self.player[lane];
            let mut board = Board { player: Bits::single(cell.into()), ..self.board(lane) };
            outcomes.set(lane, board.push(Bits::single(cell.wrapping_add(strides[lane]).into())));
            self.write(lane, &board, 2);
        }

        let (cells, mut moves) = (self.player.map(u64::from), [0; LANES]);
        for (lane, &cell) in cells.iter().enumerate() {
            for (word, column) in (0..).zip(&mut self.layers[0]) {
                column[lane] = u64::from(cell / 64 == word).wrapping_neg() & 1 << (cell % 64);
            }
        }
        for (lane, &cell) in cells.iter().enumerate() {
            let Board { boxes, walls, .. } = self.board(lane);
            let free = all - walls - boxes;
            let windows = [window(free, cell), window(boxes, cell), window(has_right, cell)];
            moves[lane] = moves_in(windows, width.into());
        }
        self.moves = moves.map(|moves| moves as u8);
    }
}
