//! Proximal policy optimisation, with action masks.
//!
//! Each worker plays its own share of the environments, and learns from its own share of every
//! minibatch. Their gradients are added in a fixed order, so timing never changes the result.

use std::ops::Range;

use bitgym_gym::{Episode, Isa, Rng, Task, VecEnv};
use rayon::prelude::*;
use tch::{Kind, Tensor};

use super::adam::Adam;
use super::autograd::Gradient;
use super::rollout::{Actor, Rollout};
use super::{Lesson, gae, novelty};
use crate::archive::Archive;
use crate::network::inputs::Inputs;
use crate::network::symmetry::Ties;
use crate::run::Stream;
use crate::{Network, Result, Settings};

/// The most steps that go through libtorch at once, so that their activations stay in the cache.
const PIECE: usize = 512;

/// What [`loss`] measures, in order.
const FIGURES: [&str; 6] = [
    "losses/policy_loss",
    "losses/value_loss",
    "losses/entropy",
    "losses/old_approx_kl",
    "losses/approx_kl",
    "losses/clipfrac",
];

pub(super) struct Ppo<'a> {
    settings: &'a Settings,
    isa: Isa,
    network: Network,
    ties: Ties,
    adam: Adam,
    workers: Vec<Worker>,
}

struct Worker {
    actor: Actor,
    rng: Rng,
    /// For each step of the rollout: how much better than expected it went, and the value's target.
    advantages: Vec<f32>,
    returns: Vec<f32>,
    /// The steps, shuffled.
    order: Vec<usize>,
    gradient: Gradient,
    /// The gradient of the free parameters.
    folded: Vec<f32>,
    /// Sums over the steps learned from.
    figures: [f64; FIGURES.len()],
}

impl<'a> Ppo<'a> {
    pub(super) fn new(task: &Task, settings: &'a Settings, network: Network) -> Result<Self> {
        let (encoder, ties, isa) = (network.encoder(task)?, network.ties(task), task.isa());
        let count = settings.threads.min(settings.num_envs);
        let workers = (0..count).map(|index| Worker {
            actor: Actor::new(share(settings.num_envs, index, count), isa, encoder.clone()),
            rng: Rng::new(0),
            advantages: Vec::new(),
            returns: Vec::new(),
            order: Vec::new(),
            gradient: Gradient::new(&network.mlp),
            folded: vec![0.0; ties.free()],
            figures: Default::default(),
        });
        let (workers, adam) = (workers.collect(), Adam::new(ties.free()));
        Ok(Self { settings, isa, network, ties, adam, workers })
    }

    pub(super) fn network(&self) -> &Network {
        &self.network
    }

    /// Stores all that lasts from one rollout to the next, besides the network.
    pub(super) fn save(&self, archive: &mut Archive) {
        self.adam.save(archive);
    }

    pub(super) fn restore(&mut self, archive: &Archive) -> Result<()> {
        self.adam.restore(archive)
    }

    /// Plays a rollout and learns from it, with the fraction `spent` of the budget gone.
    pub(super) fn learn(&mut self, env: &mut dyn VecEnv, spent: f64) -> Result<Lesson> {
        let episodes = self.play(env)?;
        let mut rollouts: Vec<_> = self.workers.iter_mut().map(|w| &mut w.actor.rollout).collect();
        let bonus = novelty::add_bonus(&mut rollouts, self.settings.novelty_coef as f32);
        let explained_variance = self.estimate_advantages();
        let anneal = if self.settings.anneal { 1.0 - spent } else { 1.0 };
        let figures = self.update(anneal).map(|mut figures| {
            figures.push(("losses/explained_variance", explained_variance));
            figures.push(("charts/novelty_bonus", bonus.into()));
            figures
        });
        Ok(Lesson { episodes, figures })
    }

    /// Fills the workers' rollouts, and returns the episodes that ended.
    fn play(&mut self, env: &mut dyn VecEnv) -> Result<Vec<Episode>> {
        let Self { settings, network, workers, .. } = self;
        // Chance follows from the seed and the step count, so it needs no saving.
        let seed = Rng::derive(Stream::Sampling.seed(settings), network.steps());
        for (index, worker) in (0..).zip(workers.iter_mut()) {
            worker.rng = Rng::new(Rng::derive(seed, index));
            worker.actor.rollout.clear();
        }
        let left = settings.steps.map_or(u64::MAX, |budget| budget - network.steps());
        let times = left.div_ceil(settings.num_envs as u64).min(settings.num_steps as u64);

        let (mut actions, mut episodes) = (Vec::new(), Vec::new());
        for _ in 0..times {
            let now = env.current();
            workers.par_iter_mut().for_each(|w| w.actor.act(network, &now, &mut w.rng));
            actions.clear();
            workers.iter().for_each(|w| actions.extend_from_slice(w.actor.chosen()));
            let step = env.step(&actions)?;
            workers.iter_mut().for_each(|w| w.actor.observe(network, &step));
            episodes.extend(step.episodes().map(|(_, episode)| episode));
        }
        let now = env.current();
        workers.par_iter_mut().for_each(|w| w.actor.finish(network, &now));
        network.about.steps += times * settings.num_envs as u64;
        Ok(episodes)
    }

