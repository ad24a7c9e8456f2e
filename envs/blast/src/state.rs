//! The state of a game.

use bitgym_gym::{Action, Rng};
use serde::Serialize;

use crate::piece::Piece;

pub(crate) const SLOTS: usize = 3;
pub(crate) const ACCEPT: Action = 192;
pub(crate) const DECLINE: Action = 193;

/// The score at which level 2 starts. Each level is twice as long as the one before.
pub(crate) const FIRST_LEVEL: u64 = 10_000;

/// What a revive can be spent on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Offer {
    Revive,
    Combo,
}

/// The part of the state that decides what a placement scores.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Playfield {
    pub board: u64,
    /// The blocks that carry a jewel.
    pub jewels: u64,
    pub combo: u32,
    pub all_clears: u32,
}

/// Combo, revives, round and all-clears; then 0 or 1 for cleared, cooldown and each of the offers.
pub(crate) type Counters = [u32; 8];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct State {
    pub field: Playfield,
    pub tray: [Piece; SLOTS],
    /// The corners at which each piece fits. All are 0 while an offer is open.
    pub fits: [u64; SLOTS],
    pub score: u64,
    /// The score at which the next level starts.
    pub next_level: u64,
    pub revives: u32,
    /// How many trays have been dealt.
    pub round: u32,
    /// Whether the last deal was a helpful one.
    pub cooldown: bool,
    /// Whether this round has had a clear.
    pub cleared: bool,
    pub offer: Option<Offer>,
    pub rng: Rng,
}

impl State {
    /// A game before its first deal.
    pub(crate) const NEW: Self = Self {
        field: Playfield { board: 0, jewels: 0, combo: 0, all_clears: 0 },
        tray: [Piece::NONE; SLOTS],
        fits: [0; SLOTS],
        score: 0,
        next_level: FIRST_LEVEL,
        revives: 1,
        round: 0,
        cooldown: false,
        cleared: false,
        offer: None,
        rng: Rng::new(0),
    };

    /// Sets the score and the level that goes with it, and grants no revive.
    pub(crate) fn set_score(&mut self, score: u64) {
        self.score = score;
        self.next_level = FIRST_LEVEL * ((2 << (score / FIRST_LEVEL + 1).ilog2()) - 1);
    }

    #[inline(always)]
    pub(crate) fn level(&self) -> u32 {
        // The sum is 10,000 × 2^level.
        (self.next_level + FIRST_LEVEL).trailing_zeros() - FIRST_LEVEL.trailing_zeros()
    }

    /// The counters as one array, which one vector instruction turns into the first eight features.
    #[inline(always)]
    pub(crate) fn counts(&self) -> Counters {
        let Self { field, revives, round, cleared, cooldown, offer, .. } = *self;
        let (revive, combo) = (offer == Some(Offer::Revive), offer == Some(Offer::Combo));
        [
            field.combo,
            revives,
            round,
            field.all_clears,
            cleared.into(),
            cooldown.into(),
            revive.into(),
            combo.into(),
        ]
    }

    #[inline(always)]
    pub(crate) fn set_counts(&mut self, counts: Counters) {
        let [.., cleared, cooldown, revive, combo] = counts;
        [self.field.combo, self.revives, self.round, self.field.all_clears, ..] = counts;
        (self.cleared, self.cooldown) = (cleared != 0, cooldown != 0);
        self.offer =
            (revive | combo != 0).then_some(if revive != 0 { Offer::Revive } else { Offer::Combo });
    }

    #[inline(always)]
    pub(crate) fn tray_is_empty(&self) -> bool {
        self.tray[0].cells | self.tray[1].cells | self.tray[2].cells == 0
    }

    #[inline(always)]
    pub(crate) fn can_place(&self, action: Action) -> bool {
        self.fits.get(usize::from(action) / 64).is_some_and(|fits| fits >> (action % 64) & 1 != 0)
    }

    #[inline(always)]
    pub(crate) fn allows(&self, action: Action) -> bool {
        self.can_place(action) || action >= ACCEPT && self.offer.is_some()
    }
}
