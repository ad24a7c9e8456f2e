//! A GRU over several time steps, forward and backward.

use bitgym_gym::Isa;

use super::board::Board;
use super::buffer::{Buffer, Pool};
use super::linear::Linear;
use super::matrix::{Start, add_column_sums};
use super::weights::LayerWeights;

pub(super) struct Gru<'a> {
    isa: Isa,
    recurrent: Linear<'a>,
    width: usize,
    /// The floats in the states of all environments at one time.
    step_len: usize,
    /// Whether each observation is the first of its episode.
    is_first: Vec<bool>,
}

impl<'a> Gru<'a> {
    pub(super) fn new(
        isa: Isa,
        layer: LayerWeights<'a>,
        Board { format, .. }: &Board,
        rows: &[u8],
        state: &[f32],
    ) -> Self {
        let is_first = rows.chunks_exact(format.row_len).map(|row| row[format.is_first_byte] != 0);
        let (recurrent, width) = (Linear::whole(isa, layer), layer.packed.inputs);
        Self { isa, recurrent, width, step_len: state.len(), is_first: is_first.collect() }
    }

    /// Advances `state`. Returns the state after each step, and what the backward pass needs: the
    /// state before each step, and the reset gate, the update gate, the candidate and the recurrent
    /// part of the candidate.
    pub(super) fn forward(
        &self,
        gates: &[f32],
        state: &mut [f32],
        pool: &mut Pool,
    ) -> (Buffer, [Buffer; 2]) {
        let (&Self { width, step_len, .. }, len) = (self, gates.len() / 3);
        let [mut out, mut before, mut saved, mut recurrent] =
            [len, len, 4 * len, 3 * step_len].map(|len| pool.take(len));
        for (time, is_first) in self.is_first.chunks(step_len / width).enumerate() {
            let rows = state.chunks_exact_mut(width).zip(is_first);
            rows.filter(|(_, is_first)| **is_first).for_each(|(row, _)| row.fill(0.0));
            before[time * step_len..][..step_len].copy_from_slice(state);
            let bias = Start::Bias(self.recurrent.layer.bias);
            self.recurrent.forward(&mut recurrent, bias, state, pool);
            let given = gates[3 * time * step_len..].chunks_exact(3 * width);
            let given = given.zip(recurrent.chunks_exact(3 * width));
            let saved = saved[4 * time * step_len..].chunks_exact_mut(4 * width);
            self.isa.run(
                #[inline(always)]
                || {
                    for ((state, (x, h)), saved) in
                        state.chunks_exact_mut(width).zip(given).zip(saved)
                    {
                        step(state, x, h, saved);
                    }
                },
            );
            out[time * step_len..][..step_len].copy_from_slice(state);
        }
        pool.give(recurrent);
        (out, [before, saved])
    }

    /// Adds the gradient of the recurrent layer, and returns that of the input gates.
    pub(super) fn backward(
        &self,
        [before, saved]: &[Buffer; 2],
        grads: &[f32],
        gradient: &mut [f32],
        pool: &mut Pool,
    ) -> Buffer {
        let Self { width, step_len, .. } = *self;
        let [mut by_input, mut by_recurrent] = [(); 2].map(|()| pool.take(3 * grads.len()));
        let mut carried = pool.zeros(step_len);
        for (time, is_first) in self.is_first.chunks(step_len / width).enumerate().rev() {
            self.isa.run(
                #[inline(always)]
                || {
                    for (env, carried) in carried.chunks_exact_mut(width).enumerate() {
                        let at = time * step_len + env * width;
                        let (by_input, by_recurrent) =
                            (&mut by_input[3 * at..], &mut by_recurrent[3 * at..]);
                        step_backward(
                            carried,
                            &grads[at..],
                            &before[at..],
                            &saved[4 * at..],
                            by_input,
                            by_recurrent,
                        );
                    }
                },
            );
            let own = &by_recurrent[3 * time * step_len..][..3 * step_len];
            self.recurrent.input_grads(&mut carried, Start::Output, own, pool);
            let rows = carried.chunks_exact_mut(width).zip(is_first);
            rows.filter(|(_, is_first)| **is_first).for_each(|(row, _)| row.fill(0.0));
        }
        self.recurrent.weight_grads(gradient, before, &by_recurrent, pool);
        for rows in by_recurrent.chunks(64 * 3 * width) {
            add_column_sums(self.isa, self.recurrent.layer.grads(gradient).1, 1.0, rows);
        }
        pool.give(by_recurrent);
        pool.give(carried);
        by_input
    }
}

