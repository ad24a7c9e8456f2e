//! How Blast is presented to a language model.

use bitgym_gym::{Symbol, TextGuide};

const RULES: &str = "Place pieces on the board, and last as long as you can.
- Each round deals three pieces. Place them in any order, on cells without a block. They cannot be \
rotated. The blocks are called board, and some carry jewels. In a piece, 1 is a block and 2 is a block with a jewel.
- A row or a column that is full is cleared.
- A placement scores 1 point for each block. Clearing L lines raises the combo by 1, and then scores \
8 * L * (10 * combo + 6). Each cleared jewel scores that again, and at least 250. A round without a \
clear ends the combo.
- Emptying the board scores 300 more, and the clear counts 3 + all_clears times, up to 6.
- The game is over when no piece that is left fits.";
const REVIVES: &str = "
- You may be offered to spend one of your revives: on new pieces when none fits (offer_revive), or \
to keep a combo of 10 or more (offer_combo). Then the only moves are accept and decline. Each new \
level gives a revive.";

const SYMBOLS: &[Symbol] = &[Symbol::new("board", "#"), Symbol::new("jewels", "*")];

pub(crate) fn text_guide(has_revives: bool, rewards_score: bool) -> TextGuide {
    let revives = if has_revives { REVIVES } else { "" };
    let aim = if rewards_score { "the points that you score" } else { "the pieces that you place" };
    TextGuide::new(format!("{RULES}{revives}\n- What counts is {aim}."))
        .with_symbols(SYMBOLS)
        .with_other_actions(&["accept", "decline"])
}
