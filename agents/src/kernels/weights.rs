//! A model's weights, in the layout that the kernels read.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bitgym_gym::Isa;

use super::buffer::Buffer;
use super::matrix::VECTOR;
use crate::model::Model;
use crate::model::layer::Layer;
use crate::model::sharing::WeightSharing;
use crate::model::symmetry::Units;
use crate::model::transform::Transform;

/// The source of a float that only pads a row to a whole number of vectors.
const PADDING: u32 = u32::MAX;
pub(super) const PARTS: usize = Transform::COUNT;

/// Where each free parameter goes. A gradient has the same layout as the weights.
pub(crate) struct Packing {
    layers: Vec<PackedLayer>,
    /// Consecutive floats that copy consecutive free parameters, and the first of those.
    runs: Vec<(Range<usize>, usize)>,
    len: usize,
}

pub(super) struct PackedLayer {
    pub inputs: usize,
    /// The outputs, padded to a whole number of vectors.
    pub columns: usize,
    pub weights: Range<usize>,
    pub bias: Range<usize>,
    pub form: Form,
}

pub(super) enum Form {
    /// A matrix with a row for each input.
    Dense,
    /// The first layer. See [`Table`].
    Table(Table),
    /// A layer between regular units of a symmetric network, as four matrices that are each a
    /// quarter as high and as wide. See [`linear`](super::linear).
    Hadamard { inputs: Vec<[usize; 4]>, outputs: Vec<[usize; 4]> },
}

/// The first layer's weights. A row falls into eight equal parts, one for each transform of the
/// board, and parts that are shared are stored once. The first vector of every part is in the first
/// *slab*, the second in the next, and so on. The rows that are in use of one slab fit the L1 cache.
pub(super) struct Table {
    pub rows: Vec<TableRow>,
    pub slab_len: usize,
}

#[derive(Clone, Copy)]
pub(super) struct TableRow {
    /// The index of the first of the vectors in a slab that the row uses.
    first: u32,
    /// For each part, three bits that say which of those it is. Unpacking them is faster than
    /// loading eight offsets.
    order: u32,
}

impl TableRow {
    /// Where a part's vector starts in a slab, as the sum of two numbers.
    #[inline(always)]
    pub(super) fn offsets(self, part: usize) -> [usize; 2] {
        [self.first, self.order >> (3 * part) & 7].map(|index| VECTOR * index as usize)
    }
}

impl Packing {
    pub(crate) fn new(model: &Model, sharing: &WeightSharing) -> Self {
        let mut sources = Vec::new();
        let layers = model.layers.iter().map(|layer| pack(layer, sharing, &mut sources)).collect();
        let (mut runs, mut start) = (Vec::new(), 0);
        for run in sources.chunk_by(|&a, &b| a != PADDING && a + 1 == b) {
            runs.extend((run[0] != PADDING).then(|| (start..start + run.len(), run[0] as usize)));
            start += run.len();
        }
        Self { layers, runs, len: sources.len() }
    }

    pub(crate) fn zeros(&self) -> Buffer {
        Buffer::zeros(self.len)
    }

    /// Adds a gradient to that of the free parameters, and zeroes it for reuse.
    pub(crate) fn fold(&self, isa: Isa, gradient: &mut [f32], free: &mut [f32]) {
        self.transform(gradient);
        isa.run(
            #[inline(always)]
            || {
                for (run, source) in &self.runs {
                    let pairs = free[*source..].iter_mut().zip(&gradient[run.clone()]);
                    pairs.for_each(|(sum, grad)| *sum += grad);
                }
            },
        );
        gradient.fill(0.0);
    }

    /// Applies a quarter of the Hadamard transform to the matrices of each layer of that form. The
    /// transform is symmetric, so it also carries their gradients back.
    fn transform(&self, values: &mut [f32]) {
        for layer in self.layers.iter().filter(|it| matches!(it.form, Form::Hadamard { .. })) {
            let (values, len) = (&mut values[layer.weights.clone()], layer.weights.len() / 4);
            let (low, high) = values.split_at_mut(2 * len);
            let ((a, b), (c, d)) = (low.split_at_mut(len), high.split_at_mut(len));
            for (((a, b), c), d) in a.iter_mut().zip(b).zip(c).zip(d) {
                [*a, *b, *c, *d] = hadamard([*a, *b, *c, *d].map(|value| 0.25 * value));
            }
        }
    }
}

/// The Walsh-Hadamard transform of four values.
#[inline(always)]
pub(super) fn hadamard<T>([a, b, c, d]: [T; 4]) -> [T; 4]
where
    T: Copy + std::ops::Add<Output = T> + std::ops::Sub<Output = T>,
{
    let [a, b, c, d] = [a + b, a - b, c + d, c - d];
    [a + c, b + d, a - c, b - d]
}

