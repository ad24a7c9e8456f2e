//! The [`Policy`] trait, and the two policies that need no training.

use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use crate::{Action, Budget, Result, Rng, VecEnv};

/// Something that chooses actions for a batch.
///
/// A fair policy uses the observations and masks, or searches through
/// [`Env::plan`](crate::Env::plan), [`Env::imagine`](crate::Env::imagine) or
/// [`Env::simulator`](crate::Env::simulator). It does not read an
/// episode's seed or step an exact copy of it, since either would show it the future.
pub trait Policy {
    /// Called when `slot` starts an episode. `seed` is for the policy's own sampling, and is
    /// unrelated to the episode's seed.
    fn begin(&mut self, _slot: usize, _seed: u64) {}

    /// Writes an action for every slot. A finished episode ignores its action, which must still be
    /// in range.
    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> Result<()>;

    /// Called when `slot` plays a different action from the one just chosen, so that the policy can
    /// drop its plan.
    fn overruled(&mut self, _slot: usize) {}

    /// The states that it has expanded for `slot` since [`begin`](Self::begin), if it searches and
    /// counts them.
    fn expansions(&self, _slot: usize) -> Option<u64> {
        None
    }

    /// What it made of `slot` in the latest [`act`](Self::act), if it is a network.
    fn assessment(&self, _slot: usize) -> Option<Assessment> {
        None
    }
}

/// A network's outputs for one state, in terms that can be shown to a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    /// Each legal action, with its probability or else its Q-value.
    pub actions: Vec<(Action, f32)>,
    /// Whether those are probabilities.
    pub has_probabilities: bool,
    /// The state's value.
    pub value: f32,
    /// Whether that is the discounted probability of a win, and not the expected return.
    pub value_is_probability: bool,
}

/// Samples uniformly among the legal actions, with a separate random stream for each episode.
#[derive(Debug, Clone, Default)]
pub struct RandomPolicy {
    streams: Vec<Rng>,
}

impl RandomPolicy {
    fn stream(&mut self, slot: usize) -> &mut Rng {
        let known = self.streams.len();
        self.streams.extend((known..=slot).map(|slot| Rng::new(slot as u64)));
        &mut self.streams[slot]
    }

    fn pick(&mut self, slot: usize, mask: ndarray::ArrayView1<'_, bool>) -> Action {
        let legal = || mask.iter().enumerate().filter(|(_, legal)| **legal);
        let choice = self.stream(slot).below(legal().count());
        legal().nth(choice).map_or(0, |(action, _)| action as Action)
    }
}

impl Policy for RandomPolicy {
    fn begin(&mut self, slot: usize, seed: u64) {
        *self.stream(slot) = Rng::new(seed);
    }

    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> Result<()> {
        let masks = env.current().masks;
        for (slot, (action, mask)) in actions.iter_mut().zip(masks.outer_iter()).enumerate() {
            *action = self.pick(slot, mask);
        }
        Ok(())
    }
}

/// Follows the game's solver. Once that has no plan, it plays the rest of the episode at random.
/// If its budget is [cancelled](Budget::cancel_on), it fails instead.
#[derive(Debug, Clone)]
pub struct SolverPolicy {
    budget: Budget,
    plans: Vec<SlotPlan>,
    random: RandomPolicy,
}

#[derive(Debug, Clone, Default)]
struct SlotPlan {
    /// The actions still to play, last first.
    actions: Vec<Action>,
    /// The episode's length at the next call. Any other length means a reset, which voids the plan.
    expected_length: u32,
    gave_up: bool,
}

impl SolverPolicy {
    /// A policy that may spend `budget` on each search.
    pub fn new(budget: Budget) -> Self {
        Self { budget, plans: Vec::new(), random: RandomPolicy::default() }
    }

    /// Sets the flag that [cancels](Budget::cancel_on) its searches.
    pub fn cancel_on(&mut self, flag: &'static AtomicBool) {
        self.budget = self.budget.cancel_on(flag);
    }
}

impl Policy for SolverPolicy {
    fn begin(&mut self, slot: usize, seed: u64) {
        self.random.begin(slot, seed);
    }

    fn overruled(&mut self, slot: usize) {
        self.plans.get_mut(slot).into_iter().for_each(|plan| plan.actions.clear());
    }

    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> Result<()> {
        self.plans.resize(env.num_envs(), SlotPlan::default());
        let masks = env.current().masks;
        for (slot, (action, plan)) in actions.iter_mut().zip(&mut self.plans).enumerate() {
            let episode = env.episode(slot)?;
            if episode.length != plan.expected_length || episode.status.is_over() {
                *plan = SlotPlan::default();
            }
            if plan.actions.is_empty() && !plan.gave_up && !episode.status.is_over() {
                plan.actions =
                    env.env(slot)?.plan(&self.budget, self.random.stream(slot).next_u64());
                self.budget.cancel.check()?;
                plan.actions.reverse();
                plan.gave_up = plan.actions.is_empty();
            }
            plan.expected_length = episode.length + 1;
            *action = plan.actions.pop().unwrap_or_else(|| self.random.pick(slot, masks.row(slot)));
        }
        Ok(())
    }
}
