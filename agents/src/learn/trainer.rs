//! What every learner shares: the network, its optimizer, the schedules and the metrics.
//!
//! Each thread computes the gradient of its part of a minibatch. The gradients are added in a fixed
//! order, so timing never changes the result.

use bitgym_gym::{CancelFlag, Isa, Rng, Task};
use rayon::prelude::*;

use super::adam::Adam;
use super::autograd::GradientAccumulator;
use super::{Metrics, device, muon};
use crate::archive::Archive;
use crate::network::sharing::WeightSharing;
use crate::settings::SeedStream;
use crate::{Network, Optimizer, Result, Settings};

pub(crate) struct Trainer<'a> {
    pub settings: &'a Settings,
    pub network: Network,
    pub stop: CancelFlag,
    /// Each iteration reseeds it from the run's seed and step count, so a checkpoint leaves it out.
    pub rng: Rng,
    /// The fraction of the budget that was spent when the iteration began.
    spent: f64,
    isa: Isa,
    sharing: WeightSharing,
    adam: Adam,
    /// For each thread: its gradient, and that gradient summed over shared weights.
    workers: Vec<(GradientAccumulator, Vec<f32>)>,
    grad_norms: Vec<f32>,
    metrics: Metrics,
}

impl<'a> Trainer<'a> {
    pub(crate) fn workers(settings: &Settings) -> usize {
        settings.threads.min(settings.num_envs)
    }

    pub(crate) fn new(
        task: &Task,
        settings: &'a Settings,
        network: Network,
        stop: CancelFlag,
    ) -> Result<Self> {
        let (sharing, isa) = (network.weight_sharing(task), task.isa());
        let (free, device) = (sharing.free, device::open(settings.device)?);
        let worker = |_| (GradientAccumulator::new(&network.model, isa, device), vec![0.0; free]);
        Ok(Self {
            workers: (0..Self::workers(settings)).map(worker).collect(),
            settings,
            network,
            stop,
            rng: Rng::new(0),
            spent: 0.0,
            isa,
            sharing,
            adam: Adam::new(free),
            grad_norms: Vec::new(),
            metrics: Metrics::new(),
        })
    }

    pub(crate) fn save(&self, archive: &mut Archive) {
        self.network.write(archive);
        self.adam.save(archive);
    }

    pub(crate) fn restore(&mut self, archive: &Archive) -> Result<()> {
        self.adam.restore(archive)
    }

    /// A copy of all that optimizer steps change, to undo an iteration with.
    pub(crate) fn weights(&self) -> (Network, Adam) {
        (self.network.clone(), self.adam.clone())
    }

    pub(crate) fn set_weights(&mut self, weights: (Network, Adam)) {
        (self.network, self.adam) = weights;
    }

    /// Whether an optimizer step was ever attempted.
    pub(crate) fn has_learned(&self) -> bool {
        self.adam.updates > 0 || !self.grad_norms.is_empty()
    }

    /// Starts an iteration, with the fraction `spent` of the budget gone.
    pub(crate) fn begin(&mut self, spent: f64) -> &mut Rng {
        self.spent = spent;
        self.rng =
            Rng::new(Rng::derive(SeedStream::Sampling.seed(self.settings), self.network.steps()));
        &mut self.rng
    }

    /// The factor on the learning rate and the entropy coefficient, which falls from 1 to 0.
    pub(crate) fn anneal(&self) -> f64 {
        if self.settings.anneal { 1.0 - self.spent } else { 1.0 }
    }

    fn learning_rate(&self) -> f64 {
        let warmth = (self.adam.updates + 1) as f64 / self.settings.warmup_updates.max(1) as f64;
        warmth.min(1.0) * self.anneal() * self.settings.learning_rate
    }

    /// The exploration rate: the probability that an action is not the learner's own.
    pub(crate) fn epsilon(&mut self) -> f32 {
        let Settings { start_e, end_e, exploration_fraction, .. } = *self.settings;
        let epsilon = start_e + (end_e - start_e) * (self.spent / exploration_fraction).min(1.0);
        self.log("charts/epsilon", epsilon);
        epsilon as f32
    }

    pub(crate) fn log(&mut self, name: &'static str, value: f64) {
        self.metrics.push((name, value));
    }

