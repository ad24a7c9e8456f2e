//! A person's settings, records and progress.

use std::collections::{BTreeMap, BTreeSet};

use bitgym_gym::TaskBuilder;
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
    /// Their name on a leaderboard, for as long as they give none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guest_name: Option<String>,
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

    /// The stars of each built-in level of a game.
    pub(crate) fn campaign(&self, game: &TaskBuilder) -> Vec<u8> {
        let stars = |name| self.stars.get(game.spec().id)?.get(name).map(|&stars| stars.min(3));
        game.definition().builtin_levels().iter().map(|it| stars(it.name).unwrap_or(0)).collect()
    }

    /// Keeps the better of each record, and takes the other's settings where this has none.
    pub(crate) fn merge(&mut self, other: Self) {
        for (game, levels) in other.stars {
            for (level, stars) in levels {
                let own = self.stars.entry(game.clone()).or_default().entry(level).or_default();
                *own = stars.max(*own);
            }
        }
        let (own, more) = (&mut self.blast, other.blast);
        if more.moves > own.moves {
            (own.moves, own.opening) = (more.moves, more.opening);
        }
        (own.best, own.lines) = (own.best.max(more.best), own.lines.max(more.lines));
        own.reached.extend(more.reached);
        self.settings = other.settings.into_iter().chain(self.settings.clone()).collect();
        self.language = self.language.or(other.language);
        self.guest_name = self.guest_name.take().or(other.guest_name);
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
