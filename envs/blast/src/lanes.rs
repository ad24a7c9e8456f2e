//! The rules for 64 games at once, in struct-of-arrays form.
//!
//! Each field is an array with one entry per lane. Placing the pieces and computing the action
//! masks are branchless loops over the lanes, which the compiler vectorises. Clearing a line and
//! ending a round are unpredictable, so the lanes that need them are collected in a bit set, and
//! the scalar rules run on only those lanes.

use std::array::from_fn;

use bitgym_gym::{Action, Canvas, Game, LANES, Lanes, Outcomes, Rng, Status};
use bitgym_gym::{lane_indices, lanes_where};

use crate::board::{Lines, mask};
use crate::deal::Dealer;
use crate::game::Rulebook;
use crate::observe::draw;
use crate::piece::{IRREGULAR, Piece, fitting_corners};
use crate::rules::{Pending, RuleSet};
use crate::state::{Counters, Playfield, SLOTS, State};

/// Padded by a cache line, so that the fields of one lane fall in different cache sets.
type Column = [u64; LANES + 8];

/// The fields of [`State`], by lane.
#[repr(align(64))]
pub(crate) struct StateColumns {
    board: Column,
    jewels: Column,
    score: Column,
    next_level: Column,
    cells: [Column; SLOTS],
    piece_jewels: [Column; SLOTS],
    corners: [Column; SLOTS],
    shifts: [Column; SLOTS],
    fits: [Column; SLOTS],
    counts: [Counters; LANES],
    rng: [Rng; LANES],
}

impl StateColumns {
    #[inline(always)]
    fn get(&self, lane: usize) -> State {
        let piece = |slot: usize| Piece {
            cells: self.cells[slot][lane],
            jewels: self.piece_jewels[slot][lane],
            corners: self.corners[slot][lane],
            shifts: self.shifts[slot][lane],
        };
        let (board, jewels) = (self.board[lane], self.jewels[lane]);
        let mut state = State {
            field: Playfield { board, jewels, ..State::NEW.field },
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

    /// Runs a stage of the scalar rules in each lane whose bit is in `set`.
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
        // `black_box` hides that `chosen` is a mask. Otherwise the compiler uses masked stores,
        // which are slow on AMD.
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
    fn end_rounds(&mut self, set: u64, rules: RuleSet) {
        self.each(
            set,
            #[inline(always)]
            |_, state| {
                if state.end_round(&rules, &mut ()) == Pending::Deal {
                    state.deal(&rules, Pending::Deal, &mut ());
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
                self.fits[slot][lane] =
                    fitting_corners(!self.board[lane], shifts) & self.corners[slot][lane];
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

impl Lanes<Rulebook> for StateColumns {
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
        (self.board[lane], self.jewels[lane]) = (state.field.board, state.field.jewels);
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
        let (rules, scores, mut wanted) = (&game.rules, self.score, [0; LANES]);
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
                if Lines::of(state.field.board).any() {
                    state.clear(&mut ());
                }
                state.level_up(&mut ());
            },
        );
        if game.rewards_score {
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
        match rules.dealer {
            // With a constant dealer, the loop makes no call and is half as long.
            Dealer::Blind => {
                self.end_rounds(placed & emptied, RuleSet { dealer: Dealer::Blind, ..*rules })
            }
            _ => self.end_rounds(placed & emptied, *rules),
        }
        let without_a_fit = self.find_fits();
        self.each(
            placed & without_a_fit,
            #[inline(always)]
            |lane, state| {
                if state.is_stuck() {
                    outcomes.statuses[lane] = state.handle_stuck(rules, &mut ());
                }
            },
        );
        // The scalar rules handle answers to offers, and illegal actions.
        self.each(
            lanes_where(|lane| wanted[lane] != u64::MAX) & !placed,
            #[inline(always)]
            |lane, state| {
                outcomes.set(lane, game.step(level(lane), state, actions[lane], &mut ()));
            },
        );
    }
}