    /// PopArt: the network predicts returns divided by `value_scale`, a running root mean square of
    /// them, so that large returns do not let the value loss swamp the others. This updates and
    /// returns the scale, and adjusts the last layer so that the predicted values stay the same.
    pub(crate) fn update_value_scale(&mut self, returns: impl Iterator<Item = f32> + Clone) -> f32 {
        let ((mean, deviation), old) = (mean_and_std(returns), self.network.metadata.value_scale);
        let scale = (0.9 * old + 0.1 * mean.hypot(deviation)).max(1.0);
        let (action_factor, value_factor) = (1.0, old / scale);
        self.network.model.scale_outputs([action_factor, value_factor]);
        self.network.metadata.value_scale = scale;
        scale
    }

    /// Takes one optimizer step on a minibatch. `backward` is called on each thread with its
    /// index, and accumulates the gradient of that thread's samples. It may return early once the
    /// run is stopped, and no step is taken then.
    pub(super) fn optimizer_step(
        &mut self,
        backward: impl Fn(usize, &Network, &mut GradientAccumulator) + Sync,
    ) -> Result<()> {
        let rate = self.learning_rate() as f32;
        let Self { network, sharing, workers, adam, .. } = self;
        let samples = workers.par_iter_mut().enumerate().map(|(index, (gradient, folded))| {
            let before = gradient.samples;
            backward(index, network, gradient);
            sharing.fold(&mut gradient.sum, folded);
            gradient.samples - before
        });
        let batch_size = samples.sum::<usize>().max(1) as f32;
        self.stop.check()?;

        // Adam works on the free parameters: one for each set of shared weights.
        let model = &mut network.model;
        let mut free = sharing.gather(&model.parameters);
        let mut gradients = Vec::from_iter(workers.iter_mut().map(|(_, folded)| &mut folded[..]));
        let max_norm = self.settings.max_grad_norm as f32;
        let norm = adam.step(self.isa, &mut free, (&mut gradients, batch_size), (rate, max_norm));
        self.grad_norms.push(norm);
        if self.settings.optimizer == Optimizer::Muon {
            // In the hidden matrices, Muon's update replaces Adam's. It uses Adam's momentum.
            let (mut updated, mut momentum) = (model.parameters.clone(), model.parameters.clone());
            sharing.scatter(&free, &mut updated);
            sharing.scatter(&adam.means, &mut momentum);
            let matrices = model.hidden_matrices().into_par_iter().map(|layer| {
                let mut weights = layer.of(&model.parameters).0.to_vec();
                muon::step(&mut weights, layer.of(&momentum).0, layer.shape, rate);
                (layer, weights)
            });
            for (layer, weights) in Vec::from_par_iter(matrices) {
                layer.of_mut(&mut updated).0.copy_from_slice(&weights);
            }
            free = sharing.gather(&updated);
        }
        sharing.scatter(&free, &mut model.parameters);
        Ok(())
    }

    /// Ends an iteration. Returns its metrics, or `None` if a loss or a gradient was not finite.
    pub(crate) fn finish(&mut self) -> Option<Metrics> {
        let samples = self.workers.iter_mut().map(|(own, _)| std::mem::take(&mut own.samples));
        let (samples, mut losses) = (samples.sum::<usize>() as f64, Metrics::new());
        for (name, sum) in self.workers.iter_mut().flat_map(|(own, _)| own.metrics.drain(..)) {
            match losses.iter_mut().find(|(known, _)| *known == name) {
                Some((_, mean)) => *mean += sum / samples,
                None => losses.push((name, sum / samples)),
            }
        }
        if !self.grad_norms.is_empty() {
            let (mean, _) = mean_and_std(std::mem::take(&mut self.grad_norms).into_iter());
            losses.push(("losses/grad_norm", mean.into()));
        }
        self.log("charts/learning_rate", self.learning_rate());
        let is_sound = losses.iter().all(|(_, value)| value.is_finite());
        is_sound.then(|| self.metrics.drain(..).chain(losses).collect())
    }
}

pub(crate) fn mean_and_std(values: impl Iterator<Item = f32> + Clone) -> (f32, f32) {
    let values = values.map(f64::from);
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    let variance = values.map(|value| (value - mean).powi(2)).sum::<f64>() / count;
    (mean as f32, variance.sqrt() as f32)
}
