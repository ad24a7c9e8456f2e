//! The rules of one move, in stages: place, clear, end the round, deal, and find the legal moves.

use bitgym_gym::{Action, Cell, Isa, Sink, Status};
use serde::Serialize;

use crate::board::{Lines, cell, indices};
use crate::deal::{self, Dealer};
use crate::piece::Piece;
use crate::state::{ACCEPT, FIRST_LEVEL, Offer, Playfield, SLOTS, State};

/// The lowest combo that the game offers to save with a revive.
pub(crate) const MIN_SAVED_COMBO: u32 = 10;

/// The options that change the rules.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RuleSet {
    pub dealer: Dealer,
    pub offers: bool,
    pub isa: Isa,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event {
    Placed { slot: usize, at: Cell, points: u32 },
    Cleared { rows: Vec<usize>, columns: Vec<usize>, combo: u32, points: u64 },
    Jewel { at: Cell, points: u64 },
    AllClear { points: u64 },
    LevelUp { level: u32 },
    ComboLost { combo: u32 },
    Offered { offer: Offer },
    Accepted { offer: Offer },
    Dealt,
    GameOver,
}

impl Playfield {
    /// Puts a piece where it fits, and returns the lines that are then full.
    #[inline(always)]
    pub(crate) fn put(&mut self, piece: &Piece, at: usize) -> Lines {
        self.board |= piece.cells << at;
        self.jewels |= piece.jewels << at;
        Lines::of(self.board)
    }

    /// Clears one or more full lines, and returns their points.
    #[inline(always)]
    pub(crate) fn clear<S: Sink<Event>>(&mut self, lines: Lines, events: &mut S) -> u64 {
        self.combo += 1;
        let clear = 8 * u64::from(lines.count()) * (10 * u64::from(self.combo) + 6);
        let (jewels, each) = (self.jewels & lines.cells(), clear.max(250));
        self.board &= !lines.cells();
        self.jewels &= !lines.cells();
        if S::LISTENS {
            let rows = indices(lines.rows).map(|left| cell(left).y).collect();
            let (columns, combo) = (indices(lines.columns).collect(), self.combo);
            events.emit(Event::Cleared { rows, columns, combo, points: clear });
            indices(jewels).for_each(|at| events.emit(Event::Jewel { at: cell(at), points: each }));
        }
        let mut bonus = 0;
        if self.board == 0 {
            self.all_clears += 1;
            bonus = clear * u64::from((self.all_clears + 2).min(6) - 1) + 300;
            events.emit(Event::AllClear { points: bonus });
        }
        clear + u64::from(jewels.count_ones()) * each + bonus
    }
}

/// What must happen after the deterministic part of a move.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pending {
    Nothing,
    Deal,
    DealRevive,
    GameOver,
}

impl State {
    /// Makes the part of a legal move that comes before any random deal.
    #[inline(always)]
    pub(crate) fn act(
        &mut self,
        rules: &RuleSet,
        action: Action,
        events: &mut impl Sink<Event>,
    ) -> Pending {
        if let Some(offer) = self.offer.take() {
            return self.answer(offer, action == ACCEPT, events);
        }
        if self.place(action, events) {
            self.clear(events);
        }
        self.level_up(events);
        if self.tray_is_empty() { self.end_round(rules, events) } else { Pending::Nothing }
    }

    /// Places a piece, and returns whether a line is then full.
    #[inline(always)]
    pub(crate) fn place(&mut self, action: Action, events: &mut impl Sink<Event>) -> bool {
        let (slot, at) = (usize::from(action) / 64, usize::from(action) % 64);
        let piece = std::mem::replace(&mut self.tray[slot], Piece::NONE);
        self.score += u64::from(piece.size());
        events.emit(Event::Placed { slot, at: cell(at), points: piece.size() });
        self.field.put(&piece, at).any()
    }

    #[inline(always)]
    pub(crate) fn clear(&mut self, events: &mut impl Sink<Event>) {
        self.score += self.field.clear(Lines::of(self.field.board), events);
        self.cleared = true;
    }

    #[inline(always)]
    pub(crate) fn level_up(&mut self, events: &mut impl Sink<Event>) {
        while self.score >= self.next_level {
            self.next_level = 2 * self.next_level + FIRST_LEVEL;
            self.revives += 1;
            events.emit(Event::LevelUp { level: self.level() });
        }
    }

