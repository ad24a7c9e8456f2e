//! Sparse observations, and their product with the first layer's weights.
//!
//! A few dozen of several thousand inputs are non-zero, so the first layer is a sum of a few dozen
//! rows of weights.

use bitgym_gym::Isa;

/// An input that is not 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct SparseInput {
    pub index: u32,
    pub value: f32,
}

/// What a tower needs to know of an observation's board.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Geometry {
    pub width: u8,
    pub height: u8,
    /// The index of the player's cell.
    pub player: u16,
    /// How many of the observation's inputs, at their end, are for the tower. The index of such an
    /// input is `cell << 16 | channel`.
    pub inputs: u32,
}

impl Geometry {
    pub(crate) fn cells(self) -> usize {
        usize::from(self.width) * usize::from(self.height)
    }

    /// The cell that lies so far from another, if it is on the board.
    #[inline(always)]
    pub(crate) fn neighbour(self, cell: usize, [dx, dy]: [isize; 2]) -> Option<usize> {
        let (width, height) = (usize::from(self.width), usize::from(self.height));
        let (x, y) =
            ((cell % width).wrapping_add_signed(dx), (cell / width).wrapping_add_signed(dy));
        (x < width && y < height).then(|| y * width + x)
    }

    /// The 3×3 cells around one, in reading order. Those off the board are `None`.
    pub(crate) fn square(self, middle: usize) -> [Option<usize>; 9] {
        std::array::from_fn(|i| self.neighbour(middle, [i as isize % 3 - 1, i as isize / 3 - 1]))
    }
}

/// The non-zero inputs of one observation.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SparseObs<'a> {
    pub inputs: &'a [SparseInput],
    pub geometry: Geometry,
}

impl<'a> SparseObs<'a> {
    /// The inputs of the first layer.
    #[inline(always)]
    pub(crate) fn window(self) -> &'a [SparseInput] {
        &self.inputs[..self.inputs.len() - self.geometry.inputs as usize]
    }

    /// The inputs of the tower, as cell, channel and value.
    #[inline(always)]
    pub(crate) fn board(self) -> impl Iterator<Item = (usize, usize, f32)> + use<'a> {
        let board = self.inputs[self.window().len()..].iter();
        board.map(|input| (input.index as usize >> 16, input.index as usize & 0xffff, input.value))
    }
}

/// The inputs of several observations, end to end.
#[derive(Debug, Clone, Default)]
pub(crate) struct SparseBatch {
    all: Vec<SparseInput>,
    ends: Vec<(usize, Geometry)>,
}

/// Columns are handled this many at a time: what eight AVX2 registers hold.
const BLOCK: usize = 64;

impl SparseBatch {
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn clear(&mut self) {
        self.all.clear();
        self.ends.clear();
    }

    /// Adds an observation, whose inputs `fill` appends.
    pub(crate) fn push_with(&mut self, fill: impl FnOnce(&mut Vec<SparseInput>) -> Geometry) {
        let geometry = fill(&mut self.all);
        self.ends.push((self.all.len(), geometry));
    }

    pub(crate) fn push(&mut self, obs: SparseObs<'_>) {
        self.all.extend_from_slice(obs.inputs);
        self.ends.push((self.all.len(), obs.geometry));
    }

    /// Replaces the observations.
    pub(crate) fn set<'a>(&mut self, observations: impl IntoIterator<Item = SparseObs<'a>>) {
        self.clear();
        observations.into_iter().for_each(|obs| self.push(obs));
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> SparseObs<'_> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before].0);
        let (end, geometry) = self.ends[index];
        SparseObs { inputs: &self.all[start..end], geometry }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = SparseObs<'_>> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// `out = inputs × weights + bias`, with a row of `out` for each observation.
    pub(crate) fn project(&self, isa: Isa, (weights, bias): (&[f32], &[f32]), out: &mut Vec<f32>) {
        let width = bias.len();
        out.resize(self.len() * width, 0.0);
        isa.run(
            #[inline(always)]
            || {
                for (index, out) in out.chunks_exact_mut(width).enumerate() {
                    let inputs = self.get(index).window();
                    out.copy_from_slice(bias);
                    let done = gather::<BLOCK>(inputs, weights, out, 0);
                    gather::<1>(inputs, weights, out, done);
                }
            },
        );
    }

    /// The backward pass of [`project`](Self::project), given the gradient of its output:
    /// `weights += inputsᵀ × grads`, and each row of `grads` is added to `bias`.
    pub(crate) fn project_backward(
        &self,
        isa: Isa,
        grads: &[f32],
        (weights, bias): (&mut [f32], &mut [f32]),
    ) {
        isa.run(
            #[inline(always)]
            || {
                for (index, grads) in grads.chunks_exact(bias.len()).enumerate() {
                    bias.iter_mut().zip(grads).for_each(|(sum, grad)| *sum += grad);
                    let done = scatter::<BLOCK>(self.get(index).window(), grads, weights, 0);
                    scatter::<1>(self.get(index).window(), grads, weights, done);
                }
            },
        );
    }
}

/// Adds the inputs' rows to `out` in blocks of `N` columns, from `column` on. A block stays in
/// registers meanwhile. Returns the first column that is left.
#[inline(always)]
fn gather<const N: usize>(
    inputs: &[SparseInput],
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

/// The reverse of [`gather`]: adds `grads` to the inputs' rows.
#[inline(always)]
fn scatter<const N: usize>(
    inputs: &[SparseInput],
    grads: &[f32],
    weights: &mut [f32],
    mut column: usize,
) -> usize {
    for &block in grads[column..].as_chunks::<N>().0 {
        for input in inputs {
            let row = &mut weights[input.index as usize * grads.len() + column..][..N];
            row.iter_mut().zip(&block).for_each(|(sum, grad)| *sum += input.value * grad);
        }
        column += N;
    }
    column
}