    /// Sets the advantages and returns, each brought to about unit size. Gives the share of the
    /// returns' variance that the values had foreseen.
    fn estimate_advantages(&mut self) -> f64 {
        let (gamma, lambda) = (self.settings.gamma as f32, self.settings.gae_lambda as f32);
        for Worker { actor, advantages, returns, .. } in &mut self.workers {
            let Rollout { rewards, sequels, values, .. } = &actor.rollout;
            *advantages = gae::advantages(rewards, sequels, values, gamma, lambda);
            *returns = advantages.iter().zip(values).map(|(gain, value)| gain + value).collect();
        }
        let (mean, deviation) = moments(self.workers.iter().flat_map(|w| &w.advantages));
        let (mean_return, spread) = moments(self.workers.iter().flat_map(|w| &w.returns));

        // Large returns would let the value's loss swamp the policy's. So the network predicts
        // them in a unit that follows their size, and its values are kept as that moves (PopArt).
        let old = self.network.about.value_scale;
        let scale = (0.9 * old + 0.1 * mean_return.hypot(spread)).max(1.0);
        self.network.mlp.scale_last_output(old / scale);
        self.network.about.value_scale = scale;
        for worker in &mut self.workers {
            worker.advantages.iter_mut().for_each(|a| *a = (*a - mean) / (deviation + 1e-8));
            worker.returns.iter_mut().for_each(|target| *target /= scale);
        }
        1.0 - f64::from(deviation / spread).powi(2)
    }

    /// Takes the gradient steps. Gives the metrics, or `None` if the loss was not finite.
    fn update(&mut self, anneal: f64) -> Option<Vec<(&'static str, f64)>> {
        let Self { settings, isa, network, ties, adam, workers } = self;
        let (rate, max_norm) = (anneal * settings.learning_rate, settings.max_grad_norm as f32);
        let steps: usize = workers.iter().map(|w| w.actor.rollout.len()).sum();
        // The first worker has the fewest steps, and a run's last rollout may be short.
        let minibatches = settings.num_minibatches.min(workers[0].actor.rollout.len());
        let weights = Weights {
            clip: settings.clip_coef,
            entropy: anneal * settings.ent_coef,
            value: settings.vf_coef,
            step: minibatches as f64 / steps as f64,
        };
        let (mut free, mut norms) = (ties.pick(&network.mlp.parameters), 0.0);
        for _ in 0..settings.update_epochs {
            for Worker { actor, rng, order, .. } in workers.iter_mut() {
                *order = (0..actor.rollout.len()).collect();
                rng.shuffle(order);
            }
            for minibatch in 0..minibatches {
                workers.par_iter_mut().for_each(|worker| {
                    let part = share(worker.order.len(), minibatch, minibatches);
                    worker.differentiate(*isa, network, part, &weights);
                    ties.fold(&mut worker.gradient.sum, &mut worker.folded);
                });
                let mut gradients = Vec::from_iter(workers.iter_mut().map(|w| &mut *w.folded));
                norms += adam.step(*isa, &mut free, &mut gradients, rate as f32, max_norm);
                ties.spread(&free, &mut network.mlp.parameters);
            }
        }

        let seen = (settings.update_epochs * steps) as f64;
        let mut figures = vec![("charts/learning_rate", rate)];
        for (index, name) in FIGURES.into_iter().enumerate() {
            let sums = workers.iter_mut().map(|w| std::mem::take(&mut w.figures[index]));
            figures.push((name, sums.sum::<f64>() / seen));
        }
        let updates = (settings.update_epochs * minibatches) as f64;
        figures.push(("losses/grad_norm", f64::from(norms) / updates));
        figures.iter().all(|(_, value)| value.is_finite()).then_some(figures)
    }
}

impl Worker {
    /// Adds the gradient of the loss on a part of the shuffled steps.
    fn differentiate(
        &mut self,
        isa: Isa,
        network: &Network,
        part: Range<usize>,
        weights: &Weights,
    ) {
        let (rollout, actions) = (&self.actor.rollout, network.about.actions);
        let (mut inputs, mut masks) = (Inputs::default(), Vec::new());
        for steps in self.order[part].chunks(PIECE) {
            inputs.clear();
            masks.clear();
            for &step in steps {
                inputs.push(rollout.inputs.get(step));
                let mask = rollout.masks[step * actions..][..actions].iter();
                masks.extend(mask.map(|&legal| if legal { 0.0 } else { ILLEGAL }));
            }
            let pick =
                |all: &[f32]| Tensor::from_slice(&Vec::from_iter(steps.iter().map(|&i| all[i])));
            let chosen = Vec::from_iter(steps.iter().map(|&i| i64::from(rollout.actions[i])));
            let batch = Batch {
                masks: Tensor::from_slice(&masks).view([-1, actions as i64]),
                actions: Tensor::from_slice(&chosen).view([-1, 1]),
                log_probs: pick(&rollout.log_probs),
                advantages: pick(&self.advantages),
                returns: pick(&self.returns),
            };
            self.gradient.add(isa, &network.mlp, &inputs, |outputs| {
                let (loss, figures) = loss(outputs, &batch, weights);
                self.figures.iter_mut().zip(figures).for_each(|(sum, figure)| *sum += figure);
                loss
            });
        }
    }
}

