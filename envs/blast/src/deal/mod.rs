//! The three dealers. Every draw here is part of the definition of `Blast-v0`.

mod help;
mod order;
mod placements;
#[cfg(test)]
mod plain;
mod rescue;
mod sweep;

use bitgym_gym::{Isa, Rng};

use self::order::Order;
pub(crate) use self::rescue::rescue;
use crate::board::{cleared, indices};
use crate::piece::{Piece, SHAPES, Shape, TOTAL_WEIGHT};
use crate::rules::{SLOTS, State};

/// The first rounds, in which help is likelier.
pub(crate) const OPENING_ROUNDS: u32 = 4;
/// From this many blocks on, help is likelier and has no cooldown.
const CROWDED: u32 = 36;
const JEWEL_PERCENT: usize = 6;
const REDEALS: usize = 12;

type Tray = [Piece; SLOTS];

/// The shapes that a search has found to lead the tray. The other slots are free.
type Lead = [Option<u8>; SLOTS];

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
            // A copy goes to the call, so that a blind deal's state can stay in registers.
            let mut copy = *state;
            led = self.look_and_deal(&mut copy, isa);
            (state.tray, state.rng, state.cooldown) = (copy.tray, copy.rng, copy.cooldown);
        }
        let rolls = three_below::<100>(&mut state.rng);
        for (slot, piece) in state.tray.iter_mut().enumerate() {
            if slot >= led && rolls[slot] < JEWEL_PERCENT {
                *piece = piece.with_jewel(state.rng.below(piece.size() as usize) as u32);
            }
        }
    }

    /// Returns how many pieces lead the tray.
    fn look_and_deal(self, state: &mut State, isa: Isa) -> usize {
        isa.run(
            #[inline(always)]
            || {
                let board = state.table.board;
                let lead = if self == Self::Original { search(state) } else { [None; SLOTS] };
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

/// The original dealer's sweep, cooldown and help.
#[inline(always)]
fn search(state: &mut State) -> Lead {
    let State { table, round, cooldown, rng, .. } = state;
    let (board, blocks) = (table.board, table.board.count_ones());
    let mut lead = None;
    if (1..=28).contains(&blocks) && rng.percent(60) {
        lead = sweep::sweep(board, &Order::shuffled(rng));
    }
    if lead.is_none() && *cooldown && blocks < CROWDED {
        *cooldown = false;
    } else if lead.is_none() {
        let in_need = blocks >= CROWDED || *round <= OPENING_ROUNDS;
        if rng.percent(if in_need {
            60
        } else if table.combo > 0 {
            50
        } else {
            30
        }) {
            let wish = rng.below(100);
            let (lines, fallback) = (if wish < 95 { 1 } else { 2 }, wish >= 70);
            lead = help::help(board, &Order::shuffled(rng), lines, fallback);
        }
    }
    *cooldown |= lead.is_some();
    lead.unwrap_or_default()
}

/// The shape that each of the 191 tickets of a draw stands for.
static TICKETS: [u8; TOTAL_WEIGHT] = {
    let (mut tickets, mut ticket, mut shape, mut end) = ([0; TOTAL_WEIGHT], 0, 0, 0);
    while ticket < TOTAL_WEIGHT {
        if ticket == end {
            (end, shape) = (end + SHAPES[shape].weight, shape + 1);
        }
        (tickets[ticket], ticket) = (shape as u8 - 1, ticket + 1);
    }
    tickets
};

#[inline(always)]
fn ticket(number: usize) -> &'static Shape {
    &SHAPES[usize::from(TICKETS[number])]
}

#[inline(always)]
fn draw(rng: &mut Rng) -> &'static Shape {
    ticket(rng.below(TOTAL_WEIGHT))
}

/// Three numbers below `N`: the digits of one draw.
#[inline(always)]
fn three_below<const N: u64>(rng: &mut Rng) -> [usize; SLOTS] {
    let (mut fraction, mut digits) = (rng.next_u64(), [0; SLOTS]);
    for digit in &mut digits {
        let wide = u128::from(fraction) * u128::from(N);
        (*digit, fraction) = ((wide >> 64) as usize, wide as u64);
    }
    digits
}

#[inline(always)]
fn blind(rng: &mut Rng) -> Tray {
    let [a, b, c] = three_below::<{ TOTAL_WEIGHT as u64 }>(rng);
    [ticket(a).piece, ticket(b).piece, ticket(c).piece]
}

/// A weighted draw among the shapes that fit, or only among the `solid` ones, if there is one.
#[inline(always)]
fn draw_fitting(board: u64, rng: &mut Rng, solid: bool) -> Option<Piece> {
    // A board has no full line, so a single cell fits. Every solid shape holds one of these three.
    const LEAST_SOLIDS: [Piece; 3] =
        [Piece::new(0x07, 0), Piece::new(0x01_01_01, 0), Piece::new(0x03_03, 0)];
    if solid && LEAST_SOLIDS.iter().all(|piece| piece.fits(board) == 0) {
        return None;
    }
    loop {
        let shape = draw(rng);
        if (shape.piece.fits(board) != 0) & (shape.solid | !solid) {
            return Some(shape.piece);
        }
    }
}

/// The original dealer's tray: the lead, and a draw for each free slot.
#[inline(always)]
fn fill(board: u64, lead: Lead, rng: &mut Rng) -> Tray {
    let mut tray = [Piece::NONE; SLOTS];
    for slot in 0..SLOTS {
        let lacks_a_solid = || slot == 2 && !tray[..slot].iter().any(Piece::is_solid);
        let chosen = match lead[slot] {
            Some(shape) => Some(SHAPES[usize::from(shape)].piece),
            None if slot == 0 => draw_fitting(board, rng, false),
            None if lacks_a_solid() && rng.percent(50) => draw_fitting(board, rng, true),
            None => None,
        };
        tray[slot] = chosen.unwrap_or_else(|| draw(rng).piece);
    }
    tray
}

/// Whether all three can be placed in some order, with the clears on the way.
#[inline(always)]
fn can_place_all(board: u64, tray: &Tray) -> bool {
    for [a, b, c] in [[0, 1, 2], [1, 2, 0], [2, 0, 1]] {
        for first in indices(tray[a].fits(board)) {
            let board = cleared(board | tray[a].cells << first);
            for (second, last) in [(&tray[b], &tray[c]), (&tray[c], &tray[b])] {
                for at in indices(second.fits(board)) {
                    if last.fits(cleared(board | second.cells << at)) != 0 {
                        return true;
                    }
                }
            }
        }
    }
    false
}
