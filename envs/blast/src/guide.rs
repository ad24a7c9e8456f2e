//! How Blast is presented to a person. Pieces are dragged and not steered with keys, so it has
//! screens of its own and declares no controls.

use bitgym_gym::Guide;
use bitgym_gym::scene::Color;

const RULES: &str = "Place the three pieces of each round on the board. Fill a row or a column to \
    clear it, and clear in every round to keep your combo. The game ends when no piece fits.";
const TIPS: &[(&str, &str)] = &[
    (
        "The three dots",
        "They count the pieces that are left in this round. A tick appears once the \
         round has had a clear, which keeps your combo. A higher combo scores more for \
         each line.",
    ),
    ("Jewels", "Clearing a block with a jewel scores at least 250 extra points."),
    (
        "Revives",
        "You start with one, and each new level gives another. Spend one on new pieces \
         when none fits, or to keep a combo of 10 or more.",
    ),
];

pub(crate) fn guide() -> Guide {
    Guide::new("Place pieces, clear lines, keep the combo alive", RULES, Color::rgb(0xe85cc4))
        .with_tips(TIPS)
        .with_translations(include_str!("translations.json"))
        .with_mode_notes(&[
            ("fair", "Random pieces, dealt again if they cannot all be placed"),
            ("blind", "Random pieces, whether they fit or not"),
        ])
        .with_menu_option("dealer", &["fair", "blind"])
}
