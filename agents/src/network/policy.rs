//! A network as a greedy policy.

use std::fmt;
use std::sync::Arc;

use bitgym_gym::{Action, Afterstates, Assessment, Error, Policy, Result, Task, VecEnv};

use super::Network;
use super::flat::check_len;
use super::inference::{Inference, KernelForward, argmax};
use crate::Algo;

/// Plays the legal action that a network scores highest. It comes from [`Network::policy`], and
/// its clones share the weights.
///
/// A recurrent network has a hidden state for each slot, so it must be called once for every step.
#[derive(Clone)]
pub struct NetworkPolicy {
    /// A module of the user's own has none.
    pub(crate) network: Option<Arc<Network>>,
    pub(crate) inference: Inference,
    pub(crate) task: Task,
    after: Afterstates,
    /// A row for each slot.
    gru_state: Vec<f32>,
    /// The slots of the latest predictions.
    playing: Vec<usize>,
}

impl Network {
    /// A policy for `task`, which must be the same game with the same planes and features. The
    /// size of the board may differ if the game has a player to centre the view on.
    pub fn policy(&self, task: &Task) -> crate::Result<NetworkPolicy> {
        let forward = Box::new(KernelForward::new(self, task.isa()));
        let policy = NetworkPolicy::new(Inference::new(&self.metadata, task, forward)?, task);
        Ok(NetworkPolicy { network: Some(Arc::new(self.clone())), ..policy })
    }
}

impl NetworkPolicy {
    pub(crate) fn new(inference: Inference, task: &Task) -> Self {
        let (after, gru_state, playing) = Default::default();
        Self { network: None, inference, task: task.clone(), after, gru_state, playing }
    }

    /// The size of its GRU's state, or 0 if it has none.
    pub fn state_size(&self) -> usize {
        self.inference.state_size()
    }

    /// The logits and the values of observations in the task's form, with a row of each slice for
    /// each. An illegal action has the logit −∞, and a network of `afterstate` has no logits.
    /// `gru_state` is advanced by a step.
    pub fn outputs(
        &mut self,
        (planes, features): (&[u8], &[f32]),
        masks: &[bool],
        gru_state: &mut [f32],
    ) -> crate::Result<(Vec<f32>, Vec<f32>)> {
        let spaces = self.task.spaces();
        let (count, cells) =
            (masks.len() / spaces.actions, spaces.planes_shape().iter().product::<usize>());
        check_len("entries of masks", masks.len(), count * spaces.actions)?;
        check_len("bytes of planes", planes.len(), count * cells)?;
        check_len("features", features.len(), count * spaces.features_len())?;
        check_len("numbers of GRU state", gru_state.len(), count * self.state_size())?;
        Ok(self.inference.outputs((planes, features), masks, gru_state))
    }

    /// A slot's GRU state, before the network has seen its current observation.
    pub(crate) fn gru_state(&self, env: &dyn VecEnv, slot: usize) -> Result<Vec<f32>> {
        let width = self.inference.state_size();
        let is_under_way = env.episode(slot)?.length > 0;
        let row = self.gru_state.get(slot * width..(slot + 1) * width).filter(|_| is_under_way);
        Ok(row.map_or_else(|| vec![0.0; width], Vec::from))
    }
}

impl Policy for NetworkPolicy {
    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> Result<()> {
        let (own, task) = (&self.task, env.task());
        if own.spec().id != task.spec().id || own.spaces() != task.spaces() {
            return Err(Error::Invalid(format!("the policy is for `{own}`, not for `{task}`")));
        }
        let (given, slots) = (actions.len(), env.num_envs());
        if given != slots {
            return Err(Error::Invalid(format!("got {given} actions for {slots} environments")));
        }
        let playing = |&slot: &usize| env.episode(slot).is_ok_and(|e| !e.status.is_over());
        let playing = Vec::from_iter((0..slots).filter(playing));
        let gru_state = playing.iter().map(|&slot| self.gru_state(env, slot));
        let mut gru_state = gru_state.collect::<Result<Vec<_>>>()?.concat();
        self.inference.list_afterstates(env, &mut self.after)?;
        let now = (&env.current(), &self.after);
        self.inference.predict(now, playing.iter().copied(), &mut gru_state);

        let width = self.inference.state_size();
        self.gru_state.resize(slots * width, 0.0);
        actions.fill(0);
        let predictions = playing.iter().zip(self.inference.predictions());
        for (i, (&slot, (scores, _))) in predictions.enumerate() {
            actions[slot] = argmax(scores);
            self.gru_state[slot * width..][..width]
                .copy_from_slice(&gru_state[i * width..][..width]);
        }
        self.playing = playing;
        Ok(())
    }

    fn assessment(&self, slot: usize) -> Option<Assessment> {
        let index = self.playing.iter().position(|&it| it == slot)?;
        let (scores, value) = self.inference.predictions().nth(index)?;
        let has_probabilities =
            !matches!(self.inference.metadata.algo, Algo::Dqn | Algo::Afterstate);
        let shown = |score: f32| if has_probabilities { score.exp() } else { score };
        let legal = (0..).zip(scores).filter(|(_, score)| score.is_finite());
        let value_is_probability = self.inference.value_is_win_logit();
        Some(Assessment {
            actions: legal.map(|(action, &score)| (action, shown(score))).collect(),
            has_probabilities,
            value: if value_is_probability { 1.0 / (1.0 + (-value).exp()) } else { value },
            value_is_probability,
        })
    }
}

impl fmt::Debug for NetworkPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NetworkPolicy").field("task", &self.task).finish_non_exhaustive()
    }
}
