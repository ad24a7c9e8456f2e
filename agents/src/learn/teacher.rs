//! The solver at a learner's side: what it would do, and how much a different move has cost.

use bitgym_gym::{Action, Budget, Env, Rng, Status};

use super::buffer::{Sample, State};
use super::stop::Stop;
use crate::network::inputs::Inputs;
use crate::network::view::Encoder;
use crate::{Result, Settings};

/// The solver's plan for one slot.
#[derive(Default)]
pub(super) struct Plan {
    /// The actions still to play, last first.
    actions: Vec<Action>,
    /// Whether they end in a win.
    is_whole: bool,
}

/// What came of the learner's own move.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Harm {
    None,
    /// The win is farther off, or the solver cannot tell.
    Some,
    /// The game is lost, or the solver finds no win any more.
    Fatal,
}

impl Plan {
    /// It has no moves if the solver finds none within its budget.
    pub(super) fn new(
        env: &dyn Env,
        settings: &Settings,
        rng: &mut Rng,
        stop: Stop,
    ) -> Result<Self> {
        let budget = stop.cancels(Budget::default().states(settings.solver_states));
        let mut actions = env.plan(&budget, rng.next_u64());
        stop.check()?;
        let mut future = env.imagine(rng.next_u64());
        actions.iter().try_for_each(|&action| future.step(action).map(drop))?;
        actions.reverse();
        Ok(Self { actions, is_whole: future.episode().status == Status::Won })
    }

    pub(super) fn advice(&self) -> Option<Action> {
        self.actions.last().copied()
    }

    pub(super) fn advance(&mut self) -> Option<Action> {
        self.actions.pop()
    }

    /// Compares this with the plan from before a move that left it.
    pub(super) fn harm_since(&self, before: &Self) -> Harm {
        match self.actions.len() {
            0 => Harm::Fatal,
            left if self.is_whole && before.is_whole && left < before.actions.len() => Harm::None,
            _ => Harm::Some,
        }
    }

    /// The next move as a lesson. `future` is an imagined copy of where the plan stands.
    pub(super) fn lesson(
        &self,
        future: Box<dyn Env>,
        encoder: &Encoder,
        settings: &Settings,
    ) -> Result<Sample> {
        let count = if self.is_whole { self.actions.len() } else { 1 };
        lesson(future, self.actions.iter().rev().take(count).copied(), encoder, settings)
    }
}

/// The first of some actions as a lesson. If they end the episode, it has their return, and their
/// trail: the most that each plane shows in each cell on the way. Otherwise its return is NaN.
pub(super) fn lesson(
    mut env: Box<dyn Env>,
    actions: impl Iterator<Item = Action>,
    encoder: &Encoder,
    settings: &Settings,
) -> Result<Sample> {
    let (mut actions, mut inputs, obs) = (actions.peekable(), Inputs::default(), env.observe());
    encoder.encode_one(&obs, &mut inputs);
    let (state, action) = (
        State::new(inputs.get(0), &obs.mask.to_vec()),
        actions.peek().copied().unwrap_or_default(),
    );
    let (mut planes, mut earned, mut discount) = (vec![0; obs.planes.len()], 0.0, 1.0);
    for action in actions {
        (earned, discount) =
            (earned + discount * env.step(action)?.reward, discount * settings.gamma as f32);
        let now = env.observe().planes.to_slice().unwrap_or_default();
        planes.iter_mut().zip(now).for_each(|(most, &now)| *most = now.max(*most));
    }
    let mut sample = Sample {
        state,
        action,
        earned: f32::NAN,
        discount: 0.0,
        next: State::default(),
        trail: State::default(),
    };
    if env.episode().status.is_terminated() {
        encoder.push(Some((&planes, &[])), &mut inputs);
        (sample.earned, sample.trail) = (earned, State::new(inputs.get(1), &[]));
    }
    Ok(sample)
}
