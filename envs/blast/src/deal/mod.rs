//! The three dealers. Changing any random draw here changes `Blast-v0`.

mod draw;
mod help;
mod placements;
#[cfg(test)]
mod plain;
mod revive;
mod sweep;

use bitgym_gym::{Isa, Rng};

pub(crate) use self::draw::blind;
use self::draw::{Lead, ShapeOrder, Tray, draw, draw_fitting, three_below};
pub(crate) use self::revive::revive_tray;
use crate::board::{cleared, completable, indices};
use crate::piece::{DealtShape, Piece, SHAPES};
use crate::state::{SLOTS, State};

/// The number of rounds at the start of a game in which a helpful deal is more likely.
pub(crate) const OPENING_ROUNDS: u32 = 4;
/// With at least this many blocks, a helpful deal is more likely and has no cooldown.
const CROWDED: u32 = 36;
const JEWEL_PERCENT: usize = 6;
const REDEALS: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dealer {
    Original,
    Blind,
    Fair,
}

impl Dealer {
    /// Fills the tray for the round that `state` has just begun.
    #[inline(always)]
    pub(crate) fn deal(self, state: &mut State, isa: Isa) {
        let mut led = 0;
        if self == Self::Blind {
            state.tray = blind(&mut state.rng);
        } else {
            // Passing a copy lets the compiler keep `state` in registers on the blind path.
            let mut copy = *state;
            led = self.deal_placeable(&mut copy, isa);
            (state.tray, state.rng, state.cooldown) = (copy.tray, copy.rng, copy.cooldown);
        }
        let rolls = roll_jewels(&mut state.rng) >> led << led;
        for (slot, piece) in state.tray.iter_mut().enumerate().filter(|_| rolls != 0) {
            if rolls >> slot & 1 != 0 {
                *piece = with_random_jewel(*piece, &mut state.rng);
            }
        }
    }

    /// Deals until all three pieces can be placed, or it runs out of tries. Returns how many pieces
    /// a search chose, since those get no jewel.
    fn deal_placeable(self, state: &mut State, isa: Isa) -> usize {
        isa.run(
            #[inline(always)]
            || {
                let board = state.field.board;
                let lead =
                    if self == Self::Original { choose_lead(state, isa) } else { [None; SLOTS] };
                for _ in 0..=REDEALS {
                    state.tray = match self {
                        Self::Original => fill(board, lead, &mut state.rng),
                        _ => blind(&mut state.rng),
                    };
                    if can_place_all(board, &state.tray) {
                        break;
                    }
                }
                lead.iter().flatten().count()
            },
        )
    }
}

/// A bit for each slot whose piece is to get a jewel.
#[inline(always)]
pub(crate) fn roll_jewels(rng: &mut Rng) -> u8 {
    let [a, b, c] = three_below::<100>(rng);
    u8::from(a < JEWEL_PERCENT)
        | u8::from(b < JEWEL_PERCENT) << 1
        | u8::from(c < JEWEL_PERCENT) << 2
}

#[inline(always)]
pub(crate) fn with_random_jewel(piece: Piece, rng: &mut Rng) -> Piece {
    piece.with_jewel(rng.below(piece.size() as usize) as u32)
}

/// The original dealer's choice of lead pieces: a sweep that empties the board, or else help that
/// clears a line, unless help is on cooldown.
#[inline(always)]
fn choose_lead(state: &mut State, isa: Isa) -> Lead {
    let State { field, round, cooldown, rng, .. } = state;
    let (board, blocks) = (field.board, field.board.count_ones());
    let mut lead = None;
    if (1..=28).contains(&blocks) && rng.percent(60) {
        lead = sweep::sweep(board, &ShapeOrder::shuffled(rng, isa));
    }
    if lead.is_none() && *cooldown && blocks < CROWDED {
        *cooldown = false;
    } else if lead.is_none() {
        let in_need = blocks >= CROWDED || *round <= OPENING_ROUNDS;
        let percent = match field.combo {
            _ if in_need => 60,
            0 => 30,
            _ => 50,
        };
        if rng.percent(percent) {
            let roll = rng.below(100);
            let (lines, fallback) = (if roll < 95 { 1 } else { 2 }, roll >= 70);
            lead = help::help(board, &ShapeOrder::shuffled(rng, isa), lines, fallback);
        }
    }
    *cooldown |= lead.is_some();
    lead.unwrap_or_default()
}

/// The original dealer's tray: the lead pieces, and a random piece in each other slot.
#[inline(always)]
fn fill(board: u64, lead: Lead, rng: &mut Rng) -> Tray {
    let [first, second, third] = lead.map(|shape| shape.map(|it| &SHAPES[usize::from(it)]));
    let first = or_draw(if first.is_some() { first } else { draw_fitting(board, rng, false) }, rng);
    let second = or_draw(second, rng);
    let wants_solid = third.is_none() && !(first.solid | second.solid) && rng.percent(50);
    let third = or_draw(if wants_solid { draw_fitting(board, rng, true) } else { third }, rng);
    [first.piece, second.piece, third.piece]
}

#[inline(always)]
fn or_draw(chosen: Option<&'static DealtShape>, rng: &mut Rng) -> &'static DealtShape {
    match chosen {
        Some(shape) => shape,
        None => draw(rng),
    }
}

/// Whether all three pieces can be placed in some order, with lines clearing in between.
#[inline(always)]
fn can_place_all(board: u64, tray: &Tray) -> bool {
    // Most trays fit in the first place that each piece finds, and this has no branch.
    let (mut filled, mut all_fit) = (board, true);
    for piece in tray {
        let fits = piece.fits(filled);
        (filled, all_fit) =
            (filled | piece.cells << (fits.trailing_zeros() % 64), all_fit & (fits != 0));
    }
    if all_fit {
        return true;
    }
    for [a, b, c] in [[0, 1, 2], [1, 2, 0], [2, 0, 1]] {
        for first in indices(tray[a].fits(board)) {
            let board = cleared(board | tray[a].cells << first);
            let ([b_fits, c_fits], gaps) =
                ([b, c].map(|slot| tray[slot].fits(board)), completable(board));
            for (second, fits, last, last_fits) in
                [(&tray[b], b_fits, &tray[c], c_fits), (&tray[c], c_fits, &tray[b], b_fits)]
            {
                // A last piece that does not fit now needs a line to be cleared.
                let useful =
                    if last_fits != 0 { u64::MAX } else { second.touching(gaps.cells() & !board) };
                for at in indices(fits & useful) {
                    if last.fits(cleared(board | second.cells << at)) != 0 {
                        return true;
                    }
                }
            }
        }
    }
    false
}
