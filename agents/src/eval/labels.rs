//! The solver's best actions and distance to a win, as labels for supervised learning.

use bitgym_gym::{Action, Budget, Env, Result, Rng, VecEnv, Verdict};
use rayon::prelude::*;
use serde::Serialize;

/// What the solver found for one state. Its moves are best in the sense of the game's
/// [`ParKind`](bitgym_gym::ParKind), and it does not consider the time limit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Label {
    /// Whether a win is still possible. `None` if the budget ran out, or the game has no win.
    pub winnable: Option<bool>,
    /// The moves of the shortest win that was found.
    pub moves_to_win: Option<u32>,
    /// Each action that such a win was found to start with, in order. In a game with no win, it is
    /// the solver's choice.
    pub best_actions: Vec<Action>,
}

impl Label {
    /// Labels every slot, on rayon's threads. Each takes a search for every legal action, with
    /// `budget` for each. `seed` replaces the game's own, so that no search sees the future.
    pub fn of_batch(env: &dyn VecEnv, budget: &Budget, seed: u64) -> Result<Vec<Self>> {
        let label =
            |slot| Self::of(env.env(slot)?.as_ref(), budget, Rng::derive(seed, slot as u64));
        (0..env.num_envs()).into_par_iter().map(label).collect()
    }

    /// Labels one state.
    pub fn of(env: &dyn Env, budget: &Budget, seed: u64) -> Result<Self> {
        let solution = env.solve(budget, seed);
        let best_actions = Vec::from_iter(solution.actions.first().copied());
        let mut least = match solution.verdict {
            _ if !env.task().spec().winnable => {
                return Ok(Self { best_actions, ..Self::default() });
            }
            Verdict::Unknown => return Ok(Self::default()),
            Verdict::Unsolvable => return Ok(Self { winnable: Some(false), ..Self::default() }),
            Verdict::Solved => (solution.actions.len(), best_actions),
        };
        let others = env
            .legal_actions()
            .into_iter()
            .filter(|action| Some(action) != solution.actions.first());
        for action in others.filter(|_| !env.episode().status.is_over()) {
            let mut next = env.imagine(seed);
            next.step(action)?;
            let rest = next.solve(budget, seed);
            match 1 + rest.actions.len() {
                _ if rest.verdict != Verdict::Solved => {}
                moves if moves < least.0 => least = (moves, vec![action]),
                moves if moves == least.0 => least.1.push(action),
                _ => {}
            }
        }
        least.1.sort_unstable();
        Ok(Self { winnable: Some(true), moves_to_win: Some(least.0 as u32), best_actions: least.1 })
    }
}
