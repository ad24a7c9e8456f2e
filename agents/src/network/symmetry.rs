//! The eight ways to turn and mirror a board, and weights that are tied across them.
//!
//! In a game with no favoured direction, a lesson about lava on the left is also one about lava
//! above. So each hidden unit exists in eight copies, one for each orientation, which share their
//! weights. The network stays a plain perceptron, and each step teaches it as much as eight.

use bitgym_gym::{Bearing, Dir, Layout, Task};

use super::mlp::Mlp;
use super::view::View;

/// A mirroring from left to right, or none, and then some quarter turns clockwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Turn(usize);

impl Turn {
    pub(crate) const COUNT: usize = 8;

    fn all() -> [Self; Self::COUNT] {
        std::array::from_fn(Self)
    }

    fn mirrors(self) -> bool {
        self.0 >= 4
    }

    fn swaps_diagonals(self) -> bool {
        self.mirrors() != (self.0 % 2 == 1)
    }

    /// Where a direction goes. Directions count clockwise from up.
    pub(super) fn direction(self, direction: usize) -> usize {
        (if self.mirrors() { 4 - direction } else { direction } + self.0) % 4
    }

    /// Where the plane or feature at `index` goes, among those that turn into one another.
    pub(super) fn sibling(self, index: usize, bearing: Option<Bearing>) -> usize {
        match bearing {
            Some(Bearing::Toward(dir)) => index + self.direction(dir as usize) - dir as usize,
            Some(Bearing::Slash) if self.swaps_diagonals() => index + 1,
            Some(Bearing::Backslash) if self.swaps_diagonals() => index - 1,
            _ => index,
        }
    }

    /// Where a cell of a square goes.
    pub(super) fn cell(self, [x, y]: [usize; 2], side: usize) -> [usize; 2] {
        let start = [if self.mirrors() { side - 1 - x } else { x }, y];
        (0..self.0 % 4).fold(start, |[x, y], _| [side - 1 - y, x])
    }

    /// The turn that does `first`, and then this.
    fn after(self, first: Self) -> Self {
        Self(self.direction(first.0 % 4) + 4 * usize::from(self.mirrors() != first.mirrors()))
    }
}

/// Whether the game is symmetric, and has a player for the view to turn round.
pub(crate) fn suits(task: &Task) -> bool {
    let layout = &task.spaces().layout;
    layout.symmetric && layout.player_plane.is_some()
}

/// Whether the first four actions are the directions, and so turn with the board.
pub(crate) fn steers(task: &Task) -> bool {
    task.spec().action_names.starts_with(&["up", "right", "down", "left"])
}

/// Which of a network's parameters are copies of one *free* parameter.
pub(crate) struct Ties {
    runs: Vec<Run>,
    free: usize,
}

/// Consecutive parameters that copy consecutive free ones.
struct Run {
    start: usize,
    source: usize,
    len: usize,
}

impl Ties {
    /// Every parameter is free.
    pub(crate) fn none(mlp: &Mlp) -> Self {
        let len = mlp.parameters.len();
        Self { runs: vec![Run { start: 0, source: 0, len }], free: len }
    }

    /// Ties under which turning the view turns the logits alike, and leaves the value as it is.
    /// The view must be centred and square, and hidden widths multiples of [`Turn::COUNT`].
    pub(crate) fn symmetric(mlp: &Mlp, view: &View, layout: &Layout, steers: bool) -> Self {
        let mut sources = vec![usize::MAX; mlp.parameters.len()];
        let (mut free, mut below) = (0, Turn::all().map(|turn| view.turned(layout, turn)));
        for (index, layer) in mlp.layers.iter().enumerate() {
            let ([inputs, outputs], is_last) = (layer.shape, index + 1 == mlp.layers.len());
            let unit = |turn: Turn, unit: usize| match (is_last, outputs / Turn::COUNT) {
                (true, _) if steers && unit < Dir::ALL.len() => turn.direction(unit),
                (true, _) => unit,
                (false, each) => turn.after(Turn(unit / each)).0 * each + unit % each,
            };
            let above = Turn::all().map(|turn| Vec::from_iter((0..outputs).map(|i| unit(turn, i))));
            // The bias follows the weights, as the row of one more input that no turn moves.
            below.iter_mut().for_each(|moved| moved.push(inputs));
            let place = |row, column| layer.weights.start + row * outputs + column;
            for (row, column) in (0..=inputs).flat_map(|r| (0..outputs).map(move |c| (r, c))) {
                if sources[place(row, column)] == usize::MAX {
                    for (below, above) in below.iter().zip(&above) {
                        sources[place(below[row], above[column])] = free;
                    }
                    free += 1;
                }
            }
            below = above;
        }
        let mut start = 0;
        let runs = sources.chunk_by(|a, b| a + 1 == *b).map(|run| {
            start += run.len();
            Run { start: start - run.len(), source: run[0], len: run.len() }
        });
        Self { runs: runs.collect(), free }
    }

    /// The number of free parameters.
    pub(crate) fn free(&self) -> usize {
        self.free
    }

    /// The free parameters, each read from one of its copies.
    pub(crate) fn pick(&self, parameters: &[f32]) -> Vec<f32> {
        let mut free = vec![0.0; self.free];
        for &Run { start, source, len } in &self.runs {
            free[source..][..len].copy_from_slice(&parameters[start..][..len]);
        }
        free
    }

