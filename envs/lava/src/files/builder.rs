//! Building a level one entity at a time, for both file readers.

use bitgym_gym::{Bits, Cell, Grid, Level, Size};

use crate::board::{Fault, Plan, Thing};

/// Enough words for the largest board.
pub(super) const WORDS: usize = Size::MAX_SIDE * Size::MAX_SIDE / 64;

/// A level that is being read. It refuses each thing as it is placed, so that the reader can point
/// at the place in the file.
pub(super) struct Draft {
    grid: Grid<WORDS>,
    pub plan: Plan<WORDS>,
}

impl Draft {
    pub(super) fn new(size: Size) -> Self {
        Self { grid: Grid::new(size), plan: Plan::empty(size) }
    }

    /// `timer` only counts for a door. Placing the same thing twice does no harm.
    pub(super) fn place(&mut self, thing: Thing, cell: Cell, timer: u8) -> Result<(), String> {
        let (index, board) = (self.grid.index(cell), self.plan.board);
        let mut others = board.things_at(index).filter(|&other| other != thing);
        if let Some(other) = others.find(|other| !other.shares_with(thing)) {
            return Err(Fault::Shared(cell, thing, other).to_string());
        }
        match thing {
            Thing::Player if (board.player - Bits::single(index)).any() => {
                return Err(Fault::SecondPlayer(cell).to_string());
            }
            Thing::Door if board.doors.has(index) && self.plan.timer(index) != timer => {
                return Err(format!("two doors with different timers share the cell {cell}"));
            }
            Thing::Door => self.plan.add_door(index, timer),
            _ => *self.plan.board.layers_mut()[thing as usize] |= Bits::single(index),
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Level, Fault> {
        self.plan.check(&self.grid).map(|()| self.plan.encode(&self.grid))
    }
}
