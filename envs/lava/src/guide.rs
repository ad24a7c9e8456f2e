//! What the game tells the people who play it.

use bitgym_gym::Guide;
use bitgym_gym::scene::Color;

const RULES: &str = "Collect every orb, then reach a goal. After each of your moves, lava and water spread by a \
         cell, and turn to wall where they meet. Boxes can be pushed and stop both; cracked walls \
         stop only you. A door opens when its count runs out.";

pub(crate) fn guide() -> Guide {
    Guide::new("Outrun the lava, one move at a time", RULES, Color::rgb(0xff7a3d))
}
