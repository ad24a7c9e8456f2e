//! Learning the value of afterstates by TD(λ).
//!
//! An afterstate is the position after a move and before any random event. The agent takes the
//! action with the highest reward plus discounted afterstate value, so the network has a single
//! output, and what it learns about a board holds for every action that leads there.

use bitgym_gym::Episode;

use super::autograd::column;
use super::collector::RolloutCollector;
use super::gae::StepEnd;
use super::graph::ForwardContext;
use super::learner::Learner;
use super::rollout::{Rollout, epsilon_greedy};
use super::split_range;
use super::trainer::Trainer;
use crate::{Network, Result, Settings};

pub(crate) struct AfterstateTd;

impl Learner for AfterstateTd {
    fn iterate(
        &mut self,
        trainer: &mut Trainer<'_>,
        collector: &mut RolloutCollector,
    ) -> Result<Vec<Episode>> {
        let (settings, epsilon) = (trainer.settings, trainer.epsilon());
        let episodes = collector.collect(trainer, |q, rng| epsilon_greedy(q, epsilon, rng))?;
        let rollouts = collector.rollouts();
        let mut targets = Vec::from_iter(rollouts.iter().map(|rollout| targets(rollout, settings)));
        if targets.iter().all(Vec::is_empty) {
            return Ok(episodes);
        }
        let scale = trainer.update_value_scale(targets.iter().flatten().map(|&(_, target)| target));
        let (minibatches, stop) = (settings.num_minibatches.min(rollouts[0].len()), trainer.stop);
        for _ in 0..settings.update_epochs {
            targets.iter_mut().for_each(|targets| trainer.rng.shuffle(targets));
            for minibatch in 0..minibatches {
                trainer.optimizer_step(|worker, Network { model, .. }, gradient| {
                    let (rollout, targets) = (rollouts[worker], &targets[worker]);
                    let targets = &targets[split_range(targets.len(), minibatch, minibatches)];
                    let chunks = targets.chunks(gradient.chunk_size(model));
                    for chunk in chunks.take_while(|_| !stop.is_set()) {
                        let obs = chunk.iter().map(|&(step, _)| rollout.obs.get(step));
                        gradient.backward(model, obs, ForwardContext::default(), |values| {
                            let targets = column(chunk.iter().map(|(_, target)| target / scale));
                            let errors = values.view(-1) - targets;
                            vec![("losses/value_loss", 1.0, errors.square() * 0.5)]
                        });
                    }
                })?;
            }
        }
        Ok(episodes)
    }
}

/// Each step with the target for its afterstate's value, which is the λ-return of the next state.
/// A truncated step is left out, since its next state is not in the rollout.
fn targets(rollout: &Rollout, settings: &Settings) -> Vec<(usize, f32)> {
    let (returns, lambda) = (rollout.returns(settings), settings.gae_lambda as f32);
    let target = |step: usize| {
        let (next, value) = (step + rollout.num_envs, rollout.values[step + rollout.num_envs]);
        match rollout.ends[step] {
            StepEnd::Continued => {
                Some(returns.get(next).map_or(value, |later| value + lambda * (later - value)))
            }
            StepEnd::Terminated => Some(0.0),
            StepEnd::Truncated(_) => None,
        }
    };
    (0..rollout.len()).filter_map(|step| Some((step, target(step)?))).collect()
}
