//! A beam search that a network guides, for any game.

use std::collections::HashSet;
use std::fmt;

use bitgym_gym::ndarray::Axis;
use bitgym_gym::{Action, Afterstates, Autoreset, Env, Observations, Policy, Result, Rng, Status};
use bitgym_gym::{CancelFlag, Error, Task, VecEnv, VecOptions};
use xxhash_rust::xxh3::Xxh3;

use crate::{Algo, NetworkPolicy};

/// The budget of a [`SearchPolicy`] for one search.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Beam {
    width: usize,
    states: usize,
}

impl Beam {
    /// The most action sequences that a beam can keep.
    pub const MAX_WIDTH: usize = 4096;

    /// Keeps the best `width` action sequences at each depth, and expands `64 × width` states.
    pub fn new(width: usize) -> Self {
        Self { width, states: width.saturating_mul(64) }
    }

    /// Stops a search once it has expanded this many states.
    pub fn states(self, states: usize) -> Self {
        Self { states, ..self }
    }
}

/// A beam search over copies of the environment, which are reseeded so that it cannot see the
/// future. It comes from [`NetworkPolicy::search`].
///
/// A policy network ranks an action sequence by its probability under the policy. A value network
/// ranks it by its discounted rewards plus the value of its end. A search stops at the first win.
/// With afterstates, a sequence also ends at a random event, such as a deal. The agent then follows
/// the best sequence for as long as the observations are those that it expected.
#[derive(Clone)]
pub struct SearchPolicy {
    /// It also runs on every real step, to keep its GRU state up to date.
    pub(crate) guide: NetworkPolicy,
    beam: Beam,
    slots: Vec<SearchSlot>,
    pub(crate) cancel: CancelFlag,
}

#[derive(Clone)]
struct SearchSlot {
    rng: Rng,
    /// The actions still to play, in reverse order, each with the hash of the observation that is
    /// expected before it.
    plan: Vec<(u64, Action)>,
}

/// An action sequence, and the state that it leads to.
#[derive(Clone)]
struct BeamNode {
    env: Box<dyn Env>,
    actions: Vec<Action>,
    gru_state: Vec<f32>,
    rank: f32,
    /// The discounted rewards so far, and the discount of the next.
    reward_sum: f32,
    discount: f32,
}

impl NetworkPolicy {
    /// A policy that searches, with this one as its guide. It is refused where an option hides
    /// part of the state, since the search would see that part.
    pub fn search(self, beam: Beam) -> crate::Result<SearchPolicy> {
        check_fully_observed(&self.task, "a beam search")?;
        if !(1..=Beam::MAX_WIDTH).contains(&beam.width) || beam.states == 0 {
            let most = Beam::MAX_WIDTH;
            let refusal = format!("a beam has a width from 1 to {most}, and at least 1 state");
            return Err(Error::Invalid(refusal).into());
        }
        Ok(SearchPolicy { guide: self, beam, slots: Vec::new(), cancel: CancelFlag::default() })
    }
}

/// Refuses a `searcher` that would use what the task's options hide from the player.
pub(crate) fn check_fully_observed(task: &Task, searcher: &str) -> Result<()> {
    match task.hides_state() {
        true => Err(Error::Invalid(format!(
            "{searcher} uses the whole state, and the options of `{task}` hide part of it from \
             the player; play without searching, or with the whole board in view"
        ))),
        false => Ok(()),
    }
}

impl SearchPolicy {
    fn slot(&mut self, slot: usize) -> &mut SearchSlot {
        let new = |slot| SearchSlot { rng: Rng::new(slot as u64), plan: Vec::new() };
        self.slots.extend((self.slots.len()..=slot).map(new));
        &mut self.slots[slot]
    }

