//! The solver as the expert of imitation: its plans, and the samples that they give.

use bitgym_gym::{Action, Budget, CancelFlag, Env, Rng, Status};

use super::buffer::{ReplaySample, StoredObs};
use crate::network::sparse::SparseBatch;
use crate::network::view::ObsEncoder;
use crate::{Result, Settings};

/// The solver's plan for one slot.
#[derive(Default)]
pub(super) struct ExpertPlan {
    /// The actions still to play, in reverse order.
    actions: Vec<Action>,
    ends_in_win: bool,
}

/// What it cost that the learner played its own action and not the solver's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Regret {
    None,
    /// The win is farther off, or the solver cannot tell.
    Some,
    /// The game is lost, or the solver finds no win any more.
    Fatal,
}

impl ExpertPlan {
    /// The plan is empty if the solver finds none within `budget`.
    pub(super) fn new(
        env: &dyn Env,
        budget: &Budget,
        rng: &mut Rng,
        stop: CancelFlag,
    ) -> Result<Self> {
        let mut actions = env.plan(budget, rng.next_u64());
        stop.check()?;
        let mut future = env.imagine(rng.next_u64());
        actions.iter().try_for_each(|&action| future.step(action).map(drop))?;
        actions.reverse();
        Ok(Self { actions, ends_in_win: future.episode().status == Status::Won })
    }

    pub(super) fn next_action(&self) -> Option<Action> {
        self.actions.last().copied()
    }

    pub(super) fn advance(&mut self) -> Option<Action> {
        self.actions.pop()
    }

    /// The regret of an action that deviated from the plan `before` and led to this one.
    pub(super) fn regret_since(&self, before: &Self) -> Regret {
        let both_win = self.ends_in_win && before.ends_in_win;
        match self.actions.len() {
            0 => Regret::Fatal,
            left if both_win && left < before.actions.len() => Regret::None,
            _ => Regret::Some,
        }
    }

    /// The sample for the plan's next action. `env` is a copy of the state in which it is due.
    pub(super) fn sample(
        &self,
        env: Box<dyn Env>,
        encoder: &ObsEncoder,
        settings: &Settings,
    ) -> Result<ReplaySample> {
        let count = if self.ends_in_win { self.actions.len() } else { 1 };
        expert_sample(env, self.actions.iter().rev().take(count).copied(), encoder, settings)
    }
}

/// A sample that labels the state of `env` with the first of `actions`. If the actions end the
/// episode, it also has their discounted return and their trail. Otherwise its return is NaN.
pub(super) fn expert_sample(
    mut env: Box<dyn Env>,
    actions: impl Iterator<Item = Action>,
    encoder: &ObsEncoder,
    settings: &Settings,
) -> Result<ReplaySample> {
    let (mut actions, mut inputs, obs) =
        (actions.peekable(), SparseBatch::default(), env.observe());
    encoder.encode_one(&obs, &mut inputs);
    let state = StoredObs::new(inputs.get(0), &obs.mask.to_vec());
    let action = actions.peek().copied().unwrap_or_default();
    let (mut maxima, mut total, mut discount) = (vec![0; obs.planes.len()], 0.0, 1.0);
    for action in actions {
        total += discount * env.step(action)?.reward;
        discount *= settings.gamma as f32;
        let planes = env.observe().planes.to_slice().unwrap_or_default();
        maxima.iter_mut().zip(planes).for_each(|(max, &cell)| *max = cell.max(*max));
    }
    let (mut reward_sum, mut trail) = (f32::NAN, StoredObs::default());
    if env.episode().status.is_terminated() {
        encoder.push(Some((&maxima, &[])), &mut inputs);
        (reward_sum, trail) = (total, StoredObs::new(inputs.get(1), &[]));
    }
    Ok(ReplaySample { state, action, reward_sum, discount: 0.0, next: StoredObs::default(), trail })
}
