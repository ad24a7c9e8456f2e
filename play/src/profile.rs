//! A person's settings, records and progress.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::messages::Language;

/// The content of `profile.json`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Profile {
    /// The language that the person chose. `None` follows the system.
    pub language: Option<Language>,
    /// The best stars of each built-in level, by game id and level name.
    pub stars: BTreeMap<String, BTreeMap<String, u8>>,
    /// The records in Blast.
    pub blast: BlastRecords,
    /// The settings that the person has changed. The page has a default for the others.
    #[serde(rename = "switches")]
    pub settings: BTreeMap<Setting, bool>,
}

/// A checkbox in the browser's options.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum Setting {
    Sound,
    Music,
    Vibration,
    ReducedEffects,
    Fullscreen,
}

/// A person's records over all their games of Blast.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BlastRecords {
    /// The best score.
    pub best: u64,
    /// The total of cleared lines.
    pub lines: u64,
    /// The total of moves.
    pub moves: u64,
    /// The index of the world that a game opens in.
    pub opening: usize,
    /// The indices of the worlds that have been reached.
    pub reached: BTreeSet<usize>,
}

impl Profile {
    pub(crate) const FILE: &str = "profile.json";

    pub(crate) fn stars(&self, game: &str, level: &str) -> u8 {
        self.stars.get(game).and_then(|levels| levels.get(level)).map_or(0, |&stars| stars.min(3))
    }
}

/// Three stars at par, two within a quarter over it, and one for any other win.
pub(crate) fn stars_for(steps: u32, par: u32) -> u8 {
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
