//! A position: where the player, the boxes, the targets and the walls are.

use bitgym_gym::{Bits, Grid, Plane};

/// The observation's planes, in the order of [`Board::layers`].
pub(crate) const PLANES: [Plane; 4] =
    [Plane::flag("player"), Plane::flag("box"), Plane::flag("target"), Plane::flag("wall")];

/// The walls include any padding of the grid.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Board<const N: usize> {
    pub player: Bits<N>,
    pub boxes: Bits<N>,
    pub targets: Bits<N>,
    pub walls: Bits<N>,
}

/// Why a board is no level.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("a level has one player (@, or + on a target), and this one has {0}")]
    Players(usize),
    #[error("a level needs a box ($, or * on a target)")]
    NoBox,
    #[error("a level has as many targets as boxes, and this one has {targets} for {boxes}")]
    Targets { boxes: usize, targets: usize },
    #[error("two things share a cell")]
    Overlap,
    #[error("every box is on a target at the start")]
    Solved,
    #[error("the player cannot move at the start")]
    Immobile,
}

impl<const N: usize> Board<N> {
    #[inline(always)]
    pub(crate) fn layers(&self) -> [Bits<N>; 4] {
        [self.player, self.boxes, self.targets, self.walls]
    }

    #[inline(always)]
    pub(crate) fn from_layers([player, boxes, targets, walls]: [Bits<N>; 4]) -> Self {
        Self { player, boxes, targets, walls }
    }

    #[inline(always)]
    pub(crate) fn floor(&self, grid: &Grid<N>) -> Bits<N> {
        grid.all() - self.walls
    }

    #[inline(always)]
    pub(crate) fn is_solved(&self) -> bool {
        (self.boxes ^ self.targets).is_empty()
    }

    /// Checks what holds in every position of an episode. The player can always move, since the
    /// way back is free after every move.
    pub(crate) fn check_position(&self, grid: &Grid<N>) -> Result<(), Flaw> {
        let [players, boxes, targets, _] = self.layers().map(Bits::count);
        let things = self.player | self.boxes | self.targets;
        match () {
            () if players != 1 => Err(Flaw::Players(players)),
            () if boxes == 0 => Err(Flaw::NoBox),
            () if boxes != targets => Err(Flaw::Targets { boxes, targets }),
            () if things.meets(self.walls) || self.player.meets(self.boxes) => Err(Flaw::Overlap),
            () if self.moves(grid) == 0 => Err(Flaw::Immobile),
            () => Ok(()),
        }
    }

    pub(crate) fn check_start(&self, grid: &Grid<N>) -> Result<(), Flaw> {
        match self.check_position(grid) {
            Ok(()) | Err(Flaw::Immobile) if self.is_solved() => Err(Flaw::Solved),
            result => result,
        }
    }
}
