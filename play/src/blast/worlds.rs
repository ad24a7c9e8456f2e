//! The worlds that a game of Blast passes through as its lines add up.

use bitgym_gym::Rng;
use bitgym_gym::scene::Color;

use crate::profile::BlastRecords;

const STAGE_LINES: u64 = 5;
const WORLD_LINES: u64 = 4 * STAGE_LINES;
/// World `i` is unlocked once the lines of all games reach `i` times this.
const UNLOCKING_LINES: u64 = 40;

/// A theme for the screen.
pub struct World {
    /// The name in the title.
    pub name: &'static str,
    /// The colours of the board's blocks and of the pieces.
    pub colors: [Color; 2],
    /// The character that a terminal scatters over the background.
    pub motif: char,
}

impl World {
    const fn new(name: &'static str, first: u32, second: u32, motif: char) -> Self {
        Self { name, colors: [Color::rgb(first), Color::rgb(second)], motif }
    }
}

/// Every world. Saves refer to them by index.
pub static WORLDS: [World; 19] = [
    World::new("Neon Arcade", 0x00f5ff, 0xff36d9, '+'),
    World::new("Candy Reactor", 0xff72b6, 0x71ffdf, 'o'),
    World::new("Spring Bloom", 0x8eecb6, 0xd09bff, '*'),
    World::new("Summer Splash", 0x27dcff, 0xff9471, '~'),
    World::new("Autumn Ember", 0xed9949, 0xae4268, ','),
    World::new("Frozen Aurora", 0x9bebff, 0xa395ff, 'x'),
    World::new("Dungeon Loot", 0x48e6a0, 0xffd16b, '$'),
    World::new("Cosmic Overdrive", 0xb18cff, 0x67caff, '.'),
    World::new("Volcanic Core", 0xff773e, 0xff3c64, '^'),
    World::new("Storm Citadel", 0xa9c8ff, 0xffe14d, '/'),
    World::new("Deep Sea Abyss", 0x2d6bff, 0xc6ff3d, 'O'),
    World::new("Sky Kingdom", 0xffde59, 0xff8ad8, '='),
    World::new("Glitch Dimension", 0x39ff14, 0xff1f1f, '%'),
    World::new("Toy Box", 0xff2d2d, 0xffd21f, '@'),
    World::new("Steam Foundry", 0xffb347, 0x4ee6d2, '&'),
    World::new("Jackpot Palace", 0xffd700, 0xe0102f, '7'),
    World::new("Desert Mirage", 0xff5a36, 0x7a5cff, ':'),
    World::new("Sketchbook", 0x2f6bff, 0xf5ff3d, '_'),
    World::new("Moonlit Dojo", 0xff3b2f, 0x4b3cff, '|'),
];

/// The world and the stage that a game has reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WorldProgress {
    /// An index of [`WORLDS`].
    pub index: usize,
    /// The stage within the world, from 0 to 3.
    pub stage: u64,
    /// How often the game has passed through all worlds.
    lap: u64,
    /// The lines that are missing for the next world.
    pub lines_to_next: u64,
}

impl WorldProgress {
    /// The progress after `lines` lines. The game opened in `opening`, and `seed` orders the rest.
    pub(super) fn new(opening: usize, seed: u64, lines: u64) -> Self {
        let (mut order, passed) = (Vec::from_iter(0..WORLDS.len()), lines / WORLD_LINES);
        order.swap(0, opening % WORLDS.len());
        Rng::new(seed).shuffle(&mut order[1..]);
        Self {
            index: order[passed as usize % WORLDS.len()],
            stage: lines % WORLD_LINES / STAGE_LINES,
            lap: passed / WORLDS.len() as u64,
            lines_to_next: WORLD_LINES - lines % WORLD_LINES,
        }
    }

    /// The share of this world's lines that have been cleared.
    pub fn share(self) -> f64 {
        1.0 - self.lines_to_next as f64 / WORLD_LINES as f64
    }

    /// The name of the world. Later laps are numbered eclipses.
    pub fn name(self) -> String {
        let name = WORLDS[self.index].name;
        if self.lap == 0 { name.into() } else { format!("{name}, ECLIPSE {}", self.lap) }
    }

    /// The world's colours, which swap places in every other lap.
    pub fn colors(self) -> [Color; 2] {
        let [first, second] = WORLDS[self.index].colors;
        if self.lap % 2 == 1 { [second, first] } else { [first, second] }
    }
}

impl BlastRecords {
    /// The total of lines that unlocks a world, or `None` if it is unlocked.
    pub fn lines_to_unlock(&self, world: usize) -> Option<u64> {
        Some(UNLOCKING_LINES * world as u64)
            .filter(|&lines| self.lines < lines && !self.reached.contains(&world))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_lap_has_every_world_once_from_the_chosen_one_and_the_next_is_an_eclipse() {
        let at = |lines| WorldProgress::new(7, 1, lines);
        assert_eq!(
            [0, 4, 5, 19].map(|lines| (at(lines).index, at(lines).stage)),
            [(7, 0), (7, 0), (7, 1), (7, 3)]
        );
        assert_eq!(BTreeSet::from_iter((0..19).map(|i| at(20 * i).index)).len(), 19);
        assert!((1..19).any(|i| at(20 * i).index != WorldProgress::new(7, 2, 20 * i).index));
        assert_eq!(at(380).name(), "Cosmic Overdrive, ECLIPSE 1");
        assert!(at(380).colors()[0] == at(0).colors()[1] && at(760).colors() == at(0).colors());
    }

    #[test]
    fn a_world_unlocks_when_it_is_reached_or_by_lines() {
        let records = BlastRecords { lines: 80, reached: [9].into(), ..BlastRecords::default() };
        assert_eq!(
            [0, 2, 3, 9].map(|world| records.lines_to_unlock(world)),
            [None, None, Some(120), None]
        );
    }
}
