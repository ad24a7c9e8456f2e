//! The planner, which looks for a *witness*: a way to clear a board unhurt, inside its clock.

mod beam;
mod compass;

use bitgym_gym::{Action, Budget, BudgetTracker, Grid, Solution, Verdict};

use self::beam::{Beam, Effort};
use crate::reach::reachable;
use crate::run::Course;
use crate::state::Play;

/// Each is tried if the one before has failed. Pools hold what the first finds, so it is fixed.
const EFFORTS: [Effort; 4] = [
    Effort { width: 48, visits: 1, twins: 1, every_action: false },
    Effort { width: 2048, visits: 24, twins: 4, every_action: false },
    Effort { width: 1024, visits: 64, twins: 8, every_action: true },
    Effort { width: 16384, visits: 2048, twins: 128, every_action: true },
];

/// The witness that a generated board must have.
pub(crate) fn quick<const N: usize>(grid: &Grid<N>, course: &Course<N>) -> Option<Vec<Action>> {
    let mut meter = Budget::default().start();
    Beam::new(grid, course).search(&course.start, EFFORTS[0], &mut meter).ok()?
}

/// A witness from `play` on the first board, and then one for each other board.
pub(crate) fn witness<const N: usize>(
    grid: &Grid<N>,
    boards: &[Course<N>],
    play: &Play<N>,
    budget: &Budget,
) -> Solution {
    let (mut meter, mut actions) = (budget.start(), Vec::new());
    for (i, course) in boards.iter().enumerate() {
        match clear(grid, course, if i == 0 { play } else { &course.start }, &mut meter) {
            Ok(more) => actions.extend(more),
            Err(failure) => return *failure,
        }
    }
    let solution = Solution::new(Verdict::Solved, actions, meter.states());
    if boards.iter().all(|course| course.circuit.is_chase) {
        solution.without_par()
    } else {
        solution
    }
}

fn clear<const N: usize>(
    grid: &Grid<N>,
    course: &Course<N>,
    play: &Play<N>,
    meter: &mut BudgetTracker,
) -> Result<Vec<Action>, Box<Solution>> {
    let failure = |verdict, meter: &BudgetTracker, reason| {
        Box::new(Solution::new(verdict, Vec::new(), meter.states()).because(reason))
    };
    if !course.circuit.is_chase && (play.particles - reachable(grid, &course.board)).any() {
        return Err(failure(Verdict::Unsolvable, meter, "a particle is stranded"));
    }
    let beam = Beam::new(grid, course);
    for effort in EFFORTS {
        if let Some(actions) = beam.search(play, effort, meter)? {
            return Ok(actions);
        }
    }
    let reason = "no particle is stranded, but the planner finds no way to win";
    Err(failure(Verdict::Unknown, meter, reason))
}