    /// Writes every copy of the free parameters.
    pub(crate) fn spread(&self, free: &[f32], parameters: &mut [f32]) {
        for &Run { start, source, len } in &self.runs {
            parameters[start..][..len].copy_from_slice(&free[source..][..len]);
        }
    }

    /// Adds a gradient to that of the free parameters, and zeroes it for reuse.
    pub(crate) fn fold(&self, gradient: &mut [f32], free: &mut [f32]) {
        for &Run { start, source, len } in &self.runs {
            let pairs = free[source..][..len].iter_mut().zip(&mut gradient[start..][..len]);
            pairs.for_each(|(sum, slope)| *sum += std::mem::take(slope));
        }
    }
}

#[cfg(test)]
mod tests {
    use bitgym_gym::{Feature, Isa, Plane, Rng, Size};

    use super::*;
    use crate::network::inputs::Inputs;
    use crate::network::mlp::Activations;

    const SIDE: usize = 5;

    fn tied(rng: &mut Rng) -> (Layout, View, Mlp, Ties) {
        let planes = [Plane::flag("player"), Plane::counter("timer", 4)];
        let guards = Dir::ALL.map(|dir| Plane::flag("guard").with_bearing(Bearing::Toward(dir)));
        let facing = |dir| Feature::new("facing", 0.0, 1.0).with_bearing(Bearing::Toward(dir));
        let planes = [&planes[..], &guards].concat();
        let layout =
            Layout::new(Size::new(SIDE, SIDE), planes, Dir::ALL.map(facing)).with_player_plane(0);
        let view = View::new(&layout, 3);
        let mut mlp = Mlp::new(&[view.len(), 24, 16, 6], rng);
        let ties = Ties::symmetric(&mlp, &view, &layout, true);
        let free = Vec::from_iter((0..ties.free()).map(|_| rng.unit() - 0.5));
        ties.spread(&free, &mut mlp.parameters);
        assert_eq!(ties.pick(&mlp.parameters), free);
        (layout, view, mlp, ties)
    }

    #[test]
    fn turns_move_cells_and_directions_alike() {
        let beside_middle = [[1, 0], [2, 1], [1, 2], [0, 1]];
        for (a, b) in Turn::all().into_iter().flat_map(|a| Turn::all().map(|b| (a, b))) {
            for (direction, cell) in beside_middle.into_iter().enumerate() {
                assert_eq!(a.cell(cell, 3), beside_middle[a.direction(direction)]);
            }
            let is_still_slash = [[2, 0], [0, 2]].contains(&a.cell([2, 0], 3));
            assert_eq!(a.sibling(0, Some(Bearing::Slash)), usize::from(!is_still_slash));
            assert_eq!(a.sibling(1, Some(Bearing::Backslash)), usize::from(is_still_slash));
            assert_eq!(a.after(b).cell([1, 0], 5), a.cell(b.cell([1, 0], 5), 5));
        }
    }

    #[test]
    fn a_turned_board_gets_turned_logits_and_the_same_value() {
        let mut rng = Rng::new(1);
        let (layout, view, mlp, _) = tied(&mut rng);
        let (encoder, isa) = (view.encoder(&layout).unwrap(), Isa::detect().unwrap());
        for player in 0..SIDE * SIDE {
            let timers = [(); SIDE * SIDE].map(|()| rng.below(5) as u8);
            let (guard, facing) = (rng.below(SIDE * SIDE), [rng.below(4), rng.below(4)]);
            let outputs = |turn: Turn| {
                let (mut planes, mut inputs) = ([[0; SIDE * SIDE]; 6], Inputs::default());
                for (cell, timer) in timers.into_iter().enumerate() {
                    let [x, y] = turn.cell([cell % SIDE, cell / SIDE], SIDE);
                    planes[0][y * SIDE + x] = u8::from(cell == player);
                    planes[1][y * SIDE + x] = timer;
                    planes[2 + turn.direction(facing[0])][y * SIDE + x] = u8::from(cell == guard);
                }
                let mut features = [0.0; 4];
                features[turn.direction(facing[1])] = 1.0;
                inputs.push_with(|out| encoder.encode_one(planes.as_flattened(), &features, out));
                mlp.forward(isa, &inputs, &mut Activations::default()).to_vec()
            };
            let plain = outputs(Turn(0));
            assert!(plain[..4].iter().any(|logit| (logit - plain[0]).abs() > 0.01));
            for turn in Turn::all() {
                let (turned, moved) =
                    (outputs(turn), |i| if i < 4 { turn.direction(i) } else { i });
                assert!((0..6).all(|i| (turned[moved(i)] - plain[i]).abs() < 1e-3), "{turn:?}");
            }
        }
    }

    #[test]
    fn a_folded_gradient_has_the_same_slope() {
        let mut rng = Rng::new(2);
        let (.., mlp, ties) = tied(&mut rng);
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let mut gradient = Vec::from_iter(mlp.parameters.iter().map(|_| rng.unit()));
        let (slope, mut folded) = (dot(&gradient, &mlp.parameters), vec![0.0; ties.free()]);
        ties.fold(&mut gradient, &mut folded);
        assert!((dot(&folded, &ties.pick(&mlp.parameters)) - slope).abs() < 1e-2);
        assert!(gradient.iter().all(|&slope| slope == 0.0));
    }
}
