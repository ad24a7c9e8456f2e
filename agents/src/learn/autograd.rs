//! The forward and backward pass of any loss on a network's outputs.
//!
//! libtorch differentiates the loss, the dense layers, the GRU and convolutions, reading the
//! network's parameters in place. The sparse first layer and the flood tower have backward passes
//! of our own, which are many times faster.

use std::ops::Range;

use bitgym_gym::Isa;
use tch::{Device, Kind, Tensor};

use super::Metrics;
use super::graph::{self, ForwardContext, floats};
use crate::network::layer::Layer;
use crate::network::model::Model;
use crate::network::sparse::{SparseBatch, SparseObs};
use crate::network::tower::Tower;
use crate::network::tower::flood::{Activations, FloodScratch};

/// One term of a loss: its name in the metrics, its coefficient, and its value for each sample.
/// A term with the coefficient 0 is only logged.
pub(super) type LossTerm = (&'static str, f64, Tensor);

/// What is added to an illegal action's logit. Infinity would make the entropy `0 × ∞`.
const ILLEGAL: f32 = -1e9;

/// Sums the gradients of one thread's part of a minibatch.
pub(super) struct GradientAccumulator {
    /// It has the layout of the network's parameters.
    pub sum: Vec<f32>,
    pub samples: usize,
    /// The sum of each loss term over those samples.
    pub metrics: Metrics,
    isa: Isa,
    device: Device,
    buffers: BackwardScratch,
}

#[derive(Default)]
struct BackwardScratch {
    inputs: SparseBatch,
    /// The outputs of the sparse layer, and of the flood tower.
    first: Vec<f32>,
    summaries: Vec<f32>,
    /// The flood tower's weights.
    transposed: Vec<f32>,
    activations: Vec<Activations>,
    scratch: FloodScratch,
}

impl GradientAccumulator {
    pub(super) fn new(model: &Model, isa: Isa, device: Device) -> Self {
        let (sum, buffers) = (vec![0.0; model.len()], BackwardScratch::default());
        Self { sum, samples: 0, metrics: Metrics::new(), isa, device, buffers }
    }

    /// How many samples to give [`backward`](Self::backward) at once, so that their activations
    /// stay in the cache.
    pub(super) fn chunk_size(&self, model: &Model) -> usize {
        match &model.tower {
            Some((Tower::Flood(_), _)) => 32,
            _ if self.device.is_cuda() => 4096,
            Some(_) => 64,
            None => 512,
        }
    }

    /// Runs the model on `observations`, and adds the gradient of `loss`, summed over them. `loss`
    /// gets the outputs, a row for each observation, and must not keep them.
    pub(super) fn backward<'a>(
        &mut self,
        model: &Model,
        observations: impl IntoIterator<Item = SparseObs<'a>>,
        context: ForwardContext<'_>,
        loss: impl FnOnce(&Tensor) -> Vec<LossTerm>,
    ) {
        let BackwardScratch { inputs, first, summaries, transposed, activations, scratch } =
            &mut self.buffers;
        let (isa, device, all, sum) = (self.isa, self.device, &model.parameters[..], &mut self.sum);

        // Forward through our own kernels.
        inputs.set(observations);
        inputs.project(isa, model.window.of(all), first);
        let flood = match &model.tower {
            Some((Tower::Flood(flood), _)) => Some(flood),
            _ => None,
        };
        if let Some(flood) = flood {
            activations.resize_with(activations.len().max(inputs.len()), Activations::default);
            summaries.clear();
            for (obs, activations) in inputs.iter().zip(&mut *activations) {
                flood.forward(isa, all, obs, activations, scratch, summaries);
            }
        }

        // Forward and backward through libtorch. The leaves of its graph are the kernels' outputs,
        // and then the parameters in each of `ranges`.
        let (mut leaves, mut ranges) = (Vec::new(), Vec::<Range<usize>>::new());
        let mut add_leaf = |values: &[f32], rows: usize| {
            // SAFETY: each slice stays borrowed until the gradients are known. The tensors, and the
            // graph that refers to them, are not read after that, and no operation writes to them.
            leaves.push(unsafe { leaf(values, [rows, values.len() / rows]) });
            leaves[leaves.len() - 1].to(device)
        };
        let first = add_leaf(first, inputs.len());
        let mut summary = flood.map(|_| add_leaf(summaries, inputs.len()));
        let mut weights = |layer: &Layer| {
            ranges.extend([layer.weights.clone(), layer.bias.clone()]);
            [add_leaf(layer.of(all).0, layer.shape[0]), add_leaf(layer.of(all).1, 1)]
        };
        if let Some((Tower::Resnet(resnet), _)) = &model.tower {
            summary = Some(graph::convolve(resnet, &mut weights, inputs, device));
        }
        let outputs = graph::head(model, &mut weights, (first, summary), context).to(Device::Cpu);
        let mut total = Tensor::from(0f32);
        for (name, coefficient, per_sample) in loss(&outputs) {
            let term = per_sample.sum(Kind::Float);
            self.metrics.push((name, term.double_value(&[])));
            if coefficient != 0.0 {
                total = total.g_add(&(term * coefficient));
            }
        }
        self.samples += inputs.len();
        let grads = Tensor::run_backward(&[total], &leaves, false, false);
        let grads: Vec<_> = grads.iter().map(Tensor::contiguous).collect();
        for (range, grads) in ranges.into_iter().rev().zip(grads.iter().rev()) {
            sum[range].iter_mut().zip(floats(grads)).for_each(|(sum, grad)| *sum += grad);
        }

        // Backward through our own kernels.
        inputs.project_backward(isa, floats(&grads[0]), model.window.of_mut(sum));
        if let Some(flood) = flood {
            flood.transpose(all, transposed);
            let rows = floats(&grads[1]).chunks(summaries.len() / inputs.len());
            let mut error = 0.0;
            for (index, row) in rows.enumerate().rev() {
                let trail = context.trails.get(index).copied().flatten();
                let saved = &activations[index];
                error += flood.trail_backward(isa, [all, transposed], (saved, trail), scratch, sum);
                flood.backward(isa, transposed, (inputs.get(index), saved, row), scratch, sum);
            }
            self.metrics.extend((error != 0.0).then_some(("losses/trail_error", error.into())));
        }
    }
}

