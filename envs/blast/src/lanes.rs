//! A move for 64 games at once, a stage at a time.
//!
//! Each field is a column. Placing the pieces is one loop with no branch, and so is working out
//! the masks by shifts and ANDs; the compiler turns both into vector instructions. Whether a move
//! clears a line or ends the round cannot be predicted, so those games are gathered as bits, and
//! the plain rules do that stage for just them.

use std::array::from_fn;

use bitgym_gym::{Action, Canvas, Game, LANES, Lanes, Outcomes, Rng, Status};
use bitgym_gym::{lane_indices, lanes_where};

use crate::board::{Lines, mask};
use crate::deal::Dealer;
use crate::game::Rulebook;
use crate::observe::draw;
use crate::piece::{IRREGULAR, Piece, probe};
use crate::rules::{House, Then};
use crate::state::{Counts, SLOTS, State, Table};

/// With a cache line to spare, so that the fields of one lane fall in different sets of the cache.
type Column = [u64; LANES + 8];

/// The fields of [`State`].
#[repr(align(64))]
pub(crate) struct Columns {
    board: Column,
    jewels: Column,
    score: Column,
    next_level: Column,
    cells: [Column; SLOTS],
    piece_jewels: [Column; SLOTS],
    corners: [Column; SLOTS],
    shifts: [Column; SLOTS],
    fits: [Column; SLOTS],
    counts: [Counts; LANES],
    rng: [Rng; LANES],
}

impl Columns {
    #[inline(always)]
    fn get(&self, lane: usize) -> State {
        let piece = |slot: usize| Piece {
            cells: self.cells[slot][lane],
            jewels: self.piece_jewels[slot][lane],
            corners: self.corners[slot][lane],
            shifts: self.shifts[slot][lane],
        };
        let mut state = State {
            table: Table { board: self.board[lane], jewels: self.jewels[lane], ..State::NEW.table },
            tray: [piece(0), piece(1), piece(2)],
            fits: from_fn(|slot| self.fits[slot][lane]),
            score: self.score[lane],
            next_level: self.next_level[lane],
            rng: self.rng[lane],
            ..State::NEW
        };
        state.set_counts(self.counts[lane]);
        state
    }

    /// Runs a stage of the plain rules in each lane of a set.
    #[inline(always)]
    fn each(&mut self, set: u64, mut stage: impl FnMut(usize, &mut State)) {
        for lane in lane_indices(set) {
            let mut state = self.get(lane);
            stage(lane, &mut state);
            self.set(lane, &state);
        }
    }

    /// [`State::place`] in each lane where the action is a legal placement. Returns those lanes.
    #[inline(always)]
    fn place(&mut self, actions: &[u64; LANES]) -> u64 {
        // If the compiler knew `chosen` for a mask it would use masked stores, which are slow on AMD.
        let (mut placed, one) = (0, std::hint::black_box(1));
        for (lane, &action) in actions.iter().enumerate() {
            let (at, mut cells, mut jewels) = (action % 64, 0, 0);
            for slot in 0..SLOTS {
                let bit = self.fits[slot][lane] >> at & mask(action / 64 == slot as u64);
                let chosen = (bit & one).wrapping_neg();
                cells |= self.cells[slot][lane] & chosen;
                jewels |= self.piece_jewels[slot][lane] & chosen;
                self.cells[slot][lane] &= !chosen;
                self.piece_jewels[slot][lane] &= !chosen;
                self.corners[slot][lane] &= !chosen;
                self.shifts[slot][lane] &= !chosen;
            }
            self.board[lane] |= cells << at;
            self.jewels[lane] |= jewels << at;
            self.score[lane] += u64::from(cells.count_ones());
            placed |= u64::from(cells != 0) << lane;
        }
        placed
    }

    #[inline(always)]
    fn end_rounds(&mut self, set: u64, house: House) {
        self.each(
            set,
            #[inline(always)]
            |_, state| {
                if state.end_round(&house, &mut ()) == Then::Deal {
                    state.deal(&house, Then::Deal, &mut ());
                }
            },
        );
    }

