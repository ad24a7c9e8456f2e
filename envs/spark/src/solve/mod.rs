//! The planner, which looks for a *witness*: actions that clear a board in time without a hit.

mod beam;
mod distances;

use bitgym_gym::{Action, Budget, BudgetTracker, Grid, Solution, Verdict};

use self::beam::{BeamConfig, BeamSearch};
use crate::reach::reachable;
use crate::run::LoadedBoard;
use crate::state::BoardState;

/// Each search runs if the one before fails. The pools' pars come from the first, so it must not
/// change.
const SEARCHES: [BeamConfig; 4] = [
    BeamConfig { width: 48, visits: 1, per_step: 1, every_action: false },
    BeamConfig { width: 2048, visits: 24, per_step: 4, every_action: false },
    BeamConfig { width: 1024, visits: 64, per_step: 8, every_action: true },
    BeamConfig { width: 16384, visits: 2048, per_step: 128, every_action: true },
];

/// The witness that a generated board must have.
pub(crate) fn quick<const N: usize>(grid: &Grid<N>, board: &LoadedBoard<N>) -> Option<Vec<Action>> {
    let mut tracker = Budget::default().start();
    BeamSearch::new(grid, board).search(&board.start, SEARCHES[0], &mut tracker).ok()?
}

/// A witness from `play` on the first board, and then one for each other board.
pub(crate) fn witness<const N: usize>(
    grid: &Grid<N>,
    boards: &[LoadedBoard<N>],
    play: &BoardState<N>,
    budget: &Budget,
) -> Solution {
    let (mut tracker, mut actions) = (budget.start(), Vec::new());
    for (i, board) in boards.iter().enumerate() {
        match clear(grid, board, if i == 0 { play } else { &board.start }, &mut tracker) {
            Ok(more) => actions.extend(more),
            Err(failure) => return *failure,
        }
    }
    let solution = Solution::new(Verdict::Solved, actions, tracker.states());
    if boards.iter().all(|board| board.circuit.is_chase) {
        solution.without_par()
    } else {
        solution
    }
}

fn clear<const N: usize>(
    grid: &Grid<N>,
    loaded: &LoadedBoard<N>,
    play: &BoardState<N>,
    tracker: &mut BudgetTracker,
) -> Result<Vec<Action>, Box<Solution>> {
    let failure = |verdict, tracker: &BudgetTracker, reason| {
        Box::new(Solution::new(verdict, Vec::new(), tracker.states()).because(reason))
    };
    if !loaded.circuit.is_chase && (play.particles - reachable(grid, &loaded.board)).any() {
        return Err(failure(Verdict::Unsolvable, tracker, "a particle is stranded"));
    }
    let beam = BeamSearch::new(grid, loaded);
    for config in SEARCHES {
        if let Some(actions) = beam.search(play, config, tracker)? {
            return Ok(actions);
        }
    }
    let reason = "no particle is stranded, but the planner finds no way to win";
    Err(failure(Verdict::Unknown, tracker, reason))
}
