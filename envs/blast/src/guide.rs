//! How Blast is presented to a person. Pieces are dragged and not steered with keys, so it has
//! screens of its own and declares no controls.

use bitgym_gym::Guide;
use bitgym_gym::scene::Color;

const RULES: &str = "Place the three pieces of each round on the board. Fill a row or a column to \
    clear it, and clear in every round to keep your combo. The game ends when no piece fits.";

pub(crate) fn guide() -> Guide {
    Guide::new("Place pieces, clear lines, keep the combo alive", RULES, Color::rgb(0xe85cc4))
        .with_menu_option("dealer", &["fair", "blind"])
}
