//! Players that need no training.

use crate::{Action, Budget, Result, Rng, VecEnv};

/// Something that chooses actions for a batch.
///
/// A fair policy uses the observations and masks, or searches through
/// [`Env::plan`](crate::Env::plan) or [`Env::imagine`](crate::Env::imagine). It does not read an
/// episode's seed or step an exact copy of it, since either would show it the future.
pub trait Policy {
    /// Says that `slot` starts a new episode. `seed` is for the policy's own chance in it, and is
    /// unrelated to the episode's seed.
    fn begin(&mut self, _slot: usize, _seed: u64) {}

    /// Writes an action for every slot. That of a finished episode is ignored, but must be in range.
    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> Result<()>;

    /// Says that `slot` plays another action than the one just chosen, so that a plan is void.
    fn overruled(&mut self, _slot: usize) {}
}

/// Picks uniformly among the legal actions, from a stream of its own in each episode.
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
    minds: Vec<Mind>,
    chance: RandomPolicy,
}

#[derive(Debug, Clone, Default)]
struct Mind {
    /// The actions still to play, last first.
    plan: Vec<Action>,
    /// The episode's length if nothing has happened since but the action that was chosen.
    expected_length: u32,
    gave_up: bool,
}

impl SolverPolicy {
    /// A player that may spend `budget` each time it thinks.
    pub fn new(budget: Budget) -> Self {
        Self { budget, minds: Vec::new(), chance: RandomPolicy::default() }
    }
}

impl Policy for SolverPolicy {
    fn begin(&mut self, slot: usize, seed: u64) {
        self.chance.begin(slot, seed);
    }

    fn overruled(&mut self, slot: usize) {
        self.minds.get_mut(slot).into_iter().for_each(|mind| mind.plan.clear());
    }

    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> Result<()> {
        self.minds.resize(env.num_envs(), Mind::default());
        let masks = env.current().masks;
        for (slot, (action, mind)) in actions.iter_mut().zip(&mut self.minds).enumerate() {
            let episode = env.episode(slot)?;
            if episode.length != mind.expected_length || episode.status.is_over() {
                *mind = Mind::default();
            }
            if mind.plan.is_empty() && !mind.gave_up && !episode.status.is_over() {
                let plan = env.env(slot)?.plan(&self.budget, self.chance.stream(slot).next_u64());
                self.budget.check_cancelled()?;
                mind.plan = plan;
                mind.plan.reverse();
                mind.gave_up = mind.plan.is_empty();
            }
            mind.expected_length = episode.length + 1;
            *action = mind.plan.pop().unwrap_or_else(|| self.chance.pick(slot, masks.row(slot)));
        }
        Ok(())
    }
}
