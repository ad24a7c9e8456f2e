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

#[cfg(test)]
mod tests {
    use bitgym_gym::{Registry, Start, Status};

    use super::*;
    use crate::board::Board;

    /// The steps over par of a far wider search's wins, on the first `boards` of a test split.
    fn wide_search(difficulty: &str, boards: usize) -> Vec<i64> {
        let game = Registry::new().with(crate::Spark).task("spark").unwrap();
        let task = game.options([("difficulty", difficulty), ("split", "test")]).build().unwrap();
        let mut env = task.env(0);
        let play = |index| {
            let level = task.level(index).unwrap();
            let grid = Grid::<3>::new(level.size());
            let board = LoadedBoard::new(&grid, Board::all(&grid, level.data()).unwrap().remove(0));
            let (beam, mut tracker) = (BeamSearch::new(&grid, &board), Budget::default().start());
            let config = BeamConfig { width: 4096, visits: 64, per_step: 8, every_action: true };
            let actions = beam.search(&board.start, config, &mut tracker).ok()??;
            env.reset(Start::next().on_level(index)).unwrap();
            actions.iter().for_each(|&action| _ = env.step(action).unwrap());
            assert_eq!(env.episode().status, Status::Won);
            let excess = actions.len() as i64 - i64::from(level.par().unwrap());
            assert_eq!(env.episode().excess(), Some(excess));
            Some(excess)
        };
        (0..boards).filter_map(play).collect()
    }

    /// With `BOARDS=200` and `--nocapture`, it prints the figures in `docs/spark.md`.
    #[test]
    fn a_wide_search_wins_under_par() {
        let boards = std::env::var("BOARDS").map_or(4, |count| count.parse().unwrap());
        let beaten = ["easy", "medium", "hard"].map(|difficulty| {
            let saved = wide_search(difficulty, boards).into_iter().map(|excess| -excess);
            let saved = Vec::from_iter(saved.filter(|&steps| steps > 0));
            let (total, most) = (saved.iter().sum::<i64>(), saved.iter().max().unwrap_or(&0));
            println!("{difficulty}: {} of {boards} under par, by {total} steps in all and {most} at most", saved.len());
            saved.len()
        });
        assert_ne!(beaten, [0; 3]);
    }
}