    /// [`State::find_fits`] in every lane. Returns those where nothing fits.
    #[inline(always)]
    fn find_fits(&mut self) -> u64 {
        let (mut irregular, mut none) = (0, 0);
        for lane in 0..LANES {
            let mut any = 0;
            for slot in 0..SLOTS {
                let shifts = self.shifts[slot][lane];
                self.fits[slot][lane] = probe(!self.board[lane], shifts) & self.corners[slot][lane];
                any |= self.fits[slot][lane];
                irregular |= shifts & IRREGULAR;
            }
            none |= u64::from(any == 0) << lane;
        }
        if irregular != 0 {
            self.each(u64::MAX, |_, state| state.find_fits());
            none = lanes_where(|lane| self.fits.iter().all(|fits| fits[lane] == 0));
        }
        none
    }
}

impl Lanes<Rulebook> for Columns {
    fn new(state: &State, _: usize) -> Self {
        let (column, slots) = ([0; _], [[0; _]; SLOTS]);
        let mut columns = Self {
            board: column,
            jewels: column,
            score: column,
            next_level: column,
            cells: slots,
            piece_jewels: slots,
            corners: slots,
            shifts: slots,
            fits: slots,
            counts: [state.counts(); LANES],
            rng: [state.rng; LANES],
        };
        (0..LANES).for_each(|lane| columns.set(lane, state));
        columns
    }

    #[inline(always)]
    fn with<R>(&self, lane: usize, read: impl FnOnce(&State) -> R) -> R {
        read(&self.get(lane))
    }

    #[inline(always)]
    fn observe(&self, _: &Rulebook, _: &State, lane: usize, canvas: &mut impl Canvas) {
        draw(
            canvas,
            #[inline(always)]
            || self.get(lane),
            &self.counts[lane],
        );
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, state: &State) {
        (self.board[lane], self.jewels[lane]) = (state.table.board, state.table.jewels);
        (self.score[lane], self.next_level[lane]) = (state.score, state.next_level);
        for slot in 0..SLOTS {
            let Piece { cells, jewels, corners, shifts } = state.tray[slot];
            (self.cells[slot][lane], self.piece_jewels[slot][lane]) = (cells, jewels);
            (self.corners[slot][lane], self.shifts[slot][lane]) = (corners, shifts);
            self.fits[slot][lane] = state.fits[slot];
        }
        (self.counts[lane], self.rng[lane]) = (state.counts(), state.rng);
    }

    #[inline(always)]
    fn step<'a>(
        &mut self,
        game: &Rulebook,
        level: impl Fn(usize) -> &'a State,
        actions: &[Action; LANES],
        playing: &[bool; LANES],
        outcomes: &mut Outcomes,
    ) {
        let (house, scores, mut wanted) = (&game.house, self.score, [0; LANES]);
        for lane in 0..LANES {
            wanted[lane] = u64::from(actions[lane]) | mask(!playing[lane]);
        }
        let placed = self.place(&wanted);
        let scoring = lanes_where(|lane| {
            Lines::of(self.board[lane]).any()
                | (self.score[lane] as i64 >= self.next_level[lane] as i64)
        });
        self.each(
            scoring,
            #[inline(always)]
            |_, state| {
                if Lines::of(state.table.board).any() {
                    state.clear(&mut ());
                }
                state.level_up(&mut ());
            },
        );
        if game.pays_score {
            for (lane, before) in scores.into_iter().enumerate().take(LANES) {
                outcomes.rewards[lane] = game.reward(true, self.score[lane] - before);
            }
        } else {
            outcomes.rewards = [game.reward(true, 0); LANES];
        }
        (outcomes.statuses, outcomes.legal) = ([Status::Playing; LANES], [true; LANES]);

        let emptied = lanes_where(|lane| {
            self.cells[0][lane] | self.cells[1][lane] | self.cells[2][lane] == 0
        });
        match house.dealer {
            // With the dealer a constant, its loop has no call in it and is half as long.
            Dealer::Blind => {
                self.end_rounds(placed & emptied, House { dealer: Dealer::Blind, ..*house })
            }
            _ => self.end_rounds(placed & emptied, *house),
        }
        let without_a_fit = self.find_fits();
        self.each(
            placed & without_a_fit,
            #[inline(always)]
            |lane, state| {
                if state.is_stuck() {
                    outcomes.statuses[lane] = state.get_stuck(house, &mut ());
                }
            },
        );
        // Answers to offers, and illegal actions.
        self.each(
            lanes_where(|lane| wanted[lane] != u64::MAX) & !placed,
            #[inline(always)]
            |lane, state| {
                outcomes.set(lane, game.step(level(lane), state, actions[lane], &mut ()));
            },
        );
    }
}
