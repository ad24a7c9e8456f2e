//! What the game looks like.

use bitgym_gym::Grid;
use bitgym_gym::scene::{Color, Look, Scene, Shape};

use crate::board::{Board, Cells, WORDS};

const STONE: Color = Color::rgb(0x39424e);
const FROST: Color = Color::rgb(0xcfe8f5);
const RED: Color = Color::rgb(0xd9483b);
const NAVY: Color = Color::rgb(0x1d4e89);

static ICE: Look =
    Look::new("ice", ". ", FROST, &[Shape::Rect([0.03, 0.03, 0.94, 0.94], 0.1, FROST)]);
static FLAG: Look =
    Look::new("flag", "|>", RED, &[Shape::Polygon(&[[0.3, 0.2], [0.8, 0.5], [0.3, 0.8]], RED)]);
static PLAYER: Look = Look::new("player", "()", NAVY, &[Shape::Disc([0.5, 0.5], 0.3, NAVY)]);

pub(crate) fn draw(grid: &Grid<WORDS>, board: &Board, player: Cells) -> Scene {
    let mut scene = Scene::new(board.size, STONE);
    for (look, cells) in [(&ICE, board.ice), (&FLAG, board.flag), (&PLAYER, player)] {
        scene.add(look, grid.cells(cells));
    }
    scene
}
