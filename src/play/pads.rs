//! From the keys that were pressed between two steps to one action.

use std::collections::VecDeque;

use bitgym::Action;
use ratatui::crossterm::event::KeyCode;

use super::direction;

pub(super) trait Pad: Default {
    /// The line at the bottom of the screen.
    const KEYS: &str;
    /// What is said before the clock starts.
    const OPENING: &str;

    /// Returns whether the key is one of the game's.
    fn press(&mut self, key: KeyCode) -> bool;

    /// The action of the step that is due.
    fn take(&mut self) -> Action;
}

/// Castle's keys. A press is one step, and key repeat keeps the player walking.
#[derive(Default)]
pub(super) struct Raid(VecDeque<Action>);

impl Raid {
    const SHOOT: Action = 4;
    const WAIT: Action = 5;
    /// Enough for a turn and a shot in quick succession, and too few to feel like lag.
    const AHEAD: usize = 3;
}

impl Pad for Raid {
    const KEYS: &str = "q quit  arrows/wasd walk  space shoot  p pause  r new raid  n/b level";
    const OPENING: &str = "Free every prisoner, then get out. The raid begins when you move.";

    fn press(&mut self, key: KeyCode) -> bool {
        let shot = (key == KeyCode::Char(' ')).then_some(Self::SHOOT);
        let Some(action) = direction(key).map(|dir| dir as Action).or(shot) else { return false };
        // Key repeat is faster than the game, and must not walk on after the key is let go.
        if self.0.back() != Some(&action) && self.0.len() < Self::AHEAD {
            self.0.push_back(action);
        }
        true
    }

    fn take(&mut self) -> Action {
        self.0.pop_front().unwrap_or(Self::WAIT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_raid_keeps_a_quick_turn_and_shot_but_no_backlog_of_repeats() {
        let mut pad = Raid::default();
        "dddd w".chars().for_each(|key| assert!(pad.press(KeyCode::Char(key))));
        assert_eq!([(); 4].map(|()| pad.take()), [1, Raid::SHOOT, 0, Raid::WAIT]);
    }
}
