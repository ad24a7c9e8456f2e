//! The rules for 64 games at once, in struct-of-arrays form.
//!
//! Each field is an array with one entry per lane. Placing the pieces and computing the action
//! masks are branchless loops over the lanes, which the compiler vectorises. Clearing a line,
//! dealing and reviving each concern a few lanes, so those are collected in a bit set, and a loop
//! for each visits only them.

use std::array::from_fn;
use std::hint::select_unpredictable;

use bitgym_gym::{Action, Canvas, Game, LANES, Lanes, Outcome, Outcomes, Rng, Status};
use bitgym_gym::{lane_indices, lanes_where};

use crate::board::{Lines, indices, mask};
use crate::deal::{self, Dealer};
use crate::game::Rulebook;
use crate::observe::{draw, features};
use crate::piece::{IRREGULAR, Piece, fitting_corners};
use crate::rules::{MIN_SAVED_COMBO, Pending};
use crate::state::{ACCEPT, Counters, DECLINE, Playfield, SLOTS, State};

type Column = [u64; LANES];

/// The bit planes of a packed observation are the board, its jewels, and then for each slot the cells
/// of its piece without a jewel and those with one.
const BOARD: usize = 0;
const JEWELS: usize = 1;

const fn plain_cells(slot: usize) -> usize {
    2 + 2 * slot
}

const fn jewel_cells(slot: usize) -> usize {
    3 + 2 * slot
}

/// Each lane's bit in a set of lanes. A vector loads these faster than it could shift them.
static LANE_BITS: Column = {
    let (mut bits, mut lane) = ([0; LANES], 0);
    while lane < LANES {
        (bits[lane], lane) = (1 << lane, lane + 1);
    }
    bits
};

/// The fields of [`State`], by lane.
#[repr(C, align(64))]
pub(crate) struct StateColumns {
    planes: [Column; 2 + 2 * SLOTS],
    corners: [Column; SLOTS],
    shifts: [Column; SLOTS],
    fits: [Column; SLOTS],
    score: Column,
    next_level: Column,
    counts: [Counters; LANES],
    rng: [Rng; LANES],
}

/// The sets of lanes that a placement has left in need of more work.
struct Placed {
    all: u64,
    /// With a full line or a new level.
    scoring: u64,
    emptied: u64,
}

