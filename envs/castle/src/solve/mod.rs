//! Par, which leaves the guards out, and a planner that does not.

mod planner;
mod route;
mod survey;

use bitgym_gym::{Budget, Solution, Verdict};

pub(crate) use self::planner::{plan, rehearse};
use self::route::Aim;
pub(crate) use self::survey::Survey;
use crate::rules::State;

/// A shortest raid from `state` with the guards left out.
pub(crate) fn par<const N: usize>(
    survey: &Survey<'_, N>,
    state: &State<N>,
    budget: &Budget,
) -> Solution {
    let mut meter = budget.start();
    let stops = match route::shortest(survey, state, Aim::Exit, &mut meter) {
        Ok(Some(stops)) => stops,
        Ok(None) => {
            let none = Solution::new(Verdict::Unsolvable, Vec::new(), meter.states());
            return none.because("a prisoner or the exit is cut off");
        }
        Err(unknown) => return *unknown,
    };
    let (mut alone, mut actions) = (*state, Vec::new());
    alone.dismiss_guards();
    for stop in stops {
        while let Some(action) = survey.step_toward(stop, &alone) {
            alone.advance(survey.grid, action, &mut ());
            actions.push(action);
        }
    }
    Solution::new(Verdict::Solved, actions, meter.states())
        .with("guards_left_out", state.on_duty.count_ones())
}
