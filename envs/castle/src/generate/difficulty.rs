//! The generator's parameters for each difficulty.

use std::ops::RangeInclusive;

use bitgym_gym::Size;

pub(crate) struct Difficulty {
    pub name: &'static str,
    pub size: Size,
    pub prisoners: usize,
    pub keys: usize,
    pub guards: usize,
    pub max_steps: u32,
    pub par: RangeInclusive<u32>,
    pub rooms: RangeInclusive<usize>,
    /// The longest side of a great hall, and of any other room.
    pub hall: usize,
    pub chamber: usize,
    /// How many passages are added to the tree of rooms. Each makes a loop.
    pub loops: RangeInclusive<usize>,
}

pub(crate) static EASY: Difficulty = Difficulty {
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

pub(crate) static MEDIUM: Difficulty = Difficulty {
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

pub(crate) static HARD: Difficulty = Difficulty {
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

pub(crate) static EXPERT: Difficulty = Difficulty {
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
