//! The search's states: a position without its player, plus the cells where the player can be.

use bitgym_gym::Bits;

use super::winnable::RelaxedGame;
use crate::board::Board;

/// A position without its player. Goals, cracked walls and doors follow from the walls and clock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct WorldState<const N: usize> {
    /// Lava, water and boxes. A wall is stored as both lava and water, which no other cell is.
    layers: [Bits<N>; 3],
    orbs: Bits<N>,
    pub clock: u8,
}

/// One position for each of `cells`, with the player in that cell.
#[derive(Clone, Copy)]
pub(super) struct Positions<const N: usize> {
    pub world: WorldState<N>,
    pub cells: Bits<N>,
}

impl<const N: usize> WorldState<N> {
    #[inline(always)]
    pub(super) fn of(board: &Board<N>, clock: usize) -> Self {
        let layers = [board.walls | board.lava, board.walls | board.water, board.boxes];
        Self { layers, orbs: board.orbs, clock: clock as u8 }
    }

    #[inline(always)]
    pub(super) fn boxes(&self) -> Bits<N> {
        self.layers[2]
    }

    /// The board, without a player.
    #[inline(always)]
    pub(super) fn board(&self, relaxed: &RelaxedGame<'_, N>) -> Board<N> {
        let ([hot, wet, boxes], start) = (self.layers, &relaxed.puzzle.board);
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
        // Each layer has its own hash chain, so that the CPU can overlap the multiplications.
        let [hot, wet, boxes] = self.layers;
        let chains = [hot, wet, boxes, self.orbs].map(|layer| layer.0.into_iter().fold(1, mix));
        (chains.into_iter().fold(u64::from(self.clock) << 56, mix) >> 32) as u32
    }
}
