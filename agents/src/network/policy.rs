//! A network as a player.

use std::fmt;
use std::sync::Arc;

use bitgym_gym::{Action, Error, Policy, Result, Task, VecEnv};

use super::inputs::Inputs;
use super::mlp::{Activations, Mlp};
use super::view::Encoder;

/// Plays the legal action that a network likes best. It comes from
/// [`Network::policy`](crate::Network::policy), and its clones share the weights.
#[derive(Clone)]
pub struct NetworkPolicy {
    shared: Arc<(Mlp, Encoder)>,
    task: Task,
    inputs: Inputs,
    activations: Activations,
}

impl NetworkPolicy {
    pub(super) fn new(mlp: Mlp, encoder: Encoder, task: &Task) -> Self {
        let (inputs, activations) = Default::default();
        Self { shared: Arc::new((mlp, encoder)), task: task.clone(), inputs, activations }
    }
}

impl Policy for NetworkPolicy {
    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> Result<()> {
        let (own, task) = (&self.task, env.task());
        if own.spec().id != task.spec().id || own.spaces() != task.spaces() {
            return Err(Error::Invalid(format!("the policy is for `{own}`, not for `{task}`")));
        }
        let (places, slots) = (actions.len(), env.num_envs());
        if places != slots {
            return Err(Error::Invalid(format!("got {places} actions for {slots} environments")));
        }
        let playing = |&slot: &usize| env.episode(slot).is_ok_and(|e| !e.status.is_over());
        let (playing, step) = (Vec::from_iter((0..slots).filter(playing)), env.current());
        let (mlp, encoder) = self.shared.as_ref();
        encoder.encode(&step.obs, playing.iter().copied(), &mut self.inputs);
        let outputs = mlp.forward(task.isa(), &self.inputs, &mut self.activations);

        actions.fill(0);
        for (slot, logits) in playing.into_iter().zip(outputs.chunks(task.spaces().actions + 1)) {
            let legal = (0..task.spaces().actions).filter(|&action| step.masks[[slot, action]]);
            let best = legal.min_by(|&a, &b| logits[b].total_cmp(&logits[a]));
            actions[slot] = best.unwrap_or_default() as Action;
        }
        Ok(())
    }
}

impl fmt::Debug for NetworkPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NetworkPolicy").field("task", &self.task).finish_non_exhaustive()
    }
}
