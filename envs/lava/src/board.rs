//! The entities on a board, and which of them may share a cell.

use std::fmt;

use bitgym_gym::{Bits, Cell, Grid, Size};

/// The kinds of entity, in the order of the observation's planes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entity {
    Player,
    Goal,
    Wall,
    Cracked,
    Box,
    Lava,
    Water,
    Orb,
    Door,
}

impl Entity {
    pub(crate) const ALL: [Self; 9] = {
        use Entity::*;
        [Player, Goal, Wall, Cracked, Box, Lava, Water, Orb, Door]
    };

    /// Whether two different entities can be in one cell at the start of a level.
    pub(crate) fn shares_with(self, other: Self) -> bool {
        use Entity::*;
        let lies_under = |under, over| match under {
            Goal => over != Wall,
            Orb => !matches!(over, Wall | Player),
            Water => matches!(over, Cracked | Player),
            Lava => over == Cracked,
            _ => false,
        };
        lies_under(self, other) || lies_under(other, self)
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Player => "the player",
            Self::Goal => "a goal",
            Self::Wall => "a wall",
            Self::Cracked => "a cracked wall",
            Self::Box => "a box",
            Self::Lava => "lava",
            Self::Water => "water",
            Self::Orb => "an orb",
            Self::Door => "a timed door",
        })
    }
}

/// A bitboard for each [`Entity`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Board<const N: usize> {
    pub player: Bits<N>,
    pub goals: Bits<N>,
    pub walls: Bits<N>,
    pub cracked: Bits<N>,
    pub boxes: Bits<N>,
    pub lava: Bits<N>,
    pub water: Bits<N>,
    pub orbs: Bits<N>,
    pub doors: Bits<N>,
}

impl<const N: usize> Board<N> {
    /// The bitboards, in the order of [`Entity::ALL`].
    #[inline(always)]
    pub(crate) fn layers(&self) -> [Bits<N>; 9] {
        let Self { player, goals, walls, cracked, boxes, lava, water, orbs, doors } = *self;
        [player, goals, walls, cracked, boxes, lava, water, orbs, doors]
    }

    pub(crate) fn layers_mut(&mut self) -> [&mut Bits<N>; 9] {
        let Self { player, goals, walls, cracked, boxes, lava, water, orbs, doors } = self;
        [player, goals, walls, cracked, boxes, lava, water, orbs, doors]
    }

    pub(crate) fn entities_at(&self, index: usize) -> impl Iterator<Item = Entity> + use<N> {
        let layers = Entity::ALL.into_iter().zip(self.layers());
        layers.filter(move |(_, cells)| cells.has(index)).map(|(entity, _)| entity)
    }

    /// The cells that neither the player nor a box can enter.
    #[inline(always)]
    pub(crate) fn solid(&self) -> Bits<N> {
        self.walls | self.cracked | self.doors
    }
}

/// Each door's timer at its cell's index, and 0 elsewhere.
pub(crate) type Timers<const N: usize> = [[u8; 64]; N];

/// Why a [`Puzzle`] is not a level.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PuzzleError {
    NoPlayer,
    NoGoal,
    SecondPlayer(Cell),
    Shared(Cell, Entity, Entity),
    NoFirstMove(Cell),
}

impl fmt::Display for PuzzleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoPlayer => f.write_str("the level has no player"),
            Self::NoGoal => f.write_str("the level has no goal"),
            Self::SecondPlayer(cell) => write!(f, "a second player at {cell}: a level has one"),
            Self::Shared(cell, a, b) => write!(f, "{a} and {b} cannot share the cell {cell}"),
            Self::NoFirstMove(cell) => write!(f, "the player at {cell} has no legal first move"),
        }
    }
}

/// A board with its door timers: a level, or a position in a game taken as a level.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Puzzle<const N: usize> {
    pub board: Board<N>,
    pub timers: Timers<N>,
    /// The level's own size. The grid may be larger, and is then padded with wall.
    pub size: Size,
}

impl<const N: usize> Puzzle<N> {
    pub(crate) fn empty(size: Size) -> Self {
        Self { board: Board::default(), timers: [[0; 64]; N], size }
    }

    #[inline(always)]
    pub(crate) fn timer(&self, index: usize) -> u8 {
        self.timers.as_flattened()[index]
    }

    pub(crate) fn add_door(&mut self, index: usize, timer: u8) {
        self.board.doors |= Bits::single(index);
        self.timers.as_flattened_mut()[index] = timer;
    }

    pub(crate) fn check(&self, grid: &Grid<N>) -> Result<(), PuzzleError> {
        let (board, layers) = (&self.board, self.board.layers());
        for (i, a) in Entity::ALL.into_iter().enumerate() {
            for (j, b) in Entity::ALL.into_iter().enumerate().skip(i + 1) {
                if let Some(cell) = grid.cells(layers[i] & layers[j]).next()
                    && !a.shares_with(b)
                {
                    return Err(PuzzleError::Shared(cell, a, b));
                }
            }
        }
        let mut players = grid.cells(board.player);
        match (players.next(), players.next()) {
            (None, _) => Err(PuzzleError::NoPlayer),
            (_, Some(second)) => Err(PuzzleError::SecondPlayer(second)),
            _ if board.goals.is_empty() => Err(PuzzleError::NoGoal),
            (Some(cell), _) if board.legal_moves(grid) == 0 => Err(PuzzleError::NoFirstMove(cell)),
            _ => Ok(()),
        }
    }
}
