//! Level files: the original game's JSON, and the text grid that people type.

mod grid;
pub(crate) mod json;

use bitgym_gym::{Bits, Cell, Error, Grid, Level, ParseError, Result, Size};

use crate::board::{Fault, Plan, Thing};

/// Enough words for the largest board.
const WORDS: usize = Size::MAX_SIDE * Size::MAX_SIDE / 64;

/// Reads either format. Which one it is shows in the text, so a file can have any name.
pub(crate) fn read(text: &str) -> Result<Level, ParseError> {
    if bitgym_gym::json::is_meant(text) { json::read(text) } else { grid::read(text) }
}

pub(crate) fn write(level: &Level, format: &str) -> Result<String> {
    let grid = Grid::<WORDS>::new(level.size());
    let plan = Plan::decode(&grid, level.data())?;
    match format {
        "json" => Ok(json::write(&grid, &plan)),
        "txt" => grid::write(&grid, &plan),
        _ => Err(Error::unknown("level format", format, ["json", "txt"])),
    }
}

/// A level that is being read. It refuses each thing as it is placed, so that the reader can point
/// at the place in the file.
struct Draft {
    grid: Grid<WORDS>,
    plan: Plan<WORDS>,
}

impl Draft {
    fn new(size: Size) -> Self {
        Self { grid: Grid::new(size), plan: Plan::empty(size) }
    }

    /// `timer` only counts for a door. Placing the same thing twice does no harm.
    fn place(&mut self, thing: Thing, cell: Cell, timer: u8) -> Result<(), String> {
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

    fn finish(self) -> Result<Level, Fault> {
        self.plan.check(&self.grid).map(|()| self.plan.encode(&self.grid))
    }
}
