//! A perceptron with ReLUs whose first layer takes sparse inputs.

use std::ops::Range;

use bitgym_gym::ndarray::linalg::general_mat_mul;
use bitgym_gym::ndarray::{ArrayView2, ArrayViewMut2};
use bitgym_gym::{Isa, Rng};

use super::inputs::Inputs;
use crate::Result;
use crate::archive::Archive;

/// Where one layer's parameters lie among all of them.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Layer {
    /// The numbers of inputs and outputs, which is also the shape of the weights.
    pub shape: [usize; 2],
    pub weights: Range<usize>,
    /// Right after the weights.
    pub bias: Range<usize>,
}

/// The parameters are one vector, so that gradients and optimisers need not know of layers.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Mlp {
    pub layers: Vec<Layer>,
    pub parameters: Vec<f32>,
}

/// Room for the activations of a forward pass, to be reused.
#[derive(Debug, Clone, Default)]
pub(crate) struct Activations {
    latest: Vec<f32>,
    next: Vec<f32>,
}

impl Mlp {
    /// Random weights for layers between these widths, from the inputs to the outputs.
    pub(crate) fn new(widths: &[usize], rng: &mut Rng) -> Self {
        let mut mlp = Self { layers: Vec::new(), parameters: Vec::new() };
        for (index, &[inputs, outputs]) in widths.array_windows().enumerate() {
            let bound = match index {
                // Only a few dozen inputs are lit at once, however many there are.
                0 => 0.1,
                // Every action starts out about equally likely.
                _ if index + 2 == widths.len() => 0.01 / (inputs as f32).sqrt(),
                _ => (6.0 / inputs as f32).sqrt(),
            };
            let weights = (0..inputs * outputs).map(|_| bound * (2.0 * rng.unit() - 1.0));
            mlp.push([inputs, outputs], weights.collect(), vec![0.0; outputs]);
        }
        mlp
    }

    fn push(&mut self, shape: [usize; 2], weights: Vec<f32>, bias: Vec<f32>) {
        let [weights, bias] = [weights, bias].map(|values| {
            let start = self.parameters.len();
            self.parameters.extend(values);
            start..self.parameters.len()
        });
        self.layers.push(Layer { shape, weights, bias });
    }

    pub(crate) fn read(archive: &Archive, widths: &[usize]) -> Result<Self> {
        let mut mlp = Self { layers: Vec::new(), parameters: Vec::new() };
        for (index, &shape) in widths.array_windows::<2>().enumerate() {
            let weights = archive.floats(&format!("layers.{index}.weight"), &shape)?;
            mlp.push(shape, weights, archive.floats(&format!("layers.{index}.bias"), &shape[1..])?);
        }
        Ok(mlp)
    }

    pub(crate) fn write(&self, archive: &mut Archive) {
        for (index, layer) in self.layers.iter().enumerate() {
            let (weights, bias) = self.values(layer);
            archive.put_floats(&format!("layers.{index}.weight"), &layer.shape, weights);
            archive.put_floats(&format!("layers.{index}.bias"), &layer.shape[1..], bias);
        }
    }

    /// A layer's weights and bias.
    pub(crate) fn values(&self, layer: &Layer) -> (&[f32], &[f32]) {
        (&self.parameters[layer.weights.clone()], &self.parameters[layer.bias.clone()])
    }

    /// Multiplies the last output by `factor`, whatever the input.
    pub(crate) fn scale_last_output(&mut self, factor: f32) {
        let Some(Layer { shape: [_, outputs], weights, bias }) = self.layers.last() else { return };
        let rows = self.parameters[weights.start..bias.end].chunks_exact_mut(*outputs);
        rows.for_each(|row| row[outputs - 1] *= factor);
    }

    /// The first layer's output before its ReLU, a row an observation.
    pub(crate) fn embed<'a>(
        &self,
        isa: Isa,
        inputs: &Inputs,
        room: &'a mut Activations,
    ) -> &'a [f32] {
        let (weights, bias) = self.values(&self.layers[0]);
        room.latest.resize(inputs.len() * bias.len(), 0.0);
        inputs.project(isa, weights, bias, &mut room.latest);
        &room.latest
    }

    /// The outputs, a row an observation. A row does not depend on the others, to the last bit.
    pub(crate) fn forward<'a>(
        &self,
        isa: Isa,
        inputs: &Inputs,
        room: &'a mut Activations,
    ) -> &'a [f32] {
        const FITS: &str = "each buffer was sized for its shape";
        self.embed(isa, inputs, room);
        let (Activations { latest, next }, rows) = (room, inputs.len());
        for layer in &self.layers[1..] {
            let (weights, bias) = self.values(layer);
            latest.iter_mut().for_each(|value| *value = value.max(0.0));
            next.clear();
            (0..rows).for_each(|_| next.extend_from_slice(bias));
            general_mat_mul(
                1.0,
                &ArrayView2::from_shape([rows, layer.shape[0]], latest).expect(FITS),
                &ArrayView2::from_shape(layer.shape, weights).expect(FITS),
                1.0,
                &mut ArrayViewMut2::from_shape([rows, layer.shape[1]], next).expect(FITS),
            );
            std::mem::swap(latest, next);
        }
        latest
    }
}
