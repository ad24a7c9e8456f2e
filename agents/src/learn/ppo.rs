//! Proximal policy optimisation with action masks, plain or recurrent.
//!
//! An iteration collects a rollout with the current policy, estimates advantages by GAE, and makes
//! `update_epochs` passes over the rollout, each of `num_minibatches` optimizer steps on the
//! clipped objective. Each thread trains on the part of the rollout that it collected.

use bitgym_gym::{CancelFlag, Episode};
use tch::{Kind, Tensor};

use super::autograd::{GradientAccumulator, LossTerm};
use super::autograd::{column, gather_actions, masked_logits_and_values};
use super::collector::RolloutCollector;
use super::gae::StepEnd;
use super::graph::ForwardContext;
use super::learner::Learner;
use super::rollout::{Rollout, sample_action};
use super::split_range;
use super::trainer::{Trainer, mean_and_std};
use crate::network::model::Model;
use crate::{Result, Settings};

pub(crate) struct Ppo;

/// One thread's rollout, with the targets of its steps.
struct PpoBatch<'a> {
    rollout: &'a Rollout,
    /// GAE advantages, normalised over the rollouts of all threads.
    advantages: Vec<f32>,
    /// The value targets: λ-returns, divided by the network's `value_scale`.
    returns: Vec<f32>,
    /// What is shuffled and cut into minibatches: steps, or for a GRU whole environments, since it
    /// needs their steps in order.
    indices: Vec<usize>,
}

#[derive(Clone, Copy)]
struct PpoCoefficients {
    clip_coef: f64,
    vf_coef: f64,
    ent_coef: f64,
}

impl Learner for Ppo {
    fn iterate(
        &mut self,
        trainer: &mut Trainer<'_>,
        collector: &mut RolloutCollector,
    ) -> Result<Vec<Episode>> {
        let episodes = collector.collect(trainer, sample_action)?;
        let mut batches = estimate_advantages(trainer, collector.rollouts());

        let Settings { clip_coef, vf_coef, ent_coef, .. } = *trainer.settings;
        let coefs = PpoCoefficients { clip_coef, vf_coef, ent_coef: trainer.anneal() * ent_coef };
        // No minibatch may be empty, even in the run's final rollout, which can be short. The first
        // thread's batch is the smallest.
        let minibatches = trainer.settings.num_minibatches.min(batches[0].indices.len());
        let stop = trainer.stop;
        for _ in 0..trainer.settings.update_epochs {
            batches.iter_mut().for_each(|batch| trainer.rng.shuffle(&mut batch.indices));
            for minibatch in 0..minibatches {
                trainer.optimizer_step(|worker, network, gradient| {
                    let batch = &batches[worker];
                    let range = split_range(batch.indices.len(), minibatch, minibatches);
                    batch.backward(&batch.indices[range], &network.model, gradient, coefs, stop);
                })?;
            }
        }
        Ok(episodes)
    }
}

fn estimate_advantages<'a>(
    trainer: &mut Trainer<'_>,
    rollouts: Vec<&'a Rollout>,
) -> Vec<PpoBatch<'a>> {
    let is_recurrent = trainer.network.model.gru.is_some();
    let mut batches = Vec::from_iter(rollouts.into_iter().map(|rollout| {
        let returns = rollout.returns(trainer.settings);
        let advantages = returns.iter().zip(&rollout.values).map(|(r, value)| r - value).collect();
        let indices = (0..if is_recurrent { rollout.num_envs } else { rollout.len() }).collect();
        PpoBatch { rollout, advantages, returns, indices }
    }));
    let returns = batches.iter().flat_map(|batch| &batch.returns).copied();
    let (mean, std) = mean_and_std(batches.iter().flat_map(|batch| &batch.advantages).copied());
    let unexplained = f64::from(std / mean_and_std(returns.clone()).1).powi(2);
    trainer.log("losses/explained_variance", 1.0 - unexplained);
    let value_scale = trainer.update_value_scale(returns);
    for PpoBatch { advantages, returns, .. } in &mut batches {
        advantages.iter_mut().for_each(|advantage| *advantage = (*advantage - mean) / (std + 1e-8));
        returns.iter_mut().for_each(|target| *target /= value_scale);
    }
    batches
}

