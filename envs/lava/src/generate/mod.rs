//! Generated levels: a floor of rooms, furnished with hazards, and kept if the solver likes it.
//!
//! Every draw here is part of the definition of `Lava-v0`, since pools store only seeds.

mod difficulty;
mod floor;
mod furnish;

use bitgym_gym::{Bits, Budget, Generator, Grid, Level, Rng, Size, Split, Verdict, content_hash};

use self::difficulty::Recipe;
pub(crate) use self::difficulty::{EASY, HARD, MEDIUM};
use self::floor::Floor;
use crate::board::{Board, Plan};
use crate::solve::shortest_win;

/// A candidate that takes more states than this to settle is dropped.
const STATES: u64 = 200_000;

/// Builds the levels of one recipe, on bitboards of `N` words.
pub(crate) struct Mason<const N: usize> {
    recipe: &'static Recipe,
    grid: Grid<N>,
}

impl<const N: usize> Mason<N> {
    pub(crate) fn new(recipe: &'static Recipe) -> Self {
        Self { recipe, grid: Grid::new(recipe.size) }
    }
}

impl<const N: usize> Generator for Mason<N> {
    fn name(&self) -> &str {
        self.recipe.name
    }

    fn size(&self) -> Size {
        self.recipe.size
    }

    fn propose(&self, seed: u64) -> Option<Level> {
        let mut rng = Rng::new(seed);
        let floor = Floor::new(&self.grid, self.recipe, &mut rng)?;
        let plan = furnish::furnish(&self.grid, self.recipe, &floor, rng)?;
        plan.check(&self.grid).ok().map(|()| plan.encode(&self.grid))
    }

    fn prove(&self, level: &Level) -> Option<u32> {
        let (plan, recipe) = (Plan::decode(&self.grid, level.data()).ok()?, self.recipe);
        let solve = |plan: &Plan<N>, most| {
            shortest_win(&self.grid, plan, most, &Budget::default().states(STATES))
        };
        let par = solve(&plan, *recipe.par.end()).par()?;
        if !recipe.par.contains(&(par as usize)) {
            return None;
        }
        // If the board without its fluids has a shorter win, then every shortest route that
        // ignores them loses, however its ties are broken.
        let dry = Board { lava: Bits::EMPTY, water: Bits::EMPTY, ..plan.board };
        let detour =
            || solve(&Plan { board: dry, ..plan }, par as usize - 1).verdict == Verdict::Solved;
        // The low bits of the hash choose the split.
        ((self.content(level) >> 8) % 100 < recipe.direct || detour()).then_some(par)
    }

    fn content(&self, level: &Level) -> u64 {
        let grid = self.grid.oriented_for(level.size());
        let plan = Plan::decode(&grid, level.data()).unwrap_or(Plan::empty(level.size()));
        let layers = plan.board.layers().into_iter().zip(0..);
        let things = layers.flat_map(|(layer, thing)| layer.indices().map(move |i| (i, thing)));
        let tagged = things.map(|(i, thing)| (grid.cell(i), u32::from(plan.timer(i)) << 8 | thing));
        content_hash(plan.size, tagged)
    }

    fn may_have_made(&self, level: &Level) -> bool {
        [self.size(), self.size().turned()].contains(&level.size())
    }

    fn pool(&self, split: Split) -> Option<&[u8]> {
        bitgym_levels::file(&format!("lava/pools/{}-{split}.pool", self.recipe.name))
    }
}
