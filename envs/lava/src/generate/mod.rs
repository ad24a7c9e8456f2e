//! Generated levels: a floor of rooms, furnished with hazards, and kept if the solver likes it.
//!
//! Every draw here is part of the definition of `Lava-v0`, since pools store only seeds.

mod floor;
mod furnish;

use std::ops::RangeInclusive;

use bitgym_gym::{Bits, Budget, Generator, Grid, Level, Rng, Size, Split, Verdict, content_hash};

use self::floor::Floor;
use crate::board::{Board, Plan};
use crate::solve::shortest_win;

/// A candidate that takes more states than this to settle is dropped.
const STATES: u64 = 200_000;

/// What makes a difficulty.
pub(crate) struct Recipe {
    name: &'static str,
    size: Size,
    par: RangeInclusive<usize>,
    /// A room is divided while it has more cells than a number drawn from here.
    room_area: RangeInclusive<usize>,
    orbs: RangeInclusive<usize>,
    /// How many sources of lava there are.
    lava: RangeInclusive<usize>,
    /// The percentage of levels with water.
    water: usize,
    /// The percentage of sources that start behind a dam.
    dammed: usize,
    dam_timer: RangeInclusive<usize>,
    /// How many gates, loose boxes and cracks are added.
    extras: RangeInclusive<usize>,
    /// The percentage that is kept of the levels whose fluids do not lengthen the shortest win.
    direct: u64,
}

pub(crate) static EASY: Recipe = Recipe {
    name: "easy",
    size: Size::new(8, 8),
    par: 8..=20,
    room_area: 14..=36,
    orbs: 0..=2,
    lava: 1..=1,
    water: 45,
    dammed: 50,
    dam_timer: 2..=8,
    extras: 1..=3,
    direct: 3,
};

pub(crate) static MEDIUM: Recipe = Recipe {
    name: "medium",
    size: Size::new(12, 10),
    par: 18..=40,
    room_area: 16..=40,
    orbs: 1..=2,
    lava: 1..=2,
    water: 55,
    dammed: 80,
    dam_timer: 4..=18,
    extras: 2..=4,
    direct: 3,
};

pub(crate) static HARD: Recipe = Recipe {
    name: "hard",
    size: Size::new(16, 12),
    par: 35..=64,
    room_area: 16..=44,
    orbs: 2..=3,
    lava: 1..=3,
    water: 65,
    dammed: 95,
    dam_timer: 8..=32,
    extras: 3..=5,
    direct: 2,
};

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

/// One of `cells`, each as likely as any other.
fn pick<const N: usize>(rng: &mut Rng, cells: Bits<N>) -> Option<Bits<N>> {
    cells.choose(rng).map(Bits::single)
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
