//! From keys to actions, by the controls that a game declares.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use bitgym_gym::{ARROW_KEYS, Action, ActionSymmetry, Control, Task, Trigger};
use serde::Deserialize;

/// A keyboard's auto-repeat is quicker than this, and a finger is not.
const AUTO_REPEAT_GAP: Duration = Duration::from_millis(60);
/// A typed key counts as held until auto-repeat has begun, and then from each repeat to the next.
const UNTIL_FIRST_REPEAT: Duration = Duration::from_millis(550);
const UNTIL_NEXT_REPEAT: Duration = Duration::from_millis(150);

/// What has happened to a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyEvent {
    /// It was pressed or has auto-repeated, in a terminal, which reports no releases.
    Typed,
    /// It went down, and stays down until [`Up`](Self::Up).
    Down,
    /// It was released.
    Up,
}

/// Controls for a game that declares none: arrows for directions, then space and the digits. There
/// are none if an action has no name or the keys run out.
pub(crate) fn default_controls(task: &Task) -> Vec<Control> {
    let spec = task.spec();
    let has_directions = spec.action_symmetry == Some(ActionSymmetry::Directions);
    let mut spare_keys = ["space", "1", "2", "3", "4", "5", "6", "7", "8", "9"].into_iter();
    let controls = (0..task.spaces().actions).map(|action| {
        let name = spec.action_names.get(action);
        let named_arrow = name.filter(|name| !has_directions && ARROW_KEYS.contains(name));
        let (label, key) = match ARROW_KEYS.get(action).filter(|_| has_directions).or(named_arrow) {
            Some(&arrow) => ("move", arrow),
            None => (*name?, spare_keys.next()?),
        };
        Some(Control::new(label, &[key], action as Action))
    });
    controls.collect::<Option<_>>().unwrap_or_default()
}

/// The arrow that W, D, S or A stands for. Any other key stays what it is.
pub(crate) fn as_arrow(key: &str) -> &str {
    ["w", "d", "s", "a"].iter().position(|&letter| letter == key).map_or(key, |dir| ARROW_KEYS[dir])
}

/// The presses between two steps of a real-time game, so that none is lost.
#[derive(Default)]
pub(crate) struct InputBuffer {
    /// The presses that have yet to be played, oldest first.
    queued: Vec<Control>,
    /// The keys that are down, latest last, each with the span of time in which it acts.
    held: Vec<(Control, Range<Duration>)>,
    last_typed: Option<Duration>,
}

impl InputBuffer {
    pub(crate) fn push(&mut self, control: &Control, event: KeyEvent, now: Duration) {
        let old = self.held.iter().position(|(held, _)| held == control);
        let old_end = old.map(|index| self.held.remove(index).1.end).filter(|&end| now < end);
        match (event, control.trigger) {
            (KeyEvent::Up, _) => return,
            (KeyEvent::Typed, Trigger::Hold) => {
                let end = old_end
                    .map_or(now + UNTIL_FIRST_REPEAT, |end| end.max(now + UNTIL_NEXT_REPEAT));
                return self.held.push((control.clone(), now..end));
            }
            (KeyEvent::Typed, Trigger::Repeat) => {
                // Auto-repeat is faster than the game, and a backlog would walk on after a release.
                let last = self.last_typed.replace(now);
                if last.is_some_and(|last| now - last < AUTO_REPEAT_GAP)
                    && self.queued.last() == Some(control)
                {
                    return;
                }
            }
            (KeyEvent::Down, Trigger::Hold) => {
                self.held.push((control.clone(), now..Duration::MAX))
            }
            (KeyEvent::Down, Trigger::Repeat) => {
                self.held.push((control.clone(), now..Duration::MAX))
            }
            (_, Trigger::Press) => {}
        }
        // These are enough for a quick combination, and too few to feel like lag.
        let limit = if control.trigger == Trigger::Repeat { 3 } else { 2 };
        if self.queued.iter().filter(|queued| queued.group == control.group).count() < limit {
            self.queued.push(control.clone());
        }
    }

    /// The action of the step that is due, unless no control is pressed. Each group adds its
    /// oldest press, or else the key that was held down last.
    pub(crate) fn take_action(&mut self, now: Duration) -> Option<Action> {
        let mut by_group = BTreeMap::new();
        self.queued.retain(|control| {
            let must_wait = by_group.contains_key(&control.group);
            by_group.entry(control.group).or_insert(control.action);
            must_wait
        });
        for (control, _) in self.held.iter().rev().filter(|(_, span)| span.contains(&now)) {
            by_group.entry(control.group).or_insert(control.action);
        }
        by_group.into_values().reduce(|sum, action| sum + action)
    }
}

#[cfg(test)]
mod tests {
    use super::KeyEvent::{Down, Typed, Up};
    use super::*;

    /// The actions of steps at `step_times`, after `events`. All times are in milliseconds.
    fn actions(game: &str, events: &[(&str, KeyEvent, u64)], step_times: &[u64]) -> Vec<i32> {
        let controls = bitgym_suite::registry().task(game).unwrap().definition().guide().controls;
        let mut buffer = InputBuffer::default();
        for &(key, event, time) in events {
            let control = controls.iter().find(|it| it.keys.contains(&as_arrow(key))).unwrap();
            buffer.push(control, event, Duration::from_millis(time));
        }
        let step = |&time| buffer.take_action(Duration::from_millis(time)).map_or(IDLE, i32::from);
        step_times.iter().map(step).collect()
    }

    const IDLE: i32 = -1;

    #[test]
    fn a_quick_turn_and_shot_are_kept_but_no_backlog_of_auto_repeats() {
        let quick = ["d", "d", "d", "d", "space", "w"].map(|key| (key, Typed, 0));
        assert_eq!(actions("castle", &quick, &[0; 4]), [1, 4, 0, IDLE]);
        let apart = [("right", Typed, 0), ("right", Typed, 100)];
        assert_eq!(actions("castle", &apart, &[100; 3]), [1, 1, IDLE]);
    }

    #[test]
    fn a_double_flip_takes_two_steps_and_combines_with_a_change_of_speed() {
        let keys = ["space", "space", "w", "t"].map(|key| (key, Typed, 0));
        assert_eq!(actions("spark", &keys, &[0; 3]), [5, 13, IDLE]);
    }

    #[test]
    fn a_held_key_acts_until_it_is_released_or_stops_repeating() {
        assert_eq!(actions("castle", &[("s", Down, 0)], &[0, 125, 250]), [2, 2, 2]);
        assert_eq!(actions("castle", &[("s", Down, 0), ("s", Up, 110)], &[110, 235]), [2, IDLE]);
        assert_eq!(actions("spark", &[("i", Down, 0), ("i", Up, 9)], &[50, 99]), [2, IDLE]);
        assert_eq!(actions("spark", &[("i", Typed, 0)], &[0, 549, 550]), [2, 2, IDLE]);
    }

    #[test]
    fn default_controls_come_from_the_spec() {
        let keys = |game| {
            let task = bitgym_suite::registry().task(game).unwrap().build().unwrap();
            Vec::from_iter(default_controls(&task).iter().map(|control| control.keys[0]))
        };
        assert_eq!(keys("castle"), ["up", "right", "down", "left", "space", "1"]);
        assert!(keys("blast").is_empty());
    }
}
