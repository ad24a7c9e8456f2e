//! Sokoban's scene. Things differ in shape as well as in colour, for colour-blind players.

use bitgym_gym::scene::Shape::{Disc, Line, Polygon, Rect};
use bitgym_gym::scene::{Color, Look, Scene, Shape};
use bitgym_gym::{Cell, Grid, Size};

use crate::board::Board;
use crate::solve::Deadlocks;

const DUSK: Color = Color::rgb(0x1b1a22);
const CONCRETE: Color = Color::rgb(0x34333f);
const SEAM: Color = Color::rgb(0x55536a);
const BRICK: Color = Color::rgb(0x9c5140);
const MORTAR: Color = Color::rgb(0x5e3028);
const PINE: Color = Color::rgb(0xd9a45b);
const BARK: Color = Color::rgb(0x7a5225);
const LEAF: Color = Color::rgb(0x62d08a);
const FOREST: Color = Color::rgb(0x1f6b3f);
const ASH: Color = Color::rgb(0x8d8a99);
const ALARM: Color = Color::rgb(0xb3202c);
const DENIM: Color = Color::rgb(0x4f9df0);
const SKIN: Color = Color::rgb(0xf6cfa6);
const HELMET: Color = Color::rgb(0xffd93b);

pub(crate) static FLOOR: Look =
    Look::new("floor", "  ", SEAM, &[Rect([0.02, 0.02, 0.96, 0.96], 0.04, CONCRETE)])
        .paper(CONCRETE);

pub(crate) static WALL: Look = Look::new(
    "wall",
    "##",
    BRICK,
    &[
        Rect([0.0, 0.0, 1.0, 1.0], 0.0, MORTAR),
        Rect([0.03, 0.03, 0.6, 0.27], 0.03, BRICK),
        Rect([0.69, 0.03, 0.28, 0.27], 0.03, BRICK),
        Rect([0.03, 0.365, 0.28, 0.27], 0.03, BRICK),
        Rect([0.37, 0.365, 0.6, 0.27], 0.03, BRICK),
        Rect([0.03, 0.7, 0.6, 0.27], 0.03, BRICK),
        Rect([0.69, 0.7, 0.28, 0.27], 0.03, BRICK),
    ],
)
.paper(BRICK);

/// Four corner marks, which show around a player who stands on them.
pub(crate) static TARGET: Look = Look::new(
    "target",
    "::",
    LEAF,
    &[
        Line(&[[0.14, 0.34], [0.14, 0.14], [0.34, 0.14]], 0.07, LEAF),
        Line(&[[0.66, 0.14], [0.86, 0.14], [0.86, 0.34]], 0.07, LEAF),
        Line(&[[0.86, 0.66], [0.86, 0.86], [0.66, 0.86]], 0.07, LEAF),
        Line(&[[0.34, 0.86], [0.14, 0.86], [0.14, 0.66]], 0.07, LEAF),
        Disc([0.5, 0.5], 0.08, LEAF),
    ],
)
.paper(FOREST);

const fn crate_of(wood: Color, frame: Color, [a, b]: [Shape; 2]) -> [Shape; 4] {
    [Rect([0.07, 0.07, 0.86, 0.86], 0.08, frame), Rect([0.15, 0.15, 0.7, 0.7], 0.03, wood), a, b]
}

const PLANKS: [Shape; 2] = [
    Line(&[[0.18, 0.38], [0.82, 0.38]], 0.05, BARK),
    Line(&[[0.18, 0.62], [0.82, 0.62]], 0.05, BARK),
];
const TICK: [Shape; 2] = [
    Line(&[[0.3, 0.52], [0.45, 0.68]], 0.1, FOREST),
    Line(&[[0.45, 0.68], [0.72, 0.33]], 0.1, FOREST),
];
const CROSS: [Shape; 2] =
    [Line(&[[0.3, 0.3], [0.7, 0.7]], 0.1, ALARM), Line(&[[0.7, 0.3], [0.3, 0.7]], 0.1, ALARM)];

pub(crate) static BOX: Look =
    Look::new("box", "[]", BARK, &crate_of(PINE, BARK, PLANKS)).emoji("📦").paper(PINE);
static PLACED: Look =
    Look::new("box_placed", "{}", FOREST, &crate_of(LEAF, FOREST, TICK)).emoji("✅").paper(LEAF);
static STUCK: Look =
    Look::new("box_stuck", "><", ALARM, &crate_of(ASH, SEAM, CROSS)).emoji("❌").paper(ASH);

pub(crate) static PLAYER: Look = Look::new(
    "player",
    "@@",
    HELMET,
    &[
        Rect([0.27, 0.55, 0.46, 0.35], 0.14, DENIM),
        Disc([0.5, 0.41], 0.2, SKIN),
        Polygon(
            &[
                [0.24, 0.36],
                [0.3, 0.3],
                [0.35, 0.16],
                [0.5, 0.11],
                [0.65, 0.16],
                [0.7, 0.3],
                [0.76, 0.36],
            ],
            HELMET,
        ),
        Disc([0.42, 0.44], 0.03, DUSK),
        Disc([0.58, 0.44], 0.03, DUSK),
    ],
)
.emoji("👷");

pub(crate) fn draw<const N: usize>(grid: &Grid<N>, board: &Board<N>, size: Size) -> Scene {
    let floor = board.floor(grid);
    // Only the walls that touch the floor are drawn, so that a level has the outline of its rooms.
    let [_, right, _, left] = grid.shifts(floor);
    let [up, _, down, _] = grid.shifts(floor | left | right);
    let walls = (up | right | down | left) & board.walls & grid.rectangle(Cell::new(0, 0), size);
    let stuck = Deadlocks::new(grid, board).stuck(board.boxes);
    let placed = board.boxes & board.targets;

    let mut scene = Scene::new(size, DUSK);
    for (look, cells) in [
        (&FLOOR, floor),
        (&WALL, walls),
        (&TARGET, board.targets),
        (&BOX, board.boxes - placed - stuck),
        (&PLACED, placed),
        (&STUCK, stuck),
        (&PLAYER, board.player),
    ] {
        scene.add(look, grid.cells(cells));
    }
    scene.focus = grid.cells(board.player).next();
    scene.readouts.push(("boxes", format!("{}/{}", placed.count(), board.boxes.count())));
    scene.message = stuck.any().then(|| "A box is stuck, and can never reach a target.".into());
    scene
}
