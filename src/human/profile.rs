//! A person's options, records and progress.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Language;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Profile {
    /// With none, it is the system's.
    pub language: Option<Language>,
    /// By game id and built-in level: the most stars that it was won with.
    pub stars: BTreeMap<String, BTreeMap<String, u8>>,
    pub blast: BlastRecords,
    /// Only those that have been set: the others follow the system, or are on.
    pub switches: BTreeMap<Switch, bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Switch {
    Sound,
    Music,
    Vibration,
    ReducedEffects,
    Fullscreen,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BlastRecords {
    pub best: u64,
    /// Over all games.
    pub lines: u64,
    pub moves: u64,
    /// The world that a game opens in, and those that have been reached, by index.
    pub opening: usize,
    pub reached: BTreeSet<usize>,
}

impl Profile {
    pub(super) const FILE: &str = "profile.json";

    pub(crate) fn stars(&self, game: &str, level: &str) -> u8 {
        self.stars.get(game).and_then(|levels| levels.get(level)).map_or(0, |&stars| stars.min(3))
    }
}

/// Three at par, two within a quarter of it, and one for any other win.
pub(super) fn stars_for(steps: u32, par: u32) -> u8 {
    1 + u8::from(steps <= par) + u8::from(steps <= par + par.div_ceil(4))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_fall_with_the_steps_over_par() {
        assert_eq!([9, 10, 11, 13, 14].map(|steps| stars_for(steps, 10)), [3, 3, 2, 2, 1]);
    }
}
