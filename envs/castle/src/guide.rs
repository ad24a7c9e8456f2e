//! What the game tells the people who play it.

use bitgym_gym::Guide;
use bitgym_gym::scene::Color;

const RULES: &str = "Free every prisoner, then leave by the exit. A key opens the doors with its letter. \
        A guard sees only straight ahead, and runs to where it saw you. Five hits end the raid.";

pub(crate) fn guide() -> Guide {
    Guide::new("Free the prisoners and slip past the guards", RULES, Color::rgb(0xf2c14e))
}
