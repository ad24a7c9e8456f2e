//! The level generator: it builds rooms, adds hazards, and keeps the level if its par is in range.
//!
//! Pools store only seeds, so changing any random draw here changes `Lava-v0`.

mod difficulty;
mod floor;
mod furnish;

use bitgym_gym::{Bits, Budget, Generator, Grid, Level, Rng, Size, Split, Verdict, content_hash};

use self::difficulty::Difficulty;
pub(crate) use self::difficulty::{EASY, HARD, MEDIUM};
use self::floor::Floor;
use crate::board::{Board, Puzzle};
use crate::solve::{is_doomed, shortest_win};

/// A candidate is dropped if solving it takes more states than this.
const MAX_STATES: u64 = 200_000;

/// Generates the levels of one difficulty, on bitboards of `N` words.
pub(crate) struct LevelGenerator<const N: usize> {
    difficulty: &'static Difficulty,
    grid: Grid<N>,
}

impl<const N: usize> LevelGenerator<N> {
    pub(crate) fn new(difficulty: &'static Difficulty) -> Self {
        Self { difficulty, grid: Grid::new(difficulty.size) }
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
        let floor = Floor::new(&self.grid, self.difficulty, &mut rng)?;
        let puzzle = furnish::furnish(&self.grid, self.difficulty, &floor, rng)?;
        puzzle.check(&self.grid).ok().map(|()| puzzle.encode(&self.grid))
    }

    fn prove(&self, level: &Level) -> Option<u32> {
        let (puzzle, difficulty) =
            (Puzzle::decode(&self.grid, level.data()).ok()?, self.difficulty);
        let solve = |puzzle: &Puzzle<N>, max| {
            shortest_win(&self.grid, puzzle, max, &Budget::default().states(MAX_STATES))
        };
        if is_doomed(&self.grid, &puzzle, *difficulty.par.end()) {
            return None;
        }
        let par = solve(&puzzle, *difficulty.par.end()).par()?;
        if !difficulty.par.contains(&(par as usize)) {
            return None;
        }
        // Prefer levels whose fluids matter. If the board has a shorter win without them, every
        // shortest route that ignores the fluids loses.
        let dry = Board { lava: Bits::EMPTY, water: Bits::EMPTY, ..puzzle.board };
        let detour =
            || solve(&Puzzle { board: dry, ..puzzle }, par as usize - 1).verdict == Verdict::Solved;
        // The hash's low bits choose the split, so this draw uses the higher bits.
        ((self.content(level) >> 8) % 100 < difficulty.direct || detour()).then_some(par)
    }

    fn content(&self, level: &Level) -> u64 {
        let grid = self.grid.oriented_for(level.size());
        let puzzle = Puzzle::decode(&grid, level.data()).unwrap_or(Puzzle::empty(level.size()));
        let layers = puzzle.board.layers().into_iter().zip(0..);
        let entities = layers.flat_map(|(layer, entity)| layer.indices().map(move |i| (i, entity)));
        let tagged =
            entities.map(|(i, entity)| (grid.cell(i), u32::from(puzzle.timer(i)) << 8 | entity));
        content_hash(puzzle.size, tagged)
    }

    fn may_have_made(&self, level: &Level) -> bool {
        [self.size(), self.size().turned()].contains(&level.size())
    }

    fn pool(&self, split: Split) -> Option<&[u8]> {
        bitgym_levels::file(&format!("lava/pools/{}-{split}.pool", self.difficulty.name))
    }
}
