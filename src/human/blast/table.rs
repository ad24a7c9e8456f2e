//! A position of Blast, read from how the environment describes it.

use bitgym::Env;

/// Cell `(x, y)` is bit `8 × y + x`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Blocks {
    pub cells: u64,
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
    pub(crate) fn extent(self) -> [usize; 2] {
        let rows = self.cells.to_le_bytes();
        let all = rows.iter().fold(0, |all, row| all | row);
        [8 - all.leading_zeros() as usize, 8 - self.cells.leading_zeros() as usize / 8]
    }
}

/// The cells of the full rows and columns.
pub(crate) fn full_lines(board: u64) -> u64 {
    let lines = (0..8).flat_map(|i| [0xff << (8 * i), 0x0101_0101_0101_0101 << i]);
    lines.filter(|line| board & line == *line).fold(0, |all, line| all | line)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Offer {
    Revive,
    Combo,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Table {
    pub board: Blocks,
    pub tray: [Blocks; 3],
    /// By slot: where the top left of its piece can go.
    pub fits: [u64; 3],
    pub offer: Option<Offer>,
    /// Whether this round has had a clear, which keeps the combo.
    pub is_safe: bool,
    pub score: u64,
    pub combo: u64,
    pub revives: u64,
    pub level: u64,
    pub all_clears: u64,
}

impl Table {
    pub(super) fn of(env: &dyn Env) -> Self {
        let (state, mut fits) = (env.describe(), [0; 3]);
        for action in env.legal_actions().into_iter().filter(|_| !env.episode().status.is_over()) {
            fits.get_mut(usize::from(action / 64))
                .into_iter()
                .for_each(|fits| *fits |= 1 << (action % 64));
        }
        let [score, combo, revives, level, all_clears] =
            ["score", "combo", "revives", "level", "all_clears"]
                .map(|key| state[key].as_u64().unwrap_or(0));
        Self {
            board: Blocks::of((0..8).filter_map(|y| state["board"][y].as_str())),
            tray: [0, 1, 2].map(|slot| {
                Blocks::of(state["tray"][slot].as_str().unwrap_or_default().split('/'))
            }),
            offer: state["offer"]
                .as_str()
                .map(|offer| if offer == "combo" { Offer::Combo } else { Offer::Revive }),
            is_safe: state["cleared"] == true,
            fits,
            score,
            combo,
            revives,
            level,
            all_clears,
        }
    }

    pub(crate) fn pieces_left(&self) -> usize {
        self.tray.iter().filter(|piece| piece.cells != 0).count()
    }

    pub(super) fn moves(&self) -> usize {
        self.fits.iter().map(|fits| fits.count_ones() as usize).sum()
    }

    /// Calm, warm, hot or legend, from 0.
    pub(crate) fn mood(&self) -> usize {
        [2, 5, 10].into_iter().filter(|&combo| self.combo >= combo).count()
    }

    pub(crate) fn points_to_next_level(&self) -> u64 {
        (10_000 * ((1 << self.level.min(40)) - 1u64)).saturating_sub(self.score)
    }
}