/// What is added to an illegal action's logit. Infinity would make the entropy `0 × ∞`.
const ILLEGAL: f32 = -1e9;

/// Some steps of a rollout, a row each.
struct Batch {
    /// 0 for a legal action, else [`ILLEGAL`].
    masks: Tensor,
    actions: Tensor,
    log_probs: Tensor,
    advantages: Tensor,
    returns: Tensor,
}

struct Weights {
    clip: f64,
    entropy: f64,
    value: f64,
    /// One over the size of a minibatch, of which a batch is only a part.
    step: f64,
}

/// The loss of a batch, and the sum of each of [`FIGURES`] over its steps.
fn loss(outputs: &Tensor, batch: &Batch, weights: &Weights) -> (Tensor, [f64; FIGURES.len()]) {
    let sum = |each: &Tensor| each.sum(Kind::Float);
    let actions = outputs.size()[1] - 1;
    let (logits, values) = (outputs.narrow(1, 0, actions), outputs.select(1, actions));
    let log_probs = (logits + &batch.masks).log_softmax(1, Kind::Float);
    let log_ratio = log_probs.gather(1, &batch.actions, false).view(-1) - &batch.log_probs;
    let ratio = log_ratio.exp();
    let clipped = ratio.clamp(1.0 - weights.clip, 1.0 + weights.clip);

    let policy = -sum(&(&ratio * &batch.advantages).minimum(&(&clipped * &batch.advantages)));
    let value = sum(&(values - &batch.returns).square()) * 0.5;
    let entropy = -sum(&(log_probs.exp() * &log_probs));
    let loss = (&policy + &value * weights.value - &entropy * weights.entropy) * weights.step;

    let figures = tch::no_grad(|| {
        let (old_kl, kl) = (-sum(&log_ratio), sum(&(&ratio - 1.0 - &log_ratio)));
        [policy, value, entropy, old_kl, kl, sum(&ratio.ne_tensor(&clipped))]
    });
    (loss, figures.map(|figure| figure.double_value(&[])))
}

/// The `index`-th of `parts` nearly equal parts of `0..len`.
fn share(len: usize, index: usize, parts: usize) -> Range<usize> {
    len * index / parts..len * (index + 1) / parts
}

/// The mean and the standard deviation.
fn moments<'a>(values: impl Iterator<Item = &'a f32> + Clone) -> (f32, f32) {
    let values = values.map(|&value| f64::from(value));
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    let variance = values.map(|value| (value - mean).powi(2)).sum::<f64>() / count;
    (mean as f32, variance.sqrt() as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_stops_pulling_once_its_ratio_has_gone_far_enough_its_way() {
        // Two legal actions are equally likely now, beside an illegal one with the best logit.
        let outputs = Tensor::from_slice(&[0f32, 0.0, 9.0, 3.0]).repeat([4, 1]);
        let outputs = outputs.set_requires_grad(true);
        let ratios = Tensor::from_slice(&[2f32, 2.0, 0.5, 0.5]);
        let batch = Batch {
            masks: Tensor::from_slice(&[0.0, 0.0, ILLEGAL]),
            actions: Tensor::from_slice(&[0i64; 4]).view([-1, 1]),
            log_probs: (ratios.reciprocal() * 0.5).log(),
            advantages: Tensor::from_slice(&[1f32, -1.0, 1.0, -1.0]),
            returns: Tensor::from_slice(&[1f32; 4]),
        };
        let weights = Weights { clip: 0.2, entropy: 0.1, value: 0.25, step: 1.0 };
        let (loss, [_, value, entropy, .., clipped]) = loss(&outputs, &batch, &weights);
        loss.backward();

        assert_eq!((value, clipped), (8.0, 4.0));
        assert!((entropy - 4.0 * 2f64.ln()).abs() < 1e-5);
        let expected = [0f32, 1.0, -0.25, 0.0].map(|slope| [slope, -slope, 0.0, 0.5]);
        let expected = Tensor::from_slice(expected.as_flattened()).view([4, 4]);
        assert!(outputs.grad().allclose(&expected, 0.0, 1e-5, false));
    }
}
