//! What every learner has: the network, its optimiser, the schedules and the figures to log.
//!
//! Each thread differentiates its own share of a minibatch. Their gradients are added in a fixed
//! order, so timing never changes the result.

use bitgym_gym::{Isa, Rng, Task};
use rayon::prelude::*;

use super::adam::Adam;
use super::autograd::Gradient;
use super::stop::Stop;
use super::{Figures, device, muon};
use crate::archive::Archive;
use crate::network::ties::Ties;
use crate::run::Stream;
use crate::{Network, Optimizer, Result, Settings};

pub(super) struct Trainer<'a> {
    pub settings: &'a Settings,
    pub network: Network,
    pub stop: Stop,
    /// Each rollout's chance follows from the seed and the step count, so it needs no saving.
    pub rng: Rng,
    /// The share of the budget that was gone as the rollout began.
    spent: f64,
    isa: Isa,
    ties: Ties,
    adam: Adam,
    /// For each thread: its gradient, and that of the free parameters.
    workers: Vec<(Gradient, Vec<f32>)>,
    norms: Vec<f32>,
    figures: Figures,
}

impl<'a> Trainer<'a> {
    pub(super) fn workers(settings: &Settings) -> usize {
        settings.threads.min(settings.num_envs)
    }

    pub(super) fn new(
        task: &Task,
        settings: &'a Settings,
        network: Network,
        stop: Stop,
    ) -> Result<Self> {
        let (ties, isa, device) = (network.ties(task), task.isa(), device::open(settings.device)?);
        let worker = |_| (Gradient::new(&network.model, isa, device), vec![0.0; ties.free()]);
        let (workers, adam) =
            ((0..Self::workers(settings)).map(worker).collect(), Adam::new(ties.free()));
        let (rng, norms, figures) = (Rng::new(0), Vec::new(), Vec::new());
        Ok(Self {
            settings,
            network,
            stop,
            rng,
            spent: 0.0,
            isa,
            ties,
            adam,
            workers,
            norms,
            figures,
        })
    }

    pub(super) fn save(&self, archive: &mut Archive) {
        self.network.write(archive);
        self.adam.save(archive);
    }

    pub(super) fn restore(&mut self, archive: &Archive) -> Result<()> {
        self.adam.restore(archive)
    }

    /// A copy of all that learning changes.
    pub(super) fn weights(&self) -> (Network, Adam) {
        (self.network.clone(), self.adam.clone())
    }

    pub(super) fn set_weights(&mut self, weights: (Network, Adam)) {
        (self.network, self.adam) = weights;
    }

    /// Whether a gradient step was ever tried.
    pub(super) fn has_learned(&self) -> bool {
        self.adam.updates() > 0 || !self.norms.is_empty()
    }

    /// Starts a rollout, with the fraction `spent` of the budget gone.
    pub(super) fn begin(&mut self, spent: f64) -> &mut Rng {
        self.spent = spent;
        self.rng =
            Rng::new(Rng::derive(Stream::Sampling.seed(self.settings), self.network.steps()));
        &mut self.rng
    }

    /// What is left of whatever anneals.
    pub(super) fn anneal(&self) -> f64 {
        if self.settings.anneal { 1.0 - self.spent } else { 1.0 }
    }

    fn learning_rate(&self) -> f64 {
        let warmth = (self.adam.updates() + 1) as f64 / self.settings.warmup_updates.max(1) as f64;
        warmth.min(1.0) * self.anneal() * self.settings.learning_rate
    }

    /// The chance that a move is not the learner's own.
    pub(super) fn epsilon(&mut self) -> f32 {
        let Settings { start_e, end_e, exploration_fraction, .. } = *self.settings;
        let epsilon = start_e + (end_e - start_e) * (self.spent / exploration_fraction).min(1.0);
        self.report("charts/epsilon", epsilon);
        epsilon as f32
    }

    pub(super) fn report(&mut self, name: &'static str, value: f64) {
        self.figures.push((name, value));
    }

