//! Deep Q-learning with action masks: double, dueling and n-step.
//!
//! The network gives an advantage `A` for each action and a value `V`, and `Q = V + A − max A`
//! over the legal actions. So `V` is the best `Q`. A truncated episode is bootstrapped from `V`,
//! since the action mask of its last state is not known.

use bitgym_gym::{Episode, Isa};
use tch::{Reduction, Tensor};

use super::autograd::{LossTerm, column, gather_actions, masked_logits_and_values};
use super::buffer::{ReplayBuffer, ReplaySample, StoredObs};
use super::collector::RolloutCollector;
use super::gae::StepEnd;
use super::graph;
use super::learner::Learner;
use super::rollout::{Rollout, epsilon_greedy};
use super::trainer::Trainer;
use crate::archive::Archive;
use crate::network::inference::{argmax, to_scores};
use crate::network::model::Scratch;
use crate::network::sparse::SparseBatch;
use crate::{Network, Result, Settings};

pub(crate) struct Dqn {
    buffer: ReplayBuffer,
    /// The target network: a copy that is refreshed every `target_network_frequency` steps.
    target: Network,
}

impl Dqn {
    pub(crate) fn new(network: &Network) -> Self {
        Self { buffer: ReplayBuffer::default(), target: network.clone() }
    }

    /// The double DQN targets: the online network picks the next action, and the target network
    /// values it.
    fn targets(
        &self,
        network: &Network,
        samples: &[&ReplaySample],
        isa: Isa,
        settings: &Settings,
    ) -> Tensor {
        let (mut inputs, mut scratch) = (SparseBatch::default(), Scratch::default());
        scratch.tower.convolve = Some(graph::convolver(settings.device));
        inputs
            .set(samples.iter().map(|s| if s.discount == 0.0 { &s.state } else { &s.next }.obs()));
        let [mut online, mut target] = [network, &self.target]
            .map(|n| n.model.forward(isa, &inputs, &mut [], &mut scratch).to_vec());
        let actions = network.metadata.actions;
        let rows = online.chunks_mut(actions + 1).zip(target.chunks_mut(actions + 1));
        column(samples.iter().zip(rows).map(|(sample, (online, target))| {
            let mut next_value = target[actions] * self.target.metadata.value_scale;
            if !sample.next.mask.is_empty() {
                to_scores(network, online, &sample.next.mask);
                to_scores(&self.target, target, &sample.next.mask);
                next_value = target[usize::from(argmax(&online[..actions]))];
            }
            sample.reward_sum + sample.discount * next_value
        }))
    }
}

impl Learner for Dqn {
    fn iterate(
        &mut self,
        trainer: &mut Trainer<'_>,
        collector: &mut RolloutCollector,
    ) -> Result<Vec<Episode>> {
        let (settings, epsilon) = (trainer.settings, trainer.epsilon());
        let episodes = collector.collect(trainer, |q, rng| epsilon_greedy(q, epsilon, rng))?;
        let (isa, mut played) = (collector.env.task().isa(), 0);
        for rollout in collector.rollouts() {
            let samples = (0..rollout.len()).map(|step| n_step_sample(rollout, step, settings));
            self.buffer.extend(samples, settings.buffer_size);
            played += rollout.len();
        }
        self.buffer.train(trainer, played, |network, samples, outputs| {
            loss(network, samples, outputs, &self.targets(network, samples, isa, settings))
        })?;
        if trainer.network.steps() - self.target.steps() >= settings.target_network_frequency {
            self.target = trainer.network.clone();
        }
        Ok(episodes)
    }

    fn buffer(&mut self) -> Option<&mut ReplayBuffer> {
        Some(&mut self.buffer)
    }

    fn save(&self, archive: &mut Archive) {
        self.buffer.save(archive);
        archive.put_section("target_steps", &self.target.steps());
        archive.put_floats("target", &[self.target.model.len()], &self.target.model.parameters);
    }

    fn restore(&mut self, archive: &Archive, network: &Network) -> Result<()> {
        self.target.metadata.steps = archive.count("target_steps", network.steps())?;
        self.target.model.parameters = archive.floats("target", &[self.target.model.len()])?;
        self.buffer.restore(archive, network)
    }
}

/// The transition from step `first` over up to `n_step` steps. It is shorter at the end of an
/// episode or of the rollout.
fn n_step_sample(rollout: &Rollout, first: usize, settings: &Settings) -> ReplaySample {
    let state = |step| StoredObs::new(rollout.obs.get(step), rollout.mask(step));
    let (mut reward_sum, mut discount, mut step) = (0.0, 1.0, first);
    let next = loop {
        reward_sum += discount * rollout.rewards[step];
        discount *= settings.gamma as f32;
        match rollout.ends[step] {
            StepEnd::Continued => step += rollout.num_envs,
            StepEnd::Terminated => {
                discount = 0.0;
                break StoredObs::default();
            }
            StepEnd::Truncated(_) => {
                let index = rollout.truncated_steps.partition_point(|&other| other < step);
                break StoredObs::new(rollout.final_obs.get(index), &[]);
            }
        }
        if step >= rollout.len().min(first + settings.n_step * rollout.num_envs) {
            break state(step);
        }
    };
    let (action, trail) = (rollout.actions[first], StoredObs::default());
    ReplaySample { state: state(first), action, reward_sum, discount, next, trail }
}

fn loss(
    network: &Network,
    samples: &[&ReplaySample],
    outputs: &Tensor,
    targets: &Tensor,
) -> Vec<LossTerm> {
    let (advantages, values) =
        masked_logits_and_values(outputs, samples.iter().map(|sample| &*sample.state.mask));
    let chosen = gather_actions(&advantages, samples.iter().map(|sample| sample.action));
    let q_values =
        values * f64::from(network.metadata.value_scale) + chosen - advantages.amax(1, false);
    vec![
        ("losses/td_loss", 1.0, q_values.smooth_l1_loss(targets, Reduction::None, 1.0)),
        ("losses/q_values", 0.0, q_values),
    ]
}
