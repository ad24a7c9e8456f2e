//! What happens in a step, for sounds and effects.

use bitgym_gym::{Cell, Dir};
use serde::Serialize;

/// `spark` is the number of another spark, from 0 in file order, or `None` for the player's.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event {
    Flipped {
        phase: u8,
    },
    Teleported {
        from: Cell,
        to: Cell,
    },
    /// `tick` counts from 1 within the step. `via` is where the spark went in, if it did.
    Moved {
        spark: Option<usize>,
        tick: u16,
        from: Cell,
        to: Cell,
        heading: Dir,
        bounced: bool,
        turned: bool,
        via: Option<Cell>,
    },
    Collected {
        cell: Cell,
        chain: u8,
        points: u32,
    },
    Discharged {
        cell: Cell,
        drops: Vec<Cell>,
    },
    Broke {
        cell: Cell,
    },
    Mended {
        cell: Cell,
    },
    Caught {
        spark: usize,
        cell: Cell,
        points: u32,
    },
    Hit {
        cell: Cell,
    },
    Cleared {
        points: u32,
    },
    TimeUp,
    NextBoard {
        board: usize,
        lives: u8,
    },
    Won,
    Lost,
}
