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

use super::About;
use super::inputs::Inputs;
use super::layer::{Layer, Stack};
use super::symmetry::Units;
use super::tower::{Tower, TowerRoom};
use crate::archive::Archive;
use crate::{Algo, Result};

/// The parameters are one vector, so that gradients and optimisers need not know of layers.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Model {
    pub window: Layer,
    /// With the layer that takes its summary.
    pub tower: Option<(Tower, Layer)>,
    /// The GRU's layers from its input and from its memory. Each gives the reset gates, the update
    /// gates and the proposals.
    pub gru: Option<[Layer; 2]>,
    pub dense: Vec<Layer>,
    /// All of the above.
    pub layers: Vec<Layer>,
    pub parameters: Vec<f32>,
}

/// Room for the activations of a forward pass, to be reused.
#[derive(Debug, Clone, Default)]
pub(crate) struct Room {
    pub tower: TowerRoom,
    latest: Vec<f32>,
    next: Vec<f32>,
    spare: Vec<f32>,
}

impl Model {
    /// The layers, with no parameters yet.
    pub(super) fn plan(about: &About) -> Self {
        let (mut stack, first) = (Stack::default(), Units::Regular(about.hidden[0]));
        let window = [Units::Window(about.view.len()), first.clone()];
        let window = stack.sparse("layers.0".into(), window, 0.1);
        let tower = Tower::plan(about, &mut stack).map(|(tower, summary)| {
            (tower, stack.dense("summary".into(), [summary, first.clone()], 0.5))
        });
        let gru = (about.algo == Algo::RecurrentPpo).then(|| {
            let units = [first.clone(), Units::Joined(vec![first.clone(); 3])];
            ["gru.input", "gru.memory"].map(|name| stack.dense(name.into(), units.clone(), 0.5))
        });
        let mut below = Units::Joined(vec![first; 1 + usize::from(gru.is_some())]);
        let hidden = about.hidden[1..].iter().map(|&width| (Units::Regular(width), 1.0));
        // Every action starts out about equally likely.
        let last = (Units::Outputs(about.outputs()), 0.004);
        let dense = (1..).zip(hidden.chain([last])).map(|(index, (units, gain))| {
            let units = [std::mem::replace(&mut below, units.clone()), units];
            stack.dense(format!("layers.{index}"), units, gain)
        });
        Self { window, tower, gru, dense: dense.collect(), layers: stack.0, parameters: Vec::new() }
    }

    /// The number of parameters.
    pub(crate) fn len(&self) -> usize {
        self.layers.last().map_or(0, |layer| layer.bias.end)
    }

    pub(super) fn draw_weights(&mut self, rng: &mut Rng) {
        self.parameters = vec![0.0; self.len()];
        for layer in &self.layers {
            layer
                .of_mut(&mut self.parameters)
                .0
                .fill_with(|| layer.bound * (2.0 * rng.unit() - 1.0));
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

    /// How many numbers it remembers of an episode.
    pub(crate) fn memory_len(&self) -> usize {
        self.gru.as_ref().map_or(0, |[input, _]| input.shape[0])
    }

    /// Multiplies the outputs of the actions and the last output, which is the value, by a factor
    /// each, whatever the input.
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

    /// The outputs, a row an observation. A row does not depend on the others, to the last bit.
    /// `memory` has a row for each too, which is brought up to date.
    pub(crate) fn forward<'a>(
        &self,
        isa: Isa,
        inputs: &Inputs,
        memory: &mut [f32],
        room: &'a mut Room,
    ) -> &'a [f32] {
        let (Room { tower: tower_room, latest, next, spare }, all) = (room, &self.parameters[..]);
        let relu = |values: &mut [f32]| values.iter_mut().for_each(|value| *value = value.max(0.0));
        inputs.project(isa, self.window.of(all), latest);
        if let Some((tower, layer)) = &self.tower {
            layer.apply(all, tower.summarise(isa, all, inputs, tower_room), next);
            latest.iter_mut().zip(&*next).for_each(|(sum, more)| *sum += more);
        }
        if let Some([from_input, from_memory]) = &self.gru {
            relu(latest);
            from_input.apply(all, latest, next);
            from_memory.apply(all, memory, spare);
            let width = self.memory_len();
            let gates = next.chunks(3 * width).zip(spare.chunks(3 * width));
            memory.chunks_mut(width).zip(gates).for_each(|(row, (a, b))| remember(row, a, b));
            next.clear();
            for (seen, remembered) in latest.chunks(width).zip(memory.chunks(width)) {
                next.extend(seen.iter().chain(remembered));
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
fn remember(memory: &mut [f32], from_input: &[f32], from_memory: &[f32]) {
    let (width, sigmoid) = (memory.len(), |x: f32| 1.0 / (1.0 + (-x).exp()));
    for (i, kept) in memory.iter_mut().enumerate() {
        let [reset, update] = [i, width + i].map(|at| sigmoid(from_input[at] + from_memory[at]));
        let proposal = from_input[2 * width + i] + reset * from_memory[2 * width + i];
        // This is tanh, at a third of the cost.
        let proposal = 2.0 * sigmoid(2.0 * proposal) - 1.0;
        *kept = proposal + update * (*kept - proposal);
    }
}
