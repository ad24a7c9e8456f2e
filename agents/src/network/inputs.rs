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

/// The board of an observation, for a tower.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Frame {
    pub width: u8,
    pub height: u8,
    /// The index of the player's cell.
    pub player: u16,
    /// How many of the observation's inputs, at their end, are the board's. The index of such an
    /// input is `cell << 16 | channel`.
    pub inputs: u32,
}

impl Frame {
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
}

/// What a network takes of one observation.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sight<'a> {
    pub inputs: &'a [Input],
    pub frame: Frame,
}

impl<'a> Sight<'a> {
    /// The inputs of the first layer.
    #[inline(always)]
    pub(crate) fn window(self) -> &'a [Input] {
        &self.inputs[..self.inputs.len() - self.frame.inputs as usize]
    }

    /// The cell, channel and value of each of the board's inputs.
    #[inline(always)]
    pub(crate) fn board(self) -> impl Iterator<Item = (usize, usize, f32)> + use<'a> {
        let board = self.inputs[self.window().len()..].iter();
        board.map(|input| (input.index as usize >> 16, input.index as usize & 0xffff, input.value))
    }
}

/// The inputs of several observations, end to end.
#[derive(Debug, Clone, Default)]
pub(crate) struct Inputs {
    all: Vec<Input>,
    ends: Vec<(usize, Frame)>,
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
    pub(crate) fn push_with(&mut self, fill: impl FnOnce(&mut Vec<Input>) -> Frame) {
        let frame = fill(&mut self.all);
        self.ends.push((self.all.len(), frame));
    }

    pub(crate) fn push(&mut self, sight: Sight<'_>) {
        self.all.extend_from_slice(sight.inputs);
        self.ends.push((self.all.len(), sight.frame));
    }

    /// Replaces the observations.
    pub(crate) fn set<'a>(&mut self, sights: impl IntoIterator<Item = Sight<'a>>) {
        self.clear();
        sights.into_iter().for_each(|sight| self.push(sight));
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> Sight<'_> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before].0);
        let (end, frame) = self.ends[index];
        Sight { inputs: &self.all[start..end], frame }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Sight<'_>> + Clone {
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

    /// The gradient of [`project`](Self::project): `weights += inputsᵀ × slopes`, and each row of
    /// `slopes` is added to `bias`.
    pub(crate) fn project_back(
        &self,
        isa: Isa,
        slopes: &[f32],
        (weights, bias): (&mut [f32], &mut [f32]),
    ) {
        isa.run(
            #[inline(always)]
            || {
                for (index, slopes) in slopes.chunks_exact(bias.len()).enumerate() {
                    bias.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope);
                    let done = scatter::<BLOCK>(self.get(index).window(), slopes, weights, 0);
                    scatter::<1>(self.get(index).window(), slopes, weights, done);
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