/// Splits a network's outputs into the masked logits and the values.
pub(super) fn masked_logits_and_values<'a>(
    outputs: &Tensor,
    masks: impl IntoIterator<Item = &'a [bool]>,
) -> (Tensor, Tensor) {
    let (actions, mut shifts) = (outputs.size()[1] - 1, Vec::new());
    for mask in masks {
        shifts.extend(mask.iter().map(|&legal| if legal { 0.0 } else { ILLEGAL }));
    }
    let shifts = Tensor::from_slice(&shifts).view([-1, actions]);
    (outputs.narrow(1, 0, actions) + shifts, outputs.select(1, actions))
}

/// `rows[i][actions[i]]` for each row `i`.
pub(super) fn gather_actions(rows: &Tensor, actions: impl IntoIterator<Item = u16>) -> Tensor {
    let actions = Vec::from_iter(actions.into_iter().map(i64::from));
    rows.gather(1, &Tensor::from_slice(&actions).view([-1, 1]), false).view(-1)
}

pub(super) fn column(values: impl IntoIterator<Item = f32>) -> Tensor {
    Tensor::from_slice(&Vec::from_iter(values))
}

/// A matrix that requires a gradient and shares the memory of `values`.
///
/// # Safety
///
/// It must not be written to, nor be read once `values` is no longer borrowed.
unsafe fn leaf(values: &[f32], [rows, columns]: [usize; 2]) -> Tensor {
    assert_eq!(values.len(), rows * columns);
    let (data, shape) = (values.as_ptr().cast(), [rows as i64, columns as i64]);
    // SAFETY: the shape and the strides cover exactly `values`, and the caller sees to the rest.
    unsafe { Tensor::from_blob(data, &shape, &[shape[1], 1], Kind::Float, Device::Cpu) }
        .set_requires_grad(true)
}

#[cfg(test)]
mod tests {
    use bitgym_gym::Rng;

    use super::*;
    use crate::network::fixtures::{Fixture, SYMMETRIC};
    use crate::network::model::Scratch;