    /// Large returns would let the value's loss swamp any other. So the network predicts them in a
    /// unit that follows their size, and its values are kept as that moves (PopArt). Returns the
    /// new unit.
    pub(super) fn rescale(&mut self, returns: impl Iterator<Item = f32> + Clone) -> f32 {
        let ((mean, deviation), old) = (moments(returns), self.network.about.value_scale);
        let scale = (0.9 * old + 0.1 * mean.hypot(deviation)).max(1.0);
        self.network.model.scale_outputs([1.0, old / scale]);
        self.network.about.value_scale = scale;
        scale
    }

    /// Takes one gradient step. `work` is called with each thread's number, and adds its share.
    /// It may leave off once the run is stopped, and the step is then not taken.
    pub(super) fn descend(
        &mut self,
        work: impl Fn(usize, &Network, &mut Gradient) + Sync,
    ) -> Result<()> {
        let rate = self.learning_rate() as f32;
        let Self { network, ties, workers, .. } = self;
        let each = workers.par_iter_mut().enumerate().map(|(index, (gradient, folded))| {
            let before = gradient.rows;
            work(index, network, gradient);
            ties.fold(&mut gradient.sum, folded);
            gradient.rows - before
        });
        let rows = each.sum::<usize>().max(1) as f32;
        self.stop.check()?;
        let mut free = ties.pick(&network.model.parameters);
        let mut gradients = Vec::from_iter(workers.iter_mut().map(|(_, folded)| &mut folded[..]));
        let limits = (rate, self.settings.max_grad_norm as f32);
        self.norms.push(self.adam.step(self.isa, &mut free, (&mut gradients, rows), limits));
        let model = &mut network.model;
        if self.settings.optimizer == Optimizer::Muon {
            let (mut moved, mut momentum) = (model.parameters.clone(), model.parameters.clone());
            ties.spread(&free, &mut moved);
            ties.spread(self.adam.momentum(), &mut momentum);
            let matrices =
                Vec::from_par_iter(model.hidden_matrices().into_par_iter().map(|layer| {
                    let mut weights = layer.of(&model.parameters).0.to_vec();
                    muon::step(&mut weights, layer.of(&momentum).0, layer.shape, rate);
                    (layer, weights)
                }));
            matrices
                .iter()
                .for_each(|(layer, weights)| layer.of_mut(&mut moved).0.copy_from_slice(weights));
            free = ties.pick(&moved);
        }
        ties.spread(&free, &mut model.parameters);
        Ok(())
    }

    /// Ends a rollout. Gives its figures, or `None` if a loss or a gradient was not finite.
    pub(super) fn finish(&mut self) -> Option<Figures> {
        let rows: usize =
            self.workers.iter_mut().map(|(own, _)| std::mem::take(&mut own.rows)).sum();
        let mut losses = Figures::new();
        for (name, sum) in self.workers.iter_mut().flat_map(|(own, _)| own.figures.drain(..)) {
            match losses.iter_mut().find(|(known, _)| *known == name) {
                Some((_, mean)) => *mean += sum / rows as f64,
                None => losses.push((name, sum / rows as f64)),
            }
        }
        if !self.norms.is_empty() {
            losses.push((
                "losses/grad_norm",
                moments(self.norms.drain(..).as_slice().iter().copied()).0.into(),
            ));
        }
        self.report("charts/learning_rate", self.learning_rate());
        let is_sound = losses.iter().all(|(_, value)| value.is_finite());
        is_sound.then(|| self.figures.drain(..).chain(losses).collect())
    }
}

/// The mean and the standard deviation.
pub(super) fn moments(values: impl Iterator<Item = f32> + Clone) -> (f32, f32) {
    let values = values.map(f64::from);
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    let variance = values.map(|value| (value - mean).powi(2)).sum::<f64>() / count;
    (mean as f32, variance.sqrt() as f32)
}
