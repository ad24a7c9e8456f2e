//! Running a network on a batch, to get a score for each action and a value for each state.
//!
//! A *score* is a log-probability if the network is a policy (PPO, imitation), and a Q-value
//! otherwise (DQN, afterstates). An illegal action has the score −∞.

use std::sync::Arc;

use bitgym_gym::{Action, Afterstates, Isa, ObsKind, Result, Step, Task, VecEnv};

use super::Network;
use super::metadata::Metadata;
use crate::Algo;
use crate::kernels::weights::Weights;
use crate::kernels::{Kernels, PackedBatch, RawOutputs};
use crate::model::ILLEGAL;
use crate::model::obs::ObsFormat;

/// A forward pass with fixed weights.
pub(crate) trait Forward: Send + Sync {
    /// Replaces `out`, and advances `state`, which has a row for each observation.
    fn forward(&mut self, batch: PackedBatch<'_>, state: &mut [f32], out: &mut RawOutputs);

    /// The size of the recurrent state, or 0 if there is none.
    fn state_size(&self) -> usize;

    fn duplicate(&self) -> Box<dyn Forward>;
}

impl Clone for Box<dyn Forward> {
    fn clone(&self) -> Self {
        self.duplicate()
    }
}

#[derive(Clone)]
pub(super) struct KernelForward {
    kernels: Kernels,
    weights: Arc<Weights>,
    state_size: usize,
}

impl KernelForward {
    pub(super) fn new(network: &Network, isa: Isa) -> Self {
        let model = Arc::new(network.metadata.model());
        let weights = Arc::new(Weights::for_inference(&model, &network.parameters));
        Self { weights, state_size: model.state_size(), kernels: Kernels::new(isa, model) }
    }
}

impl Forward for KernelForward {
    fn forward(&mut self, batch: PackedBatch<'_>, state: &mut [f32], out: &mut RawOutputs) {
        self.kernels.forward(&self.weights, batch, state, out);
    }

    fn state_size(&self) -> usize {
        self.state_size
    }

    fn duplicate(&self) -> Box<dyn Forward> {
        Box::new(self.clone())
    }
}

/// A network, with the buffers to run it on the observations of one task.
#[derive(Clone)]
pub(crate) struct Inference {
    pub metadata: Arc<Metadata>,
    forward: Box<dyn Forward>,
    format: ObsFormat,
    kind: ObsKind,
    rows: Vec<u8>,
    outputs: RawOutputs,
    /// For each slot of the latest call: the score of each action, and then the state's value.
    predictions: Vec<f32>,
}

/// The first of the actions with the highest score.
pub(crate) fn argmax(scores: &[f32]) -> Action {
    (0..scores.len()).fold(0, |best, i| if scores[i] > scores[best] { i } else { best }) as Action
}

impl Inference {
    pub(crate) fn new(
        metadata: &Metadata,
        task: &Task,
        forward: Box<dyn Forward>,
    ) -> crate::Result<Self> {
        metadata.check_task(task)?;
        let (format, kind) = (ObsFormat::of(task.spaces()), task.spaces().obs);
        let (metadata, (rows, outputs, predictions)) =
            (metadata.clone().into(), Default::default());
        Ok(Self { metadata, forward, format, kind, rows, outputs, predictions })
    }

    pub(crate) fn state_size(&self) -> usize {
        self.forward.state_size()
    }

    /// Fills `after`, if the network is one that values afterstates.
    pub(crate) fn list_afterstates(&self, env: &dyn VecEnv, after: &mut Afterstates) -> Result<()> {
        if self.metadata.algo == Algo::Afterstate { env.afterstates(after) } else { Ok(()) }
    }

    /// Runs the network on the rows that `pack` writes for these indices.
    fn run(
        &mut self,
        indices: impl Iterator<Item = usize>,
        state: &mut [f32],
        pack: impl Fn(&ObsFormat, usize, &mut [u8]),
    ) {
        let Self { forward, format, rows, outputs, .. } = self;
        rows.clear();
        for (at, index) in (0..).step_by(format.row_len).zip(indices) {
            rows.resize(at + format.row_len, 0);
            pack(format, index, &mut rows[at..]);
        }
        outputs.values.clear();
        if !rows.is_empty() {
            forward.forward(PackedBatch { format, rows }, state, outputs);
        }
    }

    /// Computes the [`predictions`](Self::predictions) for these slots. `after` comes from
    /// [`list_afterstates`](Self::list_afterstates). `state` has a row for each slot, and is
    /// advanced by a step.
    pub(crate) fn predict(
        &mut self,
        (now, after): (&Step<'_>, &Afterstates),
        slots: impl Iterator<Item = usize> + Clone,
        state: &mut [f32],
    ) {
        let (Metadata { algo, actions, gamma, value_scale, .. }, kind) =
            (&*self.metadata.clone(), self.kind);
        self.predictions.clear();
        if *algo != Algo::Afterstate {
            self.run(slots, state, |format, slot, row| format.pack_slot(kind, now, slot, row));
            for (logits, value) in self.outputs.logits.chunks(*actions).zip(&self.outputs.values) {
                self.predictions.extend(scores(&self.metadata, logits, value * value_scale));
                self.predictions.push(value * value_scale);
            }
            return;
        }
        let (rows, obs) = (slots.map(|slot| after.of_slot(slot)), after.obs());
        self.run(rows.clone().flatten(), &mut [], |format, at, row| {
            format.pack_row(kind, &obs, at, row)
        });
        let mut values = self.outputs.values.iter();
        for rows in rows {
            let floor = if rows.is_empty() { 0.0 } else { f32::NEG_INFINITY };
            let first = self.predictions.len();
            self.predictions.resize(first + actions + 1, floor);
            let own = &mut self.predictions[first..];
            for (row, value) in rows.zip(&mut values) {
                let is_last = after.statuses()[row].is_terminated();
                let future = if is_last { 0.0 } else { value * value_scale };
                let score = after.rewards()[row] + gamma * future;
                own[usize::from(after.actions()[row])] = score;
                own[*actions] = score.max(own[*actions]);
            }
        }
    }

    /// The actions' scores and the state's value, for each slot of the latest prediction.
    pub(crate) fn predictions(&self) -> impl Iterator<Item = (&[f32], f32)> {
        let actions = self.metadata.actions;
        self.predictions.chunks_exact(actions + 1).map(move |row| (&row[..actions], row[actions]))
    }
}

fn scores(metadata: &Metadata, logits: &[f32], value: f32) -> impl Iterator<Item = f32> {
    let legal = logits.iter().filter(|&&logit| logit != ILLEGAL);
    let top = legal.clone().fold(f32::MIN, |top, &logit| top.max(logit));
    let gaps = legal.map(|logit| logit - top);
    let total: f32 = gaps.clone().map(f32::exp).sum();
    // A policy's logits go through a log-softmax, and `learn::dqn` has the two forms of Q.
    let (unit, offset) = match (metadata.algo, metadata.temperature * metadata.value_scale) {
        (Algo::Dqn, 0.0) => (1.0, value),
        (Algo::Dqn, unit) => {
            (unit, value - unit * gaps.map(|gap| gap * gap.exp()).sum::<f32>() / total)
        }
        _ => (1.0, -total.ln()),
    };
    let score = move |&logit| {
        if logit == ILLEGAL { f32::NEG_INFINITY } else { unit * (logit - top) + offset }
    };
    logits.iter().map(score)
}