impl PpoBatch<'_> {
    /// Adds the gradient of the loss on some of the `indices`, a cache-sized chunk at a time.
    fn backward(
        &self,
        indices: &[usize],
        model: &Model,
        gradient: &mut GradientAccumulator,
        coefs: PpoCoefficients,
        stop: CancelFlag,
    ) {
        let (rollout, gru_size) = (self.rollout, model.gru_size());
        // Without a GRU, each step is a sequence of its own.
        let sequence_len = if gru_size == 0 { 1 } else { rollout.len() / rollout.num_envs };
        // A GRU calls libtorch several times a time step, so larger chunks pay off.
        let chunk_size = gradient.chunk_size(model) * if gru_size == 0 { 1 } else { 2 };
        let initial_state = |env: &usize| &rollout.gru_state[env * gru_size..][..gru_size];
        let not_done = |&step: &usize| f32::from(rollout.ends[step] == StepEnd::Continued);
        let chunks = indices.chunks(chunk_size.div_ceil(sequence_len));
        for chunk in chunks.take_while(|_| !stop.is_set()) {
            let at_time = |time| chunk.iter().map(move |first| time * rollout.num_envs + first);
            let steps = Vec::from_iter((0..sequence_len).flat_map(at_time));
            let context = ForwardContext {
                gru_state: &Vec::from_iter(chunk.iter().flat_map(initial_state).copied()),
                not_done: &Vec::from_iter(steps.iter().map(not_done)),
                // Only imitation has targets for the solver's path.
                trails: &[],
            };
            let obs = steps.iter().map(|&step| rollout.obs.get(step));
            gradient.backward(model, obs, context, |outputs| self.loss(outputs, &steps, coefs));
        }
    }

    /// PPO's loss on these steps, given the network's present outputs for them.
    fn loss(&self, outputs: &Tensor, steps: &[usize], coefs: PpoCoefficients) -> Vec<LossTerm> {
        let (rollout, select) = (self.rollout, |all: &[f32]| column(steps.iter().map(|&i| all[i])));
        let masks = steps.iter().map(|&i| rollout.mask(i));
        let (logits, values) = masked_logits_and_values(outputs, masks);
        let log_probs = logits.log_softmax(1, Kind::Float);
        let new_log_probs = gather_actions(&log_probs, steps.iter().map(|&i| rollout.actions[i]));
        let log_ratio = new_log_probs - select(&rollout.log_probs);
        let (ratio, advantages) = (log_ratio.exp(), select(&self.advantages));
        let clipped = ratio.clamp(1.0 - coefs.clip_coef, 1.0 + coefs.clip_coef);
        vec![
            ("losses/policy_loss", 1.0, -(&ratio * &advantages).minimum(&(&clipped * &advantages))),
            ("losses/value_loss", coefs.vf_coef, (values - select(&self.returns)).square() * 0.5),
            ("losses/entropy", -coefs.ent_coef, -(log_probs.exp() * &log_probs)),
            ("losses/old_approx_kl", 0.0, -&log_ratio),
            ("losses/approx_kl", 0.0, &ratio - 1.0 - &log_ratio),
            ("losses/clipfrac", 0.0, ratio.ne_tensor(&clipped)),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_that_is_clipped_in_the_direction_of_its_advantage_has_no_gradient() {
        // Two legal actions are equally likely now, beside an illegal one with the best logit.
        let outputs = Tensor::from_slice(&[0f32, 0.0, 9.0, 3.0]).repeat([4, 1]);
        let outputs = outputs.set_requires_grad(true);
        let rollout = &Rollout {
            masks: [true, true, false].repeat(4),
            values: vec![0.0; 4],
            actions: vec![0; 4],
            log_probs: [2f32, 2.0, 0.5, 0.5].map(|ratio| (0.5 / ratio).ln()).into(),
            ..Rollout::default()
        };
        let (advantages, returns) = (vec![1.0, -1.0, 1.0, -1.0], vec![1.0; 4]);
        let batch = PpoBatch { rollout, advantages, returns, indices: Vec::new() };
        let coefs = PpoCoefficients { clip_coef: 0.2, vf_coef: 0.25, ent_coef: 0.1 };
        let terms = batch.loss(&outputs, &[0, 1, 2, 3], coefs);
        let sums = Vec::from_iter(terms.iter().map(|(.., each)| each.sum(Kind::Float)));
        terms.iter().zip(&sums).map(|((_, coef, _), sum)| sum * *coef).sum::<Tensor>().backward();

        let [value, entropy, clipped] = [1, 2, 5].map(|term| sums[term].double_value(&[]));
        assert_eq!((value, clipped), (8.0, 4.0));
        assert!((entropy - 4.0 * 2f64.ln()).abs() < 1e-5);
        let expected = [0f32, 1.0, -0.25, 0.0].map(|grad| [grad, -grad, 0.0, 0.5]);
        let expected = Tensor::from_slice(expected.as_flattened()).view([4, 4]);
        assert!(outputs.grad().allclose(&expected, 0.0, 1e-5, false));
    }
}
