//! Weights that are tied across turns of the board.
//!
//! In a game with no favoured direction, a lesson about lava on the left is also one about lava
//! above. So hidden units exist in copies, one for each orientation, which share their weights.
//! The network runs as any other does, and each step teaches it as much as eight.

use super::model::Model;
use super::symmetry::{Symmetry, Turn};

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
    pub(crate) fn none(model: &Model) -> Self {
        let len = model.len();
        Self { runs: vec![Run { start: 0, source: 0, len }], free: len }
    }

    /// Ties under which turning the view turns the logits alike, and leaves the value as it is.
    /// The view must be centred.
    pub(crate) fn symmetric(model: &Model, game: Symmetry<'_>) -> Self {
        let (mut sources, mut free) = (vec![usize::MAX; model.len()], 0);
        for layer in &model.layers {
            let [inputs, outputs] = layer.shape;
            let [mut below, above] = layer
                .units
                .each_ref()
                .map(|units| Turn::all().map(|turn| units.turned(turn, game)));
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
    use bitgym_gym::{Isa, Rng};

    use super::*;
    use crate::network::model::Room;
    use crate::network::specimens::{Specimen, TIED};

    #[test]
    fn turning_the_board_turns_the_outputs() {
        let isa = Isa::detect().unwrap();
        for (text, steers) in TIED {
            let specimen = Specimen::new(text, steers);
            let outputs = |turn| {
                let mut memory = vec![0.0; specimen.model.memory_len()];
                let each = (0..3).map(|seed| {
                    let inputs = specimen.inputs([(seed, turn)]);
                    specimen.model.forward(isa, &inputs, &mut memory, &mut Room::default()).to_vec()
                });
                each.collect::<Vec<_>>().concat()
            };
            let plain = outputs(Turn::all()[0]);
            assert!(plain[..4].iter().any(|logit| (logit - plain[0]).abs() > 0.01));
            for turn in Turn::all() {
                let moved = |i| if steers && i < 4 { turn.direction(i) } else { i };
                for (turned, plain) in outputs(turn).chunks(6).zip(plain.chunks(6)) {
                    let is_same = |i| (turned[moved(i)] - plain[i]).abs() < 1e-3;
                    assert!((0..6).all(is_same), "{text} {turn:?}: {turned:?} {plain:?}");
                }
            }
        }
    }

    #[test]
    fn a_folded_gradient_has_the_same_slope() {
        let (Specimen { model, ties, .. }, mut rng) = (Specimen::new("", true), Rng::new(2));
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let mut gradient = Vec::from_iter(model.parameters.iter().map(|_| rng.unit()));
        let (slope, mut folded) = (dot(&gradient, &model.parameters), vec![0.0; ties.free()]);
        ties.fold(&mut gradient, &mut folded);
        assert!((dot(&folded, &ties.pick(&model.parameters)) - slope).abs() < 1e-2);
        assert!(gradient.iter().all(|&slope| slope == 0.0));
    }
}
