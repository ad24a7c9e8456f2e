//! What the search works with: a position without its player, and the cells where they can be.

use bitgym_gym::Bits;

use super::reach::Relaxed;
use crate::board::Board;

/// Goals, cracked walls and doors follow from walls and clock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct World<const N: usize> {
    /// Walls, boxes, lava and water never share a cell, so three layers tell them apart: see
    /// [`World::of`].
    matter: [Bits<N>; 3],
    orbs: Bits<N>,
    pub clock: u8,
}

/// A position for each of `cells`.
#[derive(Clone, Copy)]
pub(super) struct Positions<const N: usize> {
    pub world: World<N>,
    pub cells: Bits<N>,
}

impl<const N: usize> World<N> {
    #[inline(always)]
    pub(super) fn of(board: &Board<N>, clock: usize) -> Self {
        let matter = [board.walls | board.lava, board.walls | board.water, board.boxes];
        Self { matter, orbs: board.orbs, clock: clock as u8 }
    }

    #[inline(always)]
    pub(super) fn boxes(&self) -> Bits<N> {
        self.matter[2]
    }

    /// The board, without a player.
    #[inline(always)]
    pub(super) fn board(&self, relaxed: &Relaxed<'_, N>) -> Board<N> {
        let ([hot, wet, boxes], start) = (self.matter, &relaxed.plan.board);
        let walls = hot & wet;
        Board {
            player: Bits::EMPTY,
            goals: start.goals - walls,
            walls,
            cracked: start.cracked - walls,
            boxes,
            lava: hot - walls,
            water: wet - walls,
            orbs: self.orbs,
            doors: relaxed.doors_after(self.clock.into()),
        }
    }

    #[inline(always)]
    pub(super) fn hash(&self) -> u32 {
        let mix = |hash: u64, word: u64| {
            let wide = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
            (wide >> 64) as u64 ^ wide as u64
        };
        // A chain for each layer, so that their products overlap.
        let [hot, wet, boxes] = self.matter;
        let chains = [hot, wet, boxes, self.orbs].map(|layer| layer.0.into_iter().fold(1, mix));
        (chains.into_iter().fold(u64::from(self.clock) << 56, mix) >> 32) as u32
    }
}
