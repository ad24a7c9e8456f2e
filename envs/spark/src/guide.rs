//! What the game tells the people who play it.

use bitgym_gym::Guide;
use bitgym_gym::scene::Color;

const RULES: &str = "Steer the spark through every particle before the clock runs out. One key flips \
        all the switches, and each particle that you take becomes one. Diodes pass one way, a via \
        leads to its twin, and a capacitor drops more particles.";

pub(crate) fn guide() -> Guide {
    Guide::new("One button flips every switch", RULES, Color::rgb(0x4de8ff))
}
