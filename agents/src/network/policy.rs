//! A network as a player.

use std::fmt;
use std::sync::Arc;

use bitgym_gym::{Action, Afterstates, Error, Policy, Result, Task, VecEnv};

use super::Network;
use super::judge::{Judge, best, foresee};

/// Plays the legal action that a network likes best. It comes from
/// [`Network::policy`](crate::Network::policy), and its clones share the weights.
///
/// A recurrent network remembers each slot's episode, so it must be asked once for every step.
#[derive(Clone)]
pub struct NetworkPolicy {
    pub(crate) network: Arc<Network>,
    pub(crate) judge: Judge,
    pub(crate) task: Task,
    after: Afterstates,
    /// A row for each slot.
    memory: Vec<f32>,
}

impl NetworkPolicy {
    pub(super) fn new(network: &Network, task: &Task) -> crate::Result<Self> {
        let (judge, (after, memory)) =
            (Judge::new(task.isa(), network.encoder(task)?), Default::default());
        Ok(Self { network: Arc::new(network.clone()), judge, task: task.clone(), after, memory })
    }

    /// What is remembered of a slot's episode, before the network sees where it stands now.
    pub(crate) fn memory(&self, env: &dyn VecEnv, slot: usize) -> Result<Vec<f32>> {
        let width = self.network.model.memory_len();
        let is_under_way = env.episode(slot)?.length > 0;
        let row = self.memory.get(slot * width..(slot + 1) * width).filter(|_| is_under_way);
        Ok(row.map_or_else(|| vec![0.0; width], Vec::from))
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
        let playing = Vec::from_iter((0..slots).filter(playing));
        let memory = playing.iter().map(|&slot| self.memory(env, slot));
        let mut memory = memory.collect::<Result<Vec<_>>>()?.concat();
        foresee(&self.network, env, &mut self.after)?;
        self.judge.judge(
            &self.network,
            (&env.current(), &self.after),
            playing.iter().copied(),
            &mut memory,
        );

        let width = self.network.model.memory_len();
        self.memory.resize(slots * width, 0.0);
        actions.fill(0);
        for (i, (&slot, (merits, _))) in
            playing.iter().zip(self.judge.verdicts(&self.network)).enumerate()
        {
            actions[slot] = best(merits);
            self.memory[slot * width..][..width].copy_from_slice(&memory[i * width..][..width]);
        }
        Ok(())
    }
}

impl fmt::Debug for NetworkPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NetworkPolicy").field("task", &self.task).finish_non_exhaustive()
    }
}
