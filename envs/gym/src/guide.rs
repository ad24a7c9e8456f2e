//! What a game declares so that people can play it: texts, controls and a clock. The terminal and
//! the browser both work from this data alone.

use serde::Serialize;

use crate::Action;
use crate::scene::Color;

/// The names of the arrow keys, in the order of [`Dir::ALL`](crate::Dir::ALL).
pub const ARROW_KEYS: [&str; 4] = ["up", "right", "down", "left"];

/// How a game is presented to a person. Its title is the [name](crate::Spec::name) in its spec.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Guide {
    /// The line under the game's title in a menu.
    pub tagline: &'static str,
    /// The rules, in a few sentences.
    pub rules: &'static str,
    /// What a player should know besides, as headings with a few sentences each.
    pub tips: &'static [(&'static str, &'static str)],
    /// The accent colour in a menu.
    pub color: Color,
    /// What the things on the board are: the start of a [look](crate::scene::Look)'s name, and its
    /// meaning. If this is empty, the help shows the names of the looks.
    pub legend: &'static [(&'static str, &'static str)],
    /// The keys and their actions. If this is empty, keys are assigned from the game's spec.
    pub controls: Vec<Control>,
    /// Whether the game waits for the player.
    pub clock: Clock,
    /// An option, and the values of it that a menu offers beside the standard game.
    pub menu_option: (&'static str, &'static [&'static str]),
    /// What some of those values mean, where their names do not tell.
    pub mode_notes: &'static [(&'static str, &'static str)],
    /// The game's texts in other languages, as a JSON list of `[English, German, Spanish]`. They are
    /// those of this guide, the palette, the scenes and the titles of levels. `{}` stands for a part
    /// that varies. A text that is not listed stays English.
    pub translations: &'static str,
    /// How a browser animates the looks whose names start with each prefix.
    pub animations: &'static [(&'static str, Animation)],
}

impl Guide {
    /// The guide of a turn-based game with default controls.
    pub const fn new(tagline: &'static str, rules: &'static str, color: Color) -> Self {
        Self {
            tagline,
            rules,
            tips: &[],
            color,
            legend: &[],
            controls: Vec::new(),
            clock: Clock::TurnBased,
            menu_option: ("", &[]),
            mode_notes: &[],
            translations: "[]",
            animations: &[("player", Animation::Glide)],
        }
    }

    /// Sets the [`legend`](Self::legend).
    pub fn with_legend(self, legend: &'static [(&'static str, &'static str)]) -> Self {
        Self { legend, ..self }
    }

    /// Adds [`controls`](Self::controls).
    pub fn with_controls(mut self, controls: impl IntoIterator<Item = Control>) -> Self {
        self.controls.extend(controls);
        self
    }

    /// Sets the [`clock`](Self::clock).
    pub fn with_clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Sets the [`menu_option`](Self::menu_option).
    pub fn with_menu_option(self, name: &'static str, values: &'static [&'static str]) -> Self {
        Self { menu_option: (name, values), ..self }
    }

    /// Sets the [`tips`](Self::tips).
    pub fn with_tips(self, tips: &'static [(&'static str, &'static str)]) -> Self {
        Self { tips, ..self }
    }

    /// Sets the [`mode_notes`](Self::mode_notes).
    pub fn with_mode_notes(self, mode_notes: &'static [(&'static str, &'static str)]) -> Self {
        Self { mode_notes, ..self }
    }

    /// Sets the [`translations`](Self::translations).
    pub fn with_translations(self, translations: &'static str) -> Self {
        Self { translations, ..self }
    }

    /// Sets the [`animations`](Self::animations).
    pub fn with_animations(self, animations: &'static [(&'static str, Animation)]) -> Self {
        Self { animations, ..self }
    }
}

/// When a game takes a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// At each key press. Such a game has undo and hints.
    TurnBased,
    /// Every [`Scene::pace`](crate::scene::Scene::pace) seconds, from the first key press on.
    RealTime {
        /// The action of a step in which no control is pressed.
        idle: Action,
        /// What the player is told before the clock starts.
        prompt: &'static str,
    },
}

/// Keys that play an action.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Control {
    /// What the control does, for the help and for a touch button.
    pub label: &'static str,
    /// Each key is a lower-case character, `space`, `shift` or one of the [`ARROW_KEYS`], which
    /// W, D, S and A also press. The keys `b h m n o p q r u v y ?` are taken by play itself.
    pub keys: Vec<&'static str>,
    /// The action that it plays.
    pub action: Action,
    /// A real-time step takes one control from each group, and plays the sum of their actions.
    pub group: u8,
    /// What holding the key down does in real time.
    pub trigger: Trigger,
}

impl Control {
    /// A control in group 0 that plays `action` once for each press.
    pub fn new(label: &'static str, keys: &[&'static str], action: Action) -> Self {
        Self { label, keys: keys.to_vec(), action, group: 0, trigger: Trigger::Press }
    }

    /// The four arrow keys, as actions 0 to 3.
    pub fn arrows(label: &'static str) -> [Self; 4] {
        std::array::from_fn(|dir| Self::new(label, &[ARROW_KEYS[dir]], dir as Action))
    }

    /// Sets the [`group`](Self::group).
    pub fn in_group(self, group: u8) -> Self {
        Self { group, ..self }
    }

    /// Sets the [`trigger`](Self::trigger).
    pub fn with_trigger(self, trigger: Trigger) -> Self {
        Self { trigger, ..self }
    }
}

/// How a key drives its [`Control`] in a real-time game.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    /// Each press acts in one step.
    Press,
    /// A press acts in one step, and a key that stays down acts in every step, as in walking.
    Repeat,
    /// It acts in every step for as long as the key is down, as a shield does.
    Hold,
}

/// How a browser draws a look between two steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Animation {
    /// It slides from the neighbouring cell that it came from.
    Glide,
    /// It grows from the middle of a cell that it has just reached.
    Grow,
    /// Its brightness pulses.
    Glow,
    /// It leaves a fading trail.
    Trail,
    /// It stays in front of the things that glide, as fog does.
    Overlay,
}
