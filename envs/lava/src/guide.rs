//! How Lava is presented to a person.

use bitgym_gym::scene::Color;
use bitgym_gym::{Animation, Control, Guide};

const RULES: &str = "Collect every orb, then reach a goal. After each of your moves, lava and \
    water spread by a cell, and turn to wall where they meet. Boxes can be pushed and stop both; \
    cracked walls stop only you. A door opens when its count runs out.";
const TIPS: &[(&str, &str)] = &[(
    "Lava and water",
    "Lava burns you, but you can wade through water. A box that is pushed onto \
         either puts it out.",
)];

pub(crate) fn guide() -> Guide {
    Guide::new("Outrun the lava, one move at a time", RULES, Color::rgb(0xff7a3d))
        .with_controls(Control::arrows("move"))
        .with_tips(TIPS)
        .with_translations(include_str!("translations.json"))
        .with_menu_option("difficulty", &["easy", "medium", "hard"])
        .with_legend(&[
            ("player", "you"),
            ("goal", "goal"),
            ("shut_goal", "locked goal"),
            ("orb", "orb"),
            ("lava", "lava"),
            ("water", "water"),
            ("box", "box"),
            ("cracked", "cracked wall"),
            ("door", "door"),
        ])
        .with_animations(&[
            ("player", Animation::Glide),
            ("box", Animation::Glide),
            ("water", Animation::Grow),
            ("lava", Animation::Grow),
            ("lava", Animation::Glow),
        ])
}
