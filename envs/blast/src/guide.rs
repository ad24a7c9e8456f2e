//! What the game tells the people who play it.

use bitgym_gym::Guide;
use bitgym_gym::scene::Color;

const RULES: &str = "";

pub(crate) fn guide() -> Guide {
    Guide::new("Place pieces, clear lines, keep the combo alive", RULES, Color::rgb(0xe85cc4))
}