    #[inline(always)]
    pub(crate) fn end_round(&mut self, rules: &RuleSet, events: &mut impl Sink<Event>) -> Pending {
        let at_stake = !self.cleared & (self.field.combo >= MIN_SAVED_COMBO);
        if at_stake && self.make_offer(rules, Offer::Combo, events) {
            return Pending::Nothing;
        }
        self.keep_combo(self.cleared, events);
        Pending::Deal
    }

    #[inline(always)]
    fn keep_combo<S: Sink<Event>>(&mut self, keep: bool, events: &mut S) {
        if S::LISTENS && !keep && self.field.combo > 0 {
            events.emit(Event::ComboLost { combo: self.field.combo });
        }
        self.field.combo *= u32::from(keep);
    }

    #[inline(always)]
    fn make_offer(&mut self, rules: &RuleSet, offer: Offer, events: &mut impl Sink<Event>) -> bool {
        self.offer = (rules.offers && self.revives > 0).then_some(offer);
        self.offer.inspect(|&offer| events.emit(Event::Offered { offer })).is_some()
    }

    #[inline(always)]
    fn answer(&mut self, offer: Offer, accepted: bool, events: &mut impl Sink<Event>) -> Pending {
        if accepted {
            self.revives -= 1;
            events.emit(Event::Accepted { offer });
        }
        match offer {
            Offer::Combo => {
                self.keep_combo(accepted, events);
                Pending::Deal
            }
            Offer::Revive if accepted => {
                self.tray = [Piece::NONE; SLOTS];
                Pending::DealRevive
            }
            Offer::Revive => Pending::GameOver,
        }
    }

    /// Finishes a move: deals if needed, and then finds the legal moves.
    #[inline(always)]
    pub(crate) fn finish(
        &mut self,
        rules: &RuleSet,
        next: Pending,
        events: &mut impl Sink<Event>,
    ) -> Status {
        match next {
            Pending::Nothing => {}
            Pending::Deal | Pending::DealRevive => self.deal(rules, next, events),
            Pending::GameOver => {
                events.emit(Event::GameOver);
                return Status::Lost;
            }
        }
        self.find_fits();
        if self.is_stuck() { self.handle_stuck(rules, events) } else { Status::Playing }
    }

    #[inline(always)]
    pub(crate) fn deal(&mut self, rules: &RuleSet, next: Pending, events: &mut impl Sink<Event>) {
        (self.round, self.cleared) = (self.round + 1, false);
        if next == Pending::DealRevive {
            let (board, rng) = (self.field.board, self.rng);
            (self.tray, self.rng) = rules.isa.run(
                #[inline(always)]
                move || deal::revive_tray(board, rng),
            );
        } else {
            rules.dealer.deal(self, rules.isa);
        }
        events.emit(Event::Dealt);
    }

    #[inline(always)]
    pub(crate) fn find_fits(&mut self) {
        for (fits, piece) in self.fits.iter_mut().zip(&self.tray) {
            *fits = piece.fits(self.field.board);
        }
    }

    /// Whether no piece fits and no offer is open.
    #[inline(always)]
    pub(crate) fn is_stuck(&self) -> bool {
        (self.fits[0] | self.fits[1] | self.fits[2] == 0) & self.offer.is_none()
    }

    #[inline(always)]
    pub(crate) fn handle_stuck(
        &mut self,
        rules: &RuleSet,
        events: &mut impl Sink<Event>,
    ) -> Status {
        if self.make_offer(rules, Offer::Revive, events) {
            return Status::Playing;
        }
        events.emit(Event::GameOver);
        Status::Lost
    }

    /// Prepares a start position: an empty tray is dealt, and an offer stays open only if revives
    /// are enabled.
    #[inline(always)]
    pub(crate) fn prepare_start(&mut self, rules: &RuleSet) {
        let next = match self.offer.take() {
            Some(Offer::Combo) => self.end_round(rules, &mut ()),
            _ if self.tray_is_empty() => Pending::Deal,
            _ => Pending::Nothing,
        };
        self.finish(rules, next, &mut ());
    }
}
