//! How Sokoban is presented to a person.

use bitgym_gym::scene::Color;
use bitgym_gym::{Animation, Control, Guide};

const RULES: &str = "Push every box onto a target. You can push one box at a time, and never pull. \
    A box in a corner stays there, so look before you push, and undo when you did not.";
const TIPS: &[(&str, &str)] = &[(
    "Stuck boxes",
    "A box gets a cross as soon as it can never reach a target. Undo until the \
         cross is gone.",
)];

pub(crate) fn guide() -> Guide {
    Guide::new("Push every box onto a target", RULES, Color::rgb(0xd9a45b))
        .with_controls(Control::arrows("move"))
        .with_tips(TIPS)
        .with_translations(include_str!("translations.json"))
        .with_menu_option("difficulty", &["easy", "medium", "hard"])
        .with_legend(&[
            ("player", "you"),
            ("box", "box"),
            ("target", "target"),
            ("box_placed", "box on a target"),
            ("box_stuck", "box that is stuck"),
        ])
        .with_animations(&[("player", Animation::Glide), ("box", Animation::Glide)])
}
