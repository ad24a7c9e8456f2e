//! Generated castles: wings of rooms that open one after another, kept if the planner gets out.
//!
//! Every draw here is part of the definition of `Castle-v0`, since pools store only seeds.

mod difficulty;
mod furnish;
mod site;
mod wings;

use bitgym_gym::{Budget, Generator, Level, Rng, Size, Split, content_hash};

use self::difficulty::Recipe;
pub(crate) use self::difficulty::{EASY, EXPERT, HARD, MEDIUM};
use self::site::Site;
use self::wings::Wings;
use crate::board::Plan;
use crate::prover;
use crate::rules::State;
use crate::solve::{self, Survey};

/// Builds the castles of one recipe, on bitboards of `N` words.
pub(crate) struct Architect<const N: usize> {
    recipe: &'static Recipe,
    site: Site<N>,
}

impl<const N: usize> Architect<N> {
    pub(crate) fn new(recipe: &'static Recipe) -> Self {
        Self { recipe, site: Site::new(recipe.size) }
    }
}

impl<const N: usize> Generator for Architect<N> {
    fn name(&self) -> &str {
        self.recipe.name
    }

    fn size(&self) -> Size {
        self.recipe.size
    }

    fn propose(&self, seed: u64) -> Option<Level> {
        let mut rng = Rng::new(seed);
        let wings = Wings::new(&self.site, self.recipe, &mut rng)?;
        Some(furnish::furnish(&self.site, self.recipe, wings, &mut rng)?.encode(&self.site.grid))
    }

    fn prove(&self, level: &Level) -> Option<u32> {
        let grid = &self.site.grid;
        let plan = Plan::decode(grid, level.data()).ok();
        let plan = plan.filter(|plan| prover::rejection(grid, plan).is_none())?;
        let mut start = State::new(grid, &plan);
        start.seed = self.content(level);
        let survey = Survey::new(grid, &start);
        let par = solve::par(&survey, &start, &Budget::default()).par()?;
        let is_good = self.recipe.par.contains(&par);
        (is_good && solve::rehearse(&survey, &start, self.recipe.max_steps)).then_some(par)
    }

    fn content(&self, level: &Level) -> u64 {
        let grid = self.site.grid.oriented_for(level.size());
        let plan = Plan::decode(&grid, level.data());
        let layers = plan.into_iter().flat_map(|plan| plan.layers()).zip(0..);
        let cells = |(layer, thing)| grid.cells(layer).map(move |cell| (cell, thing));
        content_hash(level.size(), layers.flat_map(cells))
    }

    fn may_have_made(&self, level: &Level) -> bool {
        [self.size(), self.size().turned()].contains(&level.size())
    }

    fn pool(&self, split: Split) -> Option<&[u8]> {
        bitgym_levels::file(&format!("castle/pools/{}-{split}.pool", self.recipe.name))
    }
}
