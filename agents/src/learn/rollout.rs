//! Playing by a network's judgement, and keeping what happened.

use std::ops::Range;

use bitgym_gym::{Action, Afterstates, Rng, Step};

use super::gae::{self, Sequel};
use crate::network::inputs::Inputs;
use crate::network::judge::{Judge, best};
use crate::{Algo, Network, Settings};

/// The steps of some environments: all of them at the first time, then all at the second.
#[derive(Default)]
pub(super) struct Rollout {
    /// How many environments there are.
    pub width: usize,
    /// What the network remembered of each as the rollout began.
    pub memory: Vec<f32>,
    /// These three go on with the states where the rollout stopped. A network that values
    /// afterstates has the chosen ones as its inputs.
    pub inputs: Inputs,
    pub masks: Vec<bool>,
    pub values: Vec<f32>,
    pub actions: Vec<Action>,
    /// Of the chosen actions.
    pub merits: Vec<f32>,
    pub rewards: Vec<f32>,
    pub sequels: Vec<Sequel>,
    /// The last states of the episodes that were truncated, and the steps that led to them.
    pub last_inputs: Inputs,
    pub last_steps: Vec<usize>,
}

impl Rollout {
    /// The number of steps.
    pub(super) fn len(&self) -> usize {
        self.actions.len()
    }

    pub(super) fn mask(&self, step: usize) -> &[bool] {
        let actions = self.masks.len() / self.values.len();
        &self.masks[step * actions..][..actions]
    }

    /// The λ-return of each step.
    pub(super) fn returns(&self, settings: &Settings) -> Vec<f32> {
        let (gamma, lambda) = (settings.gamma as f32, settings.gae_lambda as f32);
        let gains = gae::advantages(&self.rewards, &self.sequels, &self.values, gamma, lambda);
        gains.iter().zip(&self.values).map(|(gain, value)| gain + value).collect()
    }
}

/// Plays some slots of a batch that has same-step autoreset.
pub(super) struct Actor {
    pub slots: Range<usize>,
    pub judge: Judge,
    pub rng: Rng,
    /// A row for each slot.
    pub memory: Vec<f32>,
    pub rollout: Rollout,
}

type Now<'a> = (&'a Step<'a>, &'a Afterstates);

impl Actor {
    pub(super) fn new(slots: Range<usize>, judge: Judge, network: &Network) -> Self {
        let memory = vec![0.0; slots.len() * network.model.memory_len()];
        Self { slots, judge, rng: Rng::new(0), memory, rollout: Rollout::default() }
    }

    /// Empties the rollout. Its inputs keep their memory, which is most of it.
    pub(super) fn begin(&mut self, rng: Rng) {
        let mut inputs = std::mem::take(&mut self.rollout.inputs);
        inputs.clear();
        self.rollout = Rollout {
            width: self.slots.len(),
            memory: self.memory.clone(),
            inputs,
            ..Rollout::default()
        };
        self.rng = rng;
    }

    /// Chooses an action for each slot.
    pub(super) fn act(
        &mut self,
        network: &Network,
        now: Now<'_>,
        choose: impl Fn(&[f32], &mut Rng) -> Action,
    ) {
        self.judge.judge(network, now, self.slots.clone(), &mut self.memory);
        for (merits, _) in self.judge.verdicts(network) {
            let action = choose(merits, &mut self.rng);
            self.rollout.actions.push(action);
            self.rollout.merits.push(merits[usize::from(action)]);
        }
        if network.algo() == Algo::Afterstate {
            let (after, chosen) = (now.1, self.chosen().to_vec());
            let row =
                |(slot, action)| after.of_slot(slot).find(|&row| after.actions()[row] == action);
            // Only an episode that was over from its start has no afterstate.
            let rows = self.slots.clone().zip(chosen).map(row);
            let (obs, judge) = (after.obs(), &mut self.judge);
            for (slot, row) in self.slots.clone().zip(rows) {
                judge.encode(if row.is_some() { &obs } else { &now.0.obs }, [row.unwrap_or(slot)]);
                self.rollout.inputs.push(judge.inputs.get(0));
            }
        }
        self.keep_state(network, now.0);
    }

