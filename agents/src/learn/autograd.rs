//! The gradient of any loss on a network's outputs.
//!
//! libtorch differentiates the loss, the dense layers, the GRU and convolutions, and reads the
//! network's own memory for that. The sparse first layer and the flood tower are done here, since
//! they are many times faster that way.

use std::ops::Range;

use bitgym_gym::Isa;
use tch::{Device, Kind, Tensor};

use super::Figures;
use super::graph::{self, Context, floats};
use crate::network::inputs::{Inputs, Sight};
use crate::network::layer::Layer;
use crate::network::model::Model;
use crate::network::tower::Tower;
use crate::network::tower::flood::{FloodRoom, Tape};

/// A part of a loss: its name in the metrics, its weight, and its value for each row. One with no
/// weight is only logged.
pub(super) type Term = (&'static str, f64, Tensor);

/// What is added to an illegal action's output. Infinity would make the entropy `0 × ∞`.
const ILLEGAL: f32 = -1e9;

/// A sum of gradients, laid out as the network's parameters are.
pub(super) struct Gradient {
    pub sum: Vec<f32>,
    /// How many rows have been added, and the sums of their terms.
    pub rows: usize,
    pub figures: Figures,
    pub isa: Isa,
    device: Device,
    inputs: Inputs,
    first: Vec<f32>,
    summaries: Vec<f32>,
    transposed: Vec<f32>,
    tapes: Vec<Tape>,
    room: FloodRoom,
}

impl Gradient {
    pub(super) fn new(model: &Model, isa: Isa, device: Device) -> Self {
        let (figures, inputs, first, summaries, transposed, tapes, room) = Default::default();
        let sum = vec![0.0; model.len()];
        Self {
            sum,
            rows: 0,
            figures,
            isa,
            device,
            inputs,
            first,
            summaries,
            transposed,
            tapes,
            room,
        }
    }

    /// How many rows to [`add`](Self::add) at once, so that their activations stay in the cache.
    pub(super) fn piece(&self, model: &Model) -> usize {
        match &model.tower {
            Some((Tower::Flood(_), _)) => 32,
            _ if self.device.is_cuda() => 4096,
            Some(_) => 64,
            None => 512,
        }
    }

    /// Adds the gradient of `loss`, which is given the outputs, a row an observation. It must not
    /// keep them.
    pub(super) fn add<'a>(
        &mut self,
        model: &Model,
        sights: impl IntoIterator<Item = Sight<'a>>,
        context: Context<'_>,
        loss: impl FnOnce(&Tensor) -> Vec<Term>,
    ) {
        let Self { sum, isa, device, inputs, first, summaries, transposed, tapes, room, .. } = self;
        let (isa, device, all) = (*isa, *device, &model.parameters[..]);
        inputs.set(sights);
        inputs.project(isa, model.window.of(all), first);
        let flood = model.tower.as_ref().and_then(|(tower, _)| match tower {
            Tower::Flood(flood) => Some(flood),
            Tower::Resnet(_) => None,
        });
        if let Some(flood) = flood {
            tapes.resize_with(tapes.len().max(inputs.len()), Tape::default);
            summaries.clear();
            inputs
                .iter()
                .zip(&mut *tapes)
                .for_each(|(sight, tape)| flood.forward(isa, all, sight, tape, room, summaries));
        }

        let (mut leaves, mut places) = (Vec::new(), Vec::<Range<usize>>::new());
        let mut share = |values: &[f32], rows: usize| {
            // SAFETY: each slice stays borrowed until the slopes are known. The tensors, and the
            // graph that refers to them, are not read after that, and no operation writes to them.
            leaves.push(unsafe { leaf(values, [rows, values.len() / rows]) });
            leaves[leaves.len() - 1].to(device)
        };
        let (below, mut summary) =
            (share(first, inputs.len()), flood.map(|_| share(summaries, inputs.len())));
        let mut weights = |layer: &Layer| {
            places.extend([layer.weights.clone(), layer.bias.clone()]);
            [share(layer.of(all).0, layer.shape[0]), share(layer.of(all).1, 1)]
        };
        if let Some((Tower::Resnet(resnet), _)) = &model.tower {
            summary = Some(graph::convolve(resnet, &mut weights, inputs, device));
        }
        let outputs = graph::head(model, &mut weights, (below, summary), context).to(Device::Cpu);
        let mut total = Tensor::from(0f32);
        for (name, weight, each) in loss(&outputs) {
            let term = each.sum(Kind::Float);
            self.figures.push((name, term.double_value(&[])));
            if weight != 0.0 {
                total = total.g_add(&(term * weight));
            }
        }
        self.rows += inputs.len();
        let slopes = Tensor::run_backward(&[total], &leaves, false, false);
        let slopes: Vec<_> = slopes.iter().map(Tensor::contiguous).collect();

        for (place, slopes) in places.into_iter().rev().zip(slopes.iter().rev()) {
            sum[place].iter_mut().zip(floats(slopes)).for_each(|(sum, slope)| *sum += slope);
        }
        inputs.project_back(isa, floats(&slopes[0]), model.window.of_mut(sum));
        if let Some(flood) = flood {
            flood.transpose(all, transposed);
            let rows = floats(&slopes[1]).chunks(summaries.len() / inputs.len());
            let mut errors = 0.0;
            for (index, row) in rows.enumerate().rev() {
                let trail = context.trails.get(index).copied().flatten();
                errors += flood.foretell(isa, [all, transposed], (&tapes[index], trail), room, sum);
                flood.backward(isa, transposed, (inputs.get(index), &tapes[index], row), room, sum);
            }
            self.figures.extend((errors != 0.0).then_some(("losses/trail_error", errors.into())));
        }
    }
}

