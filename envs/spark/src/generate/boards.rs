//! The generator of single boards.

use bitgym_gym::{Bits, Generator, Grid, Level, Rng, Size, Split, content_hash};

use super::layout::BoardBuilder;
use super::recipes::{self, Recipe};
use super::repair::Repairs;
use crate::board::{self, Board, BoardSettings, RECIPES};
use crate::rules::{BoardEnd, FASTER};
use crate::run::LoadedBoard;
use crate::solve;
use crate::state::STEP_TICKS;

/// A board that can be cleared in fewer steps than this is too easy.
const MIN_PAR: usize = 18;
/// On a board with only a gold spark, the planner must score at least this much.
const MIN_CHASE_SCORE: u32 = 300;

/// What the boards of one pool are generated from.
pub(super) struct PoolRecipe {
    pub name: String,
    pub recipe: Recipe,
    settings: BoardSettings,
}

impl PoolRecipe {
    fn new(name: String, (recipe, index): (Recipe, Option<usize>), stage: usize) -> Self {
        let bonus = stage > 0 && recipes::is_bonus(stage);
        let (seconds, stage, index) = (recipe.seconds, stage as u8, index.map(|index| index as u8));
        Self { name, recipe, settings: BoardSettings { seconds, stage, bonus, recipe: index } }
    }

    pub(super) fn stage(stage: usize) -> Self {
        Self::new(format!("stage{stage}"), recipes::of_stage(stage), stage)
    }

    /// A difficulty or a recipe.
    pub(super) fn named(name: &str) -> Self {
        let index = RECIPES.iter().position(|&known| known == name);
        let recipe = match (name, index) {
            (_, Some(index)) => recipes::NAMED[index],
            ("medium", _) => recipes::MEDIUM,
            ("hard", _) => recipes::HARD,
            _ => recipes::EASY,
        };
        Self::new(name.into(), (recipe, index), 0)
    }
}

/// Generates the boards of one pool, on bitboards of `N` words.
pub(super) struct LevelGenerator<const N: usize> {
    spec: PoolRecipe,
    pub grid: Grid<N>,
}

impl<const N: usize> LevelGenerator<N> {
    pub(super) fn new(spec: PoolRecipe) -> Self {
        Self { grid: Grid::new(spec.recipe.size), spec }
    }

    pub(super) fn board(&self, seed: u64) -> Option<(Board<N>, Repairs)> {
        let PoolRecipe { name, recipe, settings } = &self.spec;
        // Two stages with one recipe must not have the same boards.
        let rng = Rng::new(name.bytes().map(u64::from).fold(seed, Rng::derive));
        let mut builder = BoardBuilder::lay_out(&self.grid, recipe, *settings, rng)?;
        let repairs = builder.repair()?;
        builder.populate(recipe)?;
        Some((builder.board, repairs))
    }

    /// Decodes a level's board, on a grid that fits it even if the board is rotated.
    fn read(&self, level: &Level) -> Option<(Grid<N>, Board<N>)> {
        let grid = self.grid.oriented_for(level.size());
        Some((grid, Board::all(&grid, level.data()).ok()?.pop()?))
    }

    /// Plays `actions`, and returns how the board ends and the score.
    fn play(
        &self,
        loaded: &LoadedBoard<N>,
        mut actions: impl Iterator<Item = u16>,
    ) -> (Option<BoardEnd>, u32) {
        let mut play = loaded.start;
        let end =
            actions.find_map(|action| play.advance(&self.grid, &loaded.circuit, action, &mut ()));
        (end, play.score)
    }
}

impl<const N: usize> Generator for LevelGenerator<N> {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn size(&self) -> Size {
        self.spec.recipe.size
    }

    fn propose(&self, seed: u64) -> Option<Level> {
        Some(board::level(&[(self.size(), self.board(seed)?.0.encode(&self.grid))]))
    }

    fn prove(&self, level: &Level) -> Option<u32> {
        let loaded =
            LoadedBoard::new(&self.grid, Board::all(&self.grid, level.data()).ok()?.pop()?);
        let idle =
            |action| self.play(&loaded, std::iter::repeat(action)).0 == Some(BoardEnd::Cleared);
        let witness = (!idle(0) && !idle(FASTER)).then(|| solve::quick(&self.grid, &loaded))??;
        let fits = self.spec.recipe.needs_fast_speed
            || witness.len() <= (loaded.circuit.ticks / STEP_TICKS[1]).into();
        match loaded.circuit.is_chase {
            true => (self.play(&loaded, witness.into_iter()).1 >= MIN_CHASE_SCORE).then_some(0),
            false => (fits && witness.len() >= MIN_PAR).then_some(witness.len() as u32),
        }
    }

    fn content(&self, level: &Level) -> u64 {
        self.read(level).map_or(0, |(grid, board)| content(&grid, &board))
    }

    fn may_have_made(&self, level: &Level) -> bool {
        let has_the_particles =
            |(_, board): (_, Board<N>)| board.particles.count() == self.spec.recipe.particles;
        [self.size(), self.size().turned()].contains(&level.size())
            && self.read(level).is_some_and(has_the_particles)
    }

    fn pool(&self, split: Split) -> Option<&[u8]> {
        shipped(self.name(), split)
    }
}

pub(super) fn shipped(name: &str, split: Split) -> Option<&'static [u8]> {
    bitgym_levels::file(&format!("spark/pools/{name}-{split}.pool"))
}

/// The hash that decides a board's split. It leaves out slants, directions and via numbers, so that
/// a rotated or mirrored board has the same hash.
pub(super) fn content<const N: usize>(grid: &Grid<N>, board: &Board<N>) -> u64 {
    let layers = [
        board.walls & grid.rectangle(bitgym_gym::Cell::new(0, 0), board.size),
        board.switches(),
        board.particles,
        Bits::union(board.diodes),
        Bits::union(board.vias),
        board.capacitor_cells(),
        Bits::single(board.start.index()),
    ];
    let cells = |(layer, thing)| grid.cells(layer).map(move |cell| (cell, thing));
    content_hash(board.size, layers.into_iter().zip(0..).flat_map(cells))
}

#[cfg(test)]
mod tests {
    use bitgym_gym::Pool;

    use super::*;
    use crate::reach::reachable;

    /// With `--nocapture` it prints the table of `docs/spark.md`.
    #[test]
    fn repair_leaves_nothing_stranded_and_seldom_moves_a_particle() {
        for name in ["easy", "medium", "hard"].into_iter().chain(RECIPES) {
            let generator = LevelGenerator::<5>::new(PoolRecipe::named(name));
            let pool = Pool::from_bytes(generator.pool(Split::Train).unwrap()).unwrap();
            let (mut repaired, mut switches, mut moved) = (0, 0, 0);
            for &(seed, _) in &pool.entries()[..1000] {
                let (board, repairs) = generator.board(seed).unwrap();
                assert!((board.particles - reachable(&generator.grid, &board)).is_empty());
                assert_eq!(board.particles.count(), generator.spec.recipe.particles);
                let laid = generator.spec.recipe.switches;
                assert_eq!(board.switches().count(), laid + repairs.switches_added);
                repaired += usize::from(repairs.switches_added > 0);
                switches += repairs.switches_added;
                moved += usize::from(repairs.particles_moved > 0);
            }
            println!("{name}: {switches} switches on {repaired} of 1000 boards, moves on {moved}");
            assert!(moved <= repaired / 2, "{name}");
        }
    }
}
