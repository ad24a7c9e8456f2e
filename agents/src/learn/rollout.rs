//! The storage of a rollout, and the actor that fills it on one thread.

use std::ops::Range;

use bitgym_gym::{Action, Afterstates, Rng, Step};

use super::gae::{self, StepEnd};
use crate::network::inference::{Inference, argmax};
use crate::network::sparse::SparseBatch;
use crate::{Algo, Network, Settings};

/// The steps of one actor's environments, as `[time, env]` flattened.
///
/// `obs`, `masks` and `values` have one more row of `num_envs` than the rest, for the states in
/// which the rollout stopped. The returns are bootstrapped from those.
#[derive(Default)]
pub(crate) struct Rollout {
    pub num_envs: usize,
    /// Each environment's GRU state before the first step.
    pub gru_state: Vec<f32>,
    /// For an afterstate network, these are the chosen afterstates, and have no extra row.
    pub obs: SparseBatch,
    pub masks: Vec<bool>,
    pub values: Vec<f32>,
    pub actions: Vec<Action>,
    /// Only PPO reads these. Under a value-based learner they are Q-values.
    pub log_probs: Vec<f32>,
    pub rewards: Vec<f32>,
    pub ends: Vec<StepEnd>,
    /// The steps that truncated an episode, and the last observation of each such episode.
    pub truncated_steps: Vec<usize>,
    pub final_obs: SparseBatch,
}

impl Rollout {
    /// The number of steps, over all its environments.
    pub(super) fn len(&self) -> usize {
        self.actions.len()
    }

    pub(super) fn mask(&self, step: usize) -> &[bool] {
        let actions = self.masks.len() / self.values.len();
        &self.masks[step * actions..][..actions]
    }

    /// The λ-return of each step: its GAE advantage plus its value.
    pub(super) fn returns(&self, settings: &Settings) -> Vec<f32> {
        let (gamma, lambda) = (settings.gamma as f32, settings.gae_lambda as f32);
        let advantages = gae::advantages(&self.rewards, &self.ends, &self.values, gamma, lambda);
        advantages.iter().zip(&self.values).map(|(advantage, value)| advantage + value).collect()
    }
}

/// Chooses the actions of some slots of a batch with same-step autoreset, and stores their steps.
pub(crate) struct Actor {
    pub slots: Range<usize>,
    pub inference: Inference,
    pub rng: Rng,
    /// A row for each slot.
    pub gru_state: Vec<f32>,
    pub rollout: Rollout,
}

impl Actor {
    pub(super) fn new(slots: Range<usize>, inference: Inference, network: &Network) -> Self {
        let gru_state = vec![0.0; slots.len() * network.model.gru_size()];
        Self { slots, inference, rng: Rng::new(0), gru_state, rollout: Rollout::default() }
    }

    /// Empties the rollout. The observations, which are most of it, keep their allocation.
    pub(super) fn begin(&mut self, rng: Rng) {
        let mut obs = std::mem::take(&mut self.rollout.obs);
        obs.clear();
        let (num_envs, gru_state) = (self.slots.len(), self.gru_state.clone());
        self.rollout = Rollout { num_envs, gru_state, obs, ..Rollout::default() };
        self.rng = rng;
    }

