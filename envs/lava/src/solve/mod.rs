//! A shortest win.
//!
//! Walking changes nothing but where the player is: the fluids spread the same way whichever step
//! is taken. So the search ([`search`]) keeps each [`world`] once, with a bitboard of the cells where
//! the player can be in it, and takes all their steps in a few operations. It runs breadth first
//! under a limit on the length of the win, dropping cells from which even a game without fluids
//! and boxes cannot be won in time ([`reach`]). The limit rises until a win is found, or until it
//! has dropped nothing, which proves that there is none.

mod expand;
mod reach;
mod search;
mod store;
mod world;

use bitgym_gym::{Budget, Grid, Solution, Verdict};

use self::reach::Relaxed;
use self::search::{Ending, Search};
use crate::board::Plan;

/// A longer limit would take a large table and drop next to nothing, so the search has none then.
const LONGEST_LIMIT: usize = 1000;

/// A shortest win from the start of `plan`. It is called unsolvable if every win takes more than
/// `most` moves.
pub(crate) fn shortest_win<const N: usize>(
    grid: &Grid<N>,
    plan: &Plan<N>,
    most: usize,
    budget: &Budget,
) -> Solution {
    let mut meter = budget.start();
    let none = |states, reason| Solution::new(Verdict::Unsolvable, vec![], states).because(reason);
    let relaxed = Relaxed::new(grid, plan);
    let Some(mut lower_bound) = relaxed.earliest_win() else {
        return none(0, "walls cut the player off from an orb or from every goal");
    };
    let mut search = Search::new(&relaxed);
    let (mut limit, mut rise, mut last_work) = (lower_bound, 2, 0);
    while lower_bound <= most {
        limit = limit.min(most);
        let (is_limited, before) = (limit <= LONGEST_LIMIT, meter.states());
        let room = meter.spend(0, if is_limited { relaxed.reach_bytes(limit) } else { 0 });
        let reach = || is_limited.then(|| relaxed.reach(limit));
        match room.and_then(|()| search.run(reach().as_ref(), &mut meter)) {
            Ok(Ending::Won(actions)) => {
                return Solution::new(Verdict::Solved, actions, meter.states());
            }
            Ok(Ending::Exhausted) => break,
            Ok(Ending::Limited) => lower_bound = limit + 1,
            Err(unknown) => return unknown.with("lower_bound", lower_bound),
        }
        // Each round repeats the one before, which only pays if the work grows by a good factor.
        let work = meter.states() - before;
        if work < 2 * last_work {
            rise *= 2;
        } else if work > 6 * last_work {
            rise = (rise / 2).max(2);
        }
        (limit, last_work) = (limit + rise, work);
    }
    none(meter.states(), "no line of play wins")
}
