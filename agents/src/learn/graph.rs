//! A network's layers as libtorch's operations, on any device.

use tch::{Device, Kind, Tensor};

use crate::network::inputs::{Inputs, Sight};
use crate::network::layer::Layer;
use crate::network::model::Model;
use crate::network::tower::Convolve;
use crate::network::tower::resnet::Resnet;

/// Gives the weights and the bias of a layer, on the device.
pub(super) type Weights<'a> = dyn FnMut(&Layer) -> [Tensor; 2] + 'a;

/// What some networks take besides the rows of observations.
#[derive(Clone, Copy, Default)]
pub(super) struct Context<'a> {
    /// For a GRU, whose rows are some environments at one time and then the same at the next: a row
    /// for each environment, from before the first time.
    pub memory: &'a [f32],
    /// And for each row, 1 if its episode goes on after it, else 0.
    pub goes_on: &'a [f32],
    /// For a flood tower: each row's trail, if it is known, and the weight of foretelling it.
    pub trails: &'a [Option<(Sight<'a>, f32)>],
}

fn apply([weights, bias]: &[Tensor; 2], rows: &Tensor) -> Tensor {
    bias.addmm(rows, weights)
}

/// The outputs, from those of the sparse layer and the summaries of any tower.
pub(super) fn head(
    model: &Model,
    weights: &mut Weights<'_>,
    (mut first, summaries): (Tensor, Option<Tensor>),
    context: Context<'_>,
) -> Tensor {
    if let Some(((_, layer), summaries)) = model.tower.as_ref().zip(summaries) {
        first = first.g_add(&apply(&weights(layer), &summaries));
    }
    let mut rows = first.relu();
    if let Some([from_input, from_memory]) = &model.gru {
        let (width, device) = (model.memory_len() as i64, rows.device());
        let mut memory = Tensor::from_slice(context.memory).view([-1, width]).to(device);
        let (count, from_memory) = (memory.size()[0], weights(from_memory));
        let goes_on = Tensor::from_slice(context.goes_on).view([-1, 1]).to(device).split(count, 0);
        let mut all = Vec::new();
        for (seen, goes_on) in
            apply(&weights(from_input), &rows).split(count, 0).iter().zip(goes_on)
        {
            let [seen, kept] =
                [seen, &apply(&from_memory, &memory)].map(|all| all.split(2 * width, 1));
            let gates = (&seen[0] + &kept[0]).sigmoid().split(width, 1);
            let proposal = seen[1].addcmul(&gates[0], &kept[1]).tanh();
            let updated = proposal.lerp_tensor(&memory, &gates[1]);
            memory = &updated * goes_on;
            all.push(updated);
        }
        rows = Tensor::cat(&[rows, Tensor::cat(&all, 0)], 1);
    }
    for (index, layer) in model.dense.iter().enumerate() {
        rows = apply(&weights(layer), &if index == 0 { rows } else { rows.relu() });
    }
    rows
}

/// The summaries of a residual tower. Smaller boards are padded, and kept at 0 outside.
pub(super) fn convolve(
    resnet: &Resnet,
    weights: &mut Weights<'_>,
    inputs: &Inputs,
    device: Device,
) -> Tensor {
    let frames =
        inputs.iter().map(|sight| [sight.frame.width, sight.frame.height].map(usize::from));
    let [width, height] = frames.fold([1, 1], |[a, b], [c, d]| [a.max(c), b.max(d)]);
    let (embedding, cells) = (&resnet.embedding, inputs.len() * height * width);
    let (depth, channels) = (embedding.layer.shape[0], resnet.channels as i64);
    let (mut places, mut values, mut overall) =
        (Vec::new(), Vec::new(), vec![0.0; inputs.len() * depth]);
    let (mut inside, mut shown) = (vec![0f32; cells], Vec::new());
    for (index, sight) in inputs.iter().enumerate() {
        let own = usize::from(sight.frame.width);
        let place = |cell: usize| (index * height + cell / own) * width + cell % own;
        for (cell, channel, value) in sight.board() {
            places.push((place(cell) * depth + channel) as i64);
            values.push(value);
        }
        embedding.overall(sight).for_each(|(row, value)| overall[index * depth + row] = value);
        (0..sight.frame.cells()).for_each(|cell| inside[place(cell)] = 1.0);
        shown.extend(
            resnet.shown(sight.frame).into_iter().map(|cell| cell.map_or(cells, place) as i64),
        );
    }
    let shape = |last: usize| [inputs.len(), height, width, last].map(|len| len as i64);
    let [overall, values, inside] =
        [overall, values, inside].map(|all| Tensor::from_slice(&all).to(device));
    let [places, shown] = [places, shown].map(|all| Tensor::from_slice(&all).to(device));
    let planes =
        Tensor::zeros((cells * depth) as i64, (Kind::Float, device)).scatter(0, &places, &values);
    let planes = planes.view(shape(depth)) + overall.view([-1, 1, 1, depth as i64]);

    // The channels stay last in memory, which is the faster form on both kinds of device.
    let [matrix, bias] = weights(&embedding.layer);
    let inside = inside.view(shape(1)).permute([0, 3, 1, 2]);
    let mut rows = (planes.matmul(&matrix) + bias).permute([0, 3, 1, 2]).relu() * &inside;
    let mut convolve = |layer: &Layer, rows: &Tensor| {
        let [matrix, bias] = weights(layer);
        let kernels = matrix.view([3, 3, channels, channels]).permute([3, 2, 0, 1]);
        rows.conv2d(&kernels, Some(bias.view(-1)), 1, 1, 1, 1)
    };
    for [first, second] in &resnet.blocks {
        let inner = convolve(first, &rows).relu() * &inside;
        rows = (convolve(second, &inner) + rows).relu() * &inside;
    }
    let flat = rows.permute([0, 2, 3, 1]).reshape([-1, channels]).constant_pad_nd([0, 0, 0, 1]);
    Tensor::cat(
        &[flat.index_select(0, &shown).view([inputs.len() as i64, -1]), rows.amax([2, 3], false)],
        1,
    )
}

/// What lets actors run a residual tower through libtorch.
pub(super) fn convolver(device: crate::Device) -> Convolve {
    fn run<const CUDA: bool>(
        resnet: &Resnet,
        parameters: &[f32],
        inputs: &Inputs,
        out: &mut Vec<f32>,
    ) {
        let device = if CUDA { Device::Cuda(0) } else { Device::Cpu };
        let mut weights = |layer: &Layer| {
            let (weights, bias) = layer.of(parameters);
            [weights, bias]
                .map(|all| Tensor::from_slice(all).view([-1, bias.len() as i64]).to(device))
        };
        let summaries = convolve(resnet, &mut weights, inputs, device).to(Device::Cpu);
        out.extend_from_slice(floats(&summaries.contiguous()));
    }
    if device == crate::Device::Cuda { run::<true> } else { run::<false> }
}

pub(super) fn floats(tensor: &Tensor) -> &[f32] {
    assert!(tensor.kind() == Kind::Float && tensor.device() == Device::Cpu);
    assert!(tensor.is_contiguous() && tensor.numel() > 0);
    // SAFETY: as just checked, the tensor holds this many floats in a row. It lives as long as the
    // slice, and no caller writes to a tensor once it is made.
    unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast(), tensor.numel()) }
}