    /// Three time steps of two environments. The first ends an episode at the second step.
    const NOT_DONE: [f32; 6] = [1.0, 1.0, 0.0, 1.0, 1.0, 1.0];

    fn fixtures() -> impl Iterator<Item = (Fixture, Isa, &'static str)> {
        let kinds = SYMMETRIC.into_iter().chain([("network = 'resnet'", true)]);
        kinds.flat_map(|(text, directional)| {
            Isa::available()
                .into_iter()
                .map(move |isa| (Fixture::new(text, directional), isa, text))
        })
    }

    /// The outputs of the forward pass that runs without libtorch.
    fn plain(model: &Model, isa: Isa, boards: &SparseBatch) -> Vec<f32> {
        let (mut gru_state, mut now, mut all) =
            (vec![0.5; 2 * model.gru_size()], SparseBatch::default(), Vec::new());
        for time in 0..3 {
            now.set([0, 1].map(|env| boards.get(2 * time + env)));
            all.extend(model.forward(isa, &now, &mut gru_state, &mut Scratch::default()));
            gru_state[..model.gru_size()].iter_mut().for_each(|kept| *kept *= NOT_DONE[2 * time]);
        }
        all
    }

    /// The outputs through libtorch, and the gradient of the sum of their sines.
    fn differentiate(model: &Model, isa: Isa, boards: &SparseBatch) -> (Vec<f32>, Vec<f32>) {
        let (mut gradient, mut all) =
            (GradientAccumulator::new(model, isa, Device::Cpu), Vec::new());
        let context = ForwardContext {
            gru_state: &vec![0.5; 2 * model.gru_size()],
            not_done: &NOT_DONE,
            trails: &[],
        };
        for _ in 0..2 {
            gradient.backward(model, boards.iter(), context, |outputs| {
                all = floats(outputs).to_vec();
                vec![("half", 0.5, outputs.sin()), ("logged", 0.0, outputs.cos())]
            });
        }
        (all, gradient.sum)
    }

    #[test]
    fn the_ndarray_forward_pass_matches_torch() {
        for (fixture, isa, text) in fixtures() {
            let (model, boards) = (&fixture.model, fixture.boards(6));
            let (ours, theirs) = (plain(model, isa, &boards), differentiate(model, isa, &boards).0);
            assert!(column(ours).allclose(&column(theirs), 1e-4, 1e-4, false), "{text} {isa}");
        }
    }

    #[test]
    fn the_gradient_of_each_layer_matches_finite_differences() {
        for (fixture, isa, text) in fixtures() {
            let (mut model, boards) = (fixture.model.clone(), fixture.boards(6));
            let (gradient, mut rng) = (differentiate(&model, isa, &boards).1, Rng::new(3));
            let layers = fixture.model.layers.iter().filter(|layer| layer.name != "tower.trail");
            for range in layers.flat_map(|layer| [layer.weights.clone(), layer.bias.clone()]) {
                // Along the gradient's signs the derivative is large. The noise also probes the
                // parameters whose gradient is wrongly 0.
                let sign = |grad: &f32| f32::from(i8::from(*grad > 0.0) - i8::from(*grad < 0.0));
                let grads = &gradient[range.clone()];
                let direction = Vec::from_iter(grads.iter().map(|g| sign(g) + rng.unit() - 0.5));
                let expected: f32 = direction.iter().zip(grads).map(|(a, b)| a * b).sum();
                let step = 0.002 / expected.max(1.0);
                let [up, down] = [step, -step].map(|step| {
                    model.parameters.clone_from(&fixture.model.parameters);
                    let pairs = model.parameters[range.clone()].iter_mut().zip(&direction);
                    pairs.for_each(|(parameter, direction)| *parameter += step * direction);
                    plain(&model, isa, &boards).into_iter().map(|x| f64::from(x).sin()).sum::<f64>()
                });
                let found = (up - down) as f32 / (2.0 * step);
                assert!(
                    expected > 0.0 && (found / expected - 1.0).abs() < 0.03,
                    "{text} {isa} {range:?}: {found} {expected}"
                );
            }
        }
    }
}