impl StateColumns {
    #[inline(always)]
    fn get(&self, lane: usize) -> State {
        let piece = |slot: usize| Piece {
            cells: self.planes[plain_cells(slot)][lane] ^ self.planes[jewel_cells(slot)][lane],
            jewels: self.planes[jewel_cells(slot)][lane],
            corners: self.corners[slot][lane],
            shifts: self.shifts[slot][lane],
        };
        let (board, jewels) = (self.planes[BOARD][lane], self.planes[JEWELS][lane]);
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

    #[inline(always)]
    fn set_tray(&mut self, lane: usize, tray: &[Piece; SLOTS]) {
        for (slot, &Piece { cells, jewels, corners, shifts }) in tray.iter().enumerate() {
            self.planes[plain_cells(slot)][lane] = cells ^ jewels;
            self.planes[jewel_cells(slot)][lane] = jewels;
            (self.corners[slot][lane], self.shifts[slot][lane]) = (corners, shifts);
        }
    }

    /// [`State::place`] in each lane where the action is a legal placement.
    #[inline(always)]
    fn place(&mut self, actions: &[u64; LANES]) -> Placed {
        // `black_box` hides that `chosen` is a mask. Otherwise the compiler uses masked stores,
        // which are slow on AMD.
        let (mut sets, one) = (Placed { all: 0, scoring: 0, emptied: 0 }, std::hint::black_box(1));
        for (lane, &action) in actions.iter().enumerate() {
            let (at, mut cells, mut jewels, mut left) = (action % 64, 0, 0, 0);
            for slot in 0..SLOTS {
                let bit = self.fits[slot][lane] >> at & mask(action / 64 == slot as u64);
                let chosen = (bit & one).wrapping_neg();
                cells |= self.planes[plain_cells(slot)][lane] & chosen;
                jewels |= self.planes[jewel_cells(slot)][lane] & chosen;
                self.planes[plain_cells(slot)][lane] &= !chosen;
                self.planes[jewel_cells(slot)][lane] &= !chosen;
                self.corners[slot][lane] &= !chosen;
                self.shifts[slot][lane] &= !chosen;
                left |= self.corners[slot][lane];
            }
            cells |= jewels;
            self.planes[BOARD][lane] |= cells << at;
            self.planes[JEWELS][lane] |= jewels << at;
            self.score[lane] += u64::from(cells.count_ones());
            let scores = Lines::of(self.planes[BOARD][lane]).any()
                | (self.score[lane] as i64 >= self.next_level[lane] as i64);
            sets.all |= mask(cells != 0) & LANE_BITS[lane];
            sets.scoring |= mask(scores) & LANE_BITS[lane];
            sets.emptied |= mask(left == 0) & LANE_BITS[lane];
        }
        sets
    }

    /// Ends the round in each lane of `set` that has no combo to save, and deals it three random
    /// pieces. Returns the other lanes.
    #[inline(always)]
    fn deal_blind(&mut self, set: u64) -> u64 {
        let (mut others, mut jewelled, mut rolls) = (0, 0, [0; LANES]);
        for lane in lane_indices(set) {
            let [combo, _, round, _, cleared, ..] = &mut self.counts[lane];
            if *combo >= MIN_SAVED_COMBO {
                others |= 1 << lane;
                continue;
            }
            (*combo, *round, *cleared) = (*combo * *cleared, *round + 1, 0);
            let mut rng = self.rng[lane];
            self.set_tray(lane, &deal::blind(&mut rng));
            rolls[lane] = deal::roll_jewels(&mut rng);
            jewelled |= u64::from(rolls[lane] != 0) << lane;
            self.rng[lane] = rng;
        }
        for lane in lane_indices(jewelled) {
            for slot in indices(rolls[lane].into()).map(|slot| slot.min(SLOTS - 1)) {
                let (cells, shifts) =
                    (self.planes[plain_cells(slot)][lane], self.shifts[slot][lane]);
                let piece = deal::with_random_jewel(
                    Piece { cells, shifts, ..Piece::NONE },
                    &mut self.rng[lane],
                );
                self.planes[plain_cells(slot)][lane] ^= piece.jewels;
                (self.planes[jewel_cells(slot)][lane], self.shifts[slot][lane]) =
                    (piece.jewels, piece.shifts);
            }
        }
        others
    }

    /// Clears the full lines of a lane, and raises its level.
    #[inline(always)]
    fn clear_lines(&mut self, lane: usize) {
        let mut state = self.get(lane);
        if Lines::of(state.field.board).any() {
            state.clear(&mut ());
        }
        state.level_up(&mut ());
        (self.planes[BOARD][lane], self.planes[JEWELS][lane]) =
            (state.field.board, state.field.jewels);
        (self.score[lane], self.next_level[lane]) = (state.score, state.next_level);
        let [combo, revives, _, all_clears, cleared, ..] = &mut self.counts[lane];
        (*combo, *revives, *all_clears) =
            (state.field.combo, state.revives, state.field.all_clears);
        *cleared = state.cleared.into();
    }

    /// Answers the offer of a new tray in each lane of `set` that has one. Returns the lanes that
    /// accept it, and those that decline.
    #[inline(always)]
    fn answer_revives(&mut self, set: u64, actions: &[Action; LANES]) -> [u64; 2] {
        let [mut accepting, mut declining] = [0; 2];
        for lane in lane_indices(set) {
            let [.., is_offered, _] = &mut self.counts[lane];
            accepting |= u64::from(*is_offered & u32::from(actions[lane] == ACCEPT)) << lane;
            declining |= u64::from(*is_offered & u32::from(actions[lane] == DECLINE)) << lane;
            *is_offered &= u32::from(actions[lane] < ACCEPT);
        }
        for lane in lane_indices(accepting) {
            let [_, revives, round, _, cleared, ..] = &mut self.counts[lane];
            (*revives, *round, *cleared) = (*revives - 1, *round + 1, 0);
            let (tray, rng) = deal::revive_tray(self.planes[BOARD][lane], self.rng[lane]);
            self.set_tray(lane, &tray);
            self.rng[lane] = rng;
        }
        [accepting, declining]
    }

    /// [`State::find_fits`] in every lane. Returns those where nothing fits.
    #[inline(always)]
    fn find_fits(&mut self) -> u64 {
        let (mut irregular, mut none) = (0, 0);
        for (lane, bit) in LANE_BITS.iter().enumerate() {
            let mut any = 0;
            for slot in 0..SLOTS {
                let shifts = self.shifts[slot][lane];
                self.fits[slot][lane] =
                    fitting_corners(!self.planes[BOARD][lane], shifts) & self.corners[slot][lane];
                any |= self.fits[slot][lane];
                irregular |= shifts & IRREGULAR;
            }
            none |= mask(any == 0) & bit;
        }
        if irregular != 0 {
            self.each(u64::MAX, |_, state| state.find_fits());
            none = lanes_where(|lane| self.fits.iter().all(|fits| fits[lane] == 0));
        }
        none
    }
}

impl Lanes<Rulebook> for StateColumns {
    const WORDS: Option<usize> = Some(1);