/// Appends the source of each of a layer's packed floats.
fn pack(layer: &Layer, sharing: &WeightSharing, sources: &mut Vec<u32>) -> PackedLayer {
    let ([inputs, outputs], start) = (layer.shape, sources.len());
    let (own, columns) =
        (&sharing.sources[layer.weights.clone()], outputs.next_multiple_of(VECTOR));
    let padded = |row: &[u32], sources: &mut Vec<u32>| {
        sources.extend(row.iter().chain(&[PADDING; VECTOR]).take(columns));
    };
    let orbits = layer.units.each_ref().map(|units| units.orbits(VECTOR));
    let form = match orbits {
        _ if matches!(layer.units[0], Units::Window(_)) => pack_table(own, outputs, sources),
        [Some(below), Some(above)] if sharing.is_symmetric() => {
            for element in 0..4 {
                for row in below.iter().flat_map(|orbit| orbit[0]..orbit[0] + VECTOR) {
                    let vectors = above.iter().map(|orbit| row * outputs + orbit[element]);
                    sources.extend(vectors.flat_map(|at| &own[at..at + VECTOR]));
                }
            }
            Form::Hadamard { inputs: below, outputs: above }
        }
        _ => {
            own.chunks(outputs).for_each(|row| padded(row, sources));
            Form::Dense
        }
    };
    let weights = start..sources.len();
    padded(&sharing.sources[layer.bias.clone()], sources);
    let bias = weights.end..sources.len();
    // The next layer starts on a cache line.
    sources.resize(bias.end.next_multiple_of(2 * VECTOR), PADDING);
    PackedLayer { inputs, columns, weights, bias, form }
}

fn pack_table(own: &[u32], columns: usize, sources: &mut Vec<u32>) -> Form {
    let (mut parts, mut known, width) = (Vec::new(), HashMap::new(), columns / PARTS);
    let row = |row| {
        let indices = Vec::from_iter(<[u32]>::chunks(row, width).map(|part| {
            *known.entry(part).or_insert_with(|| {
                parts.push(part);
                parts.len() as u32 - 1
            })
        }));
        // A row shares parts only with its images under the transforms, which have the same ones.
        let first = indices.iter().copied().min().unwrap_or_default();
        assert!(indices.iter().all(|index| index - first < PARTS as u32));
        TableRow {
            first,
            order: indices.iter().rfold(0, |order, index| order << 3 | (index - first)),
        }
    };
    let rows = own.chunks(columns).map(row).collect();
    for at in (0..width).step_by(VECTOR) {
        let padded = parts.iter().map(|part| part[at..].iter().chain(&[PADDING; VECTOR]));
        sources.extend(padded.flat_map(|part| part.take(VECTOR)));
    }
    Form::Table(Table { rows, slab_len: VECTOR * parts.len() })
}

pub(crate) struct Weights {
    pub packing: Arc<Packing>,
    values: Buffer,
    /// Each matrix transposed, for the backward pass. It is empty in a network that only plays.
    transposed: Buffer,
}

impl Weights {
    /// The weights of a network that only plays.
    pub(crate) fn for_inference(model: &Model, parameters: &[f32]) -> Self {
        let packing = Arc::new(Packing::new(model, &WeightSharing::none(model)));
        let mut weights = Self { values: packing.zeros(), transposed: Buffer::default(), packing };
        weights.load(parameters);
        weights
    }

    pub(crate) fn for_training(packing: Arc<Packing>) -> Self {
        Self { values: packing.zeros(), transposed: packing.zeros(), packing }
    }

    /// Takes new values of the free parameters.
    pub(crate) fn load(&mut self, free: &[f32]) {
        for (run, source) in &self.packing.runs {
            self.values[run.clone()].copy_from_slice(&free[*source..][..run.len()]);
        }
        self.packing.transform(&mut self.values);
        if self.transposed.is_empty() {
            return;
        }
        for PackedLayer { inputs, columns, weights, form, .. } in &self.packing.layers {
            let (rows, columns) = match form {
                Form::Dense => (*inputs, *columns),
                Form::Table(_) => continue,
                Form::Hadamard { .. } => (inputs / 4, columns / 4),
            };
            let outs = self.transposed[weights.clone()].chunks_mut(rows * columns);
            for (out, matrix) in outs.zip(self.values[weights.clone()].chunks(rows * columns)) {
                // A band of rows at a time fills whole vectors of the result.
                for (band, matrix) in matrix.chunks(VECTOR * columns).enumerate() {
                    for (j, out) in out.chunks_exact_mut(rows).enumerate() {
                        let pairs =
                            out[band * VECTOR..].iter_mut().zip(matrix.chunks_exact(columns));
                        pairs.for_each(|(out, row)| *out = row[j]);
                    }
                }
            }
        }
    }

    /// The layer with this index in the model.
    pub(super) fn layer(&self, index: usize) -> LayerWeights<'_> {
        let packed = &self.packing.layers[index];
        LayerWeights {
            packed,
            weights: &self.values[packed.weights.clone()],
            transposed: self.transposed.get(packed.weights.clone()).unwrap_or_default(),
            bias: &self.values[packed.bias.clone()],
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct LayerWeights<'a> {
    pub packed: &'a PackedLayer,
    pub weights: &'a [f32],
    pub transposed: &'a [f32],
    pub bias: &'a [f32],
}

impl LayerWeights<'_> {
    /// The parts of the whole gradient that belong to the weights and to the bias.
    pub(super) fn grads(self, gradient: &mut [f32]) -> (&mut [f32], &mut [f32]) {
        let PackedLayer { weights, bias, .. } = self.packed;
        gradient[weights.start..bias.end].split_at_mut(weights.len())
    }
}
