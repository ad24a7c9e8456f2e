//! Choosing actions by the values of their afterstates.

use std::sync::Arc;

use bitgym_gym::{Action, Afterstates, ObsKind, VecEnv};
use tch::{Kind, Tensor};

use super::batch::Inputs;
use super::data_parallel::Replica;
use super::module::Outputs;
use crate::Result;
use crate::model::ILLEGAL;
use crate::model::obs::ObsFormat;

#[derive(Default)]
pub(super) struct AfterstateScorer {
    gamma: f32,
    after: Afterstates,
    /// For each afterstate: its packed form, and `slot × actions + action`, in rising order.
    rows: Vec<u8>,
    places: Vec<i64>,
}

impl AfterstateScorer {
    pub(super) fn new(gamma: f64) -> Self {
        Self { gamma: gamma as f32, ..Self::default() }
    }

    /// The Q-value of each action in place of its logit, and the highest as the state's value.
    pub(super) fn score(
        &mut self,
        env: &dyn VecEnv,
        format: &Arc<ObsFormat>,
        network: &mut Replica,
    ) -> Result<Outputs> {
        let Self { gamma, after, rows, places } = self;
        env.afterstates(after)?;
        let (obs, mut terms) = (after.obs(), Vec::new());
        rows.clear();
        places.clear();
        for slot in 0..env.num_envs() {
            let mut push = |obs, index, action: Action, reward: f32, discount: f32| {
                let at = rows.len();
                rows.resize(at + format.row_len, 0);
                format.pack_row(ObsKind::Packed, obs, index, &mut rows[at..]);
                places.push((slot * format.actions + usize::from(action)) as i64);
                terms.extend([reward, discount]);
            };
            let now = after.of_slot(slot).is_empty().then(|| env.current().obs);
            // Only an episode that was over from its start has no afterstate.
            now.iter().for_each(|now| push(now, slot, 0, 0.0, 0.0));
            for row in after.of_slot(slot) {
                let discount = if after.statuses()[row].is_terminated() { 0.0 } else { *gamma };
                push(&obs, row, after.actions()[row], after.rewards()[row], discount);
            }
        }
        let link = network.link.clone();
        let values = network.forward(&Inputs::new(format, &link.upload(rows), None)).values;
        let terms = link.upload(&terms).view([-1, 2]);
        let scores = terms.select(1, 0).addcmul(&terms.select(1, 1), &values);
        let all = Tensor::full(
            (env.num_envs() * format.actions) as i64,
            f64::from(ILLEGAL),
            (Kind::Float, link.device),
        );
        let q_values =
            all.index_copy(0, &link.upload(places), &scores).view([-1, format.actions as i64]);
        let best = q_values.amax(1, false);
        Ok(Outputs::new(q_values, best))
    }

    /// Writes the packed afterstate of each slot's action.
    pub(super) fn copy_chosen(&self, actions: &[Action], format: &ObsFormat, out: &mut [u8]) {
        for ((slot, &action), out) in actions.iter().enumerate().zip(out.chunks_mut(format.row_len))
        {
            let place = (slot * format.actions + usize::from(action)) as i64;
            // Only a network that has diverged picks an action with no afterstate.
            let row = self.places.binary_search(&place).unwrap_or(0);
            out.copy_from_slice(&self.rows[row * format.row_len..][..format.row_len]);
        }
    }
}
