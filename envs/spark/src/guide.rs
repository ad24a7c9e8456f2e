//! How Spark is presented to a person.

use bitgym_gym::scene::Color;
use bitgym_gym::{Animation, Clock, Control, Guide, Trigger};

const RULES: &str = "Steer the spark through every particle before the clock runs out. One button \
    flips all the switches, and each particle that you take becomes one. Diodes pass one way, a \
    via leads to its twin, and a capacitor drops more particles.";
const PROMPT: &str = "Collect every particle. The clock starts with your first flip.";
const TIPS: &[(&str, &str)] = &[
    (
        "Flip",
        "Your spark never stops, and you cannot steer it. A switch turns it by a right \
         angle, and a flip slants every switch the other way. Flip before the spark \
         arrives.",
    ),
    (
        "Enemies",
        "A drone follows the switches as you do. A hunter heads straight for you. An \
         ARC heats each switch that turns it, until the switch breaks for three seconds. \
         Touching any of them costs a life, but a gold spark gives points.",
    ),
    (
        "INVISO",
        "While you hold INVISO, enemies pass through you. Its charge lasts two seconds, \
         and refills slowly.",
    ),
    ("Teleport", "It takes you as far from the enemies as it can. You have two on each board."),
];

pub(crate) fn guide() -> Guide {
    Guide::new("One button flips every switch", RULES, Color::rgb(0x4de8ff))
        // An action is the sum of three independent choices, so each choice is a group.
        .with_controls([
            Control::new("flip", &["space"], 1),
            Control::new("faster", &["up"], 4).in_group(1),
            Control::new("slower", &["down"], 8).in_group(1),
            Control::new("INVISO", &["i", "x", "shift"], 2).in_group(2).with_trigger(Trigger::Hold),
            Control::new("teleport", &["t"], 12).in_group(1),
        ])
        .with_clock(Clock::RealTime { idle: 0, prompt: PROMPT })
        .with_tips(TIPS)
        .with_translations(include_str!("translations.json"))
        .with_mode_notes(&[("run", "Thirty boards in a row, with three lives")])
        .with_menu_option("mode", &["run"])
        .with_legend(&[
            ("player", "you"),
            ("particle", "particle"),
            ("slash", "switch"),
            ("backslash", "switch"),
            ("diode", "diode"),
            ("via", "via"),
            ("capacitor", "capacitor"),
            ("drone", "drone"),
            ("hunter", "hunter"),
            ("arc", "arc"),
            ("gold", "gold"),
        ])
        .with_animations(&[
            ("player", Animation::Glide),
            ("player", Animation::Trail),
            ("drone", Animation::Glide),
            ("hunter", Animation::Glide),
            ("arc", Animation::Glide),
            ("gold", Animation::Glide),
        ])
}
