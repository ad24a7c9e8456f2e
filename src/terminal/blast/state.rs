//! What Blast's screen holds beside the game: the piece in hand, a dialog and animations.

use std::time::{Duration, Instant};

use anyhow::Result;
use bitgym::Action;
use bitgym::play::blast::{BlastGame, MoveEffects, PieceMove};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialog {
    NewGame,
    /// The gallery of worlds, with the index of the selected one.
    Gallery(usize),
}

pub(crate) struct BlastScreen {
    pub(super) game: BlastGame,
    /// The tray slot of the piece in hand, and the cell of its top left corner.
    pub(super) slot: usize,
    pub(super) corner: [usize; 2],
    /// The hint that the piece in hand has been moved to.
    pub(super) hint: Option<PieceMove>,
    pub(super) dialog: Option<Dialog>,
    /// The latest move, and when it was made.
    effects: Option<(MoveEffects, Instant)>,
    /// Whether the player has just tried to place the piece where it does not fit.
    pub(super) refused: bool,
    pub(super) opened: Instant,
}

impl BlastScreen {
    pub(crate) fn new(game: BlastGame) -> Self {
        let (slot, dialog, effects, refused) = Default::default();
        let (corner, opened) = ([3, 3], Instant::now());
        let mut screen = Self { game, hint: None, slot, corner, dialog, effects, refused, opened };
        screen.take_next_piece(0);
        screen
    }

    /// Whether the game waits for the player to place a piece.
    pub(super) fn is_placing(&self) -> bool {
        let BlastGame { session, view, .. } = &self.game;
        session.bot().is_none() && !session.is_over() && view.offer.is_none()
    }

    /// The effects of the latest move, if it was made less than `time` ago.
    pub(super) fn effects_within(&self, time: Duration) -> Option<MoveEffects> {
        self.effects.filter(|(_, made)| made.elapsed() < time).map(|(effects, _)| effects)
    }

    /// Holds the piece of `slot` at `corner`, or as near to it as the board allows.
    pub(super) fn hold(&mut self, slot: usize, corner: [usize; 2]) {
        let extent = self.game.view.tray[slot].extent();
        self.slot = slot;
        self.corner = [0, 1].map(|axis| corner[axis].min(8 - extent[axis].max(1)));
    }

    pub(super) fn aim(&mut self, PieceMove { slot, cell }: PieceMove) {
        self.hold(slot, [cell % 8, cell / 8]);
    }

    /// Takes the first piece from slot `from` on that fits anywhere.
    pub(super) fn take_next_piece(&mut self, from: usize) {
        let mut slots = (from..from + 3).map(|slot| slot % 3);
        let slot = slots.find(|&slot| self.game.view.fits[slot] != 0);
        self.hold(slot.unwrap_or(self.slot), self.corner);
        if let Some(placement) = self.game.tutorial_move().filter(|_| from == 0) {
            self.aim(placement);
        }
    }

    pub(super) fn take_piece(&mut self, slot: usize) {
        if self.game.view.tray[slot].cells != 0 {
            self.hold(slot, self.corner);
        }
    }

    pub(super) fn place_piece(&mut self) -> Result<()> {
        let placement = PieceMove { slot: self.slot, cell: 8 * self.corner[1] + self.corner[0] };
        placement.action().map_or(Ok(()), |action| self.play(action))
    }

    pub(super) fn play(&mut self, action: Action) -> Result<()> {
        let effects = self.game.play(action)?;
        self.refused = effects.is_none();
        if let Some(effects) = effects {
            self.effects = Some((effects, Instant::now()));
            self.take_next_piece(0);
        }
        Ok(())
    }

    pub(super) fn restart(&mut self) -> Result<()> {
        self.game.restart()?;
        (self.dialog, self.effects) = (None, None);
        self.take_next_piece(0);
        Ok(())
    }
}
