//! What a network makes of each action in a batch, whichever learner trained it.

use bitgym_gym::{Action, Afterstates, Isa, Observations, Result, Step, VecEnv};

use super::Network;
use super::inputs::Inputs;
use super::model::Room;
use super::view::Encoder;
use crate::Algo;

/// Runs a network on observations of one shape.
#[derive(Clone)]
pub(crate) struct Judge {
    isa: Isa,
    pub encoder: Encoder,
    /// Those of the latest call.
    pub inputs: Inputs,
    pub room: Room,
    /// For each slot of the latest call: the merit of each action, which is −∞ if it is illegal,
    /// and then the value of the state. A merit is a log of a chance, or else an expected return.
    verdicts: Vec<f32>,
}

/// The action of the greatest merit, and of equals the first.
pub(crate) fn best(merits: &[f32]) -> Action {
    (0..merits.len())
        .fold(0, |best, action| if merits[action] > merits[best] { action } else { best })
        as Action
}

/// Lists the afterstates, if the network values those.
pub(crate) fn foresee(network: &Network, env: &dyn VecEnv, after: &mut Afterstates) -> Result<()> {
    if network.algo() == Algo::Afterstate { env.afterstates(after) } else { Ok(()) }
}

impl Judge {
    pub(crate) fn new(isa: Isa, encoder: Encoder) -> Self {
        Self {
            isa,
            encoder,
            inputs: Inputs::default(),
            room: Room::default(),
            verdicts: Vec::new(),
        }
    }

    /// Replaces the inputs with those of these rows of `obs`.
    pub(crate) fn encode(&mut self, obs: &Observations<'_>, rows: impl IntoIterator<Item = usize>) {
        self.encoder.encode(obs, rows, &mut self.inputs);
    }

    /// The network's own outputs, a row for each of these rows of `obs`.
    pub(crate) fn outputs(
        &mut self,
        network: &Network,
        obs: &Observations<'_>,
        rows: impl IntoIterator<Item = usize>,
        memory: &mut [f32],
    ) -> &[f32] {
        self.encode(obs, rows);
        network.model.forward(self.isa, &self.inputs, memory, &mut self.room)
    }

    /// Judges these slots. `after` comes from [`foresee`], and `memory` has a row for each of them.
    pub(crate) fn judge(
        &mut self,
        network: &Network,
        (now, after): (&Step<'_>, &Afterstates),
        slots: impl Iterator<Item = usize> + Clone,
        memory: &mut [f32],
    ) {
        let (about, mut verdicts) = (&network.about, std::mem::take(&mut self.verdicts));
        verdicts.clear();
        if about.algo == Algo::Afterstate {
            // A slot at a time, so that its afterstates stay in the cache.
            for rows in slots.map(|slot| after.of_slot(slot)) {
                let floor = if rows.is_empty() { 0.0 } else { f32::NEG_INFINITY };
                let (first, values) =
                    (verdicts.len(), self.outputs(network, &after.obs(), rows.clone(), &mut []));
                verdicts.resize(first + about.actions + 1, floor);
                for (row, value) in rows.zip(values) {
                    let future = if after.statuses()[row].is_terminated() {
                        0.0
                    } else {
                        value * about.value_scale
                    };
                    let merit = after.rewards()[row] + about.gamma * future;
                    verdicts[first + usize::from(after.actions()[row])] = merit;
                    verdicts[first + about.actions] = merit.max(verdicts[first + about.actions]);
                }
            }
        } else {
            verdicts.extend_from_slice(self.outputs(network, &now.obs, slots.clone(), memory));
            for (slot, row) in slots.zip(verdicts.chunks_exact_mut(about.actions + 1)) {
                let mask = now.masks.row(slot).to_slice().expect("buffers are in standard layout");
                to_merits(network, row, mask);
            }
        }
        self.verdicts = verdicts;
    }

    /// The merits and the value of each slot that was judged last.
    pub(crate) fn verdicts(
        &self,
        network: &Network,
    ) -> impl Iterator<Item = (&[f32], f32)> + use<'_> {
        let actions = network.about.actions;
        self.verdicts.chunks_exact(actions + 1).map(move |row| (&row[..actions], row[actions]))
    }
}

/// Turns a row of outputs into merits and a value.
pub(crate) fn to_merits(network: &Network, row: &mut [f32], mask: &[bool]) {
    let (merits, value) = row.split_at_mut(mask.len());
    value[0] *= network.about.value_scale;
    let mut top = f32::MIN;
    for (merit, &legal) in merits.iter_mut().zip(mask) {
        *merit = if legal { *merit } else { f32::NEG_INFINITY };
        top = top.max(*merit);
    }
    let legal = merits.iter().filter(|merit| **merit != f32::NEG_INFINITY);
    // A dueling network gives advantages, and the best action is worth the state's value.
    let offset = match network.algo() {
        Algo::Dqn => value[0],
        _ => -legal.map(|merit| (merit - top).exp()).sum::<f32>().ln(),
    };
    merits.iter_mut().for_each(|merit| *merit = *merit - top + offset);
}