/// One step of one environment. `x` and `h` are the gates from the input and from the state.
#[inline(always)]
fn step(state: &mut [f32], x: &[f32], h: &[f32], saved: &mut [f32]) {
    let n = state.len();
    let (gates, rest) = saved.split_at_mut(2 * n);
    for ((gate, x), h) in gates.iter_mut().zip(x).zip(h) {
        *gate = sigmoid(x + h);
    }
    let ((candidates, kept), (x, h)) = (rest.split_at_mut(n), (&x[2 * n..][..n], &h[2 * n..][..n]));
    let (reset, update) = (&gates[..n], &gates[n..][..n]);
    for i in 0..n {
        // This is tanh.
        candidates[i] = 2.0 * sigmoid(2.0 * (x[i] + reset[i] * h[i])) - 1.0;
        state[i] = candidates[i] + update[i] * (state[i] - candidates[i]);
    }
    kept.copy_from_slice(h);
}

/// Fills the gradients of both sets of gates. `carried` is the gradient that later steps give the
/// state, and becomes the part of the earlier state's that bypasses the gates.
#[inline(always)]
fn step_backward(
    carried: &mut [f32],
    grads: &[f32],
    before: &[f32],
    saved: &[f32],
    by_input: &mut [f32],
    by_recurrent: &mut [f32],
) {
    let n = carried.len();
    let [reset, update, candidate, h] = [0, 1, 2, 3].map(|part| &saved[part * n..][..n]);
    let (by_reset, rest) = by_input[..3 * n].split_at_mut(n);
    let ((by_update, by_candidate), by_h) = (rest.split_at_mut(n), &mut by_recurrent[2 * n..][..n]);
    let (grads, before, by_candidate) = (&grads[..n], &before[..n], &mut by_candidate[..n]);
    for i in 0..n {
        let grad = grads[i] + carried[i];
        by_candidate[i] = grad * (1.0 - update[i]) * (1.0 - candidate[i] * candidate[i]);
        by_update[i] = grad * (before[i] - candidate[i]) * update[i] * (1.0 - update[i]);
        by_reset[i] = by_candidate[i] * h[i] * reset[i] * (1.0 - reset[i]);
        by_h[i] = by_candidate[i] * reset[i];
        carried[i] = grad * update[i];
    }
    by_recurrent[..2 * n].copy_from_slice(&by_input[..2 * n]);
}

/// The logistic function, in a form that vectorises, which the library's `exp` does not.
#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    // Adding this rounds to an integer, and leaves that integer in the lowest bits.
    const ROUND: f32 = 1.5 * (1 << 23) as f32;
    let power = (-x * std::f32::consts::LOG2_E).clamp(-60.0, 60.0);
    let rounded = power + ROUND;
    let rest = (power - (rounded - ROUND)) * std::f32::consts::LN_2;
    let mut series = 1.0 / 720.0;
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series * rest + coefficient;
    }
    1.0 / (1.0 + series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_quick_sigmoid_is_as_exact_as_a_float_allows() {
        for x in (-4000..4000).map(|i| i as f32 / 37.0) {
            assert!((super::sigmoid(x) - 1.0 / (1.0 + (-x).exp())).abs() < 2e-7, "{x}");
        }
    }
}
