//! A network's layers as libtorch's operations, on any device.

use tch::{Device, Kind, Tensor};

use crate::network::layer::Layer;
use crate::network::model::Model;
use crate::network::sparse::{SparseBatch, SparseObs};
use crate::network::tower::Convolve;
use crate::network::tower::resnet::Resnet;

/// Gives the weights and the bias of a layer, on the device.
pub(super) type Weights<'a> = dyn FnMut(&Layer) -> [Tensor; 2] + 'a;

/// What some networks take besides the rows of observations.
#[derive(Clone, Copy, Default)]
pub(super) struct ForwardContext<'a> {
    /// For a GRU, whose batch is `[time, env]` flattened: each environment's hidden state before
    /// the first time step.
    pub gru_state: &'a [f32],
    /// For a GRU: 0 for each sample that ends an episode, and 1 for the others.
    pub not_done: &'a [f32],
    /// For a flood tower: each sample's auxiliary target, if it is known, with its coefficient.
    pub trails: &'a [Option<(SparseObs<'a>, f32)>],
}

fn apply([weights, bias]: &[Tensor; 2], rows: &Tensor) -> Tensor {
    bias.addmm(rows, weights)
}

/// The rest of the network, from the outputs of the sparse layer and of the tower, if there is one.
pub(super) fn head(
    model: &Model,
    weights: &mut Weights<'_>,
    (mut first, summaries): (Tensor, Option<Tensor>),
    context: ForwardContext<'_>,
) -> Tensor {
    if let Some(((_, layer), summaries)) = model.tower.as_ref().zip(summaries) {
        first = first.g_add(&apply(&weights(layer), &summaries));
    }
    let mut rows = first.relu();
    if let Some([from_input, from_state]) = &model.gru {
        let (width, device) = (model.gru_size() as i64, rows.device());
        let mut gru_state = Tensor::from_slice(context.gru_state).view([-1, width]).to(device);
        let (count, from_state) = (gru_state.size()[0], weights(from_state));
        let not_done =
            Tensor::from_slice(context.not_done).view([-1, 1]).to(device).split(count, 0);
        let mut all = Vec::new();
        for (seen, not_done) in
            apply(&weights(from_input), &rows).split(count, 0).iter().zip(not_done)
        {
            let [seen, kept] =
                [seen, &apply(&from_state, &gru_state)].map(|all| all.split(2 * width, 1));
            let gates = (&seen[0] + &kept[0]).sigmoid().split(width, 1);
            let candidate = seen[1].addcmul(&gates[0], &kept[1]).tanh();
            let updated = candidate.lerp_tensor(&gru_state, &gates[1]);
            gru_state = &updated * not_done;
            all.push(updated);
        }
        rows = Tensor::cat(&[rows, Tensor::cat(&all, 0)], 1);
    }
    for (index, layer) in model.dense.iter().enumerate() {
        rows = apply(&weights(layer), &if index == 0 { rows } else { rows.relu() });
    }
    rows
}

/// A residual tower's summary of each board. Smaller boards are padded, and masked to 0 there.
pub(super) fn convolve(
    resnet: &Resnet,
    weights: &mut Weights<'_>,
    inputs: &SparseBatch,
    device: Device,
) -> Tensor {
    let sizes = inputs.iter().map(|obs| [obs.geometry.width, obs.geometry.height].map(usize::from));
    let [width, height] = sizes.fold([1, 1], |[a, b], [c, d]| [a.max(c), b.max(d)]);
    let (embedding, cells) = (&resnet.embedding, inputs.len() * height * width);
    let (depth, channels) = (embedding.layer.shape[0], resnet.channels as i64);
    let (mut places, mut values, mut globals) =
        (Vec::new(), Vec::new(), vec![0.0; inputs.len() * depth]);
    let (mut inside, mut summary_cells) = (vec![0f32; cells], Vec::new());
    for (index, obs) in inputs.iter().enumerate() {
        let own = usize::from(obs.geometry.width);
        let place = |cell: usize| (index * height + cell / own) * width + cell % own;
        for (cell, channel, value) in obs.board() {
            places.push((place(cell) * depth + channel) as i64);
            values.push(value);
        }
        embedding.globals(obs).for_each(|(row, value)| globals[index * depth + row] = value);
        (0..obs.geometry.cells()).for_each(|cell| inside[place(cell)] = 1.0);
        let summarised = resnet.summary_cells(obs.geometry).into_iter();
        summary_cells.extend(summarised.map(|cell| cell.map_or(cells, place) as i64));
    }
    let shape = |last: usize| [inputs.len(), height, width, last].map(|len| len as i64);
    let [globals, values, inside] =
        [globals, values, inside].map(|all| Tensor::from_slice(&all).to(device));
    let [places, summary_cells] =
        [places, summary_cells].map(|all| Tensor::from_slice(&all).to(device));
    let planes =
        Tensor::zeros((cells * depth) as i64, (Kind::Float, device)).scatter(0, &places, &values);
    let planes = planes.view(shape(depth)) + globals.view([-1, 1, 1, depth as i64]);

    // Channels-last is the faster memory format on both CPU and GPU.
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
    let summarised = flat.index_select(0, &summary_cells).view([inputs.len() as i64, -1]);
    Tensor::cat(&[summarised, rows.amax([2, 3], false)], 1)
}

/// A forward pass of a residual tower through libtorch, which rollouts use in place of our own.
pub(super) fn convolver(device: crate::Device) -> Convolve {
    fn run<const CUDA: bool>(
        resnet: &Resnet,
        parameters: &[f32],
        inputs: &SparseBatch,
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
