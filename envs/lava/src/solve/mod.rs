//! The exact solver, which finds a shortest win.
//!
//! Walking changes only the player's cell: the fluids spread the same way whichever step is taken.
//! So the [`search`] stores each [`world`] state once, with a bitboard of the cells where the
//! player can be in it, and moves all those players at once. The search is breadth first under a
//! depth limit, and prunes cells from which even a game without fluids and boxes cannot be won in
//! time ([`winnable`]). The limit rises until a win is found, or until nothing was pruned, which
//! proves that there is no win.

mod doom;
mod expand;
mod search;
mod visited;
mod winnable;
mod world;

use bitgym_gym::{Budget, Grid, Solution, Verdict};

pub(crate) use self::doom::is_doomed;
use self::search::{LayeredSearch, SearchOutcome};
use self::winnable::RelaxedGame;
use crate::board::Puzzle;

/// Above this depth limit the pruning table is large and prunes little, so the search runs without.
const MAX_DEPTH_LIMIT: usize = 1000;

/// A shortest win from the start of `puzzle`. The verdict is unsolvable if every win takes more
/// than `max` moves.
pub(crate) fn shortest_win<const N: usize>(
    grid: &Grid<N>,
    puzzle: &Puzzle<N>,
    max: usize,
    budget: &Budget,
) -> Solution {
    let tracker = budget.start();
    let none =
        |states, reason: &str| Solution::new(Verdict::Unsolvable, vec![], states).because(reason);
    let relaxed = RelaxedGame::new(grid, puzzle);
    let Some(mut lower_bound) = relaxed.earliest_win() else {
        let Some(cell) = grid.cells(relaxed.cut_off()).next() else {
            return none(0, "no goal is left");
        };
        let thing = if puzzle.board.orbs.has(grid.index(cell)) { "orb" } else { "goal" };
        return none(0, &format!("walls cut the player off from the {thing} at {cell}"));
    };
    let mut search = LayeredSearch::new(&relaxed, tracker);
    let (mut limit, mut rise, mut last_work) = (lower_bound, 2, 0);
    while lower_bound <= max {
        limit = limit.min(max);
        let (is_limited, before) = (limit <= MAX_DEPTH_LIMIT, search.tracker.states());
        let room =
            search.tracker.spend(0, if is_limited { relaxed.winnable_bytes(limit) } else { 0 });
        let winnable = || is_limited.then(|| relaxed.winnable(limit));
        match room.and_then(|()| search.run(winnable().as_ref())) {
            Ok(SearchOutcome::Won(actions)) => {
                return Solution::new(Verdict::Solved, actions, search.tracker.states());
            }
            Ok(SearchOutcome::Exhausted) => break,
            Ok(SearchOutcome::Limited) => lower_bound = limit + 1,
            Err(unknown) => return unknown.with("lower_bound", lower_bound),
        }
        // Each iteration repeats the one before, so aim for the work to grow by a factor of 2 to 6.
        let work = search.tracker.states() - before;
        if work < 2 * last_work {
            rise *= 2;
        } else if work > 6 * last_work {
            rise = (rise / 2).max(2);
        }
        (limit, last_work) = (limit + rise, work);
    }
    none(search.tracker.states(), "no line of play wins")
}
