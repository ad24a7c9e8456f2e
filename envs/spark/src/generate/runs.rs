//! Whole runs, put together from the pools of the stages.

use std::sync::OnceLock;

use bitgym_gym::{Generator, Grid, Level, Pool, Rng, Size, Split};

use super::boards::{LevelGenerator, PoolRecipe, content, shipped};
use crate::board::{self, Board, STAGES};
use crate::run::LoadedBoard;
use crate::solve;

/// The number of 64-bit words in a bitboard of a run's largest board.
const N: usize = 5;

pub(super) struct RunGenerator {
    grid: Grid<N>,
    stages: Vec<LevelGenerator<N>>,
    /// For each split, the pool of each stage.
    pools: [OnceLock<Option<Vec<Pool>>>; 3],
}

impl RunGenerator {
    pub(super) fn new() -> Self {
        let stages =
            Vec::from_iter((1..=STAGES).map(|stage| LevelGenerator::new(PoolRecipe::stage(stage))));
        let grid = Grid::new(Size::around(stages.iter().map(Generator::size)));
        Self { grid, stages, pools: Default::default() }
    }

    fn boards(&self, level: &Level) -> Vec<Board<N>> {
        Board::all(&self.grid, level.data()).unwrap_or_default()
    }
}

impl Generator for RunGenerator {
    fn name(&self) -> &str {
        "run"
    }

    fn size(&self) -> Size {
        self.grid.size()
    }

    /// An even seed takes all its boards from the train split, and an odd one from the held-out
    /// split of that seed.
    fn propose(&self, seed: u64) -> Option<Level> {
        let split = if seed.is_multiple_of(2) { Split::Train } else { Split::held_out_at(seed) };
        let mut rng = Rng::new(seed);
        let pool = |stage: &LevelGenerator<N>| Pool::from_bytes(stage.pool(split)?).ok();
        let pools =
            self.pools[split as usize].get_or_init(|| self.stages.iter().map(pool).collect());
        let boards = self.stages.iter().zip(pools.as_ref()?).map(|(stage, pool)| {
            let &(seed, _) = pool.entries().get(rng.below(pool.entries().len()))?;
            Some((stage.size(), stage.board(seed)?.0.encode(&stage.grid)))
        });
        Some(board::level(&boards.collect::<Option<Vec<_>>>()?))
    }

    fn prove(&self, level: &Level) -> Option<u32> {
        let witness = |board| solve::quick(&self.grid, &LoadedBoard::new(&self.grid, board));
        self.boards(level).into_iter().map(|board| Some(witness(board)?.len() as u32)).sum()
    }

    /// The low bits, which decide the split, are those of the first board's hash.
    fn content(&self, level: &Level) -> u64 {
        let contents = self.boards(level).into_iter().map(|board| content(&self.grid, &board));
        contents.reduce(|all, next| Rng::derive(all, next) & !0xff | all & 0xff).unwrap_or(0)
    }

    /// Only whole runs match. The boards of a run are looked up in the stages' own pools.
    fn may_have_made(&self, level: &Level) -> bool {
        board::single_boards(level).is_ok_and(|boards| boards.len() == STAGES)
    }

    fn pool(&self, split: Split) -> Option<&[u8]> {
        shipped(self.name(), split)
    }
}
