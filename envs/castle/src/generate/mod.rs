//! The level generator: it builds wings of rooms that unlock one after another, and keeps the
//! castle if the planner escapes from it.
//!
//! Pools store only seeds, so changing any random draw here changes `Castle-v0`.

mod difficulty;
mod furnish;
mod lattice;
mod wings;

use bitgym_gym::{Budget, Generator, Level, Rng, Size, Source, Split, content_hash};

use self::difficulty::Difficulty;
pub(crate) use self::difficulty::{EASY, EXPERT, HARD, MEDIUM};
use self::lattice::Lattice;
use self::wings::Wings;
use crate::board::FloorPlan;
use crate::prover;
use crate::rules::State;
use crate::solve::{self, DistanceMaps};

/// Generates the castles of one difficulty, on bitboards of `N` words.
pub(crate) struct LevelGenerator<const N: usize> {
    difficulty: &'static Difficulty,
    lattice: Lattice<N>,
}

impl<const N: usize> LevelGenerator<N> {
    pub(crate) fn source(difficulty: &'static Difficulty) -> Source {
        let lattice = Lattice::new(difficulty.size);
        Source::pools(Self { difficulty, lattice }, difficulty.max_steps)
    }
}

impl<const N: usize> Generator for LevelGenerator<N> {
    fn name(&self) -> &str {
        self.difficulty.name
    }

    fn size(&self) -> Size {
        self.difficulty.size
    }

    fn propose(&self, seed: u64) -> Option<Level> {
        let mut rng = Rng::new(seed);
        let wings = Wings::new(&self.lattice, self.difficulty, &mut rng)?;
        Some(furnish::furnish(self.difficulty, wings, &mut rng)?.encode(&self.lattice.grid))
    }

    fn prove(&self, level: &Level) -> Option<u32> {
        let grid = &self.lattice.grid;
        let plan = FloorPlan::decode(grid, level.data()).ok();
        let plan = plan.filter(|plan| prover::rejection(grid, plan).is_none())?;
        let mut start = State::new(grid, &plan);
        start.seed = self.content(level);
        let maps = DistanceMaps::new(grid, &start);
        let par = solve::par(&maps, &start, &Budget::default()).par()?;
        let is_good = self.difficulty.par.contains(&par);
        (is_good && solve::planner_wins(&maps, &start, self.difficulty.max_steps)).then_some(par)
    }

    fn content(&self, level: &Level) -> u64 {
        let grid = self.lattice.grid.oriented_for(level.size());
        let plan = FloorPlan::decode(&grid, level.data());
        let layers = plan.into_iter().flat_map(|plan| plan.layers()).zip(0..);
        let cells = |(layer, thing)| grid.cells(layer).map(move |cell| (cell, thing));
        content_hash(level.size(), layers.flat_map(cells))
    }

    fn may_have_made(&self, level: &Level) -> bool {
        [self.size(), self.size().turned()].contains(&level.size())
    }

    fn pool(&self, split: Split) -> Option<&[u8]> {
        bitgym_levels::file(&format!("castle/pools/{}-{split}.pool", self.difficulty.name))
    }
}
