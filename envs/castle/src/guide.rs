//! How Castle is presented to a person.

use bitgym_gym::scene::Color;
use bitgym_gym::{Animation, Clock, Control, Guide, Trigger};

use crate::rules::{SHOOT, WAIT};

const RULES: &str = "Free every prisoner, then leave by the exit. A key opens the doors with its \
    letter. A guard sees only straight ahead, and runs to where it saw you. Five hits end the raid.";
const PROMPT: &str = "Free every prisoner, then get out. The raid begins when you move.";
const TIPS: &[(&str, &str)] = &[(
    "Guards",
    "The tinted cells are what a guard sees. One that has seen you wears an \
         exclamation mark. Your shots fly straight ahead, but not as far as a guard can \
         see.",
)];

pub(crate) fn guide() -> Guide {
    let controls =
        Control::arrows("walk").into_iter().chain([Control::new("shoot", &["space"], SHOOT)]);
    Guide::new("Free the prisoners and slip past the guards", RULES, Color::rgb(0xf2c14e))
        .with_controls(controls.map(|control| control.with_trigger(Trigger::Repeat)))
        .with_clock(Clock::RealTime { idle: WAIT, prompt: PROMPT })
        .with_tips(TIPS)
        .with_translations(include_str!("translations.json"))
        .with_menu_option("difficulty", &["easy", "medium", "hard", "expert"])
        .with_legend(&[
            ("player", "you"),
            ("prisoner", "prisoner"),
            ("guard", "guard"),
            ("sight", "line of sight"),
            ("key", "key"),
            ("door", "door"),
            ("exit", "exit"),
            ("locked_exit", "locked exit"),
        ])
        .with_animations(&[
            ("player", Animation::Glide),
            ("guard", Animation::Glide),
            ("fog", Animation::Overlay),
        ])
}