    /// Runs the network, and lets `choose` pick each slot's action from the actions' scores.
    pub(super) fn act(
        &mut self,
        network: &Network,
        (now, after): (&Step<'_>, &Afterstates),
        choose: impl Fn(&[f32], &mut Rng) -> Action,
    ) {
        self.inference.predict(network, (now, after), self.slots.clone(), &mut self.gru_state);
        for (scores, _) in self.inference.predictions(network) {
            let action = choose(scores, &mut self.rng);
            self.rollout.actions.push(action);
            self.rollout.log_probs.push(scores[usize::from(action)]);
        }
        if network.algo() == Algo::Afterstate {
            for (slot, action) in self.slots.clone().zip(self.chosen().to_vec()) {
                match after.of_slot(slot).find(|&row| after.actions()[row] == action) {
                    Some(row) => self.inference.encode(&after.obs(), [row]),
                    // Only an episode that was over from its start has no afterstate.
                    None => self.inference.encode(&now.obs, [slot]),
                }
                self.rollout.obs.push(self.inference.inputs.get(0));
            }
        }
        self.store_states(network, now);
    }

    /// The actions that [`act`](Self::act) chose last.
    pub(super) fn chosen(&self) -> &[Action] {
        &self.rollout.actions[self.rollout.len() - self.slots.len()..]
    }

    /// Stores the rewards of those actions, and whether they ended their episodes.
    pub(super) fn store_outcomes(&mut self, network: &Network, step: &Step<'_>) {
        let (rollout, gru_size) = (&mut self.rollout, network.model.gru_size());
        for (index, slot) in self.slots.clone().enumerate() {
            let gru_state = &mut self.gru_state[index * gru_size..][..gru_size];
            let end = if step.terminated[slot] {
                StepEnd::Terminated
            } else if step.truncated[slot] {
                // `step.obs` already shows the next episode.
                let outputs = self.inference.outputs(network, &step.final_obs, [slot], gru_state);
                let value = outputs[outputs.len() - 1] * network.metadata.value_scale;
                rollout.final_obs.push(self.inference.inputs.get(0));
                rollout.truncated_steps.push(rollout.ends.len());
                StepEnd::Truncated(value)
            } else {
                StepEnd::Continued
            };
            if end != StepEnd::Continued {
                gru_state.fill(0.0);
            }
            rollout.rewards.push(step.rewards[slot]);
            rollout.ends.push(end);
        }
    }

    /// Stores the states in which the rollout stops. The next one starts with the same states, so
    /// the GRU does not advance.
    pub(super) fn finish(&mut self, network: &Network, now: (&Step<'_>, &Afterstates)) {
        self.inference.predict(network, now, self.slots.clone(), &mut self.gru_state.clone());
        self.store_states(network, now.0);
    }

    /// Stores the observations, values and masks of the latest prediction.
    fn store_states(&mut self, network: &Network, now: &Step<'_>) {
        let Self { rollout, inference, slots, .. } = self;
        if network.algo() != Algo::Afterstate {
            inference.inputs.iter().for_each(|obs| rollout.obs.push(obs));
        }
        rollout.values.extend(inference.predictions(network).map(|(_, value)| value));
        let masks = now.masks.to_slice().expect("buffers are in standard layout");
        let actions = now.masks.ncols();
        rollout.masks.extend_from_slice(&masks[slots.start * actions..slots.end * actions]);
    }
}

/// Samples from a categorical distribution.
pub(super) fn sample_action(log_probs: &[f32], rng: &mut Rng) -> Action {
    let mut left = rng.unit();
    let drawn = log_probs.iter().position(|&log_prob| {
        left -= if log_prob == f32::NEG_INFINITY { 0.0 } else { log_prob.exp() };
        left < 0.0
    });
    // Rounding can leave the sum of the probabilities a little short of 1.
    drawn.map_or_else(|| argmax(log_probs), |action| action as Action)
}

/// The greedy action or, with probability `epsilon`, a uniformly random legal one.
pub(super) fn epsilon_greedy(q_values: &[f32], epsilon: f32, rng: &mut Rng) -> Action {
    let mut legal = (0..q_values.len()).filter(|&action| q_values[action] != f32::NEG_INFINITY);
    let any = (rng.unit() < epsilon).then(|| legal.nth(rng.below(legal.clone().count().max(1))));
    any.flatten().map_or_else(|| argmax(q_values), |action| action as Action)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_choosers_follow_their_probabilities_and_pick_only_legal_actions() {
        let (scores, mut rng) = ([0.75, 0.0, 0.25, 0.0].map(f32::ln), Rng::new(1));
        let choosers: [&dyn Fn(&mut Rng) -> Action; 2] =
            [&|rng| sample_action(&scores, rng), &|rng| epsilon_greedy(&scores, 0.5, rng)];
        for choose in choosers {
            let mut counts = [0; 4];
            (0..10_000).for_each(|_| counts[usize::from(choose(&mut rng))] += 1);
            assert!((7350..7650).contains(&counts[0]), "{counts:?}");
            assert_eq!(counts[0] + counts[2], 10_000);
        }
    }
}
