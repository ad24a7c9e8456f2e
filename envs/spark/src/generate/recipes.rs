//! The generator's parameters for each difficulty, stage and named recipe.

use bitgym_gym::Size;

use crate::board::STAGES;
use crate::board::SparkKind::{self, Arc, Drone, Gold, Hunter};

/// How the walls, diodes and vias are laid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Terrain {
    Scattered,
    /// Six closed rooms, which the vias join in a ring.
    Chambers,
    /// Blocks of wall, with a diode between any two crossings.
    Streets,
}

/// Where the particles go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Placement {
    Anywhere,
    /// Each particle has a capacitor on every side.
    Guarded,
    /// Each particle can only be reached by the switches that earlier particles leave behind.
    Chained,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Recipe {
    pub size: Size,
    pub seconds: u16,
    /// If false, the board must be clearable in time at normal speed.
    pub needs_fast_speed: bool,
    pub terrain: Terrain,
    pub placement: Placement,
    pub particles: usize,
    /// Repair may add more.
    pub switches: usize,
    /// The number of straight walls, each of one to three cells.
    pub bars: usize,
    pub diodes: usize,
    pub via_pairs: usize,
    pub capacitors: usize,
    pub sparks: &'static [SparkKind],
}

/// A board with nothing but switches and particles.
const fn plain(
    width: usize,
    height: usize,
    seconds: u16,
    particles: usize,
    switches: usize,
) -> Recipe {
    Recipe {
        size: Size::new(width, height),
        seconds,
        needs_fast_speed: false,
        terrain: Terrain::Scattered,
        placement: Placement::Anywhere,
        particles,
        switches,
        bars: 0,
        diodes: 0,
        via_pairs: 0,
        capacitors: 0,
        sparks: &[],
    }
}

pub(super) const EASY: Recipe = plain(9, 7, 12, 4, 12);
pub(super) const MEDIUM: Recipe =
    Recipe { bars: 4, diodes: 4, sparks: &[Drone], ..plain(13, 9, 20, 8, 20) };
pub(super) const HARD: Recipe = Recipe {
    bars: 6,
    diodes: 6,
    via_pairs: 2,
    capacitors: 2,
    sparks: &[Drone, Hunter, Arc],
    ..plain(16, 12, 35, 14, 32)
};

/// The named recipes, in the order of [`RECIPES`](crate::board::RECIPES).
pub(super) const NAMED: [Recipe; 7] = [
    Recipe { sparks: &[Arc; 3], ..plain(14, 10, 45, 10, 52) },
    Recipe {
        terrain: Terrain::Chambers,
        via_pairs: 7,
        sparks: &[Drone],
        ..plain(17, 11, 60, 10, 28)
    },
    Recipe { terrain: Terrain::Streets, sparks: &[Drone], ..plain(16, 10, 50, 10, 19) },
    Recipe { placement: Placement::Guarded, capacitors: 12, ..plain(13, 10, 75, 3, 20) },
    Recipe {
        bars: 5,
        sparks: &[Drone, Drone, Drone, Drone, Drone, Hunter, Hunter],
        ..plain(16, 12, 50, 10, 32)
    },
    Recipe { needs_fast_speed: true, ..plain(8, 6, 8, 16, 9) },
    Recipe { placement: Placement::Chained, sparks: &[Hunter], ..plain(20, 15, 90, 12, 3) },
];

/// The first stages of a run, without its bonus stages. Each introduces one mechanic.
const INTRO_STAGES: [Recipe; 9] = [
    plain(9, 7, 40, 3, 10),
    Recipe { bars: 3, ..plain(11, 7, 40, 5, 13) },
    Recipe { bars: 3, diodes: 5, ..plain(11, 9, 45, 6, 16) },
    Recipe { bars: 3, diodes: 2, sparks: &[Drone], ..plain(13, 9, 45, 6, 19) },
    Recipe { bars: 5, diodes: 2, via_pairs: 2, sparks: &[Drone], ..plain(13, 9, 45, 7, 19) },
    Recipe { bars: 3, diodes: 2, capacitors: 3, sparks: &[Drone], ..plain(13, 9, 50, 7, 19) },
    Recipe { bars: 6, diodes: 3, via_pairs: 1, sparks: &[Hunter], ..plain(15, 11, 50, 9, 26) },
    Recipe {
        bars: 3,
        diodes: 3,
        capacitors: 1,
        sparks: &[Drone, Arc],
        ..plain(15, 11, 50, 10, 32)
    },
    Recipe { seconds: 60, particles: 12, ..HARD },
];

const CHASE: Recipe = Recipe { sparks: &[Gold], ..plain(11, 8, 20, 0, 18) };
const CHASES: [usize; 3] = [18, 24, STAGES];

pub(super) fn is_bonus(stage: usize) -> bool {
    stage.is_multiple_of(3)
}

/// The recipe of a stage, counted from 1, and its index in [`NAMED`] if it has one.
pub(super) fn of_stage(stage: usize) -> (Recipe, Option<usize>) {
    if CHASES.contains(&stage) {
        return (CHASE, None);
    }
    if is_bonus(stage) {
        return (plain(11 + stage / 12 * 2, 8 + stage / 12, 40, 14 + stage / 3 * 2, 14), None);
    }
    let before = stage - 1 - stage / 3;
    let Some(turn) = before.checked_sub(INTRO_STAGES.len()) else {
        return (INTRO_STAGES[before], None);
    };
    let (index, recipe) = (turn % NAMED.len(), NAMED[turn % NAMED.len()]);
    if turn < NAMED.len() {
        return (recipe, Some(index));
    }
    // The second time round there is more to collect, and less time.
    let more = if recipe.placement == Placement::Guarded { 0 } else { 3 };
    let (particles, seconds) = (recipe.particles + more, recipe.seconds * 5 / 6);
    (Recipe { particles, seconds, ..recipe }, Some(index))
}
