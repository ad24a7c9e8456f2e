//! What happens in a step, for sounds and effects.

use bitgym_gym::{Cell, Dir};
use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event {
    Flipped { phase: u8 },
    Teleported { from: Cell, to: Cell },
    Moved(SparkMove),
    Collected { cell: Cell, chain: u8, points: u32 },
    Discharged { cell: Cell, drops: Vec<Cell> },
    Broke { cell: Cell },
    Mended { cell: Cell },
    Caught { spark: usize, cell: Cell, points: u32 },
    Hit { cell: Cell },
    Cleared { points: u32 },
    TimeUp,
    NextBoard { board: usize, lives: u8 },
    Won,
    Lost,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct SparkMove {
    /// The index of another spark in file order, or `None` for the player's.
    pub spark: Option<usize>,
    /// The tick within the step, from 1.
    pub tick: u16,
    pub from: Cell,
    pub to: Cell,
    pub heading: Dir,
    pub bounced: bool,
    pub turned: bool,
    /// The via that the spark entered, if any.
    pub via: Option<Cell>,
}
