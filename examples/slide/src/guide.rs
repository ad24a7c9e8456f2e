//! How the game is presented to a person.

use bitgym_gym::Guide;
use bitgym_gym::scene::Color;

const RULES: &str =
    "Come to rest on the flag. A rock or the shore stops you, and nothing else does.";

/// It declares no controls, so the arrow keys get the four directions.
pub(crate) fn guide() -> Guide {
    Guide::new("Glide over the ice", RULES, Color::rgb(0xcfe8f5)).with_legend(&[
        ("player", "you"),
        ("flag", "the flag"),
        ("ice", "ice"),
    ])
}
