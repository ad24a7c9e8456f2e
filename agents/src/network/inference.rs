//! Running a network on a batch, to get a score for each action and a value for each state.
//!
//! A *score* is a log-probability if the network is a policy (PPO, imitation), and a Q-value
//! otherwise (DQN, afterstates). An illegal action has the score −∞.

use bitgym_gym::{Action, Afterstates, Isa, Observations, Result, Step, VecEnv};

use super::Network;
use super::model::Scratch;
use super::sparse::SparseBatch;
use super::view::ObsEncoder;
use crate::Algo;

/// The buffers to run a network on observations of one shape.
#[derive(Clone)]
pub(crate) struct Inference {
    isa: Isa,
    pub encoder: ObsEncoder,
    /// The inputs of the latest call.
    pub inputs: SparseBatch,
    pub scratch: Scratch,
    /// For each slot of the latest call: the score of each action, and then the state's value.
    predictions: Vec<f32>,
}

/// The first of the actions with the highest score.
pub(crate) fn argmax(scores: &[f32]) -> Action {
    (0..scores.len()).fold(0, |best, i| if scores[i] > scores[best] { i } else { best }) as Action
}

/// Fills `after`, if the network is one that values afterstates.
pub(crate) fn list_afterstates(
    network: &Network,
    env: &dyn VecEnv,
    after: &mut Afterstates,
) -> Result<()> {
    if network.algo() == Algo::Afterstate { env.afterstates(after) } else { Ok(()) }
}

impl Inference {
    pub(crate) fn new(isa: Isa, encoder: ObsEncoder) -> Self {
        let (inputs, scratch, predictions) = Default::default();
        Self { isa, encoder, inputs, scratch, predictions }
    }

    /// Replaces the inputs with those of these rows of `obs`.
    pub(crate) fn encode(&mut self, obs: &Observations<'_>, rows: impl IntoIterator<Item = usize>) {
        self.encoder.encode(obs, rows, &mut self.inputs);
    }

    /// The network's raw outputs, a row for each of these rows of `obs`.
    pub(crate) fn outputs(
        &mut self,
        network: &Network,
        obs: &Observations<'_>,
        rows: impl IntoIterator<Item = usize>,
        gru_state: &mut [f32],
    ) -> &[f32] {
        self.encode(obs, rows);
        network.model.forward(self.isa, &self.inputs, gru_state, &mut self.scratch)
    }

    /// Computes the [`predictions`](Self::predictions) for these slots. `after` comes from
    /// [`list_afterstates`]. `gru_state` has a row for each slot, and is advanced by a step.
    pub(crate) fn predict(
        &mut self,
        network: &Network,
        (now, after): (&Step<'_>, &Afterstates),
        slots: impl Iterator<Item = usize> + Clone,
        gru_state: &mut [f32],
    ) {
        let (metadata, mut predictions) =
            (&network.metadata, std::mem::take(&mut self.predictions));
        predictions.clear();
        if metadata.algo == Algo::Afterstate {
            // A slot at a time, so that its afterstates stay in the cache.
            for rows in slots.map(|slot| after.of_slot(slot)) {
                let floor = if rows.is_empty() { 0.0 } else { f32::NEG_INFINITY };
                let first = predictions.len();
                let values = self.outputs(network, &after.obs(), rows.clone(), &mut []);
                predictions.resize(first + metadata.actions + 1, floor);
                for (row, value) in rows.zip(values) {
                    let is_last = after.statuses()[row].is_terminated();
                    let future = if is_last { 0.0 } else { value * metadata.value_scale };
                    let score = after.rewards()[row] + metadata.gamma * future;
                    predictions[first + usize::from(after.actions()[row])] = score;
                    predictions[first + metadata.actions] =
                        score.max(predictions[first + metadata.actions]);
                }
            }
        } else {
            let outputs = self.outputs(network, &now.obs, slots.clone(), gru_state);
            predictions.extend_from_slice(outputs);
            for (slot, row) in slots.zip(predictions.chunks_exact_mut(metadata.actions + 1)) {
                let mask = now.masks.row(slot).to_slice().expect("buffers are in standard layout");
                to_scores(network, row, mask);
            }
        }
        self.predictions = predictions;
    }

    /// The actions' scores and the state's value, for each slot of the latest prediction.
    pub(crate) fn predictions(
        &self,
        network: &Network,
    ) -> impl Iterator<Item = (&[f32], f32)> + use<'_> {
        let actions = network.metadata.actions;
        self.predictions.chunks_exact(actions + 1).map(move |row| (&row[..actions], row[actions]))
    }
}

/// Turns a row of raw outputs into scores and a value, in place.
pub(crate) fn to_scores(network: &Network, row: &mut [f32], mask: &[bool]) {
    let (scores, value) = row.split_at_mut(mask.len());
    value[0] *= network.metadata.value_scale;
    let mut top = f32::MIN;
    for (score, &legal) in scores.iter_mut().zip(mask) {
        *score = if legal { *score } else { f32::NEG_INFINITY };
        top = top.max(*score);
    }
    let legal = scores.iter().filter(|score| **score != f32::NEG_INFINITY);
    // A dueling network has `Q = V + A − max A`. A policy's logits go through a log-softmax.
    let offset = match network.algo() {
        Algo::Dqn => value[0],
        _ => -legal.map(|score| (score - top).exp()).sum::<f32>().ln(),
    };
    scores.iter_mut().for_each(|score| *score = *score - top + offset);
}
