//! Blast for a person: the saved game, with its statistics, records, worlds and banners.

mod banners;
mod board;
mod game;
mod worlds;

use bitgym_gym::Spec;

pub use self::board::{ACCEPT, Blocks, BoardView, DECLINE, PieceMove, ReviveOffer, full_lines};
pub use self::game::{BOT_PACE, BlastGame, MoveEffects, Statistics};
pub use self::worlds::{WORLDS, World, WorldProgress};

pub(crate) fn is_blast(spec: &Spec) -> bool {
    spec.name() == "Blast"
}
