//! Adam with gradient clipping. It is our own because the state of tch's cannot be saved.

use bitgym_gym::Isa;
use rayon::prelude::*;

use crate::Result;
use crate::archive::Archive;

const BETA1: f32 = 0.9;
const BETA2: f32 = 0.999;
const EPSILON: f32 = 1e-6;

/// The parameters in one task of a thread. It is fixed, so that the order of the sums does not
/// depend on the number of threads.
const CHUNK: usize = 1 << 14;

#[derive(Clone)]
pub(crate) struct Adam {
    pub(super) updates: u64,
    /// The first and second moments: running means of the gradient and of its square.
    pub(super) means: Vec<f32>,
    squares: Vec<f32>,
}

impl Adam {
    pub(super) fn new(parameters: usize) -> Self {
        Self { updates: 0, means: vec![0.0; parameters], squares: vec![0.0; parameters] }
    }

    pub(super) fn save(&self, archive: &mut Archive) {
        archive.put_section("adam_updates", &self.updates);
        archive.put_floats("adam.means", &[self.means.len()], &self.means);
        archive.put_floats("adam.squares", &[self.squares.len()], &self.squares);
    }

    pub(super) fn restore(&mut self, archive: &Archive) -> Result<()> {
        self.updates = archive.count("adam_updates", u64::MAX / 2)?;
        self.means = archive.floats("adam.means", &[self.means.len()])?;
        self.squares = archive.floats("adam.squares", &[self.squares.len()])?;
        Ok(())
    }

    /// One update with the mean gradient: the sum of the threads' `gradients`, divided by
    /// `batch_size` and clipped to `max_norm`. It zeroes `gradients` and returns the norm before
    /// clipping. If that is not finite, the parameters stay as they are.
    pub(super) fn step(
        &mut self,
        isa: Isa,
        parameters: &mut [f32],
        (gradients, batch_size): (&mut [&mut [f32]], f32),
        (rate, max_norm): (f32, f32),
    ) -> f32 {
        let norm = sum_into_first(isa, gradients) / batch_size;
        if !norm.is_finite() {
            return norm;
        }
        self.updates += 1;
        let clip = (max_norm / norm).min(1.0) / batch_size;
        let unbias = |beta: f32| (1.0 - f64::from(beta).powf(self.updates as f64)).recip() as f32;
        let (rate, unbias_square) = (rate * unbias(BETA1), unbias(BETA2));
        let all = [parameters, gradients[0], &mut self.means, &mut self.squares];
        let [parameters, gradient, means, squares] = all.map(|all| all.par_chunks_mut(CHUNK));
        (parameters, gradient, means, squares).into_par_iter().for_each(|(p, g, m, v)| {
            isa.run(
                #[inline(always)]
                move || {
                    for (((parameter, grad), mean), square) in p.iter_mut().zip(g).zip(m).zip(v) {
                        let grad = clip * std::mem::take(grad);
                        *mean = flush(BETA1 * *mean + (1.0 - BETA1) * grad);
                        *square = flush(BETA2 * *square + (1.0 - BETA2) * grad * grad);
                        *parameter -= rate * *mean / ((unbias_square * *square).sqrt() + EPSILON);
                    }
                },
            );
        });
        norm
    }
}

/// The moments of a rarely active input decay to subnormal floats, which are slow on many CPUs.
#[inline(always)]
fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}

/// Adds the other gradients to the first, zeroes them, and returns the norm of the sum.
fn sum_into_first(isa: Isa, gradients: &mut [&mut [f32]]) -> f32 {
    let mut chunks: Vec<_> = gradients[0].chunks(CHUNK).map(|_| Vec::new()).collect();
    for gradient in gradients {
        chunks.iter_mut().zip(gradient.chunks_mut(CHUNK)).for_each(|(all, one)| all.push(one));
    }
    let squares = chunks.par_iter_mut().map(|chunk| {
        let (first, others) = chunk.split_at_mut(1);
        isa.run(
            #[inline(always)]
            || {
                for other in others {
                    let pairs = first[0].iter_mut().zip(other.iter_mut());
                    pairs.for_each(|(sum, grad)| *sum += std::mem::take(grad));
                }
                sum_of_squares(first[0])
            },
        )
    });
    squares.collect::<Vec<_>>().iter().sum::<f32>().sqrt()
}

#[inline(always)]
fn sum_of_squares(values: &[f32]) -> f32 {
    // The compiler may not reorder float additions, so a single sum would not be vectorised.
    let (mut sums, (blocks, rest)) = ([0.0; 32], values.as_chunks::<32>());
    for block in blocks {
        sums.iter_mut().zip(block).for_each(|(sum, value)| *sum += value * value);
    }
    sums.into_iter().chain(rest.iter().map(|value| value * value)).sum()
}

#[cfg(test)]
mod tests {
    use bitgym_gym::Rng;
    use tch::nn::{self, OptimizerConfig};
    use tch::{Device, Kind, Tensor};

    use super::*;

    #[test]
    fn it_matches_the_adam_of_torch() {
        let (count, mut rng) = (CHUNK + 37, Rng::new(1));
        let store = nn::VarStore::new(Device::Cpu);
        let theirs = store.root().zeros("parameters", &[count as i64]);
        let mut optimiser = nn::Adam::default().eps(EPSILON.into()).build(&store, 0.01).unwrap();
        let (mut adam, mut ours) = (Adam::new(count), vec![0.0; count]);

        // Only some of these gradients are large enough to be clipped.
        for scale in [1.0, 0.001, 0.5, 0.002, 3.0] {
            let mut draw = || Vec::from_iter((0..count).map(|_| scale * (rng.unit() - 0.5)));
            let (mut a, mut b) = (draw(), draw());
            let grads = (Tensor::from_slice(&a) + Tensor::from_slice(&b)) / 2.0;
            optimiser.backward_step_clip_norm(&(&theirs * grads).sum(Kind::Float), 0.5);
            adam.step(Isa::detect().unwrap(), &mut ours, (&mut [&mut a, &mut b], 2.0), (0.01, 0.5));
            assert!(a.iter().chain(&b).all(|&grad| grad == 0.0));
        }
        assert!(theirs.allclose(&Tensor::from_slice(&ours), 1e-3, 1e-5, false));
    }

    #[test]
    fn a_gradient_that_is_not_finite_moves_nothing() {
        let (mut parameters, mut gradient) = ([1.0, 2.0], [0.5, f32::NAN]);
        let (isa, mut adam) = (Isa::detect().unwrap(), Adam::new(2));
        assert!(adam.step(isa, &mut parameters, (&mut [&mut gradient], 1.0), (0.1, 1.0)).is_nan());
        assert_eq!(parameters, [1.0, 2.0]);
    }
}
