//! The generator's parameters for each difficulty.

use std::ops::RangeInclusive;

use bitgym_gym::Size;

pub(crate) struct Difficulty {
    pub name: &'static str,
    pub size: Size,
    pub par: RangeInclusive<usize>,
    /// A room is divided while it has more cells than a number drawn from here.
    pub room_area: RangeInclusive<usize>,
    pub orbs: RangeInclusive<usize>,
    /// The number of lava sources.
    pub lava: RangeInclusive<usize>,
    /// The percentage of levels with water.
    pub water: usize,
    /// The percentage of sources that start behind a dam.
    pub dammed: usize,
    pub dam_timer: RangeInclusive<usize>,
    /// The number of extra doors, loose boxes and cracked walls.
    pub extras: RangeInclusive<usize>,
    /// The percentage kept of those levels whose fluids do not lengthen the shortest win.
    pub direct: u64,
}

pub(crate) static EASY: Difficulty = Difficulty {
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

pub(crate) static MEDIUM: Difficulty = Difficulty {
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

pub(crate) static HARD: Difficulty = Difficulty {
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
