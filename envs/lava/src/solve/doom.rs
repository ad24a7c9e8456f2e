//! A quick proof that the lava leaves no win, which spares the generator many of its searches.
//!
//! It follows all lines of play at once. The player, the boxes and the water are taken to be in
//! every cell where they may be, and the lava only where it must be.

use bitgym_gym::{Bits, Dir, Grid};

use super::winnable::RelaxedGame;
use crate::board::Puzzle;

/// If this is true, `puzzle` has no win in `max` moves. If it is false, it may still have none.
pub(crate) fn is_doomed<const N: usize>(grid: &Grid<N>, puzzle: &Puzzle<N>, max: usize) -> bool {
    let (relaxed, start) = (RelaxedGame::new(grid, puzzle), &puzzle.board);
    let mut players = vec![Bits::EMPTY; relaxed.subsets()];
    players[relaxed.subset(start.orbs)] = start.player;
    let (mut boxes, mut water, mut lava) = (start.boxes, start.water, start.lava);
    // A deadly cell has lava or a wall. Lava that water may have touched is only known to be that.
    let (mut deadly, mut touched) = (lava, water);
    for moves in 0..max {
        let (open, anywhere) = (relaxed.open_after(moves), Bits::union(players.iter().copied()));
        let pushed = Dir::ALL.map(|dir| {
            let (mut row, mut reached) = (grid.shift(anywhere, dir), Bits::EMPTY);
            while row.meets(boxes) {
                row = grid.shift(row & boxes, dir) & open;
                reached |= row;
            }
            reached
        });
        boxes |= Bits::union(pushed);
        // Taking an orb leads to a lower subset, which this move has already updated.
        for subset in 0..players.len() {
            let entered = grid.beside(players[subset]) & (open - deadly);
            players[subset] = entered;
            relaxed.orbs_of(subset).for_each(|(orb, rest)| players[rest] |= entered & orb);
        }
        if players[0].meets(start.goals) {
            return false;
        }
        let floor = open | start.cracked;
        let wet = grid.beside(water) & floor;
        (lava, deadly, touched) = (lava - boxes - wet, deadly - boxes, touched | wet);
        let hot = grid.beside(lava) & (floor - boxes);
        (lava, deadly) = (lava | (hot - touched), deadly | hot);
        water = (water | wet) - deadly;
        players.iter_mut().for_each(|cells| *cells -= deadly);
    }
    true
}

#[cfg(test)]
mod tests {
    use bitgym_gym::{Budget, Generator, Verdict};

    use super::*;
    use crate::generate::{EASY, LevelGenerator, MEDIUM};
    use crate::solve::shortest_win;

    #[test]
    fn a_level_that_can_be_won_is_never_doomed() {
        for (difficulty, seeds) in [(&EASY, 6000), (&MEDIUM, 1500)] {
            let (generator, grid) =
                (LevelGenerator::<2>::new(difficulty), Grid::<2>::new(difficulty.size));
            let (max, mut doomed) = (*difficulty.par.end(), 0);
            for level in (0..seeds).filter_map(|seed| generator.propose(seed)) {
                let puzzle = Puzzle::decode(&grid, level.data()).unwrap();
                let solution = shortest_win(&grid, &puzzle, max, &Budget::default().states(20_000));
                match solution.par() {
                    Some(par) => assert!(!is_doomed(&grid, &puzzle, par as usize), "{level:?}"),
                    None if solution.verdict == Verdict::Unsolvable => {
                        doomed += u64::from(is_doomed(&grid, &puzzle, max));
                    }
                    None => {}
                }
            }
            assert!(doomed > seeds / 20, "{doomed}");
        }
    }
}
