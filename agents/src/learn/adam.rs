//! Adam. It is our own because the state of tch's cannot be saved.

use bitgym_gym::Isa;
use tch::Tensor;

use super::link::{Link, host_slice, host_slice_mut};
use crate::Result;
use crate::archive::Archive;
use crate::kernels::adam::AdamStep;

const BETA1: f64 = 0.9;
const BETA2: f64 = 0.999;
const EPSILON: f64 = 1e-6;

/// The moments of a rarely active input decay to subnormal floats, which are slow on many CPUs. So
/// every so many updates, those below `TINY` are set to 0.
const FLUSH_EVERY: u64 = 64;
const TINY: f64 = 1e-30;

pub(super) struct Adam {
    pub updates: u64,
    /// The first and second moments: running means of the gradient and of its square.
    pub means: Tensor,
    squares: Tensor,
}

impl Clone for Adam {
    fn clone(&self) -> Self {
        Self { updates: self.updates, means: self.means.copy(), squares: self.squares.copy() }
    }
}

impl Adam {
    pub(super) fn new(parameters: &Tensor) -> Self {
        Self { updates: 0, means: parameters.zeros_like(), squares: parameters.zeros_like() }
    }

    pub(super) fn save(&self, archive: &mut Archive, link: &Link) {
        archive.put_section("adam_updates", &self.updates);
        for (name, moment) in [("adam.means", &self.means), ("adam.squares", &self.squares)] {
            archive.put_floats(name, &[moment.numel()], &link.download(moment));
        }
    }

    pub(super) fn restore(&mut self, archive: &Archive, link: &Link) -> Result<()> {
        self.updates = archive.count("adam_updates", u64::MAX / 2)?;
        for (name, moment) in [("adam.means", &mut self.means), ("adam.squares", &mut self.squares)]
        {
            *moment = link.upload(&archive.floats(name, &[moment.numel()])?);
        }
        Ok(())
    }

    /// Takes a step with the gradient times the scalar `scale`. With `kernels`, the tensors are on
    /// the CPU, and a fused kernel does the same.
    pub(super) fn step(
        &mut self,
        parameters: &mut Tensor,
        (gradient, scale): (&Tensor, &Tensor),
        rate: f64,
        kernels: Option<Isa>,
    ) {
        self.updates += 1;
        let [bias1, bias2] = [BETA1, BETA2].map(|beta| 1.0 - beta.powf(self.updates as f64));
        let (rate, epsilon) = (rate * bias2.sqrt() / bias1, EPSILON * bias2.sqrt());
        if let Some(isa) = kernels {
            let (scale, betas) = (host_slice(scale)[0], [BETA1 as f32, BETA2 as f32]);
            let tensors = [parameters, &mut self.means, &mut self.squares].map(host_slice_mut);
            let step = AdamStep { scale, betas, rate: rate as f32, epsilon: epsilon as f32 };
            step.apply(isa, tensors, host_slice(gradient));
        } else {
            let gradient = gradient * scale;
            _ = self.means.lerp_(&gradient, 1.0 - BETA1);
            _ = self.squares.lerp_(&gradient.square(), 1.0 - BETA2);
            *parameters -= &self.means * rate / (self.squares.sqrt() + epsilon);
        }
        if self.updates.is_multiple_of(FLUSH_EVERY) {
            for moment in [&mut self.means, &mut self.squares] {
                _ = moment.masked_fill_(&moment.abs().lt(TINY), 0.0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tch::nn::{self, OptimizerConfig};
    use tch::{Device, Kind};

    use super::*;

    #[test]
    fn it_matches_the_adam_of_torch_with_and_without_the_kernel() {
        for kernels in Isa::available().into_iter().map(Some).chain([None]) {
            let store = nn::VarStore::new(Device::Cpu);
            let theirs = store.root().zeros("parameters", &[100]);
            let mut optimizer = nn::Adam::default().eps(EPSILON).build(&store, 0.01).unwrap();
            let mut ours = theirs.detach().copy();
            let mut adam = Adam::new(&ours);
            for step in 1..=2 * FLUSH_EVERY {
                let grads = (Tensor::arange(100, tch::kind::FLOAT_CPU) * step as f64).sin();
                let scale =
                    Tensor::full(1, [1.0, 1e-6, 3.0][step as usize % 3], tch::kind::FLOAT_CPU);
                optimizer.backward_step(&(&theirs * &grads * &scale).sum(Kind::Float));
                adam.step(&mut ours, (&grads, &scale), 0.01, kernels);
            }
            assert!(theirs.allclose(&ours, 1e-3, 1e-5, false), "{kernels:?}");
        }
    }
}
