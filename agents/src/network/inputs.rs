//! Sparse inputs, and their products with the first layer's weights.
//!
//! A board lights a few dozen of several thousand inputs, so the first layer is a sum of a few
//! dozen rows of weights.

use bitgym_gym::Isa;

/// An input that is not 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Input {
    pub index: u32,
    pub value: f32,
}

/// The inputs of several observations, end to end.
#[derive(Debug, Clone, Default)]
pub(crate) struct Inputs {
    all: Vec<Input>,
    ends: Vec<usize>,
}

/// Columns are handled this many at a time: what eight AVX2 registers hold.
const BLOCK: usize = 64;

impl Inputs {
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn clear(&mut self) {
        self.all.clear();
        self.ends.clear();
    }

    /// Adds an observation, whose inputs `fill` appends.
    pub(crate) fn push_with(&mut self, fill: impl FnOnce(&mut Vec<Input>)) {
        fill(&mut self.all);
        self.ends.push(self.all.len());
    }

    pub(crate) fn push(&mut self, inputs: &[Input]) {
        self.push_with(|all| all.extend_from_slice(inputs));
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> &[Input] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.all[start..self.ends[index]]
    }

    /// `out = inputs × weights + bias`, with a row of `out` for each observation.
    pub(crate) fn project(&self, isa: Isa, weights: &[f32], bias: &[f32], out: &mut [f32]) {
        let width = bias.len();
        isa.run(
            #[inline(always)]
            || {
                for (index, out) in out.chunks_exact_mut(width).enumerate() {
                    out.copy_from_slice(bias);
                    let done = gather::<BLOCK>(self.get(index), weights, out, 0);
                    gather::<1>(self.get(index), weights, out, done);
                }
            },
        );
    }

    /// The gradient of [`project`](Self::project): `weights += inputsᵀ × slopes`, and each row of
    /// `slopes` is added to `bias`.
    pub(crate) fn project_back(
        &self,
        isa: Isa,
        slopes: &[f32],
        weights: &mut [f32],
        bias: &mut [f32],
    ) {
        isa.run(
            #[inline(always)]
            || {
                for (index, slopes) in slopes.chunks_exact(bias.len()).enumerate() {
                    bias.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope);
                    let done = scatter::<BLOCK>(self.get(index), slopes, weights, 0);
                    scatter::<1>(self.get(index), slopes, weights, done);
                }
            },
        );
    }
}

/// Adds the inputs' rows to `out` in blocks of `N` columns, from `column` on. A block stays in
/// registers meanwhile. Returns the first column that is left.
#[inline(always)]
fn gather<const N: usize>(
    inputs: &[Input],
    weights: &[f32],
    out: &mut [f32],
    mut column: usize,
) -> usize {
    let width = out.len();
    for block in out[column..].as_chunks_mut::<N>().0 {
        let mut sums = *block;
        for input in inputs {
            let row = &weights[input.index as usize * width + column..][..N];
            sums.iter_mut().zip(row).for_each(|(sum, weight)| *sum += input.value * weight);
        }
        *block = sums;
        column += N;
    }
    column
}

/// The reverse of [`gather`]: adds `slopes` to the inputs' rows.
#[inline(always)]
fn scatter<const N: usize>(
    inputs: &[Input],
    slopes: &[f32],
    weights: &mut [f32],
    mut column: usize,
) -> usize {
    for &block in slopes[column..].as_chunks::<N>().0 {
        for input in inputs {
            let row = &mut weights[input.index as usize * slopes.len() + column..][..N];
            row.iter_mut().zip(&block).for_each(|(sum, slope)| *sum += input.value * slope);
        }
        column += N;
    }
    column
}
