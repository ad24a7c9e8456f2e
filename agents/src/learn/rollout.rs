//! Playing by sampling from a network, and keeping what happened.

use std::ops::Range;

use bitgym_gym::{Action, Isa, Observations, Rng, Step};

use super::gae::Sequel;
use crate::Network;
use crate::network::inputs::Inputs;
use crate::network::mlp::Activations;
use crate::network::view::Encoder;

/// The steps of some environments: all of them at the first time, then all at the second.
#[derive(Default)]
pub(super) struct Rollout {
    pub inputs: Inputs,
    /// A row a step.
    pub masks: Vec<bool>,
    pub actions: Vec<Action>,
    pub log_probs: Vec<f32>,
    pub rewards: Vec<f32>,
    pub sequels: Vec<Sequel>,
    /// After the steps' values come those of the states where the rollout stopped.
    pub values: Vec<f32>,
}

impl Rollout {
    /// The number of steps.
    pub(super) fn len(&self) -> usize {
        self.actions.len()
    }

    pub(super) fn clear(&mut self) {
        let Self { inputs, masks, actions, log_probs, rewards, sequels, values } = self;
        inputs.clear();
        masks.clear();
        actions.clear();
        sequels.clear();
        [log_probs, rewards, values].into_iter().for_each(Vec::clear);
    }
}

/// Plays some slots of a batch that has same-step autoreset.
pub(super) struct Actor {
    pub slots: Range<usize>,
    pub rollout: Rollout,
    reader: Reader,
}

/// Runs a network on observations.
struct Reader {
    isa: Isa,
    encoder: Encoder,
    inputs: Inputs,
    activations: Activations,
}

impl Reader {
    /// The logits and the value of each slot.
    fn read(
        &mut self,
        network: &Network,
        obs: &Observations<'_>,
        slots: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = (&[f32], f32)> {
        self.encoder.encode(obs, slots, &mut self.inputs);
        let outputs = network.mlp.forward(self.isa, &self.inputs, &mut self.activations);
        let (actions, scale) = (network.about.actions, network.about.value_scale);
        outputs.chunks_exact(actions + 1).map(move |row| (&row[..actions], scale * row[actions]))
    }
}

impl Actor {
    pub(super) fn new(slots: Range<usize>, isa: Isa, encoder: Encoder) -> Self {
        let (inputs, activations, rollout) = Default::default();
        Self { slots, rollout, reader: Reader { isa, encoder, inputs, activations } }
    }

    /// Samples an action for each slot.
    pub(super) fn act(&mut self, network: &Network, now: &Step<'_>, rng: &mut Rng) {
        let (rollout, mut odds) = (&mut self.rollout, Vec::new());
        let outputs = self.reader.read(network, &now.obs, self.slots.clone());
        for (slot, (logits, value)) in self.slots.clone().zip(outputs) {
            let mask = now.masks.row(slot).to_slice().expect("buffers are in standard layout");
            let (action, log_prob) = sample(logits, mask, rng, &mut odds);
            rollout.masks.extend_from_slice(mask);
            rollout.actions.push(action);
            rollout.log_probs.push(log_prob);
            rollout.values.push(value);
        }
        (0..self.slots.len()).for_each(|i| rollout.inputs.push(self.reader.inputs.get(i)));
    }

    /// The actions that [`act`](Self::act) chose last.
    pub(super) fn chosen(&self) -> &[Action] {
        &self.rollout.actions[self.rollout.len() - self.slots.len()..]
    }

    /// Notes what those actions led to.
    pub(super) fn observe(&mut self, network: &Network, step: &Step<'_>) {
        // Where an episode ended, `obs` already shows the next one.
        let cut_short = self.slots.clone().filter(|&slot| step.truncated[slot]);
        let mut last_states = self.reader.read(network, &step.final_obs, cut_short);
        for slot in self.slots.clone() {
            self.rollout.rewards.push(step.rewards[slot]);
            self.rollout.sequels.push(if step.terminated[slot] {
                Sequel::Terminated
            } else if step.truncated[slot] {
                Sequel::Truncated(last_states.next().expect("each was read above").1)
            } else {
                Sequel::Continued
            });
        }
    }

    /// Ends the rollout with the values of the states where it stops.
    pub(super) fn finish(&mut self, network: &Network, now: &Step<'_>) {
        let outputs = self.reader.read(network, &now.obs, self.slots.clone());
        self.rollout.values.extend(outputs.map(|(_, value)| value));
    }
}

/// Draws from the softmax of the legal actions' logits, and gives the log of that action's chance.
/// `odds` is only room to work in.
fn sample(
    logits: &[f32],
    mask: &[bool],
    rng: &mut Rng,
    odds: &mut Vec<(usize, f32)>,
) -> (Action, f32) {
    odds.clear();
    odds.extend(logits.iter().copied().enumerate().filter(|&(action, _)| mask[action]));
    let top = odds.iter().fold(f32::MIN, |top, &(_, logit)| top.max(logit));
    let mut total = 0.0;
    for (_, odds) in odds.iter_mut() {
        total += (*odds - top).exp();
        *odds = total;
    }
    let drawn = rng.unit() * total;
    // Nothing is found only if a logit is not finite, which the loss then reports.
    let action = odds.iter().find(|&&(_, up_to)| drawn < up_to).map_or(0, |&(action, _)| action);
    (action as Action, logits[action] - top - total.ln())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sampling_follows_the_softmax_of_the_legal_actions() {
        let logits = [500.0 + 3f32.ln(), 900.0, 500.0, -900.0];
        let (mask, chances) = ([true, false, true, true], [0.75, 0.0, 0.25, 0.0]);
        let (mut rng, mut counts) = (Rng::new(1), [0; 4]);
        for _ in 0..10_000 {
            let (action, log_prob) = sample(&logits, &mask, &mut rng, &mut Vec::new());
            assert!((log_prob.exp() - chances[usize::from(action)]).abs() < 1e-4);
            counts[usize::from(action)] += 1;
        }
        assert!((7350..7650).contains(&counts[0]), "{counts:?}");
    }
}