    /// The actions to play from the state of `env`.
    fn search(&mut self, env: Box<dyn Env>, gru_state: Vec<f32>) -> Result<Vec<Action>> {
        let Beam { width, mut states } = self.beam;
        let inference = &mut self.guide.inference;
        let has_values = matches!(inference.metadata.algo, Algo::Dqn | Algo::Afterstate);
        let mut batch =
            env.task().vec_env(VecOptions::new(width).autoreset(Autoreset::Disabled))?;
        let (mut after, mut seen) = (Afterstates::default(), HashSet::from([env.state_hash()]));
        let actions = Vec::new();
        let root = BeamNode { env, actions, gru_state, rank: 0.0, reward_sum: 0.0, discount: 1.0 };
        // `ended` has the sequences that ended without a win, and `deepest` the best open one.
        let (mut beam, mut ended, mut deepest) = (vec![root], Vec::<BeamNode>::new(), Vec::new());
        while !beam.is_empty() && states > 0 {
            self.cancel.check()?;
            beam.truncate(states);
            states -= beam.len();
            for (slot, node) in beam.iter().enumerate() {
                batch.restore_slot(slot, &node.env.snapshot())?;
            }
            let mut gru_states = Vec::from_iter(beam.iter().flat_map(|n| &n.gru_state).copied());
            inference.list_afterstates(batch.as_ref(), &mut after)?;
            inference.predict((&batch.current(), &after), 0..beam.len(), &mut gru_states);

            let mut candidates = Vec::new();
            for (slot, (scores, _)) in inference.predictions().enumerate() {
                let BeamNode { rank, reward_sum, discount, .. } = beam[slot];
                for (action, score) in (0..).zip(scores).filter(|(_, score)| score.is_finite()) {
                    let rank =
                        if has_values { reward_sum + discount * score } else { rank + score };
                    candidates.push((rank, slot, action));
                }
            }
            candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
            let (parents, ended_before) = (std::mem::take(&mut beam), ended.len());
            for (rank, slot, action) in candidates {
                let mut node = BeamNode { rank, ..parents[slot].clone() };
                let (step, gru_size) = (node.env.step(action)?, node.gru_state.len());
                node.actions.push(action);
                node.gru_state.copy_from_slice(&gru_states[slot * gru_size..][..gru_size]);
                node.reward_sum += node.discount * step.reward;
                node.discount *= inference.metadata.gamma;
                // A state that differs from its afterstate has had a random event.
                let row = after.of_slot(slot).find(|&row| after.actions()[row] == action);
                let was_random = row
                    .is_some_and(|row| hash_row(&after.obs(), row) != hash_obs(node.env.as_mut()));
                match step.status {
                    Status::Won if !was_random => return Ok(node.actions),
                    Status::Playing if !was_random => {
                        beam.extend(seen.insert(node.env.state_hash()).then_some(node))
                    }
                    _ => ended.extend(has_values.then_some(node)),
                }
                if beam.len() + ended.len() - ended_before == width {
                    break;
                }
            }
            deepest = beam.first().map_or(deepest, |node| node.actions.clone());
        }
        // A sequence that the budget cut short may turn out badly, so only half is played.
        deepest.truncate(deepest.len().div_ceil(2));
        let best = ended.into_iter().reduce(|a, b| if b.rank > a.rank { b } else { a });
        let best = best.filter(|best| beam.first().is_none_or(|open| best.rank >= open.rank));
        Ok(best.map_or(deepest, |best| best.actions))
    }
}

impl Policy for SearchPolicy {
    fn begin(&mut self, slot: usize, seed: u64) {
        *self.slot(slot) = SearchSlot { rng: Rng::new(seed), plan: Vec::new() };
    }

    fn overruled(&mut self, slot: usize) {
        self.slot(slot).plan.clear();
    }

    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> Result<()> {
        let gru_states = (0..env.num_envs()).map(|slot| self.guide.gru_state(env, slot));
        let gru_states = gru_states.collect::<Result<Vec<_>>>()?;
        self.guide.act(env, actions)?;
        for (slot, gru_state) in gru_states.into_iter().enumerate() {
            if env.episode(slot)?.status.is_over() {
                continue;
            }
            let now = hash_row(&env.current().obs, slot);
            if self.slot(slot).plan.last().is_none_or(|&(expected, _)| expected != now) {
                let mut future = env.env(slot)?.imagine(self.slot(slot).rng.next_u64());
                let mut plan = Vec::new();
                for action in self.search(future.clone(), gru_state)? {
                    plan.push((hash_obs(future.as_mut()), action));
                    future.step(action)?;
                }
                self.slot(slot).plan = plan.into_iter().rev().collect();
            }
            actions[slot] = self.slot(slot).plan.pop().map_or(actions[slot], |(_, action)| action);
        }
        Ok(())
    }
}

impl fmt::Debug for SearchPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SearchPolicy").field("beam", &self.beam).finish_non_exhaustive()
    }
}

fn hash_obs(env: &mut dyn Env) -> u64 {
    let obs = env.observe();
    hash(obs.planes.to_slice(), obs.features.to_slice())
}

fn hash_row(obs: &Observations<'_>, row: usize) -> u64 {
    hash(obs.planes.index_axis(Axis(0), row).to_slice(), obs.features.row(row).to_slice())
}

fn hash(planes: Option<&[u8]>, features: Option<&[f32]>) -> u64 {
    let ((planes, features), mut hash) =
        (planes.zip(features).expect("buffers are in standard layout"), Xxh3::new());
    hash.update(planes);
    features.iter().for_each(|feature| hash.update(&feature.to_le_bytes()));
    hash.digest()
}