    fn new(state: &State, _: usize) -> Self {
        let (column, slots) = ([0; _], [[0; _]; SLOTS]);
        let mut columns = Self {
            planes: [column; _],
            score: column,
            next_level: column,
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
    fn packed(&self) -> Option<&[[u64; LANES]]> {
        Some(&self.planes)
    }

    #[inline(always)]
    fn observe_rest(&self, lane: usize, canvas: &mut impl Canvas) {
        features(canvas, &self.get(lane), &self.counts[lane]);
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, state: &State) {
        (self.planes[BOARD][lane], self.planes[JEWELS][lane]) =
            (state.field.board, state.field.jewels);
        (self.score[lane], self.next_level[lane]) = (state.score, state.next_level);
        self.set_tray(lane, &state.tray);
        for (column, fits) in self.fits.iter_mut().zip(state.fits) {
            column[lane] = fits;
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
        let Placed { all: placed, scoring, emptied } = self.place(&wanted);
        for lane in lane_indices(scoring) {
            self.clear_lines(lane);
        }
        if game.rewards_score {
            for (lane, before) in scores.into_iter().enumerate().take(LANES) {
                outcomes.rewards[lane] = game.reward(true, self.score[lane] - before);
            }
        } else {
            outcomes.rewards = [game.reward(true, 0); LANES];
        }
        (outcomes.statuses, outcomes.legal) = ([Status::Playing; LANES], [true; LANES]);

        let mut ended = placed & emptied;
        if rules.dealer == Dealer::Blind {
            ended = self.deal_blind(ended);
        }
        self.each(
            ended,
            #[inline(always)]
            |_, state| {
                if state.end_round(rules, &mut ()) == Pending::Deal {
                    state.deal(rules, Pending::Deal, &mut ());
                }
            },
        );
        let others = lanes_where(|lane| playing[lane]) & !placed;
        let [accepting, declining] = self.answer_revives(others, actions);
        for lane in lane_indices(accepting | declining) {
            let status =
                select_unpredictable(declining >> lane & 1 != 0, Status::Lost, Status::Playing);
            outcomes.set(lane, Outcome::new(game.reward(false, 0), status));
        }
        // This is `State::handle_stuck`, unless an offer to save the combo is why nothing fits.
        for lane in lane_indices((placed | accepting) & self.find_fits()) {
            let [_, revives, .., offers_revive, offers_combo] = &mut self.counts[lane];
            let is_stuck = *offers_combo == 0;
            *offers_revive = u32::from(is_stuck & rules.offers & (*revives > 0));
            let is_lost = is_stuck & (*offers_revive == 0);
            outcomes.statuses[lane] = select_unpredictable(is_lost, Status::Lost, Status::Playing);
        }
        // The scalar rules handle the offer to save a combo, and illegal actions.
        self.each(
            others & !(accepting | declining),
            #[inline(always)]
            |lane, state| {
                outcomes.set(lane, game.step(level(lane), state, actions[lane], &mut ()));
            },
        );
    }
}
