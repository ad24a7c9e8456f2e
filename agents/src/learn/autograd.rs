//! The gradient of any loss on a network's outputs.
//!
//! libtorch differentiates the loss and the dense layers, which read the network's own memory.
//! The sparse first layer is done here, since it is many times faster that way.

use bitgym_gym::Isa;
use tch::{Device, Kind, Tensor};

use crate::network::inputs::Inputs;
use crate::network::mlp::{Activations, Mlp};

/// A sum of gradients, laid out as the network's parameters are.
pub(super) struct Gradient {
    pub sum: Vec<f32>,
    activations: Activations,
}

impl Gradient {
    pub(super) fn new(mlp: &Mlp) -> Self {
        Self { sum: vec![0.0; mlp.parameters.len()], activations: Activations::default() }
    }

    /// Adds the gradient of `loss`, which turns the outputs (a row an observation) into a scalar.
    /// It must not keep them.
    pub(super) fn add(
        &mut self,
        isa: Isa,
        mlp: &Mlp,
        inputs: &Inputs,
        loss: impl FnOnce(&Tensor) -> Tensor,
    ) {
        let (first, dense) = (&mlp.layers[0], &mlp.layers[1..]);
        let embedded = mlp.embed(isa, inputs, &mut self.activations);
        let mut sources = vec![(embedded, [inputs.len(), first.shape[1]])];
        for layer in dense {
            let (weights, bias) = mlp.values(layer);
            sources.extend([(weights, layer.shape), (bias, [1, bias.len()])]);
        }
        // SAFETY: the slices stay borrowed until this function returns. The tensors, and the graph
        // that refers to them, are gone by then, and no operation below writes to its operands.
        let leaves = sources.iter().map(|&(values, shape)| unsafe { leaf(values, shape) });
        let leaves: Vec<_> = leaves.collect();

        let mut outputs = leaves[0].shallow_clone();
        for [weights, bias] in leaves[1..].as_chunks().0 {
            outputs = bias.addmm(&outputs.relu(), weights);
        }
        let slopes = Tensor::run_backward(&[loss(&outputs)], &leaves, false, false);
        let slopes: Vec<_> = slopes.iter().map(Tensor::contiguous).collect();

        let (weights, bias) = self.sum[..first.bias.end].split_at_mut(first.bias.start);
        inputs.project_back(isa, floats(&slopes[0]), weights, bias);
        let places = dense.iter().flat_map(|layer| [layer.weights.clone(), layer.bias.clone()]);
        for (place, slopes) in places.zip(&slopes[1..]) {
            self.sum[place].iter_mut().zip(floats(slopes)).for_each(|(sum, slope)| *sum += slope);
        }
    }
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

fn floats(tensor: &Tensor) -> &[f32] {
    assert!(tensor.kind() == Kind::Float && tensor.device() == Device::Cpu);
    assert!(tensor.is_contiguous() && tensor.numel() > 0);
    // SAFETY: as just checked, the tensor holds this many floats in a row. It lives as long as the
    // slice, and this module, which made it, does not write to it.
    unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast(), tensor.numel()) }
}

#[cfg(test)]
mod tests {
    use bitgym_gym::Rng;

    use super::*;
    use crate::network::inputs::Input;

    /// The first width takes both the wide and the narrow path of the sparse layer.
    const WIDTHS: [usize; 4] = [50, 70, 9, 5];
    const ROWS: usize = 11;

    /// A network, some inputs, and its parameters and outputs in plain, dense torch.
    fn case() -> (Mlp, Inputs, Tensor, Tensor) {
        let mut rng = Rng::new(1);
        let mut mlp = Mlp::new(&WIDTHS, &mut rng);
        mlp.parameters.fill_with(|| rng.unit() - 0.5);
        let (mut inputs, mut dense) = (Inputs::default(), vec![0.0; ROWS * WIDTHS[0]]);
        for (count, row) in dense.chunks_mut(WIDTHS[0]).enumerate() {
            let draw = |_| Input { index: rng.below(WIDTHS[0]) as u32, value: rng.unit() };
            let lit: Vec<_> = (0..count).map(draw).collect();
            lit.iter().for_each(|input| row[input.index as usize] += input.value);
            inputs.push(&lit);
        }
        let parameters = Tensor::from_slice(&mlp.parameters).set_requires_grad(true);
        let mut outputs = Tensor::from_slice(&dense).view([ROWS as i64, -1]);
        for (index, layer) in mlp.layers.iter().enumerate() {
            let [weights, bias] = [&layer.weights, &layer.bias]
                .map(|place| parameters.narrow(0, place.start as i64, place.len() as i64));
            let below = if index == 0 { outputs } else { outputs.relu() };
            outputs = below.matmul(&weights.view([layer.shape[0] as i64, -1])) + bias;
        }
        (mlp, inputs, parameters, outputs)
    }

    fn close(ours: &[f32], theirs: &Tensor) -> bool {
        Tensor::from_slice(ours).allclose(&theirs.view(-1), 1e-4, 1e-4, false)
    }

    #[test]
    fn the_ndarray_forward_pass_matches_torch() {
        let (mlp, inputs, _, outputs) = case();
        for isa in Isa::available() {
            assert!(close(mlp.forward(isa, &inputs, &mut Activations::default()), &outputs));
        }
    }

    #[test]
    fn gradients_match_those_of_a_dense_network_and_add_up() {
        let (mlp, inputs, parameters, outputs) = case();
        let loss = |outputs: &Tensor| outputs.sin().sum(Kind::Float);
        (loss(&outputs) * 2.0).backward();
        for isa in Isa::available() {
            let mut gradient = Gradient::new(&mlp);
            (0..2).for_each(|_| gradient.add(isa, &mlp, &inputs, loss));
            assert!(close(&gradient.sum, &parameters.grad()), "{isa}");
        }
    }
}