/// The outputs of the actions, with those of illegal ones far down, and the values.
pub(super) fn masked<'a>(
    outputs: &Tensor,
    masks: impl IntoIterator<Item = &'a [bool]>,
) -> (Tensor, Tensor) {
    let (actions, mut shifts) = (outputs.size()[1] - 1, Vec::new());
    masks.into_iter().for_each(|mask| {
        shifts.extend(mask.iter().map(|&legal| if legal { 0.0 } else { ILLEGAL }))
    });
    (
        outputs.narrow(1, 0, actions) + Tensor::from_slice(&shifts).view([-1, actions]),
        outputs.select(1, actions),
    )
}

/// From each row, the entry of its action.
pub(super) fn of_actions(rows: &Tensor, actions: impl IntoIterator<Item = u16>) -> Tensor {
    let actions = Vec::from_iter(actions.into_iter().map(i64::from));
    rows.gather(1, &Tensor::from_slice(&actions).view([-1, 1]), false).view(-1)
}

pub(super) fn column(values: impl IntoIterator<Item = f32>) -> Tensor {
    Tensor::from_slice(&Vec::from_iter(values))
}

/// A matrix to differentiate by, which shares the memory of `values`.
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
    use crate::network::model::Room;
    use crate::network::specimens::{Specimen, TIED};

    /// Three times of two environments, the first of which ends an episode in the middle.
    const GOES_ON: [f32; 6] = [1.0, 1.0, 0.0, 1.0, 1.0, 1.0];

    fn specimens() -> impl Iterator<Item = (Specimen, Isa, &'static str)> {
        let kinds = TIED.into_iter().chain([("network = 'resnet'", true)]);
        kinds.flat_map(|(text, steers)| {
            Isa::available().into_iter().map(move |isa| (Specimen::new(text, steers), isa, text))
        })
    }

    /// The outputs without libtorch.
    fn plain(model: &Model, isa: Isa, boards: &Inputs) -> Vec<f32> {
        let (mut memory, mut now, mut all) =
            (vec![0.5; 2 * model.memory_len()], Inputs::default(), Vec::new());
        for time in 0..3 {
            now.set([0, 1].map(|env| boards.get(2 * time + env)));
            all.extend(model.forward(isa, &now, &mut memory, &mut Room::default()));
            memory[..model.memory_len()].iter_mut().for_each(|kept| *kept *= GOES_ON[2 * time]);
        }
        all
    }

    /// The outputs with it, and the gradient of the sum of their sines.
    fn differentiate(model: &Model, isa: Isa, boards: &Inputs) -> (Vec<f32>, Vec<f32>) {
        let (mut gradient, mut all) = (Gradient::new(model, isa, Device::Cpu), Vec::new());
        let context =
            Context { memory: &vec![0.5; 2 * model.memory_len()], goes_on: &GOES_ON, trails: &[] };
        for _ in 0..2 {
            gradient.add(model, boards.iter(), context, |outputs| {
                all = floats(outputs).to_vec();
                vec![("half", 0.5, outputs.sin()), ("logged", 0.0, outputs.cos())]
            });
        }
        (all, gradient.sum)
    }

    #[test]
    fn the_ndarray_forward_pass_matches_torch() {
        for (specimen, isa, text) in specimens() {
            let (model, boards) = (&specimen.model, specimen.boards(6));
            let (ours, theirs) = (plain(model, isa, &boards), differentiate(model, isa, &boards).0);
            assert!(column(ours).allclose(&column(theirs), 1e-4, 1e-4, false), "{text} {isa}");
        }
    }

    #[test]
    fn the_gradient_of_each_layer_is_the_slope_of_the_loss() {
        for (specimen, isa, text) in specimens() {
            let (mut model, boards, mut rng) =
                (specimen.model.clone(), specimen.boards(6), Rng::new(3));
            let (start, gradient) =
                (model.parameters.clone(), differentiate(&model, isa, &boards).1);
            for place in specimen
                .model
                .layers
                .iter()
                .filter(|l| l.name != "tower.trail")
                .flat_map(|l| [l.weights.clone(), l.bias.clone()])
            {
                // Along the gradient's own signs the slope is large, and the noise adds the places
                // where the gradient is wrongly 0.
                let sign = |slope: &f32| f32::from(i8::from(*slope > 0.0) - i8::from(*slope < 0.0));
                let way = Vec::from_iter(
                    gradient[place.clone()].iter().map(|slope| sign(slope) + rng.unit() - 0.5),
                );
                let expected: f32 =
                    way.iter().zip(&gradient[place.clone()]).map(|(a, b)| a * b).sum();
                let step = 0.002 / expected.max(1.0);
                let [up, down] = [step, -step].map(|step| {
                    model.parameters.clone_from(&start);
                    model.parameters[place.clone()]
                        .iter_mut()
                        .zip(&way)
                        .for_each(|(own, way)| *own += step * way);
                    plain(&model, isa, &boards)
                        .iter()
                        .map(|&output| f64::from(output).sin())
                        .sum::<f64>()
                });
                let found = (up - down) as f32 / (2.0 * step);
                assert!(
                    expected > 0.0 && (found / expected - 1.0).abs() < 0.03,
                    "{text} {isa} {place:?}: {found} {expected}"
                );
            }
        }
    }
}