    /// The actions that [`act`](Self::act) chose last.
    pub(super) fn chosen(&self) -> &[Action] {
        &self.rollout.actions[self.rollout.len() - self.slots.len()..]
    }

    /// Notes what those actions led to.
    pub(super) fn observe(&mut self, network: &Network, step: &Step<'_>) {
        let (rollout, width) = (&mut self.rollout, network.model.memory_len());
        for (index, slot) in self.slots.clone().enumerate() {
            let memory = &mut self.memory[index * width..][..width];
            let sequel = if step.terminated[slot] {
                Sequel::Terminated
            } else if step.truncated[slot] {
                // Where an episode ended, `obs` already shows the next one.
                let outputs = self.judge.outputs(network, &step.final_obs, [slot], memory);
                let value = outputs[outputs.len() - 1] * network.about.value_scale;
                rollout.last_inputs.push(self.judge.inputs.get(0));
                rollout.last_steps.push(rollout.sequels.len());
                Sequel::Truncated(value)
            } else {
                Sequel::Continued
            };
            if sequel != Sequel::Continued {
                memory.fill(0.0);
            }
            rollout.rewards.push(step.rewards[slot]);
            rollout.sequels.push(sequel);
        }
    }

    /// Ends the rollout with the states where it stops.
    pub(super) fn finish(&mut self, network: &Network, now: Now<'_>) {
        self.judge.judge(network, now, self.slots.clone(), &mut self.memory.clone());
        self.keep_state(network, now.0);
    }

    fn keep_state(&mut self, network: &Network, now: &Step<'_>) {
        let rollout = &mut self.rollout;
        if network.algo() != Algo::Afterstate {
            self.judge.inputs.iter().for_each(|sight| rollout.inputs.push(sight));
        }
        rollout.values.extend(self.judge.verdicts(network).map(|(_, value)| value));
        let (masks, actions) =
            (now.masks.to_slice().expect("buffers are in standard layout"), now.masks.ncols());
        rollout
            .masks
            .extend_from_slice(&masks[self.slots.start * actions..self.slots.end * actions]);
    }
}

/// Draws an action, given the log of each one's chance.
pub(super) fn sample(merits: &[f32], rng: &mut Rng) -> Action {
    let mut left = rng.unit();
    let drawn = merits.iter().position(|&merit| {
        left -= if merit == f32::NEG_INFINITY { 0.0 } else { merit.exp() };
        left < 0.0
    });
    // Rounding can leave the chances a little short of 1.
    drawn.map_or_else(|| best(merits), |action| action as Action)
}

/// The best action, or with chance `epsilon` any legal one.
pub(super) fn mostly_best(merits: &[f32], epsilon: f32, rng: &mut Rng) -> Action {
    let mut legal = (0..merits.len()).filter(|&action| merits[action] != f32::NEG_INFINITY);
    let any = (rng.unit() < epsilon).then(|| legal.nth(rng.below(legal.clone().count().max(1))));
    any.flatten().map_or_else(|| best(merits), |action| action as Action)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_to_choose_keep_to_their_chances_and_to_legal_actions() {
        let (merits, mut rng) = ([0.75, 0.0, 0.25, 0.0].map(f32::ln), Rng::new(1));
        let ways: [&dyn Fn(&mut Rng) -> Action; 2] =
            [&|rng| sample(&merits, rng), &|rng| mostly_best(&merits, 0.5, rng)];
        for choose in ways {
            let mut counts = [0; 4];
            (0..10_000).for_each(|_| counts[usize::from(choose(&mut rng))] += 1);
            assert!(
                (7350..7650).contains(&counts[0]) && counts[0] + counts[2] == 10_000,
                "{counts:?}"
            );
        }
    }
}
