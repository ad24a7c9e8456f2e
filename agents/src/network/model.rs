//! The layers of a network, and running them without libtorch.
//!
//! ```text
//! window around the player ─ sparse layer ─┐              ┌─ GRU ─┐
//!                                          + ── ReLU ─────┴───────┴─ dense layers ─ outputs
//! whole board ─ tower ─ dense layer ───────┘
//! ```
//!
//! The tower and the GRU are optional.

use bitgym_gym::{Isa, Rng};

use super::layer::{Layer, LayerBuilder};
use super::metadata::Metadata;
use super::sparse::SparseBatch;
use super::symmetry::Units;
use super::tower::{Tower, TowerScratch};
use crate::archive::Archive;
use crate::{Algo, Result};

/// The parameters are one vector, so that gradients and optimisers need not know of layers.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Model {
    pub window: Layer,
    /// The tower, and the layer that takes its summary of the board.
    pub tower: Option<(Tower, Layer)>,
    /// The GRU's input and recurrent layers. Each gives the reset gates, the update gates and the
    /// candidate state, in that order.
    pub gru: Option<[Layer; 2]>,
    pub dense: Vec<Layer>,
    /// All of the above.
    pub layers: Vec<Layer>,
    pub parameters: Vec<f32>,
}

/// Reusable buffers for the activations of a forward pass.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scratch {
    pub tower: TowerScratch,
    latest: Vec<f32>,
    next: Vec<f32>,
    spare: Vec<f32>,
}

impl Model {
    /// The layers, with no parameters yet.
    pub(super) fn plan(metadata: &Metadata) -> Self {
        let (mut builder, first) = (LayerBuilder::default(), Units::Regular(metadata.hidden[0]));
        let window = [Units::Window(metadata.view.len()), first.clone()];
        let window = builder.sparse("layers.0".into(), window, 0.1);
        let tower = metadata.tower.map(|spec| {
            let (tower, summary) = Tower::plan(spec, &metadata.view, &mut builder);
            (tower, builder.dense("summary".into(), [summary, first.clone()], 0.5))
        });
        let gru = (metadata.algo == Algo::RecurrentPpo).then(|| {
            let units = [first.clone(), Units::Joined(vec![first.clone(); 3])];
            ["gru.input", "gru.memory"].map(|name| builder.dense(name.into(), units.clone(), 0.5))
        });
        let mut below = Units::Joined(vec![first; 1 + usize::from(gru.is_some())]);
        let hidden = metadata.hidden[1..].iter().map(|&width| (Units::Regular(width), 1.0));
        // Every action starts out about equally likely.
        let last = (Units::Outputs(metadata.outputs()), 0.004);
        let dense = (1..).zip(hidden.chain([last])).map(|(index, (units, gain))| {
            let units = [std::mem::replace(&mut below, units.clone()), units];
            builder.dense(format!("layers.{index}"), units, gain)
        });
        let dense = dense.collect();
        Self { window, tower, gru, dense, layers: builder.0, parameters: Vec::new() }
    }

    /// The number of parameters.
    pub(crate) fn len(&self) -> usize {
        self.layers.last().map_or(0, |layer| layer.bias.end)
    }

    pub(super) fn draw_weights(&mut self, rng: &mut Rng) {
        self.parameters = vec![0.0; self.len()];
        for layer in &self.layers {
            let (weights, _) = layer.of_mut(&mut self.parameters);
            weights.fill_with(|| layer.bound * (2.0 * rng.unit() - 1.0));
        }
    }

    pub(super) fn read_weights(&mut self, archive: &Archive) -> Result<()> {
        for Layer { name, shape, .. } in &self.layers {
            self.parameters.extend(archive.floats(&format!("{name}.weight"), shape)?);
            self.parameters.extend(archive.floats(&format!("{name}.bias"), &shape[1..])?);
        }
        Ok(())
    }

