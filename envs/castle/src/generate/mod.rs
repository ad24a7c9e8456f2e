//! Generated castles: wings of rooms that open one after another, kept if the planner gets out.
//!
//! Every draw here is part of the definition of `Castle-v0`, since pools store only seeds.

mod furnish;
mod site;
mod wings;

use std::ops::RangeInclusive;

use bitgym_gym::{Budget, Generator, Level, Rng, Size, Split, content_hash};

use self::site::Site;
use self::wings::Wings;
use crate::board::Plan;
use crate::prover;
use crate::rules::State;
use crate::solve::{self, Survey};

/// What makes a difficulty.
pub(crate) struct Recipe {
    name: &'static str,
    size: Size,
    prisoners: usize,
    keys: usize,
    guards: usize,
    pub max_steps: u32,
    par: RangeInclusive<u32>,
    rooms: RangeInclusive<usize>,
    /// The longest side of a great hall, and of any other room.
    hall: usize,
    chamber: usize,
    /// How many passages are added to the tree of rooms. Each makes a loop.
    loops: RangeInclusive<usize>,
}

pub(crate) static EASY: Recipe = Recipe {
    name: "easy",
    size: Size::new(15, 11),
    prisoners: 1,
    keys: 1,
    guards: 1,
    max_steps: 256,
    par: 20..=45,
    rooms: 3..=4,
    hall: 5,
    chamber: 5,
    loops: 1..=2,
};

pub(crate) static MEDIUM: Recipe = Recipe {
    name: "medium",
    size: Size::new(17, 13),
    prisoners: 1,
    keys: 2,
    guards: 2,
    max_steps: 384,
    par: 45..=100,
    rooms: 4..=6,
    hall: 7,
    chamber: 5,
    loops: 1..=2,
};

pub(crate) static HARD: Recipe = Recipe {
    name: "hard",
    size: Size::new(19, 17),
    prisoners: 2,
    keys: 2,
    guards: 4,
    max_steps: 640,
    par: 75..=170,
    rooms: 6..=8,
    hall: 7,
    chamber: 5,
    loops: 2..=3,
};

pub(crate) static EXPERT: Recipe = Recipe {
    name: "expert",
    size: Size::new(31, 23),
    prisoners: 4,
    keys: 4,
    guards: 8,
    max_steps: 2000,
    par: 180..=500,
    rooms: 12..=15,
    hall: 11,
    chamber: 7,
    loops: 4..=6,
};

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
