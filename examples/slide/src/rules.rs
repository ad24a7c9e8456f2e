//! One move.

use bitgym_gym::{Dir, Grid};

use crate::board::{Board, Cells, WORDS};

/// Where the player comes to rest.
pub(crate) fn glide(grid: &Grid<WORDS>, board: &Board, mut player: Cells, dir: Dir) -> Cells {
    while grid.shift(player, dir).meets(board.ice) {
        player = grid.shift(player, dir);
    }
    player
}
