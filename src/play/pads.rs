//! From the keys that were pressed between two steps to one action.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bitgym::Action;
use bitgym::gym::Dir;
use ratatui::crossterm::event::KeyCode;

use super::direction;

pub(super) trait Pad: Default {
    /// The line at the bottom of the screen.
    const KEYS: &str;
    /// Every key.
    const HELP: &str;
    /// What is said before the clock starts.
    const OPENING: &str;

    /// Returns whether the key is one of the game's.
    fn press(&mut self, key: KeyCode) -> bool;

    /// The action of the step that is due.
    fn take(&mut self) -> Action;
}

/// Castle's keys. A press is one step, and key repeat keeps the player walking.
#[derive(Default)]
pub(super) struct Raid {
    ahead: VecDeque<Action>,
    pressed: Option<Instant>,
}

impl Raid {
    const SHOOT: Action = 4;
    const WAIT: Action = 5;
    /// Enough for a turn and a shot in quick succession, and too few to feel like lag.
    const AHEAD: usize = 3;
    /// Key repeat is quicker than this, and a finger is not.
    const REPEAT: Duration = Duration::from_millis(60);
}

impl Pad for Raid {
    const KEYS: &str =
        "q quit  ? help  arrows/wasd walk  space shoot  p pause  r new raid  n/b level";
    const HELP: &str = "arrows, W A S D: walk    space: shoot    p: pause\n\
        r: new raid    n, b: next and previous castle";
    const OPENING: &str = "Free every prisoner, then get out. The raid begins when you move.";

    fn press(&mut self, key: KeyCode) -> bool {
        let shot = (key == KeyCode::Char(' ')).then_some(Self::SHOOT);
        let Some(action) = direction(key).map(|dir| dir as Action).or(shot) else { return false };
        // Key repeat is faster than the game, and must not walk on after the key is let go.
        let is_quick =
            self.pressed.replace(Instant::now()).is_some_and(|then| then.elapsed() < Self::REPEAT);
        if !(is_quick && self.ahead.back() == Some(&action)) && self.ahead.len() < Self::AHEAD {
            self.ahead.push_back(action);
        }
        true
    }

    fn take(&mut self) -> Action {
        self.ahead.pop_front().unwrap_or(Self::WAIT)
    }
}

/// Spark's keys. Each press is played in a step of its own, so that a quick double flip counts.
#[derive(Default)]
pub(super) struct Button {
    flips: usize,
    gears: VecDeque<Action>,
    inviso_until: Option<Instant>,
}

impl Button {
    const FASTER: Action = 4;
    const SLOWER: Action = 8;
    const TELEPORT: Action = 12;
    const AHEAD: usize = 2;
    /// A terminal reports no key release. So a press holds INVISO until key repeat has begun, and
    /// each repeat until the next.
    const UNTIL_REPEAT: Duration = Duration::from_millis(550);
    const BETWEEN_REPEATS: Duration = Duration::from_millis(150);

    fn inviso(&self) -> Option<Instant> {
        self.inviso_until.filter(|&until| Instant::now() < until)
    }
}

impl Pad for Button {
    const KEYS: &str = "q quit  ? help  space flip  up/down speed  i inviso  t teleport  p pause";
    const HELP: &str = "space: flip    up, down: speed    i or x, held: INVISO\n\
        t: teleport    p: pause    r: again    n, b: next and previous";
    const OPENING: &str = "Collect every (). Space flips all the switches. Enter starts.";

    fn press(&mut self, key: KeyCode) -> bool {
        match (key, direction(key)) {
            (KeyCode::Char(' '), _) => self.flips = Self::AHEAD.min(self.flips + 1),
            (KeyCode::Char('t'), _) => self.gears.push_back(Self::TELEPORT),
            (_, Some(Dir::Up)) => self.gears.push_back(Self::FASTER),
            (_, Some(Dir::Down)) => self.gears.push_back(Self::SLOWER),
            (KeyCode::Char('i' | 'x'), _) => {
                let held =
                    self.inviso().map(|until| until.max(Instant::now() + Self::BETWEEN_REPEATS));
                self.inviso_until = Some(held.unwrap_or(Instant::now() + Self::UNTIL_REPEAT));
            }
            _ => return false,
        }
        self.gears.truncate(Self::AHEAD);
        true
    }

    fn take(&mut self) -> Action {
        let flip = Action::from(self.flips > 0);
        self.flips -= usize::from(flip);
        flip + 2 * Action::from(self.inviso().is_some()) + self.gears.pop_front().unwrap_or(0)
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
        for _ in 0..2 {
            pad.pressed = None;
            pad.press(KeyCode::Right);
        }
        assert_eq!([(); 3].map(|()| pad.take()), [1, 1, Raid::WAIT]);
    }

    #[test]
    fn a_double_flip_takes_two_steps_and_goes_with_a_change_of_speed() {
        let mut pad = Button::default();
        "  wt".chars().for_each(|key| assert!(pad.press(KeyCode::Char(key))));
        assert_eq!([(); 3].map(|()| pad.take()), [5, 13, 0]);
    }
}
