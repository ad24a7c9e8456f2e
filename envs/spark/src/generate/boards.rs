//! The generator of single boards.

use bitgym_gym::{Bits, Generator, Grid, Level, Rng, Size, Split, content_hash};

use super::layout::Draft;
use super::recipes::{self, Recipe};
use super::repair::Repairs;
use crate::board::{self, Board, Facts, RECIPES};
use crate::rules::{Ending, FASTER};
use crate::run::Course;
use crate::solve;
use crate::state::PACES;

/// A board whose witness has fewer steps is over before it is a game.
const SHORTEST: usize = 18;
/// The witness of a chase must score as much.
const LEAST_CHASE_SCORE: u32 = 300;

/// One kind of board.
pub(super) struct Order {
    pub name: String,
    pub recipe: Recipe,
    facts: Facts,
}

impl Order {
    fn new(name: String, (recipe, index): (Recipe, Option<usize>), stage: usize) -> Self {
        let bonus = stage > 0 && recipes::is_bonus(stage);
        let (stage, index) = (stage as u8, index.map(|index| index as u8));
        Self { name, recipe, facts: Facts { seconds: recipe.seconds, stage, bonus, recipe: index } }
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

/// Makes the boards of one order, on bitboards of `N` words.
pub(super) struct Press<const N: usize> {
    order: Order,
    pub grid: Grid<N>,
}

impl<const N: usize> Press<N> {
    pub(super) fn new(order: Order) -> Self {
        Self { grid: Grid::new(order.recipe.size), order }
    }

    pub(super) fn board(&self, seed: u64) -> Option<(Board<N>, Repairs)> {
        let Order { name, recipe, facts } = &self.order;
        // Two stages with one recipe must not have the same boards.
        let rng = Rng::new(name.bytes().map(u64::from).fold(seed, Rng::derive));
        let mut draft = Draft::lay_out(&self.grid, recipe, *facts, rng)?;
        let repairs = draft.repair()?;
        draft.populate(recipe)?;
        Some((draft.board, repairs))
    }

    /// The board of a level, and a grid that it lies on even if it is turned.
    fn read(&self, level: &Level) -> Option<(Grid<N>, Board<N>)> {
        let grid = self.grid.oriented_for(level.size());
        Some((grid, Board::all(&grid, level.data()).ok()?.pop()?))
    }

    /// How a board ends under these actions, and the score.
    fn play(
        &self,
        course: &Course<N>,
        mut actions: impl Iterator<Item = u16>,
    ) -> (Option<Ending>, u32) {
        let mut play = course.start;
        (
            actions.find_map(|action| play.advance(&self.grid, &course.circuit, action, &mut ())),
            play.score,
        )
    }
}

impl<const N: usize> Generator for Press<N> {
    fn name(&self) -> &str {
        &self.order.name
    }

    fn size(&self) -> Size {
        self.order.recipe.size
    }

    fn propose(&self, seed: u64) -> Option<Level> {
        Some(board::level(&[(self.size(), self.board(seed)?.0.encode(&self.grid))]))
    }

    fn prove(&self, level: &Level) -> Option<u32> {
        let course = Course::new(&self.grid, Board::all(&self.grid, level.data()).ok()?.pop()?);
        let idle =
            |action| self.play(&course, std::iter::repeat(action)).0 == Some(Ending::Cleared);
        let witness = (!idle(0) && !idle(FASTER)).then(|| solve::quick(&self.grid, &course))??;
        let fits = self.order.recipe.needs_haste
            || witness.len() <= (course.circuit.ticks / PACES[1]).into();
        match course.circuit.is_chase {
            true => (self.play(&course, witness.into_iter()).1 >= LEAST_CHASE_SCORE).then_some(0),
            false => (fits && witness.len() >= SHORTEST).then_some(witness.len() as u32),
        }
    }

    fn content(&self, level: &Level) -> u64 {
        self.read(level).map_or(0, |(grid, board)| content(&grid, &board))
    }

    fn may_have_made(&self, level: &Level) -> bool {
        let has_the_particles =
            |(_, board): (_, Board<N>)| board.particles.count() == self.order.recipe.particles;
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

/// Slants, arrows, headings and the numbers of vias are left out, since a turn changes them.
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
            let press = Press::<5>::new(Order::named(name));
            let pool = Pool::from_bytes(press.pool(Split::Train).unwrap()).unwrap();
            let (mut repaired, mut switches, mut moved) = (0, 0, 0);
            for &(seed, _) in &pool.entries()[..1000] {
                let (board, repairs) = press.board(seed).unwrap();
                assert!((board.particles - reachable(&press.grid, &board)).is_empty());
                assert_eq!(board.particles.count(), press.order.recipe.particles);
                let laid = press.order.recipe.switches;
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
