//! Building a level one entity at a time, for both file readers.

use bitgym_gym::{Bits, Cell, Grid, Level, Size};

use crate::board::{Entity, Puzzle, PuzzleError};

/// The number of 64-bit words in a bitboard of the largest board.
pub(super) const WORDS: usize = Size::MAX_SIDE * Size::MAX_SIDE / 64;

/// Checks each entity as it is placed, so that an error can point at the entity in the file.
pub(super) struct PuzzleBuilder {
    grid: Grid<WORDS>,
    pub puzzle: Puzzle<WORDS>,
}

impl PuzzleBuilder {
    pub(super) fn new(size: Size) -> Self {
        Self { grid: Grid::new(size), puzzle: Puzzle::empty(size) }
    }

    /// `timer` is only used for a door. Placing the same entity twice is allowed.
    pub(super) fn place(&mut self, entity: Entity, cell: Cell, timer: u8) -> Result<(), String> {
        let (index, board) = (self.grid.index(cell), self.puzzle.board);
        let mut others = board.entities_at(index).filter(|&other| other != entity);
        if let Some(other) = others.find(|other| !other.shares_with(entity)) {
            return Err(PuzzleError::Shared(cell, entity, other).to_string());
        }
        match entity {
            Entity::Player if (board.player - Bits::single(index)).any() => {
                return Err(PuzzleError::SecondPlayer(cell).to_string());
            }
            Entity::Door if board.doors.has(index) && self.puzzle.timer(index) != timer => {
                return Err(format!("two doors with different timers share the cell {cell}"));
            }
            Entity::Door => self.puzzle.add_door(index, timer),
            _ => *self.puzzle.board.layers_mut()[entity as usize] |= Bits::single(index),
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Level, PuzzleError> {
        self.puzzle.check(&self.grid).map(|()| self.puzzle.encode(&self.grid))
    }
}