    pub(super) fn write(&self, archive: &mut Archive) {
        for layer @ Layer { name, shape, .. } in &self.layers {
            let (weights, bias) = layer.of(&self.parameters);
            archive.put_floats(&format!("{name}.weight"), shape, weights);
            archive.put_floats(&format!("{name}.bias"), &shape[1..], bias);
        }
    }

    /// The layers that take neither the game's inputs nor give the outputs.
    pub(crate) fn hidden_matrices(&self) -> Vec<&Layer> {
        let is_hidden = |layer: &&Layer| {
            !matches!(layer.units, [Units::Window(_) | Units::Cell(_), _] | [_, Units::Outputs(_)])
        };
        self.layers.iter().filter(is_hidden).collect()
    }

    /// The size of the GRU's hidden state, or 0 without a GRU.
    pub(crate) fn gru_size(&self) -> usize {
        self.gru.as_ref().map_or(0, |[input, _]| input.shape[0])
    }

    /// Rescales the last layer, so that the actions' outputs are multiplied by one factor and the
    /// value by the other.
    pub(crate) fn scale_outputs(&mut self, [actions, value]: [f32; 2]) {
        let Some(Layer { shape: [_, outputs], weights, bias, .. }) = self.dense.last() else {
            return;
        };
        let rows = self.parameters[weights.start..bias.end].chunks_exact_mut(*outputs);
        for row in rows {
            row[..outputs - 1].iter_mut().for_each(|weight| *weight *= actions);
            row[outputs - 1] *= value;
        }
    }

    /// The outputs, a row for each observation. A row does not depend on the others, to the last
    /// bit. `gru_state` has a row for each too, and is advanced by a step.
    pub(crate) fn forward<'a>(
        &self,
        isa: Isa,
        inputs: &SparseBatch,
        gru_state: &mut [f32],
        scratch: &'a mut Scratch,
    ) -> &'a [f32] {
        let (Scratch { tower: tower_scratch, latest, next, spare }, all) =
            (scratch, &self.parameters[..]);
        let relu = |values: &mut [f32]| values.iter_mut().for_each(|value| *value = value.max(0.0));
        inputs.project(isa, self.window.of(all), latest);
        if let Some((tower, layer)) = &self.tower {
            layer.apply(all, tower.summarise(isa, all, inputs, tower_scratch), next);
            latest.iter_mut().zip(&*next).for_each(|(sum, more)| *sum += more);
        }
        if let Some([from_input, from_state]) = &self.gru {
            relu(latest);
            from_input.apply(all, latest, next);
            from_state.apply(all, gru_state, spare);
            let width = self.gru_size();
            let gates = next.chunks(3 * width).zip(spare.chunks(3 * width));
            gru_state.chunks_mut(width).zip(gates).for_each(|(row, (a, b))| gru_step(row, a, b));
            next.clear();
            for (seen, state) in latest.chunks(width).zip(gru_state.chunks(width)) {
                next.extend(seen.iter().chain(state));
            }
            std::mem::swap(latest, next);
        }
        for (index, layer) in self.dense.iter().enumerate() {
            if index > 0 || self.gru.is_none() {
                relu(latest);
            }
            layer.apply(all, latest, next);
            std::mem::swap(latest, next);
        }
        latest
    }
}

/// A step of the GRU, in PyTorch's form.
fn gru_step(gru_state: &mut [f32], from_input: &[f32], from_state: &[f32]) {
    let (width, sigmoid) = (gru_state.len(), |x: f32| 1.0 / (1.0 + (-x).exp()));
    for (i, kept) in gru_state.iter_mut().enumerate() {
        let [reset, update] = [i, width + i].map(|at| sigmoid(from_input[at] + from_state[at]));
        let candidate = from_input[2 * width + i] + reset * from_state[2 * width + i];
        // This is tanh, at a third of the cost.
        let candidate = 2.0 * sigmoid(2.0 * candidate) - 1.0;
        *kept = candidate + update * (*kept - candidate);
    }
}
