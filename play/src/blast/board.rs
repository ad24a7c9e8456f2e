//! A position of Blast, read from how the environment describes it.

use bitgym_gym::{Action, Env};
use serde::{Deserialize, Serialize};

/// The action that accepts a [`ReviveOffer`]. Each lower action is a [`PieceMove`].
pub const ACCEPT: Action = 192;
/// The action that declines a [`ReviveOffer`].
pub const DECLINE: Action = 193;

/// A move that places a piece.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PieceMove {
    /// The piece's slot in the tray.
    pub slot: usize,
    /// The cell of its top left corner, as `8 × y + x`.
    pub cell: usize,
}

impl PieceMove {
    /// The placement that an action stands for, unless the action answers an offer.
    pub fn of(action: Action) -> Option<Self> {
        let index = usize::from(action);
        (action < ACCEPT).then_some(Self { slot: index / 64, cell: index % 64 })
    }

    /// Its action, unless the slot or the cell does not exist.
    pub fn action(self) -> Option<Action> {
        (self.slot < 3 && self.cell < 64).then(|| (64 * self.slot + self.cell) as Action)
    }
}

/// A board or a piece. Cell `(x, y)` is bit `8 × y + x`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Blocks {
    /// The filled cells.
    pub cells: u64,
    /// The filled cells that hold a jewel.
    pub jewels: u64,
}

impl Blocks {
    fn of<'a>(rows: impl Iterator<Item = &'a str>) -> Self {
        let symbols = rows.zip(0..).flat_map(|(row, y)| row.chars().zip(8 * y..));
        symbols.fold(Self::default(), |all, (symbol, bit): (_, u32)| Self {
            cells: all.cells | u64::from(symbol != '.') << bit,
            jewels: all.jewels | u64::from(symbol == '*') << bit,
        })
    }

    /// The columns and rows that a piece spans.
    pub fn extent(self) -> [usize; 2] {
        let rows = self.cells.to_le_bytes();
        let all = rows.iter().fold(0, |all, row| all | row);
        [8 - all.leading_zeros() as usize, 8 - self.cells.leading_zeros() as usize / 8]
    }
}

/// The cells of the full rows and columns.
pub fn full_lines(board: u64) -> u64 {
    let lines = (0..8).flat_map(|i| [0xff << (8 * i), 0x0101_0101_0101_0101 << i]);
    lines.filter(|line| board & line == *line).fold(0, |all, line| all | line)
}

/// What the game offers in exchange for a revive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ReviveOffer {
    /// Three new pieces, when none fits.
    Revive,
    /// Keeping a combo that is about to end.
    Combo,
}

/// All that a screen shows of a position.
#[derive(Debug, Clone, Default)]
pub struct BoardView {
    /// The board.
    pub board: Blocks,
    /// The pieces of this round. A used slot is empty.
    pub tray: [Blocks; 3],
    /// For each slot, the cells where the top left corner of its piece can go.
    pub fits: [u64; 3],
    /// The offer that the player must answer now.
    pub offer: Option<ReviveOffer>,
    /// Whether this round has had a clear, which keeps the combo.
    pub is_combo_safe: bool,
    /// The points so far.
    pub score: u64,
    /// The current combo.
    pub combo: u64,
    /// The revives that are left.
    pub revives: u64,
    /// The level, which rises with the score.
    pub level: u64,
    /// How often the board was emptied.
    pub all_clears: u64,
}

impl BoardView {
    pub(super) fn of(env: &dyn Env) -> Self {
        let (state, mut fits) = (env.describe(), [0; 3]);
        for action in env.legal_actions().into_iter().filter(|_| !env.episode().status.is_over()) {
            if let Some(PieceMove { slot, cell }) = PieceMove::of(action) {
                fits[slot] |= 1 << cell;
            }
        }
        let [score, combo, revives, level, all_clears] =
            ["score", "combo", "revives", "level", "all_clears"]
                .map(|key| state[key].as_u64().unwrap_or(0));
        Self {
            board: Blocks::of((0..8).filter_map(|y| state["board"][y].as_str())),
            tray: [0, 1, 2].map(|slot| {
                Blocks::of(state["tray"][slot].as_str().unwrap_or_default().split('/'))
            }),
            offer: state["offer"].as_str().map(|offer| {
                if offer == "combo" { ReviveOffer::Combo } else { ReviveOffer::Revive }
            }),
            is_combo_safe: state["cleared"] == true,
            fits,
            score,
            combo,
            revives,
            level,
            all_clears,
        }
    }

    /// The pieces in the tray.
    pub fn pieces_left(&self) -> usize {
        self.tray.iter().filter(|piece| piece.cells != 0).count()
    }

    pub(super) fn legal_moves(&self) -> usize {
        self.fits.iter().map(|fits| fits.count_ones() as usize).sum()
    }

    /// How intense the colours and the music are, from 0 to 3. It rises with the combo.
    pub fn intensity(&self) -> usize {
        [2, 5, 10].into_iter().filter(|&combo| self.combo >= combo).count()
    }

    /// The points that are missing for the next level.
    pub fn points_to_next_level(&self) -> u64 {
        first_score_of(self.level + 1).saturating_sub(self.score)
    }

    /// The share of this level's points that have been scored.
    pub fn level_share(&self) -> f64 {
        let span = first_score_of(self.level + 1) - first_score_of(self.level);
        1.0 - self.points_to_next_level() as f64 / span.max(1) as f64
    }
}

fn first_score_of(level: u64) -> u64 {
    10_000 * ((1 << level.saturating_sub(1).min(40)) - 1)
}
