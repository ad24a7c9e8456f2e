//! The solver for par, which ignores the guards, and the planner, which plays against them.

mod maps;
mod planner;
mod route;

use bitgym_gym::{Budget, Solution, Verdict};

pub(crate) use self::maps::DistanceMaps;
pub(crate) use self::planner::{plan, planner_wins};
use self::route::RouteGoal;
use crate::rules::State;

/// A shortest win from `state` if there were no guards.
pub(crate) fn par<const N: usize>(
    maps: &DistanceMaps<'_, N>,
    state: &State<N>,
    budget: &Budget,
) -> Solution {
    let mut tracker = budget.start();
    let stops = match route::shortest(maps, state, RouteGoal::Exit, &mut tracker) {
        Ok(Some(stops)) => stops,
        Ok(None) => {
            let none = Solution::new(Verdict::Unsolvable, Vec::new(), tracker.states());
            return none.because("a prisoner or the exit is cut off");
        }
        Err(unknown) => return *unknown,
    };
    let (mut alone, mut actions) = (*state, Vec::new());
    alone.remove_guards();
    for stop in stops {
        while let Some(action) = maps.step_toward(stop, &alone) {
            alone.advance(maps.grid, action, &mut ());
            actions.push(action);
        }
    }
    Solution::new(Verdict::Solved, actions, tracker.states())
        .with("guards_left_out", state.alive.count_ones())
}
